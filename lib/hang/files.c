// SPDX-License-Identifier: MIT
#include "hang/files.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "trace/format.h"
#include "util/error.h"

#define NAME_SIZE (PATH_MAX - 32)

static bool is_taken(const char *name)
{
	char partial[PATH_MAX];
	struct stat status;

	snprintf(partial, sizeof(partial), "%s.partial", name);
	return !lstat(name, &status) || !lstat(partial, &status);
}

static void choose_name(const struct wt_hang_files *files, char name[NAME_SIZE])
{
	const char *place = files->place, *slash = strrchr(place, '/');
	const char *base = slash ? slash + 1 : place, *dot = strrchr(base, '.');
	const char *suffix = !*base ? WT_TRACE_SUFFIX : dot && dot > base ? dot : "";
	int stem = (int)(strlen(place) - (*base ? strlen(suffix) : 0));
	char stamp[32] = "", number[16] = "";
	time_t now = time(NULL);
	struct tm local;

	if (!*base)
		strftime(stamp, sizeof(stamp), "hang-%Y%m%d-%H%M%S", localtime_r(&now, &local));
	for (unsigned int next = 1;; next++) {
		snprintf(name, NAME_SIZE, "%.*s%s%s%s", stem, place, stamp, number, suffix);
		if (!is_taken(name))
			return;
		snprintf(number, sizeof(number), "-%u", next);
	}
}

/* A file's own fsync() does not cover its name. */
static void sync_folder(const char *path)
{
	char copy[PATH_MAX];
	int fd;

	snprintf(copy, sizeof(copy), "%s", path);
	fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
}

/* Whoever waits for the file never sees half of it. */
static int save_as(const struct wt_hang_files *files, const char *path)
{
	const char *slash = strrchr(path, '/');
	char hidden[PATH_MAX + 32];
	int err;

	snprintf(hidden, sizeof(hidden), "%.*s.wavetap-%d", slash ? (int)(slash + 1 - path) : 0,
		 path, getpid());
	err = wt_trace_save(files->writer, wt_trace_now(files->writer), hidden);
	if (!err && rename(hidden, path))
		err = wt_fail_errno("cannot create %s", path);
	if (err)
		unlink(hidden);
	else
		sync_folder(path);
	return err;
}

int wt_hang_files_save_partial(struct wt_hang_files *files)
{
	char name[NAME_SIZE];
	int err;

	choose_name(files, name);
	snprintf(files->partial, sizeof(files->partial), "%s.partial", name);
	err = save_as(files, files->partial);
	if (err)
		files->partial[0] = '\0';
	return err;
}

/* The oldest that is no hang goes. Among hangs the first stays, as it may have caused the rest. */
static void give_way(struct wt_hang_files *files)
{
	struct wt_saved_file *saved = files->saved.items;
	size_t newest = files->saved.count - 1, victim = 0;

	while (victim < newest && saved[victim].is_hang)
		victim++;
	if (victim == newest && saved[newest].is_hang)
		victim = newest > 1;
	unlink(saved[victim].path);
	free(saved[victim].path);
	memmove(saved + victim, saved + victim + 1, (newest - victim) * sizeof(*saved));
	files->saved.count--;
}

static int remember(struct wt_hang_files *files, const char *path, bool is_hang)
{
	struct wt_saved_file file = { strdup(path), is_hang };

	if (!file.path || wt_array_add(&files->saved, file)) {
		free(file.path);
		return wt_no_memory();
	}
	if (files->saved.count > files->keep)
		give_way(files);
	return 0;
}

static bool is_full_of_hangs(const struct wt_hang_files *files)
{
	size_t hangs = 0;

	wt_array_for_each(file, &files->saved)
		hangs += file->is_hang;
	return hangs >= files->keep;
}

int wt_hang_files_save(struct wt_hang_files *files, bool is_hang, const char **path)
{
	char name[NAME_SIZE];
	int err;

	choose_name(files, name);
	if (files->partial[0])
		snprintf(name, sizeof(name), "%.*s",
			 (int)(strlen(files->partial) - strlen(".partial")), files->partial);
	if (!is_hang && is_full_of_hangs(files))
		err = wt_fail(-ENOSPC, "all %u files that are kept hold hangs", files->keep);
	else
		err = save_as(files, name);
	/* Where the whole could not be saved, the part is better than nothing. */
	if (files->partial[0] && err && is_hang)
		remember(files, files->partial, is_hang);
	else if (files->partial[0])
		unlink(files->partial);
	files->partial[0] = '\0';
	err = err ?: remember(files, name, is_hang);
	if (!err)
		*path = files->saved.items[files->saved.count - 1].path;
	return err;
}

int wt_hang_files_open(struct wt_hang_files *files, struct wt_trace *writer, const char *path,
		       uint32_t keep)
{
	struct stat status;
	bool exists;

	*files = (struct wt_hang_files){ writer, .keep = keep };
	/* Making it has shown that the place can be written to. */
	wt_trace_discard(writer);
	path = path ?: ".";
	exists = !stat(path, &status);
	if (exists && !S_ISDIR(status.st_mode))
		return wt_fail(-EINVAL, "%s is no place for the hang catcher's files", path);
	if (strlen(path) >= NAME_SIZE - 64)
		return wt_fail(-ENAMETOOLONG, "the path for the hang catcher's files is too long");
	if (asprintf(&files->place, "%s%s", path,
		     exists && path[strlen(path) - 1] != '/' ? "/" : "") >= 0)
		return 0;
	files->place = NULL;
	return wt_no_memory();
}

void wt_hang_files_close(struct wt_hang_files *files)
{
	wt_array_for_each(file, &files->saved)
		free(file->path);
	wt_array_free(&files->saved);
	free(files->place);
}
