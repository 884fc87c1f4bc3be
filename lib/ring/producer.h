/* SPDX-License-Identifier: MIT */
/* Writing a ring from user space. This needs libc alone, and may run in a signal handler. */
#ifndef WT_RING_PRODUCER_H
#define WT_RING_PRODUCER_H

#include <wavetap/uapi.h>

#include "util/util.h"

#define WT_RING_SIZE_MIN (16u << 10)
#define WT_RING_SIZE_MAX (1u << 30)

/* One thread at a time may use a producer. */
struct wt_producer {
	uint8_t *cursor, *limit; /* the room left in the open block */
	uint64_t bias;		 /* turns an address in that block into a position */
	struct wavetap_ring *ring;

	struct wavetap_block *block; /* the open one, or NULL */
	uint64_t next_number;
	uint32_t next_message;
	/* Optional. Runs before each new block, and may wait until there is room for it. */
	void (*before_block)(struct wt_producer *producer);
};

/* The bytes of memory for a ring with at least @ring_size bytes of blocks, within the limits. */
size_t wt_ring_memory_size(size_t ring_size);

/* Lays a ring out in zeroed, page-aligned @memory of wt_ring_memory_size(@ring_size) bytes. */
void wt_producer_init(struct wt_producer *producer, void *memory, size_t ring_size,
		      enum wavetap_mode mode, enum wavetap_clock clock);

static inline struct wavetap_ring_reader *wt_producer_reader(const struct wt_producer *producer)
{
	return (void *)((uint8_t *)producer->ring + producer->ring->reader_offset);
}

/* How many blocks could be opened before the reader gives one back. */
uint32_t wt_producer_free_blocks(const struct wt_producer *producer);

/* Writes a message of any size, in fragments if need be. False: it was dropped and counted. */
bool wt_producer_write(struct wt_producer *producer, uint64_t time, uint32_t type, const void *data,
		       size_t size);

/* Counts records that went missing at this place. */
void wt_producer_lose(struct wt_producer *producer, uint64_t count);

/* Says that nothing more will be written. */
void wt_producer_end(struct wt_producer *producer);

static WT_INLINE bool wt_producer_has_room(const struct wt_producer *producer, size_t size)
{
	return (size_t)(producer->limit - producer->cursor) >= WAVETAP_RECORD_SPACE(size);
}

/* Starts a record for which there is room, and returns the place of its payload. */
static WT_INLINE void *wt_producer_reserve(struct wt_producer *producer, uint64_t time,
					   uint32_t type, size_t size)
{
	struct wavetap_record *record = (struct wavetap_record *)producer->cursor;

	producer->cursor += WAVETAP_RECORD_SPACE(size);
	if (size % 8)
		memset(producer->cursor - 8, 0, 8);
	*record = (struct wavetap_record){ .time = time, .type = type, .size = (uint32_t)size };
	return record + 1;
}

/* Publishes what was reserved, which completes @messages messages. */
static WT_INLINE void wt_producer_commit(struct wt_producer *producer, unsigned int messages)
{
	struct wavetap_ring *ring = producer->ring;

	__atomic_store_n(&ring->records, ring->records + messages, __ATOMIC_RELAXED);
	/* Pairs with the load of head in wt_ring_drain(). */
	__atomic_store_n(&ring->head, (uintptr_t)producer->cursor + producer->bias,
			 __ATOMIC_RELEASE);
}

/*
 * A short payload has most often just been filled in, member by member. The wide
 * loads of memcpy() would have to wait until those stores have reached the cache.
 */
static WT_INLINE void wt_producer_copy(void *payload, const void *data, size_t size)
{
	volatile uint32_t *words = payload; /* or the compiler would call memcpy() after all */

	if (__builtin_constant_p(size) || size > 8 * sizeof(*words) || size % sizeof(*words))
		memcpy(payload, data, size);
	else
		for (size_t i = 0; i < size / sizeof(*words); i++)
			words[i] = wt_load32((const uint8_t *)data + i * sizeof(*words));
}

/* The fast case of wt_producer_write(), for a record that is known to have room. */
static WT_INLINE void wt_producer_put(struct wt_producer *producer, uint64_t time, uint32_t type,
				      const void *data, size_t size)
{
	void *payload = wt_producer_reserve(producer, time, type, size);

	if (size)
		wt_producer_copy(payload, data, size);
	wt_producer_commit(producer, 1);
}

#endif
