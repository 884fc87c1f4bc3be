// SPDX-License-Identifier: MIT
/* From the driver's byte stream to whole records with their times. */
#include <wavetap/base.h>

#include "ascend/provider.h"
#include "util/clock.h"
#include "util/error.h"

#define READ_SIZE	(512 << 10)
#define ANCHOR_ATTEMPTS 3
#define ANCHOR_AGE_NS	(5 * NS_PER_S)
#define NAP_NS		(NS_PER_MS / 10)

/* The tightest of a few attempts, since any one may be interrupted. */
static int take_anchor(struct wt_npu_device *device, struct wt_npu_rate rate)
{
	int64_t narrowest = INT64_MAX;

	device->anchored_at = wt_monotonic_ns();
	for (int attempt = 0; attempt < ANCHOR_ATTEMPTS; attempt++) {
		int64_t before = wt_monotonic_ns(), counter = 0;
		int result = device->driver->hal.halGetDeviceInfo(device->id, 0, WT_HAL_COUNTER,
								  &counter);
		int64_t width = wt_monotonic_ns() - before;

		if (result)
			return wt_hal_fail(result, "cannot read the counter of NPU %u", device->id);
		if (width < narrowest)
			device->clock = wt_npu_clock_at(rate, (uint64_t)counter, before + width / 2,
							0, rate);
		narrowest = MIN(narrowest, width);
	}
	return 0;
}

int wt_npu_anchor(struct wt_npu_device *device, struct wt_npu_rate rate)
{
	int err;

	pthread_mutex_lock(&device->clock_lock);
	err = take_anchor(device, rate);
	pthread_mutex_unlock(&device->clock_lock);
	return err;
}

/* The two clocks drift apart. If a new anchor cannot be had, the old one must do. */
static struct wt_npu_clock fresh_clock(struct wt_npu_device *device)
{
	struct wt_npu_clock clock;

	pthread_mutex_lock(&device->clock_lock);
	if (wt_monotonic_ns() - device->anchored_at > ANCHOR_AGE_NS)
		take_anchor(device, device->clock.rate);
	clock = device->clock;
	pthread_mutex_unlock(&device->clock_lock);
	return clock;
}

int wt_npu_port_open(struct wt_npu_port *port, struct wavetap_feed *feed, uint32_t record_size)
{
	struct wt_npu_clock clock = fresh_clock(port->device);
	uint8_t *bytes = malloc(READ_SIZE);
	struct wt_record *records = calloc(READ_SIZE / record_size, sizeof(*records));

	if (!bytes || !records) {
		free(bytes);
		free(records);
		return wt_no_memory();
	}
	pthread_mutex_lock(&port->read_lock);
	wt_npu_stamper_init(&port->stamper,
			    port->number == WT_HAL_STARS ? WT_NPU_STARS : WT_NPU_FIRMWARE,
			    record_size, &clock);
	port->stamper.floor = 1; /* to a feed, 0 is now */
	port->feed = feed;
	port->bytes = bytes;
	port->records = records;
	port->rest = 0;
	pthread_mutex_unlock(&port->read_lock);
	return 0;
}

void wt_npu_port_close(struct wt_npu_port *port)
{
	pthread_mutex_lock(&port->read_lock);
	if (port->feed && port->rest)
		wavetap_feed_lose(port->feed, 1);
	port->feed = NULL;
	free(port->bytes);
	free(port->records);
	wt_array_free(&port->stamper.late);
	pthread_mutex_unlock(&port->read_lock);
}

static int publish(struct wt_npu_port *port, size_t size)
{
	struct wt_npu_stamper *stamper = &port->stamper;
	size_t count = size / stamper->size;
	int err;

	stamper->clock = fresh_clock(port->device);
	if (!wt_npu_stamp(stamper, port->bytes, count, port->records))
		wt_npu_sort(port->records, count);
	err = wt_npu_give_out(stamper, port->records, count);
	for (const struct wt_record *at = port->records; !err && at < port->records + count; at++)
		err = wavetap_feed_add(port->feed, (uint64_t)at->time, at->type, at->data,
				       at->size);
	port->rest = size % stamper->size;
	memmove(port->bytes, port->bytes + size - port->rest, port->rest);
	return err ?: wavetap_feed_publish(port->feed);
}

static bool read_once(struct wt_npu_port *port)
{
	const struct wt_npu_device *device = port->device;
	uint32_t room = READ_SIZE - port->rest;
	int got = device->driver->hal.prof_channel_read(device->id, port->number,
							port->bytes + port->rest, room);
	int err;

	if (!got ||
	    (got == WT_HAL_STOPPED && __atomic_load_n(&port->is_stopping, __ATOMIC_RELAXED)))
		return false;
	if (got < 0 || (uint32_t)got > room)
		err = wt_hal_fail(got, "cannot read channel %u of NPU %u", port->number,
				  device->id);
	else
		err = publish(port, port->rest + got);
	if (err) {
		wavetap_feed_end(port->feed, wavetap_error());
		port->feed = NULL;
		return false;
	}
	/* After the records are published. Pairs with the acquire in bytes_read(). */
	__atomic_fetch_add(&port->bytes_read, got, __ATOMIC_RELEASE);
	return true;
}

bool wt_npu_port_read(struct wt_npu_port *port)
{
	bool has_read;

	/* Not a wait, since a busy poller could keep a flush from the lock beyond its deadline. */
	if (pthread_mutex_trylock(&port->read_lock)) {
		nanosleep(&(struct timespec){ .tv_nsec = NAP_NS }, NULL);
		return true;
	}
	has_read = port->feed && read_once(port);
	pthread_mutex_unlock(&port->read_lock);
	return has_read;
}
