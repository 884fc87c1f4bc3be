/* SPDX-License-Identifier: MIT */
/* Beginning and ending an activity. Tasks come by the million, and so get both inline. */
#ifndef WT_ASCEND_ACTIVITY_H
#define WT_ASCEND_ACTIVITY_H

#include "ascend/draw.h"
#include "ascend/launches.h"

/* On one NPU. Past it, all are given up: their ends cannot be coming. */
#define WT_NPU_OPEN_MAX 65536

/* With a @table, an older one under @key is given up. */
int wt_npu_begin(struct wt_npu *npu, struct wt_npu_activity *activity, struct wt_npu_table *table,
		 uint64_t key);
int wt_npu_instant(struct wt_npu *npu, struct wt_npu_activity *activity);
int wt_npu_end(struct wt_npu *npu, struct wt_npu_activity *activity, int64_t time,
	       enum wavetap_ascend_status status);
/* Ends what is open on the channel of @record: at a gap, or else at its stop. */
int wt_npu_cut(struct wt_npu *npu, enum wt_npu_record record, int64_t time, bool is_gap);
/* Whether the sequence field has jumped since @activity began, and can be believed. */
bool wt_npu_has_jumped(const struct wt_npu *npu, const struct wt_npu_activity *activity);

/* The rare parts of what follows. */
WT_COLD int wt_npu_make_way(struct wt_npu *npu, struct wt_npu_table *table, uint64_t key,
			    int64_t time);
WT_COLD int wt_npu_thin_covers(struct wt_npu *npu);
int wt_npu_cover_mixed(struct wt_npu *npu, const struct wt_npu_activity *activity, int64_t end);
WT_COLD int wt_npu_list_unfinished(const struct wt_npu *npu,
				   const struct wt_npu_activity *activity);
void wt_npu_release_operation(struct wt_npu *npu, struct wt_npu_activity *activity);

/* Gives an activity for the caller to fill in, and then to begin or to show as an instant. */
static WT_INLINE struct wt_npu_activity *wt_npu_activity(struct wt_npu *npu,
							 enum wavetap_ascend_kind kind,
							 struct wt_npu_stream *stream, int64_t time)
{
	struct wt_npu_activity *activity =
		wt_npu_pool_take(&npu->decoder->activity_pool, sizeof(*activity));

	if (unlikely(!activity))
		return NULL;
	activity->list = WT_NPU_LISTS;
	activity->shown.kind = kind;
	activity->shown.device = npu->id;
	activity->shown.stream = stream->row.id;
	activity->shown.batch = stream->flips;
	activity->shown.start_ns = time;
	activity->stream = stream;
	activity->serial = ++npu->begun;
	activity->jumps = npu->counts.jumps;
	return activity;
}

/* wt_npu_begin() for one that has its name. @launch may be NULL. */
static WT_INLINE int wt_npu_begin_inline(struct wt_npu *npu, struct wt_npu_activity *activity,
					 struct wt_npu_table *table, uint64_t key,
					 struct wt_npu_launch *launch)
{
	int64_t time = activity->shown.start_ns;

	if (table) {
		if (unlikely(!wt_npu_has_room(table) || wt_npu_find(table, key) ||
			     npu->open_count >= WT_NPU_OPEN_MAX)) {
			int err = wt_npu_make_way(npu, table, key, time);

			if (err)
				return err;
		}
		activity->entry.key = key;
		wt_npu_append(table, &activity->entry);
		activity->table = table;
	}
	activity->shown.name = activity->name->text;
	LIST_INSERT_HEAD(&npu->open, activity, link);
	npu->open_count++;
	npu->first = MIN(npu->first, time);
	return npu->decoder->timeline ? wt_npu_draw_begin(npu, activity, launch) : 0;
}

static WT_INLINE int wt_npu_hand_over(struct wt_npu_decoder *decoder,
				      struct wt_npu_activity *activity)
{
	int result = decoder->handler ? decoder->handler(&activity->shown, decoder->context) : 0;

	wt_npu_pool_put(&decoder->activity_pool, &activity->entry);
	return MIN(result, 0);
}

static WT_INLINE int wt_npu_add_to_covers(struct wt_npu *npu,
					  const struct wt_npu_activity *activity, int64_t end)
{
	if (activity->communicates || (activity->computes && npu->busy.pieces.count))
		return wt_npu_cover_mixed(npu, activity, end);
	if (!activity->computes)
		return 0;
	if (unlikely(wt_npu_cover_add(&npu->compute, activity->shown.start_ns, end)))
		return -ENOMEM;
	return unlikely(npu->compute.pieces.count >= npu->thin_at) ? wt_npu_thin_covers(npu) : 0;
}

static WT_INLINE void wt_npu_add_to_sums(struct wt_npu_sums *sums, uint64_t duration)
{
	sums->count++;
	sums->total_ns += duration;
	sums->max_ns = MAX(sums->max_ns, duration);
}

static WT_INLINE int wt_npu_end_inline(struct wt_npu *npu, struct wt_npu_activity *activity,
				       int64_t time, enum wavetap_ascend_status status)
{
	int err = 0;

	time = MAX(MIN(time, WT_NPU_TIME_MAX), activity->shown.start_ns);
	activity->shown.duration_ns = time - activity->shown.start_ns;
	activity->shown.status = status;
	if (likely(activity->table))
		wt_npu_remove(activity->table, &activity->entry);
	LIST_REMOVE(activity, link);
	npu->open_count--;
	npu->last = MAX(npu->last, time);
	if (activity->stream->latest == activity)
		activity->stream->latest = NULL;
	if (unlikely(activity->operation))
		wt_npu_release_operation(npu, activity);

	if (unlikely(status != WAVETAP_ASCEND_ENDED))
		err = wt_npu_list_unfinished(npu, activity);
	else if (activity->list != WT_NPU_LISTS)
		wt_npu_add_to_sums(&activity->name->sums[activity->list],
				   activity->shown.duration_ns);
	if (npu->decoder->timeline) {
		wt_npu_draw_end(npu, activity, time);
		if (status != WAVETAP_ASCEND_END_LOST)
			err = err ?: wt_npu_add_to_covers(npu, activity, time);
	}
	return err ?: wt_npu_hand_over(npu->decoder, activity);
}

#endif
