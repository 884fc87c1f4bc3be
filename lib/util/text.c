// SPDX-License-Identifier: MIT
#include "util/text.h"

#include <stdlib.h>

#include <wavetap/base.h>

#define REPLACEMENT "\xef\xbf\xbd"

/* The second byte's range rules out overlong forms, surrogates and what lies past U+10FFFF. */
static const struct utf8_lead {
	uint8_t first, last, length, second_min, second_max;
} leads[] = {
	{ 0xc2, 0xdf, 2, 0x80, 0xbf }, { 0xe0, 0xe0, 3, 0xa0, 0xbf }, { 0xe1, 0xec, 3, 0x80, 0xbf },
	{ 0xed, 0xed, 3, 0x80, 0x9f }, { 0xee, 0xef, 3, 0x80, 0xbf }, { 0xf0, 0xf0, 4, 0x90, 0xbf },
	{ 0xf1, 0xf3, 4, 0x80, 0xbf }, { 0xf4, 0xf4, 4, 0x80, 0x8f },
};

size_t wt_utf8_length(const char *text, size_t size)
{
	const uint8_t *bytes = (const uint8_t *)text;

	if (bytes[0] < 0x80)
		return 1;
	for (const struct utf8_lead *lead = leads; lead < leads + ARRAY_SIZE(leads); lead++) {
		if (bytes[0] < lead->first || bytes[0] > lead->last)
			continue;
		if (size < lead->length || bytes[1] < lead->second_min ||
		    bytes[1] > lead->second_max)
			return 0;
		for (size_t i = 2; i < lead->length; i++)
			if ((bytes[i] & 0xc0) != 0x80)
				return 0;
		return lead->length;
	}
	return 0;
}

char *wt_utf8_copy(const char *text, size_t size)
{
	char *copy = malloc(size * strlen(REPLACEMENT) + 1), *out = copy;

	if (!copy)
		return NULL;
	for (size_t at = 0; at < size;) {
		size_t length = text[at] ? wt_utf8_length(text + at, size - at) : 0;

		out = length ? mempcpy(out, text + at, length) : stpcpy(out, REPLACEMENT);
		at += MAX(length, 1);
	}
	*out = '\0';
	return copy;
}

/* C0 and C1 controls, and the marks that make a terminal reorder what follows them. */
static bool is_control(const uint8_t *bytes, size_t length)
{
	if (length == 1)
		return bytes[0] < ' ' || bytes[0] == 0x7f;
	if (length == 2)
		return bytes[0] == 0xc2 && bytes[1] < 0xa0;
	return bytes[0] == 0xe2 && ((bytes[1] == 0x80 && bytes[2] >= 0xa8 && bytes[2] <= 0xae) ||
				    (bytes[1] == 0x81 && bytes[2] >= 0xa6 && bytes[2] <= 0xa9));
}

static char *escape_byte(char *out, uint8_t byte)
{
	static const char letters[] = { ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r' };
	static const char digits[] = "0123456789abcdef";

	*out++ = '\\';
	if (byte < sizeof(letters) && letters[byte]) {
		*out++ = letters[byte];
		return out;
	}
	*out++ = 'x';
	*out++ = digits[byte >> 4];
	*out++ = digits[byte & 0xf];
	return out;
}

char *wt_escape(char *out, const char *text, size_t size)
{
	const uint8_t *bytes = (const uint8_t *)text;

	for (size_t at = 0; at < size;) {
		size_t length = wt_utf8_length(text + at, size - at);

		if (!length || is_control(bytes + at, length)) {
			out = escape_byte(out, bytes[at++]);
			continue;
		}
		while (length--)
			*out++ = text[at++];
	}
	return out;
}

char *wavetap_escape(const char *text)
{
	size_t size = strlen(text);
	char *copy = malloc(4 * size + 1);

	if (copy)
		*wt_escape(copy, text, size) = '\0';
	return copy;
}

char *wavetap_utf8(const char *text)
{
	return wt_utf8_copy(text, strlen(text));
}
