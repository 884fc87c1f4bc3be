// SPDX-License-Identifier: MIT
/* What happens on a lane. Every record of a trace passes through here. */
#include "timeline/engine.h"
#include "util/error.h"

#define UNKNOWN_VALUE INT32_MAX

/* Stray pops under a deep stack must not take quadratic time. */
#define FUTILE_STEPS_MAX (1 << 24)
#define SHORT_SEARCH	 64

const struct wt_state *wt_lane_top(const struct wt_lane *lane)
{
	return likely(lane->limit) ? lane->top->state : NULL;
}

int64_t wt_lane_value(const struct wt_lane *lane)
{
	return likely(lane->limit) ? lane->top->value : 0;
}

size_t wt_lane_depth(const struct wt_lane *lane)
{
	return likely(lane->limit) ? lane->top - lane->base : 0;
}

bool wt_lane_holds(const struct wt_lane *lane, int64_t value)
{
	struct wt_timeline *timeline = lane->view.layer->timeline;
	size_t depth = wt_lane_depth(lane);

	if (timeline->futile_steps > FUTILE_STEPS_MAX)
		depth = MIN(depth, SHORT_SEARCH);
	for (const struct wt_interval *at = lane->top; at > lane->top - depth; at--)
		if (at->value == value)
			return true;
	timeline->futile_steps += depth;
	return false;
}

/* An unknown lane has no limit, which sends its next push down the slow path. */
static void end_unknown(struct wt_lane *lane, int64_t time)
{
	wt_lane_close(lane, time, WT_ENDED, 1, NULL);
	lane->limit = lane->base + lane->capacity - 1;
}

WT_COLD int wt_lane_make_room(struct wt_lane *lane, int64_t time)
{
	size_t capacity = MIN(lane->capacity * 4, WT_STACK_MAX + 1);
	struct wt_interval *base;

	if (!lane->limit) {
		end_unknown(lane, time);
		return 0;
	}
	if (lane->capacity == capacity)
		return wt_fail(-E2BIG, "more than %d states are open at once", WT_STACK_MAX);
	base = wt_timeline_alloc(lane->view.layer->timeline, capacity * sizeof(*base));
	if (!base)
		return -ENOMEM;
	lane->base = memcpy(base, lane->base, lane->capacity * sizeof(*base));
	lane->top = base + lane->capacity - 1;
	lane->limit = base + capacity - 1;
	lane->capacity = capacity;
	return 0;
}

int wt_push(struct wt_lane *lane, int64_t time, struct wt_state *state,
	    const struct wt_details *details)
{
	return wt_lane_enter(lane, time, state, state->value, details);
}

int wt_pop(struct wt_lane *lane, int64_t time, const struct wt_state *state, uint64_t calls,
	   const struct wt_details *details)
{
	if (unlikely(lane->top->state != state || !state))
		return -ENOENT;
	wt_lane_leave(lane, time, WT_ENDED, calls, details);
	return 0;
}

void wt_drop(struct wt_lane *lane, int64_t time, enum wt_ending ending)
{
	size_t depth = wt_lane_depth(lane);

	if (depth)
		wt_lane_leave(lane, time,
			      ending == WT_UNFINISHED && depth > 1 ? WT_ABANDONED : ending, 1,
			      NULL);
}

static void empty(struct wt_lane *lane, int64_t time, enum wt_ending ending)
{
	if (unlikely(!lane->limit))
		end_unknown(lane, time);
	while (lane->top > lane->base)
		wt_lane_close(lane, time, ending, 1, NULL);
}

void wt_cut(struct wt_lane *lane, int64_t time, enum wt_ending ending)
{
	if (lane->has_slots) {
		wt_spans_cut(lane, time, ending);
		return;
	}
	empty(lane, time, ending);
	lane->has_count = false;
	lane->base->value = 0;
	wt_lane_show(lane, time, 0);
}

int wt_mark_unknown(struct wt_lane *lane, int64_t time)
{
	struct wt_layer *layer = lane->view.layer;

	if (!lane->limit)
		return 0;
	if (layer->desc.kind == WT_LAYER_SPANS || layer->desc.kind == WT_LAYER_COUNTER) {
		wt_cut(lane, time, WT_END_LOST);
		return 0;
	}
	if (!layer->unknown) {
		layer->unknown = wt_state_new(layer, UNKNOWN_VALUE, "(unknown)");
		if (!layer->unknown || wt_array_add(&layer->states, layer->unknown))
			return -ENOMEM;
	}
	empty(lane, time, WT_END_LOST);
	wt_push(lane, time, layer->unknown, NULL);
	lane->limit = NULL;
	return 0;
}

static int replace(struct wt_lane *lane, int64_t time, struct wt_state *state, int64_t value,
		   const struct wt_details *details)
{
	empty(lane, time, WT_ENDED);
	if (state)
		return wt_lane_enter(lane, time, state, value, details);
	wt_lane_show(lane, time, 0);
	return 0;
}

int wt_set(struct wt_lane *lane, int64_t time, struct wt_state *state,
	   const struct wt_details *details)
{
	return replace(lane, time, state, state ? state->value : 0, details);
}

static struct wt_state *state_of(const struct wt_lane *lane, int64_t value)
{
	const struct wt_layer *layer = lane->view.layer;

	return wt_map_get(&layer->by_value, &value, sizeof(value)) ?: layer->number;
}

int wt_push_value(struct wt_lane *lane, int64_t time, int64_t value)
{
	return wt_lane_enter(lane, time, state_of(lane, value), value, NULL);
}

int wt_pop_value(struct wt_lane *lane, int64_t time, int64_t value)
{
	if (wt_lane_value(lane) != value)
		return -ENOENT;
	return wt_pop(lane, time, wt_lane_top(lane), 1, NULL);
}

int wt_set_value(struct wt_lane *lane, int64_t time, int64_t value)
{
	return replace(lane, time, value ? state_of(lane, value) : NULL, value, NULL);
}

void wt_count(struct wt_lane *lane, int64_t time, int64_t value)
{
	lane->has_count = true;
	lane->base->value = value;
	if (lane->sink->count)
		lane->sink->count(lane->sink, lane, time, value);
	wt_lane_show(lane, time, value);
}

void wt_instant(struct wt_lane *lane, int64_t time, struct wt_state *state,
		const struct wt_details *details)
{
	const struct wt_interval instant = { state, state->value, time };

	if (lane->sink->instant)
		lane->sink->instant(lane->sink, lane, &instant, details);
	wt_lane_show(lane, time, state->value);
	wt_lane_show(lane, time, lane->top->value);
}

bool wt_timeline_takes_arrows(const struct wt_timeline *timeline)
{
	return timeline->sink->arrow_end;
}

void wt_arrow_start(struct wt_lane *lane, int64_t time, struct wt_arrow *arrow)
{
	arrow->from = lane->view.track;
	arrow->time = time;
	arrow->is_reversed = false;
	/* One that starts before the window is not drawn at all. */
	arrow->id = lane->sink->arrow_end ? ++lane->view.layer->timeline->arrow_count : 0;
	if (lane->sink->arrow_start)
		lane->sink->arrow_start(lane->sink, arrow, lane);
}

void wt_arrow_end(struct wt_lane *lane, int64_t time, const struct wt_arrow *arrow)
{
	if (arrow->id && lane->sink->arrow_end)
		lane->sink->arrow_end(lane->sink, arrow, lane, time);
}
