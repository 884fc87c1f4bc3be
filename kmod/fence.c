// SPDX-License-Identifier: GPL-2.0-only
/*
 * Channel "fence": the life of every dma_fence.
 *
 * Probes run in any context, often under the fence's lock. They only read its
 * members: dma_fence's helpers may lock, signal, or evict a process's queues.
 */
#include <linux/dma-fence.h>
#include <linux/pid.h>
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/siphash.h>

#include "features.h"
#include "taps.h"

#ifndef HAVE_DMA_FENCE_NAMES
#define dma_fence_driver_name(fence)   ((fence)->ops->get_driver_name(fence))
#define dma_fence_timeline_name(fence) ((fence)->ops->get_timeline_name(fence))
#endif

/* Only its address identifies a fence, and a keyed hash keeps that from readers. */
static siphash_key_t id_key;
static DEFINE_RAW_SPINLOCK(order_lock);

void wt_fence_tap_init(void)
{
	get_random_bytes(&id_key, sizeof(id_key));
}

static void describe(struct wavetap_fence *record, const struct dma_fence *fence)
{
	record->id = siphash_1u64((uintptr_t)fence, &id_key);
	record->context = fence->context;
	record->seqno = fence->seqno;
	record->error = fence->error;
	if (test_bit(DMA_FENCE_FLAG_SIGNALED_BIT, &fence->flags))
		record->flags |= WAVETAP_FENCE_IS_SIGNALED;
	if (!in_task())
		return;
	record->flags |= WAVETAP_FENCE_IN_TASK;
	if (current->flags & PF_KTHREAD)
		record->flags |= WAVETAP_FENCE_IN_KTHREAD;
	record->pid = task_tgid_nr(current);
	record->tid = task_pid_nr(current);
	strscpy_pad(record->comm, current->comm, sizeof(record->comm));
}

static __always_inline void write_record(const struct wt_probe *probe, const void *record,
					 size_t size)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&order_lock, flags);
	wavetap_write(&wt_host_channels[WT_TAP_FENCE], probe->type, record, size);
	raw_spin_unlock_irqrestore(&order_lock, flags);
}

static void on_event(void *probe, struct dma_fence *fence)
{
	struct wavetap_fence record = {};

	describe(&record, fence);
	write_record(probe, &record, sizeof(record));
}

/* Only early in a fence's life: later, what its names come from may have been freed. */
static void on_named_event(void *probe, struct dma_fence *fence)
{
	struct wavetap_named_fence record = {};

	describe(&record.fence, fence);
	rcu_read_lock();
	strscpy_pad(record.driver, (__force const char *)dma_fence_driver_name(fence) ?: "",
		    sizeof(record.driver));
	strscpy_pad(record.timeline, (__force const char *)dma_fence_timeline_name(fence) ?: "",
		    sizeof(record.timeline));
	rcu_read_unlock();
	write_record(probe, &record, sizeof(record));
}

static struct wt_probe probes[] = {
	{ "dma_fence_init", on_named_event, WAVETAP_FENCE_INIT },
	{ "dma_fence_wait_start", on_event, WAVETAP_FENCE_WAIT_START },
	{ "dma_fence_emit", on_named_event, WAVETAP_FENCE_EMIT },
	{ "dma_fence_enable_signal", on_event, WAVETAP_FENCE_ENABLE_SIGNAL },
	{ "dma_fence_signaled", on_event, WAVETAP_FENCE_SIGNALED },
	{ "dma_fence_destroy", on_event, WAVETAP_FENCE_DESTROY },
	{ "dma_fence_wait_end", on_event, WAVETAP_FENCE_WAIT_END },
};

#define FIELD(member, kind) WAVETAP_FIELD(struct wavetap_fence, member, kind)
#define FIELDS                                                                       \
	FIELD(id, HEX), FIELD(context, UINT), FIELD(seqno, UINT), FIELD(error, INT), \
		FIELD(flags, HEX), FIELD(pid, UINT), FIELD(tid, UINT), FIELD(comm, TEXT)
#define NAMED_FIELDS                                                     \
	FIELDS, WAVETAP_FIELD(struct wavetap_named_fence, driver, TEXT), \
		WAVETAP_FIELD(struct wavetap_named_fence, timeline, TEXT)

static const struct wavetap_declaration declarations[ARRAY_SIZE(probes)] = {
	{ WAVETAP_FENCE_INIT, WAVETAP_ROLE_BEGIN, "fence_init",
	  .title = "fence {driver}/{timeline}", .track = "{driver}/{timeline}", .key = "{id}",
	  .fields = { NAMED_FIELDS } },
	{ WAVETAP_FENCE_EMIT, WAVETAP_ROLE_INSTANT, "fence_emit", .track = "{driver}/{timeline}",
	  .fields = { NAMED_FIELDS } },
	{ WAVETAP_FENCE_ENABLE_SIGNAL, WAVETAP_ROLE_NONE, "fence_enable_signal",
	  .fields = { FIELDS } },
	{ WAVETAP_FENCE_SIGNALED, WAVETAP_ROLE_END, "fence_signaled", .key = "{id}",
	  .fields = { FIELDS } },
	{ WAVETAP_FENCE_DESTROY, WAVETAP_ROLE_ABANDON, "fence_destroy", .key = "{id}",
	  .fields = { FIELDS } },
	{ WAVETAP_FENCE_WAIT_START, WAVETAP_ROLE_BEGIN, "fence_wait_start",
	  .title = "wait for a fence", .track = "waits of {comm} {tid}", .key = "wait {tid} {id}",
	  .fields = { FIELDS } },
	{ WAVETAP_FENCE_WAIT_END, WAVETAP_ROLE_END, "fence_wait_end", .key = "wait {tid} {id}",
	  .fields = { FIELDS } },
};

const struct wt_tap wt_fence_tap = {
	.desc = { .name = "fence", .format = WAVETAP_FORMAT_DECLARED, .kinds = "fence" },
	.declarations = declarations,
	.probes = probes,
	.count = ARRAY_SIZE(probes),
};
