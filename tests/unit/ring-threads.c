// SPDX-License-Identifier: MIT
/* The user-space producer against the reader, in both modes. */
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include <wavetap/channel.h>

#include "ring/producer.h"
#include "ring/reader.h"
#include "support/test.h"

#define MESSAGE_SIZE_MAX 9000

/* Message n has time n, and a size and bytes that follow from n. */
struct fixture {
	void *memory;
	size_t size;
	struct wt_producer producer;
	struct wt_ring_reader reader;
	uint64_t offered, next, delivered, lost;
	bool refuse;
};

static size_t size_of_message(uint64_t number)
{
	return random_below(&number, 20) ? random_below(&number, 50) :
					   random_below(&number, MESSAGE_SIZE_MAX);
}

static void offer(struct fixture *f, uint64_t count)
{
	uint8_t bytes[MESSAGE_SIZE_MAX];

	for (uint64_t end = f->offered + count; f->offered < end; f->offered++) {
		size_t size = size_of_message(f->offered);

		memset(bytes, (uint8_t)f->offered | 1, size);
		wt_producer_write(&f->producer, f->offered, 7, bytes, size);
	}
}

static int check_run(void *context, uint64_t lost, const struct wavetap_record *begin,
		     const struct wavetap_record *end)
{
	struct fixture *f = context;

	f->lost += lost;
	f->next += lost;
	for (; begin < end; begin = wavetap_record_next(begin), f->next++, f->delivered++) {
		const uint8_t *bytes = wavetap_record_data(begin);

		assert_int_equal(begin->time, f->next);
		assert_int_equal(begin->type, 7);
		assert_int_equal(begin->size, size_of_message(f->next));
		for (size_t i = 0; i < roundup(begin->size, 8); i++)
			if (bytes[i] != (i < begin->size ? (uint8_t)f->next | 1 : 0))
				fail_msg("byte %zu of message %ju", i, (uintmax_t)f->next);
	}
	return f->refuse ? -ECANCELED : 0;
}

static void set_up(struct fixture *f, enum wavetap_mode mode, size_t ring_size)
{
	*f = (struct fixture){ .size = wt_ring_memory_size(ring_size) };
	f->memory = mmap(NULL, f->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	wt_producer_init(&f->producer, f->memory, ring_size, mode, WAVETAP_CLOCK_MONOTONIC);
	assert_ok(wt_ring_reader_init(&f->reader, f->memory, f->size, NULL));
}

static void tear_down(struct fixture *f)
{
	wt_ring_reader_release(&f->reader);
	munmap(f->memory, f->size);
}

static void drain_all(struct fixture *f)
{
	assert_ok(wt_ring_drain(&f->reader, check_run, f));
	assert_int_equal(f->delivered + f->lost, f->offered);
}

static void every_loss_is_told_at_its_place(void **state)
{
	for (enum wavetap_mode mode = WAVETAP_MODE_DROP; mode <= WAVETAP_MODE_FLIGHT; mode++) {
		struct fixture f;
		uint64_t seed = 1;

		set_up(&f, mode, 32 << 10);
		for (int round = 0; round < 500; round++) {
			offer(&f, random_below(&seed, 300));
			drain_all(&f);
		}
		assert_true(f.lost > 1000 && f.delivered > 1000);
		tear_down(&f);
	}
}

static void a_consumer_that_fails_loses_nothing(void **state)
{
	struct fixture f;
	int stops = 0;

	set_up(&f, WAVETAP_MODE_DROP, 1 << 20);
	offer(&f, 1000);
	f.refuse = true;
	while (wt_ring_drain(&f.reader, check_run, &f) == -ECANCELED)
		stops++;
	assert_true(stops > 10);
	assert_int_equal(f.delivered, 1000);
	tear_down(&f);
}

static void *produce(void *context)
{
	struct fixture *f = context;

	offer(f, 200000);
	wt_producer_end(&f->producer);
	return NULL;
}

static void a_racing_producer_never_tears_a_record(void **state)
{
	for (enum wavetap_mode mode = WAVETAP_MODE_DROP; mode <= WAVETAP_MODE_FLIGHT; mode++) {
		struct fixture f;
		pthread_t thread;

		set_up(&f, mode, 64 << 10);
		pthread_create(&thread, NULL, produce, &f);
		while (!wt_ring_has_ended(&f.reader))
			assert_ok(wt_ring_drain(&f.reader, check_run, &f));
		drain_all(&f);
		pthread_join(thread, NULL);
		tear_down(&f);
	}
}

static void a_scribbled_tail_only_causes_loss(void **state)
{
	struct fixture f;

	set_up(&f, WAVETAP_MODE_DROP, 64 << 10);
	f.reader.shared->tail = UINT64_MAX / 3;
	offer(&f, 100);
	drain_all(&f);
	assert_int_equal(f.lost, 100);
	tear_down(&f);
}

static void garbage_is_refused(void **state)
{
	struct wt_ring_reader second;
	struct fixture f;

	set_up(&f, WAVETAP_MODE_DROP, 64 << 10);
	f.producer.ring->head = 1 << 20;
	assert_fails(wt_ring_drain(&f.reader, check_run, &f), -EBADMSG, "overtaken");
	f.producer.ring->head = 50001;
	assert_fails(wt_ring_drain(&f.reader, check_run, &f), -EBADMSG, "block's size");
	f.producer.ring->block_count *= 2;
	assert_fails(wt_ring_reader_init(&second, f.memory, f.size, NULL), -EBADMSG, "layout");
	f.producer.ring->version++;
	assert_fails(wt_ring_reader_init(&second, f.memory, f.size, NULL), -EPROTONOSUPPORT,
		     "version 2");
	tear_down(&f);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_loss_is_told_at_its_place),
		cmocka_unit_test(a_consumer_that_fails_loses_nothing),
		cmocka_unit_test(a_racing_producer_never_tears_a_record),
		cmocka_unit_test(a_scribbled_tail_only_causes_loss),
		cmocka_unit_test(garbage_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
