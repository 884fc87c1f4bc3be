// SPDX-License-Identifier: GPL-2.0-only
/*
 * One ring's memory and blocks.
 *
 * Only one page is the reader's to write. That decides whether there is room and
 * whether to wake, and never where a byte goes. The partners of the barriers here
 * are named as in the library's reader, lib/ring/reader.c.
 */
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "core.h"

#define BLOCKS_WANTED 16

int wt_ring_init(struct wt_ring *ring, struct wt_reader *reader, int cpu)
{
	const struct wavetap_start *settings = &reader->settings;
	u32 block_size = clamp_t(u32, settings->ring_size / BLOCKS_WANTED, SZ_4K, SZ_32K);
	struct wavetap_ring *shared;

	shared = __vmalloc(settings->ring_stride,
			   GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
	if (!shared)
		return -ENOMEM;
	shared->magic = WAVETAP_RING_MAGIC;
	shared->version = WAVETAP_ABI_VERSION;
	shared->mode = settings->mode;
	shared->clock = settings->clock;
	shared->block_size = block_size;
	shared->block_count = settings->ring_size / block_size;
	shared->reader_offset = WT_RING_READER_OFFSET;
	shared->data_offset = WT_RING_DATA_OFFSET;
	shared->cpu = cpu;
	ring->writer.shared = shared;
	ring->writer.is_plain = settings->clock == WAVETAP_CLOCK_COUNTER &&
				!(reader->node->desc.flags & WAVETAP_CHANNEL_SAMPLED);
	ring->reader = reader;
	return 0;
}

u64 wt_ring_head(const struct wt_ring *ring)
{
	return READ_ONCE(ring->writer.shared->head);
}

static const struct wavetap_ring_reader *reader_page(const struct wt_ring *ring)
{
	return (void *)ring->writer.shared + WT_RING_READER_OFFSET;
}

u64 wt_ring_tail(const struct wt_ring *ring)
{
	/* Pairs with the store of tail in release(): the reader is done with what we overwrite. */
	return smp_load_acquire(&reader_page(ring)->tail);
}

u64 wt_ring_missed(const struct wt_ring *ring)
{
	return READ_ONCE(ring->writer.shared->lost) + READ_ONCE(ring->writer.shared->refused);
}

/* Whether the reader has yet to see records, or losses, that have waited long enough. */
bool wt_ring_is_overdue(const struct wt_ring *ring)
{
	return wt_ring_tail(ring) < READ_ONCE(ring->overdue_head) ||
	       READ_ONCE(reader_page(ring)->missed) < READ_ONCE(ring->overdue_missed);
}

u64 wt_ring_unread(const struct wt_ring *ring)
{
	u64 tail = wt_ring_tail(ring), head = wt_ring_head(ring);

	return head > tail ? head - tail : 0;
}

u32 wt_ring_free_blocks(const struct wt_ring *ring)
{
	const struct wavetap_ring *shared = ring->writer.shared;
	u64 busy;

	if (shared->mode == WAVETAP_MODE_FLIGHT)
		return shared->block_count;
	busy = wt_ring_tail(ring) >> ilog2(shared->block_size);
	busy = READ_ONCE(ring->next_number) - busy;
	return busy < shared->block_count ? shared->block_count - busy : 0;
}

static void close_block(struct wt_ring *ring)
{
	if (!ring->block)
		return;
	ring->block->used = ring->writer.cursor - (u8 *)ring->block;
	ring->block = NULL;
	ring->writer.limit = ring->writer.cursor;
}

static void open_block(struct wt_ring *ring)
{
	struct wavetap_writer *writer = &ring->writer;
	struct wavetap_ring *shared = writer->shared;
	u64 number = ring->next_number;
	u8 *start = (u8 *)shared + WT_RING_DATA_OFFSET +
		    (number & (shared->block_count - 1)) * shared->block_size;
	struct wavetap_block *block = (struct wavetap_block *)start;

	WRITE_ONCE(block->number, number);
	/* Pairs with a flight reader's fence in copy_block(): new bytes imply the new number. */
	smp_wmb();
	block->records = shared->records;
	block->lost = shared->lost;
	block->flags = 0;

	ring->block = block;
	writer->cursor = (u8 *)(block + 1);
	writer->limit = start + shared->block_size;
	writer->bias = number * shared->block_size - (uintptr_t)start;
	WRITE_ONCE(ring->next_number, number + 1);
}

void wt_ring_lose(struct wt_ring *ring, u64 count)
{
	struct wavetap_ring *shared = ring->writer.shared;

	/* The next record then opens a block, whose header marks the place of the gap. */
	close_block(ring);
	/* Pairs with the load of lost in wt_ring_drain(), which comes before that of head. */
	smp_store_release(&shared->lost, shared->lost + count);
	if (!READ_ONCE(ring->writer.wake_at))
		wavetap_nudge(&ring->writer);
}

/* For an NMI. A write to this ring may be in progress, here or on another CPU. */
void wt_ring_refuse(struct wt_ring *ring, u64 count)
{
	atomic64_add(count, (atomic64_t *)&ring->writer.shared->refused);
	irq_work_queue(&ring->reader->nudge);
}

/* False: the record was dropped and counted. */
bool wt_ring_make_room(struct wt_ring *ring, size_t size)
{
	if (wavetap_has_room(&ring->writer, size))
		return true;
	if (!wt_ring_free_blocks(ring)) {
		wt_ring_lose(ring, 1);
		return false;
	}
	close_block(ring);
	open_block(ring);
	return true;
}
