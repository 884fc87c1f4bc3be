/* SPDX-License-Identifier: MIT */
/*
 * Durations in buckets a 32nd of an octave wide, so that a percentile is right
 * to within 1.6%. Only the range in use takes memory. All zeros is an empty one.
 */
#ifndef WT_HISTOGRAM_H
#define WT_HISTOGRAM_H

#include "util/util.h"

#define WT_HISTOGRAM_BITS 5

struct wt_histogram {
	uint64_t *counts;
	uint32_t first, size;
	uint64_t min, max;
};

/* Gives 0 or -ENOMEM. */
int wt_histogram_widen(struct wt_histogram *histogram, uint32_t bucket);

static WT_INLINE int wt_histogram_add(struct wt_histogram *histogram, uint64_t value,
				      uint64_t times)
{
	int shift = 63 - WT_HISTOGRAM_BITS - __builtin_clzll(value | 1 << WT_HISTOGRAM_BITS);
	uint32_t bucket = (shift << WT_HISTOGRAM_BITS) + (value >> shift);

	if (unlikely(bucket - histogram->first >= histogram->size)) {
		int err = wt_histogram_widen(histogram, bucket);

		if (err)
			return err;
	}
	histogram->counts[bucket - histogram->first] += times;
	histogram->min = MIN(histogram->min, value);
	histogram->max = MAX(histogram->max, value);
	return 0;
}

/* The least value that @percent of the samples do not exceed; 0 and 100 are exact. Not if empty. */
uint64_t wt_histogram_percentile(const struct wt_histogram *histogram, unsigned int percent);

#endif
