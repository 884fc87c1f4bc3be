// SPDX-License-Identifier: MIT
/* Draws the messages of printf channels as instants, named by their formats. */
#include <inttypes.h>

#include "hostcall/packets.h"
#include "systems.h"
#include "util/error.h"
#include "util/json.h"
#include "util/map.h"

/* Texts are without number, and a program may make formats too. Later ones share one name. */
#define FORMATS_MAX	1000
#define FORMAT_SIZE_MAX 80

struct channel {
	struct decoder *decoder;
	struct wt_observer *observer;
	struct wt_stream *stream; /* the latest to give a slot */
};

struct decoder {
	struct wt_timeline *timeline;
	struct wt_layer *layer;
	struct wt_map states[WAVETAP_PRINTOUT_ERROR + 1]; /* by the start of their format */
	WT_ARRAY(struct channel *) channels;
	struct wavetap_printf_counts counts;
};

static int open_decoder(struct wavetap_input *input, struct wt_timeline *timeline, void **result)
{
	static const struct wt_layer_desc layer = { .name = "printf", .kind = WT_LAYER_SPANS };
	struct decoder *decoder = calloc(1, sizeof(*decoder));

	if (!decoder || (timeline && !(decoder->layer = wt_timeline_layer(timeline, &layer)))) {
		free(decoder);
		return wt_no_memory();
	}
	decoder->timeline = timeline;
	*result = decoder;
	return 0;
}

static void close_decoder(void *context)
{
	struct decoder *decoder = context;

	wt_array_for_each(channel, &decoder->channels) {
		wt_observer_free((*channel)->observer);
		free(*channel);
	}
	wt_array_free(&decoder->channels);
	for (size_t i = 0; i < ARRAY_SIZE(decoder->states); i++)
		wt_map_clear(&decoder->states[i], NULL);
	free(decoder);
}

static struct wt_state *state_of(struct decoder *decoder, enum wavetap_printout_state outcome,
				 const struct wt_partial *message)
{
	static const char *const prefixes[] = { "", "unfinished: ", "incomplete: ", "error: " };
	struct wt_map *states = &decoder->states[outcome];
	size_t room = message && message->count ? (message->count - 1) * sizeof(uint64_t) : 0;
	const char *format = room ? (const char *)(message->words + 1) : "";
	size_t size = strnlen(format, MIN(room, FORMAT_SIZE_MAX)), shown = size;
	struct wt_state *state = wt_map_get(states, format, size);
	bool is_full = states->count == FORMATS_MAX;
	char name[2 * FORMAT_SIZE_MAX], *end;

	if (likely(state))
		return state;
	while (shown && format[shown - 1] == '\n')
		shown--;
	end = stpcpy(name, prefixes[outcome]);
	end = shown && !is_full ? mempcpy(end, format, shown) : stpcpy(end, "printf");
	*end = '\0';
	state = wt_layer_state(decoder->layer, name);
	return state && (is_full || !wt_map_put(states, format, size, state)) ? state : NULL;
}

/* A bad message leaves the input whole; a bad slot does not. */
static void tell_of_error(const struct channel *channel, const struct wavetap_printout *printout,
			  bool is_of_message)
{
	const struct wt_record record = { printout->time };
	__typeof__(wt_stream_warn) *tell = is_of_message ? wt_stream_warn : wt_stream_damage;

	tell(channel->stream, &record, "packet %" PRIu64 ", sender %" PRIu32 ": %s",
	     printout->packet, printout->sender, printout->text);
}

static int draw(const struct wavetap_printout *printout, const struct wt_partial *message,
		void *context)
{
	const struct shown {
		const char *text, *stream;
		uint32_t sender;
	} shown = { printout->text, printout->is_stderr ? "stderr" : "stdout", printout->sender };
	static const struct wavetap_field fields[] = {
		WAVETAP_FIELD(struct shown, text, STRING),
		WAVETAP_FIELD(struct shown, stream, STRING),
		WAVETAP_FIELD(struct shown, sender, UINT),
	};
	const struct wt_details details = { fields, ARRAY_SIZE(fields), &shown, sizeof(shown) };
	const struct channel *channel = context;
	struct wt_lane *lane = channel->stream->state;
	struct wt_state *state = state_of(channel->decoder, printout->state, message);
	struct wt_span *span;

	if (!state)
		return wt_no_memory();
	if (printout->state == WAVETAP_PRINTOUT_ERROR)
		tell_of_error(channel, printout, message);
	if (printout->state != WAVETAP_PRINTOUT_UNFINISHED) {
		wt_instant(lane, printout->time, state, &details);
		return 0;
	}
	span = wt_span_begin(lane, printout->time, state, &details);
	if (!span)
		return wt_no_memory();
	wt_span_end(span, printout->time, WT_UNFINISHED, NULL);
	return 0;
}

static int add_channel(struct wt_channel *channel)
{
	struct wt_observer_desc desc = wt_describe_printf_channel(channel);
	struct decoder *decoder = channel->decoder;
	struct channel *own;

	if (!decoder->timeline)
		return 0;
	own = wt_array_add_new(&decoder->channels);
	if (!own)
		return wt_no_memory();
	desc.viewer = draw;
	desc.context = channel->state = own;
	desc.counts = &decoder->counts;
	own->decoder = decoder;
	own->observer = wt_observer_new(&desc);
	return own->observer ? 0 : wt_no_memory();
}

static int add_stream(struct wt_stream *stream)
{
	struct decoder *decoder = stream->channel->decoder;

	if (!decoder->timeline)
		return 0;
	stream->track = wt_stream_track(stream);
	stream->state = stream->track ? wt_track_lane(stream->track, decoder->layer) : NULL;
	return stream->state ? 0 : wt_no_memory();
}

static int decode(struct wt_stream *stream, const struct wt_record *records, size_t count)
{
	struct channel *channel = stream->channel->state;

	channel->stream = stream;
	return wt_observe(channel->observer, records, count);
}

static void mark_gap(struct wt_stream *stream, int64_t time, const struct wt_break *gap)
{
	const struct channel *channel = stream->channel->state;

	wt_observe_gap(channel->observer, gap->lost);
}

static int finish(void *context, int64_t time)
{
	struct decoder *decoder = context;
	int err = 0;

	wt_array_for_each(channel, &decoder->channels)
		err = err ?: wt_observe_end((*channel)->observer, time);
	return err;
}

static void describe(struct wt_stream *stream, const struct wt_record *record,
		     struct wt_description *description)
{
	static const char *const parts[] = { "printf", "printf begin", "printf end",
					     "printf whole" };
	static const struct wavetap_field of_printf[] = {
		WAVETAP_FIELD(struct wavetap_slot, sender, UINT),
		{ "descriptor", offsetof(struct wavetap_slot, words), 8, WAVETAP_FIELD_HEX },
		{ "data", offsetof(struct wavetap_slot, words[1]), 0, WAVETAP_FIELD_BYTES },
	};
	static const struct wavetap_field of_call[] = {
		WAVETAP_FIELD(struct wavetap_slot, service, UINT),
		WAVETAP_FIELD(struct wavetap_slot, sender, UINT),
		WAVETAP_FIELD(struct wavetap_slot, words, BYTES),
	};
	struct wavetap_slot slot = { 0 };

	*description = (struct wt_description){
		"hostcall", { of_call, ARRAY_SIZE(of_call), record->data, record->size }
	};
	if (record->size == sizeof(slot))
		memcpy(&slot, record->data, sizeof(slot));
	if (slot.service != WAVETAP_SERVICE_PRINTF)
		return;
	*description = (struct wt_description){
		parts[slot.words[0] & (WAVETAP_SLOT_BEGIN | WAVETAP_SLOT_END)],
		{ of_printf, ARRAY_SIZE(of_printf), record->data,
		  of_printf[2].offset + WAVETAP_SLOT_COUNT(slot.words[0]) * sizeof(uint64_t) }
	};
}

static int report(void *context, struct json_object *report)
{
	const struct wavetap_printf_counts *counts = &((struct decoder *)context)->counts;
	struct json_object *object = wt_json_add_object(report, "printf");
	int err = wt_json_add_int(object, "messages", (int64_t)counts->messages);

	err = err ?: wt_json_add_int(object, "unfinished", (int64_t)counts->unfinished);
	err = err ?: wt_json_add_int(object, "incomplete", (int64_t)counts->incomplete);
	return err ?: wt_json_add_int(object, "errors", (int64_t)counts->errors);
}

static const struct wt_format printf_format = {
	.name = WAVETAP_FORMAT_PRINTF,
	.open = open_decoder,
	.close = close_decoder,
	.add_channel = add_channel,
	.add_stream = add_stream,
	.decode = decode,
	.describe = describe,
	.gap = mark_gap,
	.finish = finish,
	.report = report,
};

const struct wt_system wt_hostcall_system = {
	.sources = (const struct wt_source *const[]){ &wt_packet_source, NULL },
	.formats = (const struct wt_format *const[]){ &printf_format, NULL },
	.shim_kinds = WAVETAP_KIND_PRINTF, /* a program has it through its server, with no shim */
};
