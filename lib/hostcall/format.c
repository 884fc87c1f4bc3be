// SPDX-License-Identifier: MIT
/* Walks a device's format. Nothing of it reaches libc's printf, so nothing in it can do harm. */
#include "hostcall/format.h"

#include <inttypes.h>

#include <wavetap/base.h>
#include <wavetap/hostcall.h>

#include "hostcall/field.h"
#include "util/error.h"

#define QUOTED_MAX  60
#define SHORT_WORDS 4
#define PLAIN_WORDS 16
#define EACH_BYTE   UINT64_C(0x0101010101010101)

/* What a step may give, besides 0 and an error. */
enum { ENDS_TEXT = 1, LACKS_WORDS };

enum conversion { NONE, INTEGER, REAL, POINTER, CHARACTER, STRING, COUNT };

/* clang-format off */
static const uint8_t conversions[256] = {
	['d'] = INTEGER, ['i'] = INTEGER, ['o'] = INTEGER, ['u'] = INTEGER,
	['x'] = INTEGER, ['X'] = INTEGER,
	['f'] = REAL, ['F'] = REAL, ['e'] = REAL, ['E'] = REAL,
	['g'] = REAL, ['G'] = REAL, ['a'] = REAL, ['A'] = REAL,
	['p'] = POINTER, ['c'] = CHARACTER, ['s'] = STRING, ['n'] = COUNT,
};

static const uint8_t flags[256] = {
	['-'] = WT_FLAG_LEFT, ['+'] = WT_FLAG_PLUS, [' '] = WT_FLAG_SPACE,
	['#'] = WT_FLAG_ALTERNATE, ['0'] = WT_FLAG_ZEROS,
	['\''] = WT_FLAG_LOCALE, ['I'] = WT_FLAG_LOCALE,
};

/* A device's long double is a double, so no length matters to a real. */
static const uint8_t length_bits[256] = {
	['h'] = 16, ['l'] = 64, ['j'] = 64, ['z'] = 64, ['t'] = 64,
	['q'] = 64, ['L'] = 64, ['Z'] = 64,
};
/* clang-format on */

/* Functions that take this are inlined, so that it stays in registers. */
struct walk {
	const char *at, *format_end;
	const uint64_t *word, *words_end;
	struct wt_buffer *text;
	char *out;
	bool is_cut; /* the message is only a start */
};

static WT_COLD int too_much_text(void)
{
	return wt_fail(-E2BIG, "the text is longer than %d bytes", WAVETAP_PRINTF_TEXT_MAX);
}

static WT_COLD int grow(struct wt_buffer *text, size_t used, size_t size)
{
	if (used - text->count > WAVETAP_PRINTF_TEXT_MAX)
		return too_much_text();
	return wt_array_reserve(text, used + size);
}

/* Makes room for @size bytes, a number, and all that is left of the format. */
static WT_INLINE int reserve(struct walk *walk, size_t size)
{
	size_t used = walk->out - (char *)walk->text->items;
	int err;

	size += WT_FIELD_ROOM + (walk->format_end - walk->at);
	if (likely(used + size <= walk->text->capacity))
		return 0;
	err = grow(walk->text, used, size);
	walk->out = (char *)walk->text->items + used;
	return err;
}

/* The lowest bit that is set in this is in the first byte that is a NUL. */
static WT_INLINE uint64_t nuls_of(uint64_t bytes)
{
	return (bytes - EACH_BYTE) & ~bytes & 0x80 * EACH_BYTE;
}

/* The last words have only just been stored, and libc's wide loads would wait for them. */
static WT_INLINE size_t string_size(const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < MIN(count, SHORT_WORDS); i++)
		if (nuls_of(words[i]))
			return i * sizeof(*words) + __builtin_ctzll(nuls_of(words[i])) / 8;
	return strnlen((const char *)words, count * sizeof(*words));
}

/* Copies up to the next '%', a word at a time. Returns whether there is one. */
static WT_INLINE bool copy_literal(struct walk *walk)
{
	while (walk->at + sizeof(uint64_t) <= (const char *)walk->words_end) {
		uint64_t bytes = wt_load64(walk->at);
		uint64_t stops = nuls_of(bytes) | nuls_of(bytes ^ '%' * EACH_BYTE);

		memcpy(walk->out, &bytes, sizeof(bytes));
		if (stops) {
			walk->out += __builtin_ctzll(stops) / 8;
			walk->at += __builtin_ctzll(stops) / 8;
			return walk->at < walk->format_end;
		}
		walk->out += sizeof(bytes);
		walk->at += sizeof(bytes);
	}
	while (walk->at < walk->format_end && *walk->at != '%')
		*walk->out++ = *walk->at++;
	return walk->at < walk->format_end;
}

/* A format that is cut has no NUL of its own. */
static WT_INLINE uint8_t peek(const struct walk *walk)
{
	return walk->is_cut && walk->at == walk->format_end ? 0 : *walk->at;
}

static WT_INLINE bool skip(struct walk *walk, uint8_t wanted)
{
	if (peek(walk) != wanted)
		return false;
	walk->at++;
	return true;
}

/* Digits, of which too many give a number past every limit, or a star, which takes a word. */
static WT_INLINE int64_t parse_number(struct walk *walk)
{
	int64_t number = 0;

	if (skip(walk, '*'))
		return walk->word < walk->words_end ? (int32_t)*walk->word++ : 0;
	for (; peek(walk) >= '0' && peek(walk) <= '9'; walk->at++)
		number = MIN(number * 10 + (*walk->at - '0'), INT32_MAX);
	return number;
}

static WT_INLINE void parse_modifiers(struct walk *walk, struct wt_spec *spec)
{
	uint8_t length;

	for (; flags[peek(walk)]; walk->at++)
		spec->flags |= flags[peek(walk)];
	spec->width = parse_number(walk);
	if (spec->width < 0) {
		spec->flags |= WT_FLAG_LEFT;
		spec->width = -spec->width;
	}
	if (skip(walk, '.'))
		spec->precision = parse_number(walk);
	length = peek(walk);
	if (!length_bits[length])
		return;
	walk->at++;
	spec->bits = length_bits[length];
	if (length == 'h' && skip(walk, 'h'))
		spec->bits = 8;
	else if (length == 'l')
		skip(walk, 'l');
}

/*
 * To the compiler a specifier lasts until a conversion's letter, whatever lies
 * between. A stray '%' with no such letter or no argument after it ends the text.
 */
static WT_COLD int refuse(const char *at, const char *end, bool has_words)
{
	bool has_conversion = false;

	if (at == end)
		return ENDS_TEXT;
	if (*at == '$')
		return wt_fail(-EINVAL, "arguments cannot be numbered");
	if (*at == '*')
		return wt_fail(-EINVAL, "a '*' is neither a width nor a precision");
	for (const char *next = at; has_words && next < end; next++)
		has_conversion |= conversions[(uint8_t)*next];
	if (has_conversion || ((*at | ('a' - 'A')) >= 'a' && (*at | ('a' - 'A')) <= 'z'))
		return wt_fail(-EINVAL, "'%c' is no conversion", *at);
	return ENDS_TEXT;
}

static WT_INLINE int put_string(struct walk *walk, const struct wt_spec *spec)
{
	const char *string = (const char *)walk->word;
	size_t room = (const char *)walk->words_end - string;
	size_t size = string_size(walk->word, walk->words_end - walk->word);
	size_t shown = MIN(size, (uint64_t)spec->precision);
	int err;

	if (unlikely(spec->bits == 64))
		return wt_fail(-EINVAL, "a device cannot send a wide string");
	if (unlikely(size == room) && !walk->is_cut)
		return wt_fail(-EBADMSG, "a string has no NUL");
	err = reserve(walk, spec->width + shown);
	if (unlikely(err))
		return err;
	walk->out = wt_field_text(walk->out, spec, string, shown);
	walk->word += MIN(size, room - 1) / sizeof(uint64_t) + 1;
	return 0;
}

static WT_INLINE int put_word(struct walk *walk, const struct wt_spec *spec,
			      enum conversion conversion)
{
	uint64_t word = *walk->word++;
	int err;

	if (unlikely(spec->precision > WAVETAP_PRINTF_WIDTH_MAX))
		return wt_fail(-E2BIG, "a precision is above %d", WAVETAP_PRINTF_WIDTH_MAX);
	err = reserve(walk, spec->width + MAX(spec->precision, 0));
	if (unlikely(err))
		return err;
	if (conversion == INTEGER) {
		walk->out = wt_field_integer(walk->out, spec, word);
	} else if (conversion == REAL) {
		walk->out = wt_field_real(walk->out, spec, word);
	} else if (conversion == POINTER) {
		walk->out = wt_field_pointer(walk->out, spec, word);
	} else if (conversion == CHARACTER) {
		if (spec->bits == 64 && (uint32_t)word > INT8_MAX)
			return wt_fail(-EILSEQ, "a wide character is not ASCII");
		walk->out = wt_field_text(walk->out, spec, &(char){ (char)word }, 1);
	}
	return 0;
}

/* The walk is just after a '%'. */
static WT_INLINE int convert(struct walk *walk)
{
	struct wt_spec spec = { .bits = 32, .precision = -1 };
	bool has_words = walk->word < walk->words_end;
	enum conversion conversion = conversions[peek(walk)];

	if (!conversion) {
		if (skip(walk, '%')) {
			*walk->out++ = '%';
			return 0;
		}
		parse_modifiers(walk, &spec);
		conversion = conversions[peek(walk)];
		if (unlikely(!conversion))
			return refuse(walk->at, walk->format_end, has_words);
	}
	spec.letter = *walk->at++;
	if (unlikely(walk->word == walk->words_end))
		return has_words ? LACKS_WORDS : ENDS_TEXT;
	if (unlikely(spec.width > WAVETAP_PRINTF_WIDTH_MAX))
		return wt_fail(-E2BIG, "a width is above %d", WAVETAP_PRINTF_WIDTH_MAX);
	return conversion == STRING ? put_string(walk, &spec) : put_word(walk, &spec, conversion);
}

static WT_COLD int quote(int err, const char *format, size_t size)
{
	return wt_fail(err, "%s, in \"%.*s%s\"", wavetap_error(), (int)MIN(size, QUOTED_MAX),
		       format, size > QUOTED_MAX ? "..." : "");
}

/* The format is the @size bytes at @words, of which there are @count. */
static WT_INLINE int walk_format(struct wt_buffer *text, const uint64_t *words, size_t count,
				 size_t size, bool is_cut)
{
	struct walk walk = {
		.at = (const char *)words,
		.format_end = (const char *)words + size,
		.word = words + MIN(size / sizeof(uint64_t) + 1, count),
		.words_end = words + count,
		.text = text,
		.is_cut = is_cut,
	};
	int result = wt_array_reserve(text, text->count + size + WT_FIELD_ROOM);

	if (unlikely(result))
		return result;
	walk.out = (char *)text->items + text->count;
	while (copy_literal(&walk)) {
		const char *percent = walk.at++;

		result = convert(&walk);
		if (likely(!result) || (result == LACKS_WORDS && !is_cut))
			continue;
		if (is_cut)
			walk.out = mempcpy(walk.out, percent, walk.format_end - percent);
		else if (result < 0)
			return quote(result, (const char *)words, size);
		break;
	}
	*walk.out = '\0';
	if (unlikely(walk.out - (char *)text->items - text->count > WAVETAP_PRINTF_TEXT_MAX) &&
	    !is_cut)
		return quote(too_much_text(), (const char *)words, size);
	text->count = walk.out - (char *)text->items;
	return 0;
}

static __attribute__((noinline)) int format_message(struct wt_buffer *text, const uint64_t *words,
						    size_t count)
{
	size_t room, size;

	if (unlikely(count < 2))
		return wt_fail(-EBADMSG,
			       count ? "the message has no format" : "the message is empty");
	if (unlikely(words[0] > WT_CONTROL_STDERR))
		return wt_fail(-EBADMSG, "the control word 0x%" PRIx64 " names no stream",
			       words[0]);
	room = (count - 1) * sizeof(uint64_t);
	size = string_size(words + 1, count - 1);
	if (unlikely(size == room))
		return wt_fail(-EBADMSG, "the format has no NUL");
	return walk_format(text, words + 1, count - 1, size, false);
}

/* A short format with no '%' is its own text, and needs none of the walk's set-up. */
int wt_format_message(struct wt_buffer *text, const uint64_t *words, size_t count)
{
	const size_t used = text->count;

	if (count > PLAIN_WORDS || used + PLAIN_WORDS * sizeof(*words) > text->capacity)
		return format_message(text, words, count);
	for (size_t i = 1; i < count && !nuls_of(words[i] ^ '%' * EACH_BYTE); i++) {
		size_t at = used + (i - 1) * sizeof(*words);
		uint64_t nuls = nuls_of(words[i]);

		memcpy(text->items + at, &words[i], sizeof(*words));
		if (nuls && words[0] <= WT_CONTROL_STDERR) {
			text->count = at + __builtin_ctzll(nuls) / 8;
			return 0;
		}
	}
	return format_message(text, words, count);
}

int wt_format_start(struct wt_buffer *text, const uint64_t *words, size_t count)
{
	static const uint64_t nothing[2];

	if (count < 2) {
		words = nothing;
		count = ARRAY_SIZE(nothing);
	}
	return walk_format(text, words + 1, count - 1, string_size(words + 1, count - 1), true);
}
