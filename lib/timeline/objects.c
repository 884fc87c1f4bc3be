// SPDX-License-Identifier: MIT
/* Finds and makes groups, tracks, layers, states and lanes. */
#include "timeline/engine.h"
#include "util/error.h"

#define FIRST_FREE_NUMBER 10000

enum object_kind { GROUP, TRACK, THREAD, LAYER, LANE, MIRROR };

struct key_head {
	uint64_t kind, owner, id;
};

/* Builds the key that keep() will use. NULL is also a failure, which keep() then meets. */
static void *find(struct wt_timeline *timeline, struct key_head head, const char *first,
		  const char *second)
{
	struct wt_buffer *key = &timeline->key;

	key->count = 0;
	if (wt_buffer_append(key, &head, sizeof(head)) ||
	    (first && wt_buffer_append(key, first, strlen(first) + 1)) ||
	    (second && wt_buffer_append(key, second, strlen(second))))
		return wt_timeline_no_memory(timeline);
	return wt_map_get(&timeline->objects, key->items, key->count);
}

static void *keep(struct wt_timeline *timeline, void *object)
{
	if (timeline->error ||
	    wt_map_put(&timeline->objects, timeline->key.items, timeline->key.count, object))
		return wt_timeline_no_memory(timeline);
	return object;
}

static const char *copy(struct wt_timeline *timeline, const char *text)
{
	size_t size = text ? strlen(text) + 1 : 0;
	char *kept = text ? wt_timeline_alloc(timeline, size) : NULL;

	return kept ? memcpy(kept, text, size) : NULL;
}

static void note_host(struct wt_timeline *timeline, const char *host)
{
	if (!timeline->first_host)
		timeline->first_host = host;
	else if (host && strcmp(host, timeline->first_host) != 0)
		timeline->has_many_hosts = true;
}

struct wt_group *wt_timeline_group(struct wt_timeline *timeline, const struct wt_group_desc *desc)
{
	struct key_head head = { GROUP, desc->kind,
				 desc->kind == WT_GROUP_PROCESS ? desc->pid : 0 };
	struct wt_group *group = find(timeline, head, desc->host ?: "",
				      desc->kind == WT_GROUP_DEVICE ? desc->name : NULL);

	if (!group) {
		group = wt_timeline_alloc(timeline, sizeof(*group));
		if (!group || !keep(timeline, group) || wt_array_add(&timeline->groups, group))
			return wt_timeline_no_memory(timeline);
		group->timeline = timeline;
		group->index = timeline->groups.count - 1;
		group->desc = (struct wt_group_desc){ desc->kind, copy(timeline, desc->host), NULL,
						      desc->pid, -1 };
		note_host(timeline, group->desc.host);
	}
	if (!group->desc.name && desc->name && desc->name[0])
		group->desc.name = copy(timeline, desc->name);
	if (desc->kind == WT_GROUP_PROCESS && desc->rank >= 0)
		group->desc.rank = desc->rank;
	return group;
}

static struct key_head thread_key(int64_t tid)
{
	return (struct key_head){ THREAD, 0, tid };
}

struct wt_track *wt_timeline_find_thread(struct wt_timeline *timeline, const char *host,
					 int32_t tid)
{
	return find(timeline, thread_key(tid), host ?: "", NULL);
}

static struct wt_track *new_track(struct wt_group *group, int64_t id)
{
	struct wt_timeline *timeline = group->timeline;
	struct wt_track *track = wt_timeline_alloc(timeline, sizeof(*track));

	if (!track || !keep(timeline, track) || wt_array_add(&timeline->tracks, track))
		return wt_timeline_no_memory(timeline);
	group->track_count++;
	track->group = group;
	track->id = id;
	track->index = timeline->tracks.count - 1;
	track->run_state = WT_THREAD_RUNNING;
	if (group->desc.kind != WT_GROUP_PROCESS || id == -1 ||
	    find(timeline, thread_key(id), group->desc.host ?: "", NULL))
		return track;
	return keep(timeline, track);
}

struct wt_track *wt_group_track(struct wt_group *group, int64_t id, const char *name)
{
	struct key_head head = { TRACK, group->index, id };
	struct wt_track *track = find(group->timeline, head, id == -1 ? name : NULL, NULL);

	if (!track)
		track = new_track(group, id);
	if (track && !track->name && name && name[0])
		track->name = copy(group->timeline, name);
	return track;
}

int wt_track_set_row(struct wt_track *track, const char *name)
{
	struct wt_timeline *timeline = track->group->timeline;

	if (!track->row && wt_array_add(&timeline->rows, track))
		return -ENOMEM;
	track->row = wt_timeline_text(timeline, "%s", name);
	return timeline->error;
}

struct wt_state *wt_state_new(struct wt_layer *layer, int64_t value, const char *name)
{
	struct wt_timeline *timeline = layer->timeline;
	struct wt_state *state = wt_timeline_alloc(timeline, sizeof(*state));

	if (!state)
		return NULL;
	state->layer = layer;
	state->namesake = state;
	state->value = value;
	state->index = timeline->state_count++;
	state->name = copy(timeline, name);
	state->text = wt_timeline_text(timeline, "%s", name);
	state->text_size = strlen(state->text);
	return timeline->error ? NULL : state;
}

int wt_layer_add_state(struct wt_layer *layer, struct wt_state *state)
{
	int err;

	if (wt_map_get(&layer->by_value, &state->value, sizeof(state->value)))
		return 0;
	err = wt_map_put(&layer->by_value, &state->value, sizeof(state->value), state);
	return err ?: wt_array_add(&layer->states, state);
}

struct wt_state *wt_layer_state_at(struct wt_layer *layer, int64_t value, const char *name)
{
	struct wt_state *state = wt_map_get(&layer->by_value, &value, sizeof(value));

	if (state)
		return state;
	state = wt_state_new(layer, value, name);
	if (!state || wt_layer_add_state(layer, state))
		return wt_timeline_no_memory(layer->timeline);
	state->namesake = wt_map_get(&layer->by_name, name, strlen(name)) ?: state;
	if (wt_map_put(&layer->by_name, name, strlen(name), state->namesake))
		return wt_timeline_no_memory(layer->timeline);
	return state;
}

struct wt_state *wt_layer_state(struct wt_layer *layer, const char *name)
{
	struct wt_state *state = wt_map_get(&layer->by_name, name, strlen(name));

	if (state)
		return state;
	do
		layer->last_value++;
	while (wt_map_get(&layer->by_value, &layer->last_value, sizeof(layer->last_value)));
	return wt_layer_state_at(layer, layer->last_value, name);
}

const char *wt_state_name(const struct wt_state *state)
{
	return state->name;
}

struct wt_layer *wt_timeline_layer(struct wt_timeline *timeline, const struct wt_layer_desc *desc)
{
	struct key_head head = { LAYER, desc->kind, desc->number };
	struct wt_layer *layer = find(timeline, head, desc->name, NULL);

	if (layer)
		return layer;
	layer = wt_timeline_alloc(timeline, sizeof(*layer));
	if (!layer || !keep(timeline, layer) || wt_array_add(&timeline->layers, layer))
		return wt_timeline_no_memory(timeline);
	layer->timeline = timeline;
	layer->index = timeline->layers.count - 1;
	layer->text = wt_timeline_text(timeline, "%s", desc->name);
	layer->desc = *desc;
	layer->desc.name = copy(timeline, desc->name);
	layer->desc.number = desc->number ?: FIRST_FREE_NUMBER + (uint32_t)layer->index;
	layer->desc.title = desc->title ? wt_timeline_text(timeline, "%s", desc->title) :
					  layer->text;
	layer->desc.cpu_title = desc->cpu_title ?
					wt_timeline_text(timeline, "%s", desc->cpu_title) :
					layer->desc.title;
	if (desc->kind == WT_LAYER_SPANS)
		layer->desc.flags |= WT_LAYER_NO_CPU_VIEW;
	layer->number = wt_state_new(layer, 0, desc->name);
	return timeline->error ? NULL : layer;
}

struct wt_lane *wt_lane_new(struct wt_track *track, struct wt_layer *layer, uint32_t slot)
{
	struct wt_timeline *timeline = layer->timeline;
	struct wt_lane *lane = wt_timeline_alloc(timeline, sizeof(*lane));

	if (!lane)
		return NULL;
	lane->top = lane->base = lane->first;
	lane->capacity = ARRAY_SIZE(lane->first);
	lane->limit = lane->base + lane->capacity - 1;
	lane->view = (struct wt_view){ .track = track, .layer = layer, .slot = slot };
	lane->home = lane;
	if (wt_array_add(&timeline->lanes, lane) || wt_array_add(&track->lanes, lane))
		return wt_timeline_no_memory(timeline);
	wt_lane_connect(lane);
	return lane;
}

struct wt_lane *wt_track_lane(struct wt_track *track, struct wt_layer *layer)
{
	struct key_head head = { LANE, track->index, layer->index };
	struct wt_lane *lane = find(layer->timeline, head, NULL, NULL);

	if (lane)
		return lane;
	lane = wt_lane_new(track, layer, 0);
	if (!lane || !keep(layer->timeline, lane))
		return NULL;
	/* It is empty, so this changes no view and needs no time. */
	wt_lane_refresh(lane, layer->timeline->start);
	return lane;
}

struct wt_mirror *wt_cpu_mirror(struct wt_track *cpu, struct wt_layer *layer)
{
	struct wt_timeline *timeline = layer->timeline;
	struct key_head head = { MIRROR, cpu->index, layer->index };
	struct wt_mirror *mirror = find(timeline, head, NULL, NULL);

	if (mirror)
		return mirror;
	mirror = wt_timeline_alloc(timeline, sizeof(*mirror));
	if (!mirror || !keep(timeline, mirror) || wt_array_add(&cpu->mirrors, mirror))
		return wt_timeline_no_memory(timeline);
	mirror->view = (struct wt_view){ .track = cpu, .layer = layer };
	return mirror;
}
