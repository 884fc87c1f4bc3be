/* SPDX-License-Identifier: MIT */
/* What the engine's files share. */
#ifndef WT_ENGINE_H
#define WT_ENGINE_H

#include "timeline/output.h"

struct wt_slots {
	WT_ARRAY(struct wt_lane *) lanes;
	WT_ARRAY(uint32_t) free; /* a heap, with the lowest first */
	int64_t busy_since;
	uint64_t busy_ns;
};

/* Keeps -ENOMEM in the timeline, and returns NULL. */
void *wt_timeline_no_memory(struct wt_timeline *timeline);

/* A state that its layer does not list. */
struct wt_state *wt_state_new(struct wt_layer *layer, int64_t value, const char *name);
/* Lists @state under its value, unless that is taken. */
int wt_layer_add_state(struct wt_layer *layer, struct wt_state *state);

struct wt_lane *wt_lane_new(struct wt_track *track, struct wt_layer *layer, uint32_t slot);
/* Points the lane at the timeline's present output. */
void wt_lane_connect(struct wt_lane *lane);
struct wt_mirror *wt_cpu_mirror(struct wt_track *cpu, struct wt_layer *layer);

/* For one more interval. It also ends the time that the lane was unknown. */
int wt_lane_make_room(struct wt_lane *lane, int64_t time);
void wt_spans_cut(struct wt_lane *lane, int64_t time, enum wt_ending ending);

/* These bring views up to date, if the output takes any. */
void wt_lane_refresh(struct wt_lane *lane, int64_t time);
void wt_cpu_refresh(struct wt_track *cpu, int64_t time);

static WT_INLINE void wt_view_set(struct wt_output *sink, struct wt_view *view, int64_t time,
				  int64_t value)
{
	if (view->value == value)
		return;
	view->value = value;
	sink->show(sink, view, NULL, time);
}

/* A lane that has a mirror is of a running thread, and so is shown, and both have one value. */
static WT_INLINE void wt_lane_show(struct wt_lane *lane, int64_t time, int64_t value)
{
	if (!lane->is_shown || lane->view.value == value)
		return;
	lane->view.value = value;
	if (lane->mirror)
		lane->mirror->view.value = value;
	lane->sink->show(lane->sink, &lane->view, lane->mirror ? &lane->mirror->view : NULL, time);
}

static WT_INLINE int wt_lane_enter(struct wt_lane *lane, int64_t time, struct wt_state *state,
				   int64_t value, const struct wt_details *details)
{
	if (unlikely((uintptr_t)lane->top >= (uintptr_t)lane->limit)) {
		int err = wt_lane_make_room(lane, time);

		if (err)
			return err;
	}
	*++lane->top = (struct wt_interval){ state, value, time };
	if (lane->sink->begin)
		lane->sink->begin(lane->sink, lane, details);
	wt_lane_show(lane, time, value);
	return 0;
}

/* Ends the innermost interval, whatever it is, and leaves the view to the caller. */
static WT_INLINE void wt_lane_close(struct wt_lane *lane, int64_t time, enum wt_ending ending,
				    uint64_t calls, const struct wt_details *details)
{
	struct wt_interval *top = lane->top;

	if (lane->sink->end)
		lane->sink->end(lane->sink, lane, time, ending, calls, details);
	top[-1].inner_ns += wt_elapsed(top->start, time);
	lane->top = top - 1;
}

static WT_INLINE void wt_lane_leave(struct wt_lane *lane, int64_t time, enum wt_ending ending,
				    uint64_t calls, const struct wt_details *details)
{
	wt_lane_close(lane, time, ending, calls, details);
	wt_lane_show(lane, time, lane->top->value);
}

#endif
