// SPDX-License-Identifier: MIT
/*
 * mpi-pingpong MESSAGES: a 1 KiB ping-pong on two ranks, in blocks of that many
 * messages that call MPI_* and PMPI_* in turn. Prints the nanoseconds for a
 * message: the untraced and the traced mean, then the median difference between
 * neighbouring blocks.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define BYTES	  1024
#define TRACED	  2000000 /* messages */
#define BLOCK_MIN 200

struct path {
	__typeof__(MPI_Send) *send;
	__typeof__(MPI_Recv) *receive;
};

static double time_block(const struct path *path, int messages, int rank)
{
	static char buffer[BYTES];
	double begin = MPI_Wtime();

	for (int i = 0; i < messages; i++) {
		if (i % 2 == rank)
			path->send(buffer, BYTES, MPI_BYTE, !rank, 0, MPI_COMM_WORLD);
		else
			path->receive(buffer, BYTES, MPI_BYTE, !rank, 0, MPI_COMM_WORLD,
				      MPI_STATUS_IGNORE);
	}
	return (MPI_Wtime() - begin) * 1e9 / messages;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
	const struct path untraced = { PMPI_Send, PMPI_Recv }, traced = { MPI_Send, MPI_Recv };
	double untraced_sum = 0, traced_sum = 0, differences[TRACED / BLOCK_MIN];
	int messages = argc == 2 ? (int)strtol(argv[1], NULL, 10) : 0, pairs, rank;

	if (messages < BLOCK_MIN || messages > TRACED || messages % 2) {
		fprintf(stderr, "mpi-pingpong: give an even number from %d to %d\n", BLOCK_MIN,
			TRACED);
		return 2;
	}
	pairs = TRACED / messages;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	time_block(&traced, messages, rank);
	for (int i = 0; i < pairs; i++) {
		double without = time_block(&untraced, messages, rank);
		double with = time_block(&traced, messages, rank);

		untraced_sum += without;
		traced_sum += with;
		differences[i] = with - without;
	}
	qsort(differences, pairs, sizeof(differences[0]), compare);
	if (!rank)
		printf("%.1f %.1f %.1f\n", untraced_sum / pairs, traced_sum / pairs,
		       differences[pairs / 2]);
	return MPI_Finalize();
}
