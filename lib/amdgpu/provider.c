// SPDX-License-Identifier: MIT
/* Each GPU as a device, whose wave channel is fed by a thread that scans at the readers' rate. */
#include <pthread.h>
#include <stdio.h>

#include <wavetap/base.h>

#include "amdgpu/gpu.h"
#include "channel/devices.h"
#include "util/clock.h"
#include "util/error.h"

#define MAX_RATE_DEFAULT 100
#define MAX_RATE_LIMIT	 10000
/* A quarter of a reader's usual ring. */
#define SAMPLE_SIZE_MAX (2u << 20)

enum { CHANNEL_WAVES, CHANNEL_CHECK };

struct device {
	struct wt_gpu found; /* never open, so that the check can copy it at any time */
	struct wt_gpu gpu;
	struct wavetap_feed *feed;
	pthread_t thread;

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t changed;
	uint32_t rate_hz;
	bool must_stop;
};

/* Scans hold a lock of the driver's, and may halt the GPU, so they get half the time at most. */
static bool wait_for_turn(struct device *device, int64_t began)
{
	int64_t earliest = 2 * wt_monotonic_ns() - began;
	bool must_stop;
	int result = 0;

	pthread_mutex_lock(&device->lock);
	while (!device->must_stop && result != ETIMEDOUT) {
		int64_t due = MAX(earliest, began + NS_PER_S / device->rate_hz);
		const struct timespec at = { due / NS_PER_S, due % NS_PER_S };

		result = pthread_cond_clockwait(&device->changed, &device->lock, CLOCK_MONOTONIC,
						&at);
	}
	must_stop = device->must_stop;
	pthread_mutex_unlock(&device->lock);
	return !must_stop;
}

static void *take_samples(void *context)
{
	struct device *device = context;
	struct wt_buffer sample = { 0 };
	int64_t began;
	int err;

	do {
		began = wt_monotonic_ns();
		err = wt_gpu_scan(&device->gpu, &sample);
		if (!err)
			err = wavetap_feed_add(device->feed, (uint64_t)began, WAVETAP_WAVES_SAMPLE,
					       sample.items, sample.count);
		err = err ?: wavetap_feed_publish(device->feed);
	} while (!err && wait_for_turn(device, began));
	if (err)
		wavetap_feed_end(device->feed, wavetap_error());
	wt_array_free(&sample);
	return NULL;
}

static void tell_thread(struct device *device, uint32_t rate_hz, bool must_stop)
{
	pthread_mutex_lock(&device->lock);
	device->rate_hz = MAX(rate_hz, 1);
	device->must_stop = must_stop;
	pthread_cond_signal(&device->changed);
	pthread_mutex_unlock(&device->lock);
}

static int check(const struct device *device)
{
	struct wt_gpu gpu = device->found;
	int err = wt_gpu_open(&gpu);

	if (!err)
		wt_gpu_close(&gpu);
	return err;
}

static int start(struct wavetap_call *call)
{
	struct device *device = call->context;
	int err;

	if (call->channel == CHANNEL_CHECK)
		return check(device);
	device->gpu = device->found;
	device->feed = call->feed;
	tell_thread(device, call->rate_hz, false);
	err = wavetap_feed_set(call->feed, "pci", device->gpu.address) ?: wt_gpu_open(&device->gpu);
	if (err)
		return err;
	err = -pthread_create(&device->thread, NULL, take_samples, device);
	if (!err)
		return 0;
	wt_gpu_close(&device->gpu);
	return wt_fail(err, "cannot start a thread for %s: %s", device->gpu.name, strerror(-err));
}

static int stop(struct wavetap_call *call)
{
	struct device *device = call->context;

	if (call->channel == CHANNEL_WAVES) {
		tell_thread(device, 0, true);
		pthread_join(device->thread, NULL);
		wt_gpu_close(&device->gpu);
	}
	return 0;
}

static int set_rate(struct wavetap_call *call)
{
	if (call->channel == CHANNEL_WAVES)
		tell_thread(call->context, call->rate_hz, false);
	return 0;
}

static int add_device(struct wt_probe *probe, const struct wt_gpu *gpu, uint32_t max_rate_hz)
{
	static const struct wavetap_provider_ops ops = {
		.start = start,
		.stop = stop,
		.set_rate = set_rate,
		.release = free,
	};
	const struct wavetap_channel_desc channels[] = {
		[CHANNEL_WAVES] = { "waves", WAVETAP_FORMAT_WAVES, WAVETAP_KIND_WAVES,
				    WAVETAP_CHANNEL_ON_REQUEST | WAVETAP_CHANNEL_SAMPLED,
				    max_rate_hz },
		[CHANNEL_CHECK] = { "check", WAVETAP_FORMAT_DECLARED, WAVETAP_KIND_WAVES_CHECK,
				    WAVETAP_CHANNEL_ON_REQUEST },
	};
	struct device *device = malloc(sizeof(*device));
	const struct wavetap_provider_options options = {
		.device = gpu->name,
		.channels = channels,
		.channel_count = ARRAY_SIZE(channels),
		.ops = &ops,
		.context = device,
	};

	if (!device)
		return wt_no_memory();
	*device = (struct device){
		.found = *gpu,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	return wt_probe_add(probe, &options);
}

static int read_switch(const struct wt_probe *probe, const char *key, bool *is_on)
{
	const char *value = wt_probe_setting(probe, key) ?: "no";

	*is_on = !*value || wt_list_has("1,yes,true,on", value, strlen(value));
	if (*is_on || wt_list_has("0,no,false,off", value, strlen(value)))
		return 0;
	return wt_fail(-EINVAL, "the setting %s is yes or no, and not '%s'", key, value);
}

static int read_max_rate(const struct wt_probe *probe, uint32_t *rate_hz)
{
	const char *value = wt_probe_setting(probe, "max-rate");
	unsigned long number;
	char *end;

	*rate_hz = MAX_RATE_DEFAULT;
	if (!value)
		return 0;
	number = strtoul(value, &end, 10);
	if (*end || !number || number > MAX_RATE_LIMIT)
		return wt_fail(-EINVAL, "the setting max-rate is from 1 to %d, and not '%s'",
			       MAX_RATE_LIMIT, value);
	*rate_hz = (uint32_t)number;
	return 0;
}

static int read_settings(const struct wt_probe *probe, struct wt_gpu_settings *settings)
{
	const char *gfx = wt_probe_setting(probe, "gfx");
	int err = wt_gfx_check(gfx);

	snprintf(settings->gfx, sizeof(settings->gfx), "%s", gfx ?: "");
	err = err ?: read_switch(probe, "halt", &settings->halt);
	err = err ?: read_switch(probe, "sgprs", &settings->sgprs);
	err = err ?: read_switch(probe, "vgprs", &settings->vgprs);
	err = err ?: read_switch(probe, "registers", &settings->registers);
	return err ?: read_switch(probe, "no-kernel", &settings->no_kernel);
}

int wt_amdgpu_probe(struct wt_probe *probe)
{
	struct wt_gpu_settings settings = { .sample_size_max = SAMPLE_SIZE_MAX };
	struct wt_gpus gpus = { 0 };
	uint32_t max_rate_hz;
	int err = read_max_rate(probe, &max_rate_hz);

	err = err ?: read_settings(probe, &settings) ?: wt_gpus_find(&gpus);
	wt_array_for_each(gpu, &gpus) {
		gpu->settings = settings;
		err = err ?: add_device(probe, gpu, max_rate_hz);
	}
	wt_array_free(&gpus);
	return err;
}
