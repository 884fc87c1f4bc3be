// SPDX-License-Identifier: MIT
/*
 * mpi-cases CASE: on two ranks, makes the calls whose records are in
 * tests/fixtures/mpi/CASE. Calls that only prepare go to PMPI_*, untraced.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/util.h"

#define WORLD MPI_COMM_WORLD

static int rank, other;
static int out[1024], in[1024];
/* MPICH's MPI_STATUSES_IGNORE upsets the compiler's bounds check if it can see the value. */
static MPI_Status *volatile no_statuses = MPI_STATUSES_IGNORE;

#define CHECK(condition) check(condition, __LINE__)

static void check(bool condition, int line)
{
	if (condition)
		return;
	fprintf(stderr, "rank %d: check failed in line %d\n", rank, line);
	exit(1);
}

/* A communicator in which the two ranks have swapped numbers. */
static MPI_Comm reversed(void)
{
	MPI_Comm comm;

	MPI_Comm_split(WORLD, 0, other, &comm);
	return comm;
}

static void await(MPI_Request request)
{
	for (int done = 0; !done;)
		PMPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
}

static void messages(void)
{
	MPI_Comm comm = reversed();
	MPI_Datatype triple;
	MPI_Message message;
	MPI_Status status;
	int found;

	MPI_Type_vector(3, 1, 2, MPI_INT, &triple);
	MPI_Type_commit(&triple);
	if (!rank) {
		MPI_Send(out, 5, MPI_INT, 1, 7, WORLD);
		MPI_Ssend(out, 2, triple, 0, 8, comm);
		MPI_Send(out, 3, MPI_INT, 0, 9, comm);
		MPI_Send(out, 3, MPI_INT, MPI_PROC_NULL, 9, comm);
	} else {
		MPI_Recv(in, 100, MPI_INT, 0, 7, WORLD, &status);
		CHECK(status.MPI_TAG == 7 && in[4] == out[4]);
		MPI_Recv(in, 100, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
		MPI_Probe(MPI_ANY_SOURCE, 9, comm, MPI_STATUS_IGNORE);
		MPI_Iprobe(1, MPI_ANY_TAG, comm, &found, MPI_STATUS_IGNORE);
		MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &message, MPI_STATUS_IGNORE);
		MPI_Mrecv(in, 100, MPI_INT, &message, MPI_STATUS_IGNORE);
	}
	MPI_Sendrecv(out, 1 + rank, MPI_INT, rank, 10 + rank, in, 100, MPI_INT, MPI_ANY_SOURCE,
		     MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
	MPI_Type_free(&triple);
	MPI_Comm_free(&comm);
}

static void receive_with_requests(MPI_Comm comm)
{
	MPI_Request requests[3] = { MPI_REQUEST_NULL };
	int index, count, indices[3];

	MPI_Irecv(in, 100, MPI_INT, MPI_ANY_SOURCE, 2, comm, &requests[1]);
	MPI_Irecv(in + 100, 100, MPI_INT, 1, MPI_ANY_TAG, comm, &requests[2]);
	MPI_Waitany(3, requests, &index, MPI_STATUS_IGNORE);
	PMPI_Barrier(comm);
	await(requests[1]);
	MPI_Testsome(3, requests, &count, indices, no_statuses);
	CHECK(index == 2 && count == 1 && indices[0] == 1);
	MPI_Waitany(3, requests, &index, MPI_STATUS_IGNORE);

	MPI_Irecv(in, 1, MPI_INT, 1, 99, comm, &requests[0]);
	MPI_Cancel(&requests[0]);
	MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

	MPI_Recv_init(in, 100, MPI_INT, MPI_ANY_SOURCE, 3, comm, &requests[0]);
	MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
	MPI_Start(&requests[0]);
	MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
	MPI_Startall(1, requests);
	MPI_Waitall(3, requests, no_statuses);
	MPI_Request_free(&requests[0]);

	/* A request outlives its communicator. */
	MPI_Irecv(in, 100, MPI_INT, MPI_ANY_SOURCE, 4, comm, &requests[0]);
	await(requests[0]);
	MPI_Comm_free(&comm);
	MPI_Waitsome(3, requests, &count, indices, no_statuses);
}

static void send_with_requests(MPI_Comm comm)
{
	MPI_Request request;

	MPI_Issend(out, 1, MPI_INT, 0, 1, comm, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	PMPI_Barrier(comm);
	PMPI_Send(out, 2, MPI_INT, 0, 2, comm);
	MPI_Send_init(out, 3, MPI_INT, 0, 3, comm, &request);
	for (int i = 0; i < 2; i++) {
		MPI_Start(&request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
	MPI_Request_free(&request);
	MPI_Isend(out, 4, MPI_INT, MPI_PROC_NULL, 4, comm, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	PMPI_Send(out, 4, MPI_INT, 0, 4, comm);
	MPI_Comm_free(&comm);
}

static void requests(void)
{
	(rank ? receive_with_requests : send_with_requests)(reversed());
}

/* Arguments that MPI ignores are null here. */
static void collectives(void)
{
	static const int counts[] = { 2, 3 }, places[] = { 0, 64 }, ones[] = { 1, 1 };
	const MPI_Datatype types[] = { MPI_INT, MPI_DOUBLE }, none = MPI_DATATYPE_NULL;
	const MPI_Datatype own_types[] = { types[rank], types[rank] };
	const int own[] = { counts[rank], counts[rank] }, two = 2, periodic = 1;
	MPI_Request request;
	MPI_Comm ring;

	MPI_Barrier(WORLD);
	MPI_Bcast(out, 3, MPI_INT, 1, WORLD);
	MPI_Allreduce(MPI_IN_PLACE, in, 4, MPI_INT, MPI_MAX, WORLD);
	MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_MAX, WORLD);
	if (!rank) {
		MPI_Gatherv(MPI_IN_PLACE, 9, none, in, counts, places, MPI_INT, 0, WORLD);
		MPI_Scatter(out, 5, MPI_INT, MPI_IN_PLACE, 9, none, 0, WORLD);
	} else {
		MPI_Gatherv(out, 3, MPI_INT, NULL, NULL, NULL, none, 0, WORLD);
		MPI_Scatter(NULL, 9, none, in, 5, MPI_INT, 0, WORLD);
	}
	MPI_Allgather(MPI_IN_PLACE, 9, none, in, 6, MPI_INT, WORLD);
	MPI_Alltoall(out, 7, MPI_INT, in, 7, MPI_INT, WORLD);
	MPI_Alltoallv(out, own, places, MPI_INT, in, counts, places, MPI_INT, WORLD);
	MPI_Alltoallw(out, ones, places, own_types, in, ones, places, types, WORLD);
	MPI_Ireduce(out, in, 8, MPI_INT, MPI_SUM, 1, WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Cart_create(WORLD, 1, &two, &periodic, 0, &ring);
	MPI_Neighbor_allgather(out, 9, MPI_INT, in, 9, MPI_INT, ring);
	MPI_Comm_free(&ring);
}

static void communicators(void)
{
	MPI_Comm first, second, alone, inter, merged, subset, hidden;
	MPI_Request request;
	MPI_Group group;

	/* Only one rank makes these, which must not put the ranks' ids out of step. */
	if (!rank) {
		MPI_Comm_dup(MPI_COMM_SELF, &first);
		MPI_Comm_group(first, &group);
		MPI_Comm_create_group(WORLD, group, 5, &subset);
		MPI_Group_free(&group);
	}
	MPI_Comm_split(WORLD, rank ? 0 : MPI_UNDEFINED, 0, &subset);
	MPI_Comm_dup(WORLD, &first);
	MPI_Comm_free(&first);
	MPI_Comm_idup(WORLD, &second, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Comm_split(second, rank, 0, &alone);
	MPI_Intercomm_create(alone, 0, WORLD, other, 6, &inter);
	MPI_Bcast(out, 1, MPI_INT, rank ? 0 : MPI_ROOT, inter);
	MPI_Intercomm_merge(inter, other, &merged);
	MPI_Bcast(out, 1, MPI_INT, 0, merged);
	PMPI_Comm_dup(merged, &hidden);
	MPI_Bcast(out, 1, MPI_INT, 0, hidden);
	MPI_Bcast(out, 1, MPI_INT, 0, hidden);
}

static void windows(void)
{
	MPI_Comm comm = reversed();
	MPI_Win window;
	int *memory;

	MPI_Win_allocate(sizeof(in), sizeof(int), MPI_INFO_NULL, comm, &memory, &window);
	MPI_Win_fence(0, window);
	MPI_Put(out, 5, MPI_INT, rank, 0, 5, MPI_INT, window);
	MPI_Win_fence(0, window);
	CHECK(memory[4] == out[4]);
	MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window);
	MPI_Get_accumulate(NULL, 0, MPI_INT, in, 2, MPI_INT, rank, 3, 2, MPI_INT, MPI_NO_OP,
			   window);
	MPI_Fetch_and_op(out, in + 8, MPI_INT, rank, 8, MPI_SUM, window);
	MPI_Win_unlock(rank, window);
	CHECK(in[1] == out[4]);
	MPI_Win_free(&window);
}

static void files(void)
{
	MPI_Offset far = (MPI_Offset)1 << 32;
	MPI_Offset size;
	MPI_File file;

	MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
		      MPI_INFO_NULL, &file);
	MPI_File_write_at(file, far + 40 * rank, out, 10, MPI_INT, MPI_STATUS_IGNORE);
	MPI_File_sync(file);
	PMPI_Barrier(WORLD);
	MPI_File_get_size(file, &size);
	CHECK(size == far + 80);
	MPI_File_read_at(file, far + 60, in, 100, MPI_INT, MPI_STATUS_IGNORE);
	MPI_File_close(&file);
}

static void print_error(MPI_Comm *comm, int *error, ...)
{
	char text[MPI_MAX_ERROR_STRING];
	int class, length;

	MPI_Error_class(*error, &class);
	MPI_Error_string(class, text, &length);
	if (!rank)
		printf("%s\n", text);
}

/* The handler must be called once for each, as it is without the shim. */
static void errors(void)
{
	MPI_Errhandler handler;
	MPI_Request request;

	MPI_Comm_create_errhandler(print_error, &handler);
	MPI_Comm_set_errhandler(WORLD, handler);
	MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
	CHECK(MPI_Send(out, 1, MPI_INT, 2, 0, WORLD));
	CHECK(MPI_Send(out, 1, MPI_DATATYPE_NULL, other, 0, WORLD));
	CHECK(MPI_Send(out, -1, MPI_INT, other, 0, WORLD));
	CHECK(MPI_Send(out, 1, MPI_INT, other, 0, MPI_COMM_NULL));
	CHECK(MPI_Isend(out, 1, MPI_INT, other, -5, WORLD, &request));
	CHECK(MPI_Wait(NULL, MPI_STATUS_IGNORE));
	CHECK(MPI_Waitall(-1, &request, no_statuses));
	CHECK(MPI_Iprobe(2, 0, WORLD, in, MPI_STATUS_IGNORE));
	CHECK(MPI_Comm_dup(MPI_COMM_NULL, NULL));
	MPI_Irecv(in, 1, MPI_INT, other, 1, WORLD, &request);
	PMPI_Send(out, 2, MPI_INT, other, 1, WORLD);
	CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

static int free_attached(MPI_Comm comm, int key, void *attached, void *extra)
{
	MPI_Barrier(*(MPI_Comm *)attached);
	CHECK(!MPI_Comm_free(attached));
	return MPI_SUCCESS;
}

/* The way in which libraries keep a private communicator. */
static void callbacks(void)
{
	MPI_Comm outer, inner;
	int key;

	MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_attached, &key, NULL);
	MPI_Comm_dup(WORLD, &outer);
	MPI_Comm_dup(outer, &inner);
	MPI_Comm_set_attr(outer, key, &inner);
	MPI_Comm_free(&outer);
}

#if MPI_VERSION >= 4
static void large_counts(void)
{
	const MPI_Count counts[] = { 2, 3 };
	MPI_Request request;

	MPI_Bcast_c(out, (MPI_Count)5 << 30, MPI_BYTE, 0, MPI_COMM_SELF); /* touches nothing */
	MPI_Reduce_scatter_c(out, in, counts, MPI_INT, MPI_MAX, WORLD);
	MPI_Bcast_init(out, 3, MPI_INT, 1, WORLD, MPI_INFO_NULL, &request);
	MPI_Start(&request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Request_free(&request);
}
#endif

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	{ "messages", messages },
	{ "requests", requests },
	{ "collectives", collectives },
	{ "communicators", communicators },
	{ "windows", windows },
	{ "files", files },
	{ "errors", errors },
	{ "callbacks", callbacks },
#if MPI_VERSION >= 4
	{ "large-counts", large_counts },
#endif
};

int main(int argc, char **argv)
{
	size_t i = 0;

	while (argc == 2 && i < ARRAY_SIZE(cases) && strcmp(cases[i].name, argv[1]) != 0)
		i++;
	CHECK(argc == 2 && i < ARRAY_SIZE(cases));
	for (size_t j = 0; j < ARRAY_SIZE(out); j++)
		out[j] = (int)j;
	/* The shim must also find its feet when it has not seen MPI_Init(). */
	PMPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	other = !rank;
	cases[i].run();
	return PMPI_Finalize();
}
