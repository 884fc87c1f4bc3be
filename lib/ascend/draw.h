/* SPDX-License-Identifier: MIT */
/* Drawing activities and launches. What every task needs is inline. */
#ifndef WT_ASCEND_DRAW_H
#define WT_ASCEND_DRAW_H

#include <errno.h>

#include "ascend/decoder.h"

struct wt_npu_layer {
	const char *name;
	const struct wavetap_field *fields;
	size_t count;
	uint32_t flags;
};

extern const struct wt_npu_layer wt_npu_layers[WT_NPU_LAYERS];

/* These two keep their results, in @row and at @state. */
WT_COLD struct wt_lane *wt_npu_add_lane(struct wt_npu_decoder *decoder, struct wt_channel *device,
					struct wt_npu_row *row, size_t index);
WT_COLD struct wt_state *wt_npu_add_state(struct wt_npu_decoder *decoder, const char *text,
					  size_t index, struct wt_state **state);

int wt_npu_draw_launch(struct wt_npu_decoder *decoder, struct wt_npu_launch *launch, int64_t time);
int wt_npu_draw_instant(struct wt_npu *npu, const struct wt_npu_activity *activity);
int wt_npu_draw_arrow(struct wt_npu_decoder *decoder, struct wt_npu_launch *launch,
		      struct wt_lane *lane, int64_t time);
/* Ends the span of an activity that has more to say at its end. */
void wt_npu_draw_details(const struct wt_npu_activity *activity, int64_t time);

static WT_INLINE struct wt_npu_row *wt_npu_row_of(struct wt_npu *npu,
						  const struct wt_npu_activity *activity)
{
	if (unlikely(activity->shown.kind == WAVETAP_ASCEND_COMMUNICATION))
		return &npu->communication_row;
	return &activity->stream->row;
}

static WT_INLINE struct wt_npu_lane *wt_npu_row_lane(struct wt_npu *npu,
						     const struct wt_npu_activity *activity)
{
	return &wt_npu_row_of(npu, activity)->lanes[activity->shown.kind];
}

/* These two give NULL for want of memory. */
static WT_INLINE struct wt_lane *wt_npu_lane_of(struct wt_npu *npu,
						const struct wt_npu_activity *activity)
{
	struct wt_lane *lane = wt_npu_row_lane(npu, activity)->lane;

	if (likely(lane))
		return lane;
	return wt_npu_add_lane(npu->decoder, npu->channel, wt_npu_row_of(npu, activity),
			       activity->shown.kind);
}

static WT_INLINE struct wt_state *wt_npu_state_of(struct wt_npu *npu,
						  const struct wt_npu_activity *activity)
{
	struct wt_state **state = &activity->name->states[activity->shown.kind];

	if (likely(*state))
		return *state;
	return wt_npu_add_state(npu->decoder, activity->name->text, activity->shown.kind, state);
}

static WT_INLINE struct wt_details wt_npu_details_of(const struct wt_npu_activity *activity)
{
	const struct wt_npu_layer *layer = &wt_npu_layers[activity->shown.kind];

	return (struct wt_details){ layer->fields, layer->count, &activity->shown,
				    sizeof(activity->shown) };
}

static WT_INLINE int wt_npu_draw_begin(struct wt_npu *npu, struct wt_npu_activity *activity,
				       struct wt_npu_launch *launch)
{
	struct wt_lane *lane = wt_npu_lane_of(npu, activity);
	struct wt_state *state = wt_npu_state_of(npu, activity);
	const struct wt_details details = wt_npu_details_of(activity);
	int64_t time;

	if (unlikely(!lane || !state))
		return -ENOMEM;
	/* Rounding, or a new anchor, can put the last end just after this start. */
	time = MAX(activity->shown.start_ns, wt_npu_row_lane(npu, activity)->drawn);
	activity->shift = time - activity->shown.start_ns;
	if (launch && (launch->thread || launch->arrow) &&
	    wt_npu_draw_arrow(npu->decoder, launch, lane, time))
		return -ENOMEM;
	activity->span = wt_span_begin(lane, time, state, &details);
	return activity->span ? 0 : -ENOMEM;
}

static WT_INLINE void wt_npu_draw_end(struct wt_npu *npu, const struct wt_npu_activity *activity,
				      int64_t end)
{
	const struct wavetap_ascend_activity *shown = &activity->shown;
	int64_t *drawn = &wt_npu_row_lane(npu, activity)->drawn;

	if (unlikely(activity->shift))
		end = wt_npu_bounded(end + activity->shift);
	*drawn = MAX(*drawn, end);
	if (likely(shown->status == WAVETAP_ASCEND_ENDED && shown->kind < WAVETAP_ASCEND_HCCL &&
		   !shown->blocks))
		wt_span_end(activity->span, end, WT_ENDED, NULL);
	else
		wt_npu_draw_details(activity, end);
}

#endif
