// SPDX-License-Identifier: MIT
#include "report/histogram.h"

#include <stdlib.h>

#include "util/error.h"

/* The range grows by whole steps of this many buckets. */
#define STEP 8u

int wt_histogram_widen(struct wt_histogram *histogram, uint32_t bucket)
{
	uint32_t first = bucket & ~(STEP - 1), end = first + STEP;
	uint64_t *counts;

	if (histogram->counts) {
		first = MIN(first, histogram->first);
		end = MAX(end, histogram->first + histogram->size);
	}
	counts = calloc(end - first, sizeof(*counts));
	if (!counts)
		return wt_no_memory();
	if (histogram->counts)
		memcpy(counts + (histogram->first - first), histogram->counts,
		       histogram->size * sizeof(*counts));
	else
		histogram->min = UINT64_MAX;
	free(histogram->counts);
	histogram->counts = counts;
	histogram->first = first;
	histogram->size = end - first;
	return 0;
}

static uint64_t middle_of(uint32_t bucket)
{
	uint32_t shift = MAX(bucket >> WT_HISTOGRAM_BITS, 1) - 1;
	uint64_t low = (uint64_t)(bucket - (shift << WT_HISTOGRAM_BITS)) << shift;

	return low + (UINT64_C(1) << shift) / 2;
}

uint64_t wt_histogram_percentile(const struct wt_histogram *histogram, unsigned int percent)
{
	unsigned __int128 total = 0, seen = 0;
	uint32_t i;

	if (percent == 0 || percent == 100)
		return percent ? histogram->max : histogram->min;
	for (i = 0; i < histogram->size; i++)
		total += histogram->counts[i];
	for (i = 0; i + 1 < histogram->size; i++) {
		seen += histogram->counts[i];
		if (seen * 100 >= total * percent)
			break;
	}
	return MAX(MIN(middle_of(histogram->first + i), histogram->max), histogram->min);
}
