// SPDX-License-Identifier: MIT
/*
 * The first pass over a stream's file.
 *
 * A late event may lie any distance after its place in time, and the file has no
 * index, so nothing can be handed on before all of it has been seen. This pass
 * notes where such events are, and where the file is damaged.
 */
#include <inttypes.h>
#include <sys/stat.h>

#include "ovni/file.h"
#include "util/error.h"

#define FILE_MAGIC	 "ovni"
#define FILE_VERSION	 1
#define FILE_HEADER_SIZE 8

#define CLOCK_MAX	(UINT64_C(1) << 61)
#define CLOCK_STEP_MAX	(UINT64_C(1) << 53) /* 104 days */
#define LATE_BLOCK_SIZE (16 << 10)
#define RESYNC_EVENTS	3 /* sound ones in a row, after unreadable bytes */
#define FLAWS_TOLD	8

struct scan {
	struct wavetap_input *input;
	struct wt_ovni_file *file;
	struct wt_ovni_survey *survey;
	uint64_t offset, size;
	bool in_region;

	uint64_t newest;	/* the highest clock so far */
	uint64_t newest_offset; /* of its event */
	uint64_t runner_up;	/* what the highest was before that event */
};

/* Whether the three letters of the code are ASCII, and no control characters. */
static WT_INLINE bool has_letters(const uint8_t *event)
{
	uint32_t word = wt_load32(event);

	return !((word | (word - 0x20202000)) & 0x80808000);
}

/* The event at @offset, unless the bytes there are none. */
static const uint8_t *sound_event(struct scan *scan, uint64_t offset)
{
	const uint8_t *event;
	uint64_t clock;

	if (wt_ovni_file_peek(scan->file, offset, WT_OVNI_HEADER_SIZE, &event) <
	    WT_OVNI_HEADER_SIZE)
		return NULL;
	clock = wt_ovni_clock(event);
	if (!has_letters(event) || clock > CLOCK_MAX ||
	    (scan->newest && clock > scan->newest + CLOCK_STEP_MAX))
		return NULL;
	return wt_ovni_file_event(scan->file, offset);
}

static bool events_resume_at(struct scan *scan, uint64_t offset)
{
	uint64_t clock = scan->newest;

	for (int i = 0; i < RESYNC_EVENTS && offset < scan->size; i++) {
		const uint8_t *event = sound_event(scan, offset);

		if (!event || event[0] > (WT_OVNI_JUMBO | WT_OVNI_SIZE_MASK) ||
		    wt_ovni_clock(event) < clock)
			return false;
		clock = wt_ovni_clock(event);
		offset += wt_ovni_event_size(event);
	}
	return true;
}

static struct wt_ovni_flaw *last_flaw(struct scan *scan)
{
	struct wt_ovni_survey *survey = scan->survey;

	return survey->flaws.items ? &survey->flaws.items[survey->flaws.count - 1] : NULL;
}

/* Whether the bytes at the offset could be the beginning of an event that the file lacks. */
static bool is_cut_short(struct scan *scan)
{
	const uint8_t *event;
	size_t size =
		wt_ovni_file_peek(scan->file, scan->offset, WT_OVNI_JUMBO_HEADER_SIZE, &event);

	return size < WT_OVNI_HEADER_SIZE ||
	       (has_letters(event) && (size < WT_OVNI_JUMBO_HEADER_SIZE ||
				       wt_ovni_event_size(event) > scan->size - scan->offset));
}

static int skip_unreadable(struct scan *scan)
{
	struct wt_ovni_flaw flaw = { .begin = scan->offset, .unreadable = true };
	bool cut_short = is_cut_short(scan);

	flaw.end = flaw.begin + 1;
	while (flaw.end + WT_OVNI_HEADER_SIZE <= scan->size && !scan->file->error &&
	       !events_resume_at(scan, flaw.end))
		flaw.end++;
	if (scan->file->error)
		return 0;
	if (flaw.end + WT_OVNI_HEADER_SIZE > scan->size)
		flaw.end = scan->size;

	if (cut_short && flaw.end == scan->size)
		wt_input_damage(scan->input,
				"%s: offset %" PRIu64
				": truncated: the stream ends in the middle of an event",
				scan->file->path, flaw.begin);
	else if (scan->survey->flaws.count < FLAWS_TOLD)
		wt_input_damage(scan->input,
				"%s: offset %" PRIu64 ": skipped %" PRIu64
				" corrupt bytes that hold no event",
				scan->file->path, flaw.begin, flaw.end - flaw.begin);
	scan->offset = flaw.end;
	scan->in_region = false;
	return wt_array_add(&scan->survey->flaws, flaw);
}

/* Whether the last block may grow up to @end. None has a flaw in it. */
static bool may_extend_block(struct scan *scan, uint64_t end)
{
	const struct wt_ovni_survey *survey = scan->survey;
	uint64_t begin;

	if (!survey->late.count)
		return false;
	begin = survey->late.items[survey->late.count - 1].begin;
	return end - begin <= LATE_BLOCK_SIZE &&
	       (!last_flaw(scan) || last_flaw(scan)->begin < begin);
}

static int note_late(struct scan *scan, uint64_t clock, uint64_t end)
{
	struct wt_ovni_survey *survey = scan->survey;
	struct wt_ovni_late_block *block;

	if (!may_extend_block(scan, end))
		return wt_array_add(&survey->late,
				    (struct wt_ovni_late_block){ .begin = scan->offset,
								 .end = end,
								 .newest_before = scan->newest,
								 .oldest = clock });
	block = &survey->late.items[survey->late.count - 1];
	block->end = end;
	block->oldest = MIN(block->oldest, clock);
	return 0;
}

/* Whether a step back to @clock is explained by the previous event alone having leapt ahead. */
static bool previous_has_leapt(struct scan *scan, uint64_t clock)
{
	const uint8_t *previous = wt_ovni_file_event(scan->file, scan->newest_offset);

	return previous && clock >= scan->runner_up && scan->runner_up &&
	       scan->newest_offset + wt_ovni_event_size(previous) == scan->offset;
}

/* Outside a region the order in the file is the truth, so the event keeps its place. */
static int note_step_back(struct scan *scan, uint64_t clock, uint64_t end)
{
	struct wt_ovni_flaw *last = last_flaw(scan);
	struct wt_ovni_flaw flaw = { .begin = scan->offset, .end = end, .clock = scan->newest };

	if (last && !last->unreadable && last->end == scan->offset) {
		last->end = end;
		return 0;
	}
	if (scan->survey->flaws.count < FLAWS_TOLD)
		wt_input_damage(scan->input,
				"%s: offset %" PRIu64 ": the clock goes backwards by %" PRIu64
				" ns, outside any unsorted region",
				scan->file->path, scan->offset, scan->newest - clock);
	if (previous_has_leapt(scan, clock)) {
		flaw.begin = scan->newest_offset;
		flaw.clock = scan->newest = clock;
	}
	return wt_array_add(&scan->survey->flaws, flaw);
}

static int scan_one(struct scan *scan)
{
	const uint8_t *event = sound_event(scan, scan->offset);
	uint64_t clock, end;
	uint32_t code;
	int err = 0;

	if (!event)
		return skip_unreadable(scan);
	code = wt_ovni_code(event);
	clock = wt_ovni_clock(event);
	end = scan->offset + wt_ovni_event_size(event);

	if (clock >= scan->newest) {
		scan->runner_up = scan->newest;
		scan->newest = clock;
		scan->newest_offset = scan->offset;
		scan->survey->oldest = MIN(scan->survey->oldest, clock);
	} else if (scan->in_region) {
		err = note_late(scan, clock, end);
		scan->survey->oldest = MIN(scan->survey->oldest, clock);
	} else {
		err = note_step_back(scan, clock, end);
	}
	if (code == WT_OVNI_CODE('O', 'U', '[') || code == WT_OVNI_CODE('O', 'U', ']'))
		scan->in_region = code == WT_OVNI_CODE('O', 'U', '[');
	scan->offset = end;
	return err;
}

/* Passes over the events in the window of which scan_one() would have nothing to note. */
static void scan_plain(struct scan *scan)
{
	const uint8_t *start, *event, *end, *previous = NULL;
	size_t size = wt_ovni_file_peek(scan->file, scan->offset, 0, &start);
	uint64_t newest = scan->newest, runner_up = scan->runner_up;

	if (size < sizeof(struct wt_ovni_event))
		return;
	end = start + size - sizeof(struct wt_ovni_event);
	for (event = start; event <= end; event += wt_ovni_event_size(event)) {
		uint64_t clock = wt_ovni_clock(event);

		if (unlikely(clock - newest > CLOCK_STEP_MAX || !has_letters(event) ||
			     (event[0] & WT_OVNI_JUMBO) ||
			     wt_ovni_is_region_marker(wt_ovni_code(event))))
			break;
		runner_up = newest;
		newest = clock;
		previous = event;
	}
	if (!previous)
		return;
	scan->newest = newest;
	scan->runner_up = runner_up;
	scan->newest_offset = scan->offset + (uint64_t)(previous - start);
	scan->offset += (uint64_t)(event - start);
}

/* The events after a wrong header may well be sound, and so are tried. */
static void scan_header(struct scan *scan, bool needed)
{
	const char *path = scan->file->path;
	const uint8_t *header;
	bool whole = wt_ovni_file_peek(scan->file, 0, FILE_HEADER_SIZE, &header) >=
		     FILE_HEADER_SIZE;
	bool has_magic = whole && !memcmp(header, FILE_MAGIC, strlen(FILE_MAGIC));

	if (scan->file->error || (!needed && !has_magic))
		return;
	if (!whole)
		wt_input_damage(scan->input, "%s: offset 0: truncated: the header is incomplete",
				path);
	else if (!has_magic)
		wt_input_damage(scan->input, "%s: offset 0: wrong magic: expected \"%s\"", path,
				FILE_MAGIC);
	else if (wt_load32(header + 4) != FILE_VERSION)
		wt_input_damage(scan->input, "%s: offset 4: stream version %" PRIu32 " is not %d",
				path, wt_load32(header + 4), FILE_VERSION);
	scan->offset = MIN(scan->size, FILE_HEADER_SIZE);
}

static int compare_blocks(const void *left, const void *right)
{
	const struct wt_ovni_late_block *a = left, *b = right;

	return (a->oldest > b->oldest) - (a->oldest < b->oldest);
}

int wt_ovni_survey(struct wavetap_input *input, struct wt_ovni_file *file, bool needs_header,
		   struct wt_ovni_survey *survey)
{
	struct scan scan = { .input = input, .file = file, .survey = survey };
	struct stat status;
	int err = 0;

	if (stat(file->path, &status))
		file->error = errno;
	else
		scan.size = (uint64_t)status.st_size;
	scan_header(&scan, needs_header);

	survey->begin = scan.offset;
	survey->oldest = UINT64_MAX;
	while (!err && !file->error && scan.offset < scan.size) {
		err = scan_one(&scan);
		if (survey->oldest != UINT64_MAX && scan.offset < scan.size)
			scan_plain(&scan);
	}
	survey->end = scan.offset;
	if (err || file->error == ENOMEM)
		return wt_no_memory();

	if (file->error)
		wt_input_damage(input, "%s: offset %" PRIu64 ": cannot read: %s", file->path,
				scan.offset, strerror(file->error));
	if (survey->flaws.count > FLAWS_TOLD)
		wt_input_damage(input, "%s: damaged in %zu places in all", file->path,
				survey->flaws.count);
	if (survey->late.count)
		qsort(survey->late.items, survey->late.count, sizeof(*survey->late.items),
		      compare_blocks);
	return 0;
}
