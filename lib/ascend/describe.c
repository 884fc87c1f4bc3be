// SPDX-License-Identifier: MIT
/* Records, as `dump` shows them. */
#include <stdio.h>

#include "ascend/decoder.h"

#define FIELD(member, kind) WAVETAP_FIELD(struct wt_npu_described, member, kind)
#define SHOW(name, ...)                                                                       \
	({                                                                                    \
		static const struct wavetap_field fields[] = { __VA_ARGS__ };                 \
                                                                                              \
		(struct wt_description){ name,                                                \
					 { fields, ARRAY_SIZE(fields), out, sizeof(*out) } }; \
	})

#define IDS	FIELD(stream, INT), FIELD(task, UINT)
#define COUNTER FIELD(counter, UINT)

static struct wt_description describe_bytes(const char *name, const struct wt_record *record)
{
	static const struct wavetap_field data = { "data", .kind = WAVETAP_FIELD_BYTES };

	return (struct wt_description){ name, { &data, 1, record->data, record->size } };
}

static void take_ids(struct wt_npu_described *out, struct wt_npu_ids ids)
{
	out->stream = ids.stream;
	out->task = ids.task;
}

static struct wt_description describe_stars(const struct wt_npu *npu,
					    const struct wt_record *record,
					    struct wt_npu_described *out)
{
	const struct wt_stars *stars = record->data;
	uint32_t function = WT_STARS_FUNCTION(stars);

	if (stars->magic != WT_STARS_MAGIC)
		return describe_bytes("wrong magic", record);
	take_ids(out, wt_npu_stars_ids(npu, stars));
	out->counter = stars->counter;
	out->sequence = WT_STARS_SEQUENCE(stars);
	out->subtask = stars->subtask;
	if (function <= WT_STARS_END) {
		out->type = wt_npu_task_type(npu->is_v6, WT_STARS_ENTRY(stars)).name;
		return SHOW(function ? "task end" : "task begin", IDS, FIELD(type, STRING), COUNTER,
			    FIELD(sequence, UINT));
	}
	if (npu->is_v6 || (function & ~WT_STARS_END) != WT_STARS_SUBTASK_BEGIN) {
		snprintf(out->title, sizeof(out->title), "function %u", function);
		return describe_bytes(out->title, record);
	}
	out->type = wt_npu_subtask_type(stars->subtask_type).name;
	return SHOW(function == WT_STARS_SUBTASK_END ? "sub-task end" : "sub-task begin", IDS,
		    FIELD(subtask, UINT), FIELD(type, STRING), COUNTER, FIELD(sequence, UINT));
}

static struct wt_description describe_firmware(const struct wt_npu *npu,
					       const struct wt_record *record,
					       struct wt_npu_described *out)
{
	const struct wt_firmware *firmware = record->data;

	take_ids(out, wt_npu_firmware_ids(npu, firmware));
	out->counter = firmware->counter;
	switch (firmware->report) {
	case WT_FIRMWARE_STEP:
		out->tag = npu->is_v6 ? firmware->step_6.tag : firmware->step.tag;
		out->id = firmware->step.index;
		out->model = out->flag = firmware->step.model;
		if (out->tag == WT_TAG_MARKER)
			return SHOW("marker", IDS, FIELD(id, UINT), FIELD(flag, UINT), COUNTER);
		return SHOW("step trace", IDS, FIELD(tag, UINT), FIELD(id, UINT),
			    FIELD(model, UINT), COUNTER);
	case WT_FIRMWARE_MEMCPY:
		out->state = firmware->copy.state;
		return SHOW("memcpy state", IDS, FIELD(state, UINT), COUNTER);
	case WT_FIRMWARE_TASK_STATE:
		out->state = firmware->task.state;
		out->number = firmware->task.type;
		return SHOW("task state", IDS, FIELD(number, UINT), FIELD(state, UINT), COUNTER);
	case WT_FIRMWARE_FLIP:
		out->count = firmware->flip.count;
		return SHOW("flip", IDS, FIELD(count, UINT), COUNTER);
	case WT_FIRMWARE_BLOCKS:
		out->count = firmware->blocks.count;
		return SHOW("block count", IDS, FIELD(count, UINT), COUNTER);
	default:
		snprintf(out->title, sizeof(out->title), "report %u", firmware->report);
		return describe_bytes(out->title, record);
	}
}

static struct wt_description describe_compact(struct wt_npu_capture *capture,
					      const struct wt_record *record,
					      struct wt_npu_described *out)
{
	const struct wt_host_compact *compact = record->data;
	const struct wt_npu *npu;

	out->thread = compact->head.thread;
	if (wt_host_is(&compact->head, WT_LEVEL_NODE, WT_NODE_HCCL_INFO)) {
		out->type = wt_data_type(compact->hccl.data_type).name;
		out->count = compact->hccl.count;
		out->group = wt_npu_text(wt_npu_hashed(capture, compact->hccl.group));
		out->name = wt_npu_text(wt_npu_hashed(capture, compact->hccl.algorithm));
		return SHOW("operation info", FIELD(thread, UINT), FIELD(name, STRING),
			    FIELD(group, STRING), FIELD(type, STRING), FIELD(count, UINT));
	}
	if (!wt_host_is(&compact->head, WT_LEVEL_RUNTIME, WT_RUNTIME_TRACK))
		return describe_bytes("host record", record);
	out->npu = compact->track.device;
	npu = wt_map_get(&capture->npus, &out->npu, sizeof(out->npu));
	take_ids(out, wt_npu_track_ids(npu ?: capture->host, compact));
	out->type = wt_npu_text(wt_npu_type(capture, compact->track.type));
	out->number = compact->track.type;
	out->name = wt_npu_text(wt_npu_hashed(capture, compact->track.name));
	return SHOW("task track", FIELD(thread, UINT), FIELD(npu, UINT), IDS, FIELD(number, UINT),
		    FIELD(type, STRING), FIELD(name, STRING));
}

static struct wt_description describe_api(const struct wt_npu_channel *channel,
					  const struct wt_host_api *api,
					  struct wt_npu_described *out)
{
	const char *name = api->head.level == WT_LEVEL_HCCL ? "HCCL task" : "launch";

	out->thread = api->head.thread;
	out->level = api->head.level;
	out->number = api->head.type;
	out->name = wt_npu_text(wt_npu_hashed(channel->capture, api->item));
	if (api->end != UINT64_MAX && api->head.time)
		out->duration_ns = wt_npu_elapsed(channel->rate, api->head.time, api->end);
	return SHOW(wt_host_encloses(api) ? name : "call returned", FIELD(thread, UINT),
		    FIELD(level, UINT), FIELD(number, UINT), FIELD(name, STRING),
		    FIELD(duration_ns, INT));
}

static struct wt_description describe_mark(const struct wt_record *record)
{
	static const struct wavetap_field fields[] = {
		WAVETAP_FIELD(struct wt_mark, id, UINT),
		WAVETAP_FIELD(struct wt_mark, flag, UINT),
		WAVETAP_FIELD(struct wt_mark, bytes, UINT),
		{ "text", sizeof(struct wt_mark), 0, WAVETAP_FIELD_TEXT },
	};

	return (struct wt_description){
		"mark", { fields, ARRAY_SIZE(fields), record->data, record->size }
	};
}

void wt_npu_describe(struct wt_stream *stream, const struct wt_record *record,
		     struct wt_description *description)
{
	const struct wt_npu_channel *channel = stream->state;
	struct wt_npu_described *out = &channel->decoder->described;
	uint32_t what = WT_NPU_RECORD(record->type);

	*out = (struct wt_npu_described){ 0 };
	if (record->size < wt_npu_least_size(what))
		what = 0;
	if (what == WT_NPU_STARS && channel->npu)
		*description = describe_stars(channel->npu, record, out);
	else if (what == WT_NPU_FIRMWARE && channel->npu)
		*description = describe_firmware(channel->npu, record, out);
	else if (what == WT_NPU_COMPACT && wt_load16(record->data) == WT_HOST_MAGIC)
		*description = describe_compact(channel->capture, record, out);
	else if (what == WT_NPU_API && wt_load16(record->data) == WT_HOST_MAGIC)
		*description = describe_api(channel, record->data, out);
	else if (what == WT_NPU_MARK)
		*description = describe_mark(record);
	else
		*description = describe_bytes("unknown", record);
}
