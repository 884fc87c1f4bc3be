// SPDX-License-Identifier: MIT
/* Activities and launches on the timeline: a track for each stream, and a layer for each kind. */
#include <errno.h>
#include <stdio.h>

#include "ascend/draw.h"

#define SHOWN(member, kind) WAVETAP_FIELD(struct wavetap_ascend_activity, member, kind)
#define DETAILS(fields, data) \
	((struct wt_details){ fields, ARRAY_SIZE(fields), data, sizeof(*(data)) })

static const struct wavetap_field task_fields[] = {
	SHOWN(stream, INT),  SHOWN(task, UINT), SHOWN(batch, UINT),
	SHOWN(type, STRING), SHOWN(op, STRING),
};

static const struct wavetap_field subtask_fields[] = {
	SHOWN(stream, INT),
	SHOWN(task, UINT),
	SHOWN(subtask, UINT),
	SHOWN(op, STRING),
};

static const struct wavetap_field marker_fields[] = { SHOWN(id, UINT), SHOWN(group, STRING) };
static const struct wavetap_field stream_field[] = { SHOWN(stream, INT) };
static const struct wavetap_field blocks_field[] = { SHOWN(blocks, UINT) };

static const struct wavetap_field transfer_fields[] = {
	SHOWN(group, STRING), SHOWN(algorithm, STRING), SHOWN(data_type, STRING),
	SHOWN(count, UINT),   SHOWN(bytes, UINT),
};

#define FIELDS(fields) fields, ARRAY_SIZE(fields)

const struct wt_npu_layer wt_npu_layers[WT_NPU_LAYERS] = {
	[WAVETAP_ASCEND_KERNEL] = { "NPU kernel", FIELDS(task_fields) },
	[WAVETAP_ASCEND_WAIT] = { "NPU wait", FIELDS(task_fields), WT_LAYER_BACKDROP },
	[WAVETAP_ASCEND_TASK] = { "NPU task", FIELDS(task_fields) },
	[WAVETAP_ASCEND_SUBTASK] = { "NPU sub-task", FIELDS(subtask_fields) },
	[WAVETAP_ASCEND_MARKER] = { "NPU marker", FIELDS(marker_fields) },
	[WAVETAP_ASCEND_HCCL] = { "HCCL call", FIELDS(stream_field) },
	[WAVETAP_ASCEND_COMMUNICATION] = { "NPU communication", FIELDS(stream_field) },
	[WT_NPU_LAUNCH_LAYER] = { "NPU launch" },
};

static struct wt_layer *get_layer(struct wt_npu_decoder *decoder, size_t index)
{
	const struct wt_layer_desc desc = { wt_npu_layers[index].name, WT_LAYER_SPANS,
					    .flags = wt_npu_layers[index].flags };

	if (!decoder->layers[index])
		decoder->layers[index] = wt_timeline_layer(decoder->timeline, &desc);
	return decoder->layers[index];
}

struct wt_lane *wt_npu_add_lane(struct wt_npu_decoder *decoder, struct wt_channel *device,
				struct wt_npu_row *row, size_t index)
{
	struct wt_group *group = wt_channel_group(row->channel ?: device);
	struct wt_layer *layer = get_layer(decoder, index);
	char name[32] = "unknown stream";
	struct wt_track *track;

	if (!group || !layer)
		return NULL;
	if (row->id != WAVETAP_ASCEND_NONE)
		snprintf(name, sizeof(name), "stream %u", row->id);
	if (row->channel)
		track = wt_group_track(group, row->id, NULL);
	else
		track = wt_group_track(
			group, -1, index == WAVETAP_ASCEND_COMMUNICATION ? "communication" : name);
	return row->lanes[index].lane = track ? wt_track_lane(track, layer) : NULL;
}

struct wt_state *wt_npu_add_state(struct wt_npu_decoder *decoder, const char *text, size_t index,
				  struct wt_state **state)
{
	struct wt_layer *layer = get_layer(decoder, index);

	return *state = layer ? wt_layer_state(layer, text) : NULL;
}

int wt_npu_draw_launch(struct wt_npu_decoder *decoder, struct wt_npu_launch *launch, int64_t time)
{
	struct shown {
		const char *task;
	} shown = { wt_npu_text(launch->name ?: launch->op ?: launch->type) };
	static const struct wavetap_field fields[] = { WAVETAP_FIELD(struct shown, task, STRING) };
	const size_t index = WT_NPU_LAUNCH_LAYER;
	struct wt_npu_row *row = &launch->thread->stream.row;
	struct wt_lane *lane = row->lanes[index].lane ?: wt_npu_add_lane(decoder, NULL, row, index);
	struct wt_arrow arrow;

	if (unlikely(!lane))
		return -ENOMEM;
	wt_arrow_start(lane, time, &arrow);
	launch->thread = NULL;
	launch->arrow = arrow.id;
	launch->arrow_from = arrow.from;
	/* The instant is there only for the arrow to start from. */
	if (!decoder->launch_state &&
	    !wt_npu_add_state(decoder, "launch", index, &decoder->launch_state))
		return -ENOMEM;
	wt_instant(lane, time, decoder->launch_state, &DETAILS(fields, &shown));
	return 0;
}

static void draw_unfinished(const struct wt_npu_activity *activity, int64_t time)
{
	struct shown {
		const char *status;
	} shown = { wavetap_ascend_status_text(activity->shown.status) };
	static const struct wavetap_field fields[] = { WAVETAP_FIELD(struct shown, status,
								     STRING) };
	bool is_lost = activity->shown.status == WAVETAP_ASCEND_END_LOST;

	wt_span_end(activity->span, time, is_lost ? WT_END_LOST : WT_UNFINISHED,
		    &DETAILS(fields, &shown));
}

int wt_npu_draw_instant(struct wt_npu *npu, const struct wt_npu_activity *activity)
{
	struct wt_lane *lane = wt_npu_lane_of(npu, activity);
	struct wt_state *state = wt_npu_state_of(npu, activity);
	const struct wt_details details = wt_npu_details_of(activity);

	if (!lane || !state)
		return -ENOMEM;
	wt_instant(lane, activity->shown.start_ns, state, &details);
	return 0;
}

int wt_npu_draw_arrow(struct wt_npu_decoder *decoder, struct wt_npu_launch *launch,
		      struct wt_lane *lane, int64_t time)
{
	/* A launch that seems later than its task is drawn with it, so that the arrow leads on. */
	if (launch->thread && wt_npu_draw_launch(decoder, launch, time))
		return -ENOMEM;
	wt_arrow_end(lane, time,
		     &(struct wt_arrow){ launch->arrow, launch->arrow_from,
					 MIN(launch->time, time) });
	return 0;
}

void wt_npu_draw_details(const struct wt_npu_activity *activity, int64_t time)
{
	const struct wavetap_ascend_activity *shown = &activity->shown;

	if (shown->status != WAVETAP_ASCEND_ENDED)
		draw_unfinished(activity, time);
	else if (shown->kind >= WAVETAP_ASCEND_HCCL)
		wt_span_end(activity->span, time, WT_ENDED, &DETAILS(transfer_fields, shown));
	else
		wt_span_end(activity->span, time, WT_ENDED, &DETAILS(blocks_field, shown));
}
