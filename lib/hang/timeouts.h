/* SPDX-License-Identifier: MIT */
/* How long a driver lets a job run before it steps in. */
#ifndef WT_HANG_TIMEOUTS_H
#define WT_HANG_TIMEOUTS_H

#include "util/util.h"

struct wt_timeout {
	int64_t ns;
	uint32_t flags; /* WT_INCIDENT_TIMEOUT_KNOWN, WT_INCIDENT_SELF_SIGNALS */
};

/* In the order of amdgpu.lockup_timeout. */
enum wt_engine { WT_ENGINE_GFX, WT_ENGINE_COMPUTE, WT_ENGINE_SDMA, WT_ENGINE_VIDEO, WT_ENGINES };

/* All zeros is one that has yet to ask. */
struct wt_timeouts {
	struct wt_timeout amdgpu[WT_ENGINES];
};

/* amdgpu's are read at its first job, as it may be loaded after the catcher starts. */
struct wt_timeout wt_timeout_of(struct wt_timeouts *timeouts, const char *driver,
				const char *timeline);

/* From the description and the value of amdgpu.lockup_timeout, either of which may be empty. */
void wt_timeouts_parse(struct wt_timeouts *timeouts, const char *description, const char *value);

#endif
