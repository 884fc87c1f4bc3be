// SPDX-License-Identifier: MIT
/*
 * mpi-job CASE: what ranks do to each other. In the cases that hang, each rank
 * makes the file `ready-RANK` once it has been in its last call for a while.
 */
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define WORLD	MPI_COMM_WORLD
#define IGNORE	MPI_STATUS_IGNORE
#define LATE_US 300000

static int rank, ranks, next, previous;
static char data[4][64], ready[32];

static void say_ready(int number)
{
	close(open(ready, O_WRONLY | O_CREAT, 0600));
}

static void about_to_hang(void)
{
	snprintf(ready, sizeof(ready), "ready-%d", rank);
	signal(SIGALRM, say_ready);
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = LATE_US }, NULL);
}

/* Wildcards would catch any message that was not the program's. */
static void ring(void)
{
	for (int round = 0; round < 10; round++) {
		MPI_Request request;
		MPI_Status status;
		int got = -1;

		MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
		MPI_Send(&round, 1, MPI_INT, next, round, WORLD);
		MPI_Wait(&request, &status);
		if (got != round || status.MPI_TAG != round || status.MPI_SOURCE != previous)
			MPI_Abort(WORLD, 1);
		usleep(30000);
	}
}

static void crash(void)
{
	ring();
	about_to_hang();
	for (;;)
		pause();
}

/* Each message from 0 to 1 has another size, and they are sent in the order of their sizes. */
static void send_variously(MPI_Comm reversed)
{
	MPI_Request request;

	MPI_Send(data[0], 1, MPI_BYTE, 1, 5, WORLD);
	MPI_Send(data[0], 2, MPI_BYTE, 0, 5, reversed);
	for (int size = 3; size <= 6; size++)
		MPI_Send(data[0], size, MPI_BYTE, 1, 6, WORLD);
	MPI_Send_init(data[0], 7, MPI_BYTE, 1, 7, WORLD, &request);
	MPI_Start(&request);
	MPI_Wait(&request, IGNORE);
	MPI_Request_free(&request);
	MPI_Issend(data[0], 8, MPI_BYTE, 1, 8, WORLD, &request);
	MPI_Wait(&request, IGNORE);
	MPI_Sendrecv(data[0], 9, MPI_BYTE, 1, 9, data[1], 64, MPI_BYTE, 1, 9, WORLD, IGNORE);
}

static void receive_variously(MPI_Comm reversed)
{
	MPI_Request requests[2];
	MPI_Message message;

	MPI_Recv(data[0], 64, MPI_BYTE, MPI_ANY_SOURCE, 5, reversed, IGNORE);
	MPI_Recv(data[0], 64, MPI_BYTE, 0, MPI_ANY_TAG, WORLD, IGNORE);
	for (int round = 0; round < 2; round++) {
		MPI_Irecv(data[0], 64, MPI_BYTE, round ? MPI_ANY_SOURCE : 0, 6, WORLD,
			  &requests[0]);
		MPI_Irecv(data[1], 64, MPI_BYTE, 0, 6, WORLD, &requests[1]);
		MPI_Wait(&requests[1], IGNORE);
		MPI_Wait(&requests[0], IGNORE);
	}
	MPI_Irecv(data[0], 64, MPI_BYTE, 0, 99, WORLD, &requests[0]);
	MPI_Cancel(&requests[0]);
	MPI_Wait(&requests[0], IGNORE);
	MPI_Recv_init(data[0], 64, MPI_BYTE, 0, 7, WORLD, &requests[0]);
	MPI_Start(&requests[0]);
	MPI_Wait(&requests[0], IGNORE);
	MPI_Request_free(&requests[0]);
	MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, IGNORE);
	MPI_Mrecv(data[0], 64, MPI_BYTE, &message, IGNORE);
	MPI_Sendrecv(data[0], 10, MPI_BYTE, 0, 9, data[1], 64, MPI_BYTE, 0, 9, WORLD, IGNORE);
}

/*
 * The n-th message of tag 0 has n bytes. Their receives, some of them wildcards,
 * end in any order. In the second half, many others are outstanding meanwhile.
 */
static void shuffle(void)
{
	enum { ROUNDS = 150, EACH = 3, OTHERS = 70 };
	static char buffers[EACH + 1][ROUNDS * EACH + 1];
	unsigned int seed = rank + 1;
	MPI_Request others[OTHERS];

	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	MPI_Send(buffers[EACH], -1, MPI_BYTE, next, 0, WORLD);
	for (int round = 0; round < ROUNDS; round++) {
		int first = rand_r(&seed) % 2 ? rand_r(&seed) % EACH : 0;
		MPI_Request requests[EACH];

		for (int i = 0; round == ROUNDS / 2 && i < OTHERS; i++)
			MPI_Irecv(NULL, 0, MPI_BYTE, previous, 1 + i, WORLD, &others[i]);
		for (int i = 0; i < EACH; i++)
			MPI_Irecv(buffers[i], sizeof(buffers[i]), MPI_BYTE,
				  rand_r(&seed) % 4 ? previous : MPI_ANY_SOURCE, 0, WORLD,
				  &requests[i]);
		for (int i = 0; i < EACH; i++)
			MPI_Send(buffers[EACH], round * EACH + i + 1, MPI_BYTE, next, 0, WORLD);
		for (int i = 0; i < EACH; i++)
			MPI_Wait(&requests[(first + i) % EACH], IGNORE);
	}
	for (int i = OTHERS; i--;) {
		MPI_Send(NULL, 0, MPI_BYTE, next, 1 + i, WORLD);
		MPI_Wait(&others[i], IGNORE);
	}
}

static void matching(void)
{
	MPI_Comm reversed;

	MPI_Comm_split(WORLD, 0, -rank, &reversed);
	(rank ? receive_variously : send_variously)(reversed);
	MPI_Comm_free(&reversed);
}

/* The others wait for rank 1 in a broadcast; and in a reduction only its root waits, for rank 2. */
static void late(void)
{
	MPI_Request request;

	MPI_Barrier(WORLD);
	if (rank == 1)
		usleep(LATE_US);
	MPI_Ibcast(data[0], 1, MPI_BYTE, 1, WORLD, &request);
	MPI_Wait(&request, IGNORE);
	if (rank == 2)
		usleep(LATE_US);
	MPI_Reduce(data[0], data[1], 1, MPI_BYTE, MPI_BOR, 0, WORLD);
}

static void deadlock(void)
{
	about_to_hang();
	MPI_Recv(data[0], 1, MPI_BYTE, next, 7, WORLD, IGNORE);
}

/* Rank 0 gets one of its two messages. The other's sender is stuck outside MPI. */
static void straggler(void)
{
	MPI_Request requests[2];
	MPI_Status statuses[2];

	about_to_hang();
	while (rank == 1)
		pause();
	if (rank == 0) {
		MPI_Irecv(data[0], 1, MPI_BYTE, 2, 3, WORLD, &requests[0]);
		MPI_Irecv(data[1], 1, MPI_BYTE, 1, 4, WORLD, &requests[1]);
		MPI_Waitall(2, requests, statuses);
	} else if (rank == 2) {
		MPI_Send(data[0], 1, MPI_BYTE, 0, 3, WORLD);
	}
	MPI_Barrier(WORLD);
}

static void skipped_collective(void)
{
	about_to_hang();
	if (rank)
		MPI_Barrier(WORLD);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "ring", ring },	    { "late", late },
		{ "crash", crash },	    { "shuffle", shuffle },
		{ "matching", matching },   { "deadlock", deadlock },
		{ "straggler", straggler }, { "skipped-collective", skipped_collective },
	};

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &ranks);
	next = (rank + 1) % ranks;
	previous = (rank + ranks - 1) % ranks;
	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(cases[0]); i++) {
		if (strcmp(cases[i].name, argv[1]) != 0)
			continue;
		cases[i].run();
		return MPI_Finalize();
	}
	return MPI_Abort(WORLD, 2);
}
