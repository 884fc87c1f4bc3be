// SPDX-License-Identifier: GPL-2.0-only
/* Loading this lives through the fence events that vgem never has. */
#include <linux/dma-fence.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/slab.h>

#include <trace/events/dma_fence.h>

static DEFINE_SPINLOCK(fence_lock);
static struct dma_fence *job;

static const char *driver_name(struct dma_fence *fence)
{
	return "mockdriver";
}

static const char *timeline_name(struct dma_fence *fence)
{
	return "ring0";
}

static void on_interrupt(struct irq_work *work)
{
	dma_fence_set_error(job, -ECANCELED);
	dma_fence_signal(job);
}
static DEFINE_IRQ_WORK(interrupt, on_interrupt);

static bool enable_signaling(struct dma_fence *fence)
{
	return irq_work_queue(&interrupt);
}

static struct dma_fence *make_fence(u64 seqno)
{
	static const struct dma_fence_ops ops = {
		.get_driver_name = driver_name,
		.get_timeline_name = timeline_name,
		.enable_signaling = enable_signaling,
	};
	struct dma_fence *fence = kzalloc(sizeof(*fence), GFP_KERNEL | __GFP_NOFAIL);

	dma_fence_init(fence, &ops, &fence_lock, dma_fence_context_alloc(1), seqno);
	return fence;
}

static int __init fences_init(void)
{
	job = make_fence(41);
	trace_dma_fence_emit(job);
	dma_fence_wait(job, false);
	irq_work_sync(&interrupt);
	dma_fence_put(job);

	dma_fence_put(make_fence(42));
	return 0;
}
module_init(fences_init);

static void __exit fences_exit(void)
{
}
module_exit(fences_exit);

MODULE_DESCRIPTION("Fences that are waited for, fail, and are abandoned");
MODULE_LICENSE("GPL");
