/* SPDX-License-Identifier: MIT */
/*
 * Durations in buckets a 32nd of an octave wide, so that a percentile is right
 * to within 1.6%. Only the range in use takes memory, and the first few samples
 * take none. All zeros is an empty one.
 */
#ifndef WT_HISTOGRAM_H
#define WT_HISTOGRAM_H

#include <errno.h>

#include "util/util.h"

#define WT_HISTOGRAM_BITS 5
#define WT_HISTOGRAM_FEW  15

struct wt_histogram {
	uint64_t *counts;
	uint32_t first, size;
	uint64_t min, max;
	uint16_t few_count,
		few[WT_HISTOGRAM_FEW]; /* their buckets in order, until there are counts */
};

int wt_histogram_add_outside(struct wt_histogram *histogram, uint32_t bucket, uint64_t times);

static inline bool wt_histogram_is_empty(const struct wt_histogram *histogram)
{
	return !histogram->counts && !histogram->few_count;
}

/* Gives 0 or -ENOMEM, and sets no message. */
static WT_INLINE int wt_histogram_add(struct wt_histogram *histogram, uint64_t value,
				      uint64_t times)
{
	int shift = 63 - WT_HISTOGRAM_BITS - __builtin_clzll(value | 1 << WT_HISTOGRAM_BITS);
	uint32_t bucket = (shift << WT_HISTOGRAM_BITS) + (value >> shift);

	if (likely(bucket - histogram->first < histogram->size))
		histogram->counts[bucket - histogram->first] += times;
	else if (wt_histogram_add_outside(histogram, bucket, times))
		return -ENOMEM;
	histogram->min = MIN(histogram->min, value);
	histogram->max = MAX(histogram->max, value);
	return 0;
}

/* The least value that @percent of the samples do not exceed; 0 and 100 are exact. Not if empty. */
uint64_t wt_histogram_percentile(const struct wt_histogram *histogram, unsigned int percent);

#endif
