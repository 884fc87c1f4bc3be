/* SPDX-License-Identifier: MIT */
/*
 * Buffered output for a hundred million lines.
 *
 * A caller reserves room, fills it through a pointer of its own, and commits.
 * After a failure, which is kept in *error, all that is written is discarded.
 */
#ifndef WT_WRITER_H
#define WT_WRITER_H

#include "util/conveyor.h"

/* Reserving this much never fails. */
#define WT_WRITER_SMALL 4096
/* What one of the functions for numbers may write, some of it past the end that it returns. */
#define WT_NUMBER_ROOM 32

struct wt_writer {
	char *at, *end, *buffer;
	int fd;
	int *error;
	const char *name; /* for messages */
	bool allocates;	  /* disk space ahead of the writes; the owner truncates to `written` */
	uint64_t written, allocated;
	uint64_t offset; /* of the buffer in the file */
	struct wt_workers
		*workers; /* or NULL: they may write some buffers while the next is filled */
	struct wt_behind *behind; /* once they do */
};

int wt_writer_init(struct wt_writer *writer, int fd, const char *name, int *error);
/* Does not flush, and leaves the descriptor open. It must come before that is closed. */
void wt_writer_free(struct wt_writer *writer);
/* Returns *error. */
int wt_writer_flush(struct wt_writer *writer);
char *wt_writer_make_room(struct wt_writer *writer, size_t size);

/* NULL: no memory. */
static WT_INLINE char *wt_reserve(struct wt_writer *writer, size_t size)
{
	if (likely(size <= (size_t)(writer->end - writer->at)))
		return writer->at;
	return wt_writer_make_room(writer, size);
}

static WT_INLINE void wt_commit(struct wt_writer *writer, char *end)
{
	writer->at = end;
	wt_conveyor_claim_ahead(end);
}

void wt_writer_printf(struct wt_writer *writer, const char *format, ...) WT_PRINTF(2, 3);

#define wt_put_literal(at, literal) ((char *)mempcpy(at, literal, sizeof(literal) - 1))

#define WT_E8 UINT64_C(100000000)

/* The eight digits of a number below 10^8, one in each byte, all worked out side by side. */
static WT_INLINE uint64_t wt_eight_digits(uint32_t value)
{
	uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t high = (fours * 10486 >> 20) & 0x0000007f0000007f;
	uint64_t twos = high | (fours - 100 * high) << 16;
	uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;

	return tens | (twos - 10 * tens) << 8;
}

/* The first @count of such @digits. */
static WT_INLINE char *wt_put_digits(char *at, uint64_t digits, size_t count)
{
	digits |= 0x3030303030303030;
	memcpy(at, &digits, sizeof(digits));
	return at + count;
}

static WT_INLINE char *wt_put_last_digits(char *at, uint32_t value, size_t count)
{
	return wt_put_digits(at, wt_eight_digits(value) >> (64 - 8 * count), count);
}

extern const uint32_t wt_powers_of_ten[9];

/* Not from the digits themselves, as all that follows a number waits to learn where it goes. */
static WT_INLINE size_t wt_digit_count(uint32_t value)
{
	size_t count = (32 - __builtin_clz(value | 1)) * 1233 >> 12; /* log10(2) */

	return count + ((value | 1) >= wt_powers_of_ten[count]);
}

static WT_INLINE char *wt_put_below_e8(char *at, uint32_t value)
{
	return wt_put_last_digits(at, value, wt_digit_count(value));
}

static WT_INLINE char *wt_put_below_100(char *at, uint32_t value)
{
	uint32_t tens = value * 103 >> 10, has_tens = value >= 10;
	uint16_t text = (tens | (value - 10 * tens) << 8 | 0x3030) >> (8 - 8 * has_tens);

	memcpy(at, &text, sizeof(text));
	return at + 1 + has_tens;
}

char *wt_put_large(char *at, uint64_t value);

static WT_INLINE char *wt_put_uint(char *at, uint64_t value)
{
	return likely(value < WT_E8) ? wt_put_below_e8(at, value) : wt_put_large(at, value);
}

static WT_INLINE char *wt_put_int(char *at, int64_t value)
{
	if (likely(value >= 0))
		return wt_put_uint(at, value);
	*at = '-';
	return wt_put_large(at + 1, -(uint64_t)value);
}

/* The same for numbers that are mostly below 100. */
static WT_INLINE char *wt_put_small(char *at, int64_t value)
{
	return likely((uint64_t)value < 100) ? wt_put_below_100(at, value) : wt_put_int(at, value);
}

/* With "0x". */
char *wt_put_hex(char *at, uint64_t value);
/* Two digits for each byte. */
char *wt_put_hex_bytes(char *at, const char *bytes, size_t size);

/* The most that a byte of text can become: "\u001b". */
#define WT_QUOTED_GROWTH 6

/* What stands between the quotes of a string, in JSON or for people. No terminal obeys either. */
char *wt_put_quoted(char *at, const char *text, size_t size, bool is_json);
/* wt_escape(), but faster for text that needs none. */
char *wt_put_escaped(char *at, const char *text, size_t size);

/* What a range of times shares: all digits but the last few. All zeros is an empty range. */
struct wt_time_text {
	uint64_t first, span;
	uint64_t base; /* the value of the high digits */
	size_t high_size, low_size;
	char high[16];
};

void wt_time_text_move(struct wt_time_text *text, uint64_t time);

/* Makes @text hold the high digits of @time, and returns the low ones for wt_put_digits(). */
static WT_INLINE uint64_t wt_time_split(struct wt_time_text *text, uint64_t time)
{
	if (unlikely(time - text->first >= text->span))
		wt_time_text_move(text, time);
	return wt_eight_digits(time - text->base) >> (64 - 8 * text->low_size);
}

static WT_INLINE char *wt_put_time(char *at, struct wt_time_text *text, int64_t time)
{
	size_t high_size, low_size;
	uint64_t low;

	if (unlikely(time < 0))
		return wt_put_int(at, time);
	low = wt_time_split(text, time);
	high_size = text->high_size;
	low_size = text->low_size;
	memcpy(at, text->high, sizeof(text->high));
	return wt_put_digits(at + high_size, low, low_size);
}

#endif
