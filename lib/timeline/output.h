/* SPDX-License-Identifier: MIT */
/* The timeline, as outputs and the input see it. */
#ifndef WT_OUTPUT_H
#define WT_OUTPUT_H

#include "timeline/details.h"
#include "timeline/objects.h"

/*
 * An output takes either intervals, or with show() the values of rows. Any
 * function may be NULL. One that fails sets `error`, which ends the reading.
 */
struct wt_output {
	/* The interval is the lane's top in both. */
	void (*begin)(struct wt_output *output, struct wt_lane *lane,
		      const struct wt_details *details);
	void (*end)(struct wt_output *output, struct wt_lane *lane, int64_t time,
		    enum wt_ending ending, uint64_t calls, const struct wt_details *details);
	void (*instant)(struct wt_output *output, struct wt_lane *lane,
			const struct wt_interval *instant, const struct wt_details *details);
	void (*count)(struct wt_output *output, struct wt_lane *lane, int64_t time, int64_t value);

	/* The view's value has changed, and so has that of @mirror, unless that is NULL. */
	void (*show)(struct wt_output *output, struct wt_view *view, struct wt_view *mirror,
		     int64_t time);

	/* The arrow touches the next beginning, end or instant on @lane. */
	void (*arrow_start)(struct wt_output *output, const struct wt_arrow *arrow,
			    struct wt_lane *lane);
	void (*arrow_end)(struct wt_output *output, const struct wt_arrow *arrow,
			  struct wt_lane *lane, int64_t time);

	/* Before all the others, once the timeline's start is known. */
	void (*open)(struct wt_output *output, struct wt_timeline *timeline);

	bool takes_any_order; /* between tracks */
	int error;
};

int wt_timeline_new(struct wt_timeline **result);
void wt_timeline_free(struct wt_timeline *timeline);

/* From here on changes go to @output, to which all that is open seems to begin at @time. */
void wt_timeline_open(struct wt_timeline *timeline, struct wt_output *output, int64_t time);
/* Cuts every lane, and lets go of the output. */
void wt_timeline_close(struct wt_timeline *timeline, int64_t time, enum wt_ending ending);

/* "ended", "unfinished" and so on. */
const char *wt_ending_name(enum wt_ending ending);

#endif
