// SPDX-License-Identifier: MIT
/*
 * Compares each host's clock with rank 0's, at the start and the end of the job.
 *
 * A host's first rank asks rank 0 for the time, again and again. An answer was
 * made between its question and its arrival, so the quickest round trip bounds
 * the error. The host's other ranks get the result, so that each file stands alone.
 * It all happens on a communicator of the shim's own.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "mpi/shim/shim.h"
#include "trace/alignment.h"
#include "util/clock.h"

#define ROUNDS_MIN   8
#define ROUNDS_MAX   64
#define ASKING_NS    (20 * NS_PER_MS) /* after which the least number of rounds will do */
#define POOR_NS	     200000 /* such an error comes from a busy CPU, and is worth more time */
#define INSISTING_NS (300 * NS_PER_MS)
#define SPIN_NS	     20000
#define YIELD_NS     NS_PER_MS

enum tag { TAG_QUESTION, TAG_ANSWER, TAG_RESULT };

static wt_word comm;
static uint64_t *hosts; /* by rank */
static int *firsts;	/* the first rank of each host but rank 0's */
static int first_count;
static int64_t namespace_offset, unix_offset;

static int64_t now(void)
{
	return wt_monotonic_ns() - namespace_offset;
}

static bool tell(int rank, enum tag tag, const void *data, int size)
{
	return !wt_mpi.talk.Send(data, size, wt_mpi.handles[HANDLE_BYTE], rank, tag, comm);
}

/* MPI's own waiting spins, and would take the CPU from the ranks that are measuring. */
static bool hear(int rank, enum tag tag, void *data, int size)
{
	int64_t begin = now();
	int has_come = 0;

	while (!wt_mpi.talk.Iprobe(rank, tag, comm, &has_come, wt_mpi.abi.status_ignore) &&
	       !has_come) {
		int64_t waited = now() - begin;

		if (waited > YIELD_NS)
			nanosleep(&(struct timespec){ .tv_nsec = YIELD_NS / 10 }, NULL);
		else if (waited > SPIN_NS)
			sched_yield();
	}
	return !wt_mpi.talk.Recv(data, size, wt_mpi.handles[HANDLE_BYTE], rank, tag, comm,
				 wt_mpi.abi.status_ignore);
}

static struct wt_sync answer_hosts(void)
{
	int64_t time;

	for (int i = 0; i < first_count; i++) {
		bool has_more = true;

		while (has_more && hear(firsts[i], TAG_QUESTION, &has_more, sizeof(has_more))) {
			time = now() + unix_offset;
			tell(firsts[i], TAG_ANSWER, &time, sizeof(time));
		}
	}
	time = now();
	return (struct wt_sync){ time, time + unix_offset, time + unix_offset };
}

static struct wt_sync ask(void)
{
	struct wt_sync best = { .error = INT64_MAX };
	int64_t begin = 0;
	bool has_more = true;

	for (int round = 1; has_more; round++) {
		int64_t before = now(), job_time, half;
		int64_t patience = best.error < POOR_NS ? ASKING_NS : INSISTING_NS;

		has_more = round < ROUNDS_MIN || (round < ROUNDS_MAX && before - begin < patience);
		if (!tell(0, TAG_QUESTION, &has_more, sizeof(has_more)) ||
		    !hear(0, TAG_ANSWER, &job_time, sizeof(job_time)))
			break;
		half = (now() - before + 1) / 2;
		if (half < best.error)
			best = (struct wt_sync){ before + half, before + half + unix_offset,
						 job_time, half };
		/* The first round includes the wait for this host's turn. */
		if (round == 1)
			begin = now();
	}
	return best;
}

static void measure(const char *key)
{
	int rank = wt_mpi_world.rank, first = 0;
	struct wt_sync sync = { .error = INT64_MAX };

	while (hosts[first] != hosts[rank])
		first++;
	if (first == rank) {
		sync = rank ? ask() : answer_hosts();
		for (int other = rank + 1; other < wt_mpi_world.ranks; other++)
			if (hosts[other] == hosts[rank])
				tell(other, TAG_RESULT, &sync, sizeof(sync));
	} else {
		hear(first, TAG_RESULT, &sync, sizeof(sync));
	}
	if (sync.error != INT64_MAX)
		wt_mpi_set(key, WT_SYNC_FORMAT, sync.monotonic, sync.unix_time, sync.job_time,
			   sync.error);
}

static uint64_t host_id(void)
{
	struct utsname system = { 0 };
	char boot[64];

	uname(&system);
	wt_read_short_file("/proc/sys/kernel/random/boot_id", boot, sizeof(boot));
	return XXH64(system.nodename, strlen(system.nodename), XXH64(boot, strlen(boot), 0));
}

static int by_host(const void *a, const void *b)
{
	int x = *(const int *)a, y = *(const int *)b;

	return hosts[x] == hosts[y] ? x - y : hosts[x] < hosts[y] ? -1 : 1;
}

/* False if there is only one. */
static bool find_hosts(void)
{
	const wt_word byte = wt_mpi.handles[HANDLE_BYTE];
	uint64_t own = host_id(), previous;

	if (wt_mpi.talk.Allgather(&own, sizeof(own), byte, hosts, sizeof(own), byte, comm))
		return false;
	for (int rank = 0; rank < wt_mpi_world.ranks; rank++)
		firsts[rank] = rank;
	qsort(firsts, wt_mpi_world.ranks, sizeof(*firsts), by_host);
	previous = hosts[0];
	for (int i = 0; i < wt_mpi_world.ranks; i++) {
		int rank = firsts[i];

		if (hosts[rank] != previous && hosts[rank] != hosts[0])
			firsts[first_count++] = rank;
		previous = hosts[rank];
	}
	return first_count;
}

static int copy_nothing(wt_word from, int key, void *state, void *in, void *out, int *is_copied)
{
	*is_copied = 0;
	return 0;
}

static int at_finalize(wt_word self, int key, void *value, void *state)
{
	measure(WT_SYNC_LAST);
	wt_mpi.talk.Comm_free(&comm);
	return 0;
}

/* MPI_Finalize() deletes this last, after the program's own, whose callbacks may communicate. */
static void await_finalize(void)
{
	int key;

	wt_mpi.talk.Comm_create_keyval(copy_nothing, at_finalize, &key, NULL);
	wt_mpi.talk.Comm_set_attr(wt_mpi.handles[HANDLE_SELF], key, NULL);
}

void wt_mpi_clocks_start(int64_t init_ns)
{
	const char *mode = getenv(WT_SYNC_VARIABLE) ?: WT_SYNC_OFF;
	wt_word parent = 0;

	if (!wt_mpi.can_talk || wt_mpi_world.ranks < 2 || !strcmp(mode, WT_SYNC_OFF))
		return;
	/* A spawned job would share its parent's names. */
	if (wt_mpi.talk.Comm_get_parent(&parent) || parent != wt_mpi.handles[HANDLE_COMM_NULL])
		return;
	hosts = calloc(wt_mpi_world.ranks, sizeof(*hosts));
	firsts = calloc(wt_mpi_world.ranks, sizeof(*firsts));
	if (!hosts || !firsts ||
	    !wt_mpi_gather_shims(strcmp(mode, WT_SYNC_ALL) != 0, init_ns, &comm))
		return;
	if (!find_hosts()) {
		wt_mpi.talk.Comm_free(&comm);
		return;
	}
	namespace_offset = wt_time_namespace_offset();
	unix_offset = wt_clock_ns(CLOCK_REALTIME) - now();
	measure(WT_SYNC_FIRST);
	await_finalize();
}
