// SPDX-License-Identifier: MIT
/* The clock and the union of intervals, against slow ways that are plainly right. */
#include <stdio.h>

#include "ascend/clock.h"
#include "ascend/cover.h"
#include "support/test.h"

static void frequencies_are_read_exactly(void **state)
{
	static const char *const wrong[] = {
		"", "0", "0.0001", "-50", "5e1", "50 ", "1000000", "."
	};
	struct wt_npu_rate rate;

	assert_true(wt_npu_rate_parse("50.000", &rate) && rate.ns == 20 && rate.ticks == 1);
	assert_true(wt_npu_rate_parse("47.999001", &rate));
	assert_true(rate.ns == NS_PER_S && rate.ticks == 47999001);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_false(wt_npu_rate_parse(wrong[i], &rate));
}

static int64_t random_rate(uint64_t *seed, struct wt_npu_rate *rate)
{
	uint32_t hz = 1000000 + random_below(seed, 3000000000);
	char mhz[32];

	snprintf(mhz, sizeof(mhz), "%u.%06u", hz / 1000000, hz % 1000000);
	assert_true(wt_npu_rate_parse(mhz, rate));
	return hz;
}

static void times_are_within_half_a_nanosecond(void **state)
{
	const int64_t base = INT64_C(1713738308899547546);
	uint64_t seed = 5;

	for (int round = 0; round < 50000; round++) {
		struct wt_npu_rate rate, other;
		__int128 hz = random_rate(&seed, &rate), other_hz = random_rate(&seed, &other),
			 error;
		uint64_t anchor = random_below(&seed, UINT64_MAX), range = 2ull << round % 46;
		int64_t ticks = (int64_t)(random_below(&seed, range) - range / 2);
		int64_t delay = (int64_t)random_below(&seed, 10000) - 100;
		struct wt_npu_clock clock = wt_npu_clock_at(rate, anchor, base, delay, other);

		/* In units of 1 / (hz * other_hz) ns. */
		error = (wt_npu_time(&clock, anchor + ticks) - base) * hz * other_hz -
			(ticks * other_hz + delay * hz) * NS_PER_S;
		assert_true(2 * error <= hz * other_hz && 2 * error > -hz * other_hz);
	}
}

#define SPAN 4000

static int64_t paint(bool *covered, int64_t start, int64_t end)
{
	int64_t added = 0;

	for (; start < end; start++) {
		added += !covered[start];
		covered[start] = true;
	}
	return added;
}

static void intervals_may_come_in_any_order(void **state)
{
	for (uint64_t round = 1, seed = 9; round < 100; round++) {
		struct wt_npu_cover cover = { 0 };
		bool covered[SPAN] = { 0 };
		int64_t total = 0;

		for (int i = 0; i < 200; i++) {
			int64_t start = (int64_t)random_below(&seed, SPAN - 100);
			int64_t end = start + (int64_t)random_below(&seed, round);

			assert_ok(wt_npu_cover_add(&cover, start, end));
			total += paint(covered, start, end);
			assert_int_equal(wt_npu_cover_total(&cover), total);
		}
		free(cover.pieces.items);
	}
}

static void thinning_keeps_what_open_intervals_need(void **state)
{
	for (uint64_t round = 1, seed = 3; round < 200; round++) {
		struct wt_npu_cover cover = { 0 };
		bool covered[SPAN] = { 0 };
		int64_t open[3], total = 0;

		for (size_t i = 0; i < ARRAY_SIZE(open); i++)
			open[i] = (int64_t)(1000 * i + random_below(&seed, 1000));
		for (int64_t time = 0; time < SPAN - 20; time += 10) {
			int64_t end = time + (int64_t)random_below(&seed, 12);

			assert_ok(wt_npu_cover_add(&cover, time, end));
			total += paint(covered, time, end);
			if (cover.pieces.count == 16)
				wt_npu_cover_thin(&cover, open, ARRAY_SIZE(open));
			assert_true(cover.pieces.count < 16);
		}
		for (size_t i = ARRAY_SIZE(open); i--;) {
			assert_ok(wt_npu_cover_add(&cover, open[i], SPAN));
			total += paint(covered, open[i], SPAN);
			assert_int_equal(wt_npu_cover_total(&cover), total);
		}
		free(cover.pieces.items);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frequencies_are_read_exactly),
		cmocka_unit_test(times_are_within_half_a_nanosecond),
		cmocka_unit_test(intervals_may_come_in_any_order),
		cmocka_unit_test(thinning_keeps_what_open_intervals_need),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
