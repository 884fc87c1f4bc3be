// SPDX-License-Identifier: MIT
#include "export/paraver-lines.h"

#include <stdio.h>

#include <wavetap/base.h>

#include "util/error.h"

#define LINE_ROOM      (4 * WT_NUMBER_ROOM)
#define DIGIT_BITS_MAX 11

struct block {
	size_t count;
	uint64_t settled;
	struct wt_prv_change *changes;
};

struct wt_prv_lines {
	struct wt_conveyor conveyor;
	struct block blocks[WT_CONVEYOR_SLOTS];

	/* The rest is the conveyor's, until that is drained. */
	struct wt_writer *writers[WT_PARAVER_SIDES];
	int *owners_error; /* where the writers kept their failures */
	bool must_sort;
	struct wt_time_text time_text;
	WT_ARRAY(struct wt_prv_change) waiting, due, spare;
	size_t left_waiting; /* by the last sort */
	int error;
	char cause[1024];

	struct wt_prv_change room[]; /* of all blocks */
};

static WT_INLINE void write_event(const struct wt_prv_form *form, const struct wt_time_text *text,
				  uint64_t low, int64_t value)
{
	const size_t high_at = form->head_size, low_at = high_at + text->high_size;
	const size_t type_at = low_at + text->low_size, value_at = type_at + form->type_size;
	struct wt_writer *writer = form->writer;
	char *at = wt_reserve(writer, LINE_ROOM);

	memcpy(at, form->head, sizeof(form->head));
	memcpy(at + high_at, text->high, sizeof(text->high));
	wt_put_digits(at + low_at, low, sizeof(low));
	memcpy(at + type_at, form->type, sizeof(form->type));
	wt_commit(writer, wt_put_literal(wt_put_small(at + value_at, value), "\n"));
}

static void write_arrow(const struct wt_prv_change arrow[2])
{
	struct wt_writer *writer = arrow[0].form->writer;
	char *at = wt_put_literal(wt_reserve(writer, 3 * LINE_ROOM), "3");

	for (size_t end = 0; end < 2; end++) {
		at = wt_put_uint(wt_put_literal(at, ":0:1:1:"), arrow[0].rows[end]);
		/* As the logical time, and as the physical one. */
		at = wt_put_uint(wt_put_literal(at, ":"), arrow[1].times[end]);
		at = wt_put_uint(wt_put_literal(at, ":"), arrow[1].times[end]);
	}
	at = wt_put_uint(wt_put_literal(at, ":"), arrow[0].bytes);
	at = wt_put_int(wt_put_literal(at, ":"), arrow[1].tag);
	wt_commit(writer, wt_put_literal(at, "\n"));
}

static void write_changes(struct wt_prv_lines *lines, const struct wt_prv_change *changes,
			  size_t count)
{
	struct wt_time_text *text = &lines->time_text;

	for (size_t i = 0; i < count; i++) {
		const struct wt_prv_change change = changes[i];
		uint64_t low;

		if (unlikely(!change.form->head_size)) {
			write_arrow(&changes[i++]);
			continue;
		}
		low = wt_time_split(text, change.time);
		write_event(change.form, text, low, change.value);
		if (change.mirror)
			write_event(change.mirror, text, low, change.value);
	}
}

/* One pass of a radix sort, on the @bits at @shift of the times since @base. */
static void distribute(const struct wt_prv_change *from, struct wt_prv_change *to, size_t count,
		       uint64_t base, unsigned int shift, unsigned int bits)
{
	const size_t mask = ((size_t)1 << bits) - 1;
	size_t places[1 << DIGIT_BITS_MAX], place = 0;

	memset(places, 0, sizeof(*places) << bits);
	for (size_t i = 0; i < count; i++)
		places[(from[i].time - base) >> shift & mask]++;
	for (size_t digit = 0; digit <= mask; digit++) {
		size_t equal = places[digit];

		places[digit] = place;
		place += equal;
	}
	for (size_t i = 0; i < count; i++)
		to[places[(from[i].time - base) >> shift & mask]++] = from[i];
}

/* Equal times keep their order. Gives whichever of the two arrays holds the result. */
static const struct wt_prv_change *sort(struct wt_prv_change *changes, struct wt_prv_change *spare,
					size_t count, uint64_t first, uint64_t last)
{
	const unsigned int width = 64 - __builtin_clzll((last - first) | 1);
	const unsigned int bits = howmany(width, howmany(width, DIGIT_BITS_MAX));

	for (unsigned int shift = 0; shift < width; shift += bits) {
		struct wt_prv_change *sorted = spare;

		distribute(changes, sorted, count, first, shift, bits);
		spare = changes;
		changes = sorted;
	}
	return changes;
}

static int write_due(struct wt_prv_lines *lines, uint64_t settled)
{
	struct wt_prv_change *const waiting = lines->waiting.items, *due;
	const size_t count = lines->waiting.count;
	uint64_t first = UINT64_MAX, last = 0;
	size_t due_count = 0, left = 0;

	if (wt_array_reserve(&lines->due, count) || wt_array_reserve(&lines->spare, count))
		return -ENOMEM;
	due = lines->due.items;
	for (size_t i = 0; i < count; i++) {
		if (waiting[i].time > settled) {
			waiting[left++] = waiting[i];
			continue;
		}
		first = MIN(first, waiting[i].time);
		last = MAX(last, waiting[i].time);
		due[due_count++] = waiting[i];
	}
	lines->waiting.count = lines->left_waiting = left;
	write_changes(lines, sort(due, lines->spare.items, due_count, first, last), due_count);
	return 0;
}

/* It waits until most are new, so that each change is looked at only a few times. */
static int write_sorted(struct wt_prv_lines *lines, const struct block *block)
{
	if (wt_array_reserve(&lines->waiting, lines->waiting.count + block->count + 1))
		return -ENOMEM;
	memcpy(lines->waiting.items + lines->waiting.count, block->changes,
	       block->count * sizeof(*block->changes));
	lines->waiting.count += block->count;
	if (lines->waiting.count < 2 * lines->left_waiting && block->settled != UINT64_MAX)
		return 0;
	return write_due(lines, block->settled);
}

static int write_block(struct wt_conveyor *conveyor, size_t slot)
{
	struct wt_prv_lines *lines = container_of(conveyor, struct wt_prv_lines, conveyor);
	const struct block *block = &lines->blocks[slot];

	if (!lines->must_sort)
		write_changes(lines, block->changes, block->count);
	else if (write_sorted(lines, block))
		lines->error = -ENOMEM;
	if (lines->error)
		snprintf(lines->cause, sizeof(lines->cause), "%s", wavetap_error());
	return lines->error;
}

struct wt_prv_lines *wt_prv_lines_new(struct wt_writer *const writers[WT_PARAVER_SIDES],
				      struct wt_workers *workers, bool must_sort, size_t block_size)
{
	struct wt_prv_lines *lines =
		calloc(1, sizeof(*lines) + WT_CONVEYOR_SLOTS * block_size * sizeof(*lines->room));

	if (!lines)
		return NULL;
	lines->conveyor = (struct wt_conveyor){ workers, write_block };
	for (size_t slot = 0; slot < WT_CONVEYOR_SLOTS; slot++)
		lines->blocks[slot].changes = lines->room + slot * block_size;
	lines->must_sort = must_sort;
	lines->owners_error = writers[0]->error;
	for (size_t side = 0; side < WT_PARAVER_SIDES; side++) {
		lines->writers[side] = writers[side];
		writers[side]->error = &lines->error;
		writers[side]->workers = NULL;
	}
	return lines;
}

static int give_back_writers(struct wt_prv_lines *lines)
{
	int err = wt_conveyor_drain(&lines->conveyor);

	for (size_t side = 0; side < WT_PARAVER_SIDES; side++)
		lines->writers[side]->error = lines->owners_error;
	return err;
}

void wt_prv_lines_free(struct wt_prv_lines *lines)
{
	if (!lines)
		return;
	give_back_writers(lines);
	wt_array_free(&lines->waiting);
	wt_array_free(&lines->due);
	wt_array_free(&lines->spare);
	free(lines);
}

struct wt_prv_change *wt_prv_lines_block(struct wt_prv_lines *lines)
{
	return lines->blocks[wt_conveyor_slot(&lines->conveyor)].changes;
}

/* The cause was left on another thread. */
static int tell_of(const struct wt_prv_lines *lines, int err)
{
	return err ? wt_fail(err, "%s", lines->cause) : 0;
}

int wt_prv_lines_add(struct wt_prv_lines *lines, size_t count, uint64_t settled)
{
	struct block *block = &lines->blocks[wt_conveyor_slot(&lines->conveyor)];

	block->count = count;
	block->settled = settled;
	return tell_of(lines, wt_conveyor_pass(&lines->conveyor));
}

int wt_prv_lines_finish(struct wt_prv_lines *lines, size_t count)
{
	wt_prv_lines_add(lines, count, UINT64_MAX);
	return tell_of(lines, give_back_writers(lines));
}
