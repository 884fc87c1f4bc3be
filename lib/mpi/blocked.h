/* SPDX-License-Identifier: MIT */
/* Where each rank of an unfinished job was, and for whom it was waiting. */
#ifndef WT_MPI_BLOCKED_H
#define WT_MPI_BLOCKED_H

#include <stdio.h>

#include "mpi/decoder.h"

struct wt_mpi_ranks {
	int32_t *items; /* they rise */
	size_t count, capacity;
};

/* A thread that was in a call, or a rank that had none. */
struct wt_mpi_place {
	struct wt_mpi_rank *rank;
	const struct wt_mpi_thread *thread;
	const struct wt_mpi_operation *call; /* or NULL */
	uint64_t duration_ns;
	const struct wt_mpi_ranks *awaited;
	bool awaits_anyone; /* as a wildcard does, besides those */
	bool needs_all;	    /* of the awaited, and no other thread can help it */
};

struct wt_mpi_standstill {
	struct wt_mpi_job *job;
	WT_ARRAY(struct wt_mpi_place) places; /* by rank */
	WT_ARRAY(struct wt_mpi_ranks *) sets;
	struct wt_map absentees; /* of each collective */
};

/* blocked.c */
int wt_mpi_standstill_find(struct wt_mpi_standstill *standstill);
void wt_mpi_standstill_free(struct wt_mpi_standstill *standstill);

/* verdict.c: one sentence */
int wt_mpi_print_verdict(FILE *out, const struct wt_mpi_standstill *standstill);

/* explain.c: adds the job's rows to @list, and a verdict to @report, unless it has finished. */
int wt_mpi_explain(const struct wt_mpi_decoder *decoder, struct wt_mpi_job *job,
		   struct json_object *list, struct json_object *report);

#endif
