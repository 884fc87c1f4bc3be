// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "report/histogram.h"
#include "support/script.h"

/* Pairs of a JSON pointer and what it must lead to. */
#define expect_report(script, flags, ...) check_report(script, flags, STREAMS(__VA_ARGS__))

static void check_report(struct script *script, unsigned int flags, const char *const *pairs)
{
	struct json_object *report = script_report(script, flags);

	for (; *pairs; pairs += 2)
		if (strcmp(json_at(report, pairs[0]), pairs[1]) != 0)
			fail_msg("%s is %s, not %s", pairs[0], json_at(report, pairs[0]), pairs[1]);
	json_object_put(report);
}

/* clang-format off */

static void adds_up_total_and_self_time(void **state)
{
	expect_report(SCRIPT("100 push a; 110 push b; 130 pop b; 135 mark m; 140 push b; 150 pop b;"
			     "200 pop a"), 0,
		"/records", "7", "/lost", "0", "/duration_ns", "100", "/start_ns", "100",
		"/states/0/name", "a", "/states/0/total_ns", "100", "/states/0/self_ns", "70",
		"/states/1/name", "b", "/states/1/count", "2", "/states/1/total_ns", "30",
		"/states/1/min_ns", "10", "/states/1/p50_ns", "10", "/states/1/max_ns", "20",
		"/states/2/name", "m", "/states/2/count", "1", "/states/2/total_ns", "0",
		"/states/2/p50_ns", "null", "/tracks/0/busy_ns", "100",
		"/longest/1/name", "b", "/longest/1/at_ns", "10", "/longest/1/duration_ns", "20");
}

static void counts_folded_calls_in_full(void **state)
{
	expect_report(SCRIPT("0 push poll; 500 fold 10; 600 push poll; 660 pop poll"), 0,
		"/states/0/count", "11", "/states/0/total_ns", "560", "/states/0/p50_ns", "50",
		"/longest/0/duration_ns", "60");
}

static void says_what_never_finished_and_where(void **state)
{
	expect_report(SCRIPT("0 set idle; 1 push a; 2 pop a", "5 push a; 7 push b; 20 end"), 0,
		"/unfinished_count", "2", "/states/0/count", "2", "/states/0/unfinished", "1",
		"/unfinished/0/name", "a", "/unfinished/0/track", "rank 1/12",
		"/unfinished/1/name", "b", "/unfinished/1/at_ns", "7",
		"/unfinished/1/duration_ns", "13",
		"/states/2/name", "idle", "/states/2/unfinished", "0", "/longest/0/name", "a");
}

static void tells_gaps_from_stalls(void **state)
{
	expect_report(SCRIPT("0 push a; 10 stall; 15 resume; 20 lost 7; 50 context b; 60 pop b"), 0,
		"/records", "2", "/lost", "7", "/stalled_on_recorder_ns", "5", "/gap_count", "1",
		"/gaps/0/cause", "lost", "/gaps/0/at_ns", "20", "/gaps/0/duration_ns", "30",
		"/states/0/total_ns", "20", "/states/0/end_lost", "1", "/unfinished_count", "0",
		"/states/1/name", "b", "/states/2", "(missing)", "/damaged", "false");
}

static void compares_ranks(void **state)
{
	expect_report(SCRIPT("0 push wait; 10 pop wait", "0 push wait; 80 pop wait",
			     "0 push sum; 3 pop sum; 100 end"), 0,
		"/states/0/count", "2", "/ranks/1/rank", "1", "/ranks/1/busy_ns", "80",
		"/ranks/1/share_percent", "80.0", "/ranks/2/states/0/name", "sum",
		"/imbalance/0/name", "wait", "/imbalance/0/min_ns", "0",
		"/imbalance/0/mean_ns", "30", "/imbalance/0/max_ns", "80",
		"/imbalance/0/max_rank", "1", "/imbalance/0/over_mean_percent", "166.7");
}

static void sums_the_threads_of_a_rank(void **state)
{
	struct script *script = SCRIPT("0 push a; 10 pop a", "0 push a; 40 pop a");

	script->one_process = true;
	expect_report(script, 0,
		"/ranks/0/count", "2", "/ranks/0/busy_ns", "50", "/ranks/0/share_percent", "62.5",
		"/ranks/1", "(missing)", "/tracks/0/track", "rank 0/12", "/imbalance/0", "(missing)");
}

static void counts_overlapping_work_once_as_busy(void **state)
{
	expect_report(SCRIPT("0 begin 1; 10 begin 2; 20 done 1; 30 done 2; 50 begin 1; 55 done 1"), 0,
		"/states/0/total_ns", "25", "/states/1/total_ns", "20", "/tracks/0/busy_ns", "35");
}

static void sums_counters_numbers_and_cpus(void **state)
{
	expect_report(SCRIPT("0 run 3; 1 count -4; 2 count 10; 3 count 0; 4 enter 77; 6 leave 77;"
			     "7 enter 78; 8 leave 78; 9 cool; 20 end"), 0,
		"/counters/0/samples", "3", "/counters/0/min", "-4", "/counters/0/mean", "2.0",
		"/counters/0/max", "10", "/counters/0/last", "0",
		"/states/0/name", "id", "/states/0/count", "2", "/states/1", "(missing)",
		"/longest/0/value", "77",
		"/running_threads/0/thread", "rank 0/11", "/running_threads/0/total_ns", "9");
}

static void cuts_only_the_brief_form(void **state)
{
	char text[1024] = "";

	for (int i = 0; i < 30; i++)
		sprintf(text + strlen(text), "%d mark m%d;", i, 10 + i);
	expect_report(SCRIPT(text), WAVETAP_REPORT_BRIEF,
		"/states/19/name", "m29", "/states/20", "... and 10 more; --all shows them");
	expect_report(SCRIPT(text), WAVETAP_REPORT_BRIEF | WAVETAP_REPORT_ALL_ROWS,
		"/states/29/name", "m39", "/states/29/p90_ns", "(missing)");
	expect_report(SCRIPT(text), 0, "/states/29/name", "m39", "/tracks/0/states/29/count", "1");
}

/* clang-format on */

static void leads_with_a_verdict(void **state)
{
	struct json_object *report =
		script_report(&(struct script){ STREAMS("1 mark a"), .verdict = "hung" }, 0);

	assert_ptr_equal(strstr(json_at(report, ""), "{ \"verdict\": \"hung\""),
			 json_at(report, ""));
	json_object_put(report);
	expect_report(SCRIPT("1 mark a"), 0, "/verdict", "(missing)");
	expect_report(SCRIPT(""), 0, "/records", "0", "/notes/0", "the trace holds no records");
}

static void does_not_depend_on_the_order_of_reading(void **state)
{
	struct script *script = SCRIPT(
		"3 push a; 9 run 0; 11 push b; 17 pop b; 18 lost 2; 30 push c; 31 cool; 47 pop c",
		"1 push b; 4 pop b; 5 stall; 6 resume; 19 push a; 40 run 0; 41 cool; 90 end");
	struct json_object *merged = script_report(script, 0);

	for (int i = 0; i < 8; i++) {
		struct json_object *other;

		script->order = i % 2 ? SCRIPT_AHEAD : SCRIPT_INDEPENDENT;
		script->batch = i / 2;
		other = script_report(script, 0);
		assert_string_equal(json_at(other, ""), json_at(merged, ""));
		json_object_put(other);
	}
	json_object_put(merged);
}

static int by_value(const void *a, const void *b)
{
	return WT_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void check_percentiles(size_t count)
{
	uint64_t seed = count, values[1000];
	struct wt_histogram histogram = { 0 };

	for (size_t i = 0; i < count; i++) {
		values[i] = random_below(&seed, UINT32_MAX) << 32 >> random_below(&seed, 64);
		assert_ok(wt_histogram_add(&histogram, values[i], 1));
	}
	qsort(values, count, sizeof(*values), by_value);
	for (unsigned int percent = 1; percent <= 100; percent++) {
		uint64_t exact = values[howmany(count * percent, 100) - 1];
		uint64_t found = wt_histogram_percentile(&histogram, percent);

		assert_true(MAX(exact, found) - MIN(exact, found) <= exact / 64);
	}
	free(histogram.counts);
}

static void percentiles_are_close(void **state)
{
	for (size_t count = 1; count <= 2 * WT_HISTOGRAM_FEW; count++)
		check_percentiles(count);
	check_percentiles(1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(adds_up_total_and_self_time),
		cmocka_unit_test(counts_folded_calls_in_full),
		cmocka_unit_test(says_what_never_finished_and_where),
		cmocka_unit_test(tells_gaps_from_stalls),
		cmocka_unit_test(compares_ranks),
		cmocka_unit_test(sums_the_threads_of_a_rank),
		cmocka_unit_test(counts_overlapping_work_once_as_busy),
		cmocka_unit_test(sums_counters_numbers_and_cpus),
		cmocka_unit_test(cuts_only_the_brief_form),
		cmocka_unit_test(leads_with_a_verdict),
		cmocka_unit_test(does_not_depend_on_the_order_of_reading),
		cmocka_unit_test(percentiles_are_close),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
