// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "ovni/decoder.h"

#define NUMBER_SIZE 24

static const char *top_name(const struct wt_lane *lane, char number[NUMBER_SIZE])
{
	const struct wt_state *top = wt_lane_top(lane);

	if (top)
		return wt_state_name(top);
	snprintf(number, NUMBER_SIZE, "%" PRId64, wt_lane_value(lane));
	return number;
}

/* A value that should not have been pushed still is, as its pop may well follow. */
int wt_ovni_push(struct wt_ovni_thread *thread, const struct wt_record *record,
		 struct wt_lane *lane, int64_t value, bool may_repeat)
{
	char number[NUMBER_SIZE];
	int err;

	if (!may_repeat && wt_lane_value(lane) == value)
		wt_ovni_complain(thread, record, "pushes \"%s\" on top of itself",
				 top_name(lane, number));
	if (wt_lane_depth(lane) == WT_OVNI_STACK_MAX)
		wt_ovni_complain(thread, record, "stack overflow: more than %d values are open",
				 WT_OVNI_STACK_MAX);

	err = wt_push_value(lane, record->time, value);
	if (err != -E2BIG)
		return err;
	thread->has_gap = true;
	return wt_mark_unknown(lane, record->time);
}

/* Either the value's push is missing, or the pops of those above it are. */
static WT_COLD void recover_pop(struct wt_ovni_thread *thread, const struct wt_record *record,
				struct wt_lane *lane, int64_t value)
{
	char number[NUMBER_SIZE];

	if (wt_lane_value(lane))
		wt_ovni_complain(thread, record,
				 "pop mismatch: the value is not on top of the stack, \"%s\" is",
				 top_name(lane, number));
	else if (!thread->has_gap)
		wt_ovni_complain(thread, record, "pops from an empty stack");

	if (!wt_lane_holds(lane, value))
		return;
	while (wt_pop_value(lane, record->time, value))
		wt_drop(lane, record->time, WT_END_LOST);
}

void wt_ovni_pop(struct wt_ovni_thread *thread, const struct wt_record *record,
		 struct wt_lane *lane, int64_t value)
{
	if (wt_pop_value(lane, record->time, value))
		recover_pop(thread, record, lane, value);
}

int wt_ovni_set(struct wt_ovni_thread *thread, const struct wt_record *record, struct wt_lane *lane,
		int64_t value)
{
	if (wt_lane_value(lane) == value && (value || !thread->has_gap))
		wt_ovni_complain(thread, record, "sets the value that is set already");
	return wt_set_value(lane, record->time, value);
}
