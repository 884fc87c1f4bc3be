/* SPDX-License-Identifier: MIT */
/* What the writer's files share. */
#ifndef WT_TRACE_WRITER_PRIVATE_H
#define WT_TRACE_WRITER_PRIVATE_H

#include <sys/queue.h>

#include "trace/chunk.h"
#include "trace/clocks.h"
#include "trace/codec.h"
#include "trace/file.h"
#include "trace/writer.h"

struct json_object;

struct wt_out_channel {
	LIST_ENTRY(wt_out_channel) link;
	struct wt_trace *writer;
	unsigned int references; /* the caller's, and one for each stream */
	uint32_t id;
	char *json;
	enum wavetap_clock clock;
	int64_t clock_offset;
	bool is_in_program, nests;

	struct wt_buffer definitions;
	uint64_t lost;
	bool is_written, is_stale; /* its CHANNEL chunk */
	size_t definitions_written;
};

/* A finished chunk that flight mode holds on to. */
struct wt_kept_chunk {
	STAILQ_ENTRY(wt_kept_chunk) link;
	struct wt_out_stream *stream; /* NULL: it describes a channel that has ended */
	size_t size;
	uint8_t bytes[];
};

struct wt_out_stream {
	LIST_ENTRY(wt_out_stream) link;
	struct wt_out_channel *channel;
	unsigned int references; /* the caller's, and one for each chunk in the flight queue */
	uint32_t id;
	char *json;
	int32_t tid;
	struct wt_out_stream *stalls; /* their times need not fit in between this stream's */
	bool holds_stalls, has_ended;
	uint64_t chunk_count;

	/* The chunk being filled, or else the next one. */
	struct wt_chunk header;
	struct wt_packer packer;
	struct wt_buffer context;
	int64_t opened_at; /* monotonic; 0: none is being filled */

	struct wt_kept_chunk *last_evicted;
};

struct wt_trace {
	struct wt_trace_file output;
	ZSTD_CCtx *zstd;
	int error;
	char *cause;

	struct json_object *host, *notes;
	LIST_HEAD(, wt_out_channel) channels;
	LIST_HEAD(, wt_out_stream) streams;
	uint32_t last_id;
	bool is_paused, has_paused;
	struct wt_trace_totals totals;
	uint64_t next_checkpoint; /* a size of the file */

	int64_t namespace_offset;
	int64_t started_at;	 /* monotonic */
	struct wt_clocks clocks; /* the last two; in flight mode, a sample of all */

	uint64_t flight_size, kept_size;
	STAILQ_HEAD(, wt_kept_chunk) kept;

	uint8_t planes[WT_PLANES][WT_CHUNK_RECORDS_MAX];
};

/* writer.c */

/* Makes a failure stick. True if all is well. */
bool wt_trace_check(struct wt_trace *writer, int err);
/* Takes @object over, and returns its text, or NULL after a failure. */
char *wt_trace_json(struct wt_trace *writer, struct json_object *object, int err);
/* Sends a chunk of the stream's records to the file, or to the flight queue. */
void wt_trace_put_records(struct wt_out_stream *stream, const struct iovec *parts, size_t count);
void wt_trace_put_channel(struct wt_out_channel *channel);

/* describe.c: the chunks that are not records. They append to @out. */

int wt_describe_host(struct wt_trace *writer, const char *const *command);
int wt_write_stream(struct wt_buffer *out, const struct wt_out_stream *stream);
int wt_write_channel(struct wt_buffer *out, const struct wt_out_channel *channel);
int wt_write_definitions(struct wt_buffer *out, const struct wt_out_channel *channel,
			 size_t offset);
int wt_write_clocks(struct wt_buffer *out, struct wt_trace *writer);
/* The host, and every channel and stream. */
int wt_write_checkpoint(struct wt_buffer *out, struct wt_trace *writer);
int wt_write_end(struct wt_buffer *out, struct wt_trace *writer);

/* stream.c */

/* Finishes the chunk being filled, or an empty one, so that it covers the time up to @at. */
void wt_stream_seal(struct wt_out_stream *stream, struct wt_instant at);
void wt_stream_put(struct wt_out_stream *stream);

/* flight.c */

/* Moves the pending chunks, of @stream or of none, to the queue, and lets the oldest give way. */
int wt_flight_keep(struct wt_trace *writer, struct wt_out_stream *stream);
/* Writes all that is kept, as the rest of a whole trace. */
int wt_flight_write(struct wt_trace *writer, struct wt_trace_file *output);
void wt_flight_clear(struct wt_trace *writer);

#endif
