// SPDX-License-Identifier: MIT
/* Text between quotes. Nearly all of it needs no escape, and is checked 16 bytes at a time. */
#include "util/writer.h"
#include "util/text.h"

typedef int8_t bytes16 __attribute__((vector_size(16)));
typedef uint32_t words4 __attribute__((vector_size(16)));
typedef uint64_t halves2 __attribute__((vector_size(16)));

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

static __attribute__((noinline)) char *put_slowly(char *at, const char *text, size_t size,
						  bool is_json)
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

/* The opposite of is_plain(), for each byte. */
static WT_INLINE bytes16 find_special(bytes16 bytes)
{
	return (bytes < ' ') | (bytes == 0x7f) | (bytes == '"') | (bytes == '\\');
}

/* These copy in pieces that overlap, so that no branch depends on the exact size. */
static WT_INLINE bytes16 copy_long(char *at, const char *text, size_t size)
{
	bytes16 special = { 0 }, bytes;

	for (size_t done = 0; done < size; done += 4 * sizeof(bytes)) {
#pragma GCC unroll 4
		for (size_t i = 0; i < 4; i++) {
			size_t offset = MIN(done + i * sizeof(bytes), size - sizeof(bytes));

			memcpy(&bytes, text + offset, sizeof(bytes));
			memcpy(at + offset, &bytes, sizeof(bytes));
			special |= find_special(bytes);
		}
	}
	return special;
}

static WT_INLINE uint32_t copy_word(char *at, const char *text, size_t size, size_t offset)
{
	uint32_t word;

	offset = MIN(offset, size - sizeof(word));
	word = wt_load32(text + offset);
	memcpy(at + offset, &word, sizeof(word));
	return word;
}

static WT_INLINE bytes16 copy_short(char *at, const char *text, size_t size)
{
	const words4 words = { copy_word(at, text, size, 0), copy_word(at, text, size, 4),
			       copy_word(at, text, size, 8), copy_word(at, text, size, 12) };

	return find_special((bytes16)words);
}

static WT_INLINE bytes16 copy_tiny(char *at, const char *text, size_t size)
{
	uint8_t first = text[0], middle = text[size / 2], last = text[size - 1];
	uint32_t word = first | middle << 8 | last << 16 | (uint32_t)last << 24;

	at[0] = (char)first;
	at[size / 2] = (char)middle;
	at[size - 1] = (char)last;
	return find_special((bytes16)(words4){ word, word, word, word });
}

/* Copies the text, and says whether that is all that it needs. */
static WT_INLINE bool copy_plain(char *at, const char *text, size_t size)
{
	halves2 special = { 0 };

	if (size >= sizeof(bytes16))
		special = (halves2)copy_long(at, text, size);
	else if (size >= sizeof(uint32_t))
		special = (halves2)copy_short(at, text, size);
	else if (size)
		special = (halves2)copy_tiny(at, text, size);
	return !(special[0] | special[1]);
}

char *wt_put_quoted(char *at, const char *text, size_t size, bool is_json)
{
	return likely(copy_plain(at, text, size)) ? at + size : put_slowly(at, text, size, is_json);
}

char *wt_put_escaped(char *at, const char *text, size_t size)
{
	return likely(copy_plain(at, text, size)) ? at + size : wt_escape(at, text, size);
}
