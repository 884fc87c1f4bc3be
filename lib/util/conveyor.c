// SPDX-License-Identifier: MIT
#include "util/conveyor.h"

/* Each side's release of its count pairs with the other's acquire. */
static size_t backlog(const struct wt_conveyor *conveyor)
{
	return __atomic_load_n(&conveyor->passed, __ATOMIC_ACQUIRE) -
	       __atomic_load_n(&conveyor->consumed, __ATOMIC_ACQUIRE);
}

static int error_of(const struct wt_conveyor *conveyor)
{
	return __atomic_load_n(&conveyor->error, __ATOMIC_ACQUIRE);
}

static void consume(struct wt_conveyor *conveyor, size_t slot)
{
	if (!error_of(conveyor))
		__atomic_store_n(&conveyor->error, conveyor->consume(conveyor, slot),
				 __ATOMIC_RELEASE);
}

static void consume_backlog(struct wt_task *task)
{
	struct wt_conveyor *conveyor = container_of(task, struct wt_conveyor, task);

	while (backlog(conveyor)) {
		consume(conveyor, conveyor->consumed % WT_CONVEYOR_SLOTS);
		__atomic_store_n(&conveyor->consumed, conveyor->consumed + 1, __ATOMIC_RELEASE);
	}
}

static bool has_workers(const struct wt_conveyor *conveyor)
{
	return conveyor->workers && conveyor->workers->wanted;
}

/* A task that is just ending misses the last block, which then waits for the next call. */
static void keep_going(struct wt_conveyor *conveyor)
{
	bool is_idle;

	pthread_mutex_lock(&conveyor->workers->lock);
	is_idle = conveyor->task.state == WT_TASK_IDLE;
	pthread_mutex_unlock(&conveyor->workers->lock);
	if (!is_idle)
		return;
	conveyor->task.run = consume_backlog;
	wt_task_submit(conveyor->workers, &conveyor->task);
}

int wt_conveyor_pass(struct wt_conveyor *conveyor)
{
	if (!has_workers(conveyor)) {
		consume(conveyor, wt_conveyor_slot(conveyor));
		return error_of(conveyor);
	}
	__atomic_store_n(&conveyor->passed, conveyor->passed + 1, __ATOMIC_RELEASE);
	keep_going(conveyor);
	if (backlog(conveyor) == WT_CONVEYOR_SLOTS)
		return wt_conveyor_drain(conveyor);
	return error_of(conveyor);
}

int wt_conveyor_drain(struct wt_conveyor *conveyor)
{
	if (conveyor->workers)
		wt_task_finish(conveyor->workers, &conveyor->task);
	consume_backlog(&conveyor->task);
	return error_of(conveyor);
}
