// SPDX-License-Identifier: MIT
/*
 * Folds polls that find nothing and follow each other closely into a run.
 *
 * A run is written as one state for each function in it, with the number of
 * calls and as long as they took together: what the program did in between is
 * left out. A thread that has filled a whole run is spinning, and its next run
 * is opened in advance, so that the trace shows where it was if it is killed.
 */
#include <sys/queue.h>

#include "mpi/shim/shim.h"
#include "util/clock.h"

#define LOOP_NS	     100   /* a gap up to this is the polling loop itself, and counts as MPI */
#define GAP_NS	     10000 /* a gap beyond this ends the run */
#define FIRST_RUN_NS 50000
#define RUN_NS	     (10 * NS_PER_MS) /* bounds the calls that SIGKILL leaves uncounted */

#define SPIN_POLLS  32 /* fewer are no spinning, however long preemption has made them */
#define TALLIES_MAX 4

struct tally {
	uint32_t number;
	uint64_t calls, ticks;
};

struct run {
	uint64_t begin, end;
	uint64_t streak; /* polls since the last one that stood alone */
	bool open;	 /* the PUSH of the first tally has been written */
	unsigned int count;
	struct tally tallies[TALLIES_MAX];
	bool listed;
	LIST_ENTRY(run) link;
};

WT_THREAD_LOCAL bool wt_mpi_in_run;
static WT_THREAD_LOCAL struct run own_run;

static uint64_t loop_ticks, gap_ticks, first_run_ticks, run_ticks;

static pthread_mutex_t runs_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, run) runs; /* of every thread that has polled */
static pthread_key_t exit_key;
static bool has_exit_key;

static void write_tallies(struct run *run)
{
	uint64_t time = run->begin;

	for (unsigned int i = 0; i < run->count; i++) {
		const struct tally *tally = &run->tallies[i];

		if (!tally->calls)
			continue;
		if (i || !run->open)
			wt_mpi_write(time, WAVETAP_EVENT_TYPE(tally->number, WAVETAP_PUSH), NULL,
				     0);
		/* Polls nested in polls add up to more than the run. */
		time = MIN(time + tally->ticks, run->end);
		wt_mpi_write(time, WAVETAP_EVENT_TYPE(tally->number, WAVETAP_POP), &tally->calls,
			     sizeof(tally->calls));
	}
	run->count = 0;
}

void wt_mpi_run_write(void)
{
	write_tallies(&own_run);
	wt_mpi_in_run = false;
}

void wt_mpi_runs_collect(void)
{
	struct run *run;

	pthread_mutex_lock(&runs_lock);
	LIST_FOREACH(run, &runs, link) {
		/* Only its own thread can close an open state, which stands for one call. */
		if (run->open && run->count)
			run->tallies[0].calls--;
		run->open = false;
		write_tallies(run);
	}
	pthread_mutex_unlock(&runs_lock);
}

static void at_thread_exit(void *unused)
{
	pthread_mutex_lock(&runs_lock);
	wt_mpi_run_end();
	LIST_REMOVE(&own_run, link);
	own_run.listed = false;
	pthread_mutex_unlock(&runs_lock);
}

static __attribute__((destructor)) void at_process_exit(void)
{
	wt_mpi_run_end();
}

/* The runs are the parent's to write. */
static void in_forked_child(void)
{
	pthread_mutex_init(&runs_lock, NULL);
	LIST_INIT(&runs);
	own_run = (struct run){ 0 };
	wt_mpi_in_run = false;
	if (has_exit_key)
		pthread_setspecific(exit_key, NULL);
}

static void begin_run(uint64_t time, bool open)
{
	wt_mpi_run_end();
	own_run.begin = own_run.end = time;
	own_run.open = open;
	wt_mpi_in_run = true;
	if (likely(own_run.listed) || !has_exit_key || pthread_setspecific(exit_key, &own_run))
		return;
	pthread_mutex_lock(&runs_lock);
	LIST_INSERT_HEAD(&runs, &own_run, link);
	own_run.listed = true;
	pthread_mutex_unlock(&runs_lock);
}

enum wt_mpi_poll wt_mpi_poll_begin(uint64_t time)
{
	const struct run *run = &own_run;
	bool is_streak = run->streak >= SPIN_POLLS;

	if (!wt_mpi_in_run)
		return POLL_ALONE;
	/* After a long run, one gap is more likely preemption than work. */
	if (time - run->end > gap_ticks)
		return is_streak && run->end - run->begin > first_run_ticks ? POLL_SPINNING :
									      POLL_ALONE;
	if (is_streak && time - run->begin > (run->open ? run_ticks : first_run_ticks))
		return POLL_SPINNING;
	return POLL_FOLDED;
}

static struct tally *find_tally(uint32_t number, uint64_t time)
{
	for (unsigned int i = 0; i < own_run.count; i++)
		if (own_run.tallies[i].number == number)
			return &own_run.tallies[i];
	if (own_run.count == TALLIES_MAX)
		begin_run(time, false);
	own_run.tallies[own_run.count] = (struct tally){ .number = number };
	return &own_run.tallies[own_run.count++];
}

void wt_mpi_poll_was_empty(const struct wt_mpi_call *call, enum wt_mpi_poll poll, uint64_t begin,
			   uint64_t end)
{
	struct tally *tally;

	if (poll == POLL_ALONE) {
		begin_run(end, false);
		own_run.streak = 0;
		return;
	}
	/* A call nested in this poll may have ended the run. */
	if (poll == POLL_SPINNING || !wt_mpi_in_run)
		begin_run(begin, poll == POLL_SPINNING);
	tally = find_tally(call->number, begin);
	tally->calls++;
	own_run.streak++;
	tally->ticks += end - (begin - own_run.end <= loop_ticks ? own_run.end : begin);
	own_run.end = end;
}

/* Being preempted can only raise a trial's result. */
static double measure_ticks_per_ns(void)
{
	double lowest = 0;

	for (int trial = 0; trial < 3; trial++) {
		uint64_t ticks = wt_mpi_now();
		int64_t begin = wt_monotonic_ns(), elapsed;
		double rate;

		do
			elapsed = wt_monotonic_ns() - begin;
		while (elapsed < GAP_NS);
		rate = (double)(wt_mpi_now() - ticks) / (double)elapsed;
		if (!trial || rate < lowest)
			lowest = rate;
	}
	return lowest;
}

void wt_mpi_polls_start(void)
{
	double rate = measure_ticks_per_ns();

	loop_ticks = (uint64_t)(LOOP_NS * rate);
	gap_ticks = (uint64_t)(GAP_NS * rate);
	first_run_ticks = (uint64_t)(FIRST_RUN_NS * rate);
	run_ticks = (uint64_t)(RUN_NS * rate);
	has_exit_key = !pthread_key_create(&exit_key, at_thread_exit);
	pthread_atfork(NULL, NULL, in_forked_child);
}
