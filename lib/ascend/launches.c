// SPDX-License-Identifier: MIT
#include "ascend/launches.h"

#include <errno.h>

static int move_line_to_table(struct wt_npu *npu, struct wt_npu_stream *stream)
{
	while (stream && stream->first_in_line) {
		struct wt_npu_launch *launch = stream->first_in_line;

		if (wt_npu_reserve(&npu->launches))
			return -ENOMEM;
		stream->first_in_line = (struct wt_npu_launch *)launch->entry.next;
		launch->is_in_line = false;
		wt_npu_append(&npu->launches, &launch->entry);
	}
	return 0;
}

static int forget_before(struct wt_npu *npu, uint64_t serial)
{
	wt_array_for_each(stream, &npu->streams)
		if (move_line_to_table(npu, *stream))
			return -ENOMEM;
	for (size_t i = 0; i < npu->launches.capacity; i++) {
		struct wt_npu_entry *entry = npu->launches.buckets[i].first;

		while (entry) {
			struct wt_npu_launch *launch = (struct wt_npu_launch *)entry;

			entry = entry->next;
			if (!launch->is_graph && launch->serial < serial)
				wt_npu_forget_launch(npu, launch);
		}
	}
	return 0;
}

static WT_COLD int forget_older_half(struct wt_npu_decoder *decoder)
{
	wt_array_for_each(npu, &decoder->npus)
		if (forget_before(*npu, decoder->launch_serial - WT_NPU_LAUNCHES_MAX / 2))
			return -ENOMEM;
	return 0;
}

int wt_npu_file_launch(struct wt_npu *npu, struct wt_npu_launch *launch)
{
	struct wt_npu_decoder *decoder = npu->decoder;
	struct wt_npu_launch *old;

	if (unlikely(decoder->launches_waiting >= WT_NPU_LAUNCHES_MAX) &&
	    forget_older_half(decoder))
		return -ENOMEM;
	if (move_line_to_table(npu, launch->stream) || wt_npu_reserve(&npu->launches))
		return -ENOMEM;
	/* A graph's task stays until another takes its id. */
	old = wt_npu_find(&npu->launches, launch->entry.key);
	if (old && old->is_graph)
		wt_npu_forget_launch(npu, old);
	wt_npu_append(&npu->launches, &launch->entry);
	launch->stream->has_graph |= launch->is_graph;
	decoder->launches_waiting += !launch->is_graph;
	return 0;
}

static bool was_missed(const struct wt_npu *npu, const struct wt_npu_launch *older,
		       const struct wt_npu_launch *newer)
{
	int64_t broken_at = MAX(older->stream->broken_at, npu->gap_at);

	return older->serial < older->stream->taken ||
	       (older->time < broken_at && newer->time > broken_at);
}

/* Of two launches with one key, drops the older if its task must have been missed. */
static struct wt_npu_launch *choose(struct wt_npu *npu, struct wt_npu_launch *launch)
{
	struct wt_npu_launch *newer;

	while ((newer = wt_npu_find_from(launch->entry.next, launch->entry.key))) {
		if (launch->is_graph)
			return newer;
		if (!was_missed(npu, launch, newer))
			break;
		wt_npu_forget_launch(npu, launch);
		launch = newer;
	}
	return launch;
}

struct wt_npu_launch *wt_npu_search_launch(struct wt_npu *npu, struct wt_npu_stream *stream,
					   uint64_t key)
{
	struct wt_npu_launch *launch;

	if (move_line_to_table(npu, stream))
		npu->decoder->error = -ENOMEM;
	launch = wt_npu_find(&npu->launches, key);
	return launch ? choose(npu, launch) : NULL;
}
