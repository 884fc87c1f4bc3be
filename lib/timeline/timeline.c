// SPDX-License-Identifier: MIT
/* The timeline's life, and the window through which an output sees it. */
#include "timeline/engine.h"
#include "util/error.h"

#define BLOCK_SIZE (64 << 10)
#ifdef __SANITIZE_ADDRESS__
#define SMALL_OBJECT_MAX 0 /* so that each object is guarded */
#else
#define SMALL_OBJECT_MAX (BLOCK_SIZE / 16)
#endif

static struct wt_output mute;

static const struct wt_layer_desc own_layers[WT_OWN_LAYERS] = {
	[WT_OWN_PID] = { "Running process", WT_LAYER_SINGLE, .number = 1,
			 .flags = WT_LAYER_HIDDEN },
	[WT_OWN_THREAD] = { "Running thread", WT_LAYER_SINGLE, .number = 2 },
	[WT_OWN_RUNNING] = { "Number of running threads", WT_LAYER_SINGLE, .number = 3,
			     .flags = WT_LAYER_HIDDEN },
	[WT_OWN_GAPS] = { "Gaps", WT_LAYER_SPANS, .number = 9999 },
};

void *wt_timeline_no_memory(struct wt_timeline *timeline)
{
	timeline->error = wt_no_memory();
	return NULL;
}

static void *add_block(struct wt_timeline *timeline, size_t size)
{
	void *block = NULL;

	if (!posix_memalign(&block, WT_CACHE_LINE, size) && !wt_array_add(&timeline->blocks, block))
		return memset(block, 0, size);
	free(block);
	return wt_timeline_no_memory(timeline);
}

/* With hundreds of tracks, the speed of a merged reading is that of its cache misses. */
void *wt_timeline_alloc(struct wt_timeline *timeline, size_t size)
{
	size_t at = roundup(timeline->block_used, size < WT_CACHE_LINE ? 16 : WT_CACHE_LINE);

	if (size > SMALL_OBJECT_MAX)
		return add_block(timeline, size);
	if (!timeline->block || at + size > BLOCK_SIZE) {
		timeline->block = add_block(timeline, BLOCK_SIZE);
		at = 0;
	}
	timeline->block_used = at + size;
	return timeline->block ? timeline->block + at : NULL;
}

int wt_timeline_new(struct wt_timeline **result)
{
	struct wt_timeline *timeline = calloc(1, sizeof(*timeline));

	if (!timeline)
		return wt_no_memory();
	timeline->sink = &mute;
	for (size_t i = 0; i < WT_OWN_LAYERS; i++) {
		timeline->own[i] = wt_timeline_layer(timeline, &own_layers[i]);
		if (!timeline->own[i]) {
			wt_timeline_free(timeline);
			return -ENOMEM;
		}
		timeline->own[i]->is_cpus_own = i != WT_OWN_GAPS;
	}
	*result = timeline;
	return 0;
}

void wt_timeline_free(struct wt_timeline *timeline)
{
	if (!timeline)
		return;
	wt_array_for_each(lane, &timeline->lanes) {
		if ((*lane)->slots) {
			wt_array_free(&(*lane)->slots->lanes);
			wt_array_free(&(*lane)->slots->free);
		}
	}
	wt_array_for_each(track, &timeline->tracks) {
		wt_array_free(&(*track)->lanes);
		wt_array_free(&(*track)->mirrors);
	}
	wt_array_for_each(layer, &timeline->layers) {
		wt_array_free(&(*layer)->states);
		wt_map_clear(&(*layer)->by_name, NULL);
		wt_map_clear(&(*layer)->by_value, NULL);
	}
	wt_array_for_each(block, &timeline->blocks)
		free(*block);
	wt_array_free(&timeline->blocks);
	wt_array_free(&timeline->groups);
	wt_array_free(&timeline->tracks);
	wt_array_free(&timeline->rows);
	wt_array_free(&timeline->layers);
	wt_array_free(&timeline->lanes);
	wt_array_free(&timeline->key);
	wt_map_clear(&timeline->objects, NULL);
	free(timeline);
}

void wt_lane_connect(struct wt_lane *lane)
{
	const struct wt_layer *layer = lane->view.layer;
	struct wt_output *sink = layer->timeline->sink;

	lane->sink = (layer->desc.flags & WT_LAYER_HIDDEN) && !sink->show ? &mute : sink;
	lane->is_shown = false;
	lane->mirror = NULL;
}

static void restate(struct wt_lane *lane, int64_t time)
{
	struct wt_interval *top = lane->top;

	lane->base->inner_ns = 0;
	if (lane->slots) {
		lane->slots->busy_since = time;
		lane->slots->busy_ns = 0;
	}
	for (lane->top = lane->base; lane->top < top;) {
		lane->top++;
		lane->top->start = time;
		lane->top->inner_ns = 0;
		if (lane->sink->begin)
			lane->sink->begin(lane->sink, lane, NULL);
	}
	if (lane->has_count && lane->sink->count)
		lane->sink->count(lane->sink, lane, time, lane->base->value);
}

/* A CPU that has had a thread shows that it is idle, even if that was before the window. */
static void add_idle_mirrors(struct wt_timeline *timeline, struct wt_track *cpu)
{
	wt_array_for_each(layer, &timeline->layers)
		if ((*layer)->desc.cpu_idle)
			wt_cpu_mirror(cpu, *layer);
}

void wt_timeline_open(struct wt_timeline *timeline, struct wt_output *output, int64_t time)
{
	timeline->sink = output;
	timeline->start = time;
	if (output->open)
		output->open(output, timeline);
	wt_array_for_each(lane, &timeline->lanes) {
		wt_lane_connect(*lane);
		restate(*lane, time);
		wt_lane_refresh(*lane, time);
	}
	wt_array_for_each(track, &timeline->tracks) {
		if (output->show && (*track)->own[WT_OWN_RUNNING]) {
			add_idle_mirrors(timeline, *track);
			wt_cpu_refresh(*track, time);
		}
	}
}

static bool may_rest(const struct wt_layer *layer)
{
	return layer->desc.kind == WT_LAYER_SINGLE || (layer->desc.flags & WT_LAYER_BACKDROP);
}

void wt_timeline_close(struct wt_timeline *timeline, int64_t time, enum wt_ending ending)
{
	timeline->sink = &mute;
	/* Rows keep their last values. */
	wt_array_for_each(lane, &timeline->lanes)
		if ((*lane)->sink->show)
			wt_lane_connect(*lane);
	wt_array_for_each(at, &timeline->lanes) {
		struct wt_lane *lane = *at;

		if (lane->home == lane)
			wt_cut(lane, time,
			       ending == WT_UNFINISHED && may_rest(lane->view.layer) ? WT_ENDED :
										       ending);
	}
	wt_array_for_each(lane, &timeline->lanes)
		wt_lane_connect(*lane);
}

bool wt_timeline_shows_hidden(const struct wt_timeline *timeline)
{
	return timeline->sink == &mute || timeline->sink->show;
}
