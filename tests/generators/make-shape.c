// SPDX-License-Identifier: MIT
/* make-shape FOLDER SHAPE COUNT: traces that have COUNT of one thing, and little of all else. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include <wavetap/base.h>

#include "shape.h"
#include "trace/writer.h"
#include "util/array.h"
#include "util/clock.h"

#define BATCH_SIZE (64 << 10)

static const char *folder;
static struct wt_trace *writer;
static struct wt_out_channel *channel;
static struct wt_out_stream *stream;
static struct wt_buffer pending;
static uint64_t origin;
uint64_t present;
int32_t last_id = 1000;

static void check(int err)
{
	if (err)
		errx(1, "%s", wavetap_error());
}

static void put(uint32_t type, const void *data, size_t size)
{
	const struct wavetap_record header = { .time = present,
					       .type = type,
					       .size = (uint32_t)size };

	check(wt_buffer_append(&pending, &header, sizeof(header)));
	check(wt_buffer_append(&pending, data, size));
	check(wt_buffer_append(&pending, &(uint64_t){ 0 }, -size % 8));
}

static void flush(void)
{
	const void *end = pending.items + pending.count;

	if (pending.count)
		check(wt_trace_append(stream, 0, (const void *)pending.items, end));
	pending.count = 0;
}

void add(uint32_t type, const void *data, size_t size)
{
	present += 1 + (uint64_t)random() % 1024;
	put(type, data, size);
	if (pending.count >= BATCH_SIZE)
		flush();
}

void lose(void)
{
	flush();
	check(wt_trace_append(stream, 1, NULL, NULL));
}

void set(const char *key, uint32_t value)
{
	char text[64];

	define(WAVETAP_DEFINE_PROPERTY, text, snprintf(text, sizeof(text), "%s=%u", key, value));
}

void define(uint32_t type, const void *data, size_t size)
{
	flush();
	put(type, data, size);
	wt_trace_define(channel, pending.items, pending.count);
	pending.count = 0;
}

static void end_stream(void)
{
	flush();
	wt_trace_end_stream(stream, WT_AT_LAST_RECORD);
	stream = NULL;
}

static void end_channel(void)
{
	end_stream();
	wt_trace_end_channel(channel);
	channel = NULL;
}

static void end_file(void)
{
	end_channel();
	check(writer ? wt_trace_finish(writer) : 0);
	wt_trace_free(writer);
}

void begin_file(void)
{
	char name[32];

	end_file();
	snprintf(name, sizeof(name), "%d.wavetap", ++last_id);
	check(wt_trace_open(&(struct wt_trace_options){ .path = folder, .name = name }, &writer));
}

void begin_channel(const char *name, const char *format, const char *device)
{
	const struct wt_out_channel_desc desc = {
		.name = name,
		.format = format,
		.device = device,
		.process = device ? NULL : "shape",
		.pid = device ? 0 : ++last_id,
		.clock = WAVETAP_CLOCK_MONOTONIC,
	};

	end_channel();
	channel = wt_trace_add_channel(writer, &desc);
}

void begin_stream(int32_t tid, int32_t cpu)
{
	end_stream();
	stream = wt_trace_add_stream(channel, tid, cpu, NULL);
	present = origin;
}

void begin_thread(void)
{
	begin_stream(++last_id, -1);
}

static const struct shape *find(const struct shape *shape, const char *name)
{
	while (shape->name && strcmp(shape->name, name) != 0)
		shape++;
	return shape->name ? shape : NULL;
}

int main(int argc, char **argv)
{
	const struct shape *shape;

	if (argc != 4)
		errx(2, "usage: make-shape FOLDER SHAPE COUNT");
	shape = find(declared_shapes, argv[2]) ?: find(mpi_shapes, argv[2]);
	if (!shape)
		errx(2, "there is no shape '%s'", argv[2]);
	folder = argv[1];
	mkdir(folder, 0777);
	origin = (uint64_t)wt_monotonic_ns();
	begin_file();
	shape->make((uint32_t)strtoul(argv[3], NULL, 10));
	end_file();
	wt_array_free(&pending);
	return 0;
}
