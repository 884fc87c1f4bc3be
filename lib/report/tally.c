// SPDX-License-Identifier: MIT
#include "report/tally.h"

#include "util/error.h"

/*
 * Many tracks times many names are more than a cache holds. Added up in batches,
 * their misses overlap. A large batch is worth waking another thread for.
 */
#define SMALL_BATCH 128
#define LARGE_BATCH 8192

bool wt_layer_is_work(const struct wt_layer *layer)
{
	return layer->index >= WT_OWN_LAYERS && !(layer->desc.flags & WT_LAYER_BACKDROP);
}

static void *no_memory(struct wt_tally *tally)
{
	tally->output.error = wt_no_memory();
	return NULL;
}

static int add_batch(struct wt_conveyor *conveyor, size_t slot)
{
	const struct wt_tally *tally = container_of(conveyor, struct wt_tally, conveyor);

	return wt_samples_add(tally->batches + slot * tally->batch_size, tally->batch_size);
}

static void begin_batch(struct wt_tally *tally)
{
	tally->next = tally->batches + wt_conveyor_slot(&tally->conveyor) * tally->batch_size;
	tally->end = tally->next + tally->batch_size;
}

static __attribute__((noinline)) void pass_batch(struct wt_tally *tally)
{
	if (wt_conveyor_pass(&tally->conveyor))
		no_memory(tally);
	begin_batch(tally);
}

static WT_COLD struct wt_usage *find_usage(struct wt_tally *tally, struct wt_lane *lane)
{
	if (!lane->home->output) {
		struct wt_usage *usage = wt_array_add_new(&tally->tracks);

		if (!usage || wt_usage_init(usage, lane->home))
			return no_memory(tally);
		lane->home->output = usage;
	}
	return lane->output = lane->home->output;
}

static WT_COLD struct wt_state_tally *find_whole(struct wt_tally *tally, struct wt_state *state)
{
	if (!state->namesake->output) {
		struct wt_state_tally *whole = wt_array_add_new(&tally->states);

		if (!whole)
			return no_memory(tally);
		whole->index = tally->states.count - 1;
		whole->state = state->namesake;
		state->namesake->output = whole;
	}
	return state->output = state->namesake->output;
}

static WT_INLINE void add_sample(struct wt_tally *tally, struct wt_lane *lane,
				 struct wt_state *state, struct wt_sums sums)
{
	struct wt_usage *usage = lane->output ?: find_usage(tally, lane);
	struct wt_state_tally *whole = state->output ?: find_whole(tally, state);

	if (unlikely(!usage || !whole))
		return;
	wt_conveyor_claim_ahead(tally->next);
	*tally->next++ =
		(struct wt_sample){ usage, whole, sums.total_ns, sums.self_ns, sums.count };
	if (unlikely(tally->next == tally->end))
		pass_batch(tally);
}

static void note_long(struct wt_tally *tally, struct wt_lane *lane, uint64_t duration)
{
	size_t at = WT_LONGEST_MAX - 1;

	if (!wt_layer_is_work(lane->view.layer))
		return;
	for (; at && tally->longest[at - 1].duration_ns < duration; at--)
		tally->longest[at] = tally->longest[at - 1];
	tally->longest[at] = (struct wt_instance){ lane, *lane->top, duration };
}

static void note_ending(struct wt_tally *tally, struct wt_lane *lane, uint64_t duration,
			enum wt_ending ending)
{
	const struct wt_instance instance = { lane, *lane->top, duration };
	struct wt_state_tally *whole = lane->top->state->output;

	if (ending == WT_END_LOST) {
		whole->end_lost++;
		return;
	}
	whole->unfinished++;
	if (tally->unfinished_count++ < WT_UNFINISHED_MAX &&
	    wt_array_add(&tally->unfinished, instance))
		no_memory(tally);
}

static WT_INLINE struct wt_sums sums_of(const struct wt_interval *interval, uint64_t duration,
					uint64_t calls)
{
	return (struct wt_sums){ calls, duration, duration - MIN(duration, interval->inner_ns) };
}

static __attribute__((noinline)) void end_notable(struct wt_tally *tally, struct wt_lane *lane,
						  uint64_t duration, enum wt_ending ending,
						  uint64_t calls)
{
	uint64_t each = calls > 1 ? duration / calls : duration;

	add_sample(tally, lane, lane->top->state, sums_of(lane->top, duration, MAX(calls, 1)));
	if (each > tally->longest[WT_LONGEST_MAX - 1].duration_ns)
		note_long(tally, lane, each);
	if (ending != WT_ENDED && !tally->output.error)
		note_ending(tally, lane, duration, ending);
}

static void tally_end(struct wt_output *output, struct wt_lane *lane, int64_t time,
		      enum wt_ending ending, uint64_t calls, const struct wt_details *details)
{
	struct wt_tally *tally = container_of(output, struct wt_tally, output);
	const struct wt_interval *interval = lane->top;
	uint64_t duration = wt_elapsed(interval->start, time);

	if (likely(calls == 1 && ending == WT_ENDED && lane->output && interval->state->output &&
		   duration <= tally->longest[WT_LONGEST_MAX - 1].duration_ns))
		add_sample(tally, lane, interval->state, sums_of(interval, duration, 1));
	else
		end_notable(tally, lane, duration, ending, calls);
}

static void tally_instant(struct wt_output *output, struct wt_lane *lane,
			  const struct wt_interval *instant, const struct wt_details *details)
{
	add_sample(container_of(output, struct wt_tally, output), lane, instant->state,
		   (struct wt_sums){ 0 });
}

static void tally_count(struct wt_output *output, struct wt_lane *lane, int64_t time, int64_t value)
{
	struct wt_tally *tally = container_of(output, struct wt_tally, output);
	struct wt_counter_tally *counter = lane->output;

	if (unlikely(!counter)) {
		counter = wt_timeline_alloc(tally->timeline, sizeof(*counter));
		if (!counter || wt_array_add(&tally->counters, counter)) {
			no_memory(tally);
			return;
		}
		*counter = (struct wt_counter_tally){ lane, .min = value, .max = value };
		lane->output = counter;
	}
	counter->samples++;
	counter->sum += value;
	counter->min = MIN(counter->min, value);
	counter->max = MAX(counter->max, value);
	counter->last = value;
}

int wt_tally_init(struct wt_tally *tally, struct wt_timeline *timeline, struct wt_workers *workers)
{
	*tally = (struct wt_tally){
		.output = { .end = tally_end,
			    .instant = tally_instant,
			    .count = tally_count,
			    .takes_any_order = true },
		.timeline = timeline,
		.batch_size = workers->wanted ? LARGE_BATCH : SMALL_BATCH,
		.conveyor = { workers, add_batch },
	};
	tally->batches =
		reallocarray(NULL, WT_CONVEYOR_SLOTS * tally->batch_size, sizeof(*tally->batches));
	if (!tally->batches)
		return wt_no_memory();
	begin_batch(tally);
	return 0;
}

static int add_to_rank(struct wt_tally *tally, struct wt_map *ranks, const struct wt_usage *track)
{
	const struct wt_view *view = &track->lane->view;
	const size_t key[] = { view->track->group->index, view->layer->index };
	struct wt_usage *rank = wt_map_get(ranks, key, sizeof(key));

	if (!rank) {
		rank = wt_array_add_new(&tally->ranks);
		if (!rank || wt_usage_init(rank, track->lane) ||
		    wt_map_put(ranks, key, sizeof(key), rank))
			return wt_no_memory();
	}
	return wt_usage_add(rank, track) ? wt_no_memory() : 0;
}

static void compare_rank(const struct wt_usage *rank)
{
	wt_for_each_cell(cell, rank) {
		__typeof__(cell->tally->ranks) *ranks = &cell->tally->ranks;
		uint64_t time = cell->sums.total_ns;

		if (!ranks->count || time > ranks->max) {
			ranks->max = time;
			ranks->max_rank = rank->lane->view.track->group->desc.rank;
		}
		ranks->min = ranks->count++ ? MIN(ranks->min, time) : time;
		ranks->sum += time;
	}
}

int wt_tally_finish(struct wt_tally *tally)
{
	const struct wt_sample *last = tally->end - tally->batch_size;
	struct wt_map ranks = { 0 };
	int err = 0;

	if (wt_conveyor_drain(&tally->conveyor) || wt_samples_add(last, tally->next - last))
		return wt_no_memory();
	wt_array_for_each(at, &tally->tracks) {
		struct wt_usage *track = *at;

		track->busy_ns = wt_lane_busy_ns(track->lane);
		track->tracks = 1;
		wt_for_each_cell(cell, track)
			wt_sums_add(&cell->tally->sums, &cell->sums);
		if (!err && track->lane->view.track->group->desc.rank >= 0)
			err = add_to_rank(tally, &ranks, track);
	}
	wt_map_clear(&ranks, NULL);
	if (err)
		return err;
	wt_array_for_each(rank, &tally->ranks)
		compare_rank(*rank);
	wt_array_for_each(group, &tally->timeline->groups)
		tally->rank_count += (*group)->desc.rank >= 0;
	return 0;
}

static void free_usage(struct wt_usage *usage)
{
	free(usage->cells);
	free(usage);
}

void wt_tally_free(struct wt_tally *tally)
{
	wt_conveyor_drain(&tally->conveyor);
	free(tally->batches);
	wt_array_for_each(state, &tally->states) {
		free((*state)->durations.counts);
		free(*state);
	}
	wt_array_for_each(usage, &tally->tracks)
		free_usage(*usage);
	wt_array_for_each(usage, &tally->ranks)
		free_usage(*usage);
	wt_array_free(&tally->states);
	wt_array_free(&tally->tracks);
	wt_array_free(&tally->ranks);
	wt_array_free(&tally->counters);
	wt_array_free(&tally->unfinished);
}
