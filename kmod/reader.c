// SPDX-License-Identifier: GPL-2.0-only
/* A reader's rings: their bounds, and their place on the lanes. */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "core.h"

#define RING_SIZE_MIN  SZ_16K
#define RING_SIZE_MAX  SZ_1G
#define LATENCY_MS     100
#define LATENCY_MAX_MS (3600 * MSEC_PER_SEC)

static unsigned int max_readers = 128;
module_param(max_readers, uint, 0644);
MODULE_PARM_DESC(max_readers, "Readers of one channel");

static unsigned int max_memory_mb;
module_param(max_memory_mb, uint, 0644);
MODULE_PARM_DESC(max_memory_mb, "MiB in all rings together (0: half of the RAM)");

static atomic_long_t ring_pages;

void wt_reader_init(struct wt_reader *reader, struct wavetap_node *node)
{
	reader->node = node;
	mutex_init(&reader->ioctl_lock);
	INIT_LIST_HEAD(&reader->link);
	INIT_LIST_HEAD(&reader->request.link);
	init_completion(&reader->request.done);
	wt_waking_init(reader);
}

/* Whether user space can read the same counter, and get the same answer on every CPU. */
static bool has_counter(void)
{
#ifdef CONFIG_X86_64
	return !check_tsc_unstable();
#else
	return IS_ENABLED(CONFIG_ARM64);
#endif
}

static u32 choose_ring_size(const struct wavetap_node *node, u32 wish)
{
	if (wish)
		return roundup_pow_of_two(clamp_t(u32, wish, RING_SIZE_MIN, RING_SIZE_MAX));
	if (!(node->desc.flags & WAVETAP_CHANNEL_PER_CPU))
		return SZ_8M;
	return clamp_t(u32, rounddown_pow_of_two(SZ_128M / node->lane_count), SZ_128K, SZ_1M);
}

static void choose_settings(struct wt_reader *reader, const struct wavetap_start *wishes)
{
	const struct wavetap_node *node = reader->node;
	struct wavetap_start *settings = &reader->settings;
	u32 size = choose_ring_size(node, wishes->ring_size);

	settings->mode = wishes->mode;
	settings->clock = !node->is_user && has_counter() ? wishes->clock : WAVETAP_CLOCK_MONOTONIC;
	settings->ring_size = size;
	settings->watermark = min(wishes->watermark ?: size / 4, size / 2);
	settings->latency_ms = min_t(u32, wishes->latency_ms ?: LATENCY_MS, LATENCY_MAX_MS);
	settings->ring_count = node->lane_count;
	settings->ring_stride = WT_RING_DATA_OFFSET + PAGE_ALIGN(size);
}

static long pages_of(const struct wt_reader *reader)
{
	return (reader->settings.ring_stride >> PAGE_SHIFT) * reader->settings.ring_count;
}

static int allocate_rings(struct wt_reader *reader)
{
	long megabytes = READ_ONCE(max_memory_mb);
	long limit = megabytes ? megabytes << (20 - PAGE_SHIFT) : totalram_pages() / 2;
	bool is_per_cpu = reader->node->desc.flags & WAVETAP_CHANNEL_PER_CPU;
	int err = 0;

	if (atomic_long_add_return(pages_of(reader), &ring_pages) > limit)
		return -ENOMEM;
	reader->rings =
		kvcalloc(reader->settings.ring_count, sizeof(*reader->rings), GFP_KERNEL_ACCOUNT);
	if (!reader->rings)
		return -ENOMEM;
	for (int i = 0; !err && i < reader->settings.ring_count; i++)
		err = wt_ring_init(&reader->rings[i], reader, is_per_cpu ? i : -1);
	return err;
}

static int enlist(struct wt_reader *reader)
{
	struct wavetap_node *node = reader->node;
	struct list_head *other;
	unsigned int count = 0;
	struct wt_ring *ring;

	list_for_each(other, &node->readers)
		count++;
	if (count >= READ_ONCE(max_readers))
		return -EUSERS;
	wt_for_each_ring(ring, reader)
		ring->writer.shared->definitions = node->definitions_size;
	list_add_tail(&reader->link, &node->readers);
	return 0;
}

/* Whatever the result, wt_reader_free_rings() undoes this. */
int wt_reader_make_rings(struct wt_reader *reader, const struct wavetap_start *wishes)
{
	int err;

	choose_settings(reader, wishes);
	err = allocate_rings(reader);
	if (err)
		return err;
	mutex_lock(&reader->node->lock);
	err = enlist(reader);
	mutex_unlock(&reader->node->lock);
	return err;
}

u64 wt_reader_lost(const struct wt_reader *reader)
{
	const struct wt_ring *ring;
	u64 lost = 0;

	wt_for_each_ring(ring, reader)
		lost += wt_ring_missed(ring);
	return lost;
}

/* The reader must be detached. */
void wt_reader_free_rings(struct wt_reader *reader)
{
	struct wt_ring *ring;

	mutex_lock(&reader->node->lock);
	if (reader->is_mappable)
		reader->node->past_lost += wt_reader_lost(reader);
	list_del_init(&reader->link);
	reader->has_ended = false;
	mutex_unlock(&reader->node->lock);

	wt_waking_cancel(reader);
	if (reader->rings)
		wt_for_each_ring(ring, reader)
			vfree(ring->writer.shared);
	kvfree(reader->rings);
	reader->rings = NULL;
	atomic_long_sub(pages_of(reader), &ring_pages);
	reader->settings = (struct wavetap_start){};
}

/* Lanes. All of this runs under node->lock. */

void wt_reader_attach(struct wt_reader *reader)
{
	struct wavetap_node *node = reader->node;

	for (unsigned int i = 0; i < node->lane_count; i++) {
		reader->rings[i].sample_debt = 0;
		reader->rings[i].message = 0;
		hlist_add_head_rcu(&reader->rings[i].writer.link, &node->lanes[i].writers);
	}
	reader->is_attached = true;
}

/* If this gives true, writers must be waited for before the rings are touched again. */
bool wt_reader_detach(struct wt_reader *reader)
{
	struct wt_ring *ring;

	if (!reader->is_attached)
		return false;
	wt_for_each_ring(ring, reader)
		hlist_del_rcu(&ring->writer.link);
	reader->is_attached = false;
	return true;
}

void wt_reader_end(struct wt_reader *reader)
{
	struct wt_ring *ring;

	/* Pairs with the reader's load of flags before its last drain: wt_ring_has_ended(). */
	wt_for_each_ring(ring, reader)
		smp_store_release(&ring->writer.shared->flags, WAVETAP_RING_ENDED);
	wake_up_interruptible_poll(&reader->wait, EPOLLHUP);
}
