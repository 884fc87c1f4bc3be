// SPDX-License-Identifier: MIT
/* A tap on one of the module's channel nodes. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "channel/directory.h"
#include "channel/tap.h"
#include "util/clock.h"
#include "util/error.h"

#define FETCH_SIZE (64u << 10)

struct node_tap {
	struct wt_tap tap;
	bool is_per_cpu;
	size_t stride;
};

static struct node_tap *to_node(struct wt_tap *tap)
{
	return container_of(tap, struct node_tap, tap);
}

int wt_ioctl(int fd, unsigned long request, void *argument)
{
	return TEMP_FAILURE_RETRY(ioctl(fd, request, argument)) < 0 ? wt_errno() : 0;
}

static void *map(int fd, size_t size, int protection, uint64_t offset)
{
	void *memory = mmap(NULL, size, protection, MAP_SHARED, fd, (off_t)offset);

	return memory == MAP_FAILED ? NULL : memory;
}

static int map_ring(struct node_tap *self, uint32_t index)
{
	uint64_t offset = (uint64_t)index * self->stride;
	struct wavetap_ring *ring = map(self->tap.fd, self->stride, PROT_READ, offset);
	struct wavetap_ring_reader *shared;
	int err;

	if (!ring)
		return wt_errno();
	shared = map(self->tap.fd, (size_t)getpagesize(), PROT_READ | PROT_WRITE,
		     offset + ring->reader_offset);
	err = shared ? wt_ring_reader_init(&self->tap.rings[index], ring, self->stride, shared) :
		       wt_errno();
	if (!err)
		return 0;
	if (shared)
		munmap(shared, (size_t)getpagesize());
	munmap(ring, self->stride);
	return err;
}

static int start(struct wt_tap *tap, const struct wavetap_reader_options *options)
{
	struct node_tap *self = to_node(tap);
	bool takes_counter = !options->monotonic && wt_counter_is_clocksource();
	struct wavetap_start request = {
		.mode = options->mode,
		.clock = takes_counter ? WAVETAP_CLOCK_COUNTER : WAVETAP_CLOCK_MONOTONIC,
		.ring_size = options->ring_size ?: (self->is_per_cpu ? 0 : WT_ORDERED_RING_SIZE),
		.latency_ms = options->latency_ms,
		.rate_hz = options->rate_hz,
		.timeout_ms = options->timeout_ms,
	};
	int err = wt_ioctl(tap->fd, WAVETAP_IOC_START, &request);

	if (err)
		return err;
	self->stride = request.ring_stride;
	tap->rings = calloc(request.ring_count, sizeof(*tap->rings));
	if (!tap->rings)
		return -ENOMEM;
	while (!err && tap->ring_count < request.ring_count) {
		err = map_ring(self, tap->ring_count);
		tap->ring_count += !err;
	}
	return err;
}

static int stop(struct wt_tap *tap, uint32_t timeout_ms)
{
	struct wavetap_stop request = { .timeout_ms = timeout_ms };

	return wt_ioctl(tap->fd, WAVETAP_IOC_STOP, &request);
}

static int flush(struct wt_tap *tap, uint32_t timeout_ms, uint64_t *owed)
{
	struct wavetap_flush request = { .timeout_ms = timeout_ms };
	int err = wt_ioctl(tap->fd, WAVETAP_IOC_FLUSH, &request);

	*owed = request.owed;
	return err;
}

/* The log grows by whole entries, so a read that comes up short ends with one. */
static int fetch(struct wt_tap *tap, struct wt_buffer *log)
{
	size_t whole = log->count;
	int err;

	do {
		struct wavetap_definitions request = { .offset = log->count };

		err = wt_array_reserve(log, log->count + FETCH_SIZE);
		if (err)
			break;
		request.data = (uintptr_t)(log->items + log->count);
		request.size = log->capacity - log->count;
		err = wt_ioctl(tap->fd, WAVETAP_IOC_DEFINITIONS, &request);
		log->count += request.size;
	} while (!err && log->count == log->capacity);
	if (err)
		log->count = whole;
	return err;
}

static void close_tap(struct wt_tap *tap)
{
	struct node_tap *self = to_node(tap);

	for (uint32_t i = 0; i < tap->ring_count; i++) {
		munmap(tap->rings[i].shared, (size_t)getpagesize());
		munmap((void *)tap->rings[i].ring, self->stride);
		wt_ring_reader_release(&tap->rings[i]);
	}
	free(tap->rings);
	close(tap->fd);
	free(self);
}

static const struct wt_tap_ops tap_ops = {
	.start = start,
	.stop = stop,
	.flush = flush,
	.fetch = fetch,
	.close = close_tap,
};

static int explain_open(const char *path)
{
	if (errno == EACCES || errno == EPERM)
		return wt_fail(
			-EACCES,
			"no permission to read %s: run as root, or as a member of the group that a udev rule gives it to ('wavetap')",
			path);
	if (errno == ENOENT || errno == ENXIO || errno == ENODEV)
		return wt_fail(
			-ENODEV,
			"%s is not there: the device has gone, or this /dev does not have the module's nodes",
			path);
	return wt_fail_errno("cannot open %s", path);
}

int wt_node_tap_open(const struct wt_listing *entry, struct wt_tap **tap)
{
	char path[WT_NODE_PATH_SIZE];
	struct node_tap *self;
	int fd;

	wt_node_path(path, &entry->status.channel);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return explain_open(path);
	self = malloc(sizeof(*self));
	if (!self) {
		close(fd);
		return wt_no_memory();
	}
	*self = (struct node_tap){
		.tap = { .ops = &tap_ops, .fd = fd },
		.is_per_cpu = entry->status.channel.desc.flags & WAVETAP_CHANNEL_PER_CPU,
	};
	*tap = &self->tap;
	return 0;
}
