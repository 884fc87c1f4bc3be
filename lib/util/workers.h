/* SPDX-License-Identifier: MIT */
/*
 * Threads that do some of one owner's work ahead of time.
 *
 * A task that no thread has begun when it is needed is run by the owner. So
 * everything works, and in the same way, with one CPU or with no thread at all.
 */
#ifndef WT_WORKERS_H
#define WT_WORKERS_H

#include <pthread.h>
#include <sys/queue.h>

#include "util/util.h"

#define WT_WORKERS_MAX 16

struct wt_task {
	void (*run)(struct wt_task *task);
	enum { WT_TASK_IDLE, WT_TASK_QUEUED, WT_TASK_RUNNING } state;
	TAILQ_ENTRY(wt_task) link;
};

struct wt_workers {
	pthread_mutex_t lock; /* the queue, the tasks' states and @are_dismissed */
	pthread_cond_t has_task, has_result;
	TAILQ_HEAD(, wt_task) queue;
	bool are_dismissed;
	size_t wanted, count;
	pthread_t threads[WT_WORKERS_MAX];
};

/* How many CPUs this thread may use besides its own, up to WT_WORKERS_MAX. */
size_t wt_spare_cpus(void);

/* Up to @limit threads, which start only as tasks come. */
void wt_workers_init(struct wt_workers *workers, size_t limit);
/* Waits for the tasks that have begun, and drops the others. */
void wt_workers_release(struct wt_workers *workers);

/* The task, and all that it uses, are not the owner's again until wt_task_finish(). */
void wt_task_submit(struct wt_workers *workers, struct wt_task *task);
/* Does nothing with a task that is idle. */
void wt_task_finish(struct wt_workers *workers, struct wt_task *task);

#endif
