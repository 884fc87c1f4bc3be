// SPDX-License-Identifier: MIT
/* The provider on the stand-in driver: what a reader can count on when the driver misbehaves. */
#include <errno.h>
#include <pthread.h>

#include "mocks/cann.h"
#include "support/rig.h"

#define SCRATCH_TEMPLATE "/tmp/wavetap-npus-XXXXXX"
#define TASK_TICKS	 500

struct profiler {
	struct wavetap_reader *reader;
	struct wavetap_ascend_live *live;
	unsigned int kernels, unfinished;
	int64_t total_ns;
	int result; /* for the handler to return */
};

static char scratch[sizeof(SCRATCH_TEMPLATE)];

static void write_file(const char *name, int flags, const void *data, size_t size)
{
	int fd = open_file(O_WRONLY | O_CREAT | flags, "%s", name);

	assert_int_equal(write(fd, data, size), size);
	close(fd);
}

static void set(const char *name, const char *text)
{
	write_file(name, O_TRUNC, text, strlen(text));
}

/* @count tasks, less the last @cut bytes. */
static void log_tasks(const char *name, unsigned int count, size_t size, size_t cut)
{
	static unsigned int sequence;
	uint8_t *records = calloc(2 * (size_t)count, size);
	uint64_t counter = counter_now(size == 32 ? 15 : 5);

	assert_non_null(records);
	for (size_t i = 0; i < 2 * (size_t)count; i++) {
		put(records, i * size, 4, 0x6bd30000 | sequence++ % 16 << 6 | i % 2);
		put(records, i * size + 4, 4, 1 | i / 2 << 16);
		put(records, i * size + 8, 8, counter + i * TASK_TICKS);
	}
	write_file(name, O_APPEND, records, 2 * size * count - cut);
	free(records);
}

static const char *calls(void)
{
	static char text[8192];
	int fd = open_file(O_RDONLY | O_CREAT, "calls");
	ssize_t size = read(fd, text, sizeof(text) - 1);

	text[MAX(size, 0)] = '\0';
	close(fd);
	return text;
}

static int count_threads(void)
{
	char line[256];
	FILE *status = fopen("/proc/self/status", "r");
	int count = 0;

	assert_non_null(status);
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "Threads:", 8))
			count = (int)strtol(line + 8, NULL, 10);
	fclose(status);
	return count;
}

static int count_kernel(const struct wavetap_ascend_activity *activity, void *context)
{
	struct profiler *profiler = context;

	if (activity->status == WAVETAP_ASCEND_ENDED) {
		profiler->kernels++;
		profiler->total_ns += activity->duration_ns;
	} else {
		profiler->unfinished++;
	}
	return profiler->result;
}

static void open_profiler(struct profiler *profiler)
{
	const struct wavetap_reader_options options = { sizeof(options),
							.timeout_ms = PATIENCE_MS };

	*profiler = (struct profiler){ 0 };
	assert_ok(wavetap_ascend_open(count_kernel, profiler, &profiler->live));
	assert_ok(wavetap_reader_open(&options, wavetap_ascend_consume, profiler->live,
				      &profiler->reader));
}

static void close_profiler(struct profiler *profiler)
{
	wavetap_reader_close(profiler->reader);
	wavetap_ascend_close(profiler->live);
}

static struct profiler a, b;

#define enable(profiler, kind)	wavetap_enable((profiler).reader, "npu0", kind)
#define disable(profiler, kind) wavetap_disable((profiler).reader, "npu0", kind)
#define flush(profiler)		wavetap_flush((profiler).reader, PATIENCE_MS)

static int set_up(void **state)
{
	char home[PATH_MAX];

	snprintf(home, sizeof(home), "%s/tests/cann", getenv("BUILD") ?: "build");
	memcpy(scratch, SCRATCH_TEMPLATE, sizeof(scratch));
	assert_non_null(mkdtemp(scratch));
	setenv("ASCEND_HOME_PATH", home, true);
	setenv("STAND_IN", scratch, true);
	set("chips", "5 15");
	assert_ok(wavetap_init());
	open_profiler(&a);
	open_profiler(&b);
	return 0;
}

static int tear_down(void **state)
{
	close_profiler(&a);
	close_profiler(&b);
	assert_ok(wavetap_shutdown());
	return remove_tree(scratch);
}

static void a_refused_start_gives_the_drivers_error(void **state)
{
	set("fail-start", "40");
	assert_fails(enable(a, "kernel"), -ENOMEM, "channel 50 of NPU 0: the driver says 40");
	set("fail-start", "-10");
	assert_fails(enable(a, "kernel"), -ENOSPC, "out of sub-channels");
	set("fail-start", "30");
	assert_fails(enable(a, "kernel"), -EBUSY, "another profiler");
}

static void a_missing_channel_is_its_own_error(void **state)
{
	set("missing-channel", "50");
	assert_fails(enable(a, "communication"), -ENXIO, "NPU 0 has no channel 50");
	assert_ok(enable(a, "marker"));
	set("channel-count", "161");
	assert_fails(wavetap_enable(a.reader, "npu1", "marker"), -EPROTO, "161 channels");
}

static void a_failed_start_is_undone_and_tried_again(void **state)
{
	set("fail-start", "-1 44");
	assert_fails(enable(a, "communication"), -EIO, "channel 44");
	assert_eventually(!strcmp(calls(), "start 0 50\nstop 0 50\n"));
	set("fail-start", "0");
	set("calls", "");
	assert_ok(enable(b, "marker"));
	assert_ok(disable(b, "marker"));
	assert_string_equal(calls(), "start 0 44\nstop 0 44\n");
}

static void *churn(void *argument)
{
	struct profiler *profiler = argument;

	for (int round = 0; round < 10; round++)
		if (enable(*profiler, "kernel") || flush(*profiler) || disable(*profiler, "kernel"))
			return profiler;
	return NULL;
}

/* A flush of a channel whose start has not finished, or that a stop has overtaken, would fail. */
static void starts_stops_and_flushes_take_turns(void **state)
{
	pthread_t other;
	void *failure;

	set("slow-start-us", "2000");
	assert_int_equal(pthread_create(&other, NULL, churn, &b), 0);
	assert_null(churn(&a));
	pthread_join(other, &failure);
	assert_null(failure);
	assert_null(strstr(calls(), "refused"));
}

static void an_unmatched_release_changes_nothing(void **state)
{
	assert_ok(enable(a, "kernel"));
	assert_fails(disable(b, "kernel"), -EINVAL, "not enabled");
	assert_fails(disable(a, "marker"), -EINVAL, "not enabled");
	assert_string_equal(calls(), "start 0 50\n");
}

static void a_failed_stop_is_reported_and_leaves_the_channel_free(void **state)
{
	assert_ok(enable(a, "kernel"));
	set("fail-stop", "-1");
	assert_fails(disable(a, "kernel"), -EIO, "cannot stop channel 50 of NPU 0");
	assert_fails(disable(a, "kernel"), -EINVAL, "not enabled");
	set("fail-stop", "0");
	assert_ok(enable(b, "kernel"));
	log_tasks("npu0.50", 3, 64, 0);
	assert_ok(flush(b));
	assert_int_equal(a.kernels * 10 + b.kernels, 3);
}

static void a_start_after_a_stop_works_with_no_thread_for_each_reader(void **state)
{
	struct profiler many[20];
	int threads;

	for (unsigned int round = 1; round <= 3; round++) {
		assert_ok(enable(a, "kernel"));
		log_tasks("npu0.50", 5, 64, 0);
		assert_ok(disable(a, "kernel"));
		assert_int_equal(a.kernels, 5 * round);
	}
	threads = count_threads();
	for (size_t i = 0; i < ARRAY_SIZE(many); i++) {
		open_profiler(&many[i]);
		assert_ok(enable(many[i], "kernel"));
	}
	assert_true(count_threads() <= threads);
	for (size_t i = 0; i < ARRAY_SIZE(many); i++)
		close_profiler(&many[i]);
}

static void the_last_release_stops_the_channel(void **state)
{
	assert_ok(enable(a, "marker"));
	assert_ok(enable(a, "hccl"));
	assert_ok(enable(b, "marker"));
	assert_ok(disable(a, "marker"));
	assert_ok(disable(b, "marker"));
	assert_string_equal(calls(), "start 0 44\n");
	assert_ok(disable(a, "hccl"));
	assert_string_equal(calls(), "start 0 44\nstop 0 44\n");
}

static void a_reader_that_goes_away_releases_the_channel(void **state)
{
	assert_ok(enable(a, "kernel"));
	close_profiler(&a);
	open_profiler(&a);
	assert_eventually(strstr(calls(), "stop 0 50"));
}

static void a_flush_that_times_out_says_what_is_owed(void **state)
{
	assert_ok(enable(a, "kernel"));
	set("piece", "1");
	set("slow-read-us", "2000");
	log_tasks("npu0.50", 1000, 64, 0);
	/* On a loaded machine the provider's answer may come too late for the reader. */
	assert_eventually(wavetap_flush(a.reader, 100) == -ETIMEDOUT &&
			  wavetap_reader_owed(a.reader));
	assert_in_range(wavetap_reader_owed(a.reader), 64000, 128000);
	set("slow-read-us", "0");
	set("piece", "9999");
	assert_ok(flush(a));
	assert_int_equal(a.kernels, 1000);
}

static void a_flush_brings_what_the_device_holds(void **state)
{
	set("hold", "100000");
	assert_ok(enable(a, "kernel"));
	log_tasks("npu0.50", 7, 64, 0);
	set("fail-flush", "0xfffe");
	assert_ok(flush(a));
	assert_int_equal(a.kernels, 0);
	set("fail-flush", "-1");
	assert_fails(flush(a), -EIO, "cannot flush channel 50");
	set("fail-flush", "0");
	assert_ok(flush(a));
	assert_int_equal(a.kernels, 7);
}

static void the_tail_is_read_during_the_stop(void **state)
{
	assert_ok(enable(a, "kernel"));
	log_tasks("npu0.50.tail", 50, 64, 9);
	assert_ok(disable(a, "kernel"));
	assert_int_equal(a.kernels, 49);
	assert_int_equal(a.unfinished, 1);
	assert_int_equal(wavetap_input_lost(wavetap_ascend_input(a.live)), 1);
}

static void readers_share_devices_of_different_chips(void **state)
{
	assert_ok(wavetap_enable(a.reader, NULL, "kernel"));
	assert_ok(wavetap_enable(b.reader, NULL, "kernel"));
	log_tasks("npu0.50", 30, 64, 0);
	log_tasks("npu1.50", 40, 32, 0);
	/* No flush: the poller brings them. */
	assert_eventually(!wavetap_read(a.reader) && !wavetap_read(b.reader) &&
			  a.kernels + b.kernels == 140);
	assert_int_equal(a.total_ns, TASK_TICKS * (30 * 20 + 40 * 10));
	assert_int_equal(b.total_ns, a.total_ns);
}

static void a_frequency_that_is_not_told_is_assumed_or_refused(void **state)
{
	set("no-frequency", "1");
	assert_ok(enable(a, "kernel"));
	log_tasks("npu0.50", 1, 64, 0);
	assert_ok(flush(a));
	assert_int_equal(a.total_ns, TASK_TICKS * 20);
	assert_non_null(strstr(wavetap_input_note(wavetap_ascend_input(a.live), 0) ?: "",
			       "50.000 MHz is assumed"));
	assert_fails(wavetap_enable(a.reader, "npu1", "kernel"), -ENODATA, "frequency of NPU 1");
}

static void a_failed_read_ends_the_channel_with_its_cause(void **state)
{
	const struct wavetap_input *input = wavetap_ascend_input(a.live);

	assert_ok(enable(a, "kernel"));
	set("fail-read", "1");
	log_tasks("npu0.50", 1, 64, 0);
	assert_eventually(wavetap_read(a.reader) == -ENODEV || wavetap_input_problem(input, 0));
	assert_non_null(strstr(wavetap_input_problem(input, 0) ?: "", "cannot read channel 50"));
}

static void the_handlers_error_comes_back(void **state)
{
	assert_ok(enable(a, "kernel"));
	log_tasks("npu0.50", 3, 64, 0);
	a.result = -EDOM;
	assert_int_equal(flush(a), -EDOM);
	assert_int_equal(a.kernels, 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_refused_start_gives_the_drivers_error),
		TEST(a_missing_channel_is_its_own_error),
		TEST(a_failed_start_is_undone_and_tried_again),
		TEST(starts_stops_and_flushes_take_turns),
		TEST(an_unmatched_release_changes_nothing),
		TEST(a_failed_stop_is_reported_and_leaves_the_channel_free),
		TEST(a_start_after_a_stop_works_with_no_thread_for_each_reader),
		TEST(the_last_release_stops_the_channel),
		TEST(a_reader_that_goes_away_releases_the_channel),
		TEST(a_flush_that_times_out_says_what_is_owed),
		TEST(a_flush_brings_what_the_device_holds),
		TEST(the_tail_is_read_during_the_stop),
		TEST(readers_share_devices_of_different_chips),
		TEST(a_frequency_that_is_not_told_is_assumed_or_refused),
		TEST(a_failed_read_ends_the_channel_with_its_cause),
		TEST(the_handlers_error_comes_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
