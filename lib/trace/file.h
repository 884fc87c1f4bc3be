/* SPDX-License-Identifier: MIT */
/* A trace file that is being written. */
#ifndef WT_TRACE_FILE_H
#define WT_TRACE_FILE_H

#include <sys/types.h>

#include "util/array.h"

/* Asked when a pipe is full, and then ten times a second. False ends the wait with a failure. */
struct wt_patience {
	bool (*keeps_waiting)(int64_t waited_ns, void *context); /* NULL: for ever */
	void *context;
};

struct wt_trace_file {
	char *path;
	char *replaced; /* or NULL: where the file that had this name waits */
	int fd;
	bool is_new; /* we made it; else it is a pipe or a device */
	struct wt_buffer pending;
	uint64_t written;
	struct wt_patience patience;

	char *stage_path; /* or NULL: the file that takes the writes for now */
	int stage_fd;
	off_t delivered; /* how much of it has been copied */
};

/*
 * Creates the file @path, for its owner alone, and queues the header. If @path
 * is a folder, or NULL for the current one, the file gets a new name there.
 */
int wt_trace_file_open(struct wt_trace_file *file, const char *path, bool replace);
/* The same, under the first free name that is @path with a number put in. */
int wt_trace_file_open_beside(struct wt_trace_file *file, const char *path);
/* The same for @name in @folder. If that is taken, and not to be replaced, it gets a number. */
int wt_trace_file_open_named(struct wt_trace_file *file, const char *folder, const char *name,
			     bool replace);

/* From here on, writes go to a new file in @folder. Closing moves them to the real one. */
int wt_trace_file_stage(struct wt_trace_file *file, const char *folder);
/* Copies what has been staged so far. After a failure the staged file stays. */
int wt_trace_file_deliver(struct wt_trace_file *file);

int wt_trace_file_flush(struct wt_trace_file *file);
/* Flushes, and with @durably waits for the disk. The path stays until the release. */
int wt_trace_file_close(struct wt_trace_file *file, bool durably);
/* Deletes the file that this one replaces. The release does so too. */
void wt_trace_file_forget_replaced(struct wt_trace_file *file);
/* Removes the file, if it is ours, and brings back the one that it was to replace. */
void wt_trace_file_discard(struct wt_trace_file *file);
void wt_trace_file_release(struct wt_trace_file *file);

#endif
