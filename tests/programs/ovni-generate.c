// SPDX-License-Identifier: MIT
/*
 * Writes a large ovni trace: FOLDER SHAPE THREADS CYCLES. It prints how many events that is.
 *
 *   calls   10 nested TAMPI and MPI events a cycle
 *   tasks   a new nOS-V task a cycle, with marks, counters, pauses and late kernel events
 */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "ovni-file.h"

#define FIRST_TID   1000
#define BUFFER_SIZE (2 << 20) /* libovni's, which it flushes when full */
#define TASK_TYPES  5

struct writer {
	FILE *out;
	uint32_t index, threads;
	uint64_t seed, clock;
	size_t buffered;
	uint64_t events;
};

static uint32_t next_random(struct writer *writer)
{
	writer->seed = writer->seed * 6364136223846793005 + 1442695040888963407;
	return (uint32_t)(writer->seed >> 58);
}

static size_t put(struct writer *writer, const char *code, uint64_t clock, const void *payload,
		  uint32_t size)
{
	writer->events++;
	return write_event(writer->out, code, clock, payload, size, code[1] == 'Y' || size > 16);
}

static void emit(struct writer *writer, const char *code, const void *payload, uint32_t size)
{
	size_t written;

	writer->clock += (uint64_t)writer->threads * (1 + next_random(writer));
	written = put(writer, code, writer->clock, payload, size);
	writer->buffered += written;
	if (writer->buffered >= BUFFER_SIZE)
		writer->buffered = written + put(writer, "OF[", writer->clock, NULL, 0) +
				   put(writer, "OF]", writer->clock, NULL, 0);
}

static void emit_all(struct writer *writer, const char *codes)
{
	for (; *codes; codes += 3)
		emit(writer, codes, NULL, 0);
}

static void write_calls(struct writer *writer, uint32_t cycle)
{
	emit_all(writer, "TLiTCiMs[Ms]TCITTwMW[MW]TTWTLI");
}

/* Told only after the event that follows it. */
static void switch_out(struct writer *writer)
{
	uint64_t out = writer->clock + writer->threads;

	writer->clock = out + writer->threads;
	emit_all(writer, "VSfOU[");
	put(writer, "KCO", out, NULL, 0);
	put(writer, "KCI", out + writer->threads, NULL, 0);
	emit_all(writer, "OU]");
}

static void write_tasks(struct writer *writer, uint32_t cycle)
{
	uint32_t first_type = writer->index * TASK_TYPES + 1;
	uint32_t task[2] = { cycle * writer->threads + writer->index + 1,
			     first_type + next_random(writer) % TASK_TYPES };
	const uint32_t mark[3] = { cycle + 1, 0, 1 };
	const uint64_t counters[3] = { writer->seed >> 40, cycle, 0 };

	for (uint32_t i = 0; !cycle && i < TASK_TYPES; i++) {
		struct {
			uint32_t id;
			char label[8];
		} type = { first_type + i, { 't', 'y', 'p', 'e', (char)('A' + i) } };

		emit(writer, "VYc", &type, sizeof(type));
	}
	emit_all(writer, "VAr");
	emit(writer, "VTc", task, sizeof(task));
	emit_all(writer, "VARVAsVU[VU]VASVSh");
	if (next_random(writer) < 4)
		switch_out(writer);
	else
		emit_all(writer, "VSf");

	task[1] = 0;
	emit(writer, "VTx", task, sizeof(task));
	emit(writer, "OM=", mark, sizeof(mark));
	if (next_random(writer) < 8) {
		emit(writer, "VTp", task, sizeof(task));
		emit_all(writer, "OHpOHr");
		emit(writer, "VTr", task, sizeof(task));
		emit(writer, "VWC", counters, sizeof(counters));
	}
	emit(writer, "VTe", task, sizeof(task));
}

static const struct shape {
	const char *name;
	void (*write_cycle)(struct writer *writer, uint32_t cycle);
	const char *in_ovni, *beside_ovni;
} shapes[] = {
	{ "calls", write_calls,
	  "\"require\":{\"ovni\":\"1.1.0\",\"tampi\":\"1.0.0\",\"mpi\":\"1.0.0\"}", "" },
	{ "tasks", write_tasks,
	  "\"require\":{\"ovni\":\"1.1.0\",\"nosv\":\"2.7.0\",\"kernel\":\"1.0.0\"},"
	  "\"mark\":{\"1\":{\"title\":\"Cycle\",\"chan_type\":\"single\"}}",
	  ",\"nosv\":{\"hwc\":{\"0\":{\"name\":\"A\"},\"1\":{\"name\":\"B\"},\"2\":{\"name\":\"C\"}}}" },
};

static FILE *create(const char *folder, uint32_t index, const char *name)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/loom.big/proc.%d/thread.%u/%s", folder, FIRST_TID,
		 FIRST_TID + index, name);
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0777);
	}
	file = fopen(path, "w");
	if (!file) {
		perror(path);
		exit(1);
	}
	return file;
}

static void finish(FILE *file)
{
	if (ferror(file) | fclose(file)) {
		perror("cannot write");
		exit(1);
	}
}

static uint64_t write_thread(const char *folder, const struct shape *shape, uint32_t index,
			     uint32_t threads, uint32_t cycles)
{
	struct writer writer = { create(folder, index, "stream.obs"), index, threads, index + 1,
				 1000000000 + index };
	const uint32_t start[4] = { index, UINT32_MAX };
	FILE *json = create(folder, index, "stream.json");

	fprintf(json,
		"{\"version\":3,\"ovni\":{\"lib\":{\"version\":\"1.14.0\",\"commit\":\"none\"},"
		"\"part\":\"thread\",\"tid\":%u,\"pid\":%d,\"loom\":\"big\",\"app_id\":1,%s,"
		"\"loom_cpus\":[{\"index\":%u,\"phyid\":%u}],\"finished\":1}%s}\n",
		FIRST_TID + index, FIRST_TID, shape->in_ovni, index, index, shape->beside_ovni);
	finish(json);

	write_header(writer.out);
	writer.buffered = put(&writer, "OHx", writer.clock, start, sizeof(start));
	for (uint32_t cycle = 0; cycle < cycles; cycle++)
		shape->write_cycle(&writer, cycle);
	emit_all(&writer, "OHe");
	finish(writer.out);
	return writer.events;
}

int main(int argc, char **argv)
{
	uint64_t events = 0;
	uint32_t threads;

	if (argc != 5) {
		fprintf(stderr, "usage: %s FOLDER calls|tasks THREADS CYCLES\n", argv[0]);
		return 2;
	}
	threads = (uint32_t)atol(argv[3]);
	for (uint32_t index = 0; index < threads; index++)
		events += write_thread(argv[1], &shapes[strcmp(argv[2], shapes[0].name) != 0],
				       index, threads, (uint32_t)atol(argv[4]));
	printf("%" PRIu64 "\n", events);
	return 0;
}
