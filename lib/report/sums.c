// SPDX-License-Identifier: MIT
#include "report/sums.h"

#include <errno.h>

#define FIRST_CELLS 4

int wt_usage_init(struct wt_usage *usage, struct wt_lane *lane)
{
	*usage = (struct wt_usage){ .mask = FIRST_CELLS - 1, .lane = lane };
	usage->cells = calloc(FIRST_CELLS, sizeof(*usage->cells));
	return usage->cells ? 0 : -ENOMEM;
}

static struct wt_cell *probe(const struct wt_usage *usage, const struct wt_state_tally *tally)
{
	/* Indexes come in runs, which a step of one would have to walk along. */
	for (size_t at = tally->index, step = 1;; at += step++) {
		struct wt_cell *cell = &usage->cells[at & usage->mask];

		if (!cell->tally || cell->tally == tally)
			return cell;
	}
}

static bool grow(struct wt_usage *usage)
{
	struct wt_usage old = *usage;
	struct wt_cell *cells = calloc(2 * (old.mask + 1), sizeof(*cells));

	if (!cells)
		return false;
	usage->cells = cells;
	usage->mask = 2 * old.mask + 1;
	wt_for_each_cell(cell, &old)
		*probe(usage, cell->tally) = *cell;
	free(old.cells);
	return true;
}

static __attribute__((noinline)) struct wt_cell *search_cell(struct wt_usage *usage,
							     struct wt_state_tally *tally)
{
	struct wt_cell *cell = probe(usage, tally);

	if (cell->tally)
		return cell;
	if ((usage->used + 1) * 4 > (usage->mask + 1) * 3 && !grow(usage))
		return NULL;
	usage->used++;
	cell = probe(usage, tally);
	cell->tally = tally;
	return cell;
}

static WT_INLINE int add_to_cell(struct wt_usage *usage, struct wt_state_tally *tally,
				 struct wt_sums sums)
{
	struct wt_cell *cell = &usage->cells[tally->index & usage->mask];

	if (unlikely(cell->tally != tally))
		cell = search_cell(usage, tally);
	if (unlikely(!cell))
		return -ENOMEM;
	wt_sums_add(&cell->sums, &sums);
	return 0;
}

int wt_usage_add(struct wt_usage *usage, const struct wt_usage *more)
{
	usage->busy_ns += more->busy_ns;
	usage->tracks += more->tracks;
	wt_for_each_cell(cell, more)
		if (add_to_cell(usage, cell->tally, cell->sums))
			return -ENOMEM;
	return 0;
}

int wt_samples_add(const struct wt_sample *samples, size_t count)
{
	for (const struct wt_sample *sample = samples; sample < samples + count; sample++) {
		uint64_t calls = sample->calls, each = sample->duration_ns;
		const struct wt_sums sums = { calls ?: 1, each, sample->self_ns };

		if (unlikely(add_to_cell(sample->usage, sample->tally, sums)))
			return -ENOMEM;
		if (unlikely(calls > 1))
			each /= calls;
		if (calls && unlikely(wt_histogram_add(&sample->tally->durations, each, calls)))
			return -ENOMEM;
	}
	return 0;
}
