// SPDX-License-Identifier: MIT
#include "util/writer.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/conveyor.h"
#include "util/error.h"

/*
 * Large enough to make system calls rare, and small enough to stay in the cache.
 * Writes end at its multiples, which saves the page cache a third of its work.
 */
#define WRITE_UNIT     (128 << 10)
#define BUFFER_SIZE    (WRITE_UNIT + WT_WRITER_SMALL)
#define ALLOCATION_MAX (16 << 20)

/* Large enough that waking a thread costs little. */
#define BEHIND_SIZE (2 * WRITE_UNIT + WT_WRITER_SMALL)

struct wt_behind {
	struct wt_conveyor conveyor;
	struct wt_writer *writer;
	struct slot {
		char *buffer, *at, *end; /* NULL while the writer has it */
	} slots[WT_CONVEYOR_SLOTS];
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

static void stop_behind(struct wt_writer *writer)
{
	if (!writer->behind)
		return;
	wt_conveyor_drain(&writer->behind->conveyor);
	for (size_t i = 0; i < WT_CONVEYOR_SLOTS; i++)
		free(writer->behind->slots[i].buffer);
	free(writer->behind);
	writer->behind = NULL;
}

void wt_writer_free(struct wt_writer *writer)
{
	stop_behind(writer);
	free(writer->buffer);
	writer->at = writer->end = writer->buffer = NULL;
}

/* This halves the kernel's work for a write. Whether the space is there, the write will say. */
static void allocate_ahead(struct wt_writer *writer)
{
	if (!writer->allocates || writer->written < MAX(writer->allocated, WRITE_UNIT))
		return;
	writer->allocated = writer->written + MIN(writer->written, ALLOCATION_MAX);
	writer->allocates = !fallocate(writer->fd, FALLOC_FL_KEEP_SIZE, (off_t)writer->written,
				       (off_t)(writer->allocated - writer->written));
}

/* Gives 0 or errno. */
static int write_all(struct wt_writer *writer, const char *from, const char *end)
{
	allocate_ahead(writer);
	writer->written += end - from;
	while (from < end) {
		ssize_t written = write(writer->fd, from, end - from);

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

static int write_behind(struct wt_conveyor *conveyor, size_t slot)
{
	struct wt_behind *behind = container_of(conveyor, struct wt_behind, conveyor);

	return write_all(behind->writer, behind->slots[slot].buffer, behind->slots[slot].at);
}

int wt_writer_flush(struct wt_writer *writer)
{
	if (writer->behind)
		check(writer, wt_conveyor_drain(&writer->behind->conveyor));
	if (!*writer->error)
		check(writer, write_all(writer, writer->buffer, writer->at));
	writer->offset += writer->at - writer->buffer;
	writer->at = writer->buffer;
	return *writer->error;
}

/* Without the memory for it, the writer just goes on by itself. */
static void start_behind(struct wt_writer *writer)
{
	struct wt_behind *behind = writer->behind = calloc(1, sizeof(*behind));

	if (!behind)
		return;
	behind->conveyor = (struct wt_conveyor){ writer->workers, write_behind };
	behind->writer = writer;
	for (size_t i = 1; i < WT_CONVEYOR_SLOTS; i++) {
		char *buffer = malloc(BEHIND_SIZE);

		if (!buffer) {
			stop_behind(writer);
			return;
		}
		behind->slots[i] = (struct slot){ buffer, buffer, buffer + BEHIND_SIZE };
	}
}

/* Trades the buffer, of which @size bytes are to be written, for one that has been. */
static void hand_over(struct wt_writer *writer, size_t size)
{
	struct wt_conveyor *conveyor = &writer->behind->conveyor;
	struct slot *slot = &writer->behind->slots[wt_conveyor_slot(conveyor)];

	*slot = (struct slot){ writer->buffer, writer->buffer + size, writer->end };
	check(writer, wt_conveyor_pass(conveyor));
	slot = &writer->behind->slots[wt_conveyor_slot(conveyor)];
	writer->buffer = slot->buffer;
	writer->end = slot->end;
	slot->buffer = NULL;
}

/* Writes up to the last multiple of WRITE_UNIT, and keeps the rest. */
static void write_units(struct wt_writer *writer)
{
	const size_t used = writer->at - writer->buffer;
	const size_t kept = MIN((writer->offset + used) % WRITE_UNIT, used);
	const char *rest = writer->at - kept;

	if (writer->behind)
		hand_over(writer, used - kept);
	else
		check(writer, write_all(writer, writer->buffer, rest));
	writer->offset += used - kept;
	writer->at = (char *)memmove(writer->buffer, rest, kept) + kept;
}

char *wt_writer_make_room(struct wt_writer *writer, size_t size)
{
	char *larger;

	if (!writer->behind && writer->workers && writer->workers->wanted &&
	    writer->written >= BEHIND_SIZE)
		start_behind(writer);
	if (!*writer->error)
		write_units(writer);
	if (size <= (size_t)(writer->end - writer->at))
		return writer->at;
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
