/* SPDX-License-Identifier: MIT */
/*
 * Writing a trace: channels, their definitions, and streams of records.
 *
 * The first failure sticks. Later calls then do nothing, so that callers need
 * check only wt_trace_status(), and what was written before stays readable.
 */
#ifndef WT_TRACE_WRITER_H
#define WT_TRACE_WRITER_H

#include <wavetap/uapi.h>

#include "trace/file.h"

struct wt_trace;
struct wt_out_channel;
struct wt_out_stream;

struct wt_trace_options {
	const char *path; /* see wt_trace_file_open() */
	bool replace;
	const char *name;  /* or NULL; see wt_trace_file_open_named() */
	const char *stage; /* or NULL; see wt_trace_file_stage() */
	/* Not 0: keep this many bytes of the newest chunks in memory, and write them at the end. */
	uint64_t flight_size;
	const char *const *command; /* or NULL */
	struct wt_patience patience;
};

struct wt_out_channel_desc {
	const char *name, *format;
	const char *device;  /* NULL for a channel inside a process */
	const char *process; /* or NULL */
	int32_t pid;
	enum wavetap_clock clock;
	int64_t clock_offset; /* what to take off a monotonic time, for its time namespace */
};

struct wt_trace_totals {
	uint64_t records, lost, bytes;
	uint64_t skipped; /* while paused */
	uint64_t stalls;
};

int wt_trace_open(const struct wt_trace_options *options, struct wt_trace **result);
/* Writes the end marker. Every channel must have been ended. */
int wt_trace_finish(struct wt_trace *writer);
/* Removes the file. Until the first sync, that brings back one that it has replaced. */
void wt_trace_discard(struct wt_trace *writer);
void wt_trace_free(struct wt_trace *writer);

/* 0, or the first failure, with its cause in wavetap_error() again. */
int wt_trace_status(const struct wt_trace *writer);
const char *wt_trace_path(const struct wt_trace *writer);
struct wt_trace_totals wt_trace_totals(const struct wt_trace *writer);

/* Something for the user, kept in the trace. Repeats, and all past a few dozen, are dropped. */
void wt_trace_note(struct wt_trace *writer, const char *format, ...) WT_PRINTF(2, 3);
/* NULL after the last. */
const char *wt_trace_get_note(const struct wt_trace *writer, size_t index);

/* These two give NULL after a failure, and the others take that. */
struct wt_out_channel *wt_trace_add_channel(struct wt_trace *writer,
					    const struct wt_out_channel_desc *desc);
struct wt_out_stream *wt_trace_add_stream(struct wt_out_channel *channel, int32_t tid, int32_t cpu,
					  const char *thread);

/* Appends whole entries to the channel's definitions. */
void wt_trace_define(struct wt_out_channel *channel, const void *data, size_t size);
/* How many records so far have reached no stream of the channel. */
void wt_trace_set_lost(struct wt_out_channel *channel, uint64_t lost);

/* Adds records that follow @lost missing ones. -EBADMSG, for garbage, does not stick. */
int wt_trace_append(struct wt_out_stream *stream, uint64_t lost, const struct wavetap_record *begin,
		    const struct wavetap_record *end);

/* An instant, on both clocks that a stream may have. */
struct wt_instant {
	uint64_t counter;
	int64_t monotonic;
};

#define WT_AT_LAST_RECORD ((struct wt_instant){ 0 })

struct wt_instant wt_trace_now(const struct wt_trace *writer);
void wt_trace_end_stream(struct wt_out_stream *stream, struct wt_instant at);
/* While paused, records only keep the open states up to date. Definitions are kept. */
void wt_trace_set_paused(struct wt_trace *writer, bool paused, struct wt_instant at);
/* In flight mode: writes what is kept to a new file beside the trace. The caller frees @path. */
int wt_trace_snapshot(struct wt_trace *writer, struct wt_instant at, char **path);
/* The same to a new file at @path. */
int wt_trace_save(struct wt_trace *writer, struct wt_instant at, const char *path);

/* After its streams. */
void wt_trace_end_channel(struct wt_out_channel *channel);

/* Writes out what has waited for @age_ns or more. */
void wt_trace_sync(struct wt_trace *writer, int64_t age_ns);
/* Writes out everything, and copies it from the stage if there is one. */
int wt_trace_deliver(struct wt_trace *writer);

#endif
