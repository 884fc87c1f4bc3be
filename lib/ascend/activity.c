// SPDX-License-Identifier: MIT
/* The life of an activity, of any kind: to the timeline, the report's sums and the caller. */
#include <errno.h>

#include "ascend/activity.h"

#define UNFINISHED_MAX 1000

int wt_npu_make_way(struct wt_npu *npu, struct wt_npu_table *table, uint64_t key, int64_t time)
{
	struct wt_npu_activity *older = wt_npu_find(table, key);
	int err = older ? wt_npu_end(npu, older, time, WAVETAP_ASCEND_END_LOST) : 0;

	if (npu->open_count >= WT_NPU_OPEN_MAX) {
		err = err ?: wt_npu_cut(npu, WT_NPU_STARS, time, true);
		err = err ?: wt_npu_cut(npu, WT_NPU_FIRMWARE, time, true);
	}
	return err ?: wt_npu_reserve(table);
}

int wt_npu_begin(struct wt_npu *npu, struct wt_npu_activity *activity, struct wt_npu_table *table,
		 uint64_t key)
{
	return activity->name ? wt_npu_begin_inline(npu, activity, table, key, NULL) : -ENOMEM;
}

int wt_npu_instant(struct wt_npu *npu, struct wt_npu_activity *activity)
{
	if (!activity->name)
		return -ENOMEM;
	activity->shown.name = activity->name->text;
	activity->shown.status = WAVETAP_ASCEND_INSTANT;
	if (npu->decoder->timeline && wt_npu_draw_instant(npu, activity))
		return -ENOMEM;
	return wt_npu_hand_over(npu->decoder, activity);
}

static int compare_times(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

/* Keeps the unions' memory in step with what is open, and not with the length of the input. */
int wt_npu_thin_covers(struct wt_npu *npu)
{
	struct wt_npu_cover *const covers[] = { &npu->compute, &npu->communication, &npu->busy };
	int64_t *starts = calloc(npu->open_count + 1, sizeof(*starts));
	const struct wt_npu_activity *activity;
	size_t count = 0;

	if (!starts)
		return -ENOMEM;
	LIST_FOREACH(activity, &npu->open, link)
		starts[count++] = activity->shown.start_ns;
	qsort(starts, count, sizeof(*starts), compare_times);
	for (size_t i = 0; i < ARRAY_SIZE(covers); i++)
		if (covers[i]->pieces.count >= npu->thin_at)
			wt_npu_cover_thin(covers[i], starts, count);
	npu->thin_at = MAX(npu->thin_at, 8 * count);
	free(starts);
	return 0;
}

int wt_npu_cover_mixed(struct wt_npu *npu, const struct wt_npu_activity *activity, int64_t end)
{
	struct wt_npu_cover *own = activity->computes ? &npu->compute : &npu->communication;
	int64_t start = activity->shown.start_ns;

	if (!npu->busy.pieces.count && wt_npu_cover_copy(&npu->busy, &npu->compute))
		return -ENOMEM;
	if (wt_npu_cover_add(own, start, end) || wt_npu_cover_add(&npu->busy, start, end))
		return -ENOMEM;
	if (MAX(own->pieces.count, npu->busy.pieces.count) < npu->thin_at)
		return 0;
	return wt_npu_thin_covers(npu);
}

int wt_npu_list_unfinished(const struct wt_npu *npu, const struct wt_npu_activity *activity)
{
	struct wt_npu_decoder *decoder = npu->decoder;
	bool is_lost = activity->shown.status == WAVETAP_ASCEND_END_LOST;
	uint64_t *counts = decoder->status_counts;

	/* Each status has room of its own, so that lost ends cannot hide what was stuck. */
	if (counts[activity->shown.status]++ >= (is_lost ? UNFINISHED_MAX / 10 : UNFINISHED_MAX))
		return 0;
	return wt_array_add(&decoder->unfinished,
			    (struct wt_npu_unfinished){ activity->shown, npu });
}

void wt_npu_release_operation(struct wt_npu *npu, struct wt_npu_activity *activity)
{
	struct wt_npu_operation *operation = activity->operation;

	if (operation->running == activity) {
		bool is_whole = activity->shown.status == WAVETAP_ASCEND_ENDED &&
				!wt_npu_has_jumped(npu, activity);

		operation->stragglers = is_whole ? operation->tasks - operation->begun : 0;
		operation->begun = 0;
		operation->running = NULL;
		activity->shown.group = wt_npu_text(operation->group);
		activity->shown.algorithm = wt_npu_text(operation->algorithm);
		activity->shown.data_type = wt_data_type(operation->data_type).name;
		activity->shown.count = operation->count;
		activity->shown.bytes = operation->count * wt_data_type(operation->data_type).size;
	}
	wt_npu_put_operation(npu->decoder, operation);
}

int wt_npu_end(struct wt_npu *npu, struct wt_npu_activity *activity, int64_t time,
	       enum wavetap_ascend_status status)
{
	return wt_npu_end_inline(npu, activity, time, status);
}

/* A field that jumps at most records counts something else. */
bool wt_npu_has_jumped(const struct wt_npu *npu, const struct wt_npu_activity *activity)
{
	return npu->counts.jumps != activity->jumps && npu->counts.jumps * 2 <= npu->counts.records;
}

/* Whether the stream has gone on to later work, which it does only when this is over. */
static bool is_overtaken(const struct wt_npu *npu, const struct wt_npu_activity *activity)
{
	if (activity->shown.kind == WAVETAP_ASCEND_COMMUNICATION)
		return activity->operation->last_stream->taken > activity->operation->last_launch &&
		       activity->operation->last_stream->ended > activity->serial;
	return activity->stream != &npu->unknown_stream &&
	       activity->stream->ended > activity->serial;
}

static enum wavetap_ascend_status judge(const struct wt_npu *npu,
					const struct wt_npu_activity *activity, int64_t time)
{
	uint64_t longest =
		activity->list < WT_NPU_LISTS ? activity->name->sums[activity->list].max_ns : 0;

	if (activity->table == &npu->ranges)
		return WAVETAP_ASCEND_RUNNING;
	if (is_overtaken(npu, activity) || wt_npu_has_jumped(npu, activity))
		return WAVETAP_ASCEND_END_LOST;
	/* Tasks that end within a communication may be its own. */
	if (activity->table && npu->ended > activity->serial &&
	    time - activity->shown.start_ns > (int64_t)longest)
		return WAVETAP_ASCEND_STUCK;
	return WAVETAP_ASCEND_RUNNING;
}

int wt_npu_cut(struct wt_npu *npu, enum wt_npu_record record, int64_t time, bool is_gap)
{
	struct wt_npu_activity *activity = LIST_FIRST(&npu->open), *next;
	int err = 0;

	if (is_gap && record == WT_NPU_STARS)
		wt_npu_note_gap(npu, time);
	for (; !err && activity; activity = next) {
		next = LIST_NEXT(activity, link);
		if ((activity->table == &npu->ranges) == (record == WT_NPU_FIRMWARE))
			err = wt_npu_end(npu, activity, time,
					 is_gap ? WAVETAP_ASCEND_END_LOST :
						  judge(npu, activity, time));
	}
	return err;
}

const char *wavetap_ascend_status_text(enum wavetap_ascend_status status)
{
	static const char *const texts[] = {
		[WAVETAP_ASCEND_ENDED] = "ended",
		[WAVETAP_ASCEND_INSTANT] = "instant",
		[WAVETAP_ASCEND_RUNNING] = "still running at the stop",
		[WAVETAP_ASCEND_END_LOST] = "end lost in a gap",
		[WAVETAP_ASCEND_STUCK] = "stuck while other streams went on",
	};

	return (size_t)status < ARRAY_SIZE(texts) ? texts[status] : "unknown";
}
