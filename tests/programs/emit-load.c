// SPDX-License-Identifier: MIT
/*
 * emit-load threads|forks WORKERS AT_ONCE STEPS
 *
 * A step is three events: a push, a counter and a pop. Worker N counts from
 * N * STEPS up, so a trace tells whose each event is and whether one is missing.
 * Every other forked worker ends by SIGKILL.
 */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <wavetap/emit.h>

struct worker {
	long number;
	pthread_t thread;
	pid_t process;
};

static long steps;
static uint32_t step_label, count_label;
static pthread_barrier_t start_line;

static void work(const struct worker *worker)
{
	for (long step = 0; step < steps; step++) {
		wavetap_push(step_label);
		wavetap_counter(count_label, worker->number * steps + step);
		wavetap_pop(step_label);
	}
}

static void *run_thread(void *worker)
{
	pthread_barrier_wait(&start_line);
	work(worker);
	return NULL;
}

static void run_threads(struct worker *workers, long count)
{
	pthread_barrier_init(&start_line, NULL, (unsigned int)count);
	for (struct worker *worker = workers; worker < workers + count; worker++) {
		errno = pthread_create(&worker->thread, NULL, run_thread, worker);
		if (errno)
			err(1, "pthread_create");
	}
	for (struct worker *worker = workers; worker < workers + count; worker++)
		pthread_join(worker->thread, NULL);
	pthread_barrier_destroy(&start_line);
}

static void run_forks(struct worker *workers, long count)
{
	for (struct worker *worker = workers; worker < workers + count; worker++) {
		worker->process = fork();
		if (worker->process < 0)
			err(1, "fork");
		if (worker->process)
			continue;
		work(worker);
		if (worker->number % 2)
			raise(SIGKILL);
		_exit(0);
	}
	for (struct worker *worker = workers; worker < workers + count; worker++)
		waitpid(worker->process, NULL, 0);
}

int main(int argc, char **argv)
{
	struct worker *workers;
	long total, at_once;

	if (argc != 5)
		errx(2, "usage: emit-load threads|forks WORKERS AT_ONCE STEPS");
	total = strtol(argv[2], NULL, 10);
	at_once = strtol(argv[3], NULL, 10);
	steps = strtol(argv[4], NULL, 10);
	step_label = wavetap_label("step");
	count_label = wavetap_label("count");
	workers = calloc((size_t)at_once, sizeof(*workers));
	if (!workers)
		err(1, "calloc");
	for (long started = 0, count; started < total; started += count) {
		count = total - started < at_once ? total - started : at_once;
		for (long i = 0; i < count; i++)
			workers[i].number = started + i;
		(strcmp(argv[1], "forks") ? run_threads : run_forks)(workers, count);
	}
	free(workers);
	return 0;
}
