// SPDX-License-Identifier: MIT
/*
 * The second pass over a stream's file, which sorts it by clock, stably.
 *
 * Events that are in order are handed on from the window as they lie. Late ones
 * are skipped there: they come from a heap, into which each block of them is
 * loaded only when its oldest is due.
 */
#include "ovni/stream.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "util/error.h"

/* All windows together, so that memory does not grow with the number of streams at first. */
#define WINDOWS_SIZE	(8 << 20)
#define WINDOW_SIZE_MIN (1 << 10)
#define WINDOW_SIZE_MAX (64 << 10)
#define BATCH_SIZE_MIN	16

/* With many streams, a window has left the nearer caches long before its end is reached. */
#define PREFETCH_DISTANCE 768

struct wt_ovni_late_event {
	uint64_t clock, offset;
	uint8_t bytes[];
};

static WT_INLINE struct wt_record make_record(const uint8_t *event, size_t size, int64_t time)
{
	size_t header = event[0] & WT_OVNI_JUMBO ? WT_OVNI_JUMBO_HEADER_SIZE : WT_OVNI_HEADER_SIZE;

	return (struct wt_record){ .time = time,
				   .type = wt_ovni_code(event),
				   .size = (uint32_t)(size - header),
				   .data = event + header };
}

static int give_one(struct wt_ovni_stream *self, enum wt_batch_kind kind, struct wt_record record)
{
	self->single = record;
	self->time = record.time;
	self->stream.batch = kind;
	self->stream.next = &self->single;
	self->stream.end = &self->single + 1;
	return 0;
}

static int give_event(struct wt_ovni_stream *self, const uint8_t *event, uint64_t clock)
{
	/* The time could go back only if the file has changed since the survey. */
	int64_t time = MAX(self->time, (int64_t)(clock % (UINT64_C(1) << 62)) + self->shift);

	return give_one(self, WT_BATCH_RECORDS,
			make_record(event, wt_ovni_event_size(event), time));
}

static int give_end(struct wt_ovni_stream *self)
{
	wt_ovni_stream_release(self);
	return give_one(self, WT_BATCH_END, (struct wt_record){ .time = self->time });
}

static WT_COLD int give_up(struct wt_ovni_stream *self)
{
	if (self->file.error == ENOMEM)
		return wt_no_memory();
	wt_input_damage(self->stream.channel->input, "%s: offset %" PRIu64 ": cannot read: %s",
			self->file.path, self->offset,
			self->file.error ? strerror(self->file.error) : "the file has changed");
	return give_end(self);
}

/* Late events */

static bool is_before(const struct wt_ovni_late_event *a, const struct wt_ovni_late_event *b)
{
	return a->clock != b->clock ? a->clock < b->clock : a->offset < b->offset;
}

static int push_late(struct wt_ovni_stream *self, const uint8_t *event, uint64_t offset)
{
	size_t size = wt_ovni_event_size(event), at = self->late.count;
	struct wt_ovni_late_event *late = malloc(sizeof(*late) + size);

	if (!late || wt_array_add(&self->late, late)) {
		free(late);
		return wt_no_memory();
	}
	late->clock = wt_ovni_clock(event);
	late->offset = offset;
	memcpy(late->bytes, event, size);

	for (; at && is_before(late, self->late.items[(at - 1) / 2]); at = (at - 1) / 2)
		self->late.items[at] = self->late.items[(at - 1) / 2];
	self->late.items[at] = late;
	return 0;
}

static struct wt_ovni_late_event *pop_late(struct wt_ovni_stream *self)
{
	struct wt_ovni_late_event **heap = self->late.items;
	size_t count = --self->late.count, at = 0;
	struct wt_ovni_late_event *oldest = heap[0], *last = heap[count];

	for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
		child += child + 1 < count && is_before(heap[child + 1], heap[child]);
		if (is_before(last, heap[child]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return oldest;
}

/* A block that cannot be read is left: the other events will come to the same bytes, and tell. */
static int read_block(struct wt_ovni_stream *self, struct wt_ovni_file *file,
		      const struct wt_ovni_late_block *block)
{
	uint64_t offset = block->begin, newest = block->newest_before;
	const uint8_t *event;
	int err = 0;

	while (!err && offset < block->end && (event = wt_ovni_file_event(file, offset))) {
		if (wt_ovni_clock(event) < newest)
			err = push_late(self, event, offset);
		else
			newest = wt_ovni_clock(event);
		offset += wt_ovni_event_size(event);
	}
	return file->error == ENOMEM ? wt_no_memory() : err;
}

/* Most lie just ahead, in bytes that the stream's own window is about to need. */
static int load_block(struct wt_ovni_stream *self, const struct wt_ovni_late_block *block)
{
	struct wt_ovni_file apart = { .path = self->file.path,
				      .fd = -1,
				      .read_size = block->end - block->begin };
	const uint8_t *data;
	int err;

	if (block->begin >= self->offset && block->end - self->offset <= self->file.read_size) {
		wt_ovni_file_peek(&self->file, self->offset, block->end - self->offset, &data);
		return read_block(self, &self->file, block);
	}
	err = read_block(self, &apart, block);
	wt_ovni_file_release(&apart);
	return err;
}

static uint64_t oldest_late(const struct wt_ovni_stream *self)
{
	return self->late.count ? self->late.items[0]->clock : UINT64_MAX;
}

/* Afterwards the heap's top is the next late event of the whole file. */
static int load_due_blocks(struct wt_ovni_stream *self)
{
	int err = 0;

	while (!err && self->next_block < self->survey.late.count &&
	       self->survey.late.items[self->next_block].oldest <= oldest_late(self))
		err = load_block(self, &self->survey.late.items[self->next_block++]);
	return err;
}

static int give_late(struct wt_ovni_stream *self)
{
	self->lent = pop_late(self);
	self->batch_offset = self->lent->offset;
	return give_event(self, self->lent->bytes, self->lent->clock);
}

/* Events that are in order */

/* Hands on the run of them at @first, up to the offset @stop, and up to the clock @due. */
static int give_run(struct wt_ovni_stream *self, const uint8_t *first, uint64_t stop, uint64_t due)
{
	size_t size = self->file.window.count - (self->offset - self->file.base);
	const uint8_t *event = first, *end = first + MIN(size, stop - self->offset);
	struct wt_record *record = self->records, *full = record + self->batch_size;
	uint64_t newest = self->newest;
	int64_t shift = self->shift;

	while (record < full && (size_t)(end - event) >= WT_OVNI_JUMBO_HEADER_SIZE) {
		uint64_t clock = wt_ovni_clock(event);

		__builtin_prefetch(event + PREFETCH_DISTANCE);
		size = wt_ovni_event_size(event);
		if (unlikely(clock < newest || clock > due || size > (size_t)(end - event)))
			break;
		*record++ = make_record(event, size, (int64_t)clock + shift);
		newest = clock;
		event += size;
	}
	if (event == first) {
		self->newest = wt_ovni_clock(first);
		self->offset += wt_ovni_event_size(first);
		return give_event(self, first, self->newest);
	}

	self->newest = newest;
	self->offset += (uint64_t)(event - first);
	self->time = record[-1].time;
	self->stream.batch = WT_BATCH_RECORDS;
	self->stream.next = self->records;
	self->stream.end = record;
	return 0;
}

static int give_flawed(struct wt_ovni_stream *self, const struct wt_ovni_flaw *flaw)
{
	static const struct wt_break damaged = { .cause = WT_BREAK_DAMAGED };
	const uint8_t *event;

	if (flaw->unreadable) {
		self->offset = flaw->end;
		self->next_flaw++;
		return give_one(self, WT_BATCH_BREAK,
				(struct wt_record){ .time = self->time,
						    .size = sizeof(damaged),
						    .data = &damaged });
	}
	if (oldest_late(self) < flaw->clock)
		return give_late(self);

	event = wt_ovni_file_event(&self->file, self->offset);
	if (!event)
		return give_up(self);
	self->newest = flaw->clock;
	self->offset += wt_ovni_event_size(event);
	self->next_flaw += self->offset >= flaw->end;
	return give_event(self, event, flaw->clock);
}

static int give_next(struct wt_ovni_stream *self)
{
	const struct wt_ovni_survey *survey = &self->survey;
	const struct wt_ovni_flaw *flaw = self->next_flaw < survey->flaws.count ?
						  &survey->flaws.items[self->next_flaw] :
						  NULL;
	uint64_t stop = flaw ? flaw->begin : survey->end;

	while (self->offset < stop) {
		const uint8_t *event = wt_ovni_file_event(&self->file, self->offset);

		if (!event)
			return give_up(self);
		self->batch_offset = self->offset;
		if (wt_ovni_clock(event) > oldest_late(self))
			return give_late(self);
		if (wt_ovni_clock(event) >= self->newest)
			return give_run(self, event, stop, MIN(oldest_late(self), INT64_MAX / 2));
		self->offset += wt_ovni_event_size(event);
	}
	self->batch_offset = self->offset;
	if (flaw)
		return give_flawed(self, flaw);
	return self->late.count ? give_late(self) : give_end(self);
}

static int refill(struct wt_stream *stream)
{
	struct wt_ovni_stream *self = container_of(stream, struct wt_ovni_stream, stream);

	free(self->lent);
	self->lent = NULL;
	if (!self->records)
		self->records = calloc(self->batch_size, sizeof(*self->records));
	if (!self->records)
		return wt_no_memory();
	return load_due_blocks(self) ?: give_next(self);
}

static uint64_t offset_of(const struct wt_stream *stream, const struct wt_record *record)
{
	const struct wt_ovni_stream *self = container_of(stream, struct wt_ovni_stream, stream);
	const uint8_t *end_of_previous;

	if (stream->batch != WT_BATCH_RECORDS || record == &self->single || record == self->records)
		return self->batch_offset;
	end_of_previous = (const uint8_t *)record[-1].data + record[-1].size;
	return self->file.base + (uint64_t)(end_of_previous - self->file.window.items);
}

void wt_ovni_stream_prepare(struct wt_ovni_stream *self, size_t index, size_t count)
{
	size_t window = MAX(MIN(WINDOWS_SIZE / count, WINDOW_SIZE_MAX), WINDOW_SIZE_MIN);
	struct rlimit descriptors = { 0 };

	/* The others open their file for each read. */
	getrlimit(RLIMIT_NOFILE, &descriptors);
	self->file.stays_open = index < descriptors.rlim_cur / 2;
	self->file.read_size = MIN(window, self->survey.end);
	self->batch_size = MAX(self->file.read_size / 256, BATCH_SIZE_MIN);

	self->offset = self->survey.begin;
	self->time = (int64_t)self->survey.oldest + self->shift;
	self->stream.origin = self->file.path;
	self->stream.cpu = -1;
	self->stream.start = self->time;
	self->stream.refill = refill;
	self->stream.offset = offset_of;
}

void wt_ovni_stream_release(struct wt_ovni_stream *self)
{
	wt_array_for_each(late, &self->late)
		free(*late);
	wt_array_free(&self->late);
	wt_array_free(&self->survey.flaws);
	wt_array_free(&self->survey.late);
	wt_ovni_file_release(&self->file);
	free(self->lent);
	free(self->records);
	self->lent = NULL;
	self->records = NULL;
}
