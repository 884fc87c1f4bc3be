/* SPDX-License-Identifier: MIT */
/* The files of one export, which are written under other names until all of them are whole. */
#ifndef WT_FILES_H
#define WT_FILES_H

#include "util/writer.h"
#include "util/array.h"

struct wt_file;

/* The caller sets the first four, and the rest to zero. */
struct wt_files {
	const char *input; /* which is never replaced */
	bool may_replace;
	int *error; /* of all the writers */
	struct wt_workers *workers;
	WT_ARRAY(struct wt_file *) files;
	WT_ARRAY(char *) new_folders;
};

/* @name is a file in the folder @path. If it is NULL, @path may also be "-", a pipe or a device. */
int wt_files_add(struct wt_files *files, const char *path, const char *name,
		 struct wt_writer **writer);
/* Makes the folder, unless it is there. */
int wt_files_add_folder(struct wt_files *files, const char *path, const char *name);

/* Gives back a finished file's descriptor and buffer before the commit. */
int wt_file_close(struct wt_writer *writer);

int wt_files_commit(struct wt_files *files);
/* Without a commit before it, this removes all that was made. */
void wt_files_free(struct wt_files *files);

#endif
