// SPDX-License-Identifier: GPL-2.0-only
/* Writing to every ring of a lane: all the cases that wavetap_write() does not do inline. */
#include <linux/sched.h>
#include <linux/timekeeping.h>

#include "core.h"

#define FRAGMENT_BYTES (WAVETAP_RECORD_MAX - sizeof(struct wavetap_fragment))

#define for_each_lane_ring(ring, lane) \
	hlist_for_each_entry_rcu(ring, &(lane)->writers, writer.link, irqs_disabled())

/* A message's time in each clock, read at most once so that all readers agree. */
struct moment {
	u64 in[WAVETAP_CLOCK_COUNTER + 1];
};

static u64 time_for(const struct wt_ring *ring, struct moment *moment)
{
	u32 clock = ring->writer.shared->clock;

	if (!moment->in[clock])
		moment->in[clock] = clock == WAVETAP_CLOCK_COUNTER ? wavetap_counter() :
								     ktime_get_mono_fast_ns();
	return moment->in[clock];
}

/* A reader that asks for r of the channel's R samples a second takes r of every R. */
static bool wants_sample(struct wt_ring *ring)
{
	s32 price = READ_ONCE(ring->reader->node->rate_hz);
	s32 income = ring->reader->settings.rate_hz;
	bool is_due = ring->sample_debt <= 0;

	if (income >= price)
		return true;
	ring->sample_debt += (is_due ? price : 0) - income;
	return is_due;
}

/* Makes room for a record and gives its time, or 0 if the ring skips or drops it. */
u64 wavetap_admit(struct wavetap_writer *writer, u64 counter, size_t size)
{
	struct wt_ring *ring = container_of(writer, struct wt_ring, writer);

	if (!wants_sample(ring) || !wt_ring_make_room(ring, size))
		return 0;
	return writer->shared->clock == WAVETAP_CLOCK_COUNTER ? counter : ktime_get_mono_fast_ns();
}
EXPORT_SYMBOL_GPL(wavetap_admit);

static void write_record(struct wavetap_channel *channel, struct moment *moment, u32 type,
			 const void *data, size_t size)
{
	struct wavetap_lane *lane;
	struct wt_ring *ring;
	unsigned long flags;

	local_irq_save(flags);
	lane = wavetap_count(channel, size);
	for_each_lane_ring(ring, lane)
		if (wants_sample(ring) && wt_ring_make_room(ring, size))
			wavetap_put(&ring->writer, time_for(ring, moment), type, data, size);
	local_irq_restore(flags);
}

static bool put_fragment(struct wt_ring *ring, u64 time, const struct wavetap_fragment *fragment,
			 const u8 *data, size_t part)
{
	struct wavetap_fragment *payload;

	if (!wt_ring_make_room(ring, sizeof(*fragment) + part))
		return false;
	WRITE_ONCE(ring->block->flags, WAVETAP_BLOCK_FRAGMENTS);
	payload = wavetap_reserve(&ring->writer, time, WAVETAP_TYPE_FRAGMENT,
				  sizeof(*fragment) + part);
	*payload = *fragment;
	memcpy(payload + 1, data + fragment->offset, part);
	wavetap_commit(&ring->writer, ring->writer.cursor,
		       fragment->offset + part == fragment->length);
	return true;
}

/* Interrupts are off for one fragment at a time. A reader that comes midway takes none. */
static void write_fragments(struct wavetap_channel *channel, struct moment *moment, u32 type,
			    const u8 *data, size_t size, bool may_sleep)
{
	u64 message = ++channel->node->messages;
	struct wavetap_fragment fragment = { .id = message, .type = type, .length = size };
	struct wavetap_lane *lane = channel->lanes;

	for (; fragment.offset < size; fragment.offset += FRAGMENT_BYTES) {
		size_t part = min_t(size_t, size - fragment.offset, FRAGMENT_BYTES);
		struct wt_ring *ring;
		unsigned long flags;

		local_irq_save(flags);
		if (!fragment.offset)
			wavetap_count(channel, size);
		for_each_lane_ring(ring, lane) {
			if (!fragment.offset && wants_sample(ring))
				ring->message = message;
			if (ring->message == message &&
			    !put_fragment(ring, time_for(ring, moment), &fragment, data, part))
				ring->message = 0;
		}
		local_irq_restore(flags);
		if (may_sleep)
			cond_resched();
	}
}

/* @time is CLOCK_MONOTONIC, or 0 for now. */
void wt_write(struct wavetap_channel *channel, u64 time, u32 type, const void *data, size_t size,
	      bool may_sleep)
{
	/* On a per-CPU channel, an interrupt's records would come between the fragments. */
	size_t limit = channel->lane_mask ? WAVETAP_RECORD_MAX : WAVETAP_MESSAGE_MAX;
	struct moment moment = { .in[WAVETAP_CLOCK_MONOTONIC] = time };

	if (size > limit || type >= WAVETAP_TYPE_RESERVED || in_nmi())
		wavetap_lose(channel, 1);
	else if (size > WAVETAP_RECORD_MAX)
		write_fragments(channel, &moment, type, data, size, may_sleep);
	else
		write_record(channel, &moment, type, data, size);
}

void wavetap_write_slow(struct wavetap_channel *channel, u32 type, const void *data, size_t size)
{
	wt_write(channel, 0, type, data, size, false);
}
EXPORT_SYMBOL_GPL(wavetap_write_slow);

void wavetap_lose(struct wavetap_channel *channel, u64 count)
{
	struct wavetap_lane *lane;
	struct wt_ring *ring;
	unsigned long flags;

	if (!count)
		return;
	local_irq_save(flags);
	lane = wavetap_this_lane(channel);
	if (in_nmi()) {
		atomic64_add(count, &channel->node->refused);
		for_each_lane_ring(ring, lane)
			wt_ring_refuse(ring, count);
	} else {
		lane->records += count;
		for_each_lane_ring(ring, lane)
			wt_ring_lose(ring, count);
	}
	local_irq_restore(flags);
}
EXPORT_SYMBOL_GPL(wavetap_lose);
