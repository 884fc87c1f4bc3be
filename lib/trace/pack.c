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
/* An export in time order holds a chunk of every stream. */
#define PAYLOADS_FULL (64u << 10)

#define PREFETCH_DISTANCE 1024

/* A payload of up to this many words is looked for among the recent ones. */
#define SHORT_WORDS 4
#define SHORT_MAX   (SHORT_WORDS * sizeof(uint64_t))

struct wt_recent {
	uint64_t words[SHORT_WORDS];
	uint32_t size, number;
};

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

/* Takes the payload of @count words at *@at, and returns the word's size bits. */
static WT_INLINE uint32_t take_words(struct wt_packer *packer, const uint8_t **at, uint32_t size,
				     size_t count)
{
	const volatile uint64_t *payload = (const volatile uint64_t *)*at;
	uint64_t words[SHORT_WORDS], sum = size, difference;
	struct wt_recent *recent;

	*at += count * sizeof(*words);
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		words[i] = payload[i];
		sum = 3 * sum + words[i];
	}
	recent = &packer->recent[sum * 0x9e3779b97f4a7c15 >> (64 - RECENT_BITS)];
	difference = recent->size ^ size;
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		difference |= recent->words[i] ^ words[i];
	if (likely(!difference && packer->stored - recent->number <= WT_RECENT))
		return WT_WORD_REPEAT + recent->number % WT_RECENT;
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		recent->words[i] = words[i];
		memcpy(packer->payloads.items + packer->payloads.count + i * sizeof(*words),
		       &recent->words[i], sizeof(*words));
	}
	recent->size = size;
	recent->number = packer->stored++;
	packer->payloads.count += size;
	return size;
}

/* These branches are predicted, and so the next record need not wait for this one's size. */
static WT_INLINE uint32_t take_short_payload(struct wt_packer *packer, const uint8_t **at,
					     uint32_t size)
{
	if (size <= 16)
		return size <= 8 ? take_words(packer, at, size, 1) :
				   take_words(packer, at, size, 2);
	return size <= 24 ? take_words(packer, at, size, 3) : take_words(packer, at, size, 4);
}

static WT_INLINE bool fits_a_word(uint64_t elapsed, uint32_t type)
{
	return !(elapsed >> WT_WORD_TYPE_SHIFT | type / (WT_WORD_TYPE_MAX + 1));
}

static WT_INLINE uint64_t word_of(uint64_t elapsed, uint32_t type, uint32_t size_bits)
{
	return elapsed | (uint64_t)type << WT_WORD_TYPE_SHIFT |
	       (uint64_t)size_bits << WT_WORD_SIZE_SHIFT;
}

/* Makes sure that the short payloads in the @size bytes to come can be stored with no check. */
static int prepare_for_payloads(struct wt_packer *packer, size_t size)
{
	packer->recent = packer->recent ?: calloc(1 << RECENT_BITS, sizeof(*packer->recent));
	if (!packer->recent)
		return wt_no_memory();
	return wt_array_reserve(&packer->payloads, packer->payloads.count + size + SHORT_MAX);
}

/* Makes the @word of any record, and stores its payload. Positive: its type is reserved. */
static __attribute__((noinline)) int pack_any(struct wt_packer *packer,
					      struct wavetap_record header, const uint8_t *at,
					      const uint8_t *end, uint64_t *word)
{
	uint64_t elapsed = header.time - packer->time;
	int err = 0;

	if (WAVETAP_RECORD_SPACE(header.size) > (size_t)(end - at))
		return wt_fail(-EBADMSG, "a record runs past its block");
	if (header.type >= WAVETAP_TYPE_RESERVED)
		return 1;
	if (fits_a_word(elapsed, header.type) && header.size < WT_WORD_REPEAT) {
		*word = word_of(elapsed, header.type, header.size);
		packer->stored++;
	} else {
		*word = word_of(0, 0, WT_WORD_ESCAPE);
		err = wt_buffer_append(&packer->payloads, &header, sizeof(header));
	}
	err = err ?: wt_buffer_append(&packer->payloads, at + sizeof(header), header.size);
	return err ?: prepare_for_payloads(packer, MIN((size_t)(end - at), SLICE_SIZE));
}

/*
 * Packs the records that start before @stop. Unless the chunk @has_payloads, it
 * stops after the first that has one. Positive: it met a reserved type.
 */
static WT_INLINE int pack_slice(struct wt_packer *packer, const uint8_t **from, const uint8_t *stop,
				const uint8_t *end, struct nesting *nesting, bool has_payloads)
{
	uint64_t *out = packer->words.items + packer->words.count, time = packer->time;
	ptrdiff_t top = 0, floor = 0;
	const uint8_t *at = *from;
	int result = 0;

	while (at < stop) {
		const struct wavetap_record header = load_header(at);
		const uint64_t elapsed = header.time - time;
		const bool fits = fits_a_word(elapsed, header.type);
		const uint8_t *next = at + sizeof(header);

		__builtin_prefetch(at + PREFETCH_DISTANCE);
		if (likely(fits) && !header.size) {
			*out = word_of(elapsed, header.type, 0);
		} else if (has_payloads && likely(fits && header.size <= SHORT_MAX &&
						  (size_t)(end - next) >= SHORT_MAX)) {
			*out = word_of(elapsed, header.type,
				       take_short_payload(packer, &next, header.size));
		} else {
			packer->time = time;
			result = pack_any(packer, header, at, end, out);
			if (result)
				break;
			next = at + WAVETAP_RECORD_SPACE(header.size);
			stop = has_payloads ? stop : next;
		}
		out++;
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
		if (!packer->recent)
			result = pack_slice(packer, at, *at + size, end, &nesting, false);
		else if (!prepare_for_payloads(packer, size))
			result = pack_slice(packer, at, *at + size, end, &nesting, true);
		else
			return -ENOMEM;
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
