/* SPDX-License-Identifier: MIT */
/* The clocks that rings name. This needs libc alone. */
#ifndef WT_CLOCK_H
#define WT_CLOCK_H

#include <time.h>

#include "util/util.h"

static inline int64_t wt_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline int64_t wt_monotonic_ns(void)
{
	return wt_clock_ns(CLOCK_MONOTONIC);
}

/* WAVETAP_CLOCK_COUNTER. The read is not ordered against the code around it. */
static WT_INLINE uint64_t wt_counter(void)
{
#if defined(__x86_64__)
#define WT_COUNTER_CLOCKSOURCE "tsc"
	return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
#define WT_COUNTER_CLOCKSOURCE "arch_sys_counter"
	uint64_t ticks;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
#else
#define WT_COUNTER_CLOCKSOURCE "none"
	return (uint64_t)wt_monotonic_ns();
#endif
}

/* Whether the kernel keeps time by the counter, and so vouches for it across CPUs. */
bool wt_counter_is_clocksource(void);

/* What this process's time namespace adds to CLOCK_MONOTONIC, in nanoseconds. */
int64_t wt_time_namespace_offset(void);

/* Reads a short file, such as one in /sys, into a string without the last newline. */
int wt_read_short_file(const char *path, char *text, size_t size);

#endif
