/* SPDX-License-Identifier: MIT */
/*
 * Reading a ring, whoever writes it.
 *
 * The layout, the positions and all fragments are checked, so a ring that
 * holds garbage gives an error. The sizes of plain records are not, because
 * that would take a second pass over them: a caller that does not trust the
 * producer checks them as it walks.
 */
#ifndef WT_RING_READER_H
#define WT_RING_READER_H

#include <wavetap/uapi.h>

#include "util/array.h"

/* Gets the records from @begin to @end, after @lost missing ones. A failure stops the drain. */
typedef int wt_ring_consumer(void *context, uint64_t lost, const struct wavetap_record *begin,
			     const struct wavetap_record *end);

struct wt_ring_reader {
	const struct wavetap_ring *ring;
	struct wavetap_ring_reader *shared;
	const uint8_t *data;
	uint32_t block_size, block_count, mode; /* our own copies, which cannot change */

	uint64_t position;
	uint64_t lost;	  /* of the producer's count, how much has been seen */
	uint64_t refused; /* likewise */
	uint64_t records; /* flight mode: likewise */
	uint64_t untold;  /* losses that the consumer has not heard of */

	uint8_t *copy;			  /* flight mode: the block being read */
	struct wavetap_fragment expected; /* the next one of the message; length 0: none */
	struct wt_buffer message;
};

/* @memory is the ring's @size bytes. @shared is its reader page, writable, or NULL if it is there. */
int wt_ring_reader_init(struct wt_ring_reader *reader, void *memory, size_t size,
			struct wavetap_ring_reader *shared);
void wt_ring_reader_release(struct wt_ring_reader *reader);

/*
 * Hands over everything written before the call, with messages reassembled.
 * What the consumer has been given counts as read, even if it then fails.
 */
int wt_ring_drain(struct wt_ring_reader *reader, wt_ring_consumer *consumer, void *context);

/* If true, the next drain is the last that gives anything. */
static inline bool wt_ring_has_ended(const struct wt_ring_reader *reader)
{
	/* Pairs with wt_producer_end(), or the kernel's wt_reader_end(). */
	return __atomic_load_n(&reader->ring->flags, __ATOMIC_ACQUIRE) & WAVETAP_RING_ENDED;
}

#endif
