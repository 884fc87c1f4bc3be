/* SPDX-License-Identifier: MIT */
/* The catcher's files: their names, how they reach the disk, and which give way. */
#ifndef WT_HANG_FILES_H
#define WT_HANG_FILES_H

#include <limits.h>

#include "trace/writer.h"
#include "util/array.h"

struct wt_saved_file {
	char *path;
	bool is_hang;
};

struct wt_hang_files {
	struct wt_trace *writer;
	char *place; /* a folder that ends with '/', or the first file's name */
	uint32_t keep;
	WT_ARRAY(struct wt_saved_file) saved; /* oldest first */
	char partial[PATH_MAX];		      /* or empty */
};

/* Takes the place of the trace at @path, which is that of the recorder's options. */
int wt_hang_files_open(struct wt_hang_files *files, struct wt_trace *writer, const char *path,
		       uint32_t keep);
void wt_hang_files_close(struct wt_hang_files *files);

/* Saves what there is so far as NAME.partial, in case the machine does not survive the reset. */
int wt_hang_files_save_partial(struct wt_hang_files *files);
/* Saves the whole, which replaces that. @path is lent until the next call. */
int wt_hang_files_save(struct wt_hang_files *files, bool is_hang, const char **path);

#endif
