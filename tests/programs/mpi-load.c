// SPDX-License-Identifier: MIT
/* mpi-load CASE: many calls, whose number the program prints for comparison with a report. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/clock.h"

#define THREADS	 4
#define ROUNDS	 500
#define REQUESTS 1000
#define POLLS	 200000

static MPI_Status *volatile no_statuses = MPI_STATUSES_IGNORE;
static MPI_Request never;

static void poll_in_vain(int times)
{
	int found;

	for (int i = 0; i < times; i++)
		MPI_Iprobe(0, 1, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
}

static void *poll_and_exit(void *unused)
{
	poll_in_vain(POLLS);
	return NULL;
}

static void *poll_and_stay(void *barrier)
{
	poll_in_vain(3);
	pthread_barrier_wait(barrier);
	pause();
	return NULL;
}

static void polls(void)
{
	static pthread_barrier_t barrier;
	pthread_t thread;
	int found;

	for (int i = 0; i < POLLS; i++) {
		MPI_Test(&never, &found, MPI_STATUS_IGNORE);
		poll_in_vain(1);
	}
	if (!fork())
		exit(0);
	wait(NULL);
	pthread_create(&thread, NULL, poll_and_exit, NULL);
	pthread_join(thread, NULL);
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&thread, NULL, poll_and_stay, &barrier);
	pthread_barrier_wait(&barrier);
	printf("MPI_Test %d\nMPI_Iprobe %d\n", POLLS, 2 * POLLS + 3);
}

/* Prints the nanoseconds from before to after each poll, which is all that MPI can have taken. */
static void compute(void)
{
	static const int64_t gaps_ns[] = { 1000, 5000, 50000 };
	int64_t polling = 0, begin, end;

	for (size_t gap = 0; gap < ARRAY_SIZE(gaps_ns); gap++) {
		for (int64_t i = 0; i < 20 * NS_PER_MS / gaps_ns[gap]; i++) {
			begin = wt_monotonic_ns();
			poll_in_vain(1);
			end = wt_monotonic_ns();
			polling += end - begin;
			while (wt_monotonic_ns() < end + gaps_ns[gap])
				;
		}
	}
	begin = wt_monotonic_ns();
	poll_in_vain(POLLS / 10);
	polling += wt_monotonic_ns() - begin;
	usleep(300000);
	printf("%ld\n", polling);
}

static void killed(void)
{
	for (int i = 0, found; i < POLLS; i++)
		MPI_Test(&never, &found, MPI_STATUS_IGNORE);
	raise(SIGKILL);
}

/* Each message has as many bytes as its tag says. */
static void *exchange(void *argument)
{
	MPI_Comm *parent = argument, comm;
	char out[ROUNDS] = { 0 }, in[ROUNDS];
	MPI_Request requests[2];

	MPI_Comm_dup(*parent, &comm);
	for (int i = 0; i < ROUNDS; i++) {
		MPI_Irecv(in, ROUNDS, MPI_BYTE, MPI_ANY_SOURCE, i, comm, &requests[0]);
		MPI_Issend(out, i, MPI_BYTE, 0, i, comm, &requests[1]);
		MPI_Waitall(2, requests, no_statuses);
	}
	MPI_Comm_free(&comm);
	return NULL;
}

static void threads(void)
{
	pthread_t thread[THREADS];
	MPI_Comm comms[THREADS];

	for (int i = 0; i < THREADS; i++)
		MPI_Comm_dup(MPI_COMM_SELF, &comms[i]);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&thread[i], NULL, exchange, &comms[i]);
	for (int i = 0; i < THREADS; i++)
		pthread_join(thread[i], NULL);
	printf("MPI_Irecv %d\nMPI_Issend %d\nMPI_Waitall %d\n", THREADS * ROUNDS, THREADS * ROUNDS,
	       THREADS * ROUNDS);
}

static void many_requests(void)
{
	static char out[REQUESTS], in[REQUESTS][REQUESTS];
	static MPI_Request requests[REQUESTS];

	for (int i = 0; i < REQUESTS; i++)
		MPI_Irecv(in[i], REQUESTS, MPI_BYTE, 0, i, MPI_COMM_SELF, &requests[i]);
	for (int i = 0; i < REQUESTS; i++)
		MPI_Send(out, i, MPI_BYTE, 0, i, MPI_COMM_SELF);
	MPI_Waitall(REQUESTS, requests, no_statuses);
	printf("MPI_Irecv %d\nMPI_Waitall 1\n", REQUESTS);
}

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	{ "polls", polls },
	{ "compute", compute },
	{ "killed", killed },
	{ "threads", threads },
	{ "many-requests", many_requests },
};

int main(int argc, char **argv)
{
	int level;

	MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
	if (argc != 2 || level != MPI_THREAD_MULTIPLE)
		return 1;
	PMPI_Irecv(NULL, 0, MPI_BYTE, 0, REQUESTS, MPI_COMM_SELF, &never);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (!strcmp(cases[i].name, argv[1]))
			cases[i].run();
	PMPI_Cancel(&never);
	PMPI_Wait(&never, MPI_STATUS_IGNORE);
	return MPI_Finalize();
}
