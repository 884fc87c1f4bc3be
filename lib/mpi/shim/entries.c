// SPDX-License-Identifier: MIT
/* The table of calls, and two entry points for each: one for programs, one for Fortran bindings. */
#include "mpi/shim/shim.h"

#define ROW(name, kind, signature) { "PMPI_" #name, signature, KIND_##kind },

const struct wt_mpi_row wt_mpi_rows[WT_MPI_CALL_COUNT] = { WT_MPI_CALLS(ROW) };

#define PARAMETERS                                                                          \
	wt_word a0, wt_word a1, wt_word a2, wt_word a3, wt_word a4, wt_word a5, wt_word a6, \
		wt_word a7, wt_word a8, wt_word a9, wt_word a10, wt_word a11, wt_word a12

/* Reads only the parameters that the caller has passed. */
#define A(n, s) (n < sizeof(s) - 1 ? a##n : 0)
#define ARGUMENTS(s)                                                                             \
	(wt_word[WT_MPI_ARGS_MAX])                                                               \
	{                                                                                        \
		A(0, s), A(1, s), A(2, s), A(3, s), A(4, s), A(5, s), A(6, s), A(7, s), A(8, s), \
			A(9, s), A(10, s), A(11, s), A(12, s)                                    \
	}

/* A single '@' makes the version a hidden one: see symbols.c. */
#define ENTRIES(name, kind, signature)                                        \
	wt_mpi_function wt_entry_##name;                                      \
	__asm__(".symver wt_entry_" #name ", MPI_" #name "@WAVETAP_MPI");     \
	int wt_entry_##name(PARAMETERS)                                       \
	{                                                                     \
		return wt_mpi_enter(CALL_##name, ARGUMENTS(signature),        \
				    __builtin_return_address(0));             \
	}                                                                     \
	static int fortran_##name(PARAMETERS)                                 \
	{                                                                     \
		return wt_mpi_enter(CALL_##name, ARGUMENTS(signature), NULL); \
	}

WT_MPI_CALLS(ENTRIES)

/* A switch, because every process would pay for relocating a table of pointers. */
#define FORTRAN_CASE(name, kind, signature) \
	case CALL_##name:                   \
		return fortran_##name;

wt_mpi_function *wt_mpi_fortran_entry(const char *name)
{
	unsigned int number = 0;

	while (number < WT_MPI_CALL_COUNT && strcmp(wt_mpi_rows[number].name, name) != 0)
		number++;
	switch (number) {
		WT_MPI_CALLS(FORTRAN_CASE)
	}
	return NULL;
}
