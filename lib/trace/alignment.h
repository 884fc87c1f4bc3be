/* SPDX-License-Identifier: MIT */
/*
 * One time axis for the hosts of a job.
 *
 * A program may compare its host's clock with the job's, and leave the result as
 * a property of its channel. That then holds for all channels of the file.
 */
#ifndef WT_TRACE_ALIGNMENT_H
#define WT_TRACE_ALIGNMENT_H

#include <inttypes.h>

#include "trace/clocks.h"

/* A recorder in a job sets this to WT_SYNC_ON, unless the user has set it. */
#define WT_SYNC_VARIABLE "WAVETAP_CLOCK_SYNC"
#define WT_SYNC_ON	 "on"
#define WT_SYNC_ALL	 "all" /* the user vouches that every process takes part */
#define WT_SYNC_OFF	 "off" /* for reading too */

/* And this to the job's folder. */
#define WT_FOLDER_VARIABLE "WAVETAP_JOB_FOLDER"

/* The properties, each with the members of a struct wt_sync. */
#define WT_SYNC_FIRST  "clock_first"
#define WT_SYNC_LAST   "clock_last"
#define WT_SYNC_FORMAT "%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64

/* One instant, in nanoseconds. */
struct wt_sync {
	int64_t monotonic; /* of the host's initial time namespace */
	int64_t unix_time; /* as the host has it */
	int64_t job_time;
	int64_t error; /* the most by which @job_time can be wrong */
};

/* Outside the measured stretch the correction stays as at its ends: a short job's slope is noise. */
struct wt_drift {
	int64_t from, until;
	int64_t slope; /* times 2^WT_SLOPE_SHIFT */
};

struct wt_alignment {
	int64_t offset;	       /* from monotonic time to the job's */
	struct wt_drift drift; /* all zeros without a last measurement */
	int64_t unix_lead;     /* of the host's Unix time over the job's time */
	int64_t error;
};

struct wt_channel;

bool wt_alignment_is_off(void);
/* False if the channel has no measurement, or they are not to be used. */
bool wt_alignment_read(const struct wt_channel *channel, struct wt_alignment *alignment);

/* @time has the offset already. */
static WT_INLINE int64_t wt_drift_correct(const struct wt_drift *drift, int64_t time)
{
	__int128 elapsed = MIN(MAX(time, drift->from), drift->until) - drift->from;

	return (int64_t)((uint64_t)time + (uint64_t)(elapsed * drift->slope >> WT_SLOPE_SHIFT));
}

#endif
