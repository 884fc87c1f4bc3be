// SPDX-License-Identifier: MIT
/* The names under which outputs show things. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include <wavetap/base.h>

#include "timeline/engine.h"

const char *wt_timeline_text(struct wt_timeline *timeline, const char *format, ...)
{
	char *raw, *safe = NULL, *text = NULL;
	va_list args;

	va_start(args, format);
	if (vasprintf(&raw, format, args) >= 0) {
		safe = wavetap_escape(raw);
		free(raw);
	}
	va_end(args);
	if (safe)
		text = wt_timeline_alloc(timeline, strlen(safe) + 1);
	if (text)
		memcpy(text, safe, strlen(safe) + 1);
	else
		wt_timeline_no_memory(timeline);
	free(safe);
	return text ?: "";
}

static const char *group_name(const struct wt_group *group)
{
	const struct wt_group_desc *desc = &group->desc;

	if (desc->kind == WT_GROUP_CPUS)
		return "CPUs";
	if (desc->kind == WT_GROUP_DEVICE)
		return wt_timeline_text(group->timeline, "%s", desc->name ?: "device");
	if (desc->rank >= 0)
		return wt_timeline_text(group->timeline, "rank %d", desc->rank);
	return wt_timeline_text(group->timeline, "%s:%d", desc->name ?: "process", desc->pid);
}

const char *wt_group_label(struct wt_group *group)
{
	if (group->label)
		return group->label;
	group->label = group_name(group);
	if (group->timeline->has_many_hosts && group->desc.host)
		group->label =
			wt_timeline_text(group->timeline, "%s/%s", group->desc.host, group->label);
	return group->label;
}

const char *wt_track_name(struct wt_track *track)
{
	struct wt_timeline *timeline = track->group->timeline;
	const struct wt_group_desc *group = &track->group->desc;
	bool is_thread = track->id != -1 && group->kind == WT_GROUP_PROCESS;

	/* Most threads only inherit the name of their process. */
	if (is_thread && (!track->name || !strcmp(track->name, group->name ?: "")))
		return wt_timeline_text(timeline, "%" PRId64, track->id);
	if (is_thread)
		return wt_timeline_text(timeline, "%s:%" PRId64, track->name, track->id);
	if (track->name)
		return wt_timeline_text(timeline, "%s", track->name);
	return wt_timeline_text(timeline, "%s %" PRId64, wt_is_cpu(track) ? "CPU" : "track",
				track->id);
}

const char *wt_track_label(struct wt_track *track)
{
	if (!track->label)
		track->label = wt_timeline_text(track->group->timeline, "%s/%s",
						wt_group_label(track->group), wt_track_name(track));
	return track->label;
}

const char *wt_ending_name(enum wt_ending ending)
{
	static const char *const names[] = {
		[WT_ENDED] = "ended",	  [WT_UNFINISHED] = "unfinished",
		[WT_END_LOST] = "lost",	  [WT_ABANDONED] = "abandoned",
		[WT_CLIPPED] = "clipped",
	};

	return names[ending];
}
