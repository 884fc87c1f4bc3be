// SPDX-License-Identifier: MIT
/* The merge, its problems, and `dump`, which shows what it gives. */
#include <inttypes.h>
#include <stdio.h>

#include "util/writer.h"
#include "support/script.h"

#define STEPS 40

static void expect_dump(struct script *script, unsigned int flags, const char *expected)
{
	char *text = script_dump(script, flags);

	assert_string_equal(text, expected);
	free(text);
}

/* Short steps of time, so that many are equal. Each mark is named after its place. */
static char *random_marks(uint64_t *seed, size_t stream)
{
	uint64_t time = random_below(seed, 30);
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (size_t i = 0; i < STEPS; i++, time += random_below(seed, 4))
		fprintf(out, "%" PRIu64 " mark %zu;", time, stream * STEPS + i);
	fclose(out);
	return text;
}

static void check_merge(uint64_t *seed, size_t count)
{
	char **streams = calloc(count + 1, sizeof(*streams)), *text;
	struct script script = { (const char *const *)streams, random_below(seed, 6) };
	struct json_object *dump, *records;
	int64_t last_time = -1, last_place = -1;

	assert_non_null(streams);
	for (size_t i = 0; i < count; i++)
		streams[i] = random_marks(seed, i);
	text = script_dump(&script, WAVETAP_DUMP_JSON);
	dump = json_tokener_parse(text);
	records = json_object_object_get(dump, "records");
	assert_int_equal(json_object_array_length(records), count * STEPS);
	for (size_t i = 0; i < count * STEPS; i++) {
		struct json_object *record = json_object_array_get_idx(records, i);
		int64_t time = wt_json_int(record, "time_ns", -1);
		int64_t place = strtol(json_at(record, "/fields/argument"), NULL, 10);

		assert_true(time > last_time || (time == last_time && place > last_place));
		last_time = time;
		last_place = place;
	}
	json_object_put(dump);
	free(text);
	while (count)
		free(streams[--count]);
	free(streams);
}

static void merges_by_time_and_then_by_stream(void **state)
{
	uint64_t seed = 1;

	for (size_t count = 1; count < 20; count++)
		check_merge(&seed, count);
	check_merge(&seed, 515);
}

static void merges_times_that_are_years_apart(void **state)
{
	expect_dump(SCRIPT("-4000000000000000000 mark a; 4000000000000000002 mark d",
			   "4000000000000000001 mark c", "", "0 mark b",
			   "4000000000000000002 mark e"),
		    0,
		    "   0.000000000  rank 0/11  steps  mark argument=\"a\"\n"
		    "4000000000.000000000  rank 3/14  steps  mark argument=\"b\"\n"
		    "8000000000.000000001  rank 1/12  steps  mark argument=\"c\"\n"
		    "8000000000.000000002  rank 0/11  steps  mark argument=\"d\"\n"
		    "8000000000.000000002  rank 4/15  steps  mark argument=\"e\"\n");
}

static void starts_streams_only_when_they_are_due(void **state)
{
	struct script *script = SCRIPT("30 mark c; 35 mark c", "1 mark a; 5 mark a", "10 mark b");

	json_object_put(script_report(script, 0));
	assert_int_equal(script->most_open_streams, 1);
}

static void reads_independent_streams_one_by_one(void **state)
{
	struct script *script = SCRIPT("1 mark a; 9 mark a", "2 mark a; 8 mark a", "3 mark a");

	json_object_put(script_report(script, 0));
	assert_int_equal(script->most_open_streams, 3);
	script->most_open_streams = 0;
	script->order = SCRIPT_INDEPENDENT;
	json_object_put(script_report(script, 0));
	assert_int_equal(script->most_open_streams, 1);
}

static void dumps_gaps_but_no_context(void **state)
{
	expect_dump(SCRIPT("5 context a; 7 mark b; 8 lost 3; 1000000009 mark c"), 0,
		    "   0.000000002  rank 0/11  steps  mark argument=\"b\"\n"
		    "   0.000000003  rank 0/11  steps  (gap) cause=\"lost\" lost=3\n"
		    "   1.000000004  rank 0/11  steps  (gap ends)\n"
		    "   1.000000004  rank 0/11  steps  mark argument=\"c\"\n");
}

static void dumps_text_as_text(void **state)
{
	struct script *script = SCRIPT("-3 mark a\"\\\n\033\xc2\x9b\xff\xc3\xa9");

	expect_dump(script, 0,
		    "   0.000000000  rank 0/11  steps  mark "
		    "argument=\"a\\\"\\\\\\n\\x1b\\xc2\\x9b\\xff\xc3\xa9\"\n");
	expect_dump(script, WAVETAP_DUMP_JSON,
		    "{\"records\": [\n"
		    "{\"time_ns\": -3, \"track\": \"rank 0/11\", \"channel\": \"steps\", "
		    "\"name\": \"mark\", \"fields\": "
		    "{\"argument\": \"a\\\"\\\\\\u000a\\u001b\\u009b\\ufffd\xc3\xa9\"}}\n"
		    "], \"lost\": 0, \"damaged\": false}\n");
}

static void quotes_a_special_byte_at_any_place(void **state)
{
	char text[100], quoted[sizeof(text) * WT_QUOTED_GROWTH];

	for (size_t size = 1; size < sizeof(text); size++) {
		for (size_t at = 0; at <= size; at++) {
			for (size_t i = 0; i < size; i++)
				text[i] = (char)('a' + i % 26);
			text[at] = "\"\\\n\t"[size % 4];
			assert_int_equal(wt_put_quoted(quoted, text, size, false) - quoted,
					 size + (at < size));
			assert_memory_equal(quoted, text, at);
		}
	}
}

static void keeps_a_bounded_list_of_problems(void **state)
{
	struct wavetap_input *input = script_open(SCRIPT("1 mark a"));

	wt_input_warn(input, "odd");
	assert_false(wavetap_input_is_damaged(input));
	for (int i = 0; i < 1000; i++) {
		wt_input_damage(input, "fault %d", i);
		wt_input_note(input, "once");
	}
	assert_true(wavetap_input_is_damaged(input));
	assert_string_equal(wavetap_input_problem(input, 99), "fault 99");
	assert_string_equal(wavetap_input_problem(input, 100), "and 900 more");
	assert_string_equal(wavetap_input_problem(input, 101), "odd");
	assert_null(wavetap_input_problem(input, 102));
	assert_string_equal(wavetap_input_note(input, 0), "once");
	assert_null(wavetap_input_note(input, 1));
	wavetap_input_close(input);
}

static void gives_up_a_stream_whose_time_is_absurd(void **state)
{
	struct script *script = SCRIPT("1 mark a; 9223372036854775807 mark b", "4 mark c");
	struct json_object *report;

	script->batch = 1;
	report = script_report(script, 0);
	assert_string_equal(json_at(report, "/records"), "2");
	assert_string_equal(json_at(report, "/duration_ns"), "3");
	assert_non_null(strstr(json_at(report, "/problems/0"), "the time is out of range"));
	json_object_put(report);
}

static void fails_if_nothing_is_usable(void **state)
{
	struct wavetap_input *input = script_open(SCRIPT("1 damaged 0"));
	char *json = NULL;

	assert_fails(wavetap_report(input, 0, &json), -EBADMSG, "nothing in script is usable");
	assert_fails(wavetap_report(input, 0, &json), -EALREADY, "open it again");
	assert_null(json);
	wavetap_input_close(input);
}

static void writes_numbers_like_printf(void **state)
{
	struct wt_time_text cache = { 0 };
	char ours[2 * WT_NUMBER_ROOM], theirs[2 * WT_NUMBER_ROOM];
	uint64_t seed = 7, power = 1;

	for (int i = 0; i < 100000; i++) {
		uint64_t value = random_below(&seed, UINT32_MAX) << 32 >> i % 64;

		/* The first ones lie around the powers of ten. */
		if (i < 60)
			value = (power *= i && i % 3 == 0 ? 10 : 1) + i % 3 - 1;
		*wt_put_uint(ours, value) = '\0';
		snprintf(theirs, sizeof(theirs), "%" PRIu64, value);
		assert_string_equal(ours, theirs);
		*wt_put_small(ours, i - 10) = '\0';
		snprintf(theirs, sizeof(theirs), "%d", i - 10);
		assert_string_equal(ours, theirs);
		*wt_put_hex(ours, value) = '\0';
		snprintf(theirs, sizeof(theirs), "0x%" PRIx64, value);
		assert_string_equal(ours, theirs);
		for (int twice = 0; twice < 2; twice++, value += 40000000) {
			*wt_put_time(ours, &cache, (int64_t)value) = '\0';
			snprintf(theirs, sizeof(theirs), "%" PRId64, (int64_t)value);
			assert_string_equal(ours, theirs);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(merges_by_time_and_then_by_stream),
		cmocka_unit_test(merges_times_that_are_years_apart),
		cmocka_unit_test(starts_streams_only_when_they_are_due),
		cmocka_unit_test(reads_independent_streams_one_by_one),
		cmocka_unit_test(dumps_gaps_but_no_context),
		cmocka_unit_test(dumps_text_as_text),
		cmocka_unit_test(quotes_a_special_byte_at_any_place),
		cmocka_unit_test(keeps_a_bounded_list_of_problems),
		cmocka_unit_test(gives_up_a_stream_whose_time_is_absurd),
		cmocka_unit_test(fails_if_nothing_is_usable),
		cmocka_unit_test(writes_numbers_like_printf),
	};

	return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
