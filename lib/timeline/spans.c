// SPDX-License-Identifier: MIT
/*
 * Intervals that may overlap. Each takes the lowest free slot, and is known by it.
 * Until two overlap, which on most lanes is never, the lane needs no list of slots.
 */
#include "timeline/engine.h"

static void give_back(struct wt_slots *slots, uint32_t slot)
{
	uint32_t *heap = slots->free.items;
	size_t at = slots->free.count++;

	for (; at && heap[(at - 1) / 2] > slot; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = slot;
}

static uint32_t take_lowest(struct wt_slots *slots)
{
	uint32_t *heap = slots->free.items;
	size_t count = --slots->free.count, at = 0;
	uint32_t lowest = heap[0], last = heap[count];

	for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
		child += child + 1 < count && heap[child + 1] < heap[child];
		if (heap[child] > last)
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return lowest;
}

static bool add_slot(struct wt_lane *home, struct wt_lane *lane)
{
	struct wt_slots *slots = home->slots;

	if (!lane || wt_array_reserve(&slots->free, slots->lanes.count + 1) ||
	    wt_array_add(&slots->lanes, lane))
		return false;
	lane->home = home;
	lane->has_slots = true;
	return true;
}

/* At the first overlap, when the lane itself is taken. */
static bool list_slots(struct wt_lane *home)
{
	home->slots = wt_timeline_alloc(home->view.layer->timeline, sizeof(*home->slots));
	if (!home->slots)
		return false;
	home->slots->busy_since = home->top->start;
	home->slots->busy_ns = home->base->inner_ns;
	return add_slot(home, home);
}

static __attribute__((noinline)) struct wt_lane *take_slot(struct wt_lane *home, int64_t time)
{
	struct wt_slots *slots = home->has_slots || list_slots(home) ? home->slots : NULL;
	struct wt_lane *lane;

	if (!slots)
		return wt_timeline_no_memory(home->view.layer->timeline);
	if (slots->free.count == slots->lanes.count)
		slots->busy_since = time;
	if (slots->free.count)
		return slots->lanes.items[take_lowest(slots)];
	lane = wt_lane_new(home->view.track, home->view.layer, slots->lanes.count);
	if (!add_slot(home, lane))
		return wt_timeline_no_memory(home->view.layer->timeline);
	wt_lane_refresh(lane, time);
	return lane;
}

struct wt_span *wt_span_begin(struct wt_lane *lane, int64_t time, struct wt_state *state,
			      const struct wt_details *details)
{
	if (unlikely(lane->has_slots || lane->top != lane->first))
		lane = take_slot(lane, time);
	if (likely(lane))
		wt_lane_enter(lane, time, state, state->value, details);
	return (struct wt_span *)lane;
}

void wt_span_end(struct wt_span *span, int64_t time, enum wt_ending ending,
		 const struct wt_details *details)
{
	struct wt_lane *slot = (struct wt_lane *)span;
	struct wt_slots *slots;

	if (unlikely(slot->top == slot->first))
		return;
	wt_lane_leave(slot, time, ending, 1, details);
	if (likely(!slot->has_slots))
		return;
	slots = slot->home->slots;
	give_back(slots, slot->view.slot);
	if (slots->free.count == slots->lanes.count)
		slots->busy_ns += wt_elapsed(slots->busy_since, time);
}

void wt_spans_cut(struct wt_lane *lane, int64_t time, enum wt_ending ending)
{
	wt_array_for_each(slot, &lane->slots->lanes)
		wt_span_end((struct wt_span *)*slot, time, ending, NULL);
}

uint64_t wt_lane_busy_ns(const struct wt_lane *lane)
{
	return lane->has_slots ? lane->slots->busy_ns : lane->base->inner_ns;
}
