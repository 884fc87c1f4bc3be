// SPDX-License-Identifier: MIT
/*
 * Host records: each task track becomes a launch that waits for its task.
 *
 * An interval comes before the records that it holds, so a thread need only
 * remember its latest operator launch and its latest HCCL task.
 */
#include <errno.h>

#include "ascend/draw.h"
#include "ascend/launches.h"

#define FLIP_TASK     98
#define DEVICE_ID_MAX 0xfff

static WT_INLINE struct wt_npu_thread *get_thread(struct wt_npu_channel *channel, uint32_t id)
{
	struct wt_npu_thread **recent = &channel->recent[id % WT_NPU_CACHED_THREADS];

	if (unlikely(!*recent || (*recent)->stream.row.id != id))
		*recent = wt_npu_find_thread(channel, id);
	return *recent;
}

static WT_INLINE struct wt_npu *get_npu(struct wt_npu_capture *capture, uint32_t id)
{
	if (!capture->recent || capture->recent->id != id)
		capture->recent = wt_npu_get(capture, id);
	return capture->recent;
}

static WT_INLINE bool holds(struct wt_npu_interval interval, uint64_t time)
{
	return interval.begin <= time && time <= interval.end;
}

/* That of the thread's launch. */
static struct wt_npu_operation *get_operation(struct wt_npu_channel *channel,
					      struct wt_npu_thread *thread)
{
	struct wt_npu_capture *capture = channel->capture;
	struct wt_npu_operation *operation = thread->operation;

	if (operation)
		return operation;
	operation = wt_npu_pool_take(&capture->decoder->operation_pool, sizeof(*operation));
	if (!operation)
		return NULL;
	*operation = (struct wt_npu_operation){
		.references = 1,
		.data_type = WT_NO_DATA_TYPE,
		.name = wt_npu_hashed(capture, thread->op),
		.launched_at =
			thread->launch_at +
			wt_npu_elapsed(channel->rate, thread->launch.begin, thread->launch.end),
	};
	return thread->operation = operation;
}

static __attribute__((noinline)) int join_operation(struct wt_npu_channel *channel,
						    struct wt_npu_thread *thread,
						    struct wt_npu_launch *launch)
{
	struct wt_npu_operation *operation = get_operation(channel, thread);

	if (!operation)
		return -ENOMEM;
	if (!operation->last_launch)
		operation->stream = launch->stream->row.id;
	operation->last_launch = launch->serial;
	operation->last_stream = launch->stream;
	operation->tasks++;
	operation->references++;
	launch->operation = operation;
	return 0;
}

static WT_INLINE int show_launch(struct wt_npu_channel *channel, struct wt_npu_launch *launch)
{
	struct wt_npu_decoder *decoder = channel->decoder;

	if (!launch->thread)
		return 0;
	if (likely(!decoder->queue.count))
		return wt_npu_draw_launch(decoder, launch, launch->time);
	return wt_npu_submit(
		channel, launch->time, WT_NPU_LAUNCH,
		(struct wt_npu_event){ .launch = launch, .serial = launch->serial }.bytes,
		sizeof(launch) + sizeof(launch->serial));
}

static WT_INLINE int add_launch(struct wt_npu_channel *channel, struct wt_npu_thread *thread,
				int64_t time, bool is_graph, const struct wt_host_compact *record)
{
	struct wt_npu_capture *capture = channel->capture;
	struct wt_npu_decoder *decoder = capture->decoder;
	struct wt_npu *npu = get_npu(capture, record->track.device);
	bool is_in_launch = holds(thread->launch, record->head.time);
	struct wt_npu_stream *stream, *awaited;
	struct wt_npu_launch *launch;
	struct wt_npu_ids ids;

	if (unlikely(!npu))
		return -ENOMEM;
	npu->counts.launches++;
	if (!npu->channel)
		return 0;
	ids = wt_npu_track_ids(npu, record);
	stream = wt_npu_stream(npu, ids.stream);
	launch = wt_npu_pool_take(&decoder->launch_pool, sizeof(*launch));
	if (unlikely(!stream || !launch))
		return -ENOMEM;
	launch->entry.key = wt_npu_key(npu, ids);
	launch->serial = ++decoder->launch_serial;
	launch->time = time;
	launch->name = wt_npu_hashed(capture, record->track.name);
	launch->op = is_in_launch ? wt_npu_hashed(capture, thread->op) : NULL;
	launch->type = wt_npu_type(capture, record->track.type);
	launch->stream = stream;
	if (!is_graph && decoder->timeline && wt_timeline_takes_arrows(decoder->timeline))
		launch->thread = thread;
	launch->is_graph = is_graph;
	wt_npu_prefetch(launch->name ?: launch->op);
	if (unlikely(wt_npu_add_launch(npu, launch)))
		return -ENOMEM;

	awaited = npu->is_v6 ? &npu->unknown_stream : stream;
	awaited->launched = is_graph ? 0 : launch->serial;
	awaited->launched_task = ids.task;
	awaited->is_nameless = false;
	if (unlikely(is_in_launch && holds(thread->hccl, record->head.time)) &&
	    join_operation(channel, thread, launch))
		return -ENOMEM;
	return show_launch(channel, launch);
}

static __attribute__((noinline)) int describe_operation(struct wt_npu_channel *channel,
							struct wt_npu_thread *thread,
							const struct wt_host_compact *record)
{
	struct wt_npu_operation *operation;

	if (!holds(thread->launch, record->head.time))
		return 0;
	operation = get_operation(channel, thread);
	if (!operation)
		return -ENOMEM;
	operation->data_type = record->hccl.data_type;
	operation->count = record->hccl.count;
	operation->group = wt_npu_hashed(channel->capture, record->hccl.group);
	operation->algorithm = wt_npu_hashed(channel->capture, record->hccl.algorithm);
	return 0;
}

static WT_INLINE void enter_interval(struct wt_npu_channel *channel, struct wt_npu_thread *thread,
				     int64_t time, const struct wt_host_api *api)
{
	const struct wt_npu_interval interval = { api->head.time, api->end };

	if (api->head.level == WT_LEVEL_HCCL) {
		thread->hccl = interval;
		return;
	}
	wt_npu_put_operation(channel->decoder, thread->operation);
	thread->operation = NULL;
	thread->launch = interval;
	thread->launch_at = time;
	thread->op = api->item;
}

static WT_INLINE int read_record(struct wt_npu_channel *channel, int64_t time, uint32_t type,
				 const void *data)
{
	const struct wt_host_compact *compact = data;
	const struct wt_host_head *head = data;
	bool is_api = WT_NPU_RECORD(type) == WT_NPU_API;
	struct wt_npu_thread *thread;

	if (is_api && !wt_host_encloses(data))
		return 0;
	thread = get_thread(channel, head->thread);
	if (unlikely(!thread))
		return -ENOMEM;
	if (is_api) {
		enter_interval(channel, thread, time, data);
		return 0;
	}
	if (wt_host_is(head, WT_LEVEL_NODE, WT_NODE_HCCL_INFO))
		return describe_operation(channel, thread, compact);
	if (!wt_host_is(head, WT_LEVEL_RUNTIME, WT_RUNTIME_TRACK) ||
	    compact->track.device > DEVICE_ID_MAX || compact->track.type == FLIP_TASK)
		return 0;
	return add_launch(channel, thread, time, type & WT_NPU_GRAPH, compact);
}

int wt_npu_keep(struct wt_npu_channel *channel, uint32_t record, const void *data, size_t size)
{
	struct wt_npu_kept kept = { channel, record, channel->capture->kept.count };

	memcpy(&kept.bytes, data, MIN(size, sizeof(kept.bytes)));
	return wt_array_add(&channel->capture->kept, kept);
}

static int compare_kept(const void *left, const void *right)
{
	const struct wt_npu_kept *a = left, *b = right;

	if (a->bytes.head.time != b->bytes.head.time)
		return a->bytes.head.time < b->bytes.head.time ? 1 : -1;
	/* An interval is reported after what it holds. */
	if (a->record != b->record)
		return a->record == WT_NPU_API ? 1 : -1;
	return (a->order < b->order) - (a->order > b->order);
}

void wt_npu_sort_kept(struct wt_npu_capture *capture)
{
	if (capture->kept.count)
		qsort(capture->kept.items, capture->kept.count, sizeof(*capture->kept.items),
		      compare_kept);
}

int wt_npu_read_kept(struct wt_npu_capture *capture, uint64_t host_time)
{
	int err = 0;

	while (!err && capture->kept.count) {
		const struct wt_npu_kept *kept = &capture->kept.items[capture->kept.count - 1];

		if (kept->bytes.head.time > host_time)
			break;
		capture->kept.count--;
		err = read_record(kept->channel, -WT_NPU_TIME_MAX, kept->record | WT_NPU_GRAPH,
				  &kept->bytes);
	}
	return err;
}

int wt_npu_host_record(struct wt_npu_channel *channel, int64_t time, uint32_t type,
		       const void *data)
{
	struct wt_npu_capture *capture = channel->capture;
	const struct wt_host_head *head = data;

	capture->has_host_records = true;
	if (unlikely(capture->kept.count) && wt_npu_read_kept(capture, head->time))
		return -ENOMEM;
	return read_record(channel, time, type, data);
}
