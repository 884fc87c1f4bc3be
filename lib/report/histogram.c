// SPDX-License-Identifier: MIT
#include "report/histogram.h"

#include <stdlib.h>

/* The range grows by whole steps of this many buckets. */
#define STEP 8u

static int widen(struct wt_histogram *histogram, uint32_t bucket)
{
	uint32_t first = bucket & ~(STEP - 1), end = first + STEP;
	uint64_t *counts;

	if (histogram->counts) {
		first = MIN(first, histogram->first);
		end = MAX(end, histogram->first + histogram->size);
	}
	counts = calloc(end - first, sizeof(*counts));
	if (!counts)
		return -ENOMEM;
	if (histogram->counts)
		memcpy(counts + (histogram->first - first), histogram->counts,
		       histogram->size * sizeof(*counts));
	free(histogram->counts);
	histogram->counts = counts;
	histogram->first = first;
	histogram->size = end - first;
	return 0;
}

static int count_in(struct wt_histogram *histogram, uint32_t bucket, uint64_t times)
{
	if (bucket - histogram->first >= histogram->size && widen(histogram, bucket))
		return -ENOMEM;
	histogram->counts[bucket - histogram->first] += times;
	return 0;
}

static void add_to_few(struct wt_histogram *histogram, uint32_t bucket)
{
	size_t at = histogram->few_count++;

	for (; at && histogram->few[at - 1] > bucket; at--)
		histogram->few[at] = histogram->few[at - 1];
	histogram->few[at] = bucket;
}

int wt_histogram_add_outside(struct wt_histogram *histogram, uint32_t bucket, uint64_t times)
{
	if (wt_histogram_is_empty(histogram))
		histogram->min = UINT64_MAX;
	if (!histogram->counts && times == 1 && histogram->few_count < WT_HISTOGRAM_FEW) {
		add_to_few(histogram, bucket);
		return 0;
	}
	for (; histogram->few_count; histogram->few_count--)
		if (count_in(histogram, histogram->few[histogram->few_count - 1], 1))
			return -ENOMEM;
	return count_in(histogram, bucket, times);
}

static uint64_t middle_of(uint32_t bucket)
{
	uint32_t shift = MAX(bucket >> WT_HISTOGRAM_BITS, 1) - 1;
	uint64_t low = (uint64_t)(bucket - (shift << WT_HISTOGRAM_BITS)) << shift;

	return low + (UINT64_C(1) << shift) / 2;
}

static uint32_t bucket_at(const struct wt_histogram *histogram, unsigned int percent)
{
	unsigned __int128 total = 0, seen = 0;
	uint32_t i;

	if (!histogram->counts)
		return histogram->few[howmany(histogram->few_count * percent, 100) - 1];
	for (i = 0; i < histogram->size; i++)
		total += histogram->counts[i];
	for (i = 0; i + 1 < histogram->size; i++) {
		seen += histogram->counts[i];
		if (seen * 100 >= total * percent)
			break;
	}
	return histogram->first + i;
}

uint64_t wt_histogram_percentile(const struct wt_histogram *histogram, unsigned int percent)
{
	uint64_t middle;

	if (percent == 0 || percent == 100)
		return percent ? histogram->max : histogram->min;
	middle = middle_of(bucket_at(histogram, percent));
	return MAX(MIN(middle, histogram->max), histogram->min);
}
