/* SPDX-License-Identifier: MIT */
/* Counters to nanoseconds, exactly: each result is the true one, rounded once. */
#ifndef WT_ASCEND_CLOCK_H
#define WT_ASCEND_CLOCK_H

#include "util/util.h"

/* Results stay within this, so that a few of them can be added. */
#define WT_NPU_TIME_MAX (INT64_C(1) << 61)

/* So many nanoseconds pass in so many ticks. */
struct wt_npu_rate {
	int64_t ns, ticks;
	uint64_t plain; /* fewer ticks than this need no wide arithmetic */
};

#define WT_NPU_RATE_NS ((struct wt_npu_rate){ 1, 1, WT_NPU_TIME_MAX / 2 })

/* From decimal text, in any locale. False unless it lies between 1 kHz and 100 GHz. */
bool wt_npu_rate_parse(const char *mhz, struct wt_npu_rate *rate);

struct wt_npu_clock {
	struct wt_npu_rate rate;
	uint64_t counter; /* the anchor */
	int64_t time;
	int64_t bias; /* the anchor's fraction of a nanosecond, and the half that rounds */
};

/* @counter was read at @time and @ticks of @other. */
struct wt_npu_clock wt_npu_clock_at(struct wt_npu_rate rate, uint64_t counter, int64_t time,
				    int64_t ticks, struct wt_npu_rate other);

int64_t wt_npu_scale_wide(int64_t ns, int64_t per_ticks, int64_t ticks, int64_t bias);

/* (@ticks * ns + @bias) / ticks, rounded down. */
static WT_INLINE int64_t wt_npu_scale(struct wt_npu_rate rate, int64_t ticks, int64_t bias)
{
	uint64_t product = (uint64_t)ticks * rate.ns + bias;

	if (unlikely((uint64_t)ticks >= rate.plain))
		return wt_npu_scale_wide(rate.ns, rate.ticks, ticks, bias);
	return (int64_t)(rate.ticks == 1 ? product : product / rate.ticks);
}

static WT_INLINE int64_t wt_npu_elapsed(struct wt_npu_rate rate, uint64_t from, uint64_t to)
{
	return wt_npu_scale(rate, (int64_t)(to - from), rate.ticks / 2);
}

static WT_INLINE int64_t wt_npu_bounded(int64_t time)
{
	return MAX(MIN(time, WT_NPU_TIME_MAX), -WT_NPU_TIME_MAX);
}

static WT_INLINE int64_t wt_npu_time(const struct wt_npu_clock *clock, uint64_t counter)
{
	int64_t ticks = (int64_t)(counter - clock->counter);
	int64_t time = clock->time + wt_npu_scale(clock->rate, ticks, clock->bias);

	return likely((uint64_t)time <= WT_NPU_TIME_MAX) ? time : wt_npu_bounded(time);
}

#endif
