// SPDX-License-Identifier: MIT
/*
 * make-job FOLDER RANKS ITERATIONS [LOSSY_RANK]: the traces of a job that never ran.
 *
 * In each iteration of 16 records, a rank swaps a message with both neighbours
 * and joins a reduction. The middle rank comes to both LATE_NS after the others.
 * LOSSY_RANK loses its second iteration.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include <wavetap/base.h>
#include <wavetap/emit.h>

#include "mpi-events.h"
#include "trace/writer.h"
#include "util/array.h"
#include "util/clock.h"

#define ITERATION_NS 100000
#define LATE_NS	     20000
#define JITTER_NS    256
#define BYTES	     1024

static struct wt_buffer records;
static int ranks, lossy_rank = -1;
static uint64_t origin, iterations, now;

static void check(int err)
{
	if (!err)
		return;
	fprintf(stderr, "make-job: %s\n", wavetap_error());
	exit(1);
}

static void add(uint32_t type, const void *data, size_t size)
{
	const struct wavetap_record header = { .time = now, .type = type, .size = (uint32_t)size };

	check(wt_buffer_append(&records, &header, sizeof(header)));
	check(wt_buffer_append(&records, data, size));
	check(wt_buffer_append(&records, &(uint64_t){ 0 }, -size % 8));
}

static void put_declaration(const struct wavetap_declaration *declaration)
{
	add(WAVETAP_DEFINE_RECORD, declaration, sizeof(*declaration));
}

static void set(const char *key, int value)
{
	char text[32];

	add(WAVETAP_DEFINE_PROPERTY, text, snprintf(text, sizeof(text), "%s=%d", key, value));
}

static void define(struct wt_out_channel *channel, int rank)
{
	DECLARE(Init);
	DECLARE(Irecv);
	DECLARE(Isend);
	DECLARE(Waitall);
	DECLARE(Allreduce);
	DECLARE(Finalize);
	declare(COMPLETED, WAVETAP_MARK, WAVETAP_ROLE_NONE, "mpi_completed");
	set("rank", rank);
	set("ranks", ranks);
	wt_trace_define(channel, records.items, records.count);
	records.count = 0;
}

static void pass_time(void)
{
	now += 1 + (uint64_t)random() % JITTER_NS;
}

static void iterate(int rank, uint64_t iteration)
{
	const int peers[] = { (rank + 1) % ranks, (rank + ranks - 1) % ranks };
	const uint64_t begin = origin + (iteration + 1) * ITERATION_NS;
	const uint64_t delay = rank == ranks / 2 ? LATE_NS : 0;
	const int32_t id = (int32_t)(4 * iteration + 1);

	now = begin + delay;
	for (int i = 0; i < 4; i++) {
		uint32_t call = i < 2 ? CALL_Irecv : CALL_Isend;

		pass_time();
		ADD(call, WAVETAP_PUSH, WT_MPI_WORLD, peers[i % 2], i < 2 ? i : 3 - i);
		pass_time();
		ADD(call, WAVETAP_POP, i < 2 ? 0 : BYTES, 0, 0, 0, id + i);
	}
	pass_time();
	ADD(CALL_Waitall, WAVETAP_PUSH, 4, id, id + 1, id + 2, id + 3);
	now = begin + ITERATION_NS / 3;
	pass_time();
	for (int i = 0; i < 2; i++)
		ADD(COMPLETED, WAVETAP_MARK, id + i, WT_MPI_DONE, peers[i], i, BYTES, 0);
	for (int i = 2; i < 4; i++)
		ADD(COMPLETED, WAVETAP_MARK, id + i, WT_MPI_DONE);
	add(WAVETAP_EVENT_TYPE(CALL_Waitall, WAVETAP_POP), "", 0);
	now = begin + ITERATION_NS / 2 + delay;
	ADD(CALL_Allreduce, WAVETAP_PUSH, WT_MPI_WORLD, 0, (int32_t)iteration, ranks);
	now = begin + 9 * ITERATION_NS / 10;
	pass_time();
	ADD(CALL_Allreduce, WAVETAP_POP, 8, 0);
}

static void add_plain_call(uint32_t call)
{
	add(WAVETAP_EVENT_TYPE(call, WAVETAP_PUSH), "", 0);
	pass_time();
	add(WAVETAP_EVENT_TYPE(call, WAVETAP_POP), "", 0);
}

static void append(struct wt_out_stream *stream, uint64_t lost)
{
	const void *end = records.items + records.count;

	check(wt_trace_append(stream, lost, (const void *)records.items, end));
	records.count = 0;
}

static void write_rank(const char *folder, int rank)
{
	const struct wt_out_channel_desc desc = {
		.name = WT_MPI_CHANNEL,
		.format = WT_MPI_FORMAT,
		.process = "solver",
		.pid = 1000 + rank,
		.clock = WAVETAP_CLOCK_MONOTONIC,
	};
	struct wt_out_channel *channel;
	struct wt_out_stream *stream;
	struct wt_trace *writer;
	char name[32];

	snprintf(name, sizeof(name), "rank-%d.wavetap", rank);
	check(wt_trace_open(&(struct wt_trace_options){ .path = folder, .name = name }, &writer));
	channel = wt_trace_add_channel(writer, &desc);
	define(channel, rank);
	stream = wt_trace_add_stream(channel, desc.pid, -1, NULL);
	now = origin + (uint64_t)random() % (ITERATION_NS / 2);
	add_plain_call(CALL_Init);
	for (uint64_t iteration = 0; iteration < iterations; iteration++) {
		if (rank == lossy_rank && iteration == 1)
			continue;
		iterate(rank, iteration);
		append(stream, rank == lossy_rank && iteration == 2 ? 16 : 0);
	}
	add_plain_call(CALL_Finalize);
	append(stream, 0);
	wt_trace_end_stream(stream, WT_AT_LAST_RECORD);
	wt_trace_end_channel(channel);
	check(wt_trace_finish(writer));
	wt_trace_free(writer);
}

int main(int argc, char **argv)
{
	if (argc < 4)
		return 2;
	ranks = (int)strtol(argv[2], NULL, 10);
	iterations = strtoull(argv[3], NULL, 10);
	if (argc > 4)
		lossy_rank = (int)strtol(argv[4], NULL, 10);
	mkdir(argv[1], 0777);
	origin = (uint64_t)wt_monotonic_ns();
	for (int rank = 0; rank < ranks; rank++)
		write_rank(argv[1], rank);
	wt_array_free(&records);
	return 0;
}
