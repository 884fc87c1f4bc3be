/* SPDX-License-Identifier: MIT */
/* The trace file, which docs/trace-format.md specifies: a header, then chunks. */
#ifndef WT_TRACE_FORMAT_H
#define WT_TRACE_FORMAT_H

#include <wavetap/uapi.h>

#include "util/util.h"

#define WT_TRACE_MAGIC	 "WAVETAP\n"
#define WT_TRACE_VERSION 1
#define WT_TRACE_SUFFIX	 ".wavetap"
#define WT_CHUNK_MAGIC	 0x4b43d7f7u

struct wt_trace_header {
	char magic[8];
	uint32_t version;
	uint32_t check; /* of the bytes before it, so that damage is not taken for a new version */
};

enum wt_chunk_kind {
	WT_CHUNK_HOST = 1,    /* JSON */
	WT_CHUNK_CLOCKS,      /* struct wt_clock_pair, a run of them */
	WT_CHUNK_CHANNEL,     /* JSON; lost: records that reached no stream */
	WT_CHUNK_DEFINITIONS, /* of channel id; first: their offset in its log */
	WT_CHUNK_STREAM,      /* JSON */
	WT_CHUNK_RECORDS,     /* of stream id; see codec.h */
	WT_CHUNK_END,	      /* JSON */
};

#define WT_CHUNK_RESUMED (1u << 0) /* the recording was paused before it */
#define WT_CHUNK_LAST	 (1u << 1) /* of its stream */

#define WT_CHUNK_RECORDS_MAX (32u << 10)
#define WT_CHUNK_RAW_MAX     (WAVETAP_MESSAGE_MAX + (1u << 20))

/* Zstd frames follow, of stored_size bytes in all. */
struct wt_chunk {
	uint32_t magic;
	uint8_t kind;
	uint8_t flags;
	uint8_t planes; /* bit n: byte n of the records' words is stored */
	uint8_t reserved;
	uint32_t id;
	uint32_t count; /* of records */
	uint32_t stored_size;
	uint32_t raw_size;
	uint64_t first;	      /* how many records the stream had before these */
	uint64_t lost;	      /* and how many it had lost */
	uint64_t from, until; /* the time that it covers, in the channel's clock */
	uint64_t hash;	      /* XXH3 of the stored bytes */
	uint32_t context_size;
	uint32_t check; /* the low half of XXH3 of the bytes before it */
};

/* One instant on three clocks. */
struct wt_clock_pair {
	uint64_t counter;
	int64_t monotonic; /* of the initial time namespace */
	int64_t unix_time;
};

#endif
