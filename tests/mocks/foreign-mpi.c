// SPDX-License-Identifier: MIT
/*
 * An MPI with an ABI of its own, and a plug-in that uses it. No argument is a
 * valid pointer or handle, and each must arrive with all of its 64 bits.
 */
#include <stdint.h>

#define ARG(n) (UINT64_C(0xdead000000000000) + (n))

typedef int longest_call(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f,
			 uint64_t g, uint64_t h, uint64_t i, uint64_t j, uint64_t k, uint64_t l,
			 uint64_t m);

/* Weak, so that the calls below go through the dynamic linker. */
#define INTERPOSABLE __attribute__((weak))

INTERPOSABLE longest_call MPI_Rget_accumulate;
INTERPOSABLE int MPI_Init(uint64_t argc, uint64_t argv);
INTERPOSABLE int MPI_Wait(uint64_t request, uint64_t status);
int run_plugin(void);

int MPI_Init(uint64_t argc, uint64_t argv)
{
	return argc != ARG(0) || argv != ARG(1);
}

int MPI_Wait(uint64_t request, uint64_t status)
{
	return request == ARG(0) && !status ? 42 : 0;
}

int MPI_Rget_accumulate(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f,
			uint64_t g, uint64_t h, uint64_t i, uint64_t j, uint64_t k, uint64_t l,
			uint64_t m)
{
	const uint64_t args[] = { a, b, c, d, e, f, g, h, i, j, k, l, m };

	for (unsigned int n = 0; n < sizeof(args) / sizeof(args[0]); n++)
		if (args[n] != ARG(n))
			return 1;
	return 0;
}

int run_plugin(void)
{
	return MPI_Init(ARG(0), ARG(1)) || MPI_Wait(ARG(0), 0) != 42 ||
	       MPI_Rget_accumulate(ARG(0), ARG(1), ARG(2), ARG(3), ARG(4), ARG(5), ARG(6), ARG(7),
				   ARG(8), ARG(9), ARG(10), ARG(11), ARG(12));
}
