// SPDX-License-Identifier: MIT
#include "trace/output.h"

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

static int open_as(struct wt_output *output, const char *path, bool is_new)
{
	struct wt_trace_header header = wt_trace_header();
	int fd = open(path, O_WRONLY | O_CLOEXEC | (is_new ? O_CREAT | O_EXCL : 0), 0600);

	*output = (struct wt_output){ .fd = fd, .is_new = is_new };
	if (fd < 0 && errno == EEXIST)
		return wt_fail(-EEXIST, "%s exists already; --force replaces it", path);
	if (fd < 0)
		return wt_fail_errno("cannot create %s", path);
	/* Only now, since opening a FIFO has to wait for its reader. */
	if (!is_new && fcntl(fd, F_SETFL, O_NONBLOCK))
		return wt_fail_errno("cannot write to %s", path);
	output->path = strdup(path);
	if (!output->path)
		return wt_no_memory();
	return wt_buffer_append(&output->pending, &header, sizeof(header));
}

int wt_output_open_beside(struct wt_output *output, const char *path)
{
	const char *name = basename(path), *dot = strrchr(name, '.');
	const char *suffix = dot && dot > name ? dot : "";
	int stem = (int)(strlen(path) - strlen(suffix)), err = -EEXIST;
	char numbered[PATH_MAX + 16];

	for (int number = 1; err == -EEXIST && number < NUMBER_MAX; number++) {
		snprintf(numbered, sizeof(numbered), "%.*s-%d%s", stem, path, number, suffix);
		err = open_as(output, numbered, true);
	}
	return err;
}

static int open_in_folder(struct wt_output *output, const char *folder)
{
	char path[PATH_MAX + 64], stamp[32];
	time_t now = time(NULL);
	struct tm local;
	int err;

	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
	snprintf(path, sizeof(path), "%s%s%s" WT_TRACE_SUFFIX, folder,
		 !*folder || folder[strlen(folder) - 1] == '/' ? "" : "/", stamp);
	err = open_as(output, path, true);
	return err == -EEXIST ? wt_output_open_beside(output, path) : err;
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
static int open_instead(struct wt_output *output, const char *path)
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
	err = open_as(output, path, true);
	if (err && aside) {
		rename(aside, path);
		free(aside);
		return err;
	}
	output->replaced = aside;
	return err;
}

int wt_output_open(struct wt_output *output, const char *path, bool replace)
{
	struct stat status;

	*output = (struct wt_output){ .fd = -1 };
	if (!path)
		return open_in_folder(output, "");
	if (*path && path[strlen(path) - 1] == '/' && mkdir(path, 0777) && errno != EEXIST)
		return wt_fail_errno("cannot create the folder %s", path);
	if (stat(path, &status)) {
		if (!lstat(path, &status) && S_ISLNK(status.st_mode))
			return wt_fail(-ENOENT, "%s is a link that leads nowhere", path);
		return open_as(output, path, true);
	}
	if (S_ISDIR(status.st_mode))
		return open_in_folder(output, path);
	if (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode))
		return open_as(output, path, false);
	if (!S_ISREG(status.st_mode))
		return wt_fail(-EINVAL, "%s is not a regular file", path);
	return replace ? open_instead(output, path) : open_as(output, path, true);
}

void wt_output_forget_replaced(struct wt_output *output)
{
	if (output->replaced)
		unlink(output->replaced);
	free(output->replaced);
	output->replaced = NULL;
}

int wt_output_open_named(struct wt_output *output, const char *folder, const char *name,
			 bool replace)
{
	char path[PATH_MAX + NAME_MAX];
	int err;

	snprintf(path, sizeof(path), "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
		 name);
	err = wt_output_open(output, path, replace);
	return err == -EEXIST ? wt_output_open_beside(output, path) : err;
}

int wt_output_stage(struct wt_output *output, const char *folder)
{
	char *path;
	int err;

	if (mkdir(folder, 0777) && errno != EEXIST)
		return wt_fail_errno("cannot create the folder %s", folder);
	if (asprintf(&path, "%s/%s.XXXXXX", folder, basename(output->path)) < 0)
		return wt_no_memory();
	output->stage_fd = mkostemp(path, O_CLOEXEC);
	if (output->stage_fd < 0) {
		err = wt_fail_errno("cannot create a file in %s", folder);
		free(path);
		return err;
	}
	output->stage_path = path;
	return 0;
}

/* Whether a write that has just failed is worth another try. If not, errno says why. */
static bool can_retry(const struct wt_output *output)
{
	const struct wt_patience *patience = &output->patience;
	struct pollfd room = { output->fd, POLLOUT };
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

int wt_output_deliver(struct wt_output *output)
{
	ssize_t count = 1;

	if (!output->stage_path)
		return 0;
	while (count > 0 || (count < 0 && can_retry(output)))
		count = sendfile(output->fd, output->stage_fd, &output->delivered, INT_MAX);
	if (count || (output->is_new && fsync(output->fd)))
		return wt_fail_errno("the trace stays in %s, as it cannot be copied to %s",
				     output->stage_path, output->path);
	return 0;
}

int wt_output_flush(struct wt_output *output)
{
	struct wt_buffer *pending = &output->pending;
	int fd = output->stage_path ? output->stage_fd : output->fd;
	size_t size = pending->count;

	pending->count = 0;
	for (size_t done = 0; done < size;) {
		ssize_t count = write(fd, pending->items + done, size - done);

		if (count < 0 && can_retry(output))
			continue;
		if (count < 0)
			return wt_fail_errno("cannot write to %s",
					     output->stage_path ?: output->path);
		done += (size_t)count;
		output->written += (uint64_t)count;
	}
	return 0;
}

int wt_output_close(struct wt_output *output, bool durably)
{
	int err = wt_output_flush(output) ?: wt_output_deliver(output);

	if (!err && durably && output->is_new && fsync(output->fd))
		err = wt_fail_errno("cannot write to %s", output->path);
	/* A network file system may have kept an error until now. */
	if (close(output->fd) && !err)
		err = wt_fail_errno("cannot write to %s", output->path);
	output->fd = -1;
	if (!err && output->stage_path)
		unlink(output->stage_path);
	return err;
}

void wt_output_discard(struct wt_output *output)
{
	if (output->is_new && output->path)
		unlink(output->path);
	if (output->replaced)
		rename(output->replaced, output->path);
	output->is_new = false;
	if (output->stage_path)
		unlink(output->stage_path);
}

void wt_output_release(struct wt_output *output)
{
	wt_output_forget_replaced(output);
	if (output->fd >= 0)
		close(output->fd);
	if (output->stage_path)
		close(output->stage_fd);
	free(output->stage_path);
	free(output->path);
	wt_array_free(&output->pending);
}
