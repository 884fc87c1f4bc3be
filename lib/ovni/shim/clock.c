// SPDX-License-Identifier: MIT
#include "ovni/shim/clock.h"

#include <errno.h>

#define REACH_NS    UINT64_C(100000)
#define BLUR_MAX_NS 150 /* a slower reading was interrupted, and anchors nothing */
/* A rate is measured over this many times its samples' blur: within 3 ns over the reach. */
#define BASELINE_FACTOR 16384

WT_SHIM_TLS struct wt_shim_clock wt_shim_clock;

static bool counter_is_trusted(void)
{
	static enum { NOT_ASKED, NO, YES } answer;

	if (__atomic_load_n(&answer, __ATOMIC_RELAXED) == NOT_ASKED) {
		int saved_errno = errno;

		__atomic_store_n(&answer, wt_counter_is_clocksource() ? YES : NO, __ATOMIC_RELAXED);
		errno = saved_errno;
	}
	return __atomic_load_n(&answer, __ATOMIC_RELAXED) == YES;
}

static struct wt_shim_sample take_sample(void)
{
	uint64_t before = wt_counter();
	uint64_t ns = (uint64_t)wt_monotonic_ns();
	uint64_t blur = wt_counter() - before + 1;

	return (struct wt_shim_sample){ before + blur / 2, ns, blur };
}

/* It is measured again and again, as NTP slews the clock, and a suspend stops it. */
static void measure_rate(struct wt_shim_clock *clock, const struct wt_shim_sample *sample)
{
	struct wt_shim_sample *baseline = &clock->baseline;
	uint64_t ticks = sample->ticks - baseline->ticks;

	if (baseline->blur && ticks / BASELINE_FACTOR > baseline->blur + sample->blur) {
		uint64_t rate = (uint64_t)((double)(sample->ns - baseline->ns) / (double)ticks *
					   (double)(UINT64_C(1) << WT_SHIM_RATE_BITS));

		clock->is_steady = rate &&
				   MAX(rate, clock->rate) - MIN(rate, clock->rate) < rate / 4096;
		clock->rate = rate;
		*baseline = *sample;
	} else if (!baseline->blur || baseline->blur / 2 > sample->blur) {
		*baseline = *sample;
	}
}

static uint64_t anchor(struct wt_shim_clock *clock)
{
	struct wt_shim_sample sample = take_sample();

	clock->is_anchoring = true;
	clock->reach = 0;
	/* These two pair with the fences in wt_shim_now(), as run by a signal handler. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	measure_rate(clock, &sample);
	clock->ticks = sample.ticks;
	clock->ns = sample.ns;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (clock->is_steady &&
	    sample.blur <= ((uint64_t)BLUR_MAX_NS << WT_SHIM_RATE_BITS) / clock->rate)
		clock->reach = (REACH_NS << WT_SHIM_RATE_BITS) / clock->rate;
	clock->is_anchoring = false;
	return sample.ns;
}

uint64_t wt_shim_anchor_clock(void)
{
	struct wt_shim_clock *clock = &wt_shim_clock;
	uint64_t now = counter_is_trusted() && !clock->is_anchoring ? anchor(clock) :
								      (uint64_t)wt_monotonic_ns();

	return clock->last = MAX(now, clock->last);
}

uint64_t ovni_clock_now(void)
{
	return wt_shim_now();
}
