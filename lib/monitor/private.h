/* SPDX-License-Identifier: MIT */
/*
 * What the monitor's files share.
 *
 * The records of one period are kept in memory, and then read like any other
 * input, through the same decoders. Those that began an interval which is still
 * open are carried over into the next period.
 */
#ifndef WT_MONITOR_PRIVATE_H
#define WT_MONITOR_PRIVATE_H

#include <wavetap/channel.h>

#include "input/reading.h"

#define WT_BACKLOG_BATCH 64

/* One ring's records of this period, with a marker for each gap. */
struct wt_backlog {
	struct wt_stream stream;
	struct wt_buffer records;
	uint64_t overflow; /* records that found it full */

	size_t read;
	int64_t time, until;
	struct wt_break gap;
	struct wt_record batch[WT_BACKLOG_BATCH];
};

struct wt_watched {
	struct wavetap_channel_info channel;
	struct wt_buffer definitions;
	bool has_ended;
	size_t ring_count;
	struct wt_backlog rings[];
};

/* backlog.c */

int wt_watched_take(struct wt_watched *watched, const struct wavetap_batch *batch);
/* Presents the period, which ends at @until, as a channel of @input. */
int wt_watched_present(struct wt_watched *watched, struct wavetap_input *input, int64_t until);
/* Starts the next period, with the records whose time is a key of @open. */
void wt_watched_carry_over(struct wt_watched *watched, const struct wt_map *open);
void wt_watched_free(struct wt_watched *watched);

/* activity.c */

/* Reads @input, and adds its members to @report. The starts of what is in flight go to @open. */
int wt_report_activity(struct wavetap_input *input, int64_t from, int64_t until,
		       struct json_object *report, struct wt_map *open);

/* rates.c */

struct wt_rates {
	struct wavetap_channel_status *channels;
	size_t count;
};

/* Adds "channels" to @report, with what has changed in the @ns since the last call. */
int wt_report_rates(struct wt_rates *rates, const char *device, int64_t ns,
		    struct json_object *report);

#endif
