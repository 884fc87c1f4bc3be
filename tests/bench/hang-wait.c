// SPDX-License-Identifier: MIT
/*
 * hang-wait FOLDER JOBS_PER_SECOND SECONDS
 *
 * Prints the share of a core that an armed hang catcher takes. A thread stands in for the
 * kernel, and is not counted: it publishes the nine records of each job's three fences.
 */
#include <err.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <wavetap/host.h>
#include <wavetap/wavetap.h>

static struct wavetap_feed *feed;
static long rate, seconds;

static double read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void publish_job(uint64_t number)
{
	static const struct {
		uint32_t type, fence;
	} life[] = {
		{ WAVETAP_FENCE_INIT, 0 },     { WAVETAP_FENCE_INIT, 1 },
		{ WAVETAP_FENCE_INIT, 2 },     { WAVETAP_FENCE_SIGNALED, 0 },
		{ WAVETAP_FENCE_SIGNALED, 2 }, { WAVETAP_FENCE_SIGNALED, 1 },
		{ WAVETAP_FENCE_DESTROY, 1 },  { WAVETAP_FENCE_DESTROY, 0 },
		{ WAVETAP_FENCE_DESTROY, 2 },
	};

	for (size_t i = 0; i < sizeof(life) / sizeof(life[0]); i++) {
		struct wavetap_named_fence record = {
			{ (3 * number + life[i].fence) * 0x9e3779b97f4a7c15, 10 + life[i].fence,
			  number, 0, WAVETAP_FENCE_IN_TASK, 100, 100, "game" },
			.timeline = "gfx_0.0.0",
		};

		snprintf(record.driver, sizeof(record.driver),
			 life[i].fence == 2 ? "amdgpu" : "drm_sched");
		wavetap_feed_add(feed, 0, life[i].type, &record,
				 life[i].type == WAVETAP_FENCE_INIT ? sizeof(record) :
								      sizeof(record.fence));
	}
	wavetap_feed_publish(feed);
}

static void *publish_jobs(void *unused)
{
	struct timespec due;

	clock_gettime(CLOCK_MONOTONIC, &due);
	for (long number = 1; number <= rate * seconds; number++) {
		due.tv_nsec += 1000000000 / rate;
		due.tv_sec += due.tv_nsec / 1000000000;
		due.tv_nsec %= 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
		publish_job(number);
	}
	return NULL;
}

static void check(int result)
{
	if (result < 0)
		errx(1, "%s", wavetap_error());
}

int main(int argc, char **argv)
{
	static const struct wavetap_channel_desc channel = { "fence", WAVETAP_FORMAT_DECLARED,
							     "fence" };
	const struct wavetap_provider_options host = { sizeof(host), "host", &channel, 1 };
	struct wavetap_recorder_options recording = { sizeof(recording) };
	struct wavetap_recorder *recorder;
	struct wavetap_provider *provider = NULL;
	struct wavetap_catcher *catcher;
	double cpu, start;
	pthread_t thread;

	if (argc != 4)
		errx(2, "usage: hang-wait FOLDER JOBS_PER_SECOND SECONDS");
	recording.path = argv[1];
	rate = atol(argv[2]);
	seconds = atol(argv[3]);
	check(wavetap_init() ?: wavetap_provider_open(&host, &provider));
	check(wavetap_catcher_open(NULL, &recording, &catcher, &recorder));
	feed = wavetap_provider_feed(provider, 0);
	start = read_clock(CLOCK_MONOTONIC);
	cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
	pthread_create(&thread, NULL, publish_jobs, NULL);
	while (read_clock(CLOCK_MONOTONIC) < start + seconds) {
		poll(&(struct pollfd){ wavetap_recorder_fd(recorder), POLLIN, 0 }, 1, -1);
		check(wavetap_recorder_work(recorder) ?: wavetap_catcher_work(catcher));
	}
	printf("%.3f%% of a core", 100 * (read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu) / seconds);
	pthread_join(thread, NULL);
	wavetap_catcher_close(catcher);
	check(wavetap_recorder_finish(recorder));
	printf(", for %llu records\n",
	       (unsigned long long)wavetap_recorder_totals(recorder).records);
	wavetap_recorder_close(recorder);
	return wavetap_shutdown() != 0;
}
