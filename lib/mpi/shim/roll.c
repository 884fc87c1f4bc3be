// SPDX-License-Identifier: MIT
/*
 * The roll call: does every rank have the shim?
 *
 * No message can ask. A rank without the shim would take it for the program's,
 * and would never join a collective. So the shims use a notice board:
 *
 *   rank 0:  posts "open", looks for every other rank's name, posts the verdict
 *   others:  post their names, look for "open", and then for the verdict
 *
 * All must reach the same verdict, whatever times out. So a rank that tires of
 * waiting for "open" withdraws its name and then looks once more: either it sees
 * "open" after all and stays, or rank 0 can no longer find its name.
 */
#include "mpi/shim/shim.h"
#include "util/clock.h"

#define ABSENCE_MIN_NS (NS_PER_S / 2)
#define ABSENCE_MAX_NS (3 * NS_PER_S)
#define CALLING_NS     (30 * NS_PER_S)	/* after which rank 0 gives up */
#define VERDICT_NS     (120 * NS_PER_S) /* the same for the others, if the board breaks down */

enum { OPEN = -1, VERDICT = -2 };

/* Ranks leave MPI_Init() together, so one that is this late has no shim. */
static int64_t absence_ns;

/* Whether it is posted within @patience_ns, and as true. */
static bool look_for(int subject, int64_t patience_ns)
{
	int64_t begin = wt_monotonic_ns();
	bool value;

	while (!wt_mpi_board_read(subject, &value)) {
		int64_t waited = wt_monotonic_ns() - begin;
		/* Thousands of ranks may be asking one server. */
		const struct timespec pause = { 0, MIN(NS_PER_MS + waited / 4, NS_PER_S / 2) };

		if (waited >= patience_ns)
			return false;
		nanosleep(&pause, NULL);
	}
	return value;
}

static bool call_names(void)
{
	int64_t deadline = wt_monotonic_ns() + CALLING_NS;
	bool are_all_here = true;

	if (!wt_mpi_board_post(OPEN, true))
		return false;
	for (int rank = 1; are_all_here && rank < wt_mpi_world.ranks; rank++)
		are_all_here = look_for(rank, absence_ns) && wt_mpi_board_confirm(rank) &&
			       wt_monotonic_ns() < deadline;
	return wt_mpi_board_post(VERDICT, are_all_here) && are_all_here;
}

static bool answer(void)
{
	int rank = wt_mpi_world.rank;
	bool verdict;

	if (!wt_mpi_board_post(rank, true))
		return false;
	if (!look_for(OPEN, absence_ns) && wt_mpi_board_withdraw(rank) && !look_for(OPEN, 0))
		return false;
	verdict = look_for(VERDICT, VERDICT_NS);
	wt_mpi_board_withdraw(rank);
	return verdict;
}

static bool gather(bool asks, wt_word *comm)
{
	if (asks && !(wt_mpi_world.rank ? answer() : call_names()))
		return false;
	if (wt_mpi.talk.Comm_dup(wt_mpi.handles[HANDLE_WORLD], comm) || wt_mpi.talk.Barrier(*comm))
		return false;
	if (asks && !wt_mpi_world.rank) {
		wt_mpi_board_withdraw(OPEN);
		wt_mpi_board_withdraw(VERDICT);
	}
	return true;
}

bool wt_mpi_gather_shims(bool asks, int64_t init_ns, wt_word *comm)
{
	/* Errors of the name service go to the first in MPI 3, and to the second in MPI 4. */
	const wt_word comms[] = { wt_mpi.handles[HANDLE_WORLD], wt_mpi.handles[HANDLE_SELF] };
	wt_word handlers[ARRAY_SIZE(comms)] = { 0 };
	bool has_gathered;

	/* What makes ranks slow to answer, a large job or a busy host, has made that call slow too.
	 */
	absence_ns = MIN(ABSENCE_MIN_NS + 2 * init_ns, ABSENCE_MAX_NS);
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
