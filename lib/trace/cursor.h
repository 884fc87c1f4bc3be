/* SPDX-License-Identifier: MIT */
/* Reading one stream of a trace file, a chunk at a time. */
#ifndef WT_TRACE_CURSOR_H
#define WT_TRACE_CURSOR_H

#include "trace/ahead.h"
#include "trace/alignment.h"

struct wt_reading;

struct wt_trace_cursor {
	struct wt_stream stream;

	const struct wt_trace_index *index;
	const struct wt_indexed *entry;
	struct wt_trace_io *io;
	struct wt_ahead *ahead;
	struct wt_trace_cursor *following; /* in the input; after the last, the first */
	size_t lead;	       /* the records before a chunk's end at which the next is fetched */
	bool counts_ticks;     /* else its times are nanoseconds already */
	int64_t offset;	       /* turns its monotonic time into the input's */
	struct wt_drift drift; /* and then this is added */
	bool holds_stalls;

	size_t next_chunk;
	struct wt_fetch *fetch;	    /* of that, or NULL */
	struct wt_reading *reading; /* only between the first batch and the last */
	struct wt_record end;
};

/* Sets the stream's start and refill, from the other members. */
void wt_trace_cursor_init(struct wt_trace_cursor *cursor);
void wt_trace_cursor_release(struct wt_trace_cursor *cursor);

#endif
