/* SPDX-License-Identifier: MIT */
/* The output that adds up a timeline. Its memory depends on tracks and states, not on records. */
#ifndef WT_TALLY_H
#define WT_TALLY_H

#include "report/sums.h"
#include "timeline/output.h"
#include "util/conveyor.h"

#define WT_LONGEST_MAX	  20
#define WT_UNFINISHED_MAX 20000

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

	struct wt_sample *next, *end; /* of the batch that is being collected */

	WT_ARRAY(struct wt_state_tally *) states;
	WT_ARRAY(struct wt_usage *) tracks, ranks;
	WT_ARRAY(struct wt_counter_tally *) counters;
	size_t rank_count;

	struct wt_instance longest[WT_LONGEST_MAX]; /* the longest first; unused ones have no lane */
	WT_ARRAY(struct wt_instance) unfinished;
	uint64_t unfinished_count;

	/* What workers use lies apart from what each interval changes. */
	struct wt_conveyor conveyor;
	struct wt_sample *batches; /* one for each of its slots */
	size_t batch_size;
};

/* wt_tally_free() is due even after a failure. */
int wt_tally_init(struct wt_tally *tally, struct wt_timeline *timeline, struct wt_workers *workers);
/* After the timeline has ended: sums the tracks into states and ranks. */
int wt_tally_finish(struct wt_tally *tally);
void wt_tally_free(struct wt_tally *tally);

/* Whether a layer tells of work, and not of a condition, a gap or a CPU's threads. */
bool wt_layer_is_work(const struct wt_layer *layer);

#endif
