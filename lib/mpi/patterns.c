// SPDX-License-Identifier: MIT
/* With many requests outstanding, how many of a rank's receives have each pattern. */
#include "mpi/decoder.h"
#include "util/error.h"

static uintptr_t count_of(const struct wt_mpi_rank *rank, const struct wt_mpi_envelope *pattern)
{
	return (uintptr_t)wt_map_get(&rank->patterns, pattern, sizeof(*pattern));
}

int wt_mpi_patterns_add(struct wt_mpi_rank *rank, const struct wt_mpi_request *request)
{
	const struct wt_mpi_envelope *pattern = &request->operation.from;

	if (!request->operation.receives)
		return 0;
	return wt_map_put(&rank->patterns, pattern, sizeof(*pattern),
			  (void *)(count_of(rank, pattern) + 1));
}

void wt_mpi_patterns_remove(struct wt_mpi_rank *rank, const struct wt_mpi_request *request)
{
	const struct wt_mpi_envelope *pattern = &request->operation.from;
	uintptr_t count = request->operation.receives ? count_of(rank, pattern) : 0;

	if (count == 1)
		wt_map_take(&rank->patterns, pattern, sizeof(*pattern));
	else if (count &&
		 wt_map_put(&rank->patterns, pattern, sizeof(*pattern), (void *)(count - 1)))
		rank->decoder->error = -ENOMEM;
	rank->has_patterns = rank->request_count;
}

int wt_mpi_patterns_start(struct wt_mpi_rank *rank)
{
	const struct wt_mpi_request *request;
	int err = 0;

	rank->has_patterns = true;
	TAILQ_FOREACH(request, &rank->posted, link)
		err = err ?: wt_mpi_patterns_add(rank, request);
	return err;
}

size_t wt_mpi_patterns_accepting(const struct wt_mpi_rank *rank,
				 const struct wt_mpi_envelope *envelope)
{
	const int32_t peers[] = { WT_MPI_ANY, envelope->peer },
		      tags[] = { WT_MPI_ANY, envelope->tag };
	size_t count = 0;

	for (int i = 0; i <= (envelope->peer != WT_MPI_ANY); i++)
		for (int j = 0; j <= (envelope->tag != WT_MPI_ANY); j++)
			count += count_of(rank, &(struct wt_mpi_envelope){ peers[i], tags[j],
									   envelope->comm });
	return count;
}
