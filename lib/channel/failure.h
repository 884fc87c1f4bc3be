/* SPDX-License-Identifier: MIT */
#ifndef WT_CHANNEL_FAILURE_H
#define WT_CHANNEL_FAILURE_H

#include <stdio.h>

#include <wavetap/base.h>

#include "channel/tap.h"
#include "util/error.h"

/* The first of several failures, which later calls must not write over. */
struct wt_failure {
	int error;
	char cause[WT_CAUSE_SIZE];
};

static inline void wt_keep_first(struct wt_failure *failure, int error)
{
	if (!error || failure->error)
		return;
	failure->error = error;
	snprintf(failure->cause, sizeof(failure->cause), "%s", wavetap_error());
}

static inline int wt_report_first(const struct wt_failure *failure)
{
	return failure->error ? wt_fail(failure->error, "%s", failure->cause) : 0;
}

#endif
