// SPDX-License-Identifier: MIT
/* Typed activities: the decoder without a timeline, behind an input or behind a reader. */
#include <stdio.h>

#include "ascend/decoder.h"
#include "ascend/system.h"
#include "input/reading.h"
#include "util/clock.h"
#include "util/error.h"

struct reading {
	struct wt_consumer consumer;
	struct wavetap_input *input;
	wavetap_ascend_handler *handler;
	void *context;
};

static bool is_ours(const struct wt_stream *stream)
{
	return wt_input_channel(stream->channel)->format == &wt_npu_format;
}

static struct wt_npu_decoder *find_decoder(const struct wavetap_input *input)
{
	wt_array_for_each(decoder, &input->decoders)
		if (decoder->format == &wt_npu_format)
			return decoder->state;
	return NULL;
}

static int take_records(struct wt_stream *stream, const struct wt_record *records, size_t count)
{
	return is_ours(stream) ? wt_npu_format.decode(stream, records, count) : 0;
}

static int take_event(struct wt_stream *stream, enum wt_batch_kind kind,
		      const struct wt_record *record)
{
	const struct wt_break *what = record->data;

	if (!is_ours(stream))
		return 0;
	if (kind == WT_BATCH_BREAK && what->cause != WT_BREAK_STALLED)
		wt_npu_format.gap(stream, record->time, what);
	if (kind == WT_BATCH_END)
		wt_npu_format.end_stream(stream, record->time);
	return ((struct wt_npu_decoder *)stream->channel->decoder)->error;
}

static bool attach_handler(struct wt_consumer *consumer, int64_t time, int64_t *alarm)
{
	struct reading *reading = container_of(consumer, struct reading, consumer);
	struct wt_npu_decoder *decoder = find_decoder(reading->input);

	*alarm = INT64_MAX;
	if (decoder) {
		decoder->handler = reading->handler;
		decoder->context = reading->context;
	}
	return decoder;
}

int wavetap_ascend_read(struct wavetap_input *input, wavetap_ascend_handler *handler, void *context)
{
	static const int no_error;
	struct reading reading = { { take_records, take_event, attach_handler, &no_error,
				     .order = WT_ANY_ORDER },
				   input,
				   handler,
				   context };
	int err = wt_input_read(input, &reading.consumer, false) ?: wt_input_check_usable(input);

	if (!err && !find_decoder(input))
		return wt_fail(-ENODATA, "%s has no channel of an Ascend NPU", input->path);
	return err ?: wt_npu_format.finish(find_decoder(input), input->end);
}

struct live_stream {
	struct wt_stream stream;
	char origin[2 * WAVETAP_NAME_SIZE];
	int64_t time;
	bool is_added;
};

struct wavetap_ascend_live {
	struct wavetap_input *input; /* has no streams, but owns the channels and the messages */
	struct wt_npu_decoder *decoder;
	WT_ARRAY(struct live_stream *) streams;
};

static int open_nothing(struct wavetap_input *input, const char *path, void **source)
{
	return 0;
}

int wavetap_ascend_open(wavetap_ascend_handler *handler, void *context,
			struct wavetap_ascend_live **result)
{
	static const struct wt_source nothing = { .open = open_nothing, .close = free };
	struct wavetap_ascend_live *live = calloc(1, sizeof(*live));
	void *decoder = NULL;
	int err;

	if (!live)
		return wt_no_memory();
	err = wt_input_open_with(&nothing, "the live channels", &live->input);
	err = err ?: wt_npu_format.open(live->input, NULL, &decoder);
	live->decoder = decoder;
	if (err) {
		wavetap_ascend_close(live);
		return err;
	}
	live->decoder->handler = handler;
	live->decoder->context = context;
	*result = live;
	return 0;
}

static int add_live_stream(struct wavetap_ascend_live *live, struct wavetap_subscription *from)
{
	const struct wt_channel_desc desc = { WT_ASCEND_FORMAT, from->channel.desc.name,
					      .device = from->channel.device };
	struct live_stream *own = wt_array_add_new(&live->streams);

	if (!own)
		return -ENOMEM;
	snprintf(own->origin, sizeof(own->origin), "%s/%s", desc.device, desc.name);
	own->stream.origin = own->origin;
	from->user = own;
	return wt_input_add_channel(live->input, &desc, &own->stream.channel);
}

/* The decoder meets a channel once its first definitions have said what it is. */
static int take_definitions(struct wavetap_ascend_live *live, struct live_stream *own,
			    const struct wavetap_batch *from)
{
	const struct wavetap_batch entries = {
		.begin = from->definitions,
		.end = (const void *)((const char *)from->definitions + from->definitions_size),
	};
	struct wt_channel *channel = own->stream.channel;
	int err = 0;

	wavetap_for_each_record(entry, &entries)
		if (!err && entry->type == WAVETAP_DEFINE_PROPERTY)
			err = wt_channel_define(channel, entry->type, entry + 1, entry->size);
	if (!err && !own->is_added && wt_channel_property(channel, "counter_mhz")) {
		channel->decoder = live->decoder;
		err = wt_npu_format.add_channel(channel) ?: wt_npu_format.add_stream(&own->stream);
		own->is_added = !err;
	}
	wavetap_for_each_record(entry, &entries)
		if (!err && own->is_added)
			err = wt_npu_format.define(channel, entry->type, entry + 1, entry->size);
	return err ?: wt_npu_format.start(live->decoder);
}

static int take_batch(struct wavetap_ascend_live *live, struct live_stream *own,
		      const struct wavetap_batch *batch)
{
	int err = 0;

	wt_input_add_lost(live->input, batch->lost);
	if (batch->lost)
		wt_npu_format.gap(&own->stream, own->time, NULL);
	wavetap_for_each_record(record, batch) {
		const struct wt_record ours = { (int64_t)record->time, record->type, record->size,
						wavetap_record_data(record) };

		own->time = ours.time;
		live->input->records++;
		err = err ?: wt_npu_format.decode(&own->stream, &ours, 1);
	}
	if (batch->last) {
		wt_npu_format.end_stream(&own->stream, MAX(own->time, wt_monotonic_ns()));
		own->is_added = false;
	}
	return err ?: live->decoder->error;
}

int wavetap_ascend_consume(const struct wavetap_batch *batch, void *context)
{
	struct wavetap_subscription *subscription = batch->subscription;
	struct wavetap_ascend_live *live = context;
	struct live_stream *own;
	int err = 0;

	if (strcmp(subscription->channel.desc.format, WT_ASCEND_FORMAT) != 0)
		return 0;
	if (!subscription->user)
		err = add_live_stream(live, subscription);
	own = subscription->user;
	if (!err && batch->definitions_size)
		err = take_definitions(live, own, batch);
	if (!err && batch->error)
		wt_input_warn(live->input, "channel %s ended early: %s", own->origin, batch->error);
	return err || !own->is_added ? err : take_batch(live, own, batch);
}

int wavetap_ascend_finish(struct wavetap_ascend_live *live)
{
	int64_t now = wt_monotonic_ns();

	wt_array_for_each(own, &live->streams) {
		if ((*own)->is_added)
			wt_npu_format.end_stream(&(*own)->stream, MAX((*own)->time, now));
		(*own)->is_added = false;
	}
	return wt_npu_format.finish(live->decoder, now);
}

const struct wavetap_input *wavetap_ascend_input(const struct wavetap_ascend_live *live)
{
	return live->input;
}

void wavetap_ascend_close(struct wavetap_ascend_live *live)
{
	if (!live)
		return;
	if (live->decoder)
		wt_npu_format.close(live->decoder);
	wavetap_input_close(live->input);
	wt_array_for_each(own, &live->streams)
		free(*own);
	wt_array_free(&live->streams);
	free(live);
}
