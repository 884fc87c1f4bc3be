// SPDX-License-Identifier: MIT
/* From a chunk's body back to records. */
#include <errno.h>

#include "input/input.h"
#include "trace/codec.h"
#include "trace/planes.h"

#define PREFETCH_DISTANCE 512

int wt_unpacker_init(struct wt_unpacker *unpacker, const struct wt_chunk *header,
		     const uint8_t *body)
{
	static uint8_t zeros[WT_CHUNK_RECORDS_MAX]; /* not const, so that it takes no room on disk */
	uint64_t planes_size = (uint64_t)header->count * __builtin_popcount(header->planes);

	if (header->count > WT_CHUNK_RECORDS_MAX ||
	    header->context_size + planes_size > header->raw_size)
		return -EBADMSG;
	*unpacker = (struct wt_unpacker){
		.context = body,
		.context_end = body + header->context_size,
		.payload = body + header->context_size,
		.payload_end = body + header->raw_size,
		.count = header->count,
		.time = header->from,
	};
	for (unsigned int plane = 0; plane < WT_PLANES; plane++) {
		bool is_stored = header->planes >> plane & 1;

		unpacker->planes[plane] = is_stored ? unpacker->payload : zeros;
		unpacker->payload += is_stored ? header->count : 0;
	}
	return 0;
}

static bool take_header(const uint8_t **at, const uint8_t *end, struct wavetap_record *header)
{
	if ((size_t)(end - *at) < sizeof(*header))
		return false;
	memcpy(header, *at, sizeof(*header));
	*at += sizeof(*header);
	return true;
}

int wt_unpack_context(struct wt_unpacker *unpacker, struct wt_record *records)
{
	const uint8_t *end = unpacker->context_end;
	int count = 0;

	while (count < WT_UNPACK_MAX && unpacker->context < end) {
		struct wavetap_record header;

		if (!take_header(&unpacker->context, end, &header) ||
		    roundup((size_t)header.size, 8) > (size_t)(end - unpacker->context))
			return -EBADMSG;
		records[count++] = (struct wt_record){ (int64_t)header.time, header.type,
						       header.size, unpacker->context };
		unpacker->context += roundup((size_t)header.size, 8);
	}
	return count;
}

/* @record has the word's size bits, which are not 0. Finds its real size, and its payload. */
static WT_INLINE bool take_payload(struct wt_unpacker *unpacker, struct wt_record *record)
{
	struct wavetap_record header;

	if (record->size - WT_WORD_REPEAT < WT_RECENT) {
		record->data = unpacker->recent[record->size % WT_RECENT].data;
		record->size = unpacker->recent[record->size % WT_RECENT].size;
		return record->data;
	}
	if (record->size < WT_WORD_REPEAT) {
		unpacker->recent[unpacker->stored % WT_RECENT].data = unpacker->payload;
		unpacker->recent[unpacker->stored++ % WT_RECENT].size = record->size;
	} else if (record->size == WT_WORD_ESCAPE &&
		   take_header(&unpacker->payload, unpacker->payload_end, &header)) {
		*record = (struct wt_record){ (int64_t)header.time, header.type, header.size };
	} else {
		return false;
	}
	if (record->size > (size_t)(unpacker->payload_end - unpacker->payload))
		return false;
	/* Another core may have decompressed it, and other streams come between its batches. */
	__builtin_prefetch(unpacker->payload + PREFETCH_DISTANCE);
	record->data = unpacker->payload;
	unpacker->payload += record->size;
	return true;
}

int wt_unpack(struct wt_unpacker *unpacker, struct wt_record *records)
{
	size_t count = MIN(unpacker->count - unpacker->next, WT_UNPACK_MAX);
	uint64_t words[WT_UNPACK_MAX], time = unpacker->time;

	for (unsigned int plane = 0; plane < WT_PLANES; plane++)
		__builtin_prefetch(unpacker->planes[plane] + unpacker->next + 2 * WT_UNPACK_MAX);
	wt_planes_to_words(unpacker->planes, unpacker->next, count, words);
	for (size_t i = 0; i < count; i++) {
		struct wt_record record = {
			.time = (int64_t)(time + (uint32_t)words[i]),
			.type = (words[i] >> WT_WORD_TYPE_SHIFT) & WT_WORD_TYPE_MAX,
			.size = (uint32_t)(words[i] >> WT_WORD_SIZE_SHIFT),
			.data = "",
		};

		if (record.size && !take_payload(unpacker, &record))
			return -EBADMSG;
		time = (uint64_t)record.time;
		records[i] = record;
	}
	unpacker->next += count;
	unpacker->time = time;
	return (int)count;
}
