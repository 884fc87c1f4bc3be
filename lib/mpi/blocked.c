// SPDX-License-Identifier: MIT
#include "mpi/blocked.h"

#include "timeline/objects.h"
#include "util/error.h"

static struct wt_mpi_operation *open_call(struct wt_mpi_thread *thread)
{
	if (thread->depth && wt_mpi_communicates(&thread->calls[0]))
		return &thread->calls[0];
	return thread->depth ? &thread->calls[MIN(thread->depth, WT_MPI_DEPTH_MAX) - 1] : NULL;
}

static void serve(struct wt_mpi_rank *rank, struct wt_mpi_operation *operation)
{
	if (operation && operation->receives)
		operation->is_served =
			operation->from.peer == WT_MPI_NOBODY ||
			wt_mpi_has_message(rank, &operation->from, !operation->meaning->is_probe);
}

/* A receive whose message has been sent waits for nobody, and nor does that send. */
static void serve_receives(struct wt_mpi_rank *rank)
{
	struct wt_mpi_request *request;

	TAILQ_FOREACH(request, &rank->posted, link)
		serve(rank, &request->operation);
	wt_array_for_each(thread, &rank->threads)
		serve(rank, open_call(*thread));
}

static struct wt_mpi_ranks *new_set(struct wt_mpi_standstill *standstill)
{
	struct wt_mpi_ranks *set = calloc(1, sizeof(*set));

	if (set && !wt_array_add(&standstill->sets, set))
		return set;
	free(set);
	return NULL;
}

/* MPI_Bcast and MPI_Bcast_c are one call. */
static bool is_same_call(const char *a, const char *b)
{
	size_t length = MIN(strlen(a), strlen(b));

	return !strncmp(a, b, length) &&
	       (a[length] == b[length] || !strcmp(a + length, "_c") || !strcmp(b + length, "_c"));
}

static bool is_absent(struct wt_mpi_rank *rank, const struct wt_mpi_operation *call)
{
	bool is_final = call->meaning->kind == KIND_FINALIZE;
	const struct wt_mpi_progress *progress;

	if (!rank)
		return is_final || call->to.comm == WT_MPI_WORLD;
	if (is_final)
		return !rank->is_finalising;
	progress = wt_mpi_progress(rank, call->to.comm);
	if (!progress || progress->entered > (uint64_t)call->sequence + 1)
		return false;
	return progress->entered <= call->sequence ||
	       !is_same_call(progress->last->name, call->meaning->name);
}

/* The members that have not entered a collective, or have entered another in its place. */
static struct wt_mpi_ranks *find_absentees(struct wt_mpi_standstill *standstill,
					   const struct wt_mpi_operation *call)
{
	const uint64_t key[] = { (uint64_t)call->to.comm << 32 | call->sequence,
				 (uintptr_t)call->meaning };
	struct wt_mpi_ranks *set = wt_map_get(&standstill->absentees, key, sizeof(key));

	if (set)
		return set;
	set = new_set(standstill);
	for (int32_t number = 0; set && number < standstill->job->size; number++)
		if (is_absent(standstill->job->ranks[number], call) && wt_array_add(set, number))
			return NULL;
	return set && !wt_map_put(&standstill->absentees, key, sizeof(key), set) ? set : NULL;
}

static bool is_collective(const struct wt_mpi_operation *operation)
{
	return operation->ranks || operation->meaning->kind == KIND_FINALIZE;
}

static int add_peer(struct wt_mpi_standstill *standstill, struct wt_mpi_place *place,
		    struct wt_mpi_ranks *set, int32_t peer)
{
	place->awaits_anyone |= peer == WT_MPI_ANY;
	return peer >= 0 && peer < standstill->job->size ? wt_array_add(set, peer) : 0;
}

static int add_peers(struct wt_mpi_standstill *standstill, struct wt_mpi_place *place,
		     struct wt_mpi_ranks *set, const struct wt_mpi_operation *operation)
{
	const struct wt_mpi_ranks *absentees;
	int err = 0;

	if (operation->receives && !operation->is_served)
		return add_peer(standstill, place, set, operation->from.peer);
	if (wt_mpi_is_unreceived(operation))
		return add_peer(standstill, place, set, operation->to.peer);
	/* One-sided calls, such as MPI_Win_lock(). */
	if (operation->meaning->kind == KIND_PLAIN && operation->meaning->has_peer)
		return add_peer(standstill, place, set, operation->to.peer);
	if (!is_collective(operation))
		return 0;
	absentees = find_absentees(standstill, operation);
	if (!absentees)
		return -ENOMEM;
	wt_array_for_each(number, absentees)
		err = err ?: wt_array_add(set, *number);
	return err;
}

/* A call names only its first few requests. */
static bool is_awaited(const struct wt_mpi_place *place, uint32_t id)
{
	const struct wt_mpi_thread *thread = place->thread;

	if (!place->call)
		return thread && thread->last && thread->last->is_poll;
	if (place->call->meaning->kind != KIND_WAIT)
		return false;
	if (thread->awaited_count == WT_MPI_AWAITED_MAX &&
	    thread->awaited.count > WT_MPI_AWAITED_MAX)
		return true;
	for (size_t i = 0; i < thread->awaited_count; i++)
		if (thread->awaited.requests[i] == id)
			return true;
	return false;
}

static int by_number(const void *a, const void *b)
{
	return WT_COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

static void sort_set(struct wt_mpi_ranks *set)
{
	size_t kept = 0;

	if (set->count)
		qsort(set->items, set->count, sizeof(*set->items), by_number);
	wt_array_for_each(number, set)
		if (!kept || set->items[kept - 1] != *number)
			set->items[kept++] = *number;
	set->count = kept;
}

static int find_awaited(struct wt_mpi_standstill *standstill, struct wt_mpi_place *place)
{
	const struct wt_mpi_request *request;
	struct wt_mpi_ranks *set;
	int err;

	if (place->call && is_collective(place->call)) {
		place->awaited = find_absentees(standstill, place->call);
		return place->awaited ? 0 : wt_no_memory();
	}
	place->awaited = set = new_set(standstill);
	if (!set)
		return wt_no_memory();
	err = place->call ? add_peers(standstill, place, set, place->call) : 0;
	TAILQ_FOREACH(request, &place->rank->posted, link)
		if (!err && is_awaited(place, request->id))
			err = add_peers(standstill, place, set, &request->operation);
	sort_set(set);
	return err;
}

static int add_place(struct wt_mpi_standstill *standstill, struct wt_mpi_rank *rank,
		     struct wt_mpi_thread *thread)
{
	struct wt_mpi_place place = { rank, thread, thread ? open_call(thread) : NULL };
	int err = find_awaited(standstill, &place);

	if (err)
		return err;
	if (place.call || (thread && thread->last))
		place.duration_ns =
			wt_elapsed(place.call ? place.call->posted : thread->left_at, thread->end);
	if (place.call && rank->threads.count == 1)
		place.needs_all = !place.call->meaning->awaits_any ||
				  place.awaited->count + place.awaits_anyone == 1;
	return wt_array_add(&standstill->places, place);
}

static int add_places(struct wt_mpi_standstill *standstill, struct wt_mpi_rank *rank)
{
	size_t before = standstill->places.count;
	struct wt_mpi_thread *latest = NULL;
	int err = 0;

	wt_array_for_each(thread, &rank->threads) {
		if (!latest || (*thread)->left_at > latest->left_at)
			latest = *thread;
		if (!err && (*thread)->depth)
			err = add_place(standstill, rank, *thread);
	}
	return err || standstill->places.count > before ? err : add_place(standstill, rank, latest);
}

int wt_mpi_standstill_find(struct wt_mpi_standstill *standstill)
{
	const struct wt_mpi_job *job = standstill->job;
	int err = 0;

	for (int32_t number = 0; number < job->size; number++)
		if (job->ranks[number])
			serve_receives(job->ranks[number]);
	for (int32_t number = 0; !err && number < job->size; number++)
		if (job->ranks[number])
			err = add_places(standstill, job->ranks[number]);
	return err;
}

void wt_mpi_standstill_free(struct wt_mpi_standstill *standstill)
{
	wt_array_for_each(set, &standstill->sets) {
		wt_array_free(*set);
		free(*set);
	}
	wt_array_free(&standstill->sets);
	wt_array_free(&standstill->places);
	wt_map_clear(&standstill->absentees, NULL);
}
