// SPDX-License-Identifier: MIT
/*
 * A program that tells wavetap what it is doing:
 *
 *   wavetap record -o primes.wavetap -- build/examples/annotate
 *   wavetap report primes.wavetap
 */
#include <stdbool.h>
#include <stdio.h>

#include <wavetap/emit.h>

#define BLOCKS	   100
#define BLOCK_SIZE 10000

static bool is_prime(long number)
{
	for (long divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return number > 1;
}

int main(void)
{
	const uint32_t search = wavetap_label("search"), block = wavetap_label("block");
	const uint32_t found = wavetap_label("primes found");
	long primes = 0;

	wavetap_push(search);
	for (long first = 0; first < BLOCKS * BLOCK_SIZE; first += BLOCK_SIZE) {
		wavetap_push(block);
		for (long number = first; number < first + BLOCK_SIZE; number++)
			primes += is_prime(number);
		wavetap_pop(block);
		wavetap_counter(found, primes);
	}
	wavetap_pop(search);
	printf("%ld primes\n", primes);
	return 0;
}
