// SPDX-License-Identifier: MIT
#include "trace/alignment.h"

#include "input/input.h"

/* Two of these can be added or subtracted. */
#define NUMBER_MAX ((INT64_C(1) << 62) - 1)
/* What turning the CPU's counter into monotonic time may add to a measurement's error. */
#define CONVERSION_ERROR_NS 100

bool wt_alignment_is_off(void)
{
	return !strcmp(getenv(WT_SYNC_VARIABLE) ?: "", WT_SYNC_OFF);
}

static bool read_sync(const struct wt_channel *channel, const char *key, struct wt_sync *sync)
{
	int64_t *members[] = { &sync->monotonic, &sync->unix_time, &sync->job_time, &sync->error };
	const char *text = wt_channel_property(channel, key) ?: "";

	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		char *end;

		*members[i] = strtoll(text, &end, 10);
		if (end == text || *members[i] < 0 || *members[i] > NUMBER_MAX)
			return false;
		text = end;
	}
	return true;
}

static void add_drift(struct wt_alignment *alignment, const struct wt_sync *first,
		      const struct wt_sync *last)
{
	int64_t span = last->monotonic - first->monotonic;
	int64_t gain = last->job_time - first->job_time - span;

	/* No clock is that far off; and time must not run backwards. */
	if (span <= 0 || llabs(gain) > span / 2)
		return;
	alignment->drift = (struct wt_drift){
		.from = first->job_time,
		.until = first->job_time + span,
		.slope = (int64_t)(gain * ((__int128)1 << WT_SLOPE_SHIFT) / span),
	};
	alignment->error = MAX(alignment->error, last->error);
}

bool wt_alignment_read(const struct wt_channel *channel, struct wt_alignment *alignment)
{
	struct wt_sync first, last;

	if (wt_alignment_is_off() || !read_sync(channel, WT_SYNC_FIRST, &first))
		return false;
	*alignment = (struct wt_alignment){
		.offset = first.job_time - first.monotonic,
		.unix_lead = first.unix_time - first.job_time,
		.error = first.error,
	};
	if (read_sync(channel, WT_SYNC_LAST, &last))
		add_drift(alignment, &first, &last);
	alignment->error = MIN(alignment->error + CONVERSION_ERROR_NS, NUMBER_MAX);
	return true;
}
