// SPDX-License-Identifier: MIT
#include "export/writer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/error.h"
#include "util/text.h"

/* Large enough to make system calls rare, and small enough to stay in the cache. */
#define BUFFER_SIZE (256 << 10)

static const char hex_digits[] = "0123456789abcdef";

const uint32_t wt_powers_of_ten[] = { 1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, WT_E8 };

int wt_writer_init(struct wt_writer *writer, int fd, const char *name, int *error)
{
	char *buffer = malloc(BUFFER_SIZE);

	if (!buffer)
		return wt_no_memory();
	*writer = (struct wt_writer){ buffer, buffer + BUFFER_SIZE, buffer, fd, error, name };
	return 0;
}

void wt_writer_free(struct wt_writer *writer)
{
	free(writer->buffer);
	writer->at = writer->end = writer->buffer = NULL;
}

int wt_writer_flush(struct wt_writer *writer)
{
	for (const char *from = writer->buffer; from < writer->at && !*writer->error;) {
		ssize_t written = write(writer->fd, from, writer->at - from);

		if (written >= 0)
			from += written;
		else if (errno != EINTR)
			*writer->error = wt_fail_errno("cannot write to %s", writer->name);
	}
	writer->at = writer->buffer;
	return *writer->error;
}

char *wt_writer_make_room(struct wt_writer *writer, size_t size)
{
	char *larger;

	wt_writer_flush(writer);
	if (size <= (size_t)(writer->end - writer->buffer))
		return writer->at;
	larger = realloc(writer->buffer, size);
	if (!larger) {
		*writer->error = wt_no_memory();
		return NULL;
	}
	writer->end = larger + size;
	return writer->at = writer->buffer = larger;
}

void wt_writer_printf(struct wt_writer *writer, const char *format, ...)
{
	va_list args;
	char *at;
	int size;

	va_start(args, format);
	size = vsnprintf(NULL, 0, format, args);
	va_end(args);
	at = size > 0 ? wt_reserve(writer, (size_t)size + 1) : NULL;
	if (!at)
		return;
	va_start(args, format);
	wt_commit(writer, at + vsnprintf(at, (size_t)size + 1, format, args));
	va_end(args);
}

char *wt_put_large(char *at, uint64_t value)
{
	if (value < WT_E8)
		return wt_put_below_e8(at, value);
	return wt_put_last_digits(wt_put_large(at, value / WT_E8), value % WT_E8, 8);
}

char *wt_put_new_time(char *at, struct wt_time_text *text, int64_t time)
{
	if (time >= (int64_t)WT_E8) {
		text->first = text->base = time - time % WT_E8;
		text->span = WT_E8;
		text->high_size = wt_put_large(text->high, time / WT_E8) - text->high;
		text->low_size = 8;
	} else if (time > 0) {
		size_t size = wt_digit_count(time);
		uint32_t first = wt_powers_of_ten[size - 1];

		*text = (struct wt_time_text){ first, 9 * first, .low_size = size };
	}
	return wt_put_int(at, time);
}

char *wt_put_hex(char *at, uint64_t value)
{
	at = wt_put_literal(at, "0x");
	for (int shift = (63 - __builtin_clzll(value | 1)) & ~3; shift >= 0; shift -= 4)
		*at++ = hex_digits[value >> shift & 0xf];
	return at;
}

char *wt_put_hex_bytes(char *at, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		*at++ = hex_digits[(uint8_t)bytes[i] >> 4];
		*at++ = hex_digits[bytes[i] & 0xf];
	}
	return at;
}

static bool is_plain(char byte)
{
	return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
}

static char *put_json_character(char *at, const char *text, size_t length)
{
	const uint8_t *bytes = (const uint8_t *)text;
	uint32_t code = length == 1 ? bytes[0] : bytes[0] & (0x7f >> length);
	char escaped[16], pair[2];

	if (!length)
		return wt_put_literal(at, "\\ufffd");
	if (wt_escape(escaped, text, length) == escaped + length)
		return mempcpy(at, text, length);
	/* All that a terminal would obey lies below U+10000. */
	for (size_t i = 1; i < length; i++)
		code = code << 6 | (bytes[i] & 0x3f);
	pair[0] = (char)(code >> 8);
	pair[1] = (char)code;
	return wt_put_hex_bytes(wt_put_literal(at, "\\u"), pair, sizeof(pair));
}

char *wt_put_quoted(char *at, const char *text, size_t size, bool is_json)
{
	for (size_t i = 0; i < size;) {
		size_t length;

		if (likely(is_plain(text[i]))) {
			*at++ = text[i++];
			continue;
		}
		if (text[i] == '"' || text[i] == '\\')
			*at++ = '\\';
		length = wt_utf8_length(text + i, size - i);
		at = is_json ? put_json_character(at, text + i, length) :
			       wt_escape(at, text + i, MAX(length, 1));
		i += MAX(length, 1);
	}
	return at;
}
