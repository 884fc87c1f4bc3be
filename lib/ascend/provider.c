// SPDX-License-Identifier: MIT
/* Finds the NPUs, and starts, flushes and stops their channels. */
#include "ascend/provider.h"

#include <inttypes.h>
#include <stdio.h>

#include <wavetap/base.h>

#include "ascend/system.h"
#include "channel/devices.h"
#include "util/clock.h"
#include "util/error.h"

#define POLL_SECONDS 1
/* V6 goes on handing records over after its flush has returned. */
#define V6_SETTLE_MS 20

static const struct wavetap_channel_desc channels[WT_NPU_CHANNELS] = {
	{ WT_NPU_STARS_CHANNEL, WT_ASCEND_FORMAT, WT_NPU_STARS_KINDS },
	{ WT_NPU_FIRMWARE_CHANNEL, WT_ASCEND_FORMAT, WT_NPU_FIRMWARE_KINDS },
};

static void sleep_ms(int64_t ms)
{
	nanosleep(&(struct timespec){ .tv_nsec = ms * NS_PER_MS }, NULL);
}

/* False once the driver is being released. */
static bool wait_for_work(struct wt_npu_driver *driver)
{
	bool has_work;

	pthread_mutex_lock(&driver->lock);
	while (driver->references && !driver->running)
		pthread_cond_wait(&driver->changed, &driver->lock);
	has_work = driver->references;
	pthread_mutex_unlock(&driver->lock);
	return has_work;
}

/* An entry says only that data came, and may come before a port is open: all are read in turn. */
static void *poll_channels(void *argument)
{
	struct wt_npu_driver *driver = argument;
	struct wt_hal_poll_entry entries[WT_HAL_CHANNELS_MAX];

	while (wait_for_work(driver)) {
		bool has_read = false;

		for (uint32_t i = 0; i < driver->count; i++)
			for (size_t j = 0; j < WT_NPU_CHANNELS; j++)
				has_read |= wt_npu_port_read(&driver->devices[i].ports[j]);
		if (!has_read &&
		    driver->hal.prof_channel_poll(entries, WT_HAL_CHANNELS_MAX, POLL_SECONDS) < 0)
			sleep_ms(1);
	}
	return NULL;
}

/* The caller is a thread of the library, whose blocked signals the poller inherits. */
static int count_running(struct wt_npu_driver *driver, int change)
{
	int err = 0;

	pthread_mutex_lock(&driver->lock);
	if (!driver->has_thread)
		err = -pthread_create(&driver->thread, NULL, poll_channels, driver);
	driver->has_thread = !err;
	driver->running += err ? 0 : change;
	pthread_cond_signal(&driver->changed);
	pthread_mutex_unlock(&driver->lock);
	return err ? wt_fail(err, "cannot make a thread: %s", strerror(-err)) : 0;
}

static int find_chip(const struct wt_npu_device *device, const struct wt_npu_chip **chip)
{
	int64_t version = 0;
	int result = device->driver->hal.halGetDeviceInfo(device->id, 0, WT_HAL_VERSION, &version);

	if (result)
		return wt_hal_fail(result, "cannot tell the chip of NPU %u", device->id);
	*chip = wt_npu_chip(version >> 8 & 0xff);
	return *chip ? 0 : wt_fail(-EMEDIUMTYPE, "NPU %u: %s", device->id, wavetap_error());
}

static int set_number(struct wavetap_feed *feed, const char *key, uint32_t number)
{
	char text[16];

	snprintf(text, sizeof(text), "%u", number);
	return wavetap_feed_set(feed, key, text);
}

/* Tells the readers what they need to decode the channel, and takes the anchor. */
static int introduce(struct wt_npu_device *device, const struct wt_npu_chip *chip,
		     const struct wavetap_call *call)
{
	int64_t khz = 0;
	bool is_known =
		!device->driver->hal.halGetDeviceInfo(device->id, 0, WT_HAL_COUNTER_KHZ, &khz) &&
		khz > 0;
	struct wt_npu_rate rate;
	char mhz[32];
	int err;

	khz = is_known ? khz : chip->usual_khz;
	snprintf(mhz, sizeof(mhz), "%" PRId64 ".%03" PRId64, khz / 1000, khz % 1000);
	if (!wt_npu_rate_parse(mhz, &rate))
		return wt_fail(-ENODATA, "the driver does not tell the counter frequency of NPU %u",
			       device->id);
	err = set_number(call->feed, "npu", device->id);
	err = err ?: set_number(call->feed, "chip", chip->id);
	err = err ?: wavetap_feed_set(call->feed, "kinds", channels[call->channel].kinds);
	err = err ?: wavetap_feed_set(call->feed, "frequency", is_known ? "known" : "assumed");
	err = err ?: wavetap_feed_set(call->feed, "counter_mhz", mhz);
	return err ?: wt_npu_anchor(device, rate);
}

static int start(struct wavetap_call *call)
{
	struct wt_npu_device *device = call->context;
	struct wt_npu_port *port = &device->ports[call->channel];
	const struct wt_hal *hal = &device->driver->hal;
	const struct wt_npu_chip *chip = NULL;
	int err = find_chip(device, &chip);

	if (!chip)
		return err;
	if (port->stop_failed)
		hal->prof_stop(device->id, port->number);
	err = introduce(device, chip, call) ?: wt_hal_start(hal, device->id, chip, port->number);
	if (err)
		return err;
	port->stop_failed = false;
	port->settle_ms = chip->is_v6 ? V6_SETTLE_MS : 0;
	__atomic_store_n(&port->is_stopping, false, __ATOMIC_RELAXED);
	err = wt_npu_port_open(port, call->feed,
			       port->number == WT_HAL_STARS ? wt_stars_size(chip) :
							      sizeof(struct wt_firmware));
	if (err)
		goto stop_channel;
	err = count_running(device->driver, 1);
	if (!err)
		return 0;
	wt_npu_port_close(port);
stop_channel:
	port->stop_failed = hal->prof_stop(device->id, port->number);
	return err;
}

static uint64_t bytes_read(const struct wt_npu_port *port)
{
	/* Pairs with the release in read_once(). */
	return __atomic_load_n(&port->bytes_read, __ATOMIC_ACQUIRE);
}

/* Reads until the count is @goal or the ring is empty. */
static int drain(struct wt_npu_port *port, uint64_t goal, int64_t deadline, uint64_t *owed)
{
	for (uint64_t count; wt_npu_port_read(port) && (count = bytes_read(port)) < goal;) {
		if (wt_monotonic_ns() < deadline)
			continue;
		*owed = goal - count;
		return wt_fail(-ETIMEDOUT, "channel %u of NPU %u still owes %" PRIu64 " bytes",
			       port->number, port->device->id, *owed);
	}
	return 0;
}

static int flush_by(struct wt_npu_port *port, int64_t deadline, uint64_t *owed)
{
	const struct wt_npu_device *device = port->device;
	const struct wt_hal *hal = &device->driver->hal;
	int result = WT_HAL_UNSUPPORTED, err;
	uint32_t pending = 0;

	while (hal->halProfDataFlush &&
	       (result = hal->halProfDataFlush(device->id, port->number, &pending)) ==
		       WT_HAL_WRONG_STATE &&
	       wt_monotonic_ns() < deadline)
		sleep_ms(1);
	if (result && result != WT_HAL_UNSUPPORTED)
		return wt_hal_fail(result, "cannot flush channel %u of NPU %u", port->number,
				   device->id);
	/* The poller may have had some of them already, and then the ring runs empty first. */
	err = drain(port, bytes_read(port) + (result ? WT_HAL_RING_SIZE : pending), deadline, owed);
	if (err || !port->settle_ms)
		return err;
	sleep_ms(port->settle_ms);
	return drain(port, bytes_read(port) + WT_HAL_RING_SIZE, deadline, owed);
}

static int flush(struct wavetap_call *call)
{
	struct wt_npu_device *device = call->context;

	return flush_by(&device->ports[call->channel],
			wt_monotonic_ns() + call->timeout_ms * NS_PER_MS, &call->owed);
}

static void *stop_in_driver(void *argument)
{
	struct wt_npu_port *port = argument;

	port->stop_result = port->device->driver->hal.prof_stop(port->device->id, port->number);
	return NULL;
}

/*
 * The driver's stop waits for another thread to empty the ring, and then frees
 * it. The poller may be asleep for all that time, so this thread does the reading.
 */
static void stop_and_read(struct wt_npu_port *port)
{
	pthread_t thread;

	__atomic_store_n(&port->is_stopping, true, __ATOMIC_RELAXED);
	if (pthread_create(&thread, NULL, stop_in_driver, port)) {
		stop_in_driver(port);
		return;
	}
	while (pthread_tryjoin_np(thread, NULL))
		if (!wt_npu_port_read(port))
			sleep_ms(1);
}

static int stop(struct wavetap_call *call)
{
	struct wt_npu_device *device = call->context;
	struct wt_npu_port *port = &device->ports[call->channel];
	uint64_t owed;

	/* What a failed flush leaves behind is read during the stop. */
	flush_by(port, wt_monotonic_ns() + call->timeout_ms / 2 * NS_PER_MS, &owed);
	stop_and_read(port);
	wt_npu_port_close(port);
	count_running(device->driver, -1);
	port->stop_failed = port->stop_result;
	if (port->stop_failed)
		return wt_hal_fail(port->stop_result, "cannot stop channel %u of NPU %u",
				   port->number, device->id);
	return 0;
}

static void put_driver(struct wt_npu_driver *driver)
{
	bool is_last;

	pthread_mutex_lock(&driver->lock);
	is_last = !--driver->references;
	pthread_cond_signal(&driver->changed);
	pthread_mutex_unlock(&driver->lock);
	if (!is_last)
		return;
	if (driver->has_thread)
		pthread_join(driver->thread, NULL);
	free(driver);
}

static void release(void *context)
{
	put_driver(((struct wt_npu_device *)context)->driver);
}

static int offer(struct wt_probe *probe, struct wt_npu_device *device)
{
	static const struct wavetap_provider_ops ops = { start, stop, flush, .release = release };
	struct wavetap_channel_desc descs[WT_NPU_CHANNELS];
	const struct wt_npu_chip *chip;
	char name[WAVETAP_NAME_SIZE];

	snprintf(name, sizeof(name), WT_NPU_DEVICE_NAME, device->id);
	for (size_t i = 0; i < WT_NPU_CHANNELS; i++) {
		descs[i] = channels[i];
		/* One that cannot start says why to those who ask for it, and is in nobody's way. */
		if (find_chip(device, &chip) ||
		    wt_hal_find_channel(&device->driver->hal, device->id, device->ports[i].number))
			descs[i].flags = WAVETAP_CHANNEL_ON_REQUEST;
	}
	pthread_mutex_lock(&device->driver->lock);
	device->driver->references++;
	pthread_mutex_unlock(&device->driver->lock);
	return wt_probe_add(probe,
			    &(struct wavetap_provider_options){ .device = name,
								.channels = descs,
								.channel_count = WT_NPU_CHANNELS,
								.ops = &ops,
								.context = device });
}

static int list_devices(struct wt_npu_driver *driver)
{
	uint32_t ids[WT_HAL_DEVICES_MAX] = { 0 }, count = 0;
	int result = driver->hal.drvGetDevNum(&count);

	count = MIN(count, WT_HAL_DEVICES_MAX);
	if (!result && count)
		result = driver->hal.drvGetDevIDs(ids, count);
	if (result)
		return wt_hal_fail(result, "cannot list the NPUs");
	for (; driver->count < count; driver->count++) {
		struct wt_npu_device *device = &driver->devices[driver->count];

		*device = (struct wt_npu_device){
			.driver = driver,
			.id = ids[driver->count],
			.ports = { { device, WT_HAL_STARS, .read_lock = PTHREAD_MUTEX_INITIALIZER },
				   { device, WT_HAL_FIRMWARE,
				     .read_lock = PTHREAD_MUTEX_INITIALIZER } },
			.clock_lock = PTHREAD_MUTEX_INITIALIZER,
		};
	}
	return 0;
}

int wt_npu_probe(struct wt_probe *probe)
{
	struct wt_npu_driver *driver;
	struct wt_hal hal;
	int err = wt_hal_load(&hal);

	if (err)
		return err == -ENOENT ? 0 : err;
	driver = calloc(1, sizeof(*driver));
	if (!driver)
		return wt_no_memory();
	driver->hal = hal;
	driver->references = 1;
	pthread_mutex_init(&driver->lock, NULL);
	pthread_cond_init(&driver->changed, NULL);
	err = list_devices(driver);
	for (uint32_t i = 0; !err && i < driver->count; i++)
		err = offer(probe, &driver->devices[i]);
	put_driver(driver);
	return err == -ENODEV ? 0 : err;
}
