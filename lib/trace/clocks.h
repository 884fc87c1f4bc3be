/* SPDX-License-Identifier: MIT */
/* Clock pairs: taking them, and turning the CPU's counter into nanoseconds with them. */
#ifndef WT_TRACE_CLOCKS_H
#define WT_TRACE_CLOCKS_H

#include "trace/format.h"
#include "util/array.h"

struct wt_clocks {
	struct wt_clock_pair *items; /* counter and monotonic both rise */
	size_t count, capacity;
};

/* @namespace_offset is wt_time_namespace_offset(). */
struct wt_clock_pair wt_take_clock_pair(int64_t namespace_offset);

/* Ignores a pair that is not later than the last. */
int wt_clocks_add(struct wt_clocks *clocks, const struct wt_clock_pair *pair);

/* The straight line through two neighbouring pairs. All zeros holds for no time. */
struct wt_clock_line {
	uint64_t from, span; /* the ticks for which it holds */
	uint64_t counter;
	int64_t monotonic;
	int64_t slope; /* nanoseconds a tick, times 2^40 */
};

#define WT_SLOPE_SHIFT 40

/* Needs two pairs. Beyond the ends, the line is that through the first and the last. */
struct wt_clock_line wt_clocks_line(const struct wt_clocks *clocks, uint64_t counter);

/* Monotonic nanoseconds. @line is a cache. */
static WT_INLINE int64_t wt_clocks_convert(const struct wt_clocks *clocks,
					   struct wt_clock_line *line, uint64_t counter)
{
	__int128 scaled;

	if (unlikely(counter - line->from >= line->span))
		*line = wt_clocks_line(clocks, counter);
	scaled = (__int128)(int64_t)(counter - line->counter) * line->slope;
	return (int64_t)((uint64_t)line->monotonic + (uint64_t)(scaled >> WT_SLOPE_SHIFT));
}

#endif
