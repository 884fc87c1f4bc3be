// SPDX-License-Identifier: MIT
/* From a ring's records to a chunk's body. This is the recorder's hot path. */
#include "trace/codec.h"
#include "trace/planes.h"

#include <wavetap/emit.h>

#include "util/error.h"

/* The bytes taken from the ring at a time, which bound the room that they can need. */
#define SLICE_SIZE    (16u << 10)
#define SLICE_RECORDS (SLICE_SIZE / sizeof(struct wavetap_record))
#define RECENT_BITS   7
#define PAYLOADS_FULL (256u << 10)

/* The pushes of one slice that are still open, above the floor of those from before. */
struct nesting {
	const uint8_t *pushes[SLICE_RECORDS + 2];
	ptrdiff_t top;	 /* relative to the depth at the start, so it may be negative */
	ptrdiff_t floor; /* the lowest that top has been */
};

/* Pushes and pops alternate at random, so this must not branch. */
static WT_INLINE void follow(const uint8_t **pushes, ptrdiff_t *top, ptrdiff_t *floor,
			     const uint8_t *record, uint32_t type)
{
	static const int8_t step[4] = { [WAVETAP_PUSH] = 1, [WAVETAP_POP] = -1 };

	pushes[*top - *floor] = record;
	*top += step[type & 3];
	*floor = MIN(*floor, *top);
}

static int keep_open_states(struct wt_packer *packer, const struct nesting *nesting,
			    const uint8_t *end)
{
	packer->depth -= MIN(packer->depth, (size_t)-nesting->floor);
	packer->open.count = MIN(packer->open.count, packer->depth);

	for (ptrdiff_t i = 0; i < nesting->top - nesting->floor; i++) {
		const uint8_t *payload = nesting->pushes[i] + sizeof(struct wavetap_record);
		struct wt_open_state state = { 0 };

		if (packer->depth++ >= WT_CONTEXT_DEPTH)
			continue;
		memcpy(&state.header, nesting->pushes[i], sizeof(state.header));
		state.header.size = MIN(state.header.size, MIN(WT_CONTEXT_PAYLOAD, end - payload));
		memcpy(state.payload, payload, state.header.size);
		if (wt_array_add(&packer->open, state))
			return -ENOMEM;
	}
	return 0;
}

/* Reads each member once: the producer is not trusted to leave them alone. */
static WT_INLINE struct wavetap_record load_header(const uint8_t *at)
{
	const volatile struct wavetap_record *record = (const volatile struct wavetap_record *)at;

	return (struct wavetap_record){ record->time, record->type, record->size };
}

/* Each of these four returns the word's size bits, or a negative errno. */
static int store_payload(struct wt_packer *packer, const void *payload, uint32_t size)
{
	packer->stored++;
	return wt_buffer_append(&packer->payloads, payload, size) ?: (int)size;
}

static WT_INLINE int store_short_payload(struct wt_packer *packer, const uint8_t *payload,
					 uint32_t size)
{
	const volatile uint64_t *words = (const volatile uint64_t *)payload;
	uint64_t a = words[0], b = size > 8 ? words[1] : 0;
	uint64_t c = size > 16 ? words[2] : 0, d = size > 24 ? words[3] : 0;
	uint64_t hash = (a + 3 * b + 5 * c + 9 * d + size) * 0x9e3779b97f4a7c15;
	struct wt_recent *recent = &packer->recent[hash >> (64 - RECENT_BITS)];

	if (!((recent->words[0] ^ a) | (recent->words[1] ^ b) | (recent->words[2] ^ c) |
	      (recent->words[3] ^ d) | (recent->size ^ size)) &&
	    packer->stored - recent->number <= WT_RECENT)
		return WT_WORD_REPEAT + recent->number % WT_RECENT;
	if (wt_array_reserve(&packer->payloads, packer->payloads.count + sizeof(recent->words)))
		return -ENOMEM;
	*recent = (struct wt_recent){ { a, b, c, d }, size, packer->stored++ };
	memcpy(packer->payloads.items + packer->payloads.count, (uint64_t[]){ a, b, c, d },
	       sizeof(recent->words));
	packer->payloads.count += size;
	return (int)size;
}

static WT_COLD int store_first_payload(struct wt_packer *packer, const uint8_t *payload,
				       uint32_t size)
{
	packer->recent = calloc(1 << RECENT_BITS, sizeof(*packer->recent));
	return packer->recent ? store_payload(packer, payload, size) : wt_no_memory();
}

static WT_COLD int store_whole(struct wt_packer *packer, uint64_t time, uint32_t type,
			       uint32_t size, const uint8_t *payload)
{
	const struct wavetap_record header = { time, type, size };
	int err;

	err = wt_buffer_append(&packer->payloads, &header, sizeof(header));
	err = err ?: wt_buffer_append(&packer->payloads, payload, size);
	return err ?: (int)WT_WORD_ESCAPE;
}

/* Stores what a record has besides its word, and completes that from the time in it. */
static WT_INLINE int pack_extras(struct wt_packer *packer, struct wavetap_record header,
				 const uint8_t *payload, uint64_t *word)
{
	int bits;

	if (unlikely(*word >> WT_WORD_TYPE_SHIFT || header.type > WT_WORD_TYPE_MAX ||
		     header.size >= WT_WORD_REPEAT)) {
		bits = store_whole(packer, header.time, header.type, header.size, payload);
		*word = header.type = 0;
	} else if (header.size > sizeof(packer->recent->words)) {
		bits = store_payload(packer, payload, header.size);
	} else if (likely(packer->recent)) {
		bits = store_short_payload(packer, payload, header.size);
	} else {
		bits = store_first_payload(packer, payload, header.size);
	}
	*word |= (uint64_t)header.type << WT_WORD_TYPE_SHIFT | (uint64_t)bits << WT_WORD_SIZE_SHIFT;
	return MIN(bits, 0);
}

/* Packs the records that start before @stop. Positive: it met a reserved type. */
static int pack_slice(struct wt_packer *packer, const uint8_t **from, const uint8_t *stop,
		      const uint8_t *end, struct nesting *nesting)
{
	uint64_t *out = packer->words.items + packer->words.count, time = packer->time;
	ptrdiff_t top = 0, floor = 0;
	const uint8_t *at = *from;
	int result = 0;

	while (at < stop) {
		const struct wavetap_record header = load_header(at);
		const uint8_t *next = at + sizeof(header);
		uint64_t word = header.time - time;

		if (likely(!(word >> WT_WORD_TYPE_SHIFT | header.type / (WT_WORD_TYPE_MAX + 1) |
			     header.size))) {
			word |= (uint64_t)header.type << WT_WORD_TYPE_SHIFT;
		} else {
			if (WAVETAP_RECORD_SPACE(header.size) > (size_t)(end - at))
				result = wt_fail(-EBADMSG, "a record runs past its block");
			else if (header.type >= WAVETAP_TYPE_RESERVED)
				result = 1;
			else
				result = pack_extras(packer, header, next, &word);
			if (result)
				break;
			next = at + WAVETAP_RECORD_SPACE(header.size);
		}
		*out++ = word;
		time = header.time;
		follow(nesting->pushes, &top, &floor, at, header.type);
		at = next;
	}
	packer->words.count = (size_t)(out - packer->words.items);
	packer->time = time;
	nesting->top = top;
	nesting->floor = floor;
	*from = at;
	return result;
}

int wt_pack(struct wt_packer *packer, const uint8_t **at, const uint8_t *end)
{
	struct nesting nesting;
	int result = 0;

	while (!result && *at < end && !wt_packer_is_full(packer)) {
		size_t size = (size_t)(end - *at),
		       room = WT_CHUNK_RECORDS_MAX - packer->words.count;

		if (size < sizeof(struct wavetap_record))
			return wt_fail(-EBADMSG, "a record is cut short");
		/* A header that starts within this many bytes ends within the block. */
		size = MIN(size - (sizeof(struct wavetap_record) - 1),
			   MIN(room, SLICE_RECORDS) * sizeof(struct wavetap_record));
		if (wt_array_reserve(&packer->words,
				     packer->words.count +
					     howmany(size, sizeof(struct wavetap_record))))
			return -ENOMEM;
		result = pack_slice(packer, at, *at + size, end, &nesting);
		if (packer->nests && keep_open_states(packer, &nesting, end))
			return -ENOMEM;
	}
	return MIN(result, 0);
}

bool wt_packer_is_full(const struct wt_packer *packer)
{
	return packer->words.count == WT_CHUNK_RECORDS_MAX ||
	       packer->payloads.count >= PAYLOADS_FULL;
}

int wt_packer_get_context(const struct wt_packer *packer, struct wt_buffer *context)
{
	context->count = 0;
	wt_array_for_each(state, &packer->open)
		if (wt_buffer_append(context, state, WAVETAP_RECORD_SPACE(state->header.size)))
			return -ENOMEM;
	return 0;
}

void wt_packer_forget_states(struct wt_packer *packer)
{
	packer->depth = packer->open.count = 0;
}

size_t wt_packer_get_parts(const struct wt_packer *packer, struct wt_chunk *header,
			   uint8_t scratch[WT_PLANES][WT_CHUNK_RECORDS_MAX],
			   struct iovec parts[WT_PLANES + 1])
{
	size_t count = packer->words.count, part_count = 0;
	uint64_t any = wt_words_to_planes(packer->words.items, count, scratch);

	header->count = (uint32_t)count;
	header->planes = 0;
	for (unsigned int plane = 0; plane < WT_PLANES; plane++) {
		if (!(uint8_t)(any >> 8 * plane))
			continue;
		header->planes |= 1u << plane;
		parts[part_count++] = (struct iovec){ scratch[plane], count };
	}
	parts[part_count++] = (struct iovec){ packer->payloads.items, packer->payloads.count };
	return part_count;
}

void wt_packer_clear(struct wt_packer *packer)
{
	packer->words.count = packer->payloads.count = packer->stored = 0;
	free(packer->recent);
	packer->recent = NULL;
}

void wt_packer_release(struct wt_packer *packer)
{
	wt_packer_clear(packer);
	wt_array_free(&packer->words);
	wt_array_free(&packer->payloads);
	wt_array_free(&packer->open);
}
