// SPDX-License-Identifier: MIT
/* Calls are known by name, so that the table may change without a change to the trace format. */
#include <wavetap/emit.h>

#include "mpi/decoder.h"

#define BARRIERS "MPI_Barrier,MPI_Allreduce,MPI_Allgather,MPI_Alltoall"

#define ROW(name, kind, signature) { "MPI_" #name, signature, KIND_##kind },

static const struct row {
	char name[40];
	char signature[WT_MPI_ARGS_MAX + 1];
	uint8_t kind;
} rows[] = { { "mpi_started", "", WT_MPI_STARTED },
	     { "mpi_completed", "", WT_MPI_COMPLETED },
	     { "mpi_failed", "", WT_MPI_FAILED },
	     WT_MPI_CALLS(ROW) };

static enum wt_mpi_flow flow_of(const struct row *row)
{
	if (row->kind < KIND_COLLECTIVE || row->kind == KIND_NEIGHBORS || row->kind == KIND_FREE ||
	    strcasestr(row->name, "scan"))
		return FLOW_NONE;
	if (!strchr(row->signature, ARG_PEER))
		return FLOW_ALL;
	return strcasestr(row->name, "bcast") || strcasestr(row->name, "scatter") ? FLOW_FROM_ROOT :
										    FLOW_TO_ROOT;
}

static uint8_t arrow_events_of(const struct wt_mpi_meaning *meaning)
{
	bool sends = meaning->kind == KIND_SEND || meaning->kind == KIND_SENDRECV;
	bool receives = meaning->kind == KIND_RECEIVE || meaning->kind == KIND_SENDRECV;

	if (!strncmp(meaning->name, "mpi_", strlen("mpi_")))
		return (meaning->kind != WT_MPI_FAILED) << WAVETAP_MARK;
	if (meaning->is_persistent || meaning->is_probe)
		return 0;
	return sends << WAVETAP_PUSH | (receives && !meaning->is_immediate) << WAVETAP_POP;
}

bool wt_mpi_find_meaning(const char *name, struct wt_mpi_meaning *meaning)
{
	for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		if (strcmp(row->name, name) != 0)
			continue;
		*meaning = (struct wt_mpi_meaning){
			.name = row->name,
			.kind = row->kind,
			.flow = flow_of(row),
			.is_barrier = wt_list_has(BARRIERS, name, strlen(name)),
			.is_poll = strchr(row->signature, ARG_FLAG),
			.is_probe = strcasestr(name, "probe"),
			.is_immediate = strchr(row->signature, ARG_NEW_REQUEST),
			.is_persistent = strchr(row->signature, ARG_NEW_PERSISTENT),
			.has_peer = strchr(row->signature, ARG_PEER),
			.awaits_any = strchr(row->signature, ARG_INDEX) ||
				      strchr(row->signature, ARG_INDICES),
		};
		meaning->arrow_events = arrow_events_of(meaning);
		return true;
	}
	return false;
}
