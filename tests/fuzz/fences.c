// SPDX-License-Identifier: MIT
/* The hang catcher's view of jobs, from fence records in any order. Eight bytes make a record. */
#include <wavetap/host.h>

#include "fuzz/support/fuzz.h"
#include "hang/jobs.h"

enum { LOSE = WAVETAP_FENCE_WAIT_END + 1, FOLLOW, REARM, ACTIONS };

/* Narrow, so that ids and contexts often meet. */
struct event {
	uint8_t action, id, context, seqno, tid, flags, name;
	int8_t error;
};

static void consume(struct wt_jobs *jobs, struct event event, int64_t now)
{
	static const char *const drivers[] = { "drm_sched",  "amdgpu", "vgem",
					       "virtio_gpu", "i915",   "stub" };
	struct {
		struct wavetap_record header;
		struct wavetap_named_fence named;
	} record = {
		{ (uint64_t)now, event.action, sizeof(record.named) },
		{ { event.id % 16, event.context % 8, event.seqno % 4, event.error, event.flags,
		    event.tid % 4, event.tid % 4 } },
	};
	const struct wavetap_batch batch = { .begin = &record.header,
					     .end = (const void *)(&record + 1),
					     .lost = event.action == LOSE };

	strcpy(record.named.driver, drivers[event.name % 8 % ARRAY_SIZE(drivers)]);
	strcpy(record.named.timeline, event.name & 8 ? "gfx" : "comp");
	require(!wt_jobs_consume(jobs, &batch));
}

void fuzz_one(struct bytes input)
{
	struct wt_jobs jobs = { .threshold_ns = 1 };
	struct wt_incident incident;
	struct event event;

	wt_timeouts_parse(&jobs.timeouts, "", "");
	for (int64_t now = 0; input.size; now++) {
		take(&input, &event, sizeof(event));
		event.action %= ACTIONS;
		if (event.action == FOLLOW && !jobs.incident)
			wt_jobs_follow_stall(&jobs, now, &incident);
		else if (event.action == REARM)
			wt_jobs_rearm(&jobs, now);
		else
			consume(&jobs, event, now);
	}
	wt_jobs_clear(&jobs);
}
