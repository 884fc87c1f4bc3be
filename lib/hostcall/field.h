/* SPDX-License-Identifier: MIT */
/* The text of one conversion. Each function writes at its first argument, and returns the end. */
#ifndef WT_HOSTCALL_FIELD_H
#define WT_HOSTCALL_FIELD_H

#include "util/util.h"

/* What a number may write beyond its width and its precision: DBL_MAX has 309 digits. */
#define WT_FIELD_ROOM 384

enum wt_spec_flag {
	WT_FLAG_LEFT = 1 << 0,
	WT_FLAG_PLUS = 1 << 1,
	WT_FLAG_SPACE = 1 << 2,
	WT_FLAG_ALTERNATE = 1 << 3,
	WT_FLAG_ZEROS = 1 << 4,
	WT_FLAG_LOCALE = 1 << 5, /* changes nothing in the C locale */
};

struct wt_spec {
	uint32_t flags;
	uint32_t bits; /* of an integer */
	int64_t width;
	int64_t precision; /* negative: none */
	char letter;
};

char *wt_field_integer(char *start, const struct wt_spec *spec, uint64_t word);
char *wt_field_pointer(char *start, const struct wt_spec *spec, uint64_t word);
char *wt_field_real(char *start, const struct wt_spec *spec, uint64_t word);
char *wt_field_text(char *at, const struct wt_spec *spec, const char *text, size_t size);

/* Moves the bytes from @at to @end up, and puts @count of @fill before them. */
static inline char *wt_field_insert(char *at, char *end, char fill, size_t count)
{
	memmove(at + count, at, end - at);
	memset(at, fill, count);
	return end + count;
}

/* Fills the field at @start to its width. Zeros, if it may have them, go at @digits. */
static WT_INLINE char *wt_field_pad(char *start, char *digits, char *end,
				    const struct wt_spec *spec, bool takes_zeros)
{
	ptrdiff_t missing = spec->width - (end - start);

	if (missing <= 0)
		return end;
	if (spec->flags & WT_FLAG_LEFT)
		return (char *)memset(end, ' ', missing) + missing;
	if (takes_zeros && spec->flags & WT_FLAG_ZEROS)
		return wt_field_insert(digits, end, '0', missing);
	return wt_field_insert(start, end, ' ', missing);
}

/* Without a branch on the sign, which data makes hard to predict. */
static WT_INLINE char *wt_field_sign(char *at, const struct wt_spec *spec, bool is_negative)
{
	static const char signs[] = " +--";

	*at = signs[2 * is_negative + !!(spec->flags & WT_FLAG_PLUS)];
	return at + (is_negative | !!(spec->flags & (WT_FLAG_PLUS | WT_FLAG_SPACE)));
}

static WT_INLINE bool wt_field_is_upper(const struct wt_spec *spec)
{
	return spec->letter < 'a';
}

/* The last @count digits of @value, of @bits each. */
char *wt_field_digits(char *at, uint64_t value, unsigned int bits, size_t count, bool is_upper);

#endif
