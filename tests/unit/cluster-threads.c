// SPDX-License-Identifier: MIT
/* The threads that read a job: the workers themselves, and each use of them. */
#include <ftw.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <wavetap/input.h>

#include "support/test.h"
#include "util/json.h"
#include "util/workers.h"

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

/* Six ranks of two chunks each, one of them with a gap. */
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

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

static int remove_job(void **state)
{
	return nftw(folder, remove_one, 2, FTW_DEPTH | FTW_PHYS);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_task_runs_once),
		cmocka_unit_test(report_matches_every_message),
		cmocka_unit_test(export_writes_every_row),
	};

	return cmocka_run_group_tests(tests, make_job, remove_job);
}
