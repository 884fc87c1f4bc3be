/* SPDX-License-Identifier: MIT */
/*
 * Stand-ins for CANN's libraries. They share nothing with lib/ascend.
 *
 * The NPUs are files in the folder $STAND_IN:
 *
 *   chips           a chip id for each NPU
 *   npuN.CHANNEL    what the device has logged; a start locks it, and a stop empties it
 *   npuN.CHANNEL.tail  what it logs only during the stop
 *   calls           a line for each start, stop and command
 *   KNOB            a number that changes the behaviour; see the uses of knob()
 */
#ifndef TESTS_CANN_H
#define TESTS_CANN_H

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NPUS_MAX 16

__attribute__((format(printf, 2, 3))) static inline int open_file(int flags, const char *format,
								  ...)
{
	char path[PATH_MAX];
	int length = snprintf(path, sizeof(path), "%s/", getenv("STAND_IN") ?: "/nonexistent");
	va_list args;

	va_start(args, format);
	vsnprintf(path + length, sizeof(path) - length, format, args);
	va_end(args);
	return open(path, flags | O_CLOEXEC, 0666);
}

/* The number at @index in a file, or @otherwise. */
static inline int64_t number_in(const char *name, unsigned int index, int64_t otherwise)
{
	char text[256] = "", *at = text, *end;
	int fd = open_file(O_RDONLY, "%s", name);

	if (fd < 0)
		return otherwise;
	if (read(fd, text, sizeof(text) - 1) < 0)
		abort();
	close(fd);
	for (;; at = end) {
		int64_t number = strtoll(at, &end, 0);

		if (end == at || !index--)
			return end == at ? otherwise : number;
	}
}

static inline int64_t knob(const char *name)
{
	return number_in(name, 0, 0);
}

#define log_call(...)                                                        \
	do {                                                                 \
		int fd_ = open_file(O_WRONLY | O_APPEND | O_CREAT, "calls"); \
                                                                             \
		dprintf(fd_, __VA_ARGS__);                                   \
		close(fd_);                                                  \
	} while (0)

static inline int64_t chip_of(uint32_t npu)
{
	return npu < NPUS_MAX ? number_in("chips", npu, -1) : -1;
}

static inline int64_t khz_of(int64_t chip)
{
	return chip == 7 ? 47999 : chip == 15 ? 100000 : 50000;
}

static inline int64_t now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static inline uint64_t counter_now(int64_t chip)
{
	return (uint64_t)((__int128)now_ns(CLOCK_MONOTONIC) * khz_of(chip) / 1000000) + 123456789;
}

static inline void put(uint8_t *record, size_t offset, size_t size, uint64_t value)
{
	memcpy(record + offset, &value, size);
}

/* cann-profapi.c, for the other stand-ins */

uint64_t stand_in_switches(uint32_t npu);
void stand_in_device_state(uint32_t npu);
uint64_t stand_in_hash(const char *text);
void stand_in_type(uint16_t level, uint32_t type, const char *name);
/* @record has its body; this fills in the head. */
void stand_in_report(bool is_aging, uint16_t level, uint32_t type, uint64_t time, uint8_t *record,
		     uint32_t size);
/* The handler that a profiler has put there, or NULL. */
void *stand_in_mstx(int module, int index);

/* cann-runtime.c */

struct stream;

int aclrtSetDevice(int32_t id);
int aclrtCreateStream(struct stream **stream);
int aclrtProfTrace(void *data, int32_t size, struct stream *stream);

#define ENDLESS UINT64_MAX

struct task {
	const char *name; /* or NULL */
	uint32_t type, entry;
	uint64_t ticks;
};

/* Reports the task, and runs it unless a graph is being captured. */
void stand_in_task(struct stream *stream, const struct task *task);
/* Reports a call that began at @begin. */
void stand_in_call(uint16_t level, uint32_t type, uint64_t begin, const char *name);
void stand_in_capture(bool is_capturing);
void stand_in_replay(struct stream *stream);
bool stand_in_reports_hccl(void);

/* cann-hccl.c */

int HcclGetRankSize(void *comm, uint32_t *count);
int HcclGetCommName(void *comm, char *name);

#define HCCL_CALLS(X)                                                                              \
	X(AllReduce, void *from, void *to, uint64_t count, uint32_t type, uint32_t op)             \
	X(Reduce, void *from, void *to, uint64_t count, uint32_t type, uint32_t op, uint32_t root) \
	X(Broadcast, void *buffer, uint64_t count, uint32_t type, uint32_t root)                   \
	X(Send, void *buffer, uint64_t count, uint32_t type, uint32_t peer)                        \
	X(Recv, void *buffer, uint64_t count, uint32_t type, uint32_t peer)                        \
	X(AllGather, void *from, void *to, uint64_t count, uint32_t type)                          \
	X(ReduceScatter, void *from, void *to, uint64_t count, uint32_t type, uint32_t op)         \
	X(Scatter, void *from, void *to, uint64_t count, uint32_t type, uint32_t root)             \
	X(AlltoAll, void *from, uint64_t count, uint32_t type, void *to, uint64_t to_count,        \
	  uint32_t to_type)

#define DECLARE_HCCL(name, ...) int Hccl##name(__VA_ARGS__, void *comm, struct stream *stream);

HCCL_CALLS(DECLARE_HCCL)
DECLARE_HCCL(AlltoAllV, void *from, const uint64_t *counts, const uint64_t *offsets, uint32_t type,
	     void *to, const uint64_t *to_counts, const uint64_t *to_offsets, uint32_t to_type)
DECLARE_HCCL(BatchSendRecv, void *items, uint32_t count)

/* cann-model.c */

int run_model(char **steps);

#endif
