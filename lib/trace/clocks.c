// SPDX-License-Identifier: MIT
#include "trace/clocks.h"

#include "util/clock.h"

#define ATTEMPTS 4

/* The tightest of a few attempts, since any one may be interrupted. */
struct wt_clock_pair wt_take_clock_pair(int64_t namespace_offset)
{
	struct wt_clock_pair best = { 0 };
	int64_t narrowest = INT64_MAX;

	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		int64_t before = wt_monotonic_ns();
		uint64_t counter = wt_counter();
		int64_t middle = wt_monotonic_ns();
		int64_t unix_time = wt_clock_ns(CLOCK_REALTIME);
		int64_t after = wt_monotonic_ns();

		if (after - before >= narrowest)
			continue;
		narrowest = after - before;
		best.counter = counter;
		best.monotonic = before + (middle - before) / 2 - namespace_offset;
		best.unix_time = unix_time - narrowest / 2;
	}
	return best;
}

int wt_clocks_add(struct wt_clocks *clocks, const struct wt_clock_pair *pair)
{
	if (clocks->count) {
		struct wt_clock_pair last = clocks->items[clocks->count - 1];

		if (pair->counter <= last.counter || pair->monotonic <= last.monotonic)
			return 0;
	}
	return wt_array_add(clocks, *pair);
}

/* How many pairs are at or before @counter. */
static size_t count_until(const struct wt_clocks *clocks, uint64_t counter)
{
	size_t low = 0, high = clocks->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (clocks->items[middle].counter <= counter)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct wt_clock_line wt_clocks_line(const struct wt_clocks *clocks, uint64_t counter)
{
	size_t before = count_until(clocks, counter);
	bool is_inside = before && before < clocks->count;
	const struct wt_clock_pair *anchor = &clocks->items[before ? before - 1 : 0];
	const struct wt_clock_pair *a = is_inside ? anchor : &clocks->items[0];
	const struct wt_clock_pair *b = &clocks->items[is_inside ? before : clocks->count - 1];
	unsigned __int128 rise = (uint64_t)b->monotonic - (uint64_t)a->monotonic;
	uint64_t from = before ? anchor->counter : 0;

	return (struct wt_clock_line){
		.from = from,
		.span = (before < clocks->count ? clocks->items[before].counter : UINT64_MAX) -
			from,
		.counter = anchor->counter,
		.monotonic = anchor->monotonic,
		.slope = (int64_t)((rise << WT_SLOPE_SHIFT) / (b->counter - a->counter)),
	};
}
