// SPDX-License-Identifier: MIT
/* Counts, start, stop and flush: the same for kernel, user and embedded providers. */
#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/rig.h"

#define SHORT_MS 50

#define LOAD(knob)	      rig->get("load", #knob)
#define SET_LOAD(knob, value) rig->set("load", #knob, value)

#define assert_calls(start_count, stop_count)                \
	do {                                                 \
		assert_int_equal(LOAD(starts), start_count); \
		assert_int_equal(LOAD(stops), stop_count);   \
	} while (0)

const struct rig *rig;

/* Two readers that each test starts with. */
static struct tally first, second;

int rig_set_up(void **state)
{
	assert_ok(wavetap_init());
	rig->plug();
	return 0;
}

int rig_tear_down(void **state)
{
	rig->unplug();
	assert_ok(wavetap_shutdown());
	return 0;
}

static int set_up(void **state)
{
	rig_set_up(state);
	tally_open(&first, NULL);
	tally_open(&second, NULL);
	return 0;
}

static int tear_down(void **state)
{
	tally_close(&first);
	tally_close(&second);
	return rig_tear_down(state);
}

#define reopen(tally, ...) \
	(tally_close(tally), tally_open(tally, &(struct wavetap_reader_options){ __VA_ARGS__ }))

static int enable(struct tally *tally)
{
	return wavetap_enable(tally->reader, RIG_DEVICE, "load");
}

static int disable(struct tally *tally)
{
	return wavetap_disable(tally->reader, RIG_DEVICE, "load");
}

static struct wavetap_channel_status status_of_load(void)
{
	struct wavetap_channel_status *channels, found = { 0 };
	size_t count;

	assert_ok(wavetap_list(&channels, &count));
	for (size_t i = 0; i < count; i++)
		if (!strcmp(channels[i].channel.device, RIG_DEVICE) &&
		    !strcmp(channels[i].channel.desc.name, "load"))
			found = channels[i];
	free(channels);
	assert_string_equal(found.channel.desc.kinds, "load,mock");
	return found;
}

static const char *words(const char *errno_text)
{
	return rig->has_words ? "mock0/load: the mock refuses" : errno_text;
}

/* A call that blocks, on a thread of its own. */
struct task {
	int (*call)(struct tally *tally);
	struct tally *tally;
	pthread_t thread;
	_Atomic bool is_done;
	int result;
};

static void *run_task(void *argument)
{
	struct task *task = argument;

	task->result = task->call(task->tally);
	task->is_done = true;
	return NULL;
}

static void begin(struct task *task)
{
	assert_int_equal(pthread_create(&task->thread, NULL, run_task, task), 0);
}

static int finish(struct task *task)
{
	pthread_join(task->thread, NULL);
	return task->result;
}

static void a_refused_start_gives_the_providers_error(void **state)
{
	SET_LOAD(fail_start, EBUSY);
	assert_fails(enable(&first), -EBUSY, words("busy"));
	SET_LOAD(fail_start, ENOENT);
	assert_fails(enable(&first), -EIO, words("No such file"));
}

static void a_missing_channel_is_its_own_error(void **state)
{
	assert_fails(wavetap_enable(first.reader, NULL, "nothing"), -ENOENT, "kind 'nothing'");
	assert_fails(wavetap_enable(first.reader, NULL, ""), -ENOENT, "kind ''");
	assert_fails(wavetap_enable(first.reader, "mock9", NULL), -ENOENT, "no device 'mock9'");
	assert_fails(wavetap_enable(first.reader, RIG_DEVICE, "loa"), -ENOENT,
		     "mock0 has no channel");
	assert_fails(wavetap_disable(first.reader, NULL, "nothing"), -EINVAL, "not enabled");
}

static void a_failed_start_is_undone_and_tried_again(void **state)
{
	SET_LOAD(fail_start, EIO);
	assert_int_equal(enable(&first), -EIO);
	assert_int_equal(status_of_load().readers, 0);
	assert_int_equal(disable(&first), -EINVAL);
	assert_calls(0, 0);
	SET_LOAD(fail_start, 0);
	assert_ok(enable(&second));
	assert_ok(disable(&second));
	assert_calls(1, 1);
}

static void a_kind_starts_all_its_channels_or_none(void **state)
{
	rig->set("percpu", "fail_start", EIO);
	SET_LOAD(greeting, 3);
	assert_fails(wavetap_enable(first.reader, RIG_DEVICE, "mock"), -EIO, "mock0/percpu");
	assert_calls(1, 1);
	assert_ok(wavetap_read(first.reader));
	assert_int_equal(first.begun, 0);

	assert_ok(enable(&first));
	assert_int_equal(wavetap_enable(first.reader, RIG_DEVICE, "mock"), -EIO);
	assert_calls(2, 1);
}

static void a_second_reader_waits_for_the_start(void **state)
{
	struct task early = { enable, &first }, late = { enable, &second };

	SET_LOAD(stall_start, 1);
	begin(&early);
	assert_eventually(LOAD(stalled));
	begin(&late);
	usleep(SHORT_MS * 1000);
	assert_false(early.is_done || late.is_done);
	SET_LOAD(stall_start, 0);
	assert_ok(finish(&early));
	assert_ok(finish(&late));
	assert_calls(1, 0);
}

static void a_start_waits_for_the_stop_before_it(void **state)
{
	struct task leaving = { disable, &first }, coming = { enable, &second };

	assert_ok(enable(&first));
	SET_LOAD(stall_stop, 1);
	begin(&leaving);
	assert_eventually(LOAD(stalled));
	begin(&coming);
	usleep(SHORT_MS * 1000);
	assert_int_equal(LOAD(starts), 1);
	SET_LOAD(stall_stop, 0);
	assert_ok(finish(&leaving));
	assert_ok(finish(&coming));
	assert_calls(2, 1);
	assert_int_equal(LOAD(running), 1);
}

static int flush(struct tally *tally)
{
	return wavetap_flush(tally->reader, PATIENCE_MS);
}

static void a_call_in_progress_holds_up_no_records_and_no_other_channel(void **state)
{
	struct task flushing = { flush, &first };

	assert_ok(enable(&first));
	assert_ok(enable(&second));
	SET_LOAD(stall_flush, 1);
	begin(&flushing);
	assert_eventually(LOAD(stalled));
	rig->emit("load", 10, 32);
	while (second.delivered < 10)
		assert_ok(tally_read(&second));
	assert_ok(wavetap_enable(second.reader, RIG_DEVICE, "percpu"));
	SET_LOAD(stall_flush, 0);
	assert_ok(finish(&flushing));
	assert_int_equal(first.delivered, 10);
}

static int come_and_go(struct tally *tally)
{
	int err = 0;

	for (int i = 0; !err && i < 25; i++) {
		err = enable(tally) ?: flush(tally);
		err = err ?: disable(tally);
	}
	return err;
}

static void racing_readers_leave_starts_and_stops_equal(void **state)
{
	static struct tally tallies[4];
	struct task tasks[ARRAY_SIZE(tallies)];

	SET_LOAD(greeting, 2);
	for (size_t i = 0; i < ARRAY_SIZE(tasks); i++) {
		tally_open(&tallies[i], NULL);
		tasks[i] = (struct task){ come_and_go, &tallies[i] };
		begin(&tasks[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(tasks); i++) {
		assert_ok(finish(&tasks[i]));
		assert_int_equal(tallies[i].ended, 25);
		tally_close(&tallies[i]);
	}
	assert_true(LOAD(starts) > 0);
	assert_int_equal(LOAD(stops), LOAD(starts));
	assert_int_equal(LOAD(flushes), 25 * ARRAY_SIZE(tasks));
}

static void an_unmatched_release_changes_nothing(void **state)
{
	assert_ok(enable(&first));
	assert_fails(disable(&second), -EINVAL, "load is not enabled on mock0");
	assert_fails(wavetap_disable(first.reader, NULL, "load"), -EINVAL, "not enabled");
	assert_calls(1, 0);
	assert_ok(disable(&first));
	assert_int_equal(disable(&first), -EINVAL);
	assert_ok(enable(&first));
	assert_calls(2, 1);
}

static void a_failed_stop_is_reported_and_counts_as_a_stop(void **state)
{
	assert_ok(enable(&first));
	SET_LOAD(fail_stop, EIO);
	assert_fails(disable(&first), -EIO, words("Input/output"));
	assert_int_equal(first.ended, 1);
	assert_int_equal(status_of_load().readers, 0);
	assert_int_equal(disable(&first), -EINVAL);
	SET_LOAD(fail_stop, 0);
	assert_ok(enable(&first));
	assert_calls(2, 1);
}

static void a_start_after_a_stop_works(void **state)
{
	SET_LOAD(greeting, 1);
	for (unsigned int round = 1; round <= 3; round++) {
		assert_ok(enable(&first));
		rig->emit("load", 9, 32);
		assert_ok(disable(&first));
		assert_int_equal(first.delivered, 10 * round);
		assert_calls(round, round);
	}
}

static int count_threads(void)
{
	struct dirent **names;
	int count = scandir("/proc/self/task", &names, NULL, NULL);

	assert_true(count > 0);
	for (int i = 0; i < count; i++)
		free(names[i]);
	free(names);
	return count;
}

static void a_reference_takes_no_thread(void **state)
{
	static struct tally tallies[8];
	int threads;

	assert_ok(enable(&first));
	threads = count_threads();
	for (size_t i = 0; i < ARRAY_SIZE(tallies); i++) {
		tally_open(&tallies[i], NULL);
		assert_ok(enable(&tallies[i]));
	}
	assert_true(count_threads() <= threads);
	assert_int_equal(status_of_load().readers, 1 + ARRAY_SIZE(tallies));
	for (size_t i = 0; i < ARRAY_SIZE(tallies); i++)
		tally_close(&tallies[i]);
}

static void the_last_release_stops_a_channel_that_kinds_share(void **state)
{
	assert_ok(enable(&first));
	assert_ok(enable(&first));
	assert_ok(wavetap_enable(first.reader, NULL, "mock"));
	assert_ok(enable(&second));
	assert_int_equal(status_of_load().readers, 2);

	assert_ok(disable(&second));
	assert_ok(disable(&first));
	assert_ok(wavetap_disable(first.reader, NULL, "mock"));
	assert_int_equal(rig->get("percpu", "stops"), 1);
	assert_calls(1, 0);
	SET_LOAD(held, 500);
	assert_ok(disable(&first));
	assert_calls(1, 1);
	assert_int_equal(first.delivered, 500);
	assert_int_equal(first.ended, 2);
}

static void a_reader_that_goes_away_releases_without_waiting(void **state)
{
	assert_ok(enable(&first));
	SET_LOAD(stall_stop, 1);
	reopen(&first, 0);
	assert_eventually(LOAD(stalled));
	SET_LOAD(stall_stop, 0);
	assert_eventually(LOAD(stops) == 1);
}

static void flush_delivers_what_the_provider_held(void **state)
{
	assert_ok(enable(&first));
	rig->emit("load", 5, 32);
	SET_LOAD(held, 100);
	assert_ok(flush(&first));
	assert_int_equal(first.delivered, 105);
	assert_int_equal(first.skipped, 0);
	assert_int_equal(status_of_load().records, 105);
	assert_int_equal(status_of_load().bytes, 105 * 32);
}

static void a_flush_that_times_out_says_what_is_owed(void **state)
{
	assert_ok(enable(&first));
	rig->emit("load", 5, 32);
	SET_LOAD(fail_flush, ETIMEDOUT);
	SET_LOAD(owed, 4096);
	assert_fails(flush(&first), -ETIMEDOUT, "owes 4096 bytes");
	assert_int_equal(wavetap_reader_owed(first.reader), 4096);
	assert_int_equal(first.delivered, 5);
	SET_LOAD(fail_flush, 0);
	assert_ok(flush(&first));
	assert_int_equal(wavetap_reader_owed(first.reader), 0);
}

static void a_stuck_flush_times_out(void **state)
{
	assert_ok(enable(&first));
	SET_LOAD(stall_flush, 1);
	SET_LOAD(held, 7);
	assert_fails(wavetap_flush(first.reader, SHORT_MS), -ETIMEDOUT, "cannot flush mock0/load");
	SET_LOAD(stall_flush, 0);
	assert_ok(flush(&first));
	assert_int_equal(first.delivered, 7);
}

/* On a slow machine a time-out may come before the provider is even asked. */
static void a_start_that_succeeds_late_is_stopped_again(void **state)
{
	SET_LOAD(stall_start, 1);
	reopen(&first, .timeout_ms = SHORT_MS);
	assert_eventually((assert_fails(enable(&first), -ETIMEDOUT, "in time"), LOAD(stalled)));
	SET_LOAD(stall_start, 0);
	assert_eventually(LOAD(stops) == 1);
	assert_calls(1, 1);
	assert_ok(enable(&second));
	assert_int_equal(LOAD(running), 1);
}

static void a_stuck_stop_times_out(void **state)
{
	assert_ok(enable(&second));
	reopen(&first, .timeout_ms = SHORT_MS);
	assert_eventually(!enable(&first));
	assert_ok(disable(&second));
	SET_LOAD(stall_stop, 1);
	assert_fails(disable(&first), -ETIMEDOUT, "cannot stop");
	assert_int_equal(first.ended, 1);
	SET_LOAD(stall_stop, 0);
	assert_ok(enable(&second));
	assert_calls(2, 1);
}

static void a_stalled_reader_loses_only_its_own_records(void **state)
{
	for (uint32_t mode = WAVETAP_MODE_DROP; mode <= WAVETAP_MODE_FLIGHT; mode++) {
		reopen(&first, .ring_size = 16 << 10, .mode = mode);
		reopen(&second, 0);
		assert_ok(enable(&first));
		assert_ok(enable(&second));
		rig->emit("load", 2000, 32);
		assert_ok(disable(&first));
		assert_ok(disable(&second));
		assert_true(first.lost > 0 && first.delivered > 0);
		assert_int_equal(first.delivered + first.lost, 2000);
		assert_int_equal(second.delivered, 2000);
		assert_int_equal(first.skipped + second.skipped + second.lost, 0);
	}
}

#define CROWD	     64
#define CROWD_ROUNDS 4
#define CROWD_TICKS  500 /* in a round; and one message in fragments */
#define CROWD_TOTAL  (CROWD_ROUNDS * (CROWD_TICKS + 1))

static int read_all_of_the_crowds(struct tally *tally)
{
	int err = 0;

	while (!err && tally->delivered + tally->lost < CROWD_TOTAL)
		err = tally_is_readable(tally, PATIENCE_MS) ? wavetap_read(tally->reader) :
							      -ETIMEDOUT;
	return err;
}

/* Every mix of mode, a ring that holds everything or little, and reading at once or late. */
static void each_of_64_readers_gets_every_record_or_its_loss(void **state)
{
	enum { IN_FLIGHT = 1, IS_SMALL = 2, IS_LATE = 4 };
	static struct tally tallies[CROWD];
	struct task tasks[CROWD];

	for (size_t i = 0; i < CROWD; i++) {
		const struct wavetap_reader_options options = {
			.mode = i & IN_FLIGHT ? WAVETAP_MODE_FLIGHT : WAVETAP_MODE_DROP,
			.ring_size = i & IS_SMALL ? 16 << 10 : 128 << 10,
		};

		tally_open(&tallies[i], &options);
		assert_ok(enable(&tallies[i]));
		tasks[i] = (struct task){ read_all_of_the_crowds, &tallies[i] };
		if (!(i & IS_LATE))
			begin(&tasks[i]);
	}
	assert_int_equal(status_of_load().readers, CROWD);
	for (int round = 0; round < CROWD_ROUNDS; round++) {
		rig->emit("load", CROWD_TICKS, 32);
		rig->emit("load", 1, 3000);
	}
	for (size_t i = 0; i < CROWD; i++) {
		assert_ok(i & IS_LATE ? read_all_of_the_crowds(&tallies[i]) : finish(&tasks[i]));
		assert_ok(disable(&tallies[i]));
		assert_int_equal(tallies[i].delivered + tallies[i].lost, CROWD_TOTAL);
		assert_int_equal(tallies[i].skipped, 0);
		if (!(i & IS_SMALL))
			assert_int_equal(tallies[i].lost, 0);
		else if (i & IS_LATE)
			assert_in_range(tallies[i].lost, 1, CROWD_TOTAL - 1);
		tally_close(&tallies[i]);
	}
	assert_calls(1, 1);
}

static void fragments_are_reassembled(void **state)
{
	static const size_t sizes[] = { 16, WAVETAP_RECORD_MAX, WAVETAP_RECORD_MAX + 1, 100001,
					17 };
	uint64_t bytes = 0;

	assert_ok(enable(&first));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		rig->emit("load", 2, sizes[i]);
		bytes += 2 * sizes[i];
	}
	assert_ok(flush(&first));
	assert_int_equal(first.bytes, bytes);
	assert_int_equal(first.delivered, 2 * ARRAY_SIZE(sizes));

	rig->emit("load", 1, 300000); /* more than the ring holds */
	assert_ok(flush(&first));
	rig->emit("load", 1, 5000);
	assert_ok(flush(&first));
	assert_int_equal(first.bytes, bytes + 5000);
	assert_int_equal(first.lost, 1);
	assert_int_equal(first.skipped, 0);
}

static void the_descriptor_wakes_for_work_alone(void **state)
{
	reopen(&second, .latency_ms = 2 * PATIENCE_MS, .ring_size = 64 << 10);
	assert_ok(enable(&first));
	assert_ok(tally_read(&first));
	assert_int_equal(first.begun, 1);

	rig->emit("load", 1, 32);
	while (!first.delivered)
		assert_ok(tally_read(&first));
	/* udev may still be telling of the new device. */
	for (int wakes = 0; tally_is_readable(&first, SHORT_MS); wakes++) {
		assert_true(wakes < 10);
		assert_ok(wavetap_read(first.reader));
	}

	assert_ok(enable(&second));
	assert_ok(tally_read(&second));
	rig->emit("load", 700, 32); /* half a ring does not wait for the latency */
	while (second.delivered < 700)
		assert_ok(tally_read(&second));
}

static void a_consumers_failure_comes_back_and_loses_nothing(void **state)
{
	assert_ok(enable(&first));
	rig->emit("load", 2000, 32);
	first.result = -ECANCELED;
	assert_int_equal(tally_read(&first), -ECANCELED);
	assert_true(first.delivered < 2000);
	assert_int_equal(disable(&first), -ECANCELED);
	first.result = 0;
	assert_ok(tally_read(&first));
	assert_int_equal(first.delivered, 2000);
	assert_int_equal(first.ended, 1);
}

static void a_sampled_channel_runs_at_the_fastest_rate(void **state)
{
	reopen(&first, .rate_hz = 100);
	reopen(&second, .rate_hz = 5000);
	assert_ok(wavetap_enable(first.reader, RIG_DEVICE, NULL));
	assert_int_equal(rig->get("sampled", "starts"), 0);
	assert_ok(wavetap_enable(first.reader, RIG_DEVICE, "sampled"));
	assert_int_equal(rig->get("sampled", "rate"), 100);
	assert_ok(wavetap_enable(second.reader, RIG_DEVICE, "sampled"));
	assert_eventually(rig->get("sampled", "rate") == 1000);

	rig->emit("sampled", 200, 32);
	assert_ok(flush(&first));
	assert_ok(wavetap_disable(second.reader, RIG_DEVICE, "sampled"));
	assert_int_equal(second.delivered, 200);
	assert_int_equal(first.delivered, 20);
	assert_int_equal(first.lost, 0);
	assert_eventually(rig->get("sampled", "rate") == 100);
}

static void readers_drain_a_provider_that_vanished(void **state)
{
	assert_ok(enable(&first));
	assert_ok(enable(&second));
	rig->emit("load", 100, 32);
	rig->unplug();
	assert_fails(tally_read_to_the_end(&first), -ENODEV, "gone");
	assert_int_equal(first.delivered, 100);
	assert_int_equal(first.ended, 1);
	assert_int_equal(wavetap_read(first.reader), -ENODEV);
	assert_ok(disable(&first));
	assert_ok(wavetap_read(first.reader));

	assert_ok(flush(&second));
	assert_int_equal(second.delivered, 100);
	assert_int_equal(tally_read(&second), -ENODEV);
}

static void a_device_that_appears_is_picked_up(void **state)
{
	assert_ok(wavetap_enable(first.reader, NULL, "load"));
	rig->unplug();
	assert_ok(wavetap_enable(second.reader, NULL, NULL));
	rig->plug();
	while (first.begun < 2)
		tally_read(&first);
	while (!rig->get("percpu", "running") || status_of_load().readers < 2)
		assert_ok(tally_read(&second));
	rig->emit("load", 10, 32);
	assert_ok(flush(&first));
	assert_ok(wavetap_read(first.reader));
	assert_int_equal(first.delivered, 10);
	assert_int_equal(first.ended, 1);
	assert_int_equal(rig->get("sampled", "starts"), 0);
}

static void a_new_device_that_cannot_start_is_told_once(void **state)
{
	assert_ok(wavetap_enable(first.reader, NULL, "load"));
	rig->unplug();
	assert_int_equal(tally_read_to_the_end(&first), -ENODEV);
	rig->plug();
	SET_LOAD(fail_start, EIO);
	while (first.ended < 2)
		tally_read(&first);
	assert_non_null(strstr(first.error, "cannot start mock0/load"));
	wavetap_read(first.reader);
	assert_int_equal(first.begun, 2);
}

#define contract_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int run_contract(const struct rig *chosen)
{
	const struct CMUnitTest tests[] = {
		contract_test(a_refused_start_gives_the_providers_error),
		contract_test(a_missing_channel_is_its_own_error),
		contract_test(a_failed_start_is_undone_and_tried_again),
		contract_test(a_kind_starts_all_its_channels_or_none),
		contract_test(a_second_reader_waits_for_the_start),
		contract_test(a_start_waits_for_the_stop_before_it),
		contract_test(a_call_in_progress_holds_up_no_records_and_no_other_channel),
		contract_test(racing_readers_leave_starts_and_stops_equal),
		contract_test(an_unmatched_release_changes_nothing),
		contract_test(a_failed_stop_is_reported_and_counts_as_a_stop),
		contract_test(a_start_after_a_stop_works),
		contract_test(a_reference_takes_no_thread),
		contract_test(the_last_release_stops_a_channel_that_kinds_share),
		contract_test(a_reader_that_goes_away_releases_without_waiting),
		contract_test(flush_delivers_what_the_provider_held),
		contract_test(a_flush_that_times_out_says_what_is_owed),
		contract_test(a_stuck_flush_times_out),
		contract_test(a_start_that_succeeds_late_is_stopped_again),
		contract_test(a_stuck_stop_times_out),
		contract_test(a_stalled_reader_loses_only_its_own_records),
		contract_test(each_of_64_readers_gets_every_record_or_its_loss),
		contract_test(fragments_are_reassembled),
		contract_test(the_descriptor_wakes_for_work_alone),
		contract_test(a_consumers_failure_comes_back_and_loses_nothing),
		contract_test(a_sampled_channel_runs_at_the_fastest_rate),
		contract_test(readers_drain_a_provider_that_vanished),
		contract_test(a_device_that_appears_is_picked_up),
		contract_test(a_new_device_that_cannot_start_is_told_once),
	};

	rig = chosen;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
