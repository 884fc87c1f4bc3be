// SPDX-License-Identifier: MIT
#include "ascend/joiner.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include <wavetap/base.h>

#define PROBED_RECORDS 4

static WT_PRINTF(2, 3) void complain(struct wt_npu_joiner *joiner, const char *format, ...)
{
	char text[PATH_MAX + 128];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	joiner->error = joiner->error ?: wt_buffer_append(&joiner->damage, text, strlen(text) + 1);
}

static int open_slice(struct wt_npu_joiner *joiner, const struct wt_npu_slice *slice)
{
	int fd = wt_npu_slice_open(joiner->slices, slice);

	if (fd < 0)
		complain(joiner, "%s", wavetap_error());
	return fd;
}

static void close_slice(struct wt_npu_joiner *joiner)
{
	if (joiner->fd >= 0)
		close(joiner->fd);
	joiner->fd = -1;
}

static void cut(struct wt_npu_joiner *joiner, uint64_t missing)
{
	uint32_t size = joiner->size;
	uint64_t broken = joiner->rest_size + missing;

	joiner->gap = (struct wt_break){ WT_BREAK_DAMAGED, howmany(broken, size) };
	joiner->phase = roundup(broken, size) - broken;
	joiner->rest_size = 0;
	joiner->was_cut = joiner->is_at_gap = true;
}

static void tell_of_rest(struct wt_npu_joiner *joiner, const struct wt_npu_slice *slice)
{
	char path[PATH_MAX];

	wt_npu_slice_path(joiner->slices, slice->number, path, sizeof(path));
	complain(joiner, "%s: truncated at byte %" PRIu64 ", inside a record", path, slice->size);
}

/* Where the open slice's first whole record starts: at @expected, unless another place is sure. */
static size_t find_phase(const struct wt_npu_joiner *joiner, size_t expected)
{
	uint8_t start[PROBED_RECORDS * WT_NPU_RECORD_MAX];
	ssize_t got = pread(joiner->fd, start, sizeof(start), 0);
	size_t size = joiner->size, end = MAX(got - 3, 0);

	if (expected >= end || wt_npu_has_magic(joiner->type, start + expected))
		return expected;
	for (size_t phase = 0; phase < size && phase + size < end; phase++) {
		size_t at = phase;

		while (at < end && wt_npu_has_magic(joiner->type, start + at))
			at += size;
		if (at >= end)
			return phase;
	}
	return expected;
}

static void enter_slice(struct wt_npu_joiner *joiner, const struct wt_npu_slice *slice)
{
	size_t size = joiner->size, expected = (size - joiner->rest_size) % size, phase;
	bool is_first = slice == joiner->slices->list.items;

	joiner->offset = 0;
	joiner->fd = open_slice(joiner, slice);
	if (joiner->fd < 0) {
		cut(joiner, slice->size + slice->missing);
		return;
	}
	joiner->is_in_slice = true;
	if (is_first && !slice->number)
		return;
	phase = find_phase(joiner, joiner->was_cut ? joiner->phase : expected);
	if (!is_first && !joiner->was_cut) {
		if (phase == expected)
			return;
		tell_of_rest(joiner, slice - 1);
		cut(joiner, 0);
	}
	joiner->offset = phase;
	joiner->was_cut = false;
}

static void next_slice(struct wt_npu_joiner *joiner)
{
	const struct wt_npu_slice *slice = &joiner->slices->list.items[joiner->next_slice];

	if (joiner->next_slice < joiner->slices->list.count) {
		joiner->next_slice++;
		if (slice->size)
			enter_slice(joiner, slice);
		else if (slice->is_cut)
			cut(joiner, slice->missing);
	} else if (joiner->rest_size) {
		tell_of_rest(joiner, slice - 1);
		cut(joiner, 0);
	} else {
		joiner->is_at_end = true;
	}
}

/* Gives the number of bytes read, which is 0 at the slice's end. */
static size_t read_slice(struct wt_npu_joiner *joiner, uint8_t *to, size_t room)
{
	const struct wt_npu_slice *slice = &joiner->slices->list.items[joiner->next_slice - 1];
	uint64_t left = slice->size - MIN(joiner->offset, slice->size);
	ssize_t got = 0;

	if (left && joiner->fd < 0)
		joiner->fd = open_slice(joiner, slice);
	if (left)
		got = pread(joiner->fd, to, MIN(room, left), (off_t)joiner->offset);
	if (got > 0) {
		joiner->offset += got;
		return got;
	}
	if (left)
		complain(joiner, "%s: slice %" PRIu64 " cannot be read at byte %" PRIu64,
			 joiner->slices->pattern, slice->number, joiner->offset);
	if (left || slice->is_cut)
		cut(joiner, left + slice->missing);
	close_slice(joiner);
	joiner->is_in_slice = false;
	return 0;
}

ssize_t wt_npu_join(struct wt_npu_joiner *joiner, uint8_t *to, size_t count)
{
	size_t size = joiner->size, room = count * size, used = joiner->rest_size;

	memcpy(to, joiner->rest, used);
	while (used < room && !joiner->is_at_gap && !joiner->is_at_end) {
		if (!joiner->is_in_slice) {
			next_slice(joiner);
			continue;
		}
		used += read_slice(joiner, to + used, room - used);
		if (!joiner->is_at_gap)
			joiner->rest_size = used % size;
	}
	memcpy(joiner->rest, to + used - joiner->rest_size, joiner->rest_size);
	if (!joiner->keeps_fd)
		close_slice(joiner);
	return joiner->error ?: (ssize_t)(used / size);
}

void wt_npu_joiner_free(struct wt_npu_joiner *joiner)
{
	close_slice(joiner);
	wt_array_free(&joiner->damage);
}
