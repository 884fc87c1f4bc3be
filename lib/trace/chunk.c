// SPDX-License-Identifier: MIT
#include "trace/chunk.h"

#include <xxhash.h>

#include "util/error.h"

/* A part at least this long ends a zstd block, and so gets a Huffman table of its own. */
#define OWN_TABLE_SIZE 512
#define PART_OVERHEAD  128

/* With this many records each part is a frame, which zstd need not copy, and can tune apart. */
#define OWN_FRAMES_COUNT 2048

/* The low bytes of times are mostly noise, in which matches are looked for only this far apart. */
#define TIME_PLANES  0x3
#define TIME_STRIDE  128
#define NOISE_STRIDE 2048

/* How many values a plane has in effect, by a sample. */
#define SAMPLE_SIZE   512
#define NOISY_VALUES  2	 /* from here on, runs are too short for matches */
#define VARIED_VALUES 96 /* and from here on, Huffman's nanosecond a byte saves under a fifth */

/* Where records follow each other within this many ticks, that nanosecond is worth half a byte. */
#define DENSE_TICKS 2048

/* ZSTD_c_literalCompressionMode. By default a stride turns Huffman coding off. */
#define HUFFMAN_MODE ZSTD_c_experimentalParam5
enum huffman_mode { HUFFMAN_ON = 1, HUFFMAN_OFF };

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
	/* Short matches are chance: they cost time and save nothing. */
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, 1);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, 7);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, 10);
	return zstd;
}

static int fail_to_compress(size_t result)
{
	return wt_fail(-ENOMEM, "cannot compress: %s", ZSTD_getErrorName(result));
}

static void start_frame(ZSTD_CCtx *zstd, int stride, enum huffman_mode huffman)
{
	ZSTD_CCtx_reset(zstd, ZSTD_reset_session_only);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_targetLength, stride);
	ZSTD_CCtx_setParameter(zstd, HUFFMAN_MODE, huffman);
}

/* Judges by how often two bytes of the sample are equal. */
static size_t count_values(const uint8_t *plane)
{
	uint16_t seen[UINT8_MAX + 1] = { 0 };
	size_t equal_pairs = 1;

	for (size_t i = 0; i < SAMPLE_SIZE; i++)
		equal_pairs += seen[plane[i]]++;
	return SAMPLE_SIZE * SAMPLE_SIZE / 2 / equal_pairs;
}

/* @plane counts those that are stored. */
static void start_plane(ZSTD_CCtx *zstd, const struct wt_chunk *header, size_t plane,
			const uint8_t *bytes)
{
	const bool is_dense = header->until - header->from < (uint64_t)header->count * DENSE_TICKS;
	const size_t values = count_values(bytes);
	enum huffman_mode huffman = values < VARIED_VALUES ? HUFFMAN_ON : HUFFMAN_OFF;

	if (plane >= (size_t)__builtin_popcount(header->planes & TIME_PLANES))
		start_frame(zstd, 0, huffman);
	else if (values < NOISY_VALUES)
		start_frame(zstd, TIME_STRIDE, huffman);
	else
		start_frame(zstd, NOISE_STRIDE, is_dense && !plane ? HUFFMAN_OFF : huffman);
}

static int compress_together(ZSTD_outBuffer *out, ZSTD_CCtx *zstd, size_t size,
			     const struct iovec *parts, size_t part_count)
{
	start_frame(zstd, 0, HUFFMAN_ON);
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
			return fail_to_compress(result);
	}
	return 0;
}

static int compress_apart(ZSTD_outBuffer *out, ZSTD_CCtx *zstd, const struct wt_chunk *header,
			  const struct iovec *parts, size_t part_count)
{
	const size_t plane_count = (size_t)__builtin_popcount(header->planes);

	for (const struct iovec *part = parts; part < parts + part_count; part++) {
		size_t plane = (size_t)(part - parts) - 1; /* the context comes first */
		size_t result;

		if (!part->iov_len)
			continue;
		if (plane < plane_count)
			start_plane(zstd, header, plane, part->iov_base);
		else
			start_frame(zstd, 0, HUFFMAN_ON);
		result = ZSTD_compress2(zstd, (uint8_t *)out->dst + out->pos, out->size - out->pos,
					part->iov_base, part->iov_len);
		if (ZSTD_isError(result))
			return fail_to_compress(result);
		out->pos += result;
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
	body.size = ZSTD_compressBound(size) + part_count * PART_OVERHEAD;
	err = wt_array_reserve(out, out->count + sizeof(header) + body.size);
	if (err)
		return err;
	body.dst = out->items + out->count + sizeof(header);
	err = header.count < OWN_FRAMES_COUNT ?
		      compress_together(&body, zstd, size, parts, part_count) :
		      compress_apart(&body, zstd, &header, parts, part_count);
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
	/* Another core may have read this memory last. One sweep takes it back faster than zstd's
	 * stores. */
	memset(raw->items, 0, size);
	if (size &&
	    ZSTD_decompressDCtx(zstd, raw->items, size, stored, header->stored_size) != size)
		return -EBADMSG;
	raw->count = size;
	raw->items[size] = '\0'; /* for JSON */
	return 0;
}
