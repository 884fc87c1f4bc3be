// SPDX-License-Identifier: MIT
/* How far each rank has come on each communicator, and who came last to each collective. */
#include "mpi/decoder.h"
#include "timeline/objects.h"
#include "util/error.h"

struct stay {
	int64_t from, until;
};

struct collective {
	uint32_t expected; /* members that have yet to leave it */
	struct wt_mpi_rank *last;
	int64_t last_came;
	WT_ARRAY(struct stay) stays; /* of those that may have waited */

	/* In a barrier all have, so sums will do. */
	uint64_t count, sum_came;
	int64_t first_left;
};

struct wt_mpi_progress *wt_mpi_progress(struct wt_mpi_rank *rank, uint32_t comm)
{
	return comm == WT_MPI_WORLD ? &rank->world : wt_map_get(&rank->comms, &comm, sizeof(comm));
}

int wt_mpi_join(struct wt_mpi_rank *rank, uint32_t comm)
{
	struct wt_mpi_progress *progress;

	if (!comm || wt_mpi_progress(rank, comm))
		return 0;
	progress = calloc(1, sizeof(*progress));
	if (progress && !wt_map_put(&rank->comms, &comm, sizeof(comm), progress))
		return 0;
	free(progress);
	return wt_no_memory();
}

int wt_mpi_collective_begin(struct wt_mpi_rank *rank, const struct wt_mpi_operation *call)
{
	int err;

	if (rank->decoder->skips_sums)
		return 0;
	err = wt_mpi_join(rank, call->to.comm);
	if (!err && call->to.comm)
		*wt_mpi_progress(rank, call->to.comm) =
			(struct wt_mpi_progress){ (uint64_t)call->sequence + 1, call->meaning };
	return err;
}

/* One that left before the last had come was not waiting for it. */
static void settle(void *context)
{
	struct collective *collective = context;
	uint64_t until = (uint64_t)MIN(collective->last_came, collective->first_left);

	if (collective->count)
		collective->last->delay_in_collectives += (uint64_t)MAX(
			(int64_t)(collective->count * until - collective->sum_came), 0);
	wt_array_for_each(stay, &collective->stays)
		if (collective->last && stay->until >= collective->last_came)
			collective->last->delay_in_collectives +=
				wt_elapsed(stay->from, collective->last_came);
	wt_array_free(&collective->stays);
	free(collective);
}

static int add_stay(struct collective *collective, const struct wt_mpi_operation *call,
		    struct stay stay)
{
	if (!call->meaning->is_barrier)
		return wt_array_add(&collective->stays, stay);
	collective->count++;
	collective->sum_came += (uint64_t)stay.from;
	collective->first_left = MIN(collective->first_left, stay.until);
	return 0;
}

int wt_mpi_collective_end(struct wt_mpi_rank *rank, const struct wt_mpi_operation *call,
			  int64_t from, int64_t until)
{
	const uint32_t key[] = { call->to.comm, call->sequence };
	struct wt_map *open = &rank->job->collectives;
	enum wt_mpi_flow flow = call->meaning->flow;
	bool is_root = call->to.peer == rank->number;
	struct stay stay = { from, until };
	struct collective *collective;

	if (flow == FLOW_NONE || !call->to.comm || call->ranks < 2 || rank->decoder->skips_sums)
		return 0;
	collective = wt_map_get(open, key, sizeof(key));
	if (!collective) {
		collective = calloc(1, sizeof(*collective));
		if (!collective || wt_map_put(open, key, sizeof(key), collective)) {
			free(collective);
			return wt_no_memory();
		}
		collective->expected =
			call->to.comm == WT_MPI_WORLD ? (uint32_t)rank->job->present : call->ranks;
		collective->last_came = INT64_MIN;
		collective->first_left = INT64_MAX;
	}
	if ((flow != FLOW_FROM_ROOT || is_root) && call->posted > collective->last_came) {
		collective->last = rank;
		collective->last_came = call->posted;
	}
	/* By another host's clock, the last may seem to come just after this one has left. */
	stay.until += rank->decoder->clock_error;
	if ((flow != FLOW_TO_ROOT || is_root) && add_stay(collective, call, stay))
		return -ENOMEM;
	if (!--collective->expected)
		settle(wt_map_take(open, key, sizeof(key)));
	return 0;
}

void wt_mpi_collectives_finish(struct wt_mpi_job *job)
{
	wt_map_clear(&job->collectives, settle);
}
