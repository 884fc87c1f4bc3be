// SPDX-License-Identifier: MIT
/* The threads that read a job: the workers themselves, and each use of them. */
#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <wavetap/input.h>

#include "support/test.h"
#include "util/conveyor.h"
#include "util/json.h"

#define TASKS 5

struct counting {
	struct wt_task task;
	uint64_t runs;
};

static char folder[] = "/tmp/wavetap-test-XXXXXX";

static void count_run(struct wt_task *task)
{
	container_of(task, struct counting, task)->runs++;
}

static void each_task_runs_once(void **state)
{
	for (size_t limit = 0; limit < 3; limit++) {
		struct counting tasks[TASKS] = { 0 };
		uint64_t submitted[TASKS] = { 0 }, seed = limit + 1;
		struct wt_workers workers;

		wt_workers_init(&workers, limit);
		for (int round = 0; round < 2000; round++) {
			size_t i = random_below(&seed, TASKS);

			wt_task_finish(&workers, &tasks[i].task);
			assert_int_equal(tasks[i].runs, submitted[i]++);
			tasks[i].task.run = count_run;
			wt_task_submit(&workers, &tasks[i].task);
		}
		wt_workers_release(&workers);
	}
}

struct numbers {
	struct wt_conveyor conveyor;
	uint64_t slots[WT_CONVEYOR_SLOTS], consumed;
};

#define FAILING_BLOCK 5000

static int take_number(struct wt_conveyor *conveyor, size_t slot)
{
	struct numbers *numbers = container_of(conveyor, struct numbers, conveyor);

	if (numbers->slots[slot] != numbers->consumed)
		return -EILSEQ;
	return numbers->consumed++ == FAILING_BLOCK ? -EIO : 0;
}

static void a_conveyor_keeps_order_and_stops_at_a_failure(void **state)
{
	for (size_t limit = 0; limit < 3; limit++) {
		struct wt_workers workers;
		struct numbers numbers = { { &workers, take_number } };

		wt_workers_init(&workers, limit);
		for (uint64_t i = 0; i < FAILING_BLOCK + 100; i++) {
			int err;

			numbers.slots[wt_conveyor_slot(&numbers.conveyor)] = i;
			err = wt_conveyor_pass(&numbers.conveyor);
			assert_true(!err || i >= FAILING_BLOCK);
		}
		assert_int_equal(wt_conveyor_drain(&numbers.conveyor), -EIO);
		assert_int_equal(numbers.consumed, FAILING_BLOCK + 1);
		wt_workers_release(&workers);
	}
}

/* Six ranks of several chunks each, one of them with a gap. */
static int make_job(void **state)
{
	char program[PATH_MAX];
	const char *const words[] = {
		getenv("TEST_EMULATOR"), program, folder, "6", "2500", "1", NULL
	};
	const char *const *command = words[0] ? words : words + 1;
	int status = -1;
	pid_t child;

	snprintf(program, sizeof(program), "%s/tests/generators/make-job",
		 getenv("BUILD") ?: "build");
	if (mkdtemp(folder) &&
	    !posix_spawnp(&child, command[0], NULL, NULL, (char *const *)command, environ))
		waitpid(child, &status, 0);
	return status;
}

static int remove_job(void **state)
{
	return remove_tree(folder);
}

static void report_matches_every_message(void **state)
{
	struct wavetap_input *input;
	struct json_object *report;
	char *text;

	assert_ok(wavetap_input_open(folder, &input));
	assert_ok(wavetap_report(input, 0, &text));
	report = json_tokener_parse(text);
	assert_int_equal(wt_json_int(json_object_object_get(report, "messages"), "matched", 0),
			 6 * 2500 * 2 - 4);
	json_object_put(report);
	free(text);
	wavetap_input_close(input);
}

static void export_writes_every_row(void **state)
{
	struct wavetap_input *input;
	char path[PATH_MAX], line[256];
	int rows = -1;
	FILE *csv;

	snprintf(path, sizeof(path), "%s/.csv", folder);
	assert_ok(wavetap_input_open(folder, &input));
	assert_ok(wavetap_export(input, "csv", path, NULL));
	wavetap_input_close(input);
	csv = fopen(path, "r");
	assert_non_null(csv);
	while (fgets(line, sizeof(line), csv))
		rows += rows < 0 || strstr(line, ",MPI_");
	fclose(csv);
	assert_int_equal(rows, 6 * (2500 * 6 + 2) - 6);
}

static void paraver_gets_every_arrow(void **state)
{
	struct wavetap_input *input;
	char path[PATH_MAX], line[256];
	int arrows = 0;
	FILE *events;

	snprintf(path, sizeof(path), "%s/.paraver", folder);
	assert_ok(wavetap_input_open(folder, &input));
	assert_ok(wavetap_export(input, "paraver", path, NULL));
	wavetap_input_close(input);
	snprintf(path, sizeof(path), "%s/.paraver/thread.prv", folder);
	events = fopen(path, "r");
	assert_non_null(events);
	while (fgets(line, sizeof(line), events))
		arrows += line[0] == '3';
	fclose(events);
	assert_int_equal(arrows, 6 * 2500 * 2 - 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_task_runs_once),
		cmocka_unit_test(a_conveyor_keeps_order_and_stops_at_a_failure),
		cmocka_unit_test(paraver_gets_every_arrow),
		cmocka_unit_test(report_matches_every_message),
		cmocka_unit_test(export_writes_every_row),
	};

	return cmocka_run_group_tests(tests, make_job, remove_job);
}
