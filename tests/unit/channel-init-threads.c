// SPDX-License-Identifier: MIT
/* The count of wavetap_init() and wavetap_shutdown(). */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "channel/library.h"
#include "support/rig.h"

#define THREADS_MAX 1000
#define STACK_SIZE  (256 << 10)

static pthread_barrier_t barrier;
static int (*job)(void);

static void *run_job(void *result)
{
	pthread_barrier_wait(&barrier);
	*(int *)result = job();
	return NULL;
}

/* Runs @work on @count threads at once, and requires every one to succeed. */
static void race(unsigned int count, int (*work)(void))
{
	static pthread_t threads[THREADS_MAX];
	static int results[THREADS_MAX];
	pthread_attr_t attributes;

	job = work;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	pthread_barrier_init(&barrier, NULL, count);
	for (unsigned int i = 0; i < count; i++)
		assert_int_equal(pthread_create(&threads[i], &attributes, run_job, &results[i]), 0);
	for (unsigned int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	for (unsigned int i = 0; i < count; i++)
		assert_int_equal(results[i], 0);
	pthread_barrier_destroy(&barrier);
	pthread_attr_destroy(&attributes);
}

static void repeat(unsigned int count, int (*work)(void))
{
	while (count--)
		assert_ok(work());
}

static int use_library(void)
{
	struct wavetap_channel_status *channels;
	size_t count;
	int err = wavetap_list(&channels, &count);

	free(channels);
	return err;
}

static void assert_down(void)
{
	assert_fails(wavetap_shutdown(), -EINVAL, "not initialised");
	assert_fails(use_library(), -EINVAL, "not initialised");
}

static void threads_init_at_once(void **state)
{
	race(100, wavetap_init);
	repeat(100, wavetap_shutdown);
	assert_down();
}

static int init_use_and_shut_down(void)
{
	int err = wavetap_init() ?: use_library();

	return err ?: wavetap_shutdown();
}

static void threads_init_and_shut_down_at_once(void **state)
{
	race(100, init_use_and_shut_down);
	assert_down();
}

static void threads_shut_down_at_once(void **state)
{
	repeat(1000, wavetap_init);
	race(1000, wavetap_shutdown);
	assert_down();
}

static void only_the_last_shutdown_counts(void **state)
{
	repeat(1000, wavetap_init);
	repeat(999, wavetap_shutdown);
	assert_ok(use_library());
	assert_ok(wavetap_shutdown());
	assert_down();
}

static void the_count_does_not_overflow(void **state)
{
	const int32_t skipped = INT32_MAX - 1001;

	assert_ok(wavetap_init());
	wt_init_count += skipped;
	repeat(1000, wavetap_init);
	assert_fails(wavetap_init(), -EOVERFLOW, "2147483647 times");
	assert_int_equal(wt_init_count, INT32_MAX);
	repeat(1000, wavetap_shutdown);
	wt_init_count -= skipped;
	assert_ok(wavetap_shutdown());
	assert_down();
}

static void *read_until_ended(void *argument)
{
	struct tally *tally = argument;

	while (tally_is_readable(tally, PATIENCE_MS) && wavetap_read(tally->reader) != -EINVAL)
		;
	return NULL;
}

static void the_last_shutdown_ends_readers_and_providers(void **state)
{
	static struct tally tally;
	pthread_t thread;

	for (int life = 0; life < 2; life++) {
		assert_ok(wavetap_init());
		embedded_rig.plug();
		tally_open(&tally, NULL);
		assert_ok(wavetap_enable(tally.reader, RIG_DEVICE, "load"));
		pthread_create(&thread, NULL, read_until_ended, &tally);
		embedded_rig.emit("load", 1000, 32);
		assert_ok(wavetap_shutdown());
		pthread_join(thread, NULL);

		assert_int_equal(embedded_rig.get("load", "stops"), 1);
		assert_fails(wavetap_enable(tally.reader, NULL, NULL), -EINVAL, "not initialised");
		assert_fails(wavetap_feed_publish(mock_feed("load")), -ENODEV, "closed");
		tally_close(&tally);
		embedded_rig.unplug();
	}
}

static void a_stuck_provider_does_not_wedge_the_shutdown(void **state)
{
	static struct tally tally;

	assert_ok(wavetap_init());
	embedded_rig.plug();
	tally_open(&tally, NULL);
	assert_ok(wavetap_enable(tally.reader, RIG_DEVICE, "load"));
	embedded_rig.set("load", "stall_stop", 1);
	assert_fails(wavetap_shutdown(), -ETIMEDOUT, "mock0 is stuck");
	assert_down();
	embedded_rig.set("load", "stall_stop", 0);
	embedded_rig.unplug();
	assert_int_equal(embedded_rig.get("load", "stops"), 1);
	tally_close(&tally);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_init_at_once),
		cmocka_unit_test(threads_init_and_shut_down_at_once),
		cmocka_unit_test(threads_shut_down_at_once),
		cmocka_unit_test(only_the_last_shutdown_counts),
		cmocka_unit_test(the_count_does_not_overflow),
		cmocka_unit_test(the_last_shutdown_ends_readers_and_providers),
		cmocka_unit_test(a_stuck_provider_does_not_wedge_the_shutdown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
