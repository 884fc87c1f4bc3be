// SPDX-License-Identifier: MIT
/*
 * A second interposer. Like TAMPI, it turns a blocking call into a non-blocking
 * one and polls. It prints what it has seen, the kinds of query that the shim
 * makes for itself included.
 */
#include <dlfcn.h>
#include <mpi.h>
#include <sched.h>
#include <stdio.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static int reductions, sends, queries;

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
		  MPI_Comm comm)
{
	MPI_Request request;
	int error = MPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, &request);

	reductions++;
	for (int done = 0; !error && !done; sched_yield())
		error = MPI_Test(&request, &done, MPI_STATUS_IGNORE);
	return error;
}

int MPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
	MPI_Request request;

	MPI_Issend(buf, count, datatype, dest, tag, comm, &request);
	return MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
	      MPI_Request *request)
{
	sends++;
	return NEXT(MPI_Isend)(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Comm_rank(MPI_Comm comm, int *rank)
{
	queries++;
	return PMPI_Comm_rank(comm, rank);
}

int MPI_Type_size_x(MPI_Datatype type, MPI_Count *size)
{
	queries++;
	return PMPI_Type_size_x(type, size);
}

int MPI_Finalize(void)
{
	fprintf(stderr, "interposer: %d reductions, %d sends, %d queries\n", reductions, sends,
		queries);
	return NEXT(MPI_Finalize)();
}
