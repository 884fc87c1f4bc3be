/* SPDX-License-Identifier: MIT */
/* From fence records to jobs: which have reached the hardware, whose they are, and which stall. */
#ifndef WT_HANG_JOBS_H
#define WT_HANG_JOBS_H

#include <wavetap/channel.h>

#include "hang/records.h"
#include "hang/timeouts.h"
#include "util/map.h"

/* All zeros, and then the first two, is one that has seen nothing. */
struct wt_jobs {
	struct wt_timeouts timeouts;
	int64_t threshold_ns; /* 0: a quarter of the timeout */

	struct wt_map by_fence;	 /* by each of its fences' ids */
	struct wt_map unpaired;	 /* by the context and seqno that its finished fence will have */
	struct wt_map by_thread; /* the one whose hardware fence that thread has just made */
	struct wt_map rings;	 /* those that hold a job */

	/* The job that is being followed, which goes on in `incident` once it has ended. */
	struct wt_job *followed;
	struct wt_incident *incident;
	int64_t stalled_since, ended_at;
};

/* Takes a batch of the fence channel, whose clock is CLOCK_MONOTONIC. */
int wt_jobs_consume(struct wt_jobs *jobs, const struct wavetap_batch *batch);

bool wt_jobs_have_stall(const struct wt_jobs *jobs, int64_t now);
/* Follows the job that has stalled longest, and describes it. No job is followed twice. */
bool wt_jobs_follow_stall(struct wt_jobs *jobs, int64_t now, struct wt_incident *incident);
/* Stops following. Jobs that were held up by a reset start with a clean slate. */
void wt_jobs_rearm(struct wt_jobs *jobs, int64_t now);

void wt_jobs_clear(struct wt_jobs *jobs);

#endif
