// SPDX-License-Identifier: MIT
#include "trace/file.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "trace/chunk.h"
#include "util/clock.h"
#include "util/error.h"

#define NUMBER_MAX 1000000
#define ASKING_MS  100

static int open_as(struct wt_trace_file *file, const char *path, bool is_new)
{
	struct wt_trace_header header = wt_trace_header();
	int fd = open(path, O_WRONLY | O_CLOEXEC | (is_new ? O_CREAT | O_EXCL : 0), 0600);

	*file = (struct wt_trace_file){ .fd = fd, .is_new = is_new };
	if (fd < 0 && errno == EEXIST)
		return wt_fail(-EEXIST, "%s exists already; --force replaces it", path);
	if (fd < 0)
		return wt_fail_errno("cannot create %s", path);
	/* Only now, since opening a FIFO has to wait for its reader. */
	if (!is_new && fcntl(fd, F_SETFL, O_NONBLOCK))
		return wt_fail_errno("cannot write to %s", path);
	file->path = strdup(path);
	if (!file->path)
		return wt_no_memory();
	return wt_buffer_append(&file->pending, &header, sizeof(header));
}

int wt_trace_file_open_beside(struct wt_trace_file *file, const char *path)
{
	const char *name = basename(path), *dot = strrchr(name, '.');
	const char *suffix = dot && dot > name ? dot : "";
	int stem = (int)(strlen(path) - strlen(suffix)), err = -EEXIST;
	char numbered[PATH_MAX + 16];

	for (int number = 1; err == -EEXIST && number < NUMBER_MAX; number++) {
		snprintf(numbered, sizeof(numbered), "%.*s-%d%s", stem, path, number, suffix);
		err = open_as(file, numbered, true);
	}
	return err;
}

static int open_in_folder(struct wt_trace_file *file, const char *folder)
{
	char path[PATH_MAX + 64], stamp[32];
	time_t now = time(NULL);
	struct tm local;
	int err;

	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
	snprintf(path, sizeof(path), "%s%s%s" WT_TRACE_SUFFIX, folder,
		 !*folder || folder[strlen(folder) - 1] == '/' ? "" : "/", stamp);
	err = open_as(file, path, true);
	return err == -EEXIST ? wt_trace_file_open_beside(file, path) : err;
}

/* Moves @path to a new, hidden name in its folder, and returns that; or NULL. */
static char *set_aside(const char *path)
{
	int folder_size = (int)(basename(path) - path), fd;
	char *aside;

	if (asprintf(&aside, "%.*s.wavetap-replaced-XXXXXX", folder_size, path) < 0)
		return NULL;
	fd = mkostemp(aside, O_CLOEXEC);
	if (fd >= 0 && !close(fd) && !rename(path, aside))
		return aside;
	if (fd >= 0)
		unlink(aside);
	free(aside);
	return NULL;
}

/* A link stays, and what it leads to is replaced: it may be /dev/stdout. */
static int open_instead(struct wt_trace_file *file, const char *path)
{
	char target[PATH_MAX], *aside;
	struct stat status;
	int err;

	if (!lstat(path, &status) && S_ISLNK(status.st_mode)) {
		if (!realpath(path, target))
			return wt_fail_errno("cannot follow the link %s", path);
		path = target;
	}
	aside = set_aside(path);
	/* Where a full disk has no room for another name, the old file must go at once. */
	if (!aside && unlink(path))
		return wt_fail_errno("cannot replace %s", path);
	err = open_as(file, path, true);
	if (err && aside) {
		rename(aside, path);
		free(aside);
		return err;
	}
	file->replaced = aside;
	return err;
}

int wt_trace_file_open(struct wt_trace_file *file, const char *path, bool replace)
{
	struct stat status;

	*file = (struct wt_trace_file){ .fd = -1 };
	if (!path)
		return open_in_folder(file, "");
	if (*path && path[strlen(path) - 1] == '/' && mkdir(path, 0777) && errno != EEXIST)
		return wt_fail_errno("cannot create the folder %s", path);
	if (stat(path, &status)) {
		if (!lstat(path, &status) && S_ISLNK(status.st_mode))
			return wt_fail(-ENOENT, "%s is a link that leads nowhere", path);
		return open_as(file, path, true);
	}
	if (S_ISDIR(status.st_mode))
		return open_in_folder(file, path);
	if (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode))
		return open_as(file, path, false);
	if (!S_ISREG(status.st_mode))
		return wt_fail(-EINVAL, "%s is not a regular file", path);
	return replace ? open_instead(file, path) : open_as(file, path, true);
}

void wt_trace_file_forget_replaced(struct wt_trace_file *file)
{
	if (file->replaced)
		unlink(file->replaced);
	free(file->replaced);
	file->replaced = NULL;
}

int wt_trace_file_open_named(struct wt_trace_file *file, const char *folder, const char *name,
			     bool replace)
{
	char path[PATH_MAX + NAME_MAX];
	int err;

	snprintf(path, sizeof(path), "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
		 name);
	err = wt_trace_file_open(file, path, replace);
	return err == -EEXIST ? wt_trace_file_open_beside(file, path) : err;
}

int wt_trace_file_stage(struct wt_trace_file *file, const char *folder)
{
	char *path;
	int err;

	if (mkdir(folder, 0777) && errno != EEXIST)
		return wt_fail_errno("cannot create the folder %s", folder);
	if (asprintf(&path, "%s/%s.XXXXXX", folder, basename(file->path)) < 0)
		return wt_no_memory();
	file->stage_fd = mkostemp(path, O_CLOEXEC);
	if (file->stage_fd < 0) {
		err = wt_fail_errno("cannot create a file in %s", folder);
		free(path);
		return err;
	}
	file->stage_path = path;
	return 0;
}

/* Whether a write that has just failed is worth another try. If not, errno says why. */
static bool can_retry(const struct wt_trace_file *file)
{
	const struct wt_patience *patience = &file->patience;
	struct pollfd room = { file->fd, POLLOUT };
	int64_t start = wt_monotonic_ns();

	if (errno != EAGAIN)
		return errno == EINTR;
	while (!patience->keeps_waiting ||
	       patience->keeps_waiting(wt_monotonic_ns() - start, patience->context))
		if (poll(&room, 1, ASKING_MS))
			return true;
	errno = ECANCELED;
	return false;
}

int wt_trace_file_deliver(struct wt_trace_file *file)
{
	ssize_t count = 1;

	if (!file->stage_path)
		return 0;
	while (count > 0 || (count < 0 && can_retry(file)))
		count = sendfile(file->fd, file->stage_fd, &file->delivered, INT_MAX);
	if (count || (file->is_new && fsync(file->fd)))
		return wt_fail_errno("the trace stays in %s, as it cannot be copied to %s",
				     file->stage_path, file->path);
	return 0;
}

int wt_trace_file_flush(struct wt_trace_file *file)
{
	struct wt_buffer *pending = &file->pending;
	int fd = file->stage_path ? file->stage_fd : file->fd;
	size_t size = pending->count;

	pending->count = 0;
	for (size_t done = 0; done < size;) {
		ssize_t count = write(fd, pending->items + done, size - done);

		if (count < 0 && can_retry(file))
			continue;
		if (count < 0)
			return wt_fail_errno("cannot write to %s", file->stage_path ?: file->path);
		done += (size_t)count;
		file->written += (uint64_t)count;
	}
	return 0;
}

int wt_trace_file_close(struct wt_trace_file *file, bool durably)
{
	int err = wt_trace_file_flush(file) ?: wt_trace_file_deliver(file);

	if (!err && durably && file->is_new && fsync(file->fd))
		err = wt_fail_errno("cannot write to %s", file->path);
	/* A network file system may have kept an error until now. */
	if (close(file->fd) && !err)
		err = wt_fail_errno("cannot write to %s", file->path);
	file->fd = -1;
	if (!err && file->stage_path)
		unlink(file->stage_path);
	return err;
}

void wt_trace_file_discard(struct wt_trace_file *file)
{
	if (file->is_new && file->path)
		unlink(file->path);
	if (file->replaced)
		rename(file->replaced, file->path);
	file->is_new = false;
	if (file->stage_path)
		unlink(file->stage_path);
}

void wt_trace_file_release(struct wt_trace_file *file)
{
	wt_trace_file_forget_replaced(file);
	if (file->fd >= 0)
		close(file->fd);
	if (file->stage_path)
		close(file->stage_fd);
	free(file->stage_path);
	free(file->path);
	wt_array_free(&file->pending);
}
