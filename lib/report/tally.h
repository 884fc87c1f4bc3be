/* SPDX-License-Identifier: MIT */
/* The output that adds up a timeline. Its memory depends on tracks and states, not on records. */
#ifndef WT_TALLY_H
#define WT_TALLY_H

#include "report/histogram.h"
#include "timeline/output.h"

#define WT_LONGEST_MAX	  20
#define WT_UNFINISHED_MAX 20000

struct wt_sums {
	uint64_t count, total_ns, self_ns;
};

/* One name in one layer, over all tracks. */
struct wt_state_tally {
	struct wt_histogram durations;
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
	const struct wt_state *state; /* NULL in a free slot */
	struct wt_state_tally *tally;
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

struct wt_counter_tally {
	struct wt_lane *lane;
	uint64_t samples;
	int64_t min, max, last;
	__int128 sum;
};

struct wt_instance {
	struct wt_lane *lane;
	struct wt_interval interval;
	uint64_t duration_ns;
};

struct wt_tally {
	struct wt_output output;
	struct wt_timeline *timeline;
	WT_ARRAY(struct wt_state_tally *) states;
	WT_ARRAY(struct wt_usage *) tracks, ranks;
	WT_ARRAY(struct wt_counter_tally *) counters;
	size_t rank_count;

	struct wt_instance longest[WT_LONGEST_MAX]; /* the longest first; unused ones have no lane */
	WT_ARRAY(struct wt_instance) unfinished;
	uint64_t unfinished_count;
};

void wt_tally_init(struct wt_tally *tally, struct wt_timeline *timeline);
/* After the timeline has ended: sums the tracks into states and ranks. */
int wt_tally_finish(struct wt_tally *tally);
void wt_tally_free(struct wt_tally *tally);

/* Whether a layer tells of work, and not of a condition, a gap or a CPU's threads. */
bool wt_layer_is_work(const struct wt_layer *layer);

#define wt_for_each_cell(cell, usage)                                                         \
	for (struct wt_cell *cell = (usage)->cells; (cell) <= (usage)->cells + (usage)->mask; \
	     (cell)++)                                                                        \
		if ((cell)->state)

#endif
