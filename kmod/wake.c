// SPDX-License-Identifier: GPL-2.0-only
/* Waking a reader: at its watermark, or when something has waited out its latency. */
#include "core.h"

bool wt_reader_has_work(const struct wt_reader *reader)
{
	const struct wt_ring *ring;

	wt_for_each_ring(ring, reader)
		if (wt_ring_unread(ring) >= reader->settings.watermark || wt_ring_is_overdue(ring))
			return true;
	return false;
}

static void on_wake(struct work_struct *work)
{
	wake_up_interruptible_poll(&container_of(work, struct wt_reader, wake)->wait,
				   EPOLLIN | EPOLLRDNORM);
}

/*
 * In a hard interrupt even on PREEMPT_RT, where a wait queue's lock sleeps. Its
 * thread for irq_work is no way out: a CPU that goes offline leaves that undone.
 */
static void on_nudge(struct irq_work *work)
{
	struct wt_reader *reader = container_of(work, struct wt_reader, nudge);

	queue_delayed_work(system_unbound_wq, &reader->latency,
			   msecs_to_jiffies(reader->settings.latency_ms));
	if (!wt_reader_has_work(reader))
		return;
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		queue_work(system_highpri_wq, &reader->wake);
	else
		on_wake(&reader->wake);
}

/*
 * A wake_at of 0 asks the writer for a nudge at its next record or loss. Having
 * no barrier, it may miss that for one that it is just writing. So the timer
 * rests only after a whole period in which the request stood and nothing came.
 */
static void on_latency(struct work_struct *work)
{
	struct wt_reader *reader = container_of(to_delayed_work(work), struct wt_reader, latency);
	bool was_active = false;
	struct wt_ring *ring;

	wt_for_each_ring(ring, reader) {
		/* Pairs with the exchange in wavetap_nudge(). */
		u64 wake_at = xchg(&ring->writer.wake_at, 0);
		u64 head = wt_ring_head(ring), missed = wt_ring_missed(ring);

		was_active |= wake_at || head != ring->overdue_head ||
			      missed != ring->overdue_missed;
		WRITE_ONCE(ring->overdue_head, head);
		WRITE_ONCE(ring->overdue_missed, missed);
	}
	if (was_active)
		on_nudge(&reader->nudge);
}

/*
 * The writer may hold the run-queue lock, so the waking is left to an irq_work.
 * That can itself make records, of a task switch for one. Lest this go on for
 * ever, a reader is woken by the watermark only once until it has read.
 */
void wavetap_nudge(struct wavetap_writer *writer)
{
	struct wt_ring *ring = container_of(writer, struct wt_ring, writer);
	u64 watermark = ring->reader->settings.watermark, head = wt_ring_head(ring);
	u64 due = wt_ring_tail(ring) + watermark;
	bool must_wake = head >= due && due != ring->woken_for;

	if (must_wake)
		ring->woken_for = due;
	/* Pairs with the exchange in on_latency(), which then sees head. */
	if (!xchg(&writer->wake_at, head < due ? due : head + watermark) || must_wake)
		irq_work_queue(&ring->reader->nudge);
}
EXPORT_SYMBOL_GPL(wavetap_nudge);

void wt_waking_init(struct wt_reader *reader)
{
	init_waitqueue_head(&reader->wait);
	reader->nudge = IRQ_WORK_INIT_HARD(on_nudge);
	INIT_DELAYED_WORK(&reader->latency, on_latency);
	INIT_WORK(&reader->wake, on_wake);
}

/* The reader must be detached. Each of these can queue the ones after it. */
void wt_waking_cancel(struct wt_reader *reader)
{
	irq_work_sync(&reader->nudge);
	cancel_delayed_work_sync(&reader->latency);
	cancel_work_sync(&reader->wake);
}
