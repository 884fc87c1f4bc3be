/* SPDX-License-Identifier: MIT */
/*
 * The body of a chunk of records, before compression:
 *
 *   context | plane | plane | ... | payloads
 *
 * Each record is one word: the time since the record before in bits 0 to 31,
 * the type in bits 32 to 51 and the size above. Plane n holds byte n of every
 * word, so that bytes which are alike lie together; planes of zeros are left
 * out. A record that does not fit has all size bits set, and its whole header
 * among the payloads. A payload that equals a recent one, as those of a
 * program's loop do, is replaced by a size that names it.
 *
 * The context restates, as records, the states that are open at the start.
 */
#ifndef WT_TRACE_CODEC_H
#define WT_TRACE_CODEC_H

#include <sys/uio.h>

#include "trace/format.h"
#include "util/array.h"

#define WT_PLANES 8

#define WT_WORD_TYPE_SHIFT 32
#define WT_WORD_TYPE_MAX   0xfffffu
#define WT_WORD_SIZE_SHIFT 52
#define WT_WORD_REPEAT	   0xe00u /* plus the number of a stored payload, modulo WT_RECENT */
#define WT_WORD_ESCAPE	   0xfffu

#define WT_RECENT 64

/* Deeper states, and longer payloads, are left out of the context. */
#define WT_CONTEXT_DEPTH   256
#define WT_CONTEXT_PAYLOAD 64

struct wt_open_state {
	struct wavetap_record header;
	uint8_t payload[WT_CONTEXT_PAYLOAD];
};

/* All zeros is an empty one. */
struct wt_packer {
	WT_ARRAY(uint64_t) words;
	struct wt_buffer payloads;
	uint64_t time; /* of the last record, or from where the next one's is counted */

	uint32_t stored;	  /* payloads that a word's size describes */
	struct wt_recent *recent; /* short ones among those, by their hash; or NULL */

	bool nests; /* types are WAVETAP_EVENT_TYPE()s */
	WT_ARRAY(struct wt_open_state) open;
	size_t depth; /* may exceed open.count */
};

/*
 * Takes records from *@at, and moves that on, up to @end, a reserved type, or
 * until it is full. They may be garbage, or change meanwhile: -EBADMSG.
 */
int wt_pack(struct wt_packer *packer, const uint8_t **at, const uint8_t *end);
bool wt_packer_is_full(const struct wt_packer *packer);

/* Replaces @context with the states that are open after the last record. */
int wt_packer_get_context(const struct wt_packer *packer, struct wt_buffer *context);
void wt_packer_forget_states(struct wt_packer *packer);

/*
 * Describes the planes and payloads in @parts, using @scratch, and returns how
 * many parts that took. Sets @header's count and planes.
 */
size_t wt_packer_get_parts(const struct wt_packer *packer, struct wt_chunk *header,
			   uint8_t scratch[WT_PLANES][WT_CHUNK_RECORDS_MAX],
			   struct iovec parts[WT_PLANES + 1]);
/* Drops the records, and keeps the states. */
void wt_packer_clear(struct wt_packer *packer);
void wt_packer_release(struct wt_packer *packer);

struct wt_record;

struct wt_unpacker {
	const uint8_t *context, *context_end;
	const uint8_t *planes[WT_PLANES];
	const uint8_t *payload, *payload_end;
	size_t next, count;
	uint64_t time;
	uint32_t stored;
	struct {
		const uint8_t *data;
		uint32_t size;
	} recent[WT_RECENT];
};

/* These give -EBADMSG if the body contradicts itself. */
int wt_unpacker_init(struct wt_unpacker *unpacker, const struct wt_chunk *header,
		     const uint8_t *body);

#define WT_UNPACK_MAX 64

/* These fill in up to WT_UNPACK_MAX records, with raw times, and return how many. */
int wt_unpack_context(struct wt_unpacker *unpacker, struct wt_record *records);
int wt_unpack(struct wt_unpacker *unpacker, struct wt_record *records);

#endif
