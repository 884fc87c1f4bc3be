// SPDX-License-Identifier: MIT
#include "ascend/slices.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <wavetap/base.h>

#include "util/clock.h"
#include "util/error.h"

#define DONE_SUFFIX ".done"
#define SIZE_KEY    "filesize:"

void wt_npu_slice_path(const struct wt_npu_slices *slices, uint64_t number, char *path, size_t size)
{
	snprintf(path, size, "%.*s%" PRIu64, (int)strlen(slices->pattern) - 1, slices->pattern,
		 number);
}

static int compare_numbers(const void *left, const void *right)
{
	const struct wt_npu_slice *a = left, *b = right;

	return (a->number > b->number) - (a->number < b->number);
}

/* A slice is listed for its side file too, which may be all that is left of it. */
static int list(struct wt_npu_slices *slices)
{
	const char *name = strrchr(slices->pattern, '/') + 1;
	size_t length = strlen(name) - 1;
	const struct dirent *entry;
	char path[PATH_MAX], *end;
	DIR *folder;
	int err = 0;

	snprintf(path, sizeof(path), "%.*s", (int)(name - slices->pattern), slices->pattern);
	folder = opendir(path);
	if (!folder)
		return errno == ENOENT ? 0 : wt_fail_errno("cannot read %s", path);
	while (!err && (entry = readdir(folder))) {
		struct wt_npu_slice slice = { 0 };

		if (strncmp(entry->d_name, name, length) != 0 ||
		    !strspn(entry->d_name + length, "0123456789"))
			continue;
		slice.number = strtoull(entry->d_name + length, &end, 10);
		if (!*end || !strcmp(end, DONE_SUFFIX))
			err = wt_array_add(&slices->list, slice);
	}
	closedir(folder);
	return err;
}

static uint64_t declared_size(const char *slice)
{
	char path[PATH_MAX + sizeof(DONE_SUFFIX)], text[128];
	const char *size;
	struct stat status;

	snprintf(path, sizeof(path), "%s" DONE_SUFFIX, slice);
	if (stat(path, &status) || !S_ISREG(status.st_mode) ||
	    wt_read_short_file(path, text, sizeof(text)) < 0)
		return 0;
	size = strstr(text, SIZE_KEY);
	return size ? strtoull(size + strlen(SIZE_KEY), NULL, 10) : 0;
}

static void measure(const struct wt_npu_slices *slices, struct wt_npu_slice *slice,
		    struct wavetap_input *input)
{
	char path[PATH_MAX];
	struct stat status;
	uint64_t declared;

	wt_npu_slice_path(slices, slice->number, path, sizeof(path));
	declared = declared_size(path);
	if (!stat(path, &status) && S_ISREG(status.st_mode))
		slice->size = (uint64_t)status.st_size;
	if (declared <= slice->size)
		return;
	slice->is_cut = true;
	slice->missing = MIN(declared - slice->size, UINT32_MAX);
	wt_input_damage(input, "%s: truncated at byte %" PRIu64 " of %" PRIu64, path, slice->size,
			declared);
}

static void check_numbers(struct wt_npu_slices *slices, struct wavetap_input *input)
{
	struct wt_npu_slice *items = slices->list.items;

	if (items[0].number)
		wt_input_note(input,
			      "%s starts at slice %" PRIu64 ": msprof deletes the oldest ones "
			      "when it reaches its storage limit",
			      slices->pattern, items[0].number);
	for (size_t i = 1; i < slices->list.count; i++) {
		if (items[i].number == items[i - 1].number + 1)
			continue;
		items[i - 1].is_cut = true;
		wt_input_damage(input, "%s: slice %" PRIu64 " is missing", slices->pattern,
				items[i - 1].number + 1);
	}
}

int wt_npu_slices_find(struct wt_npu_slices *slices, struct wavetap_input *input, const char *path)
{
	struct wt_npu_slice *items;
	size_t kept = 0;
	int err;

	*slices = (struct wt_npu_slices){ 0 };
	if (asprintf(&slices->pattern, "%s.slice_*", path) < 0) {
		slices->pattern = NULL;
		return wt_no_memory();
	}
	err = list(slices);
	if (err && err != -ENOMEM)
		wt_input_damage(input, "%s", wavetap_error());
	if (err || !slices->list.count)
		return err == -ENOMEM ? err : 0;
	items = slices->list.items;
	qsort(items, slices->list.count, sizeof(*items), compare_numbers);
	for (size_t i = 0; i < slices->list.count; i++)
		if (!kept || items[kept - 1].number != items[i].number)
			items[kept++] = items[i];
	slices->list.count = kept;
	wt_array_for_each(slice, &slices->list)
		measure(slices, slice, input);
	check_numbers(slices, input);
	return 0;
}

void wt_npu_slices_free(struct wt_npu_slices *slices)
{
	free(slices->pattern);
	wt_array_free(&slices->list);
}

int wt_npu_slice_open(const struct wt_npu_slices *slices, const struct wt_npu_slice *slice)
{
	char path[PATH_MAX];
	int fd;

	wt_npu_slice_path(slices, slice->number, path, sizeof(path));
	fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? wt_fail_errno("cannot open %s", path) : fd;
}

int wt_npu_slice_load(const struct wt_npu_slices *slices, const struct wt_npu_slice *slice,
		      struct wavetap_input *input, struct wt_buffer *bytes)
{
	ssize_t size;
	int fd;

	if (wt_array_reserve(bytes, bytes->count + slice->size))
		return -ENOMEM;
	if (!slice->size)
		return 0;
	fd = wt_npu_slice_open(slices, slice);
	if (fd < 0) {
		wt_input_damage(input, "%s", wavetap_error());
		return 0;
	}
	size = read(fd, bytes->items + bytes->count, slice->size);
	if (size != (ssize_t)slice->size)
		wt_input_damage(input, "%s: slice %" PRIu64 " cannot be read", slices->pattern,
				slice->number);
	bytes->count += MAX(size, 0);
	close(fd);
	return 0;
}
