// SPDX-License-Identifier: MIT
#include "trace/chunk.h"

#include <xxhash.h>

#include "util/error.h"

/* A part at least this long ends a zstd block, and so gets a Huffman table of its own. */
#define OWN_TABLE_SIZE 512
#define BLOCK_OVERHEAD 16

static uint32_t check_of(const void *data, size_t size)
{
	return (uint32_t)XXH3_64bits(data, size);
}

struct wt_trace_header wt_trace_header(void)
{
	struct wt_trace_header header = { .version = WT_TRACE_VERSION };

	memcpy(header.magic, WT_TRACE_MAGIC, sizeof(header.magic));
	header.check = check_of(&header, offsetof(struct wt_trace_header, check));
	return header;
}

bool wt_trace_header_is_whole(const struct wt_trace_header *header)
{
	return !memcmp(header->magic, WT_TRACE_MAGIC, sizeof(header->magic)) &&
	       header->check == check_of(header, offsetof(struct wt_trace_header, check));
}

ZSTD_CCtx *wt_chunk_compressor(void)
{
	ZSTD_CCtx *zstd = ZSTD_createCCtx();

	if (!zstd)
		return NULL;
	/* Short matches in a plane of timestamps are chance: they cost time and save nothing. */
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, 1);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, 7);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, 10);
	return zstd;
}

static int compress_parts(ZSTD_outBuffer *out, ZSTD_CCtx *zstd, size_t size,
			  const struct iovec *parts, size_t part_count)
{
	ZSTD_CCtx_reset(zstd, ZSTD_reset_session_only);
	ZSTD_CCtx_setPledgedSrcSize(zstd, size);
	for (const struct iovec *part = parts; size && part < parts + part_count; part++) {
		ZSTD_inBuffer in = { part->iov_base, part->iov_len, 0 };
		ZSTD_EndDirective then = in.size < OWN_TABLE_SIZE ? ZSTD_e_continue : ZSTD_e_flush;
		size_t result;

		if (!in.size)
			continue;
		size -= in.size;
		result = ZSTD_compressStream2(zstd, out, &in, size ? then : ZSTD_e_end);
		if (ZSTD_isError(result))
			return wt_fail(-ENOMEM, "cannot compress: %s", ZSTD_getErrorName(result));
	}
	return 0;
}

int wt_chunk_write(struct wt_buffer *out, ZSTD_CCtx *zstd, struct wt_chunk header,
		   const struct iovec *parts, size_t part_count)
{
	ZSTD_outBuffer body = { 0 };
	size_t size = 0;
	int err;

	for (size_t i = 0; i < part_count; i++)
		size += parts[i].iov_len;
	body.size = ZSTD_compressBound(size) + part_count * BLOCK_OVERHEAD;
	err = wt_array_reserve(out, out->count + sizeof(header) + body.size);
	if (err)
		return err;
	body.dst = out->items + out->count + sizeof(header);
	err = compress_parts(&body, zstd, size, parts, part_count);
	if (err)
		return err;

	header.magic = WT_CHUNK_MAGIC;
	header.raw_size = (uint32_t)size;
	header.stored_size = (uint32_t)body.pos;
	header.hash = XXH3_64bits(body.dst, body.pos);
	header.check = check_of(&header, offsetof(struct wt_chunk, check));
	memcpy(out->items + out->count, &header, sizeof(header));
	out->count += sizeof(header) + body.pos;
	return 0;
}

bool wt_chunk_header_is_whole(const struct wt_chunk *header)
{
	return header->magic == WT_CHUNK_MAGIC &&
	       header->check == check_of(header, offsetof(struct wt_chunk, check)) &&
	       header->raw_size <= WT_CHUNK_RAW_MAX && header->stored_size <= 2 * WT_CHUNK_RAW_MAX;
}

int wt_chunk_read(struct wt_buffer *raw, ZSTD_DCtx *zstd, const struct wt_chunk *header,
		  const void *stored)
{
	size_t size = header->raw_size;

	if (header->hash != XXH3_64bits(stored, header->stored_size))
		return -EBADMSG;
	if (wt_array_reserve(raw, size + 1))
		return -ENOMEM;
	if (size &&
	    ZSTD_decompressDCtx(zstd, raw->items, size, stored, header->stored_size) != size)
		return -EBADMSG;
	raw->count = size;
	raw->items[size] = '\0'; /* for JSON */
	return 0;
}
