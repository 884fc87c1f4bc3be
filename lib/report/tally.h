/* SPDX-License-Identifier: MIT */
/* The output that adds up a timeline. Its memory depends on tracks and states, not on records. */
#ifndef WT_TALLY_H
#define WT_TALLY_H

#include "report/sums.h"
#include "timeline/output.h"
#include "util/workers.h"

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

/* Samples that are being added up. */
struct wt_tally_batch {
	struct wt_task task;
	struct wt_sample *samples;
	size_t count;
	int error;
};

struct wt_tally {
	struct wt_output output;
	struct wt_timeline *timeline;

	struct wt_sample *samples, *next, *end; /* that are being collected */
	struct wt_tally_batch batch;
	struct wt_workers workers;

	WT_ARRAY(struct wt_state_tally *) states;
	WT_ARRAY(struct wt_usage *) tracks, ranks;
	WT_ARRAY(struct wt_counter_tally *) counters;
	size_t rank_count;

	struct wt_instance longest[WT_LONGEST_MAX]; /* the longest first; unused ones have no lane */
	WT_ARRAY(struct wt_instance) unfinished;
	uint64_t unfinished_count;
};

/* wt_tally_free() is due even after a failure. */
int wt_tally_init(struct wt_tally *tally, struct wt_timeline *timeline);
/* After the timeline has ended: sums the tracks into states and ranks. */
int wt_tally_finish(struct wt_tally *tally);
void wt_tally_free(struct wt_tally *tally);

/* Whether a layer tells of work, and not of a condition, a gap or a CPU's threads. */
bool wt_layer_is_work(const struct wt_layer *layer);

#endif
