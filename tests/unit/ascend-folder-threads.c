// SPDX-License-Identifier: MIT
/* A folder so large that other threads read it ahead and add it up. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <wavetap/ascend.h>

#include "support/test.h"
#include "util/json.h"

#define KERNELS 50000

static char folder[] = "/tmp/wavetap-test-XXXXXX";

static int make_folder(void **state)
{
	FILE *script;

	if (!mkdtemp(folder) || setenv("FOLDER", folder, true))
		return -1;
	/* NOLINTNEXTLINE(cert-env33-c): the command is a constant */
	script = popen("\"${BUILD:-build}/tests/programs/msprof-folder\" \"$FOLDER\" >/dev/null",
		       "w");
	if (!script)
		return -1;
	fprintf(script, "device 0 5 50; slice 1000000; load %d 8 1 1000\n", KERNELS);
	return pclose(script);
}

static int remove_folder(void **state)
{
	return remove_tree(folder);
}

static int64_t first_count(struct json_object *report, const char *list)
{
	return wt_json_int(json_object_array_get_idx(json_object_object_get(report, list), 0),
			   "count", 0);
}

static void report_counts_every_kernel(void **state)
{
	struct wavetap_input *input;
	struct json_object *report;
	char *text;

	assert_ok(wavetap_input_open(folder, &input));
	assert_ok(wavetap_report(input, 0, &text));
	report = json_tokener_parse(text);
	assert_int_equal(first_count(report, "kernels"), KERNELS);
	assert_int_equal(first_count(report, "states"), KERNELS);
	json_object_put(report);
	free(text);
	wavetap_input_close(input);
}

static int stop_midway(const struct wavetap_ascend_activity *activity, void *context)
{
	return ++*(int *)context == KERNELS / 2 ? -ECANCELED : 0;
}

static void a_caller_may_stop_during_a_read(void **state)
{
	struct wavetap_input *input;
	int seen = 0;

	assert_ok(wavetap_input_open(folder, &input));
	assert_int_equal(wavetap_ascend_read(input, stop_midway, &seen), -ECANCELED);
	wavetap_input_close(input);
	assert_int_equal(seen, KERNELS / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(report_counts_every_kernel),
		cmocka_unit_test(a_caller_may_stop_during_a_read),
	};

	return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
