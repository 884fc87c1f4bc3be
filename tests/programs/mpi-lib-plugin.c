// SPDX-License-Identifier: MIT
/* Brings MPI into a process that had none, as mpi4py does. */
#include <mpi.h>
#include <stddef.h>

int run_plugin(void);

int run_plugin(void)
{
	int out[3] = { 1, 2, 3 }, in[3] = { 0 };

	if (MPI_Init(NULL, NULL) || MPI_Allreduce(out, in, 3, MPI_INT, MPI_SUM, MPI_COMM_WORLD) ||
	    in[2] != 3)
		return 1;
	return MPI_Finalize();
}
