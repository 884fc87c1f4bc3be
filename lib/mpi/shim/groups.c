// SPDX-License-Identifier: MIT
/*
 * Communicators, windows and files: their members and their ids.
 *
 * Ranks agree on an id without talking, so one that has no shim cannot hang
 * the others. It is a hash of the parent's id, the members, and the number of
 * earlier children with these members, all of which every member has seen made.
 */
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "mpi/shim/shim.h"

struct wt_mpi_group wt_mpi_world = { .id = WT_MPI_WORLD };

static struct wt_map groups[SPACE_COUNT]; /* by handle; each entry is a reference */

static uint64_t mix(uint64_t a, uint64_t b)
{
	return XXH64(&a, sizeof(a), b);
}

static uint32_t id_from(uint64_t hash)
{
	return MAX((uint32_t)hash, WT_MPI_WORLD + 1);
}

struct wt_mpi_group *wt_mpi_group_hold(struct wt_mpi_group *group)
{
	if (group && group != &wt_mpi_world)
		__atomic_add_fetch(&group->references, 1, __ATOMIC_RELAXED);
	return group;
}

void wt_mpi_group_drop(struct wt_mpi_group *group)
{
	/* Orders every holder's use before the last one's free(). */
	if (!group || group == &wt_mpi_world ||
	    __atomic_sub_fetch(&group->references, 1, __ATOMIC_ACQ_REL))
		return;
	wt_map_clear(&group->children, NULL);
	free(group->peers);
	free(group);
}

struct wt_mpi_group *wt_mpi_group_find(enum wt_mpi_space space, wt_word handle)
{
	struct wt_mpi_group *group;

	wt_mpi_lock();
	group = wt_mpi_group_hold(wt_map_get(&groups[space], &handle, sizeof(handle)));
	wt_mpi_unlock();
	return group;
}

/* Takes over the caller's reference. With a @group of NULL, the handle becomes unknown. */
static uint32_t enter(struct wt_mpi_group *group, enum wt_mpi_space space, wt_word handle)
{
	uint32_t id = group ? group->id : 0;

	wt_mpi_lock();
	wt_mpi_group_drop(wt_map_take(&groups[space], &handle, sizeof(handle)));
	if (group && wt_map_put(&groups[space], &handle, sizeof(handle), group))
		wt_mpi_group_drop(group);
	wt_mpi_unlock();
	return id;
}

void wt_mpi_group_remove(struct wt_mpi_group *group, enum wt_mpi_space space, wt_word handle)
{
	wt_mpi_lock();
	/* Another thread may have been given the same handle already. */
	if (wt_map_get(&groups[space], &handle, sizeof(handle)) == group)
		wt_mpi_group_drop(wt_map_take(&groups[space], &handle, sizeof(handle)));
	wt_mpi_unlock();
}

/* Makes the members of the MPI_Group @members the peers, and frees it. */
static bool set_peers(struct wt_mpi_group *group, wt_word members)
{
	const struct wt_pmpi *pmpi = &wt_mpi.pmpi;
	wt_word world = 0;
	int count = 0, *ranks;

	pmpi->Group_size(members, &count);
	free(group->peers);
	group->peers = calloc(count, sizeof(int));
	ranks = calloc(count, sizeof(int));
	if (ranks && group->peers) {
		for (int i = 0; i < count; i++)
			ranks[i] = i;
		pmpi->Comm_group(wt_mpi.handles[HANDLE_WORLD], &world);
		pmpi->Group_translate_ranks(members, count, ranks, world, group->peers);
		pmpi->Group_free(&world);
		for (int i = 0; i < count; i++)
			if (group->peers[i] < 0)
				group->peers[i] = WT_MPI_UNKNOWN;
		/* A sum, because the two sides of an intercommunicator come in either order. */
		group->digest += XXH64(group->peers, count * sizeof(int), 0);
		group->ranks += count;
	}
	group->peer_count = ranks && group->peers ? count : 0;
	free(ranks);
	pmpi->Group_free(&members);
	return group->peer_count;
}

static struct wt_mpi_group *ask_about(wt_word comm, int *is_inter)
{
	struct wt_mpi_group *group = calloc(1, sizeof(*group));
	const struct wt_pmpi *pmpi = &wt_mpi.pmpi;
	wt_word members = 0;

	if (!group)
		return NULL;
	group->references = 1;
	pmpi->Comm_rank(comm, &group->rank);
	pmpi->Comm_test_inter(comm, is_inter);
	if (!pmpi->Comm_group(comm, &members) && set_peers(group, members) &&
	    (!*is_inter || (!pmpi->Comm_remote_group(comm, &members) && set_peers(group, members))))
		return group;
	wt_mpi_group_drop(group);
	return NULL;
}

static uint32_t next_child_id(struct wt_mpi_group *parent, uint64_t digest)
{
	uintptr_t count;

	wt_mpi_lock();
	count = (uintptr_t)wt_map_get(&parent->children, &digest, sizeof(digest)) + 1;
	/* Without memory the next child shares this id, which harms only the trace. */
	wt_map_put(&parent->children, &digest, sizeof(digest), (void *)count);
	wt_mpi_unlock();
	return id_from(mix(mix(digest, parent->id), count));
}

uint32_t wt_mpi_group_create(struct wt_mpi_group *parent, wt_word comm, int tag)
{
	struct wt_mpi_group *group;
	int is_inter = 0;

	if (comm == wt_mpi.handles[HANDLE_COMM_NULL])
		return 0;
	group = ask_about(comm, &is_inter);
	/* The two sides of an intercommunicator may come from different parents. */
	if (group)
		group->id = next_child_id(is_inter || !parent ? &wt_mpi_world : parent,
					  mix(group->digest, tag));
	return enter(group, SPACE_COMM, comm);
}

static struct wt_mpi_group *copy_of(const struct wt_mpi_group *parent)
{
	size_t size = parent->peer_count * sizeof(int);
	struct wt_mpi_group *group = malloc(sizeof(*group));

	if (!group)
		return NULL;
	*group = (struct wt_mpi_group){
		.references = 1,
		.rank = parent->rank,
		.ranks = parent->ranks,
		.peer_count = parent->peer_count,
		.digest = parent->digest,
	};
	if (!parent->peers)
		return group;
	group->peers = malloc(size);
	if (!group->peers) {
		free(group);
		return NULL;
	}
	memcpy(group->peers, parent->peers, size);
	return group;
}

/* Asks MPI nothing, since what MPI_Comm_idup() returns may not be used yet. */
uint32_t wt_mpi_group_duplicate(struct wt_mpi_group *parent, enum wt_mpi_space space,
				wt_word handle)
{
	struct wt_mpi_group *group = parent ? copy_of(parent) : NULL;

	if (group)
		group->id = next_child_id(parent, space);
	return enter(group, space, handle);
}

struct wt_mpi_group *wt_mpi_group_discover(wt_word comm)
{
	int is_inter = 0;
	struct wt_mpi_group *group = ask_about(comm, &is_inter);

	if (group)
		group->id = id_from(group->digest);
	enter(wt_mpi_group_hold(group), SPACE_COMM, comm);
	return group;
}

void wt_mpi_groups_start(void)
{
	wt_mpi.pmpi.Comm_rank(wt_mpi.handles[HANDLE_WORLD], &wt_mpi_world.rank);
	wt_mpi.pmpi.Comm_size(wt_mpi.handles[HANDLE_WORLD], &wt_mpi_world.ranks);
	wt_mpi_world.peer_count = wt_mpi_world.ranks;
	wt_mpi_group_drop(wt_mpi_group_discover(wt_mpi.handles[HANDLE_SELF]));
}
