// SPDX-License-Identifier: MIT
#include "ring/producer.h"

#include <unistd.h>

#define BLOCK_SIZE_MIN (4u << 10)
#define BLOCK_SIZE_MAX (32u << 10)
#define BLOCKS_WANTED  16
#define FRAGMENT_BYTES (WAVETAP_RECORD_MAX - sizeof(struct wavetap_fragment))

static size_t round_ring_size(size_t wanted)
{
	size_t size = WT_RING_SIZE_MIN;

	while (size < wanted && size < WT_RING_SIZE_MAX)
		size *= 2;
	return size;
}

size_t wt_ring_memory_size(size_t ring_size)
{
	return 2 * (size_t)getpagesize() + round_ring_size(ring_size);
}

void wt_producer_init(struct wt_producer *producer, void *memory, size_t ring_size,
		      enum wavetap_mode mode, enum wavetap_clock clock)
{
	uint32_t size = (uint32_t)round_ring_size(ring_size);
	uint32_t block_size = MIN(MAX(size / BLOCKS_WANTED, BLOCK_SIZE_MIN), BLOCK_SIZE_MAX);

	*producer = (struct wt_producer){ .ring = memory };
	*producer->ring = (struct wavetap_ring){
		.magic = WAVETAP_RING_MAGIC,
		.version = WAVETAP_ABI_VERSION,
		.mode = mode,
		.clock = clock,
		.block_size = block_size,
		.block_count = size / block_size,
		.reader_offset = (uint32_t)getpagesize(),
		.data_offset = 2 * (uint32_t)getpagesize(),
		.cpu = -1,
	};
}

uint32_t wt_producer_free_blocks(const struct wt_producer *producer)
{
	const struct wavetap_ring *ring = producer->ring;
	uint64_t tail, busy;

	if (ring->mode == WAVETAP_MODE_FLIGHT)
		return ring->block_count;
	/* Pairs with the store in release(): the reader is done with what we overwrite. */
	tail = __atomic_load_n(&wt_producer_reader(producer)->tail, __ATOMIC_ACQUIRE);
	busy = producer->next_number - tail / ring->block_size;
	return busy < ring->block_count ? ring->block_count - (uint32_t)busy : 0;
}

static void close_block(struct wt_producer *producer)
{
	if (!producer->block)
		return;
	producer->block->used = (uint32_t)(producer->cursor - (uint8_t *)producer->block);
	producer->block = NULL;
	producer->limit = producer->cursor;
}

static bool open_block(struct wt_producer *producer)
{
	struct wavetap_ring *ring = producer->ring;
	uint64_t number = producer->next_number;
	uint8_t *start = (uint8_t *)ring + ring->data_offset +
			 (number & (ring->block_count - 1)) * ring->block_size;
	struct wavetap_block *block = (struct wavetap_block *)start;

	close_block(producer);
	if (producer->before_block)
		producer->before_block(producer);
	if (!wt_producer_free_blocks(producer))
		return false;

	__atomic_store_n(&block->number, number, __ATOMIC_RELAXED);
	/* Pairs with the fence in copy_block(): who sees new bytes sees the new number. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	block->records = ring->records;
	block->lost = ring->lost;
	block->flags = 0;

	producer->block = block;
	producer->cursor = (uint8_t *)(block + 1);
	producer->limit = start + ring->block_size;
	producer->bias = number * ring->block_size - (uintptr_t)start;
	producer->next_number++;
	return true;
}

void wt_producer_lose(struct wt_producer *producer, uint64_t count)
{
	/* The next record then opens a block, whose header marks the place of the gap. */
	close_block(producer);
	/* Pairs with the load of lost in wt_ring_drain(). */
	__atomic_store_n(&producer->ring->lost, producer->ring->lost + count, __ATOMIC_RELEASE);
}

static bool make_room(struct wt_producer *producer, size_t size)
{
	if (wt_producer_has_room(producer, size) || open_block(producer))
		return true;
	wt_producer_lose(producer, 1);
	return false;
}

static bool write_fragments(struct wt_producer *producer, uint64_t time, uint32_t type,
			    const uint8_t *data, size_t size)
{
	struct wavetap_fragment fragment = {
		.id = producer->next_message++,
		.type = type,
		.length = (uint32_t)size,
	};

	while (fragment.offset < size) {
		size_t part = MIN(size - fragment.offset, FRAGMENT_BYTES);
		uint8_t *payload;

		if (!make_room(producer, sizeof(fragment) + part))
			return false;
		__atomic_store_n(&producer->block->flags, WAVETAP_BLOCK_FRAGMENTS,
				 __ATOMIC_RELAXED);
		payload = wt_producer_reserve(producer, time, WAVETAP_TYPE_FRAGMENT,
					      sizeof(fragment) + part);
		memcpy(mempcpy(payload, &fragment, sizeof(fragment)), data + fragment.offset, part);
		fragment.offset += (uint32_t)part;
		wt_producer_commit(producer, fragment.offset == size);
	}
	return true;
}

bool wt_producer_write(struct wt_producer *producer, uint64_t time, uint32_t type, const void *data,
		       size_t size)
{
	if (size > WAVETAP_MESSAGE_MAX || type == WAVETAP_TYPE_FRAGMENT) {
		wt_producer_lose(producer, 1);
		return false;
	}
	if (size > WAVETAP_RECORD_MAX)
		return write_fragments(producer, time, type, data, size);
	if (!make_room(producer, size))
		return false;
	wt_producer_put(producer, time, type, data, size);
	return true;
}

void wt_producer_end(struct wt_producer *producer)
{
	/* Pairs with wt_ring_has_ended(). */
	__atomic_store_n(&producer->ring->flags, WAVETAP_RING_ENDED, __ATOMIC_RELEASE);
}
