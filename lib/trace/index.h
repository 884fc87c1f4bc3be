/* SPDX-License-Identifier: MIT */
/*
 * What a trace file holds, and where.
 *
 * One pass over the chunk headers finds every stream's chunks, and reads all
 * that describes them. So a description that is damaged in one place is taken
 * from wherever it is repeated, even for records that lie before that.
 */
#ifndef WT_TRACE_INDEX_H
#define WT_TRACE_INDEX_H

#include <zstd.h>

#include "input/input.h"
#include "trace/clocks.h"
#include "trace/facts.h"
#include "util/map.h"

/* What all files of an input share. Only one of them is open at a time. */
struct wt_trace_io {
	struct wavetap_input *input; /* NULL on a thread that works ahead */
	bool has_met_damage;
	ZSTD_DCtx *zstd;
	const char *path;
	int fd;
	struct wt_buffer stored;
	/* The chunks that describe a trace are small, and lie together. */
	uint8_t window[2048];
	uint64_t window_offset;
	size_t window_size;
	struct wt_map flight_chunks; /* by their headers: the first file that has each */
};

/* A channel or a stream. */
struct wt_indexed {
	uint32_t id;
	enum wt_chunk_kind kind; /* WT_CHUNK_CHANNEL or WT_CHUNK_STREAM, once that was read */
	struct wt_entry_facts facts;

	struct wt_buffer definitions; /* with zeros where a part is missing */
	uint64_t lost;
	struct wt_channel *channel, *stall_channel;

	WT_ARRAY(uint64_t) chunks; /* their offsets */
	uint64_t from;		   /* of the first */
	bool follows_pause;	   /* likewise */
	uint64_t records;
};

struct wt_trace_index {
	char *path;
	struct wt_host_facts host;
	struct wt_end_facts end;
	struct wt_clocks clocks;
	WT_ARRAY(struct wt_indexed *) entries;
	struct wt_map by_id;
};

void wt_trace_io_close(struct wt_trace_io *io);
void wt_trace_io_release(struct wt_trace_io *io);

bool wt_is_trace_file(const char *path);

/* Tells @io's input of any damage. */
int wt_trace_index_build(struct wt_trace_index *index, struct wt_trace_io *io, const char *path);
void wt_trace_index_release(struct wt_trace_index *index);

/* Reads the chunk at @offset. -EBADMSG: it is damaged, and the input has been told. */
int wt_trace_read_chunk(const struct wt_trace_index *index, struct wt_trace_io *io, uint64_t offset,
			struct wt_chunk *header, struct wt_buffer *body);

#endif
