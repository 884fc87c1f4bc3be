/* SPDX-License-Identifier: MIT */
/* The channel in which the hang catcher leaves its evidence. */
#ifndef WT_HANG_RECORDS_H
#define WT_HANG_RECORDS_H

#include <stdint.h>

#define WT_FORMAT_HANG "hang"

enum wt_hang_type {
	WT_HANG_FIRED = 1, /* this and the next two are a struct wt_incident */
	WT_HANG_GOES_ON,   /* before a file is saved in case the machine dies */
	WT_HANG_ENDED,
	WT_HANG_KERNEL_LOG, /* a line; the rest are text too */
	WT_HANG_VERSION,    /* "name: value" */
	WT_HANG_CORE_DUMP,  /* a piece of the devcoredump */
	WT_HANG_NOTE,	    /* about evidence that is missing */
};

enum wt_trigger { WT_TRIGGER_FENCE, WT_TRIGGER_WAVES, WT_TRIGGER_REQUEST };

enum wt_job_end {
	WT_JOB_PENDING,
	WT_JOB_SIGNALED, /* or the waves went on */
	WT_JOB_DROPPED,	 /* its fence was destroyed unsignalled */
	WT_JOB_LOST,	 /* fence records are missing */
};

#define WT_INCIDENT_LOGGED_TIMEOUT (1u << 0) /* the kernel log has one for this ring */
#define WT_INCIDENT_LOGGED_RESET   (1u << 1)
#define WT_INCIDENT_HAS_LOG	   (1u << 2)
#define WT_INCIDENT_TIMEOUT_KNOWN  (1u << 3) /* else it is an assumption */
#define WT_INCIDENT_SELF_SIGNALS   (1u << 4) /* the driver's timeout leaves no error and no log */
#define WT_INCIDENT_GAVE_UP	   (1u << 5) /* the catcher had waited as long as it does */

struct wt_incident {
	uint32_t trigger, end, flags;
	int32_t error;
	int64_t stalled_ns; /* so far */
	int64_t timeout_ns;
	uint64_t context, seqno;
	uint32_t queued; /* jobs behind it on the ring */
	uint32_t pid;	 /* 0: unknown */
	uint32_t tid, reserved;
	char process[16], thread[16];
	char driver[32], timeline[32];
};

#endif
