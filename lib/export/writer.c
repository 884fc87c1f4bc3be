// SPDX-License-Identifier: MIT
#include "export/writer.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/error.h"
#include "util/workers.h"

/* Large enough to make system calls rare, and small enough to stay in the cache. */
#define BUFFER_SIZE    (128 << 10)
#define ALLOCATION_MAX (16 << 20)

/* Large enough that waking the thread costs little. */
#define BEHIND_SIZE (1 << 20)

struct wt_behind {
	struct wt_workers workers;
	struct wt_task task;
	char *buffer, *at;
	int fd, error;
};

static const char hex_digits[] = "0123456789abcdef";

const uint32_t wt_powers_of_ten[] = { 1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, WT_E8 };

int wt_writer_init(struct wt_writer *writer, int fd, const char *name, int *error)
{
	char *buffer = malloc(BUFFER_SIZE);

	if (!buffer)
		return wt_no_memory();
	*writer = (struct wt_writer){ buffer, buffer + BUFFER_SIZE, buffer, fd, error, name };
	return 0;
}

void wt_writer_free(struct wt_writer *writer)
{
	if (writer->behind) {
		wt_workers_release(&writer->behind->workers);
		free(writer->behind->buffer);
		free(writer->behind);
		writer->behind = NULL;
	}
	free(writer->buffer);
	writer->at = writer->end = writer->buffer = NULL;
}

/* This halves the kernel's work for a write. Whether the space is there, the write will say. */
static void allocate_ahead(struct wt_writer *writer)
{
	if (!writer->allocates || writer->written < MAX(writer->allocated, BUFFER_SIZE))
		return;
	writer->allocated = writer->written + MIN(writer->written, ALLOCATION_MAX);
	writer->allocates = !fallocate(writer->fd, FALLOC_FL_KEEP_SIZE, (off_t)writer->written,
				       (off_t)(writer->allocated - writer->written));
}

/* Gives 0 or errno. */
static int write_all(int fd, const char *from, const char *end)
{
	while (from < end) {
		ssize_t written = write(fd, from, end - from);

		if (written >= 0)
			from += written;
		else if (errno != EINTR)
			return errno;
	}
	return 0;
}

static void check(struct wt_writer *writer, int error)
{
	errno = error;
	if (error && !*writer->error)
		*writer->error = wt_fail_errno("cannot write to %s", writer->name);
}

static void write_behind(struct wt_task *task)
{
	struct wt_behind *behind = container_of(task, struct wt_behind, task);

	behind->error = write_all(behind->fd, behind->buffer, behind->at);
}

static void catch_up(struct wt_writer *writer)
{
	if (!writer->behind)
		return;
	wt_task_finish(&writer->behind->workers, &writer->behind->task);
	check(writer, writer->behind->error);
}

int wt_writer_flush(struct wt_writer *writer)
{
	catch_up(writer);
	allocate_ahead(writer);
	writer->written += writer->at - writer->buffer;
	if (!*writer->error)
		check(writer, write_all(writer->fd, writer->buffer, writer->at));
	writer->at = writer->buffer;
	return *writer->error;
}

static void start_behind(struct wt_writer *writer)
{
	writer->behind = wt_spare_cpus() ? calloc(1, sizeof(*writer->behind)) : NULL;
	if (!writer->behind)
		return;
	wt_workers_init(&writer->behind->workers, 1);
	writer->behind->task.run = write_behind;
	writer->behind->fd = writer->fd;
}

/* Swaps the full buffer for the one that has been written. False if that cannot be. */
static bool hand_over(struct wt_writer *writer)
{
	struct wt_behind *behind = writer->behind;
	char *empty;

	catch_up(writer);
	if (!behind || *writer->error)
		return false;
	empty = realloc(behind->buffer, BEHIND_SIZE);
	if (!empty)
		return false;
	allocate_ahead(writer);
	writer->written += writer->at - writer->buffer;
	behind->buffer = writer->buffer;
	behind->at = writer->at;
	writer->at = writer->buffer = empty;
	writer->end = empty + BEHIND_SIZE;
	wt_task_submit(&behind->workers, &behind->task);
	return true;
}

char *wt_writer_make_room(struct wt_writer *writer, size_t size)
{
	char *larger;

	/* Only for a file of our own: the reader of a pipe would have to wait longer. */
	if (writer->allocates && !writer->behind && writer->written >= BEHIND_SIZE)
		start_behind(writer);
	if (!hand_over(writer))
		wt_writer_flush(writer);
	if (size <= (size_t)(writer->end - writer->buffer))
		return writer->at;
	larger = realloc(writer->buffer, size);
	if (!larger) {
		*writer->error = wt_no_memory();
		return NULL;
	}
	writer->end = larger + size;
	return writer->at = writer->buffer = larger;
}

void wt_writer_printf(struct wt_writer *writer, const char *format, ...)
{
	va_list args;
	char *at;
	int size;

	va_start(args, format);
	size = vsnprintf(NULL, 0, format, args);
	va_end(args);
	at = size > 0 ? wt_reserve(writer, (size_t)size + 1) : NULL;
	if (!at)
		return;
	va_start(args, format);
	wt_commit(writer, at + vsnprintf(at, (size_t)size + 1, format, args));
	va_end(args);
}

char *wt_put_large(char *at, uint64_t value)
{
	if (value < WT_E8)
		return wt_put_below_e8(at, value);
	return wt_put_last_digits(wt_put_large(at, value / WT_E8), value % WT_E8, 8);
}

void wt_time_text_move(struct wt_time_text *text, uint64_t time)
{
	if (time >= WT_E8) {
		text->first = text->base = time - time % WT_E8;
		text->span = WT_E8;
		text->high_size = wt_put_large(text->high, time / WT_E8) - text->high;
		text->low_size = 8;
	} else {
		size_t size = wt_digit_count(time);
		uint32_t first = wt_powers_of_ten[size - 1];

		*text = (struct wt_time_text){ first, 9 * first, .low_size = size };
	}
}

char *wt_put_hex(char *at, uint64_t value)
{
	at = wt_put_literal(at, "0x");
	for (int shift = (63 - __builtin_clzll(value | 1)) & ~3; shift >= 0; shift -= 4)
		*at++ = hex_digits[value >> shift & 0xf];
	return at;
}

char *wt_put_hex_bytes(char *at, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		*at++ = hex_digits[(uint8_t)bytes[i] >> 4];
		*at++ = hex_digits[bytes[i] & 0xf];
	}
	return at;
}
