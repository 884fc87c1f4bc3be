// SPDX-License-Identifier: MIT
#include "util/workers.h"

#include <sched.h>
#include <signal.h>

size_t wt_spare_cpus(void)
{
	cpu_set_t cpus;

	/* It fails if there are too many for the set. */
	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return WT_WORKERS_MAX;
	return MIN((size_t)CPU_COUNT(&cpus) - 1, WT_WORKERS_MAX);
}

void wt_workers_init(struct wt_workers *workers, size_t limit)
{
	*workers = (struct wt_workers){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_task = PTHREAD_COND_INITIALIZER,
		.has_result = PTHREAD_COND_INITIALIZER,
		.wanted = MIN(limit, wt_spare_cpus()),
	};
	TAILQ_INIT(&workers->queue);
}

/* With the lock held, which it drops meanwhile. */
static void run_task(struct wt_workers *workers, struct wt_task *task)
{
	TAILQ_REMOVE(&workers->queue, task, link);
	task->state = WT_TASK_RUNNING;
	pthread_mutex_unlock(&workers->lock);
	task->run(task);
	pthread_mutex_lock(&workers->lock);
	task->state = WT_TASK_IDLE;
	pthread_cond_signal(&workers->has_result);
}

static void *work(void *context)
{
	struct wt_workers *workers = context;

	pthread_mutex_lock(&workers->lock);
	while (!workers->are_dismissed) {
		if (TAILQ_EMPTY(&workers->queue))
			pthread_cond_wait(&workers->has_task, &workers->lock);
		else
			run_task(workers, TAILQ_FIRST(&workers->queue));
	}
	pthread_mutex_unlock(&workers->lock);
	return NULL;
}

/* Signals are for the program's own threads. */
static void add_thread(struct wt_workers *workers)
{
	sigset_t all, old;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	if (pthread_create(&workers->threads[workers->count], NULL, work, workers))
		workers->wanted = workers->count;
	else
		workers->count++;
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}

void wt_task_submit(struct wt_workers *workers, struct wt_task *task)
{
	if (workers->count < workers->wanted)
		add_thread(workers);
	pthread_mutex_lock(&workers->lock);
	task->state = WT_TASK_QUEUED;
	TAILQ_INSERT_TAIL(&workers->queue, task, link);
	pthread_mutex_unlock(&workers->lock);
	pthread_cond_signal(&workers->has_task);
}

/* While a thread has the task, the owner makes itself useful with others. */
void wt_task_finish(struct wt_workers *workers, struct wt_task *task)
{
	pthread_mutex_lock(&workers->lock);
	while (task->state != WT_TASK_IDLE) {
		if (task->state == WT_TASK_QUEUED)
			run_task(workers, task);
		else if (!TAILQ_EMPTY(&workers->queue))
			run_task(workers, TAILQ_FIRST(&workers->queue));
		else
			pthread_cond_wait(&workers->has_result, &workers->lock);
	}
	pthread_mutex_unlock(&workers->lock);
}

void wt_workers_release(struct wt_workers *workers)
{
	pthread_mutex_lock(&workers->lock);
	workers->are_dismissed = true;
	pthread_mutex_unlock(&workers->lock);
	pthread_cond_broadcast(&workers->has_task);
	while (workers->count)
		pthread_join(workers->threads[--workers->count], NULL);
}
