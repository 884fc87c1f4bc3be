// SPDX-License-Identifier: MIT
/*
 * The same through libbpf's ring_buffer__consume(). The map is plain memory that
 * this program fills as the kernel would, so it takes no privileges: libbpf's
 * two questions to the kernel are answered here, and its reading is untouched.
 */
#include <stdarg.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bpf/libbpf.h>

#include "channel-read.h"

#define RECORD_SPACE (BPF_RINGBUF_HDR_SZ + PAYLOAD_SIZE)

static struct ring_buffer *reader;
static unsigned long *head;
static uint8_t *data;

/* Only BPF_OBJ_GET_INFO_BY_FD comes here. */
long syscall(long sysno, ...)
{
	const union bpf_attr *attributes;
	struct bpf_map_info *info;
	va_list args;

	va_start(args, sysno);
	(void)va_arg(args, int);
	attributes = va_arg(args, const union bpf_attr *);
	va_end(args);
	info = (struct bpf_map_info *)(uintptr_t)attributes->info.info;
	info->type = BPF_MAP_TYPE_RINGBUF;
	info->max_entries = RING_SIZE;
	return 0;
}

int epoll_ctl(int epfd, int op, int fd, struct epoll_event *event)
{
	return 0;
}

static void offer(uint64_t value)
{
	const uint64_t record[RECORD_SPACE / 8] = { PAYLOAD_SIZE, value };

	memcpy(data + *head % RING_SIZE, record, sizeof(record));
	*head += sizeof(record);
}

static int consume(void *context, void *payload, size_t size)
{
	sum += *(const uint64_t *)payload;
	return 0;
}

__attribute__((noinline)) int measured(void)
{
	return ring_buffer__consume(reader);
}

int main(int argc, char **argv)
{
	size_t page = (size_t)getpagesize(), size = 2 * page + 2 * (size_t)RING_SIZE;
	int fd = memfd_create("ring", 0);
	uint8_t *memory;

	if (ftruncate(fd, (off_t)size))
		return 1;
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	reader = ring_buffer__new(fd, consume, NULL, NULL);
	if (memory == MAP_FAILED || !reader)
		return 1;
	head = (unsigned long *)(memory + page);
	data = memory + 2 * page;
	return run(argc, argv);
}
