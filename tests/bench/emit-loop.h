/* SPDX-License-Identifier: MIT */
/*
 * The one loop that times wavetap and its peers. A program defines
 * begin_thread(), end_thread(), push() and pop(), includes this, and calls run_loop().
 *
 * Arguments: THREADS EVENTS [GAP_NS]. It prints the wall time of one event on
 * one thread, in nanoseconds. With a gap, it spins for between a half and one and
 * a half times that before each event.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define LABELS 64

static long events, gap_ns;

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static inline uint32_t next_random(uint64_t *seed)
{
	*seed = *seed * 6364136223846793005 + 1442695040888963407;
	return (uint32_t)(*seed >> 33);
}

static void spin(uint64_t *seed)
{
	for (int64_t end = now_ns() + gap_ns / 2 + next_random(seed) % gap_ns; now_ns() < end;)
		;
}

static void *emit_events(void *unused)
{
	const long pairs = events / 2, has_gaps = gap_ns;
	uint64_t seed = (uint64_t)now_ns();

	begin_thread();
	for (long i = 0; i < pairs; i++) {
		unsigned int label = next_random(&seed) % LABELS;

		if (has_gaps)
			spin(&seed);
		push(label);
		if (has_gaps)
			spin(&seed);
		pop(label);
	}
	end_thread();
	return NULL;
}

static int run_loop(int argc, char **argv)
{
	pthread_t threads[256];
	long count = argc > 2 ? atol(argv[1]) : 0;
	int64_t start = now_ns();

	if (count < 1 || count > 256) {
		fprintf(stderr, "usage: %s THREADS EVENTS [GAP_NS]\n", argv[0]);
		return 2;
	}
	events = atol(argv[2]);
	gap_ns = argc > 3 ? atol(argv[3]) : 0;
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, emit_events, NULL);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	printf("%.2f\n", (double)(now_ns() - start) / (double)events);
	return 0;
}
