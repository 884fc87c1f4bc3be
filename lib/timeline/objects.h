/* SPDX-License-Identifier: MIT */
/*
 * The timeline's objects, as the engine and the outputs see them.
 *
 * Members called `output` and `output_id` are the output's own, and start as
 * zero. A `label` or `text` is valid UTF-8 without control characters.
 */
#ifndef WT_OBJECTS_H
#define WT_OBJECTS_H

#include "timeline/timeline.h"
#include "util/array.h"
#include "util/map.h"

/* For qsort(). */
#define WT_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

struct wt_output;

struct wt_group {
	struct wt_timeline *timeline;
	struct wt_group_desc desc;
	size_t index;
	size_t track_count;
	const char *label;
	uint64_t output_id;
};

/* What a row shows of a layer: a lane's value, or on a CPU that of its thread's lane. */
struct wt_view {
	int64_t value;
	void *output;
	struct wt_track *track;
	struct wt_layer *layer;
	uint32_t slot;
};

struct wt_mirror {
	struct wt_view view;
	struct wt_lane *source;
};

struct wt_track {
	struct wt_group *group;
	int64_t id;
	const char *name; /* or NULL */
	const char *row;  /* its text, or NULL */
	size_t index;
	const char *label;
	WT_ARRAY(struct wt_lane *) lanes;
	uint64_t output_id;

	/* Of a thread */
	enum wt_run_state run_state;
	struct wt_track *cpu; /* on which it is running */
	struct wt_state *as_state;

	/* Of a CPU */
	size_t running;
	size_t running_xor; /* of their indexes, which names the thread when one is left */
	struct wt_track *current;
	struct wt_lane *own[3];
	WT_ARRAY(struct wt_mirror *) mirrors;
};

/* The timeline's own layers. The first three are drawn on CPUs, and numbered from 1. */
enum wt_own_layer { WT_OWN_PID, WT_OWN_THREAD, WT_OWN_RUNNING, WT_OWN_GAPS, WT_OWN_LAYERS };

struct wt_layer {
	struct wt_timeline *timeline;
	struct wt_layer_desc desc; /* with its number and both titles, as text */
	const char *text;
	size_t index;
	bool is_cpus_own;
	WT_ARRAY(struct wt_state *) states; /* those with a value of their own */
	struct wt_map by_name, by_value;
	int64_t last_value;
	struct wt_state *number; /* stands for every value that has no state */
	struct wt_state *unknown;
	uint64_t output_id;
};

struct wt_state {
	int64_t value;
	void *output;
	struct wt_state *namesake; /* the layer's first state with this name */
	size_t index;
	const char *text;
	size_t text_size;
	const char *name;
	struct wt_layer *layer;
};

struct wt_interval {
	struct wt_state *state;
	int64_t value;
	int64_t start;
	uint64_t inner_ns; /* spent in the intervals directly inside it */
};

struct wt_slots;

/* Intervals that overlap get a lane each, called a slot. Slot 0 is the track's lane itself. */
struct wt_lane {
	/* What every push and pop needs comes first, and fills one cache line. */
	struct wt_interval *top, *limit;
	struct wt_output *sink;
	union {
		void *output;
		uint64_t output_id;
	};
	struct wt_mirror *mirror;
	bool is_shown;
	bool has_slots; /* it is one of several */
	struct wt_view view;

	/* The stack's base has no state, and its inner_ns is the time that the lane was in use. */
	struct wt_interval *base;
	struct wt_lane *home;
	struct wt_slots *slots;
	size_t capacity;
	bool has_count; /* a counter keeps its value in the base */
	struct wt_interval first[2];
};

struct wt_timeline {
	WT_ARRAY(struct wt_group *) groups;
	WT_ARRAY(struct wt_track *) tracks;
	WT_ARRAY(struct wt_track *) rows;
	WT_ARRAY(struct wt_layer *) layers;
	WT_ARRAY(struct wt_lane *) lanes;
	WT_ARRAY(char *) blocks;
	char *block; /* from which small objects are being cut */
	size_t block_used;
	struct wt_map objects;
	struct wt_buffer key;
	struct wt_layer *own[WT_OWN_LAYERS];
	const char *first_host;
	bool has_many_hosts;
	size_t state_count;
	uint64_t arrow_count;
	uint64_t futile_steps; /* of wt_lane_holds() */

	struct wt_output *sink; /* a mute one until the window opens */
	int64_t start;		/* of the window */
	int error;		/* from a call that could not return it */
};

/* Zeroed memory that lasts as long as the timeline. A failure is kept in its `error`. */
void *wt_timeline_alloc(struct wt_timeline *timeline, size_t size);
/* The same for formatted text, with its control characters escaped. */
const char *wt_timeline_text(struct wt_timeline *timeline, const char *format, ...) WT_PRINTF(2, 3);

/* Such as "rank 3", "solver:4021" or "CPUs", after "host/" if there are several hosts. */
const char *wt_group_label(struct wt_group *group);
/* Such as "4021", "worker:4022" or "CPU 3". */
const char *wt_track_name(struct wt_track *track);
/* Its group's label and its name, which no other track has. */
const char *wt_track_label(struct wt_track *track);

/* For how long at least one of the lane's closed intervals was open. */
uint64_t wt_lane_busy_ns(const struct wt_lane *lane);

static inline bool wt_is_cpu(const struct wt_track *track)
{
	return track->group->desc.kind == WT_GROUP_CPUS;
}

/* The length of an interval, which is 0 if a source let time go back. */
static inline uint64_t wt_elapsed(int64_t start, int64_t end)
{
	return end > start ? (uint64_t)end - (uint64_t)start : 0;
}

#endif
