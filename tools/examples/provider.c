// SPDX-License-Identifier: MIT
/*
 * Serves the number of tasks as a counter, at the rate that readers ask for.
 * It declares its record, so `report` and `export` need no decoder.
 *
 *   sudo provider & sudo wavetap record -k tasks
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <time.h>

#include <wavetap/wavetap.h>

struct sample {
	uint64_t value;
};

static const struct wavetap_declaration declaration = {
	.type = 1,
	.role = WAVETAP_ROLE_COUNTER,
	.name = "tasks",
	.fields = { WAVETAP_FIELD(struct sample, value, UINT) },
};

struct sampler {
	struct wavetap_feed *feed;
	pthread_t thread;
	atomic_uint rate_hz; /* 0: stop */
};

static void *take_samples(void *context)
{
	struct sampler *sampler = context;
	struct sysinfo system;

	for (unsigned int rate_hz; (rate_hz = sampler->rate_hz) && !sysinfo(&system);) {
		const struct timespec period = { .tv_nsec = 999999999 / rate_hz };
		const struct sample sample = { system.procs };

		wavetap_feed_add(sampler->feed, 0, declaration.type, &sample, sizeof(sample));
		wavetap_feed_publish(sampler->feed);
		nanosleep(&period, NULL);
	}
	return NULL;
}

static int set_rate(struct wavetap_call *call)
{
	struct sampler *sampler = call->context;

	sampler->rate_hz = call->rate_hz;
	return 0;
}

static int start(struct wavetap_call *call)
{
	struct sampler *sampler = call->context;
	int err = wavetap_feed_declare(call->feed, &declaration) ?: set_rate(call);

	if (err)
		return err;
	sampler->feed = call->feed;
	err = pthread_create(&sampler->thread, NULL, take_samples, sampler);
	return err ? wavetap_fail(-err, "cannot make a thread: %s", strerror(err)) : 0;
}

static int stop(struct wavetap_call *call)
{
	struct sampler *sampler = call->context;

	sampler->rate_hz = 0;
	return -pthread_join(sampler->thread, NULL);
}

int main(void)
{
	static const struct wavetap_provider_ops ops = { .start = start,
							 .stop = stop,
							 .set_rate = set_rate };
	static const struct wavetap_channel_desc channel = {
		.name = "tasks",
		.format = WAVETAP_FORMAT_DECLARED,
		.kinds = "tasks",
		.flags = WAVETAP_CHANNEL_SAMPLED | WAVETAP_CHANNEL_ON_REQUEST,
		.max_rate_hz = 1000,
	};
	struct sampler sampler = { 0 };
	const struct wavetap_provider_options options = {
		.size = sizeof(options),
		.device = "example",
		.channels = &channel,
		.channel_count = 1,
		.served = true,
		.ops = &ops,
		.context = &sampler,
	};
	struct wavetap_provider *provider;
	sigset_t signals;
	int number;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	if (wavetap_init() || wavetap_provider_open(&options, &provider)) {
		fprintf(stderr, "provider: %s\n", wavetap_error());
		return 1;
	}
	sigwait(&signals, &number);
	wavetap_provider_close(provider);
	return wavetap_shutdown() ? 1 : 0;
}
