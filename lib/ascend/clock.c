// SPDX-License-Identifier: MIT
#include "ascend/clock.h"

#define NS_PER_US 1000
#define MHZ_MAX	  100000
#define SCALE_MAX INT64_C(1000000000000) /* further decimals are dropped */

static int64_t common_divisor(int64_t a, int64_t b)
{
	return b ? common_divisor(b, a % b) : a;
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

bool wt_npu_rate_parse(const char *mhz, struct wt_npu_rate *rate)
{
	int64_t digits = 0, scale = 1, divisor;

	while (is_digit(*mhz) && digits <= MHZ_MAX)
		digits = digits * 10 + (*mhz++ - '0');
	if (digits > MHZ_MAX)
		return false;
	for (mhz += *mhz == '.'; is_digit(*mhz); mhz++) {
		if (scale < SCALE_MAX) {
			digits = digits * 10 + (*mhz - '0');
			scale *= 10;
		}
	}
	if (*mhz || !digits || digits < scale / 1000)
		return false;
	divisor = common_divisor(NS_PER_US * scale, digits);
	*rate = (struct wt_npu_rate){ NS_PER_US * scale / divisor, digits / divisor };
	rate->plain = WT_NPU_TIME_MAX / 2 / rate->ns;
	return true;
}

static __int128 divide_down(__int128 value, int64_t divisor)
{
	return (value < 0 ? value - (divisor - 1) : value) / divisor;
}

int64_t wt_npu_scale_wide(int64_t ns, int64_t per_ticks, int64_t ticks, int64_t bias)
{
	__int128 scaled = divide_down((__int128)ticks * ns + bias, per_ticks);

	return (int64_t)MAX(MIN(scaled, WT_NPU_TIME_MAX), -WT_NPU_TIME_MAX);
}

struct wt_npu_clock wt_npu_clock_at(struct wt_npu_rate rate, uint64_t counter, int64_t time,
				    int64_t ticks, struct wt_npu_rate other)
{
	__int128 scaled = (__int128)ticks * other.ns;
	__int128 rest = scaled - divide_down(scaled, other.ticks) * other.ticks;

	return (struct wt_npu_clock){
		.rate = rate,
		.counter = counter,
		.time = wt_npu_bounded(wt_npu_bounded(time) + wt_npu_scale(other, ticks, 0)),
		/* It is added to a whole number, so rounding it down changes no quotient. */
		.bias = (int64_t)(rate.ticks * (2 * rest + other.ticks) / other.ticks / 2),
	};
}
