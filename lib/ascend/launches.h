/* SPDX-License-Identifier: MIT */
/*
 * The launches that wait for their tasks.
 *
 * A stream runs its tasks in the order of their launches, so these mostly wait
 * in line there. When that order fails, the line is moved to the NPU's table,
 * which is by (stream, task). The launches of a stream that has had a graph
 * are always there, and so are those of V6, whose tasks do not tell their stream.
 */
#ifndef WT_ASCEND_LAUNCHES_H
#define WT_ASCEND_LAUNCHES_H

#include "ascend/decoder.h"

/* Far above what the queues of a machine's NPUs hold. Past it, the older half is forgotten. */
#define WT_NPU_LAUNCHES_MAX (1 << 18)

/* The rare parts of what follows. */
int wt_npu_file_launch(struct wt_npu *npu, struct wt_npu_launch *launch);
struct wt_npu_launch *wt_npu_search_launch(struct wt_npu *npu, struct wt_npu_stream *stream,
					   uint64_t key);

static WT_INLINE int wt_npu_add_launch(struct wt_npu *npu, struct wt_npu_launch *launch)
{
	struct wt_npu_stream *stream = launch->stream;

	if (launch->is_graph || npu->is_v6 || stream->has_graph ||
	    unlikely(npu->decoder->launches_waiting >= WT_NPU_LAUNCHES_MAX))
		return wt_npu_file_launch(npu, launch);
	if (stream->first_in_line)
		stream->last_in_line->entry.next = &launch->entry;
	else
		stream->first_in_line = launch;
	stream->last_in_line = launch;
	launch->is_in_line = true;
	npu->decoder->launches_waiting++;
	return 0;
}

/* The launch of the task that begins now, or NULL. */
static WT_INLINE struct wt_npu_launch *wt_npu_find_launch(struct wt_npu *npu, struct wt_npu_ids ids)
{
	struct wt_npu_stream *stream =
		ids.stream < npu->streams.count ? npu->streams.items[ids.stream] : NULL;
	uint64_t key = wt_npu_key(npu, ids);
	struct wt_npu_launch *oldest = wt_npu_find(&npu->launches, key);

	if (!oldest && stream)
		oldest = stream->first_in_line;
	if (likely(oldest && oldest->entry.key == key && !oldest->is_graph &&
		   oldest->serial > oldest->stream->taken && oldest->time >= npu->broken_at))
		return oldest;
	return wt_npu_search_launch(npu, stream, key);
}

static WT_INLINE void wt_npu_put_operation(struct wt_npu_decoder *decoder,
					   struct wt_npu_operation *operation)
{
	if (unlikely(operation) && !--operation->references)
		wt_npu_pool_put(&decoder->operation_pool, &operation->entry);
}

/* One that was found, or is in the table. */
static WT_INLINE void wt_npu_forget_launch(struct wt_npu *npu, struct wt_npu_launch *launch)
{
	struct wt_npu_decoder *decoder = npu->decoder;

	if (launch->is_in_line) {
		launch->stream->first_in_line = (struct wt_npu_launch *)launch->entry.next;
		wt_npu_prefetch(launch->entry.next);
	} else {
		wt_npu_remove(&npu->launches, &launch->entry);
	}
	decoder->launches_waiting -= !launch->is_graph;
	wt_npu_put_operation(decoder, launch->operation);
	launch->serial = 0;
	wt_npu_pool_put(&decoder->launch_pool, &launch->entry);
}

/* Device records are missing, so launches from before @time may never see their tasks. */
static inline void wt_npu_note_gap(struct wt_npu *npu, int64_t time)
{
	npu->gap_at = time;
	npu->broken_at = MAX(npu->broken_at, time);
}

#endif
