// SPDX-License-Identifier: MIT
/*
 * A 1 KiB ping-pong on two ranks, in blocks that call MPI_* and PMPI_* in turn.
 * Prints the nanoseconds for a message: the untraced and the traced mean, then
 * the median difference between neighbouring blocks.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define BYTES	    1024
#define BLOCK_PAIRS 200
#define ROUND_TRIPS 5000

struct path {
	__typeof__(MPI_Send) *send;
	__typeof__(MPI_Recv) *receive;
};

static double time_block(const struct path *path, int rank)
{
	static char buffer[BYTES];
	double begin = MPI_Wtime();

	for (int i = 0; i < 2 * ROUND_TRIPS; i++) {
		if (i % 2 == rank)
			path->send(buffer, BYTES, MPI_BYTE, !rank, 0, MPI_COMM_WORLD);
		else
			path->receive(buffer, BYTES, MPI_BYTE, !rank, 0, MPI_COMM_WORLD,
				      MPI_STATUS_IGNORE);
	}
	return (MPI_Wtime() - begin) * 1e9 / (2 * ROUND_TRIPS);
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
	const struct path untraced = { PMPI_Send, PMPI_Recv }, traced = { MPI_Send, MPI_Recv };
	double untraced_sum = 0, traced_sum = 0, differences[BLOCK_PAIRS];
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	time_block(&traced, rank);
	for (int i = 0; i < BLOCK_PAIRS; i++) {
		double without = time_block(&untraced, rank), with = time_block(&traced, rank);

		untraced_sum += without;
		traced_sum += with;
		differences[i] = with - without;
	}
	qsort(differences, BLOCK_PAIRS, sizeof(differences[0]), compare);
	if (!rank)
		printf("%.1f %.1f %.1f\n", untraced_sum / BLOCK_PAIRS, traced_sum / BLOCK_PAIRS,
		       differences[BLOCK_PAIRS / 2]);
	return MPI_Finalize();
}
