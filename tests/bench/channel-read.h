/* SPDX-License-Identifier: MIT */
/* The work of the reading benchmark. Callgrind counts what runs inside measured(). */
#ifndef BENCH_CHANNEL_READ_H
#define BENCH_CHANNEL_READ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define RECORDS	     200000
#define PAYLOAD_SIZE 32 /* it starts with a uint64_t, which the consumer adds up */
#define RING_SIZE    (8u << 20)

static uint64_t sum;

static void offer(uint64_t value);
int measured(void);

/* Takes the number of records between two reads, and prints how many there were in all. */
static int run(int argc, char **argv)
{
	uint64_t batch = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;

	if (!batch || RECORDS % batch)
		return 2;
	for (uint64_t i = 1; i <= RECORDS; i++) {
		offer(i);
		if (i % batch == 0 && measured() < 0)
			return 1;
	}
	printf("%d\n", RECORDS);
	return sum != (uint64_t)RECORDS * (RECORDS + 1) / 2;
}

#endif
