// SPDX-License-Identifier: MIT
/* The guest's side of kernel-write.sh, where a nanosecond is an instruction. */
#include <err.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <wavetap/uapi.h>

#define RECORDS	  100000
#define RING_SIZE (8 << 20)

static double time_module(const char *name)
{
	char path[64];
	FILE *file;
	double ns;

	snprintf(path, sizeof(path), "/sys/kernel/debug/wavetap_bench/%s", name);
	file = fopen(path, "r");
	if (!file || fscanf(file, "%lf", &ns) != 1)
		err(1, "%s", path);
	fclose(file);
	return ns / RECORDS;
}

static double time_wavetap(int readers, enum wavetap_clock clock)
{
	struct wavetap_start start = { .clock = clock, .ring_size = RING_SIZE };
	int fds[2];
	double ns;

	for (int i = 0; i < readers; i++) {
		fds[i] = open("/dev/wavetap/bench/write", O_RDWR);
		if (ioctl(fds[i], WAVETAP_IOC_START, &start))
			err(1, "start");
	}
	ns = time_module("wavetap");
	for (int i = 0; i < readers; i++) {
		struct wavetap_ring *ring = mmap(NULL, 1, PROT_READ, MAP_SHARED, fds[i], 0);

		if (ring == MAP_FAILED || ring->records != RECORDS || ring->clock != clock)
			errx(1, "a reader did not get every record, by its clock");
		munmap(ring, 1);
		close(fds[i]);
	}
	return ns;
}

static int bpf(enum bpf_cmd command, union bpf_attr *attributes)
{
	long result = syscall(SYS_bpf, command, attributes, sizeof(*attributes));

	if (result < 0)
		err(1, "bpf command %d", command);
	return (int)result;
}

static double time_program(const struct bpf_insn *program, size_t size)
{
	static const char packet[64];
	union bpf_attr load = { 0 }, run = { 0 };

	load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	load.insns = (uintptr_t)program;
	load.insn_cnt = size / sizeof(*program);
	load.license = (uintptr_t) "Dual MIT/GPL";
	run.test.prog_fd = bpf(BPF_PROG_LOAD, &load);
	run.test.data_in = (uintptr_t)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = RECORDS;
	bpf(BPF_PROG_TEST_RUN, &run);
	return run.test.duration;
}

#define SET(to, value)                                       \
	{                                                    \
		BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, value \
	}
#define MOVE(to, from)                                \
	{                                             \
		BPF_ALU64 | BPF_MOV | BPF_X, to, from \
	}
#define STORE(at, from)                                 \
	{                                               \
		BPF_STX | BPF_MEM | BPF_DW, 6, from, at \
	}
#define CALL(helper)                                           \
	{                                                      \
		BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_##helper \
	}
#define EXIT                       \
	{                          \
		BPF_JMP | BPF_EXIT \
	}

static double time_bpf(void)
{
	union bpf_attr map = { .map_type = BPF_MAP_TYPE_RINGBUF, .max_entries = RING_SIZE };
	const struct bpf_insn empty[] = { SET(0, 0), EXIT };
	const struct bpf_insn program[] = {
		{ BPF_LD | BPF_DW, 1, BPF_PSEUDO_MAP_FD, 0, bpf(BPF_MAP_CREATE, &map) },
		{ 0 },
		SET(2, 40),
		SET(3, 0),
		CALL(ringbuf_reserve),
		{ BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 10, 0 },
		MOVE(6, 0),
		CALL(ktime_get_ns),
		STORE(0, 0),
		STORE(8, 0),
		STORE(16, 0),
		STORE(24, 0),
		STORE(32, 0),
		MOVE(1, 6),
		SET(2, BPF_RB_NO_WAKEUP),
		CALL(ringbuf_submit),
		SET(0, 0),
		EXIT,
	};

	return time_program(program, sizeof(program)) - time_program(empty, sizeof(empty));
}

static void show(const char *name, double instructions, double ours)
{
	printf("  %-34s %6.1f  %5.2f x wavetap\n", name, instructions, instructions / ours);
}

int main(void)
{
	double ours = time_wavetap(1, WAVETAP_CLOCK_COUNTER);

	show("wavetap, one reader", ours, ours);
	show("a bare ring", time_module("bare"), ours);
	show("relay", time_module("relay"), ours);
	show("BPF ring", time_bpf(), ours);
	show("ftrace", time_module("ftrace"), ours);
	show("wavetap, one reader, monotonic", time_wavetap(1, WAVETAP_CLOCK_MONOTONIC), ours);
	show("wavetap, two readers", time_wavetap(2, WAVETAP_CLOCK_COUNTER), ours);
	return 0;
}
