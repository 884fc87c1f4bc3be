/* SPDX-License-Identifier: MIT */
/* Follows the slots of one printf channel by their senders, and never replies. */
#ifndef WT_HOSTCALL_OBSERVER_H
#define WT_HOSTCALL_OBSERVER_H

#include "hostcall/table.h"
#include "input/input.h"

/* @message is the one that the printout was made from, or NULL. A failure ends the observing. */
typedef int wt_viewer(const struct wavetap_printout *printout, const struct wt_partial *message,
		      void *context);

struct wt_observer_desc {
	const char *device, *channel; /* copied; the first may be NULL */
	bool has_start;		      /* no message began before the first slot */
	wt_viewer *viewer;
	void *context;
	/* Optional, and saves a copy: where whole messages' text is to stay, for stdout and stderr.
	 */
	struct wt_buffer *texts[2];
	size_t unseen_max; /* the viewer sees a whole message only if its text then holds as much */
	struct wavetap_printf_counts *counts; /* to add to */
};

struct wt_observer;

/* NULL: no memory. */
struct wt_observer *wt_observer_new(const struct wt_observer_desc *desc);
void wt_observer_free(struct wt_observer *observer);

int wt_observe(struct wt_observer *observer, const struct wt_record *records, size_t count);
/* Slots may be missing here, so that no open message can be trusted to go on. */
void wt_observe_gap(struct wt_observer *observer, uint64_t lost);
/* Shows the messages that are still open, oldest first. No slot may follow. */
int wt_observe_end(struct wt_observer *observer, int64_t time);

#endif
