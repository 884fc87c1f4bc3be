// SPDX-License-Identifier: MIT
/*
 * Reads a channel with no library: the uapi header, ioctl(), mmap() and poll().
 * It prints a line for each record, until the provider is gone.
 *
 *   raw-reader /dev/wavetap/host/fence
 */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <wavetap/uapi.h>

struct ring {
	const struct wavetap_ring *shared;
	struct wavetap_ring_reader *reader;
	__u64 lost, refused; /* told so far */
};

static void *map(int fd, __u64 offset, size_t size, int protection)
{
	void *memory = mmap(NULL, size, protection, MAP_SHARED, fd, (off_t)offset);

	if (memory == MAP_FAILED)
		err(1, "cannot map a ring");
	return memory;
}

static void map_ring(struct ring *ring, int fd, __u64 offset, size_t size)
{
	ring->shared = map(fd, offset, size, PROT_READ);
	if (ring->shared->magic != WAVETAP_RING_MAGIC ||
	    ring->shared->version != WAVETAP_ABI_VERSION)
		errx(1, "the ring has version %u", ring->shared->version);
	ring->reader = map(fd, offset + ring->shared->reader_offset, sizeof(*ring->reader),
			   PROT_READ | PROT_WRITE);
}

static void tell_missing(const struct ring *ring, __u64 *told, __u64 count)
{
	if (count <= *told)
		return;
	printf("cpu %d lost %llu\n", ring->shared->cpu, count - *told);
	*told = count;
}

/* Prints what lies between @tail and @head in one block, and returns the position after it. */
static __u64 read_block(struct ring *ring, __u64 tail, __u64 head)
{
	const struct wavetap_ring *shared = ring->shared;
	__u64 size = shared->block_size, start = tail - tail % size;
	const char *memory =
		(const char *)shared + shared->data_offset + start % (size * shared->block_count);
	const struct wavetap_block *block = (const struct wavetap_block *)memory;
	__u64 end = head > start + size ? block->used : head - start;

	tell_missing(ring, &ring->lost, block->lost);
	for (__u64 at = tail > start ? tail - start : sizeof(*block); at < end;) {
		const struct wavetap_record *record = (const struct wavetap_record *)(memory + at);

		printf("cpu %d time %llu type %u size %u\n", shared->cpu, record->time,
		       record->type, record->size);
		at += WAVETAP_RECORD_SPACE(record->size);
	}
	return head > start + size ? start + size : head;
}

static void drain(struct ring *ring)
{
	/* These pair with the producer's stores. Loss comes first, so it lies before the head. */
	__u64 lost = __atomic_load_n(&ring->shared->lost, __ATOMIC_ACQUIRE);
	__u64 head = __atomic_load_n(&ring->shared->head, __ATOMIC_ACQUIRE);
	__u64 tail = ring->reader->tail;

	while (tail < head)
		tail = read_block(ring, tail, head);
	tell_missing(ring, &ring->lost, lost);
	tell_missing(ring, &ring->refused, ring->shared->refused);
	/* Or poll() would keep telling of them. */
	ring->reader->missed = ring->lost + ring->refused;
	/* Pairs with the producer's load of tail, after which it may write over the records. */
	__atomic_store_n(&ring->reader->tail, tail, __ATOMIC_RELEASE);
}

int main(int argc, char **argv)
{
	struct wavetap_start start = { .clock = WAVETAP_CLOCK_MONOTONIC, .ring_size = 128 << 10 };
	struct pollfd node = { .events = POLLIN };
	struct ring *rings;

	if (argc != 2)
		errx(2, "usage: raw-reader /dev/wavetap/DEVICE/CHANNEL");
	node.fd = open(argv[1], O_RDWR);
	if (node.fd < 0 || ioctl(node.fd, WAVETAP_IOC_START, &start))
		err(1, "%s", argv[1]);
	rings = calloc(start.ring_count, sizeof(*rings));
	if (!rings)
		errx(1, "out of memory");
	for (__u32 i = 0; i < start.ring_count; i++)
		map_ring(&rings[i], node.fd, i * start.ring_stride, start.ring_stride);

	while (!(node.revents & POLLHUP)) {
		if (fflush(stdout) || poll(&node, 1, -1) < 0)
			err(1, "cannot go on");
		for (__u32 i = 0; i < start.ring_count; i++)
			drain(&rings[i]);
	}
	free(rings);
	return 0;
}
