/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Providing channels from a kernel driver.
 *
 * Without CONFIG_WAVETAP every call here is a stub: registering succeeds, no
 * operation is ever called, and writing costs nothing.
 */
#ifndef _WAVETAP_DRIVER_H
#define _WAVETAP_DRIVER_H

#include <linux/irqflags.h>
#include <linux/preempt.h>
#include <linux/rculist.h>
#include <linux/smp.h>
#include <linux/string.h>
#include <linux/timex.h>

#include <wavetap/uapi.h>

struct wavetap_device;
struct wavetap_channel;

/**
 * struct wavetap_ops - what readers ask of a channel's provider
 * @start: a first reader has come. After a failure the channel is still stopped.
 * @stop: the last reader has left. The channel counts as stopped, whatever the result.
 * @flush: write all that is held back. With -ETIMEDOUT, @owed may say how many bytes remain.
 * @set_rate: the fastest rate that a reader of a sampled channel asks for has changed.
 *
 * Each is optional, may sleep, and returns 0 or a negative errno; for one that
 * means "try again after a signal" the reader gets -EIO. A channel runs one at a
 * time, and what it writes meanwhile reaches the reader that asked.
 */
struct wavetap_ops {
	int (*start)(struct wavetap_channel *channel, u32 rate_hz);
	int (*stop)(struct wavetap_channel *channel);
	int (*flush)(struct wavetap_channel *channel, u32 timeout_ms, u64 *owed);
	int (*set_rate)(struct wavetap_channel *channel, u32 rate_hz);
};

/**
 * struct wavetap_channel - a channel, in its provider's memory
 * @desc: what it is
 * @ops: its operations
 * @declarations: its records, if the format is WAVETAP_FORMAT_DECLARED
 * @declaration_count: how many those are
 */
struct wavetap_channel {
	struct wavetap_channel_desc desc;
	const struct wavetap_ops *ops;
	const struct wavetap_declaration *declarations;
	unsigned int declaration_count;

	/* private: */
	unsigned int lane_mask; /* turns a CPU's number into an index of lanes */
	struct wavetap_lane *lanes;
	struct wavetap_node *node;
};

#if IS_ENABLED(CONFIG_WAVETAP)

/**
 * wavetap_register() - publish a device and its channels
 * @name: of the device
 * @channels: they must stay until wavetap_unregister() returns
 * @count: at most WAVETAP_CHANNELS_MAX
 *
 * Operations may be called before this returns, but not if it fails.
 *
 * Return: the device, or an ERR_PTR: -EEXIST if the name is taken, -EINVAL, -ENOMEM.
 */
struct wavetap_device *wavetap_register(const char *name, struct wavetap_channel *channels,
					unsigned int count);

/**
 * wavetap_unregister() - take a device away
 * @device: or NULL
 *
 * Waits for operations in progress and stops running channels, but never waits
 * for a reader. Nothing may write to a channel once it has been stopped for this.
 */
void wavetap_unregister(struct wavetap_device *device);

/**
 * wavetap_define() - add to what present and future readers know about a channel
 * @channel: registered
 * @type: enum wavetap_definition_type, or one of the format's
 * @data: the definition
 * @size: its bytes
 *
 * Context: may sleep.
 * Return: 0, -ENOSPC past WAVETAP_DEFINITIONS_MAX, or -ENOMEM.
 */
int wavetap_define(struct wavetap_channel *channel, u32 type, const void *data, size_t size);

/**
 * wavetap_lose() - tell every reader that records went missing at this place
 * @channel: registered
 * @count: how many
 *
 * Context: as for wavetap_write().
 */
void wavetap_lose(struct wavetap_channel *channel, u64 count);

/* From here to wavetap_write() all is private. */

/* The writing side of one reader's ring. */
struct wavetap_writer {
	u8 *cursor, *limit; /* the room left in the open block */
	u64 bias;	    /* turns an address in that block into a position */
	u64 wake_at;	    /* the position at which to call wavetap_nudge() */
	struct wavetap_ring *shared;
	struct hlist_node link; /* in its lane, while the reader is attached */
	bool is_plain;		/* it takes every record, timed by the counter */
};

/* The rings that one CPU writes, or all rings of an ordered channel. */
struct wavetap_lane {
	u64 records, bytes;
	struct hlist_head writers;
} ____cacheline_aligned;

u64 wavetap_admit(struct wavetap_writer *writer, u64 counter, size_t size);
void wavetap_write_slow(struct wavetap_channel *channel, u32 type, const void *data, size_t size);
void wavetap_nudge(struct wavetap_writer *writer);

static __always_inline u64 wavetap_counter(void)
{
#ifdef CONFIG_X86_64
	/* Ordered, or a lock's next holder could read an earlier time than its last. */
	return rdtsc_ordered();
#else
	return get_cycles();
#endif
}

static __always_inline struct wavetap_lane *wavetap_this_lane(struct wavetap_channel *channel)
{
	return &channel->lanes[smp_processor_id() & channel->lane_mask];
}

static __always_inline struct wavetap_lane *wavetap_count(struct wavetap_channel *channel,
							  size_t size)
{
	struct wavetap_lane *lane = wavetap_this_lane(channel);

	lane->records++;
	lane->bytes += size;
	return lane;
}

static __always_inline bool wavetap_has_room(const struct wavetap_writer *writer, size_t size)
{
	return (uintptr_t)writer->cursor + WAVETAP_RECORD_SPACE(size) <= (uintptr_t)writer->limit;
}

/* Starts a record for which there is room, and returns the place of its payload. */
static __always_inline void *wavetap_reserve(struct wavetap_writer *writer, u64 time, u32 type,
					     size_t size)
{
	struct wavetap_record *record = (struct wavetap_record *)writer->cursor;

	writer->cursor += WAVETAP_RECORD_SPACE(size);
	if (size % 8)
		((u64 *)writer->cursor)[-1] = 0;
	*record = (struct wavetap_record){ .time = time, .type = type, .size = size };
	return record + 1;
}

/* Publishes what was reserved up to @end, which completes @messages messages. */
static __always_inline void wavetap_commit(struct wavetap_writer *writer, const void *end,
					   unsigned int messages)
{
	struct wavetap_ring *shared = writer->shared;
	u64 head = (uintptr_t)end + writer->bias;

	shared->records += messages;
	/* Pairs with the reader's load of head, as in the library's wt_ring_drain(). */
	smp_store_release(&shared->head, head);
	if (unlikely(head >= READ_ONCE(writer->wake_at)))
		wavetap_nudge(writer);
}

static __always_inline void wavetap_put(struct wavetap_writer *writer, u64 time, u32 type,
					const void *data, size_t size)
{
	u8 *payload = wavetap_reserve(writer, time, type, size);

	memcpy(payload, data, size);
	wavetap_commit(writer, payload + ALIGN(size, 8), 1);
}

/**
 * wavetap_write() - give a record to every reader
 * @channel: registered
 * @type: below WAVETAP_TYPE_RESERVED
 * @data: the payload. Readers see every byte, so it must have no holes and no kernel address.
 * @size: at most WAVETAP_RECORD_MAX on a per-CPU channel, and WAVETAP_MESSAGE_MAX on an
 *        ordered one. What is larger, or finds a ring full, is counted as lost.
 *
 * Context: any. The provider of an ordered channel serialises its writes. An NMI may have
 * interrupted another write, so its record is only counted, as refused.
 */
static __always_inline void wavetap_write(struct wavetap_channel *channel, u32 type,
					  const void *data, size_t size)
{
	struct wavetap_writer *writer;
	struct wavetap_lane *lane;
	unsigned long flags;
	u64 counter;

	if (unlikely(size > WAVETAP_RECORD_MAX || type >= WAVETAP_TYPE_RESERVED || in_nmi())) {
		wavetap_write_slow(channel, type, data, size);
		return;
	}
	/* This is also the RCU read-side section. */
	local_irq_save(flags);
	lane = wavetap_count(channel, size);
	counter = wavetap_counter();
	hlist_for_each_entry_rcu(writer, &lane->writers, link, irqs_disabled()) {
		u64 time = counter;

		if (unlikely(!writer->is_plain || !wavetap_has_room(writer, size))) {
			time = wavetap_admit(writer, counter, size);
			if (!time)
				continue;
		}
		wavetap_put(writer, time, type, data, size);
	}
	local_irq_restore(flags);
}

#else /* CONFIG_WAVETAP */

static inline struct wavetap_device *
wavetap_register(const char *name, struct wavetap_channel *channels, unsigned int count)
{
	return NULL;
}

static inline void wavetap_unregister(struct wavetap_device *device)
{
}

static inline int wavetap_define(struct wavetap_channel *channel, u32 type, const void *data,
				 size_t size)
{
	return 0;
}

static inline void wavetap_lose(struct wavetap_channel *channel, u64 count)
{
}

static inline void wavetap_write(struct wavetap_channel *channel, u32 type, const void *data,
				 size_t size)
{
}

#endif /* CONFIG_WAVETAP */

#endif /* _WAVETAP_DRIVER_H */
