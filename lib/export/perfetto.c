// SPDX-License-Identifier: MIT
/*
 * Perfetto's native format: track events, with interned names and times as
 * deltas. Both belong to a sequence. All events share one, unless the streams
 * run ahead of each other: then each lane of a process has its own.
 *
 * Every group is a process there, and every lane a track, as Perfetto's tracks
 * are stacks too. They are described when they are first drawn on.
 */
#include "export/perfetto.h"

#include "util/error.h"

/* Above any real pid: for CPUs, devices, and a process whose pid another host has taken. */
#define FIRST_FREE_PID 1000000000

/* Its reader loses slices past depth 255, so a stack goes on in a new track after this many. */
#define TRACK_DEPTH 250

struct flow {
	struct flow *next;
	unsigned int field;
	uint64_t id;
};

struct lane_track {
	uint64_t uuid; /* 0: it is yet to be described */
	struct sequence *sequence;
	struct flow *flows; /* for the next event */
	size_t flow_count;
	struct sequence own;
};

static struct perfetto *perfetto_of(struct wt_output *output)
{
	return container_of(output, struct perfetto, export.output);
}

static void perfetto_open(struct wt_output *output, struct wt_timeline *timeline)
{
	struct perfetto *perfetto = perfetto_of(output);

	perfetto->clock = perfetto->export.input->is_unix_time ? UNIX_CLOCK : MONOTONIC_CLOCK;
	perfetto->floor = MIN(timeline->start, 0);
	wt_perfetto_start_sequence(perfetto, &perfetto->shared);
}

/* Tracks */

struct descriptor {
	unsigned int kind; /* TRACK_PROCESS, TRACK_THREAD, TRACK_COUNTER, or 0 for slices */
	const char *name;
	uint64_t parent;
	int64_t pid, tid;
};

static uint64_t describe(struct perfetto *perfetto, const struct descriptor *track)
{
	char *packet = open_packet(perfetto, strlen(track->name)), *body, *inner, *at;
	uint64_t uuid = ++perfetto->last_uuid;

	if (!packet)
		return uuid;
	body = pb_open(packet, PACKET_TRACK_DESCRIPTOR);
	at = pb_number(body, TRACK_UUID, uuid);
	if (track->parent)
		at = pb_string(pb_number(at, TRACK_PARENT, track->parent), TRACK_NAME, track->name);
	if (track->kind) {
		at = inner = pb_open(at, track->kind);
		if (track->kind == TRACK_PROCESS)
			at = pb_string(pb_number(at, TASK_PID, track->pid), PROCESS_NAME,
				       track->name);
		if (track->kind == TRACK_THREAD) {
			at = pb_number(pb_number(at, TASK_PID, track->pid), THREAD_TID, track->tid);
			at = pb_string(at, THREAD_NAME, track->name);
		}
		at = pb_close(inner, at);
	}
	close_packet(perfetto, &perfetto->shared, packet, pb_close(body, at), SEQUENCE_NEEDS_STATE);
	return uuid;
}

static int32_t pid_of(struct perfetto *perfetto, struct wt_group *group)
{
	int32_t pid = group->desc.pid;

	if (group->desc.kind != WT_GROUP_PROCESS || pid <= 0 || pid >= FIRST_FREE_PID ||
	    (wt_map_get(&perfetto->pids, &pid, sizeof(pid)) ?: group) != group)
		return FIRST_FREE_PID + (int32_t)group->index;
	if (wt_map_put(&perfetto->pids, &pid, sizeof(pid), group))
		perfetto->export.output.error = -ENOMEM;
	return pid;
}

static uint64_t describe_group(struct perfetto *perfetto, struct wt_group *group)
{
	struct descriptor process = { TRACK_PROCESS, wt_group_label(group) };

	if (!group->output_id) {
		process.pid = pid_of(perfetto, group);
		group->output_id = describe(perfetto, &process);
	}
	return group->output_id;
}

static uint64_t describe_thread(struct perfetto *perfetto, struct wt_track *track)
{
	struct descriptor thread = { TRACK_THREAD, .tid = track->id };

	if (!track->output_id) {
		thread.name =
			wt_timeline_text(track->group->timeline, "%s", track->name ?: "thread");
		thread.pid = pid_of(perfetto, track->group);
		track->output_id = describe(perfetto, &thread);
	}
	return track->output_id;
}

static WT_COLD uint64_t describe_lane(struct perfetto *perfetto, struct wt_lane *lane)
{
	struct wt_track *track = lane->view.track;
	const struct wt_layer *layer = lane->view.layer;
	struct descriptor descriptor = {
		.kind = layer->desc.kind == WT_LAYER_COUNTER ? TRACK_COUNTER : 0,
		.name = layer->text,
		.parent = describe_group(perfetto, track->group),
	};

	if (track->group->desc.kind == WT_GROUP_PROCESS && track->id > 0)
		descriptor.parent = describe_thread(perfetto, track);
	else if (layer->is_cpus_own || (track->name && !strcmp(track->name, layer->desc.name)))
		descriptor.name = wt_track_name(track);
	else
		descriptor.name = wt_timeline_text(layer->timeline, "%s: %s", wt_track_name(track),
						   layer->text);
	return describe(perfetto, &descriptor);
}

static WT_COLD struct lane_track *add_track(struct perfetto *perfetto, struct wt_lane *lane)
{
	struct lane_track *track = wt_timeline_alloc(perfetto->export.timeline, sizeof(*track));

	if (!track)
		return NULL;
	track->sequence = &perfetto->shared;
	if (perfetto->export.input->order != WT_IN_TIME &&
	    lane->view.track->group->desc.kind == WT_GROUP_PROCESS) {
		track->sequence = &track->own;
		wt_perfetto_start_sequence(perfetto, track->sequence);
	}
	return lane->output = track;
}

/* NULL: no memory. */
static WT_INLINE struct lane_track *track_of(struct perfetto *perfetto, struct wt_lane *lane)
{
	return likely(lane->output) ? lane->output : add_track(perfetto, lane);
}

static WT_COLD uint64_t *deep_uuid(struct perfetto *perfetto, struct wt_lane *lane, size_t depth)
{
	const uintptr_t key[] = { (uintptr_t)lane, (depth - 1) / TRACK_DEPTH };
	uint64_t *uuid = wt_map_get(&perfetto->deep_tracks, key, sizeof(key));

	if (uuid)
		return uuid;
	uuid = wt_timeline_alloc(perfetto->export.timeline, sizeof(*uuid));
	if (uuid && !wt_map_put(&perfetto->deep_tracks, key, sizeof(key), uuid))
		return uuid;
	perfetto->export.output.error = -ENOMEM;
	return &((struct lane_track *)lane->output)->uuid;
}

/* Where the lane's next event of this type finds its track's uuid, or 0 if that is to be made. */
static WT_INLINE uint64_t *uuid_of(struct perfetto *perfetto, struct wt_lane *lane,
				   enum event_type type)
{
	size_t depth = lane->top - lane->base + (type == TYPE_INSTANT);
	struct lane_track *track = lane->output;

	return likely(depth <= TRACK_DEPTH) ? &track->uuid : deep_uuid(perfetto, lane, depth);
}

/* Events */

static void drop_flow(struct perfetto *perfetto, struct lane_track *track)
{
	struct flow *flow = track->flows;

	track->flows = flow->next;
	track->flow_count--;
	flow->next = perfetto->spare_flows;
	perfetto->spare_flows = flow;
}

static char *put_flows(struct perfetto *perfetto, struct lane_track *track, char *at)
{
	for (; track->flows; drop_flow(perfetto, track))
		at = pb_fixed64(at, track->flows->field, track->flows->id);
	return at;
}

struct event {
	struct lane_track *track;
	char *packet, *body;
};

/* @event has its track. Gives where its own fields go, with @room for them, or NULL. */
static WT_INLINE char *open_event(struct perfetto *perfetto, struct event *event,
				  struct wt_lane *lane, enum event_type type, size_t room,
				  const struct wt_details *details)
{
	uint64_t *uuid = uuid_of(perfetto, lane, type);
	const struct plan *plan = NULL;
	char *at;

	if (unlikely(!*uuid))
		*uuid = describe_lane(perfetto, lane);
	if (details) {
		plan = plan_for(perfetto, event->track->sequence, details);
		if (unlikely(!plan))
			return NULL;
		room += plan->room + (plan->has_text ? wt_perfetto_text_room(details) : 0);
	}
	event->packet = open_packet(perfetto, room + event->track->flow_count * PB_FIELD_ROOM);
	if (unlikely(!event->packet))
		return NULL;
	event->body = pb_open(event->packet, PACKET_TRACK_EVENT);
	at = pb_number(pb_number(event->body, EVENT_TYPE, type), EVENT_TRACK, *uuid);
	if (event->track->flows)
		at = put_flows(perfetto, event->track, at);
	return plan ? wt_perfetto_put_details(at, plan, details) : at;
}

static WT_INLINE void close_event(struct perfetto *perfetto, const struct event *event, char *at,
				  int64_t time)
{
	struct sequence *sequence = event->track->sequence;

	at = pb_close(event->body, at);
	if (likely(time >= sequence->time)) {
		at = pb_number(at, PACKET_TIMESTAMP, (uint64_t)time - sequence->time);
		sequence->time = time;
	} else {
		at = pb_number(at, PACKET_TIMESTAMP, wt_elapsed(perfetto->floor, time));
		at = pb_number(at, PACKET_CLOCK_ID, perfetto->clock);
	}
	close_packet(perfetto, sequence, event->packet, at, SEQUENCE_NEEDS_STATE);
}

static WT_INLINE void write_named(struct perfetto *perfetto, struct wt_lane *lane,
				  enum event_type type, const struct wt_interval *interval,
				  const struct wt_details *details)
{
	struct wt_state *state = interval->state;
	struct event event = { track_of(perfetto, lane) };
	bool is_number = state == lane->view.layer->number, has_id;
	char *at, *name;

	if (unlikely(!event.track))
		return;
	has_id = !is_number && (bits_have(&event.track->sequence->states, state->index) ||
				wt_perfetto_intern_state(perfetto, event.track->sequence, state));
	at = open_event(perfetto, &event, lane, type, state->text_size, details);
	if (unlikely(!at))
		return;
	if (has_id) {
		at = pb_number(at, EVENT_NAME_IID, state->index + 1);
	} else {
		name = pb_open(at, EVENT_NAME);
		at = mempcpy(name, state->text, state->text_size);
		if (is_number)
			at = wt_put_int(wt_put_literal(at, " "), interval->value);
		at = pb_close(name, at);
	}
	close_event(perfetto, &event, at, interval->start);
}

static void perfetto_begin(struct wt_output *output, struct wt_lane *lane,
			   const struct wt_details *details)
{
	write_named(perfetto_of(output), lane, TYPE_BEGIN, lane->top, details);
}

static void perfetto_instant(struct wt_output *output, struct wt_lane *lane,
			     const struct wt_interval *instant, const struct wt_details *details)
{
	write_named(perfetto_of(output), lane, TYPE_INSTANT, instant, details);
}

static void perfetto_end(struct wt_output *output, struct wt_lane *lane, int64_t time,
			 enum wt_ending ending, uint64_t calls, const struct wt_details *details)
{
	struct perfetto *perfetto = perfetto_of(output);
	struct event event = { track_of(perfetto, lane) };
	char *at;

	if (unlikely(!event.track))
		return;
	/* The slice stays open. What follows needs a new track, or it would lie inside it. */
	if (unlikely(ending == WT_UNFINISHED)) {
		*uuid_of(perfetto, lane, TYPE_END) = 0;
		while (event.track->flows)
			drop_flow(perfetto, event.track);
		return;
	}
	at = open_event(perfetto, &event, lane, TYPE_END, 0, details);
	if (unlikely(!at))
		return;
	if (unlikely(ending != WT_ENDED || calls > 1))
		at = wt_perfetto_put_ending(at, ending, calls);
	close_event(perfetto, &event, at, MAX(time, lane->top->start));
}

static void perfetto_count(struct wt_output *output, struct wt_lane *lane, int64_t time,
			   int64_t value)
{
	struct perfetto *perfetto = perfetto_of(output);
	struct event event = { track_of(perfetto, lane) };
	char *at = event.track ? open_event(perfetto, &event, lane, TYPE_COUNTER, 0, NULL) : NULL;

	if (at)
		close_event(perfetto, &event, pb_number(at, EVENT_COUNTER_VALUE, value), time);
}

static void add_flow(struct perfetto *perfetto, struct wt_lane *lane, unsigned int field,
		     uint64_t id)
{
	struct lane_track *track = track_of(perfetto, lane);
	struct flow *flow = perfetto->spare_flows ?:
				    wt_timeline_alloc(perfetto->export.timeline, sizeof(*flow));

	if (!track || !flow)
		return;
	perfetto->spare_flows = flow->next;
	*flow = (struct flow){ track->flows, field, id };
	track->flows = flow;
	track->flow_count++;
}

static void perfetto_arrow_start(struct wt_output *output, const struct wt_arrow *arrow,
				 struct wt_lane *lane)
{
	add_flow(perfetto_of(output), lane, EVENT_FLOW, arrow->id);
}

/* The reader joins a flow's events in time order, and an end that it met first would be lost. */
static void perfetto_arrow_end(struct wt_output *output, const struct wt_arrow *arrow,
			       struct wt_lane *lane, int64_t time)
{
	add_flow(perfetto_of(output), lane, time < arrow->time ? EVENT_FLOW : EVENT_FLOW_END,
		 arrow->id);
}

static int perfetto_start(struct wt_export *export)
{
	export->output = (struct wt_output){
		.open = perfetto_open,
		.begin = perfetto_begin,
		.end = perfetto_end,
		.instant = perfetto_instant,
		.count = perfetto_count,
		.arrow_start = perfetto_arrow_start,
		.arrow_end = perfetto_arrow_end,
	};
	return wt_files_add(&export->files, export->path, NULL,
			    &perfetto_of(&export->output)->writer);
}

static void perfetto_release(struct wt_export *export)
{
	struct perfetto *perfetto = perfetto_of(&export->output);

	wt_map_clear(&perfetto->pids, NULL);
	wt_map_clear(&perfetto->plans, NULL);
	wt_map_clear(&perfetto->deep_tracks, NULL);
}

const struct wt_exporter wt_perfetto_exporter = {
	.name = "perfetto",
	.size = sizeof(struct perfetto),
	.order = WT_BY_CHUNK,
	.start = perfetto_start,
	.release = perfetto_release,
};
