// SPDX-License-Identifier: MIT
#include "hang/outcome.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

const char *const wt_outcome_names[] = {
	[WT_OUTCOME_HANG] = "hang",	      [WT_OUTCOME_SLOW] = "slow job",
	[WT_OUTCOME_STALLED] = "stalled",     [WT_OUTCOME_ABANDONED] = "abandoned",
	[WT_OUTCOME_REQUESTED] = "requested",
};

struct finding {
	enum wt_outcome outcome;
	const char *ending;
};

/* A timeout that sets no error looks like success, but for its length or its line in the log. */
static bool has_timed_out_silently(const struct wt_incident *incident)
{
	uint32_t flags = incident->flags;

	return flags & WT_INCIDENT_TIMEOUT_KNOWN &&
	       (flags & WT_INCIDENT_SELF_SIGNALS || !(flags & WT_INCIDENT_HAS_LOG)) &&
	       incident->stalled_ns >= incident->timeout_ns - incident->timeout_ns / 100;
}

static struct finding find(const struct wt_incident *incident)
{
	if (incident->trigger == WT_TRIGGER_REQUEST)
		return (struct finding){ WT_OUTCOME_REQUESTED, "" };
	if (incident->flags & WT_INCIDENT_LOGGED_RESET)
		return (struct finding){ WT_OUTCOME_HANG, "the driver reset the GPU" };
	if (incident->flags & WT_INCIDENT_LOGGED_TIMEOUT)
		return (struct finding){ WT_OUTCOME_HANG, "the driver's timeout struck" };
	if (incident->error == -ESRCH)
		return (struct finding){ WT_OUTCOME_ABANDONED, "its process was killed" };
	if (incident->error)
		return (struct finding){ WT_OUTCOME_HANG, "the driver ended it" };
	if (incident->end == WT_JOB_DROPPED)
		return (struct finding){ WT_OUTCOME_ABANDONED,
					 "its fence was dropped unsignalled" };
	if (incident->end == WT_JOB_LOST)
		return (struct finding){ WT_OUTCOME_STALLED,
					 "fence records were lost, so its end is unknown" };
	if (incident->end == WT_JOB_SIGNALED && has_timed_out_silently(incident))
		return (struct finding){ WT_OUTCOME_HANG, "the driver's timeout ended it" };
	if (incident->end == WT_JOB_SIGNALED)
		return (struct finding){ WT_OUTCOME_SLOW, "it finished by itself" };
	if (incident->flags & WT_INCIDENT_GAVE_UP)
		return (struct finding){ WT_OUTCOME_HANG, "the catcher stopped waiting for it" };
	return (struct finding){ WT_OUTCOME_STALLED,
				 "this file was saved, with the job still stuck" };
}

enum wt_outcome wt_outcome_of(const struct wt_incident *incident)
{
	return find(incident).outcome;
}

static void name_job(const struct wt_incident *incident, char *text, size_t size)
{
	char owner[96] = "an unknown process";

	if (incident->pid && *incident->process)
		snprintf(owner, sizeof(owner), "%s (pid %u)", incident->process, incident->pid);
	else if (incident->pid)
		snprintf(owner, sizeof(owner), "pid %u (thread %s)", incident->pid,
			 incident->thread);
	if (incident->trigger == WT_TRIGGER_WAVES)
		snprintf(text, size, "the work of %s, seen by its waves,", owner);
	else
		snprintf(text, size, "job %" PRIu64 " of %s on %s/%s", incident->seqno, owner,
			 incident->driver, incident->timeline);
}

const char *wt_incident_sentence(const struct wt_incident *incident, char text[WT_SENTENCE_SIZE])
{
	struct finding finding = find(incident);
	char job[256], error[96] = "";

	if (finding.outcome == WT_OUTCOME_REQUESTED)
		return strcpy(text,
			      "requested: this file was asked for, and no stall had been seen");
	name_job(incident, job, sizeof(job));
	if (incident->error < 0 && incident->error > INT32_MIN)
		snprintf(error, sizeof(error), " (fence error %d, %s)", incident->error,
			 strerror(-incident->error));
	snprintf(text, WT_SENTENCE_SIZE, "%s: %s made no progress for %.2f s, and then %s%s",
		 wt_outcome_names[finding.outcome], job, (double)incident->stalled_ns / NS_PER_S,
		 finding.ending, error);
	return text;
}
