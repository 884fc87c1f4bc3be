// SPDX-License-Identifier: MIT
/*
 * Waiting for the host.
 *
 * The host's and the device's clocks agree only so well, so a task can seem to
 * begin before its launch. Its record then waits, and all that is to be drawn
 * after it waits behind it, while host records go ahead. Mostly nothing waits.
 */
#include <errno.h>

#include "ascend/activity.h"

#define QUEUE_MAX  65536
#define QUEUE_ROOM 1024
/* A folder has one anchor, from which its clocks drift apart. A provider keeps taking new ones. */
#define FOLDER_PATIENCE_NS NS_PER_S
#define LIVE_PATIENCE_NS   (20 * NS_PER_MS)

bool wt_npu_may_wait(const struct wt_npu_capture *capture, int64_t time)
{
	const struct wt_npu_decoder *decoder = capture->decoder;

	return capture->host_streams && !decoder->is_hurried &&
	       decoder->queue.count - decoder->queue_head < QUEUE_MAX &&
	       decoder->now - time < (capture->is_folder ? FOLDER_PATIENCE_NS : LIVE_PATIENCE_NS);
}

static int stop(struct wt_npu_channel *channel, int64_t time)
{
	struct wt_npu *npu = channel->npu;
	int err = wt_npu_cut(npu, channel->record, time, false);

	if (!--npu->open_streams && npu->first <= npu->last) {
		npu->span_ns += npu->last - npu->first;
		npu->first = INT64_MAX;
	}
	return err;
}

static int handle_rare(struct wt_npu_channel *channel, int64_t time, uint32_t what,
		       const void *data)
{
	const struct wt_npu_event *event;

	switch (what) {
	case WT_NPU_FIRMWARE:
		return wt_npu_firmware(channel->npu, time, data);
	case WT_NPU_HOST_MARK:
		return wt_npu_host_mark(channel, time, data);
	case WT_NPU_START:
		channel->npu->open_streams++;
		return 0;
	case WT_NPU_JUMPED:
		channel->npu->counts.jumps++;
		wt_npu_note_gap(channel->npu, time);
		return 0;
	case WT_NPU_GAP:
		return wt_npu_cut(channel->npu, channel->record, time, true);
	case WT_NPU_STOP:
		return stop(channel, time);
	default:
		/* A launch gets here only through the queue, and its task may have been first. */
		event = container_of(data, const struct wt_npu_event, bytes);
		if (event->launch->serial != event->serial)
			return 0;
		return wt_npu_draw_launch(channel->decoder, event->launch, time);
	}
}

static WT_INLINE int handle(struct wt_npu_channel *channel, int64_t time, uint32_t what,
			    const void *data)
{
	if (likely(what == WT_NPU_STARS))
		return wt_npu_stars(channel->npu, time, data);
	return handle_rare(channel, time, what, data);
}

/* Events move to the front only when the array is full, which is then seldom. */
static __attribute__((noinline)) int make_room(struct wt_npu_decoder *decoder)
{
	size_t waiting = decoder->queue.count - decoder->queue_head;

	if (waiting)
		memmove(decoder->queue.items, decoder->queue.items + decoder->queue_head,
			waiting * sizeof(*decoder->queue.items));
	decoder->queue.count = waiting;
	decoder->queue_head = 0;
	return wt_array_reserve(&decoder->queue, waiting + MAX(waiting, QUEUE_ROOM));
}

static WT_INLINE int enqueue(struct wt_npu_channel *channel, int64_t time, uint32_t what,
			     const void *data, size_t size)
{
	struct wt_npu_decoder *decoder = channel->decoder;
	struct wt_npu_event *event;

	if (unlikely(decoder->queue.count == decoder->queue.capacity) && make_room(decoder))
		return -ENOMEM;
	event = &decoder->queue.items[decoder->queue.count++];
	*event = (struct wt_npu_event){ time, channel, what };
	memcpy(event->bytes, data, size);
	return 0;
}

int wt_npu_delay(struct wt_npu_channel *channel, int64_t time, const struct wt_stars *stars)
{
	struct wt_npu_decoder *decoder = channel->decoder;
	const struct wt_npu_event *first;

	if (enqueue(channel, time, WT_NPU_STARS, stars, sizeof(*stars)))
		return -ENOMEM;
	/* Only the host ends a wait before its time. */
	first = &decoder->queue.items[decoder->queue_head];
	return wt_npu_may_wait(first->channel->capture, first->time) ? 0 : wt_npu_drain(decoder);
}

int wt_npu_submit(struct wt_npu_channel *channel, int64_t time, uint32_t what, const void *data,
		  size_t size)
{
	int result = WT_NPU_WAITING;

	if (likely(!channel->decoder->queue.count))
		result = handle(channel, time, what, data);
	return likely(result != WT_NPU_WAITING) ? result : enqueue(channel, time, what, data, size);
}

int wt_npu_drain(struct wt_npu_decoder *decoder)
{
	for (; decoder->queue_head < decoder->queue.count; decoder->queue_head++) {
		const struct wt_npu_event *event = &decoder->queue.items[decoder->queue_head];
		int result = handle(event->channel, event->time, event->what, event->bytes);

		if (result)
			return MIN(result, 0);
	}
	decoder->queue.count = decoder->queue_head = 0;
	return 0;
}
