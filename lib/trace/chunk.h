/* SPDX-License-Identifier: MIT */
/* Compressing, checksumming and checking the parts of a trace file. */
#ifndef WT_TRACE_CHUNK_H
#define WT_TRACE_CHUNK_H

#include <sys/uio.h>
#include <zstd.h>

#include "trace/format.h"
#include "util/array.h"

struct wt_trace_header wt_trace_header(void);
bool wt_trace_header_is_whole(const struct wt_trace_header *header);

/* NULL: no memory. */
ZSTD_CCtx *wt_chunk_compressor(void);

/*
 * Appends a chunk to @out whose body is the @parts, and whose other members are
 * @header's. Records' parts are the context, each plane, and the payloads.
 */
int wt_chunk_write(struct wt_buffer *out, ZSTD_CCtx *zstd, struct wt_chunk header,
		   const struct iovec *parts, size_t part_count);

bool wt_chunk_header_is_whole(const struct wt_chunk *header);

/* Unpacks the @stored body into @raw. -EBADMSG: it is damaged. */
int wt_chunk_read(struct wt_buffer *raw, ZSTD_DCtx *zstd, const struct wt_chunk *header,
		  const void *stored);

#endif
