/* SPDX-License-Identifier: MIT */
/* A stream's file as a stream of records in time order. */
#ifndef WT_OVNI_STREAM_H
#define WT_OVNI_STREAM_H

#include "ovni/file.h"

struct wt_ovni_late_event;

struct wt_ovni_stream {
	struct wt_stream stream;
	struct wt_ovni_file file;
	struct wt_ovni_survey survey;
	int64_t shift; /* added to each clock */

	uint64_t offset; /* of the next event that is not late */
	uint64_t newest; /* the highest clock before it */
	int64_t time;	 /* of the last record handed on */
	size_t next_flaw, next_block;
	WT_ARRAY(struct wt_ovni_late_event *) late; /* a heap, oldest first */
	struct wt_ovni_late_event *lent;	    /* the batch, if that is a late event */

	struct wt_record *records;
	size_t batch_size;
	uint64_t batch_offset;
	struct wt_record single;
};

/* Makes a surveyed stream ready to be added, as the @index-th of @count that are read together. */
void wt_ovni_stream_prepare(struct wt_ovni_stream *self, size_t index, size_t count);
void wt_ovni_stream_release(struct wt_ovni_stream *self);

#endif
