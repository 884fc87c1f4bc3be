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
struct wt_fetch;

/* NULL if there is no CPU or no memory to spare. The other functions take that. */
struct wt_ahead *wt_ahead_new(struct wt_workers *workers);
/* Once the workers have stopped. It frees the fetches that were not taken. */
void wt_ahead_free(struct wt_ahead *ahead);

/* These two begin the work. They give NULL if there is too much of it already. */
struct wt_fetch *wt_fetch_index(struct wt_ahead *ahead, const char *path);
struct wt_fetch *wt_fetch_chunk(struct wt_ahead *ahead, const struct wt_trace_index *index,
				uint64_t offset);

/* These two free @fetch. They fill in an empty result, or give false: it is NULL, or has failed. */
bool wt_fetch_take_index(struct wt_fetch *fetch, struct wt_trace_index *index);
bool wt_fetch_take_chunk(struct wt_fetch *fetch, struct wt_chunk *header, struct wt_buffer *body);

#endif
