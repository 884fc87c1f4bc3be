/* SPDX-License-Identifier: MIT */
/*
 * CLOCK_MONOTONIC at the price of the CPU's counter.
 *
 * Each thread reads the kernel's clock once in 100 us, and counts on from there.
 * So no error builds up: threads, processes and the kernel's own timestamps stay
 * within some tens of nanoseconds of each other, with nothing shared.
 */
#ifndef WT_OVNI_SHIM_CLOCK_H
#define WT_OVNI_SHIM_CLOCK_H

#include "ovni/shim/shim.h"
#include "util/clock.h"

#pragma GCC visibility push(hidden)

#define WT_SHIM_RATE_BITS 32

struct wt_shim_sample {
	uint64_t ticks, ns;
	uint64_t blur; /* ticks that the reading took */
};

struct wt_shim_clock {
	uint64_t ticks, ns; /* the anchor */
	uint64_t reach;	    /* ticks for which it holds */
	uint64_t rate;	    /* nanoseconds a tick, in fixed point */
	uint64_t last;	    /* result */

	struct wt_shim_sample baseline; /* for the next rate */
	bool is_steady;			/* the last two rates agree */
	bool is_anchoring;
};

extern WT_SHIM_TLS struct wt_shim_clock wt_shim_clock;

uint64_t wt_shim_anchor_clock(void);

static WT_INLINE uint64_t wt_shim_now(void)
{
	struct wt_shim_clock *clock = &wt_shim_clock;
	uint64_t anchor = clock->ticks, elapsed, now;
	bool holds;

	/* A signal handler may move the anchor. These fences pair with those that it then runs. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	elapsed = wt_counter() - anchor;
	holds = elapsed < clock->reach;
	now = clock->ns + (elapsed * clock->rate >> WT_SHIM_RATE_BITS);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);

	if (unlikely(!holds || clock->ticks != anchor || now < clock->last))
		return wt_shim_anchor_clock();
	return clock->last = now;
}

#pragma GCC visibility pop

#endif
