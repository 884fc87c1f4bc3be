// SPDX-License-Identifier: MIT
/* Sizes from counts and types. An argument that MPI ignores may be rubbish, and is never used. */
#include "mpi/shim/shim.h"

/* The count for block @index, from whichever of the two arguments the call has. */
static int64_t count_of(const struct wt_mpi_frame *frame, enum wt_mpi_letter one,
			enum wt_mpi_letter each, int index)
{
	const struct wt_mpi_call *call = frame->call;
	const void *counts;

	if (wt_has(call, one) || !wt_has(call, each))
		return wt_count_arg(frame, one);
	counts = wt_pointer_arg(frame, each);
	return call->large ? ((const int64_t *)counts)[index] : ((const int *)counts)[index];
}

static int count_sources(wt_word comm, int rank)
{
	const struct wt_pmpi *pmpi = &wt_mpi.pmpi;
	int topology = 0, count = 0, destinations, weighted;

	pmpi->Topo_test(comm, &topology);
	if (topology == wt_mpi.abi.cart) {
		pmpi->Cartdim_get(comm, &count);
		return 2 * count;
	}
	if (topology == wt_mpi.abi.graph)
		pmpi->Graph_neighbors_count(comm, rank, &count);
	else if (topology == wt_mpi.abi.dist_graph)
		pmpi->Dist_graph_neighbors_count(comm, &count, &destinations, &weighted);
	return count;
}

static uint64_t sum_blocks(const struct wt_mpi_frame *frame, int blocks)
{
	bool one_type = wt_has(frame->call, ARG_TYPE);
	uint64_t sum = 0;

	for (int i = 0; i < blocks; i++) {
		int64_t count = count_of(frame, ARG_COUNT, ARG_COUNTS, i);

		if (one_type)
			sum += count;
		else
			sum += wt_mpi_bytes_of(
				count, wt_mpi_handle_at(wt_pointer_arg(frame, ARG_TYPES), i));
	}
	return one_type ? wt_mpi_bytes_of((int64_t)sum, wt_arg(frame, ARG_TYPE)) : sum;
}

uint64_t wt_mpi_collective_bytes(const struct wt_mpi_frame *frame)
{
	const struct wt_mpi_group *group = frame->group;
	const struct wt_mpi_call *call = frame->call;
	int rank = group ? group->rank : 0;

	if (wt_mpi_has_no_peer(frame) || (frame->space == SPACE_COMM && !group))
		return 0;
	if (group && call->kind == KIND_ALL_TO_ALL)
		return sum_blocks(frame, group->peer_count);
	if (call->kind == KIND_NEIGHBORS)
		return sum_blocks(frame, count_sources(frame->handle, rank));
	if (wt_has(call, ARG_BUFFER) && wt_arg(frame, ARG_BUFFER) == wt_mpi.abi.in_place)
		return wt_mpi_bytes_of(count_of(frame, ARG_OTHER_COUNT, ARG_OTHER_COUNTS, rank),
				       wt_arg(frame, ARG_OTHER_TYPE));
	return wt_mpi_bytes_of(count_of(frame, ARG_COUNT, ARG_COUNTS, rank),
			       wt_arg(frame, ARG_TYPE));
}
