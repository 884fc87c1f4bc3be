// SPDX-License-Identifier: MIT
/* The decoder of WAVETAP_FORMAT_DECLARED: records that say themselves what they mean. */
#include "declared/private.h"
#include "systems.h"
#include "util/error.h"

static int open_decoder(struct wavetap_input *input, struct wt_timeline *timeline, void **result)
{
	struct wt_declared *decoder = calloc(1, sizeof(*decoder));

	if (!decoder)
		return wt_no_memory();
	decoder->timeline = timeline;
	*result = decoder;
	return 0;
}

static void close_decoder(void *context)
{
	struct wt_declared *decoder = context;

	wt_array_for_each(channel, &decoder->channels) {
		wt_declared_free_rules(*channel);
		wt_map_clear(&(*channel)->spans, NULL);
		wt_map_clear(&(*channel)->stacks, NULL);
		free(*channel);
	}
	wt_array_for_each(stream, &decoder->streams)
		free(*stream);
	wt_array_free(&decoder->channels);
	wt_array_free(&decoder->streams);
	wt_map_clear(&decoder->forms, free);
	free(decoder);
}

int wt_declared_add_channel(struct wt_declared *decoder, struct wt_channel *channel)
{
	struct wt_declared_channel *own = wt_array_add_new(&decoder->channels);

	if (!own)
		return wt_no_memory();
	own->decoder = decoder;
	own->channel = channel;
	own->definer = channel->twin ? channel->twin->state : own;
	own->joins_streams = own->definer->joins_streams;
	own->has_spans = own->definer->has_spans;
	channel->state = own;
	return 0;
}

static int add_channel(struct wt_channel *channel)
{
	return wt_declared_add_channel(channel->decoder, channel);
}

static int add_stream(struct wt_stream *stream)
{
	struct wt_declared_channel *channel = stream->channel->state;
	struct wt_declared_stream *own = wt_array_add_new(&channel->decoder->streams);

	if (!own)
		return wt_no_memory();
	/* A device was at work before the recording began. */
	own->may_lack_pushes = stream->channel->desc.device;
	stream->state = own;
	channel->open_streams++;
	if (!channel->decoder->timeline)
		return 0;
	stream->track = wt_stream_track(stream);
	return stream->track ? 0 : wt_no_memory();
}

static bool is_independent(const struct wt_stream *stream)
{
	const struct wt_declared_channel *channel = stream->channel->state;

	return !stream->channel->desc.device && !channel->joins_streams;
}

static void describe(struct wt_stream *stream, const struct wt_record *record,
		     struct wt_description *description)
{
	const struct wt_rule *rule = wt_declared_rule(stream->channel->state, record->type);

	description->name = rule ? rule->name : "(out of memory)";
	description->details = rule ? wt_declared_details(rule, record) : (struct wt_details){ 0 };
}

const struct wt_format wt_declared_format = {
	.name = WAVETAP_FORMAT_DECLARED,
	.only_warns = true,
	.open = open_decoder,
	.close = close_decoder,
	.add_channel = add_channel,
	.define = wt_declared_define,
	.add_stream = add_stream,
	.is_independent = is_independent,
	.decode = wt_declared_decode,
	.describe = describe,
	.gap = wt_declared_gap,
	.end_stream = wt_declared_end_stream,
};

const struct wt_system wt_declared_system = {
	.formats = (const struct wt_format *const[]){ &wt_declared_format, NULL },
};
