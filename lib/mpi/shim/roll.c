// SPDX-License-Identifier: MIT
/*
 * The roll call: does every rank have the shim?
 *
 * No message can ask. A rank without the shim would take it for the program's,
 * and would never join a collective. MPI's name service disturbs nobody:
 *
 *   rank 0:  publishes "open", looks for every other rank's name, publishes the verdict
 *   others:  publish their names, look for "open", and then for the verdict
 *
 * All must reach the same verdict, whatever times out. So a rank that tires of
 * waiting for "open" withdraws its name and then looks once more: either it sees
 * "open" after all and stays, or rank 0 can no longer find its name.
 */
#include <stdio.h>
#include <stdlib.h>

#include "mpi/shim/shim.h"
#include "util/clock.h"

/* Ranks leave MPI_Init() together, so one that is this late has no shim. */
#define ABSENCE_NS (3 * NS_PER_S)
#define CALLING_NS (30 * NS_PER_S)  /* after which rank 0 gives up */
#define VERDICT_NS (120 * NS_PER_S) /* the same for the others, if the service breaks down */

#define PORT_SIZE 2048 /* MPI_MAX_PORT_NAME, or more */
#define YES	  "yes"
#define NO	  "no"

enum { OPEN = -1, VERDICT = -2 };

struct name {
	char text[128];
};

/* A name server may outlive the job, or serve several. */
static struct name name_of(int subject)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), "wavetap.%x.%d", wt_mpi_job_id(), subject);
	return name;
}

static bool publish(int subject, const char *value)
{
	struct name name = name_of(subject);

	return !wt_mpi.talk.Publish_name(name.text, wt_mpi.handles[HANDLE_INFO_NULL], value);
}

static void withdraw(int subject)
{
	struct name name = name_of(subject);

	wt_mpi.talk.Unpublish_name(name.text, wt_mpi.handles[HANDLE_INFO_NULL], YES);
}

/* Whether it is published within @patience_ns, and as YES. */
static bool look_for(int subject, int64_t patience_ns)
{
	struct name name = name_of(subject);
	int64_t begin = wt_monotonic_ns();
	char value[PORT_SIZE] = "";

	while (wt_mpi.talk.Lookup_name(name.text, wt_mpi.handles[HANDLE_INFO_NULL], value)) {
		int64_t waited = wt_monotonic_ns() - begin;

		if (waited >= patience_ns)
			return false;
		/* Thousands of ranks may be asking one server. */
		nanosleep(&(struct timespec){ .tv_nsec =
						      MIN(NS_PER_MS + waited / 4, NS_PER_S / 2) },
			  NULL);
	}
	return !strcmp(value, YES);
}

static bool call_names(void)
{
	int64_t deadline = wt_monotonic_ns() + CALLING_NS;
	bool are_all_here = true;

	if (!publish(OPEN, YES))
		return false;
	for (int rank = 1; are_all_here && rank < wt_mpi_world.ranks; rank++)
		are_all_here = look_for(rank, ABSENCE_NS) && wt_monotonic_ns() < deadline;
	return publish(VERDICT, are_all_here ? YES : NO) && are_all_here;
}

static bool answer(void)
{
	if (!publish(wt_mpi_world.rank, YES))
		return false;
	if (!look_for(OPEN, ABSENCE_NS)) {
		withdraw(wt_mpi_world.rank);
		if (!look_for(OPEN, 0))
			return false;
	}
	return look_for(VERDICT, VERDICT_NS);
}

static void end_roll_call(void)
{
	withdraw(wt_mpi_world.rank ?: OPEN);
	if (!wt_mpi_world.rank)
		withdraw(VERDICT);
}

static bool gather(bool asks, wt_word *comm)
{
	if (asks && !(wt_mpi_world.rank ? answer() : call_names()))
		return false;
	if (wt_mpi.talk.Comm_dup(wt_mpi.handles[HANDLE_WORLD], comm) || wt_mpi.talk.Barrier(*comm))
		return false;
	if (asks)
		end_roll_call();
	return true;
}

bool wt_mpi_gather_shims(bool asks, wt_word *comm)
{
	/* Errors of the name service go to the first in MPI 3, and to the second in MPI 4. */
	const wt_word comms[] = { wt_mpi.handles[HANDLE_WORLD], wt_mpi.handles[HANDLE_SELF] };
	wt_word handlers[ARRAY_SIZE(comms)] = { 0 };
	bool has_gathered;

	for (size_t i = 0; i < ARRAY_SIZE(comms); i++) {
		wt_mpi.talk.Comm_get_errhandler(comms[i], &handlers[i]);
		wt_mpi.talk.Comm_set_errhandler(comms[i], wt_mpi.handles[HANDLE_ERRORS_RETURN]);
	}
	has_gathered = gather(asks, comm);
	for (size_t i = 0; i < ARRAY_SIZE(comms); i++) {
		wt_mpi.talk.Comm_set_errhandler(comms[i], handlers[i]);
		wt_mpi.talk.Errhandler_free(&handlers[i]);
	}
	return has_gathered;
}
