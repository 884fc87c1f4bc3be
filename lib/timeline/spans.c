// SPDX-License-Identifier: MIT
/* Intervals that may overlap. Each takes the lowest free slot, and is known by it. */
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

static bool add_slot(struct wt_lane *home, int64_t time)
{
	struct wt_slots *slots = home->slots;
	uint32_t slot = slots->lanes.count;
	struct wt_lane *lane = slot ? wt_lane_new(home->view.track, home->view.layer, slot) : home;

	if (!lane || wt_array_reserve(&slots->free, slot + 1) || wt_array_add(&slots->lanes, lane))
		return false;
	lane->home = home;
	wt_lane_refresh(lane, time);
	give_back(slots, slot);
	return true;
}

struct wt_span *wt_span_begin(struct wt_lane *lane, int64_t time, struct wt_state *state,
			      const struct wt_details *details)
{
	struct wt_timeline *timeline = lane->view.layer->timeline;
	struct wt_slots *slots = lane->slots ?: wt_timeline_alloc(timeline, sizeof(*slots));
	struct wt_lane *slot;

	lane->slots = slots;
	if (!slots || (!slots->free.count && !add_slot(lane, time)))
		return wt_timeline_no_memory(timeline);
	if (slots->free.count == slots->lanes.count)
		slots->busy_since = time;
	slot = slots->lanes.items[take_lowest(slots)];
	wt_push(slot, time, state, details);
	if (slot->sink->expect)
		slot->sink->expect(slot, state);
	return (struct wt_span *)slot;
}

void wt_span_end(struct wt_span *span, int64_t time, enum wt_ending ending,
		 const struct wt_details *details)
{
	struct wt_lane *slot = (struct wt_lane *)span;
	struct wt_slots *slots = slot->home->slots;

	if (slot->top == slot->base)
		return;
	wt_lane_leave(slot, time, ending, details);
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
	return lane->slots ? lane->slots->busy_ns : lane->base->inner_ns;
}
