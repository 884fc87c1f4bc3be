/* SPDX-License-Identifier: MIT */
/*
 * Compiled in before the example solver, this makes its iterations call MPI_*
 * and PMPI_* in turn: separate runs differ by more than the shim costs. Rank 0
 * prints "pair", and an untraced and a traced iteration's microseconds, for each.
 */
#include <mpi.h>
#include <stdio.h>

#define TURNS_MAX 4096

static double turn_ends[TURNS_MAX];
static int turns;

#define IN_TURN(name) (turns % 2 ? P##name : name)

/* An iteration has one of these. */
static int wait_and_turn(int count, MPI_Request *requests, MPI_Status *statuses)
{
	int error = IN_TURN(MPI_Waitall)(count, requests, statuses);

	if (turns < TURNS_MAX)
		turn_ends[turns++] = MPI_Wtime() * 1e6;
	return error;
}

static int print_and_finalize(void)
{
	int rank;

	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int i = 0; !rank && i + 2 < turns; i += 2)
		printf("pair %.3f %.3f\n", turn_ends[i + 1] - turn_ends[i],
		       turn_ends[i + 2] - turn_ends[i + 1]);
	return MPI_Finalize();
}

#define MPI_Irecv     IN_TURN(MPI_Irecv)
#define MPI_Isend     IN_TURN(MPI_Isend)
#define MPI_Allreduce IN_TURN(MPI_Allreduce)
#define MPI_Waitall   wait_and_turn
#define MPI_Finalize  print_and_finalize
