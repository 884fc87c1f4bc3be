// SPDX-License-Identifier: MIT
#include "export/files.h"

#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/index.h"
#include "util/clock.h"
#include "util/error.h"

#define EXPORT_SUFFIXES ".pftrace,.csv,.prv,.pcf,.row,.cfg"
#define INPUT_DEPTH_MAX 16

struct wt_file {
	struct wt_writer writer;
	char *path;
	char *target;  /* the path, with any link followed */
	char *partial; /* NULL if it is written in place, or has its name */
};

static char *join(const char *path, const char *name)
{
	char *joined;

	return asprintf(&joined, "%s%s%s", path, name ? "/" : "", name ?: "") < 0 ? NULL : joined;
}

static int refuse_to_replace(const char *path)
{
	return wt_fail(-EEXIST, "%s exists; --force replaces it", path);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* No source reads a file of such a name, but a trace is known by its content. */
static bool is_an_export(const char *path)
{
	const char *suffix = strrchr(basename(path), '.');

	return suffix && wt_list_has(EXPORT_SUFFIXES, suffix, strlen(suffix)) &&
	       !wt_is_trace_file(path);
}

/* Under any name, since both the folder and the output's path may hold links. */
static bool is_within(const char *folder, const struct stat *file)
{
	FTS *walk = fts_open((char *[]){ (char *)folder, NULL }, FTS_LOGICAL, NULL);
	FTSENT *entry = NULL;

	if (!walk)
		return true;
	while ((entry = fts_read(walk)) &&
	       !(entry->fts_info == FTS_F && is_same_file(entry->fts_statp, file)))
		if (entry->fts_level >= INPUT_DEPTH_MAX)
			fts_set(walk, entry, FTS_SKIP);
	fts_close(walk);
	return entry;
}

static int check_replaceable(const struct wt_files *files, const struct wt_file *file,
			     const struct stat *status)
{
	const char *path = file->path;
	struct stat input;

	if (S_ISDIR(status->st_mode))
		return wt_fail(-EISDIR, "%s is a folder, and this needs the name of a file", path);
	if (!stat(files->input, &input) && is_same_file(&input, status))
		return wt_fail(-EINVAL, "%s is the input, which is never replaced", path);
	if (!is_an_export(file->target ?: path) && is_within(files->input, status))
		return wt_fail(-EINVAL, "%s is part of the input %s, which is never replaced", path,
			       files->input);
	return files->may_replace ? 0 : refuse_to_replace(path);
}

/* These two give a descriptor or a negative errno. */
static int open_partial(struct wt_file *file, mode_t mode)
{
	char *partial;
	int fd;

	if (!file->target ||
	    asprintf(&partial, "%s.partial-%08x", file->target, (uint32_t)wt_monotonic_ns()) < 0)
		return wt_fail_errno("cannot create %s", file->path);
	fd = open(partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd < 0) {
		fd = wt_fail_errno("cannot create %s", file->path);
		free(partial);
		return fd;
	}
	file->partial = partial;
	return fd;
}

static int open_file(const struct wt_files *files, struct wt_file *file, bool may_stream)
{
	struct stat status;
	int fd;
	int err;

	if (may_stream && !strcmp(file->path, "-")) {
		fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	} else if (stat(file->path, &status)) {
		file->target = strdup(file->path);
		return open_partial(file, 0666);
	} else if (may_stream && (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode))) {
		fd = open(file->path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	} else if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) {
		return wt_fail(-EINVAL, "%s is not a regular file", file->path);
	} else {
		file->target = realpath(file->path, NULL);
		err = check_replaceable(files, file, &status);
		return err ?: open_partial(file, status.st_mode & 0777);
	}
	return fd < 0 ? wt_fail_errno("cannot open %s", file->path) : fd;
}

int wt_files_add(struct wt_files *files, const char *path, const char *name,
		 struct wt_writer **writer)
{
	struct wt_file *file = wt_array_add_new(&files->files);
	int fd, err;

	if (!file)
		return wt_no_memory();
	file->writer.fd = -1;
	file->path = join(path, name);
	fd = file->path ? open_file(files, file, !name) : wt_no_memory();
	if (fd < 0)
		return fd;
	file->writer.fd = fd;
	*writer = &file->writer;
	err = wt_writer_init(*writer, fd, strcmp(file->path, "-") ? file->path : "standard output",
			     files->error);
	file->writer.allocates = file->partial;
	/* Only for a file of our own: the reader of a pipe would have to wait longer. */
	file->writer.workers = file->partial ? files->workers : NULL;
	return err;
}

int wt_files_add_folder(struct wt_files *files, const char *path, const char *name)
{
	char *folder = join(path, name);
	struct stat status;
	int err = 0;

	if (!folder || wt_array_reserve(&files->new_folders, files->new_folders.count + 1))
		err = wt_no_memory();
	else if (!mkdir(folder, 0777))
		return wt_array_add(&files->new_folders, folder);
	else if (errno != EEXIST)
		err = wt_fail_errno("cannot create the folder %s", folder);
	else if (stat(folder, &status) || !S_ISDIR(status.st_mode))
		err = wt_fail(-ENOTDIR, "%s exists, and is not a folder", folder);
	free(folder);
	return err;
}

int wt_file_close(struct wt_writer *writer)
{
	if (writer->fd < 0)
		return *writer->error;
	wt_writer_flush(writer);
	if (writer->allocated && !*writer->error && ftruncate(writer->fd, (off_t)writer->written))
		*writer->error = wt_fail_errno("cannot write to %s", writer->name);
	/* A network file system may tell of a full disk only now. */
	if (close(writer->fd) && !*writer->error)
		*writer->error = wt_fail_errno("cannot write to %s", writer->name);
	writer->fd = -1;
	wt_writer_free(writer);
	return *writer->error;
}

static int give_name(const struct wt_files *files, struct wt_file *file)
{
	struct stat status;

	/* It may have appeared meanwhile. NFS and Lustre have no RENAME_NOREPLACE. */
	if (!files->may_replace && !lstat(file->target, &status))
		return refuse_to_replace(file->path);
	if (rename(file->partial, file->target))
		return wt_fail_errno("cannot create %s", file->path);
	free(file->partial);
	file->partial = NULL;
	return 0;
}

int wt_files_commit(struct wt_files *files)
{
	int err = 0;

	wt_array_for_each(file, &files->files)
		err = err ?: wt_file_close(&(*file)->writer);
	wt_array_for_each(file, &files->files)
		if (!err && (*file)->partial)
			err = give_name(files, *file);
	while (!err && files->new_folders.count)
		free(files->new_folders.items[--files->new_folders.count]);
	return err;
}

void wt_files_free(struct wt_files *files)
{
	wt_array_for_each(at, &files->files) {
		struct wt_file *file = *at;

		wt_writer_free(&file->writer);
		if (file->writer.fd >= 0)
			close(file->writer.fd);
		if (file->partial)
			unlink(file->partial);
		free(file->partial);
		free(file->target);
		free(file->path);
		free(file);
	}
	while (files->new_folders.count) {
		char *folder = files->new_folders.items[--files->new_folders.count];

		rmdir(folder);
		free(folder);
	}
	wt_array_free(&files->files);
	wt_array_free(&files->new_folders);
}
