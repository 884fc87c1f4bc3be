// SPDX-License-Identifier: MIT
/* Damage, warnings and notes, of which a bad input may have no end. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "input/reading.h"

#define MESSAGES_MAX 100
#define MESSAGE_SIZE 8192

/* Counts a message that there is no room for, before the work of formatting it. */
static bool is_full(struct wt_messages *messages)
{
	if (messages->kept.count < MESSAGES_MAX)
		return false;
	messages->dropped++;
	return true;
}

static void add(struct wt_messages *messages, const char *text)
{
	char *copy = strdup(text);

	if (!copy || wt_array_add(&messages->kept, copy)) {
		free(copy);
		messages->dropped++;
	}
}

WT_PRINTF(4, 0)
static void add_at(struct wt_messages *messages, const struct wt_stream *stream,
		   const struct wt_record *record, const char *format, va_list args)
{
	char text[MESSAGE_SIZE];
	size_t used = 0;

	if (is_full(messages))
		return;
	if (stream && record && stream->offset)
		used = snprintf(text, sizeof(text), "%s: offset %" PRIu64 ": ", stream->origin,
				stream->offset(stream, record));
	else if (stream && record)
		used = snprintf(text, sizeof(text), "%s: at %.9f s: ", stream->origin,
				(double)wt_elapsed(stream->channel->input->origin, record->time) /
					NS_PER_S);
	else if (stream)
		used = snprintf(text, sizeof(text), "%s: ", stream->origin);
	used = MIN(used, sizeof(text) - 1);
	vsnprintf(text + used, sizeof(text) - used, format, args);
	add(messages, text);
}

void wt_input_damage(struct wavetap_input *input, const char *format, ...)
{
	va_list args;

	input->is_damaged = true;
	va_start(args, format);
	add_at(&input->damage, NULL, NULL, format, args);
	va_end(args);
}

void wt_input_warn(struct wavetap_input *input, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_at(&input->warnings, NULL, NULL, format, args);
	va_end(args);
}

void wt_stream_damage(struct wt_stream *stream, const struct wt_record *record, const char *format,
		      ...)
{
	va_list args;

	stream->channel->input->is_damaged = true;
	va_start(args, format);
	add_at(&stream->channel->input->damage, stream, record, format, args);
	va_end(args);
}

void wt_stream_warn(struct wt_stream *stream, const struct wt_record *record, const char *format,
		    ...)
{
	va_list args;

	va_start(args, format);
	add_at(&stream->channel->input->warnings, stream, record, format, args);
	va_end(args);
}

static bool holds(const struct wt_messages *messages, const char *text)
{
	wt_array_for_each(kept, &messages->kept)
		if (!strcmp(*kept, text))
			return true;
	return false;
}

void wt_input_merge_damage(struct wavetap_input *input, const struct wavetap_input *other)
{
	wt_array_for_each(text, &other->damage.kept)
		if (!holds(&input->damage, *text))
			wt_input_damage(input, "%s", *text);
	input->damage.dropped = MAX(input->damage.dropped, other->damage.dropped);
}

void wt_input_note(struct wavetap_input *input, const char *format, ...)
{
	char text[MESSAGE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (!holds(&input->notes, text) && !is_full(&input->notes))
		add(&input->notes, text);
}

/* The message at *@index, or NULL with the index made relative to the next list. */
static const char *pick(const struct wt_messages *messages, size_t *index)
{
	/* The last line is a cache, which the caller's const does not cover. */
	char *more = (char *)messages->more;

	if (*index < messages->kept.count)
		return messages->kept.items[*index];
	*index -= messages->kept.count;
	if (!messages->dropped || (*index)--)
		return NULL;
	snprintf(more, sizeof(messages->more), "and %" PRIu64 " more", messages->dropped);
	return more;
}

const char *wavetap_input_problem(const struct wavetap_input *input, size_t index)
{
	return pick(&input->damage, &index) ?: pick(&input->warnings, &index);
}

const char *wavetap_input_note(const struct wavetap_input *input, size_t index)
{
	return pick(&input->notes, &index);
}

bool wavetap_input_is_damaged(const struct wavetap_input *input)
{
	return input->is_damaged;
}

void wt_messages_free(struct wt_messages *messages)
{
	wt_array_for_each(text, &messages->kept)
		free(*text);
	wt_array_free(&messages->kept);
}
