// SPDX-License-Identifier: MIT
/* The format "ascend", as the input sees it. */
#include "ascend/activity.h"

#include <wavetap/base.h>

#include "ascend/system.h"
#include "util/error.h"

#define JUMP_WARNINGS_MAX 5
#define PREFETCH_BYTES	  512

static int open_decoder(struct wavetap_input *input, struct wt_timeline *timeline, void **result)
{
	struct wt_npu_decoder *decoder = *result = calloc(1, sizeof(*decoder));

	if (!decoder)
		return wt_no_memory();
	decoder->input = input;
	decoder->timeline = timeline;
	decoder->now = -WT_NPU_TIME_MAX;
	return 0;
}

static void close_decoder(void *context)
{
	struct wt_npu_decoder *decoder = context;

	wt_npu_free_objects(decoder);
	wt_npu_pool_free(&decoder->stream_pool);
	wt_npu_pool_free(&decoder->launch_pool);
	wt_npu_pool_free(&decoder->activity_pool);
	wt_npu_pool_free(&decoder->operation_pool);
	free(decoder->queue.items);
	free(decoder->unfinished.items);
	free(decoder);
}

static const char *property(const struct wt_channel *channel, const char *key)
{
	return wt_channel_property(channel, key) ?: "";
}

/* A channel that lacks what it takes is damage, and its records are not decoded. */
static int add_device_channel(struct wt_npu_channel *own, bool has_rate)
{
	struct wt_channel *channel = own->channel;
	const struct wt_npu_chip *chip = wt_npu_chip(strtoull(property(channel, "chip"), NULL, 10));
	struct wt_npu *npu;

	if (!chip || !has_rate) {
		wt_input_damage(channel->input, "channel %s/%s: %s", channel->desc.device ?: "",
				channel->desc.name,
				chip ? "its frequency is missing" : wavetap_error());
		return 0;
	}
	npu = wt_npu_get(own->capture, (uint16_t)strtoul(property(channel, "npu"), NULL, 10));
	if (!npu)
		return -ENOMEM;
	if (!npu->channel) {
		npu->channel = channel;
		npu->chip = chip;
		npu->is_v6 = chip->is_v6;
		npu->rate = own->rate;
	}
	own->npu = npu;
	own->record = wt_list_has(property(channel, "kinds"), "kernel", strlen("kernel")) ?
			      WT_NPU_STARS :
			      WT_NPU_FIRMWARE;
	npu->was_started[own->record] = true;
	if (!strcmp(property(channel, "frequency"), "assumed"))
		wt_input_note(channel->input,
			      "NPU %u did not tell its counter's frequency, so %s MHz is assumed",
			      npu->id, property(channel, "counter_mhz"));
	return 0;
}

static int add_channel(struct wt_channel *channel)
{
	struct wt_npu_decoder *decoder = channel->decoder;
	struct wt_npu_channel *own = wt_array_add_new(&decoder->channels);
	bool has_rate;

	if (!own)
		return -ENOMEM;
	channel->state = own;
	own->decoder = decoder;
	own->channel = channel;
	own->rate = WT_NPU_RATE_NS;
	own->capture = wt_npu_capture(decoder, channel);
	if (!own->capture)
		return -ENOMEM;
	has_rate = wt_npu_rate_parse(property(channel, "counter_mhz"), &own->rate);
	if (wt_channel_property(channel, "npu"))
		return add_device_channel(own, has_rate);
	own->capture->has_workload = true;
	own->capture->has_failed |= !strcmp(property(channel, "profiling"), "failed");
	own->capture->is_expanded |= !strcmp(property(channel, "stream_ids"), "expanded");
	return 0;
}

static int define(struct wt_channel *channel, uint32_t type, const void *data, size_t size)
{
	struct wt_npu_channel *own = channel->state;
	struct wt_npu *npu;

	switch (type) {
	case WT_NPU_DEFINE_NAME:
		return wt_npu_define_word(&own->capture->names, data, size);
	case WT_NPU_DEFINE_TYPE:
		return wt_npu_define_word(&own->capture->types, data, size);
	case WT_NPU_DEFINE_COMPACT:
		return wt_npu_keep(own, WT_NPU_COMPACT, data, size);
	case WT_NPU_DEFINE_API:
		return wt_npu_keep(own, WT_NPU_API, data, size);
	case WT_NPU_DEFINE_OPENED:
		if (size < sizeof(uint32_t))
			return 0;
		npu = wt_npu_get(own->capture, wt_load16(data));
		if (npu)
			npu->was_opened = true;
		return npu ? 0 : -ENOMEM;
	default:
		return 0;
	}
}

static int add_stream(struct wt_stream *stream)
{
	struct wt_npu_channel *own = stream->channel->state;

	stream->state = own;
	own->capture->host_streams += !own->npu;
	return 0;
}

static int start(void *context)
{
	struct wt_npu_decoder *decoder = context;
	struct wt_npu_capture *capture;

	for (size_t cursor = 0; (capture = wt_map_next(&decoder->captures, &cursor));)
		wt_npu_sort_kept(capture);
	return 0;
}

static WT_COLD int tell_of_jump(struct wt_stream *stream, const struct wt_record *record,
				int64_t time)
{
	struct wt_npu_channel *own = stream->state;

	if (own->jump_warnings++ < JUMP_WARNINGS_MAX)
		wt_stream_warn(stream, record,
			       "the sequence field jumps by %u, so records may be missing",
			       WT_NPU_JUMP(record->type));
	return wt_npu_submit(own, time, WT_NPU_JUMPED, "", 0);
}

static WT_INLINE int decode_stars(struct wt_npu_channel *own, int64_t time, const void *data)
{
	int result = WT_NPU_WAITING;

	if (likely(!own->decoder->queue.count))
		result = wt_npu_stars(own->npu, time, data);
	return likely(result != WT_NPU_WAITING) ? result : wt_npu_delay(own, time, data);
}

static WT_INLINE int decode_device(struct wt_stream *stream, const struct wt_record *record,
				   int64_t time)
{
	struct wt_npu_channel *own = stream->state;
	uint32_t what = WT_NPU_RECORD(record->type);
	struct wt_npu *npu = own->npu;

	npu->counts.records++;
	if (unlikely(!own->has_records)) {
		own->has_records = npu->was_heard[own->record] = true;
		if (wt_npu_submit(own, time, WT_NPU_START, "", 0))
			return -ENOMEM;
	}
	if (unlikely(what != own->record || record->size < wt_npu_least_size(what))) {
		npu->counts.unknown++;
		return 0;
	}
	if (unlikely(WT_NPU_JUMP(record->type)) && tell_of_jump(stream, record, time))
		return -ENOMEM;
	if (likely(what == WT_NPU_STARS))
		return decode_stars(own, time, record->data);
	return wt_npu_submit(own, time, what, record->data, wt_npu_least_size(what));
}

static WT_INLINE int decode_host(struct wt_npu_channel *own, const struct wt_record *record,
				 int64_t time)
{
	uint32_t what = WT_NPU_RECORD(record->type);

	if (likely(record->size >= wt_npu_least_size(what))) {
		if ((what == WT_NPU_COMPACT || what == WT_NPU_API) &&
		    likely(wt_load16(record->data) == WT_HOST_MAGIC))
			return wt_npu_host_record(own, time, record->type, record->data);
		if (what == WT_NPU_MARK)
			return wt_npu_mark_record(own, time, record->data, record->size);
	}
	own->capture->host->counts.unknown++;
	return 0;
}

static WT_COLD int64_t true_time(const struct wt_record *record, int64_t time)
{
	if (record->size < sizeof(time))
		return time;
	return wt_npu_bounded(time -
			      wt_npu_bounded((int64_t)wt_load64((const char *)record->data +
								record->size - sizeof(time))));
}

static __attribute__((noinline)) int decode_any(struct wt_stream *stream,
						const struct wt_record *records, size_t count)
{
	struct wt_npu_decoder *decoder = stream->channel->decoder;
	struct wt_npu_channel *own = stream->state;
	int err = 0;

	for (const struct wt_record *record = records; !err && count--; record++) {
		int64_t time = decoder->now = wt_npu_bounded(record->time);

		if (unlikely(record->type & WT_NPU_LATE)) {
			time = true_time(record, time);
			if (own->npu)
				own->npu->counts.late++;
		}
		err = own->npu ? decode_device(stream, record, time) :
				 decode_host(own, record, time);
		if (!err && decoder->queue.count)
			err = wt_npu_drain(decoder);
	}
	return err ?: decoder->error;
}

/* The merge mostly brings one plain record: spare it the rest. */
static int decode(struct wt_stream *stream, const struct wt_record *records, size_t count)
{
	struct wt_npu_channel *own = stream->state;
	struct wt_npu_decoder *decoder = own->decoder;
	int result;

	/* The CPU's own prefetching does not keep up with the files of several NPUs. */
	__builtin_prefetch((const void *)((uintptr_t)records->data + PREFETCH_BYTES));
	__builtin_prefetch((const void *)((uintptr_t)records + PREFETCH_BYTES));
	if (unlikely(count != 1 || (uint64_t)records->time > WT_NPU_TIME_MAX))
		return decode_any(stream, records, count);
	decoder->now = records->time;
	if (!own->npu && records->type < WT_NPU_LATE) {
		result = decode_host(own, records, records->time);
		return likely(result || !decoder->queue.count) ? result : wt_npu_drain(decoder);
	}
	if (unlikely(records->type != WT_NPU_STARS || !own->has_records ||
		     own->record != WT_NPU_STARS || records->size < sizeof(struct wt_stars)))
		return decode_any(stream, records, count);
	own->npu->counts.records++;
	return decode_stars(own, records->time, records->data);
}

/* For the two calls that cannot fail. */
static void submit(struct wt_npu_channel *own, int64_t time, uint32_t what)
{
	struct wt_npu_decoder *decoder = own->decoder;

	if (own->has_records && !decoder->error)
		decoder->error = wt_npu_submit(own, wt_npu_bounded(time), what, "", 0);
}

static void gap(struct wt_stream *stream, int64_t time, const struct wt_break *what)
{
	submit(stream->state, time, WT_NPU_GAP);
}

static void end_stream(struct wt_stream *stream, int64_t time)
{
	struct wt_npu_channel *own = stream->state;

	own->capture->host_streams -= !own->npu;
	submit(own, time, WT_NPU_STOP);
	own->has_records = false;
}

static int finish(void *context, int64_t time)
{
	struct wt_npu_decoder *decoder = context;
	int err = decoder->error;

	decoder->is_hurried = true;
	err = err ?: wt_npu_drain(decoder);
	/* Ranges on the host belong to no channel that could have ended them. */
	wt_array_for_each(npu, &decoder->npus)
		err = err ?: wt_npu_cut(*npu, WT_NPU_FIRMWARE, wt_npu_bounded(time), false);
	if (!err)
		wt_npu_conclude(decoder);
	return err;
}

const struct wt_format wt_npu_format = {
	.name = WT_ASCEND_FORMAT,
	.open = open_decoder,
	.close = close_decoder,
	.add_channel = add_channel,
	.define = define,
	.add_stream = add_stream,
	.start = start,
	.decode = decode,
	.describe = wt_npu_describe,
	.gap = gap,
	.end_stream = end_stream,
	.finish = finish,
	.report = wt_npu_report,
};
