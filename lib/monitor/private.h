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

/* One period, while it is being read. */
struct wt_period {
	int64_t from, until;

	/* The start of an interval that the record in hand has begun. */
	bool has_begun;
	int64_t begun;
	/* By start, the records that a decoder has drawn at another time than their own. */
	struct wt_map moved;
	/* The times of the records that began what is in flight. */
	struct wt_map open;
};

/* One ring's records of this period, with a marker for each gap. */
struct wt_backlog {
	struct wt_stream stream;
	struct wt_buffer records;
	uint64_t overflow; /* records that found it full */

	struct wt_period *period;
	size_t read;
	size_t due; /* what lies beyond is the next period's */
	int64_t time;
	struct wavetap_record *in_hand;
	struct wt_break gap;
	struct wt_record batch;
};

struct wt_watched {
	struct wavetap_channel_info channel;
	struct wt_buffer definitions;
	bool has_ended;
	char *error; /* why it has, if it failed */
	size_t ring_count;
	struct wt_backlog rings[];
};

/* backlog.c */

int wt_watched_take(struct wt_watched *watched, const struct wavetap_batch *batch);
/* Presents the records of @period as a channel of @input. */
int wt_watched_present(struct wt_watched *watched, struct wavetap_input *input,
		       struct wt_period *period);
/* Leaves the records that the period after @period needs. */
void wt_watched_carry_over(struct wt_watched *watched, const struct wt_period *period);
void wt_watched_free(struct wt_watched *watched);

/* activity.c */

/* Reads @input, adds its members to @report, and fills in what is open in @period. */
int wt_report_activity(struct wavetap_input *input, struct wt_period *period,
		       struct json_object *report);

/* rates.c */

struct wt_rates {
	struct wavetap_channel_status *channels;
	size_t count;
};

/* Adds "channels" to @report, with what has changed in the @ns since the last call. */
int wt_report_rates(struct wt_rates *rates, const char *device, int64_t ns,
		    struct json_object *report);
/* Whether @channel was there at that call. */
bool wt_rates_have(const struct wt_rates *rates, const struct wavetap_channel_info *channel);

#endif
