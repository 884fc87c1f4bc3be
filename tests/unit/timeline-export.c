// SPDX-License-Identifier: MIT
/* The engine, as the CSV and Paraver files show it; and Perfetto's reader on the third format. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "support/script.h"

static void expect_file(const char *path, bool has_header, const char *expected)
{
	char *text = read_text(path);

	assert_string_equal(has_header ? strchr(text, '\n') + 1 : text, expected);
	free(text);
}

static void expect_part(const char *path, const char *part)
{
	char *text = read_text(path);

	if (!strstr(text, part))
		fail_msg("%s lacks \"%s\": %s", path, part, text);
	free(text);
}

static void expect_csv(struct script *script, int64_t from, int64_t to, const char *expected)
{
	script_export(script, "csv", "out.csv", from, to);
	expect_file("out.csv", true, expected);
}

/* Checks the events of one row and type, which are given as "time:value ...". */
static void expect_events(const char *path, int row, int type, const char *expected)
{
	char *text = read_text(path), found[1024] = " ";

	for (const char *line = text; (line = strstr(line, "\n2:")); line++) {
		long numbers[8];
		char *at = (char *)line;

		for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
			numbers[i] = strtol(at + 1, &at, 10);
		if (numbers[4] == row && numbers[6] == type)
			sprintf(found + strlen(found), " %ld:%ld", numbers[5], numbers[7]);
	}
	assert_string_equal(found + 1 + !!found[1], expected);
	free(text);
}

static void tells_how_each_interval_ended(void **state)
{
	expect_csv(SCRIPT("1 push a; 2 push b; 3 drop; 4 mark m; 5 push p; 8 fold 3; 9 lost 4;"
			  "12 push c; 13 enter -7; 14 leave -7"),
		   0, 0,
		   "rank 0/11,b,2,1,calls,1,1,abandoned\n"
		   "rank 0/11,m,4,0,calls,1,1,instant\n"
		   "rank 0/11,p,5,3,calls,1,3,ended\n"
		   "rank 0/11,a,1,8,calls,0,1,lost\n"
		   "rank 0/11,Gap: records lost,9,3,Gaps,0,1,ended\n"
		   "rank 0/11,\"id -7\",13,1,id,0,1,ended\n"
		   "rank 0/11,c,12,,calls,0,1,unfinished\n");
}

static void shows_what_is_unknown(void **state)
{
	struct script *script = SCRIPT("1 push a; 2 forget; 3 pop a; 5 push b; 6 pop b");

	expect_csv(script, 0, 0,
		   "rank 0/11,a,1,1,calls,0,1,lost\n"
		   "rank 0/11,(unknown),2,3,calls,0,1,ended\n"
		   "rank 0/11,b,5,1,calls,0,1,ended\n");
	script_export(script, "paraver", "prv", 0, 0);
	expect_events("prv/thread.prv", 1, 20, "0:1 1:2147483647 4:2 5:0");
	expect_part("prv/thread.pcf", "\n2147483647 (unknown)\n");
}

static void keeps_names_as_text(void **state)
{
	struct script *script = SCRIPT("1 mark =1+1; 2 mark a,\"b\"; 3 mark x\ny\033[2J\xff");

	expect_csv(script, 0, 0,
		   "rank 0/11,'=1+1,1,0,calls,0,1,instant\n"
		   "rank 0/11,\"a,\"\"b\"\"\",2,0,calls,0,1,instant\n"
		   "rank 0/11,x\\ny\\x1b[2J\\xff,3,0,calls,0,1,instant\n");
	script_export(script, "paraver", "prv", 0, 0);
	expect_part("prv/thread.pcf", "\n3    x\\ny\\x1b[2J\\xff\n");
}

static void cuts_a_window_with_what_is_open(void **state)
{
	struct script *script =
		SCRIPT("100 run 0; 100 push a; 101 count 5; 102 push old; 104 pop old; 105 push b;"
		       "120 pop b; 125 push c; 130 mark late; 140 pop c; 150 pop a");

	expect_csv(script, 10, 30,
		   "rank 0/11,b,110,10,calls,1,1,ended\n"
		   "rank 0/11,c,125,5,calls,1,1,clipped\n"
		   "rank 0/11,a,110,20,calls,0,1,clipped\n"
		   "CPUs/CPU 0,rank 0/11,110,20,Running thread,0,1,clipped\n");
	script_export(script, "paraver", "prv", 10, 30);
	expect_part("prv/thread.prv", ":00000000000000000020_ns:");
	expect_events("prv/thread.prv", 1, 20, "0:3 10:1 15:4");
	expect_events("prv/cpu.prv", 1, 20, "0:3 10:1 15:4");
	expect_events("prv/cpu.prv", 1, 22, "0:5");
	/* No record falls into this one. */
	expect_csv(SCRIPT("0 push a; 50 pop a"), 10, 20, "rank 0/11,a,10,10,calls,0,1,clipped\n");
}

static int stop(const struct wavetap_input *input, void *context)
{
	return wavetap_input_records(input) ? -EINTR : 0;
}

static void leaves_nothing_after_a_failure(void **state)
{
	const struct wavetap_export_options late = { sizeof(late), .from_ns = 100 };
	struct wavetap_input *input = script_open(SCRIPT("0 push a; 50 pop a"));

	assert_fails(wavetap_export(input, "svg", "none", NULL), -EINVAL, "unknown format 'svg'");
	assert_fails(wavetap_export(input, "paraver", "none", &late), -ERANGE,
		     "lasts 0.000000050 s");
	wavetap_input_close(input);
	input = script_open(SCRIPT("0 push a; 50 pop a"));
	wavetap_input_set_progress(input, stop, NULL);
	assert_fails(wavetap_export(input, "paraver", "none", NULL), -EINTR, "was stopped");
	wavetap_input_close(input);
	assert_int_equal(access("none", F_OK), -1);
}

static void a_cpu_shows_its_one_running_thread(void **state)
{
	script_export(
		SCRIPT("0 run 0; 0 set busy; 1 push a; 2 count 8; 3 enter 5; 10 cool; 30 run 0;"
		       "50 pop a",
		       "15 push b; 20 run 0; 40 run 1"),
		"paraver", "prv", 0, 0);
	expect_events("prv/thread.prv", 1, 20, "1:1 10:0 30:1 50:0");
	expect_events("prv/thread.prv", 1, 22, "2:8");
	expect_events("prv/cpu.prv", 1, 1, "0:100 10:0 20:101 30:0 40:100");
	expect_events("prv/cpu.prv", 1, 2, "0:11 10:0 20:12 30:0 40:11");
	expect_events("prv/cpu.prv", 1, 3, "0:1 10:0 20:1 30:2 40:1");
	expect_events("prv/cpu.prv", 1, 20, "1:1 10:0 20:2 30:0 40:1 50:0");
	expect_events("prv/cpu.prv", 1, 23, "0:1 10:9 20:0 30:9 40:1");
	expect_events("prv/cpu.prv", 1, 24, "");
	expect_events("prv/cpu.prv", 2, 20, "40:2");
	expect_part("prv/cpu.row", "SIZE 2\nCPUs/CPU 0\nCPUs/CPU 1\n");
	expect_part("prv/cfg/cpu-20-calls.cfg", "window_filter_module evt_type 1 20\n");
}

static void overlapping_work_takes_the_lowest_free_row(void **state)
{
	char text[1024] = "";

	for (int i = 0; i < 12; i++)
		sprintf(text + strlen(text), "%d begin %d;", i, i);
	sprintf(text + strlen(text), "20 done 9; 21 done 2; 22 done 5; 30 begin 20; 31 begin 21");
	script_export(SCRIPT(text), "paraver", "prv", 0, 0);
	expect_events("prv/thread.prv", 3, 21, "2:3 21:0 30:13");
	expect_events("prv/thread.prv", 6, 21, "5:6 22:0 31:14");
	expect_part("prv/thread.prv", "):0000000000000000031_ns:0:1:1(12:1)\n2:");
	expect_part("prv/thread.row", "SIZE 12\nrank 0/11\nrank 0/11 #2\n");
}

static void an_arrow_is_a_message_in_paraver(void **state)
{
	struct script *script = SCRIPT("0 mark z; 5 send 7; 5 mark s", "9 receive 7; 9 mark r");

	script_export(script, "paraver", "prv", 0, 0);
	expect_part("prv/thread.prv", "\n3:0:1:1:1:5:5:0:1:1:2:9:9:512:7\n");
	script_export(script, "paraver", "prv", 6, 0);
	expect_file("prv/thread.prv", true, "2:0:1:1:2:3:20:3\n2:0:1:1:2:3:20:0\n");
}

static void a_stack_has_a_limit(void **state)
{
	struct wavetap_input *input = script_open(SCRIPT(""));
	const struct wt_layer_desc desc = { "deep", WT_LAYER_STACK };
	struct wt_lane *lane = wt_track_lane(wt_stream_track(input->streams.items[0]),
					     wt_timeline_layer(input->timeline, &desc));

	for (int value = 1; value <= WT_STACK_MAX; value++)
		assert_ok(wt_push_value(lane, value, value));
	assert_fails(wt_push_value(lane, 0, 1), -E2BIG, "65536");
	assert_true(wt_lane_holds(lane, 1));
	assert_int_equal(wt_pop_value(lane, 0, 1), -ENOENT);
	for (int value = WT_STACK_MAX; value; value--)
		assert_ok(wt_pop_value(lane, 0, value));
	assert_null(wt_lane_top(lane));
	wavetap_input_close(input);
}

/* Every kind of step, with many at the same time, and names beyond a length byte. */
static char *random_steps(uint64_t *seed)
{
	uint64_t time = 0, open[8], jobs = 0;
	size_t depth = 0, size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	for (int i = 0; i < 600; i++) {
		uint64_t choice = random_below(seed, 20), name = random_below(seed, 8);

		time += random_below(seed, 3) << random_below(seed, 4) * 5;
		fprintf(out, "%" PRIu64 " ", time);
		if (choice < 6 && depth < ARRAY_SIZE(open))
			fprintf(out, "push %0*d;", (int)(open[depth++] = name * 40), 1);
		else if (choice < 11 && depth)
			fprintf(out, "pop %0*d;", (int)open[--depth], 1);
		else if (choice == 11 && depth)
			fprintf(out, --depth % 2 ? "fold 3;" : "drop;");
		else if (choice == 12)
			fprintf(out, (depth = 0) + name % 2 ? "lost 2;" : "forget;");
		else if (choice < 17)
			fprintf(out, "%s %" PRIu64 ";",
				(jobs ^= 1 << name) >> name & 1 ? "begin" : "done", name);
		else
			fprintf(out, "%s %" PRIu64 ";",
				name % 2 ? "mark" :
				name % 4 ? "set" :
					   "run",
				name);
	}
	fclose(out);
	return text;
}

static char *deep_steps(void)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (int i = 0; i < 1000; i++)
		fprintf(out, "%d %s deep; %d mark m;", 20000 + i, i < 600 ? "push" : "pop",
			20000 + i);
	fclose(out);
	return text;
}

static void perfetto_reads_back_the_same(void **state)
{
	uint64_t seed = 11;
	char *streams[] = { random_steps(&seed), random_steps(&seed), random_steps(&seed),
			    deep_steps() };
	struct script script = {
		STREAMS(streams[0], streams[1], streams[2], streams[3],
			"20000 count -5; 20001 send 1; 20001 push from \"me\"; 20002 enter 70000",
			"20003 push to; 20009 receive 1; 20009 pop to"),
		.host_each = true,
	};
	char command[4096];
	int status;

	script_export(&script, "perfetto", "out.pftrace", 10000, 0);
	script_export(&script, "csv", "out.csv", 10000, 0);
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		free(streams[i]);
	snprintf(command, sizeof(command),
		 "\"$CHECKOUT/tests/check-perfetto\" out.pftrace out.csv \"%s\" >answer",

		 "select a.name || ' > ' || b.name || ', ' || "
		 "extract_arg(a.arg_set_id, 'debug.argument') || ', ' || "
		 "(select cast(value as int) from counter) || ', ' || "
		 "(select count(*) from process where name glob 'host*/rank *') "
		 "from flow join slice a on a.id = slice_out join slice b on b.id = slice_in");
	status = WEXITSTATUS(system(command));
	if (status == 77)
		skip();
	assert_int_equal(status, 0);
	expect_file("answer", false, "from \"me\" > to, from \"me\", -5, 6\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tells_how_each_interval_ended),
		cmocka_unit_test(shows_what_is_unknown),
		cmocka_unit_test(keeps_names_as_text),
		cmocka_unit_test(cuts_a_window_with_what_is_open),
		cmocka_unit_test(leaves_nothing_after_a_failure),
		cmocka_unit_test(a_cpu_shows_its_one_running_thread),
		cmocka_unit_test(overlapping_work_takes_the_lowest_free_row),
		cmocka_unit_test(an_arrow_is_a_message_in_paraver),
		cmocka_unit_test(a_stack_has_a_limit),
		cmocka_unit_test(perfetto_reads_back_the_same),
	};

	/* Tests start in the checkout. */
	if (setenv("CHECKOUT", getcwd((char[4096]){ 0 }, 4096) ?: ".", 1))
		return 1;
	return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
