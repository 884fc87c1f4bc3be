// SPDX-License-Identifier: MIT
/* The TS firmware's records, and the markers that come through them or stay on the host. */
#include "ascend/activity.h"
#include "util/error.h"

/* Marks that the device has not come back to. So many mean that it never will. */
#define MARKS_MAX (1 << 17)

static const struct tag {
	uint16_t number;
	enum wt_marker_flag flag;
	const char *name;
} tags[] = {
	{ 0, WT_MARKER_START, "model" },	   { 1, WT_MARKER_END, "model" },
	{ 2, WT_MARKER_INSTANT, "forward" },	   { 3, WT_MARKER_INSTANT, "backward" },
	{ 4, WT_MARKER_INSTANT, "iteration end" }, { 60000, WT_MARKER_START, "step" },
	{ 60001, WT_MARKER_END, "step" },
};

/* An instant, or one end of a range. */
struct point {
	int64_t time;
	uint64_t counter, key, id;
	uint64_t flag;
	struct wt_npu_stream *stream;
	uint32_t task;
	const char *type; /* which names it, if there is no mark */
	const struct wt_npu_mark *mark;
};

static int end_range(struct wt_npu *npu, const struct point *point)
{
	struct wt_npu_activity *range = wt_npu_find(&npu->ranges, point->key);

	if (!range) {
		npu->counts.unmatched_ends++;
		return 0;
	}
	return wt_npu_end(npu, range,
			  range->shown.start_ns +
				  wt_npu_elapsed(npu->rate, range->counter, point->counter),
			  WAVETAP_ASCEND_ENDED);
}

static int add_point(struct wt_npu *npu, const struct point *point)
{
	const struct wt_npu_mark *mark = point->mark;
	bool is_hccl = mark && mark->place == WT_MARK_ROUND_HCCL;
	struct wt_npu_activity *activity;

	if (point->flag == WT_MARKER_END)
		return end_range(npu, point);
	activity = wt_npu_activity(npu, is_hccl ? WAVETAP_ASCEND_HCCL : WAVETAP_ASCEND_MARKER,
				   point->stream, point->time);
	if (!activity)
		return -ENOMEM;
	activity->name = mark ? mark->text :
				wt_npu_intern(npu->decoder, point->type, strlen(point->type));
	activity->counter = point->counter;
	activity->shown.type = point->type;
	activity->shown.task = point->task;
	activity->shown.id = point->id;
	if (mark) {
		activity->shown.group = wt_npu_text(mark->group);
		activity->shown.data_type = wt_data_type(mark->data_type).name;
		activity->shown.count = mark->count;
		activity->shown.bytes = mark->bytes;
	}
	if (is_hccl) {
		activity->list = WT_NPU_COMMUNICATIONS;
		activity->communicates = true;
	}
	if (point->flag == WT_MARKER_START)
		return wt_npu_begin(npu, activity, &npu->ranges, point->key);
	return wt_npu_instant(npu, activity);
}

static int add_marker(struct wt_npu *npu, struct point *point)
{
	struct wt_npu_mark *mark = NULL;
	int err;

	if (point->flag != WT_MARKER_INSTANT && point->flag != WT_MARKER_START &&
	    point->flag != WT_MARKER_END) {
		npu->counts.unknown++;
		return 0;
	}
	if (point->flag != WT_MARKER_END) {
		mark = wt_map_take(&npu->capture->marks, &point->id, sizeof(point->id));
		/* msprof's folders have no marks to wait for. */
		if (!mark && npu != npu->capture->host && !npu->capture->is_folder &&
		    wt_npu_may_wait(npu->capture, point->time))
			return WT_NPU_WAITING;
	}
	point->key = point->id;
	point->type = "marker";
	point->mark = mark;
	err = add_point(npu, point);
	free(mark);
	return err;
}

static const struct tag *find_tag(uint32_t number)
{
	for (size_t i = 0; i < ARRAY_SIZE(tags); i++)
		if (tags[i].number == number)
			return &tags[i];
	return NULL;
}

static int add_step(struct wt_npu *npu, struct point *point, const struct wt_firmware *record)
{
	uint32_t number = npu->is_v6 ? record->step_6.tag : record->step.tag;
	const struct tag *tag = find_tag(number);

	point->id = record->step.index;
	point->flag = record->step.model;
	if (number == WT_TAG_MARKER)
		return add_marker(npu, point);
	point->flag = tag ? tag->flag : WT_MARKER_INSTANT;
	point->type = tag ? tag->name : "step trace";
	/* The top bit keeps it apart from markers' ids, and each pair of tags differs in bit 0. */
	point->key = UINT64_C(1) << 63 | (uint64_t)(number / 2) << 48 |
		     (record->step.model & 0xffff) << 32 | (uint32_t)point->id;
	return add_point(npu, point);
}

struct wt_npu_ids wt_npu_firmware_ids(const struct wt_npu *npu, const struct wt_firmware *record)
{
	bool is_expanded = npu->capture->is_expanded;
	uint32_t mask = npu->is_v6 ? 0xffff : is_expanded ? 0x7fff : 0x7ff;

	switch (record->report) {
	case WT_FIRMWARE_STEP:
		if (npu->is_v6)
			return (struct wt_npu_ids){ record->step_6.stream, record->step_6.task };
		return (struct wt_npu_ids){ record->step.stream & mask, record->step.task };
	case WT_FIRMWARE_FLIP:
		return (struct wt_npu_ids){ record->flip.stream & mask, record->flip.task };
	case WT_FIRMWARE_BLOCKS:
		if (npu->is_v6)
			return (struct wt_npu_ids){ WAVETAP_ASCEND_NONE, record->blocks.ids };
		return wt_npu_unpack(record->blocks.ids, is_expanded, 0);
	default:
		return (struct wt_npu_ids){ record->task.stream & mask, record->task.task };
	}
}

static int flip(struct wt_npu *npu, const struct point *point, uint32_t count)
{
	struct wt_npu_stream *stream = point->stream;

	stream->flips++;
	if (count != WT_FLIP_DESTROYED)
		return 0;
	stream->broken_at = point->time;
	npu->broken_at = MAX(npu->broken_at, point->time);
	return stream->latest ?
		       wt_npu_end(npu, stream->latest, point->time, WAVETAP_ASCEND_END_LOST) :
		       0;
}

static void count_blocks(struct wt_npu *npu, struct wt_npu_ids ids, uint32_t count)
{
	struct wt_npu_activity *task = wt_npu_find(&npu->tasks, wt_npu_key(npu, ids));
	struct wt_npu_launch *launch = task ? NULL : wt_npu_find_launch(npu, ids);

	if (task)
		task->shown.blocks = count;
	else if (launch)
		launch->blocks = count;
}

int wt_npu_firmware(struct wt_npu *npu, int64_t time, const struct wt_firmware *record)
{
	struct wt_npu_ids ids = wt_npu_firmware_ids(npu, record);
	struct point point = { time, record->counter, .flag = WT_MARKER_INSTANT, .task = ids.task };

	if (record->report == WT_FIRMWARE_BLOCKS) {
		count_blocks(npu, ids, record->blocks.count);
		return 0;
	}
	point.stream = wt_npu_stream(npu, ids.stream);
	if (!point.stream)
		return -ENOMEM;
	switch (record->report) {
	case WT_FIRMWARE_STEP:
		return add_step(npu, &point, record);
	case WT_FIRMWARE_MEMCPY:
		point.type = "memcpy state";
		point.id = record->copy.state;
		return add_point(npu, &point);
	case WT_FIRMWARE_TASK_STATE:
		point.type = "task state";
		point.id = record->task.state;
		return add_point(npu, &point);
	case WT_FIRMWARE_FLIP:
		return flip(npu, &point, record->flip.count);
	default:
		npu->counts.unknown++;
		return 0;
	}
}

int wt_npu_host_mark(struct wt_npu_channel *channel, int64_t time, const struct wt_mark *mark)
{
	struct wt_npu_thread *thread = wt_npu_find_thread(channel, mark->thread);
	struct point point = { time, (uint64_t)time, .id = mark->id, .flag = mark->flag };

	if (!thread)
		return -ENOMEM;
	point.stream = &thread->stream;
	return add_marker(channel->capture->host, &point);
}

static int remember(struct wt_npu_capture *capture, const struct wt_mark *record, size_t room)
{
	const char *text = (const char *)(record + 1);
	size_t length = strnlen(text, room);
	const char *group = text + MIN(length + 1, room);
	size_t group_length = strnlen(group, text + room - group);
	struct wt_npu_mark *mark = malloc(sizeof(*mark));
	uint64_t id = record->id;

	if (!mark)
		return wt_no_memory();
	*mark = (struct wt_npu_mark){
		.text = wt_npu_intern(capture->decoder, text, length),
		.group = group_length ? wt_npu_intern(capture->decoder, group, group_length) : NULL,
		.count = record->count,
		.bytes = record->bytes,
		.place = record->place,
		.data_type = record->data_type,
	};
	if (capture->marks.count >= MARKS_MAX)
		wt_map_clear(&capture->marks, free);
	free(wt_map_take(&capture->marks, &id, sizeof(id)));
	if (mark->text && !wt_map_put(&capture->marks, &id, sizeof(id), mark))
		return 0;
	free(mark);
	return -ENOMEM;
}

int wt_npu_mark_record(struct wt_npu_channel *channel, int64_t time, const void *data, size_t size)
{
	const struct wt_mark *mark = data;

	if (mark->flag != WT_MARKER_END && remember(channel->capture, mark, size - sizeof(*mark)))
		return -ENOMEM;
	if (mark->place != WT_MARK_ON_HOST)
		return 0;
	return wt_npu_submit(channel, time, WT_NPU_HOST_MARK, mark, sizeof(*mark));
}
