// SPDX-License-Identifier: MIT
#include "ovni/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"

#define TEXT_SIZE_MAX (64 << 20)

static void close_file(struct wt_ovni_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	file->fd = -1;
}

static void move_window(struct wt_ovni_file *file, uint64_t offset, size_t size)
{
	ssize_t got = -1;

	file->base = offset;
	file->window.count = 0;
	if (wt_array_reserve(&file->window, size)) {
		file->error = ENOMEM;
		return;
	}

	/* O_NONBLOCK: a pipe in the place of a stream must not hang the reader. */
	if (file->fd < 0)
		file->fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file->fd >= 0)
		got = TEMP_FAILURE_RETRY(pread(file->fd, file->window.items, size, (off_t)offset));
	if (got < 0)
		file->error = errno;
	else
		file->window.count = (size_t)got;
	if (!file->stays_open)
		close_file(file);
}

size_t wt_ovni_file_peek(struct wt_ovni_file *file, uint64_t offset, size_t size,
			 const uint8_t **data)
{
	static const uint8_t nothing[sizeof(struct wt_ovni_event)];

	if (offset < file->base || offset + size > file->base + file->window.count)
		move_window(file, offset, MAX(size, file->read_size));
	*data = file->window.items ? file->window.items + (offset - file->base) : nothing;
	return file->window.count - (offset - file->base);
}

const uint8_t *wt_ovni_file_load_event(struct wt_ovni_file *file, uint64_t offset)
{
	size_t size = WT_OVNI_HEADER_SIZE;
	const uint8_t *event;

	if (wt_ovni_file_peek(file, offset, size, &event) < size)
		return NULL;
	size = WT_OVNI_JUMBO_HEADER_SIZE;
	if ((event[0] & WT_OVNI_JUMBO) && wt_ovni_file_peek(file, offset, size, &event) < size)
		return NULL;
	size = wt_ovni_event_size(event);
	if (size > WT_OVNI_EVENT_SIZE_MAX || wt_ovni_file_peek(file, offset, size, &event) < size)
		return NULL;
	return event;
}

void wt_ovni_file_release(struct wt_ovni_file *file)
{
	close_file(file);
	wt_array_free(&file->window);
}

int wt_ovni_read_text(const char *path, char **text)
{
	static const char mark[] = "\xef\xbb\xbf";
	struct wt_ovni_file file = { .path = path, .fd = -1 };
	const uint8_t *data;
	struct stat status;
	size_t size, skip;

	if (stat(path, &status))
		return wt_fail_errno("%s", path);
	if (status.st_size > TEXT_SIZE_MAX)
		return wt_fail(-EFBIG, "%s: larger than %d MiB", path, TEXT_SIZE_MAX >> 20);

	size = wt_ovni_file_peek(&file, 0, (size_t)status.st_size + 1, &data);
	skip = size >= strlen(mark) && !memcmp(data, mark, strlen(mark)) ? strlen(mark) : 0;
	*text = file.error ? NULL : strndup((const char *)data + skip, size - skip);
	wt_ovni_file_release(&file);
	if (file.error)
		return wt_fail(-file.error, "%s: %s", path, strerror(file.error));
	return *text ? 0 : wt_no_memory();
}
