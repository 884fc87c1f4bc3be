// SPDX-License-Identifier: MIT
#include "report/tally.h"

#include "util/error.h"

#define FIRST_CELLS 4

bool wt_layer_is_work(const struct wt_layer *layer)
{
	return layer->index >= WT_OWN_LAYERS && !(layer->desc.flags & WT_LAYER_BACKDROP);
}

static void *no_memory(struct wt_tally *tally)
{
	tally->output.error = wt_no_memory();
	return NULL;
}

static struct wt_cell *probe(const struct wt_usage *usage, const struct wt_state *state)
{
	/* Indexes come in runs, which a step of one would have to walk along. */
	for (size_t at = state->index, step = 1;; at += step++) {
		struct wt_cell *cell = &usage->cells[at & usage->mask];

		if (!cell->state || cell->state == state)
			return cell;
	}
}

static bool grow(struct wt_usage *usage)
{
	struct wt_usage old = *usage;
	size_t size = old.cells ? 2 * (old.mask + 1) : FIRST_CELLS;
	struct wt_cell *cells = calloc(size, sizeof(*cells));

	if (!cells)
		return false;
	usage->cells = cells;
	usage->mask = size - 1;
	if (!old.cells)
		return true;
	wt_for_each_cell(cell, &old)
		*probe(usage, cell->state) = *cell;
	free(old.cells);
	return true;
}

static struct wt_usage *new_usage(struct wt_tally *tally, struct wt_lane *lane, bool is_rank)
{
	struct wt_usage *usage = wt_timeline_alloc(tally->timeline, sizeof(*usage));

	if (!usage || wt_array_add(is_rank ? &tally->ranks : &tally->tracks, usage) || !grow(usage))
		return no_memory(tally);
	usage->lane = lane;
	return usage;
}

static struct wt_cell *find_cell(struct wt_tally *tally, struct wt_usage *usage,
				 struct wt_state *state)
{
	struct wt_cell *cell = probe(usage, state);
	struct wt_state_tally *whole = state->output;

	if (cell->state)
		return cell;
	if (!whole) {
		whole = wt_timeline_alloc(tally->timeline, sizeof(*whole));
		if (!whole || wt_array_add(&tally->states, whole))
			return no_memory(tally);
		whole->state = state;
		state->output = whole;
	}
	if (++usage->used * 2 > usage->mask + 1 && !grow(usage))
		return no_memory(tally);
	cell = probe(usage, state);
	*cell = (struct wt_cell){ state, whole };
	return cell;
}

static __attribute__((noinline)) struct wt_cell *
search_cell(struct wt_tally *tally, struct wt_lane *lane, struct wt_state *state)
{
	if (!lane->home->output)
		lane->home->output = new_usage(tally, lane->home, false);
	lane->output = lane->home->output;
	return lane->output ? find_cell(tally, lane->output, state) : NULL;
}

static WT_INLINE struct wt_cell *cell_of(struct wt_tally *tally, struct wt_lane *lane,
					 struct wt_state *state)
{
	const struct wt_usage *usage = lane->output;

	if (likely(usage && usage->cells[state->index & usage->mask].state == state))
		return &usage->cells[state->index & usage->mask];
	return search_cell(tally, lane, state);
}

static __attribute__((noinline)) void note_long(struct wt_tally *tally, struct wt_lane *lane,
						uint64_t duration)
{
	size_t at = WT_LONGEST_MAX - 1;

	if (!wt_layer_is_work(lane->view.layer))
		return;
	for (; at && tally->longest[at - 1].duration_ns < duration; at--)
		tally->longest[at] = tally->longest[at - 1];
	tally->longest[at] = (struct wt_instance){ lane, *lane->top, duration };
}

static WT_COLD void note_ending(struct wt_tally *tally, struct wt_state_tally *whole,
				struct wt_lane *lane, uint64_t duration, enum wt_ending ending)
{
	const struct wt_instance instance = { lane, *lane->top, duration };

	if (ending == WT_END_LOST) {
		whole->end_lost++;
		return;
	}
	whole->unfinished++;
	if (tally->unfinished_count++ < WT_UNFINISHED_MAX &&
	    wt_array_add(&tally->unfinished, instance))
		no_memory(tally);
}

static void tally_end(struct wt_output *output, struct wt_lane *lane, int64_t time,
		      enum wt_ending ending, uint64_t calls, const struct wt_details *details)
{
	struct wt_tally *tally = container_of(output, struct wt_tally, output);
	const struct wt_interval *interval = lane->top;
	struct wt_cell *cell = cell_of(tally, lane, interval->state->namesake);
	uint64_t duration = wt_elapsed(interval->start, time), each = duration;

	if (unlikely(!cell))
		return;
	if (unlikely(calls != 1)) {
		calls = MAX(calls, 1);
		each /= calls;
	}
	cell->sums.count += calls;
	cell->sums.total_ns += duration;
	cell->sums.self_ns += duration - MIN(duration, interval->inner_ns);
	if (unlikely(wt_histogram_add(&cell->tally->durations, each, calls)))
		no_memory(tally);
	if (unlikely(each > tally->longest[WT_LONGEST_MAX - 1].duration_ns))
		note_long(tally, lane, each);
	if (unlikely(ending != WT_ENDED))
		note_ending(tally, cell->tally, lane, duration, ending);
}

/* Many tracks times many names are more than a cache holds. */
static void tally_expect(const struct wt_lane *lane, const struct wt_state *state)
{
	const struct wt_usage *usage = lane->output;
	const struct wt_cell *cell;

	if (!usage)
		return;
	cell = &usage->cells[state->namesake->index & usage->mask];
	__builtin_prefetch(cell, 1);
	__builtin_prefetch(&cell->sums.self_ns, 1);
	__builtin_prefetch(state->namesake->output, 1);
}

static void tally_instant(struct wt_output *output, struct wt_lane *lane,
			  const struct wt_interval *instant, const struct wt_details *details)
{
	struct wt_tally *tally = container_of(output, struct wt_tally, output);
	struct wt_cell *cell = cell_of(tally, lane, instant->state->namesake);

	if (cell)
		cell->sums.count++;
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

void wt_tally_init(struct wt_tally *tally, struct wt_timeline *timeline)
{
	*tally = (struct wt_tally){
		.output = { .end = tally_end,
			    .expect = tally_expect,
			    .instant = tally_instant,
			    .count = tally_count,
			    .takes_any_order = true },
		.timeline = timeline,
	};
}

static void add_sums(struct wt_sums *sums, const struct wt_sums *more)
{
	sums->count += more->count;
	sums->total_ns += more->total_ns;
	sums->self_ns += more->self_ns;
}

static int add_to_rank(struct wt_tally *tally, struct wt_map *ranks, const struct wt_usage *track)
{
	const struct wt_view *view = &track->lane->view;
	const size_t key[] = { view->track->group->index, view->layer->index };
	struct wt_usage *rank = wt_map_get(ranks, key, sizeof(key));

	if (!rank) {
		rank = new_usage(tally, track->lane, true);
		if (!rank || wt_map_put(ranks, key, sizeof(key), rank))
			return -ENOMEM;
	}
	rank->busy_ns += track->busy_ns;
	rank->tracks++;
	wt_for_each_cell(cell, track) {
		struct wt_cell *sum = find_cell(tally, rank, cell->tally->state);

		if (!sum)
			return -ENOMEM;
		add_sums(&sum->sums, &cell->sums);
	}
	return 0;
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
	struct wt_map ranks = { 0 };
	int err = 0;

	wt_array_for_each(at, &tally->tracks) {
		struct wt_usage *track = *at;

		track->busy_ns = wt_lane_busy_ns(track->lane);
		track->tracks = 1;
		wt_for_each_cell(cell, track)
			add_sums(&cell->tally->sums, &cell->sums);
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

void wt_tally_free(struct wt_tally *tally)
{
	wt_array_for_each(state, &tally->states)
		free((*state)->durations.counts);
	wt_array_for_each(usage, &tally->tracks)
		free((*usage)->cells);
	wt_array_for_each(usage, &tally->ranks)
		free((*usage)->cells);
	wt_array_free(&tally->states);
	wt_array_free(&tally->tracks);
	wt_array_free(&tally->ranks);
	wt_array_free(&tally->counters);
	wt_array_free(&tally->unfinished);
}
