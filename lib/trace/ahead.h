/* SPDX-License-Identifier: MIT */
/*
 * Indexing files, and reading and decompressing chunks, on further threads.
 *
 * These threads tell the input nothing. What meets damage there is done again
 * by the owner, so that messages are the same, and in the same order, every time.
 */
#ifndef WT_TRACE_AHEAD_H
#define WT_TRACE_AHEAD_H

#include "trace/index.h"

struct wt_ahead;

/* NULL if there is no CPU or no memory to spare. The other functions take that. */
struct wt_ahead *wt_ahead_new(void);
void wt_ahead_free(struct wt_ahead *ahead);

/* These two ask for work to be begun. They give false if there is too much of it already. */
bool wt_ahead_want_index(struct wt_ahead *ahead, const char *path);
bool wt_ahead_want_chunk(struct wt_ahead *ahead, const struct wt_trace_index *index,
			 uint64_t offset);

/* These two give false if it was not asked for, or has failed. @path is the same pointer. */
bool wt_ahead_take_index(struct wt_ahead *ahead, const char *path, struct wt_trace_index *index);
bool wt_ahead_take_chunk(struct wt_ahead *ahead, const struct wt_trace_index *index,
			 uint64_t offset, struct wt_chunk *header, struct wt_buffer *body);

#endif
