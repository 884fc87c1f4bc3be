// SPDX-License-Identifier: MIT
/*
 * Perfetto's native format: one sequence of track events, with interned names
 * and times as deltas.
 *
 * Every group is a process there, and every lane a track, as Perfetto's tracks
 * are stacks too. They are described when they are first drawn on.
 */
#include "export/export.h"
#include "export/protobuf.h"
#include "util/error.h"

/* Field numbers, from protos/perfetto/trace/ */
enum { TRACE_PACKET = 1 };
enum {
	PACKET_CLOCK_SNAPSHOT = 6,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_CLOCK_ID = 58,
	PACKET_DEFAULTS = 59,
	PACKET_TRACK_DESCRIPTOR = 60,
	PACKET_IS_FIRST = 87,
};
enum { DEFAULTS_CLOCK_ID = 58 };
enum { SNAPSHOT_CLOCK = 1, SNAPSHOT_PRIMARY };
enum { CLOCK_ID = 1, CLOCK_TIMESTAMP, CLOCK_IS_INCREMENTAL };
enum { TRACK_UUID = 1, TRACK_NAME, TRACK_PROCESS, TRACK_THREAD, TRACK_PARENT, TRACK_COUNTER = 8 };
enum { TASK_PID = 1, THREAD_TID, THREAD_NAME = 5, PROCESS_NAME };
enum { INTERNED_EVENT_NAME = 2 };
enum { NAME_IID = 1, NAME_TEXT };
enum {
	EVENT_ANNOTATION = 4,
	EVENT_TYPE = 9,
	EVENT_NAME_IID = 10,
	EVENT_TRACK = 11,
	EVENT_NAME = 23,
	EVENT_COUNTER_VALUE = 30,
	EVENT_FLOW = 47,
	EVENT_FLOW_END = 48,
};
enum { NOTE_UINT = 3, NOTE_INT, NOTE_STRING = 6, NOTE_POINTER, NOTE_NAME = 10 };

/* Values */
enum event_type { TYPE_BEGIN = 1, TYPE_END, TYPE_INSTANT, TYPE_COUNTER };
enum { SEQUENCE_RESET = 1, SEQUENCE_NEEDS_STATE };
enum { UNIX_CLOCK = 1, MONOTONIC_CLOCK = 3, DELTA_CLOCK = 64 };

/* Room for a packet without its strings, annotations and flows. */
#define PACKET_ROOM (16 * PB_FIELD_ROOM)
/* Above any real pid: for CPUs, devices, and a process whose pid another host has taken. */
#define FIRST_FREE_PID 1000000000

/* Its reader loses slices past depth 255, so a stack goes on in a new track after this many. */
#define TRACK_DEPTH 250

struct flow {
	unsigned int field;
	uint64_t id;
};

struct perfetto {
	struct wt_export export;
	struct wt_writer *writer;
	int64_t time;  /* of the delta clock */
	int64_t floor; /* becomes 0, as Perfetto has no negative times */
	unsigned int clock;
	uint64_t last_uuid;
	struct wt_map pids, deep_tracks;
	WT_ARRAY(struct flow) flows; /* for the next event */
};

static struct perfetto *perfetto_of(struct wt_output *output)
{
	return container_of(output, struct perfetto, export.output);
}

/* Gives the packet's body, with @room beyond the usual, or NULL. */
static WT_INLINE char *open_packet(struct perfetto *perfetto, size_t room)
{
	char *at = wt_reserve(perfetto->writer, PACKET_ROOM + room);

	return at ? pb_open(at, TRACE_PACKET) : NULL;
}

static WT_INLINE void close_packet(struct perfetto *perfetto, char *body, char *at,
				   unsigned int flags)
{
	at = pb_number(pb_number(at, PACKET_SEQUENCE_ID, 1), PACKET_SEQUENCE_FLAGS, flags);
	wt_commit(perfetto->writer, pb_close(body, at));
}

static void perfetto_open(struct wt_output *output, struct wt_timeline *timeline)
{
	struct perfetto *perfetto = perfetto_of(output);
	char *packet = open_packet(perfetto, 0), *snapshot, *inner, *at;

	if (!packet)
		return;
	perfetto->clock = perfetto->export.is_unix_time ? UNIX_CLOCK : MONOTONIC_CLOCK;
	perfetto->time = timeline->start;
	perfetto->floor = MIN(timeline->start, 0);

	at = snapshot = pb_open(packet, PACKET_CLOCK_SNAPSHOT);
	for (int is_delta = 0; is_delta <= 1; is_delta++) {
		inner = pb_open(at, SNAPSHOT_CLOCK);
		at = pb_number(inner, CLOCK_ID, is_delta ? DELTA_CLOCK : perfetto->clock);
		at = pb_number(at, CLOCK_TIMESTAMP, perfetto->time - perfetto->floor);
		at = pb_close(inner, pb_number(at, CLOCK_IS_INCREMENTAL, is_delta));
	}
	at = pb_close(snapshot, pb_number(at, SNAPSHOT_PRIMARY, perfetto->clock));
	inner = pb_open(at, PACKET_DEFAULTS);
	at = pb_close(inner, pb_number(inner, DEFAULTS_CLOCK_ID, DELTA_CLOCK));
	close_packet(perfetto, packet, pb_number(at, PACKET_IS_FIRST, 1), SEQUENCE_RESET);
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
	close_packet(perfetto, packet, pb_close(body, at), SEQUENCE_NEEDS_STATE);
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
	return &lane->output_id;
}

/* Where the lane's next event of this type finds its track's uuid, or 0 if that is to be made. */
static WT_INLINE uint64_t *uuid_of(struct perfetto *perfetto, struct wt_lane *lane,
				   enum event_type type)
{
	size_t depth = lane->top - lane->base + (type == TYPE_INSTANT);

	return likely(depth <= TRACK_DEPTH) ? &lane->output_id : deep_uuid(perfetto, lane, depth);
}

static WT_COLD void intern(struct perfetto *perfetto, struct wt_state *state)
{
	char *packet = open_packet(perfetto, state->text_size), *data, *entry, *at;

	if (!packet)
		return;
	state->output = perfetto;
	data = pb_open(packet, PACKET_INTERNED_DATA);
	entry = pb_open(data, INTERNED_EVENT_NAME);
	at = pb_string(pb_number(entry, NAME_IID, state->index + 1), NAME_TEXT, state->text);
	close_packet(perfetto, packet, pb_close(data, pb_close(entry, at)), SEQUENCE_NEEDS_STATE);
}

/* Events */

static size_t room_for_details(const struct wt_details *details)
{
	size_t room = details->count * (3 * PB_FIELD_ROOM + 4 * sizeof(details->fields->name));
	struct wt_value value;

	for (size_t i = 0; i < details->count; i++)
		if (!wt_field_is_number(&details->fields[i]) && wt_details_get(details, i, &value))
			room += 4 * value.size;
	return room;
}

static WT_INLINE char *put_text(char *at, unsigned int field, const char *text, size_t size)
{
	char *body = pb_open(at, field);

	return pb_close(body, wt_put_escaped(body, text, size));
}

static char *put_annotation(char *at, const struct wt_value *value)
{
	static const uint8_t number_fields[] = {
		[WAVETAP_FIELD_UINT] = NOTE_UINT,
		[WAVETAP_FIELD_INT] = NOTE_INT,
		[WAVETAP_FIELD_HEX] = NOTE_POINTER,
	};
	char *body = pb_open(at, EVENT_ANNOTATION), *digits;

	at = put_text(body, NOTE_NAME, value->name, value->name_size);
	if (value->kind == WAVETAP_FIELD_TEXT) {
		at = put_text(at, NOTE_STRING, value->bytes, value->size);
	} else if (value->kind == WAVETAP_FIELD_BYTES) {
		digits = pb_open(at, NOTE_STRING);
		at = pb_close(digits, wt_put_hex_bytes(digits, value->bytes, value->size));
	} else {
		at = pb_number(at, number_fields[value->kind], value->number);
	}
	return pb_close(body, at);
}

static char *put_details(char *at, const struct wt_details *details)
{
	struct wt_value value;

	for (size_t i = 0; i < details->count; i++)
		if (wt_details_get(details, i, &value))
			at = put_annotation(at, &value);
	return at;
}

static WT_COLD char *put_flows(struct perfetto *perfetto, char *at)
{
	wt_array_for_each(flow, &perfetto->flows)
		at = pb_fixed64(at, flow->field, flow->id);
	perfetto->flows.count = 0;
	return at;
}

struct event {
	char *packet, *body;
};

/* Gives where the event's own fields go, with @room for them, or NULL. */
static WT_INLINE char *open_event(struct perfetto *perfetto, struct event *event,
				  struct wt_lane *lane, enum event_type type, size_t room,
				  const struct wt_details *details)
{
	uint64_t *uuid = uuid_of(perfetto, lane, type);
	char *at;

	if (unlikely(!*uuid))
		*uuid = describe_lane(perfetto, lane);
	if (details)
		room += room_for_details(details);
	event->packet = open_packet(perfetto, room + perfetto->flows.count * PB_FIELD_ROOM);
	if (unlikely(!event->packet))
		return NULL;
	event->body = pb_open(event->packet, PACKET_TRACK_EVENT);
	at = pb_number(pb_number(event->body, EVENT_TYPE, type), EVENT_TRACK, *uuid);
	if (unlikely(perfetto->flows.count))
		at = put_flows(perfetto, at);
	return details ? put_details(at, details) : at;
}

static WT_INLINE void close_event(struct perfetto *perfetto, const struct event *event, char *at,
				  int64_t time)
{
	at = pb_close(event->body, at);
	if (likely(time >= perfetto->time)) {
		at = pb_number(at, PACKET_TIMESTAMP, (uint64_t)time - perfetto->time);
		perfetto->time = time;
	} else {
		at = pb_number(at, PACKET_TIMESTAMP, wt_elapsed(perfetto->floor, time));
		at = pb_number(at, PACKET_CLOCK_ID, perfetto->clock);
	}
	close_packet(perfetto, event->packet, at, SEQUENCE_NEEDS_STATE);
}

static WT_INLINE void write_named(struct perfetto *perfetto, struct wt_lane *lane,
				  enum event_type type, const struct wt_interval *interval,
				  const struct wt_details *details)
{
	struct wt_state *state = interval->state;
	bool is_number = state == lane->view.layer->number;
	struct event event;
	char *at, *name;

	if (unlikely(!state->output))
		intern(perfetto, state);
	at = open_event(perfetto, &event, lane, type, state->text_size, details);
	if (unlikely(!at))
		return;
	if (is_number) {
		name = pb_open(at, EVENT_NAME);
		at = wt_put_literal(mempcpy(name, state->text, state->text_size), " ");
		at = pb_close(name, wt_put_int(at, interval->value));
	} else {
		at = pb_number(at, EVENT_NAME_IID, state->index + 1);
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

static WT_COLD char *put_ending(char *at, enum wt_ending ending, uint64_t calls)
{
	const char *how = wt_ending_name(ending);
	const struct wt_value values[] = {
		{ "calls", strlen("calls"), WAVETAP_FIELD_UINT, calls },
		{ "ending", strlen("ending"), WAVETAP_FIELD_TEXT, 0, how, strlen(how) },
	};

	if (calls > 1)
		at = put_annotation(at, &values[0]);
	return ending == WT_ENDED ? at : put_annotation(at, &values[1]);
}

static void perfetto_end(struct wt_output *output, struct wt_lane *lane, int64_t time,
			 enum wt_ending ending, uint64_t calls, const struct wt_details *details)
{
	struct perfetto *perfetto = perfetto_of(output);
	struct event event;
	char *at;

	/* The slice stays open. What follows needs a new track, or it would lie inside it. */
	if (unlikely(ending == WT_UNFINISHED)) {
		*uuid_of(perfetto, lane, TYPE_END) = 0;
		perfetto->flows.count = 0;
		return;
	}
	at = open_event(perfetto, &event, lane, TYPE_END, 0, details);
	if (unlikely(!at))
		return;
	if (unlikely(ending != WT_ENDED || calls > 1))
		at = put_ending(at, ending, calls);
	close_event(perfetto, &event, at, MAX(time, lane->top->start));
}

static void perfetto_count(struct wt_output *output, struct wt_lane *lane, int64_t time,
			   int64_t value)
{
	struct perfetto *perfetto = perfetto_of(output);
	struct event event;
	char *at = open_event(perfetto, &event, lane, TYPE_COUNTER, 0, NULL);

	if (at)
		close_event(perfetto, &event, pb_number(at, EVENT_COUNTER_VALUE, value), time);
}

static void add_flow(struct wt_output *output, unsigned int field, const struct wt_arrow *arrow)
{
	if (wt_array_add(&perfetto_of(output)->flows, (struct flow){ field, arrow->id }))
		output->error = -ENOMEM;
}

static void perfetto_arrow_start(struct wt_output *output, const struct wt_arrow *arrow,
				 struct wt_lane *lane)
{
	add_flow(output, EVENT_FLOW, arrow);
}

static void perfetto_arrow_end(struct wt_output *output, const struct wt_arrow *arrow,
			       struct wt_lane *lane, int64_t time)
{
	add_flow(output, EVENT_FLOW_END, arrow);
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
	wt_map_clear(&perfetto->deep_tracks, NULL);
	wt_array_free(&perfetto->flows);
}

const struct wt_exporter wt_perfetto_exporter = {
	.name = "perfetto",
	.size = sizeof(struct perfetto),
	.start = perfetto_start,
	.release = perfetto_release,
};
