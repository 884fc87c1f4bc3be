/* SPDX-License-Identifier: MIT */
/*
 * Finding the damage that only decoding shows, for a reading that does not decode.
 * The input is opened and read a second time, on a spare CPU if there is one.
 */
#ifndef WT_AUDIT_H
#define WT_AUDIT_H

#include "input/reading.h"
#include "util/workers.h"

struct wt_audit {
	struct wt_workers workers;
	struct wt_task task;
	struct wavetap_input *input, *twin;
	bool is_cancelled;
	int error;
	char cause[1024];
};

void wt_audit_start(struct wt_audit *audit, struct wavetap_input *input);
/* Tells the input what was found. After a failure @err of its own reading, only returns that. */
int wt_audit_finish(struct wt_audit *audit, int err);

#endif
