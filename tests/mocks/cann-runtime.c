// SPDX-License-Identifier: MIT
/* libascendcl.so and the NPU behind it, which logs only with both switches on. */
#include "cann.h"

#define TASK_TIME 0x800
#define HCCL	  0x20

struct stream {
	uint16_t id, next_task;
};

static uint32_t npu, next_task, sequence;
static int64_t chip;
static bool capturing;
static size_t graph_size;
static struct placed {
	uint32_t stream, task, entry;
	uint64_t ticks;
} graph[16];

__attribute__((constructor)) static void register_types(void)
{
	stand_in_type(5000, 0, "KERNEL_AICORE");
	stand_in_type(5000, 5, "MEMCPY_ASYNC");
	stand_in_type(5000, 13, "MODEL_EXECUTE");
	stand_in_type(5000, 14, "NOTIFY_WAIT");
	stand_in_type(10000, 5, "launch");
}

int aclrtSetDevice(int32_t id)
{
	char *visible = getenv("ASCEND_RT_VISIBLE_DEVICES");

	npu = id;
	for (; visible && id >= 0; id--, visible += *visible == ',')
		npu = strtoul(visible, &visible, 10);
	chip = chip_of(npu);
	if (chip < 0)
		return 1;
	stand_in_device_state(npu);
	stand_in_device_state(npu);
	return 0;
}

int aclrtCreateStream(struct stream **stream)
{
	static struct stream streams[8];
	static uint16_t count;

	*stream = &streams[count++];
	(*stream)->id = count;
	return 0;
}

/* False if nobody has started the channel. */
static bool log_record(uint32_t channel, const uint8_t *record, size_t size)
{
	struct flock owner = { .l_type = F_WRLCK };
	int fd = open_file(O_WRONLY | O_APPEND, "npu%u.%u", npu, channel);
	bool is_logged = fd >= 0 && !fcntl(fd, F_OFD_GETLK, &owner) && owner.l_type != F_UNLCK &&
			 write(fd, record, size) == (ssize_t)size;

	if (fd >= 0)
		close(fd);
	return is_logged;
}

static void log_task(const struct placed *task, uint32_t function, uint64_t counter)
{
	uint8_t record[64] = { 0 };

	put(record, 0, 2, function | sequence % 16 << 6 | task->entry << 10);
	put(record, 2, 2, 0x6bd3);
	put(record, 4, 4, chip == 15 ? task->task : task->stream | task->task << 16);
	put(record, 8, 8, counter);
	if (stand_in_switches(npu) & TASK_TIME && !knob("mute"))
		sequence += log_record(50, record, chip == 15 ? 32 : 64);
}

static void run(const struct placed *task)
{
	uint64_t begin = counter_now(chip);

	log_task(task, 0, begin);
	if (task->ticks == ENDLESS)
		return;
	while (counter_now(chip) <= begin + task->ticks)
		;
	log_task(task, 1, begin + task->ticks);
}

void stand_in_task(struct stream *stream, const struct task *task)
{
	struct placed placed = { stream->id,
				 chip == 15 ? 0x12340 + next_task++ : stream->next_task++,
				 task->entry, task->ticks };
	uint8_t record[64] = { 0 };

	put(record, 24, 2, npu);
	put(record, 26, 2, placed.stream);
	put(record, 28, 4, placed.task);
	put(record, 32, 8, task->type);
	put(record, 40, 8, task->name ? stand_in_hash(task->name) : 0);
	if (stand_in_switches(npu) & TASK_TIME)
		stand_in_report(!capturing, 5000, 802, now_ns(CLOCK_MONOTONIC_RAW), record, 64);
	if (capturing)
		graph[graph_size++] = placed;
	else
		run(&placed);
}

void stand_in_call(uint16_t level, uint32_t type, uint64_t begin, const char *name)
{
	uint8_t record[40] = { 0 };

	put(record, 24, 8, now_ns(CLOCK_MONOTONIC_RAW));
	put(record, 32, 8, stand_in_hash(name));
	if (stand_in_switches(npu) & TASK_TIME)
		stand_in_report(!capturing, level, type, begin, record, 40);
}

void stand_in_capture(bool is_capturing)
{
	capturing = is_capturing;
}

void stand_in_replay(struct stream *stream)
{
	stand_in_task(stream, &(struct task){ .type = 13, .entry = 3 });
	for (size_t i = 0; i < graph_size; i++)
		run(&graph[i]);
}

bool stand_in_reports_hccl(void)
{
	return stand_in_switches(npu) & HCCL;
}

int aclrtProfTrace(void *data, int32_t size, struct stream *stream)
{
	uint8_t record[40] = { 1, 10, 40 };

	if (size != 18 || !stream || knob("fail-marker"))
		return 1;
	put(record, 8, 8, counter_now(chip));
	memcpy(record + 16, data, 16);
	memcpy(record + (chip == 15 ? 32 : 36), (char *)data + 16, 2);
	put(record, chip == 15 ? 34 : 32, 2, stream->id);
	log_record(44, record, sizeof(record));
	return 0;
}
