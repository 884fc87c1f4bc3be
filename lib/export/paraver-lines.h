/* SPDX-License-Identifier: MIT */
/*
 * The lines of the .prv files. The reading only notes each change; sorting,
 * formatting and writing them may take another thread.
 */
#ifndef WT_PARAVER_LINES_H
#define WT_PARAVER_LINES_H

#include "export/paraver.h"
#include "util/conveyor.h"

/* What the lines of one view have before and after the time. With no head, those of arrows. */
struct wt_prv_form {
	struct wt_writer *writer;
	uint32_t head_size, type_size;
	char head[32], type[16];
};

struct wt_prv_change {
	uint64_t time; /* from the start of the trace */
	union {
		const struct wt_prv_form *form;
		int64_t tag;
	};
	union {
		struct {
			const struct wt_prv_form *mirror; /* or NULL */
			int64_t value;
		};
		/* An arrow takes two changes of one time. The second has @tag and @times. */
		struct {
			uint32_t rows[2]; /* of its sender and its receiver */
			uint64_t bytes;
		};
		uint64_t times[2];
	};
};

struct wt_prv_lines;

/*
 * Changes come in blocks with room for @block_size. Until wt_prv_lines_finish(),
 * the @writers are not the caller's to use. NULL: no memory.
 */
struct wt_prv_lines *wt_prv_lines_new(struct wt_writer *const writers[WT_PARAVER_SIDES],
				      struct wt_workers *workers, bool must_sort,
				      size_t block_size);
void wt_prv_lines_free(struct wt_prv_lines *lines);

/* The one to fill now. */
struct wt_prv_change *wt_prv_lines_block(struct wt_prv_lines *lines);
/* Takes its first @count changes. No later one has a time before @settled. */
int wt_prv_lines_add(struct wt_prv_lines *lines, size_t count, uint64_t settled);
int wt_prv_lines_finish(struct wt_prv_lines *lines, size_t count);

#endif
