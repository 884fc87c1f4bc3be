// SPDX-License-Identifier: MIT
/*
 * Reads a sliced file as a stream of records in time order.
 *
 * The newest records of each chunk are held back, and sorted with the next
 * chunk. The window grows, within a budget, if the disorder comes near its size.
 */
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "ascend/slices.h"
#include "util/error.h"

#define FIRST_HOLD     256
#define CHUNK_PER_HOLD 4
#define PROBED_RECORDS 4

struct wt_npu_reading {
	size_t next_slice;
	int fd;
	bool is_in_slice, keeps_fd;
	uint64_t offset; /* in the open slice */
	uint8_t rest[WT_NPU_RECORD_MAX];
	size_t rest_size; /* of a record that goes on in the next read */
	size_t phase;	  /* after a cut: the bytes of a broken record that are thought to follow */
	bool was_cut, is_at_gap, is_at_end;
	struct wt_break gap;

	size_t hold;
	struct wt_buffer bytes, moved;
	WT_ARRAY(struct wt_record) records;
	bool was_sorted; /* so they no longer lie in their order */
	size_t given;	 /* how many of them were the last batch */
};

static struct wavetap_input *input_of(const struct wt_npu_file *file)
{
	return file->stream.channel->input;
}

static void close_slice(struct wt_npu_reading *reading)
{
	if (reading->fd >= 0)
		close(reading->fd);
	reading->fd = -1;
}

static void cut(struct wt_npu_file *file, uint64_t missing)
{
	struct wt_npu_reading *reading = file->reading;
	uint32_t size = file->stamper.size;
	uint64_t broken = reading->rest_size + missing;

	reading->gap = (struct wt_break){ WT_BREAK_DAMAGED, howmany(broken, size) };
	reading->phase = roundup(broken, size) - broken;
	reading->rest_size = 0;
	reading->was_cut = reading->is_at_gap = true;
	file->stamper.sequence = -1;
}

static void tell_of_rest(const struct wt_npu_file *file, const struct wt_npu_slice *slice)
{
	char path[PATH_MAX];

	wt_npu_slice_path(&file->slices, slice->number, path, sizeof(path));
	wt_input_damage(input_of(file), "%s: truncated at byte %" PRIu64 ", inside a record", path,
			slice->size);
}

/* Where the open slice's first whole record starts: at @expected, unless another place is sure. */
static size_t find_phase(const struct wt_npu_file *file, size_t expected)
{
	uint8_t start[PROBED_RECORDS * WT_NPU_RECORD_MAX];
	ssize_t got = pread(file->reading->fd, start, sizeof(start), 0);
	size_t size = file->stamper.size, end = MAX(got - 3, 0);

	if (expected >= end || wt_npu_has_magic(file->stamper.type, start + expected))
		return expected;
	for (size_t phase = 0; phase < size && phase + size < MIN(end, got); phase++) {
		size_t at = phase;

		while (at < end && wt_npu_has_magic(file->stamper.type, start + at))
			at += size;
		if (at >= end)
			return phase;
	}
	return expected;
}

static void enter_slice(struct wt_npu_file *file, const struct wt_npu_slice *slice)
{
	struct wt_npu_reading *reading = file->reading;
	size_t size = file->stamper.size, expected = (size - reading->rest_size) % size, phase;
	bool is_first = slice == file->slices.list.items;

	reading->offset = 0;
	reading->fd = wt_npu_slice_open(&file->slices, slice, input_of(file));
	if (reading->fd < 0) {
		cut(file, slice->size + slice->missing);
		return;
	}
	reading->is_in_slice = true;
	if (is_first && !slice->number)
		return;
	phase = find_phase(file, reading->was_cut ? reading->phase : expected);
	if (!is_first && !reading->was_cut) {
		if (phase == expected)
			return;
		tell_of_rest(file, slice - 1);
		cut(file, 0);
	}
	reading->offset = phase;
	reading->was_cut = false;
}

static void next_slice(struct wt_npu_file *file)
{
	struct wt_npu_reading *reading = file->reading;
	const struct wt_npu_slice *slice = &file->slices.list.items[reading->next_slice];

	if (reading->next_slice < file->slices.list.count) {
		reading->next_slice++;
		if (slice->size)
			enter_slice(file, slice);
		else if (slice->is_cut)
			cut(file, slice->missing);
	} else if (reading->rest_size) {
		tell_of_rest(file, slice - 1);
		cut(file, 0);
	} else {
		reading->is_at_end = true;
	}
}

/* Gives the number of bytes read, which is 0 at the slice's end. */
static size_t read_slice(struct wt_npu_file *file, uint8_t *to, size_t room)
{
	struct wt_npu_reading *reading = file->reading;
	const struct wt_npu_slice *slice = &file->slices.list.items[reading->next_slice - 1];
	uint64_t left = slice->size - MIN(reading->offset, slice->size);
	ssize_t got = 0;

	if (left && reading->fd < 0)
		reading->fd = wt_npu_slice_open(&file->slices, slice, input_of(file));
	if (left)
		got = pread(reading->fd, to, MIN(room, left), (off_t)reading->offset);
	if (got > 0) {
		reading->offset += got;
		return got;
	}
	if (left)
		wt_input_damage(input_of(file),
				"%s: slice %" PRIu64 " cannot be read at byte %" PRIu64,
				file->slices.pattern, slice->number, reading->offset);
	if (left || slice->is_cut)
		cut(file, left + slice->missing);
	close_slice(reading);
	reading->is_in_slice = false;
	return 0;
}

/* Reads up to @room bytes, as far as the next gap, and gives how many whole records they are. */
static size_t read_records(struct wt_npu_file *file, uint8_t *to, size_t room)
{
	struct wt_npu_reading *reading = file->reading;
	size_t size = file->stamper.size, used = reading->rest_size;

	memcpy(to, reading->rest, used);
	while (used < room && !reading->is_at_gap && !reading->is_at_end) {
		if (!reading->is_in_slice) {
			next_slice(file);
			continue;
		}
		used += read_slice(file, to + used, room - used);
		if (!reading->is_at_gap)
			reading->rest_size = used % size;
	}
	memcpy(reading->rest, to + used - reading->rest_size, reading->rest_size);
	if (!reading->keeps_fd)
		close_slice(reading);
	return used / size;
}

/* Lays the records out in the order of their times again. */
static int gather(struct wt_npu_reading *reading, const struct wt_record *held, size_t count,
		  size_t size)
{
	if (wt_array_reserve(&reading->moved, count * size))
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		memcpy(reading->moved.items + i * size, held[i].data, size);
	memcpy(reading->bytes.items, reading->moved.items, count * size);
	return 0;
}

/* Moves the records that were held back to the front, and makes room for @more behind them. */
static int keep_held(struct wt_npu_file *file, size_t more)
{
	struct wt_npu_reading *reading = file->reading;
	size_t size = file->stamper.size, count = reading->records.count - reading->given;
	struct wt_record *records;

	if (wt_array_reserve(&reading->records, count + more))
		return -ENOMEM;
	records = reading->records.items;
	if (count && !reading->was_sorted)
		memmove(reading->bytes.items, records[reading->given].data, count * size);
	else if (count && gather(reading, records + reading->given, count, size))
		return -ENOMEM;
	if (wt_array_reserve(&reading->bytes, (count + more) * size))
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		records[i] = records[reading->given + i];
		records[i].data = reading->bytes.items + i * size;
	}
	reading->records.count = count;
	reading->given = 0;
	return 0;
}

static bool widen(struct wt_npu_file *file)
{
	size_t each = file->stamper.size + 2 * sizeof(struct wt_record);
	/* Arrays may take twice what they hold. */
	size_t cost = 2 * file->reading->hold * (CHUNK_PER_HOLD + 2) * each;

	if (cost > file->budget->bytes)
		return false;
	file->budget->bytes -= cost;
	file->reading->hold *= 2;
	return true;
}

/* Sets reading->given, which stays 0 if more must be read first. */
static int read_chunk(struct wt_npu_file *file)
{
	struct wt_npu_reading *reading = file->reading;
	size_t size = file->stamper.size, more = reading->hold * CHUNK_PER_HOLD, held, moved = 0;
	struct wt_record *records;
	uint8_t *fresh;
	bool is_sorted;

	if (keep_held(file, more))
		return -ENOMEM;
	records = reading->records.items;
	held = reading->records.count;
	fresh = reading->bytes.items + held * size;
	more = read_records(file, fresh, more * size);
	is_sorted = wt_npu_stamp(&file->stamper, fresh, more, records + held);
	reading->records.count += more;
	if (!is_sorted || (held && more && records[held - 1].time > records[held].time))
		moved = wt_npu_sort(records, held + more);
	reading->was_sorted = moved;

	if (reading->is_at_gap || reading->is_at_end)
		reading->given = held + more;
	else if (moved < reading->hold / 2 || !widen(file))
		reading->given = held + more - reading->hold;
	return wt_npu_give_out(&file->stamper, records, reading->given);
}

static void stop_reading(struct wt_npu_file *file)
{
	struct wt_npu_reading *reading = file->reading;

	if (!reading)
		return;
	close_slice(reading);
	wt_array_free(&reading->bytes);
	wt_array_free(&reading->moved);
	wt_array_free(&reading->records);
	free(reading);
	file->reading = NULL;
}

static int give(struct wt_stream *stream, enum wt_batch_kind kind, const struct wt_record *records,
		size_t count)
{
	stream->batch = kind;
	stream->next = records;
	stream->end = records + count;
	return 0;
}

static int refill(struct wt_stream *stream)
{
	struct wt_npu_file *file = container_of(stream, struct wt_npu_file, stream);
	struct wt_npu_reading *reading = file->reading;

	while (!reading->is_at_gap && !reading->is_at_end) {
		if (read_chunk(file))
			return -ENOMEM;
		if (!reading->given)
			continue;
		file->last.time = file->stamper.floor;
		return give(stream, WT_BATCH_RECORDS, reading->records.items, reading->given);
	}
	if (!reading->is_at_gap) {
		stop_reading(file);
		return give(stream, WT_BATCH_END, &file->last, 1);
	}
	reading->is_at_gap = false;
	file->stamper.floor = file->last.time;
	file->last.data = &reading->gap;
	file->last.size = sizeof(reading->gap);
	return give(stream, WT_BATCH_BREAK, &file->last, 1);
}

int wt_npu_file_add(struct wt_npu_file *file, struct wt_channel *channel)
{
	file->reading = malloc(sizeof(*file->reading));
	if (!file->reading)
		return wt_no_memory();
	*file->reading = (struct wt_npu_reading){ .fd = -1, .hold = FIRST_HOLD };
	file->reading->keeps_fd = file->budget->descriptors;
	file->budget->descriptors -= file->reading->keeps_fd;
	file->last.time = file->stamper.previous;
	file->stream = (struct wt_stream){
		.origin = file->slices.pattern,
		.cpu = -1,
		.start = -WT_NPU_TIME_MAX,
		.refill = refill,
	};
	return wt_channel_add_stream(channel, &file->stream);
}

void wt_npu_file_free(struct wt_npu_file *file)
{
	stop_reading(file);
	wt_npu_slices_free(&file->slices);
	wt_array_free(&file->stamper.late);
	free(file);
}
