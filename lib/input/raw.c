// SPDX-License-Identifier: MIT
/* Records of a format that this version does not know are counted and dumped, but not drawn. */
#include <stdio.h>

#include "input/reading.h"
#include "util/error.h"

#define NAME_SIZE sizeof("type 4294967295")

static int raw_open(struct wavetap_input *input, struct wt_timeline *timeline, void **name)
{
	*name = malloc(NAME_SIZE);
	return *name ? 0 : wt_no_memory();
}

static int raw_add_channel(struct wt_channel *channel)
{
	wt_input_note(channel->input,
		      "channel %s has the unknown format '%s', so only `dump` shows its records",
		      channel->desc.name, channel->desc.format);
	return 0;
}

static bool raw_is_independent(const struct wt_stream *stream)
{
	return true;
}

static int raw_decode(struct wt_stream *stream, const struct wt_record *records, size_t count)
{
	return 0;
}

static void raw_describe(struct wt_stream *stream, const struct wt_record *record,
			 struct wt_description *description)
{
	static const struct wavetap_field data = { "data", .kind = WAVETAP_FIELD_BYTES };
	char *name = stream->channel->decoder;

	snprintf(name, NAME_SIZE, "type %u", record->type);
	*description = (struct wt_description){ name, { &data, 1, record->data, record->size } };
}

const struct wt_format wt_raw_format = {
	.name = "raw",
	.only_warns = true,
	.open = raw_open,
	.close = free,
	.add_channel = raw_add_channel,
	.is_independent = raw_is_independent,
	.decode = raw_decode,
	.describe = raw_describe,
};
