// SPDX-License-Identifier: MIT
#include "vm/support/client.h"

#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

void put(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	close(fd);
}

uint64_t get(const char *path)
{
	char text[32];

	assert_int_equal(wt_read_short_file(path, text, sizeof(text)), 0);
	return strtoull(text, NULL, 0);
}

void wait_for(const char *path, uint64_t value)
{
	for (int i = 0; i < PATIENCE_MS && get(path) != value; i++)
		usleep(1000);
	assert_int_equal(get(path), value);
}

int open_module(const char *name)
{
	struct utsname system;
	char path[256];

	uname(&system);
	snprintf(path, sizeof(path), "/lib/modules/%s/extra/%s.ko", system.release, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

void load_module(const char *name, const char *parameters)
{
	int fd = open_module(name);

	if (syscall(SYS_finit_module, fd, parameters, 0) && errno != EEXIST)
		fail_msg("cannot load %s: %s", name, strerror(errno));
	close(fd);
}

/* A module stays busy only while one of its own files is open. */
void unload_module(const char *name)
{
	int64_t deadline = wt_monotonic_ns() + PATIENCE_MS * NS_PER_MS;

	while (syscall(SYS_delete_module, name, O_NONBLOCK) && errno != ENOENT) {
		if (errno != EWOULDBLOCK || wt_monotonic_ns() > deadline)
			fail_msg("cannot unload %s: %s", name, strerror(errno));
		usleep(2000);
	}
}

int call(int fd, unsigned long command, void *argument)
{
	return ioctl(fd, command, argument) ? errno : 0;
}

int try_register(int fd, const char *name, uint32_t channel_count)
{
	struct wavetap_channel_desc descs[WAVETAP_CHANNELS_MAX] = { 0 };
	struct wavetap_register request = { .channel_count = channel_count,
					    .channels = (uintptr_t)descs };

	for (uint32_t i = 0; i < channel_count; i++) {
		snprintf(descs[i].name, sizeof(descs[i].name), "%u", i);
		snprintf(descs[i].format, sizeof(descs[i].format), "raw");
	}
	snprintf(request.device, sizeof(request.device), "%s", name);
	return call(fd, WAVETAP_IOC_REGISTER, &request);
}

int events_of(int fd, int timeout_ms)
{
	struct pollfd entry = { .fd = fd, .events = POLLIN };

	assert_true(poll(&entry, 1, timeout_ms) >= 0);
	return entry.revents;
}

void map_rings(struct client *client)
{
	size_t stride = client->start.ring_stride;

	assert_in_range(client->start.ring_count, 1, CPUS);
	for (uint32_t i = 0; i < client->start.ring_count; i++) {
		struct wavetap_ring *ring =
			mmap(NULL, stride, PROT_READ, MAP_SHARED, client->fd, i * stride);
		void *page;

		assert_true(ring != MAP_FAILED);
		page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, client->fd,
			    i * stride + ring->reader_offset);
		assert_true(page != MAP_FAILED);
		assert_ok(wt_ring_reader_init(&client->rings[i], ring, stride, page));
	}
}

int try_start(struct client *client, const char *node, struct wavetap_start start)
{
	int err;

	*client = (struct client){ .fd = open(node, O_RDWR | O_CLOEXEC), .start = start };
	err = call(client->fd, WAVETAP_IOC_START, &client->start);
	if (err)
		close(client->fd);
	else
		map_rings(client);
	return err;
}

void leave(struct client *client)
{
	for (uint32_t i = 0; i < client->start.ring_count; i++) {
		munmap((void *)client->rings[i].ring, client->start.ring_stride);
		munmap(client->rings[i].shared, 1);
		wt_ring_reader_release(&client->rings[i]);
	}
	close(client->fd);
}

static int consume(void *context, uint64_t lost, const struct wavetap_record *record,
		   const struct wavetap_record *end)
{
	struct client *client = context;

	client->lost += lost;
	client->next += lost;
	for (; record < end;
	     record = (void *)((char *)record + WAVETAP_RECORD_SPACE(record->size))) {
		const struct mock_record *tick = (const void *)(record + 1);
		size_t fill = record->size - sizeof(*tick);

		client->records++;
		if (client->is_opaque)
			continue;
		for (size_t i = 0; i < (fill + 7) / 8 * 8; i++)
			if (tick->fill[i] != (i < fill ? (uint8_t)(tick->sequence + i) : 0))
				fail_msg("byte %zu of a record is wrong", i);
		client->skipped += tick->sequence != client->next;
		client->next = tick->sequence + 1;
		client->contexts |= 1u << tick->context;
		client->last_size = record->size;
	}
	return 0;
}

uint64_t drain(struct client *client)
{
	for (uint32_t i = 0; i < client->start.ring_count; i++)
		assert_ok(wt_ring_drain(&client->rings[i], consume, client));
	return client->records;
}
