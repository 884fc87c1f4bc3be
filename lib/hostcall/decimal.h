/* SPDX-License-Identifier: MIT */
/* The exact decimal digits of a double, whatever the locale and the rounding mode. */
#ifndef WT_HOSTCALL_DECIMAL_H
#define WT_HOSTCALL_DECIMAL_H

#include "util/util.h"

/* mantissa * 2^exponent */
struct wt_binary {
	uint64_t mantissa;
	int exponent;
};

/* The largest power of five that fits in 63 bits. */
#define WT_FIVES_MAX 27

extern const uint64_t wt_powers_of_five[WT_FIVES_MAX + 1];

/*
 * @value * 10^@scale, rounded to the nearest whole number and to even on a tie,
 * if one multiplication gives it.
 */
static WT_INLINE bool wt_scale_quickly(struct wt_binary value, int scale, uint64_t *result)
{
	int shift = -(value.exponent + scale);
	unsigned __int128 product, whole;

	if (scale < 0 || scale > WT_FIVES_MAX || shift < 1 || shift > 127)
		return false;
	product = (unsigned __int128)value.mantissa * wt_powers_of_five[scale];
	/* Just under a half, or a half if rounding down would give an odd number. */
	product += ((unsigned __int128)1 << (shift - 1)) - 1 + ((uint64_t)(product >> shift) & 1);
	whole = product >> shift;
	*result = (uint64_t)whole;
	return !(whole >> 64);
}

/* Writes that number, for any value and scale, and returns its end. */
char *wt_put_scaled(char *at, struct wt_binary value, int scale);

#endif
