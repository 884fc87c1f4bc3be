// SPDX-License-Identifier: MIT
/* Activities and launches on the timeline: a track for each stream, and a layer for each kind. */
#include <errno.h>
#include <stdio.h>

#include "ascend/decoder.h"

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

static const struct layer {
	const char *name;
	const struct wavetap_field *fields;
	size_t count;
	uint32_t flags;
} layers[WT_NPU_LAYERS] = {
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
	const struct wt_layer_desc desc = { layers[index].name, WT_LAYER_SPANS,
					    .flags = layers[index].flags };

	if (!decoder->layers[index])
		decoder->layers[index] = wt_timeline_layer(decoder->timeline, &desc);
	return decoder->layers[index];
}

static WT_COLD struct wt_lane *add_lane(struct wt_npu_decoder *decoder, struct wt_channel *device,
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
	return row->lanes[index] = track ? wt_track_lane(track, layer) : NULL;
}

static WT_COLD struct wt_state *add_state(struct wt_npu_decoder *decoder, const char *text,
					  size_t index, struct wt_state **state)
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
	struct wt_lane *lane = row->lanes[index] ?: add_lane(decoder, NULL, row, index);
	struct wt_arrow arrow;

	if (unlikely(!lane))
		return -ENOMEM;
	wt_arrow_start(lane, time, &arrow);
	launch->thread = NULL;
	launch->arrow = arrow.id;
	launch->arrow_from = arrow.from;
	/* The instant is there only for the arrow to start from. */
	if (!arrow.id)
		return 0;
	if (!decoder->launch_state && !add_state(decoder, "launch", index, &decoder->launch_state))
		return -ENOMEM;
	wt_instant(lane, time, decoder->launch_state, &DETAILS(fields, &shown));
	return 0;
}

static WT_INLINE struct wt_npu_row *row_of(struct wt_npu *npu,
					   const struct wt_npu_activity *activity)
{
	if (unlikely(activity->shown.kind == WAVETAP_ASCEND_COMMUNICATION))
		return &npu->communication_row;
	return &activity->stream->row;
}

int wt_npu_draw_begin(struct wt_npu *npu, struct wt_npu_activity *activity,
		      struct wt_npu_launch *launch)
{
	struct wt_npu_decoder *decoder = npu->decoder;
	struct wt_npu_row *row = row_of(npu, activity);
	size_t index = activity->shown.kind;
	struct wt_npu_name *name = activity->name;
	struct wt_lane *lane = row->lanes[index] ?: add_lane(decoder, npu->channel, row, index);
	struct wt_state *state =
		name->states[index] ?: add_state(decoder, name->text, index, &name->states[index]);
	const struct wt_details details = { layers[index].fields, layers[index].count,
					    &activity->shown, sizeof(activity->shown) };
	/* Rounding, or a new anchor, can put the last end just after this start. */
	int64_t time = MAX(activity->shown.start_ns, row->drawn[index]);

	if (unlikely(!lane || !state))
		return -ENOMEM;
	if (unlikely(activity->shown.status == WAVETAP_ASCEND_INSTANT)) {
		wt_instant(lane, activity->shown.start_ns, state, &details);
		return 0;
	}
	/* A launch that seems later than its task is drawn with it, so that the arrow leads on. */
	if (launch && unlikely(launch->thread) && wt_npu_draw_launch(decoder, launch, time))
		return -ENOMEM;
	if (launch && launch->arrow)
		wt_arrow_end(lane, time,
			     &(struct wt_arrow){ launch->arrow, launch->arrow_from,
						 MIN(launch->time, time) });
	activity->shift = time - activity->shown.start_ns;
	activity->span = wt_span_begin(lane, time, state, &details);
	return activity->span ? 0 : -ENOMEM;
}

static WT_COLD void draw_unfinished(const struct wt_npu_activity *activity, int64_t time)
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

void wt_npu_draw_end(struct wt_npu *npu, struct wt_npu_activity *activity)
{
	const struct wavetap_ascend_activity *shown = &activity->shown;
	int64_t *drawn = &row_of(npu, activity)->drawn[shown->kind];
	int64_t time = wt_npu_bounded(shown->start_ns + shown->duration_ns) + activity->shift;

	*drawn = MAX(*drawn, wt_npu_bounded(time));
	if (unlikely(shown->status != WAVETAP_ASCEND_ENDED))
		draw_unfinished(activity, time);
	else if (unlikely(shown->kind >= WAVETAP_ASCEND_HCCL))
		wt_span_end(activity->span, time, WT_ENDED, &DETAILS(transfer_fields, shown));
	else
		wt_span_end(activity->span, time, WT_ENDED,
			    shown->blocks ? &DETAILS(blocks_field, shown) : NULL);
}
