/* SPDX-License-Identifier: MIT */
/* Sums of intervals, by state and by the track or rank that they lie on. */
#ifndef WT_SUMS_H
#define WT_SUMS_H

#include "report/histogram.h"
#include "timeline/objects.h"

struct wt_sums {
	uint64_t count, total_ns, self_ns;
};

/* One name in one layer, over all tracks. */
struct wt_state_tally {
	struct wt_histogram durations;
	size_t index;
	struct wt_state *state;
	struct wt_sums sums;
	uint64_t unfinished, end_lost;

	/* Of the ranks' total times */
	struct {
		uint64_t count, sum, min, max;
		int32_t max_rank;
	} ranks;
};

struct wt_cell {
	struct wt_state_tally *tally; /* NULL in a free slot */
	struct wt_sums sums;
};

/* One layer of a track or of a rank, with a hash table of its states. */
struct wt_usage {
	struct wt_cell *cells;
	size_t mask, used;
	struct wt_lane *lane; /* a rank's first */
	uint64_t busy_ns;
	size_t tracks;
};

#define wt_for_each_cell(cell, usage)                                                         \
	for (struct wt_cell *cell = (usage)->cells; (cell) <= (usage)->cells + (usage)->mask; \
	     (cell)++)                                                                        \
		if ((cell)->tally)

/* An interval that has ended. */
struct wt_sample {
	struct wt_usage *usage;
	struct wt_state_tally *tally;
	uint64_t duration_ns, self_ns;
	uint64_t calls; /* that it stands for; 0 for an instant */
};

static inline void wt_sums_add(struct wt_sums *sums, const struct wt_sums *more)
{
	sums->count += more->count;
	sums->total_ns += more->total_ns;
	sums->self_ns += more->self_ns;
}

/* These give 0 or -ENOMEM, and set no message. */
int wt_usage_init(struct wt_usage *usage, struct wt_lane *lane);
int wt_usage_add(struct wt_usage *usage, const struct wt_usage *more);
/* Touches only cells and histograms, so another thread may do it. */
int wt_samples_add(const struct wt_sample *samples, size_t count);

#endif
