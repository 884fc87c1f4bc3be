// SPDX-License-Identifier: MIT
/* Every record on a line of its own, as text or as JSON. */
#include <inttypes.h>
#include <unistd.h>

#include "util/writer.h"
#include "input/audit.h"
#include "util/error.h"
#include "util/text.h"

#define PLACE_WIDTH_MAX 40
#define SECONDS_WIDTH	4
/* Room for a line's time and punctuation, or for those of a field. */
#define FIXED_ROOM 128

struct dump {
	struct wt_consumer consumer;
	struct wavetap_input *input;
	struct wt_writer writer;
	struct wt_time_text time_text;
	size_t place_width;
	bool is_json, has_line;
	int error;
};

/* All that the lines of one stream share. */
struct place {
	struct dump *dump;
	void (*describe)(struct wt_stream *stream, const struct wt_record *record,
			 struct wt_description *description);
	size_t size;
	char text[];
};

static char *put_value(char *at, const struct wt_value *value, bool is_json)
{
	bool is_quoted = is_json || value->kind == WAVETAP_FIELD_TEXT;

	if (value->kind == WAVETAP_FIELD_UINT)
		return wt_put_uint(at, value->number);
	if (value->kind == WAVETAP_FIELD_INT)
		return wt_put_int(at, (int64_t)value->number);
	*at = '"';
	at += is_quoted;
	if (value->kind == WAVETAP_FIELD_HEX)
		at = wt_put_hex(at, value->number);
	else if (value->kind == WAVETAP_FIELD_BYTES)
		at = wt_put_hex_bytes(at, value->bytes, value->size);
	else
		at = wt_put_quoted(at, value->bytes, value->size, is_json);
	*at = '"';
	return at + is_quoted;
}

static void write_fields(struct dump *dump, const struct wt_details *details)
{
	bool is_first = true;
	struct wt_value value;

	for (size_t i = 0; i < details->count; i++) {
		char *at;

		if (!wt_details_get(details, i, &value))
			continue;
		at = wt_reserve(&dump->writer,
				FIXED_ROOM + WT_QUOTED_GROWTH * (value.name_size + value.size));
		if (!at)
			return;
		if (!dump->is_json)
			*at++ = ' ';
		else
			at = is_first ? wt_put_literal(at, "\"") : wt_put_literal(at, ", \"");
		at = wt_put_quoted(at, value.name, value.name_size, dump->is_json);
		at = dump->is_json ? wt_put_literal(at, "\": ") : wt_put_literal(at, "=");
		wt_commit(&dump->writer, put_value(at, &value, dump->is_json));
		is_first = false;
	}
}

static WT_INLINE char *put_seconds(char *at, uint64_t ns)
{
	uint64_t seconds = ns / NS_PER_S, fraction = ns % NS_PER_S;

	memset(at, ' ', SECONDS_WIDTH);
	at += (seconds < 10) + (seconds < 100) + (seconds < 1000);
	at = wt_put_small(at, (int64_t)seconds);
	*at++ = '.';
	*at++ = (char)('0' + fraction / WT_E8);
	return wt_put_last_digits(at, fraction % WT_E8, 8);
}

/* @member says in JSON what kind of line it is. */
static WT_INLINE void write_line(const struct place *place, int64_t time, const char *member,
				 const struct wt_description *what)
{
	struct dump *dump = place->dump;
	size_t size = strlen(what->name);
	char *at = wt_reserve(&dump->writer, FIXED_ROOM + place->size + WT_QUOTED_GROWTH * size);

	if (!at)
		return;
	if (dump->is_json) {
		*at = ',';
		at = wt_put_literal(at + dump->has_line, "\n{\"time_ns\": ");
		at = wt_put_time(at, &dump->time_text, time);
		at = stpcpy(mempcpy(at, place->text, place->size), member);
		at = wt_put_quoted(at, what->name, size, true);
		at = wt_put_literal(at, "\", \"fields\": {");
		dump->has_line = true;
	} else {
		at = put_seconds(at, wt_elapsed(dump->input->origin, time));
		at = wt_put_escaped(mempcpy(at, place->text, place->size), what->name, size);
	}
	if (what->details.count) {
		wt_commit(&dump->writer, at);
		write_fields(dump, &what->details);
		at = wt_reserve(&dump->writer, FIXED_ROOM);
	}
	wt_commit(&dump->writer,
		  dump->is_json ? wt_put_literal(at, "}}") : wt_put_literal(at, "\n"));
}

static int dump_records(struct wt_stream *stream, const struct wt_record *records, size_t count)
{
	const struct place *place = stream->output;

	for (const struct wt_record *record = records; record < records + count; record++) {
		struct wt_description what = { "" };

		place->describe(stream, record, &what);
		write_line(place, record->time, "\"name\": \"", &what);
	}
	return 0;
}

static int dump_event(struct wt_stream *stream, enum wt_batch_kind kind,
		      const struct wt_record *record)
{
	struct gap {
		const char *cause;
		uint64_t lost;
	} gap;
	static const struct wavetap_field fields[] = {
		WAVETAP_FIELD(struct gap, cause, STRING),
		WAVETAP_FIELD(struct gap, lost, UINT),
	};
	struct wt_description what = { "(gap ends)" };
	struct wt_break found;

	if (kind == WT_BATCH_END)
		return 0;
	if (kind == WT_BATCH_BREAK) {
		memcpy(&found, record->data, sizeof(found));
		gap = (struct gap){ wt_break_name(found.cause), found.lost };
		what = (struct wt_description){ "(gap)", { fields, 2, &gap, sizeof(gap) } };
	}
	write_line(stream->output, record->time, "\"gap\": true, \"name\": \"", &what);
	return 0;
}

static char *put_place(char *at, const struct dump *dump, const char *track, const char *channel)
{
	if (dump->is_json) {
		at = wt_put_quoted(stpcpy(at, ", \"track\": \""), track, strlen(track), true);
		at = wt_put_quoted(stpcpy(at, "\", \"channel\": \""), channel, strlen(channel),
				   true);
		return stpcpy(at, "\", ");
	}
	at = stpcpy(stpcpy(at, "  "), track);
	for (size_t i = strlen(track); i < dump->place_width; i++)
		*at++ = ' ';
	return stpcpy(wt_escape(stpcpy(at, "  "), channel, strlen(channel)), "  ");
}

static int add_places(struct dump *dump)
{
	/* A label names its host only once a second host is known, so all tracks come first. */
	wt_array_for_each(stream, &dump->input->streams)
		if (!wt_stream_track(*stream))
			return -ENOMEM;
	wt_array_for_each(track, &dump->input->timeline->tracks)
		dump->place_width = MAX(dump->place_width, strlen(wt_track_label(*track)));
	dump->place_width = MIN(dump->place_width, PLACE_WIDTH_MAX);
	wt_array_for_each(at, &dump->input->streams) {
		const struct wt_channel *channel = (*at)->channel;
		const char *track = wt_track_label(wt_stream_track(*at));
		size_t room = FIXED_ROOM +
			      WT_QUOTED_GROWTH * (strlen(track) + strlen(channel->desc.name));
		struct place *place =
			wt_timeline_alloc(dump->input->timeline, sizeof(*place) + room);

		if (!place)
			return -ENOMEM;
		place->dump = dump;
		place->describe = wt_input_channel(channel)->format->describe;
		place->size = put_place(place->text, dump, track, channel->desc.name) - place->text;
		(*at)->output = place;
	}
	return 0;
}

int wavetap_dump(struct wavetap_input *input, int fd, unsigned int flags)
{
	struct dump dump = {
		.consumer = { dump_records, dump_event, NULL, &dump.error },
		.input = input,
		.is_json = flags & WAVETAP_DUMP_JSON,
	};
	const char *name = fd == STDOUT_FILENO ? "standard output" : "the dump";
	struct wt_audit audit;
	int err;

	if (flags & ~WAVETAP_DUMP_JSON)
		return wt_fail(-EINVAL, "unknown dump flags 0x%x", flags);
	err = add_places(&dump) ?: wt_writer_init(&dump.writer, fd, name, &dump.error);
	if (err)
		return err;
	if (dump.is_json)
		wt_writer_printf(&dump.writer, "{\"records\": [");
	wt_audit_start(&audit, input);
	err = wt_input_read(input, &dump.consumer, false) ?: wt_input_check_usable(input);
	err = wt_audit_finish(&audit, err);
	if (!err && dump.is_json)
		wt_writer_printf(&dump.writer, "\n], \"lost\": %" PRIu64 ", \"damaged\": %s}\n",
				 input->lost, input->is_damaged ? "true" : "false");
	if (!err || input->records)
		wt_writer_flush(&dump.writer);
	wt_writer_free(&dump.writer);
	return err ?: dump.error;
}
