/* SPDX-License-Identifier: MIT */
/* What the files of the Perfetto export share. */
#ifndef WT_PERFETTO_H
#define WT_PERFETTO_H

#include "export/export.h"
#include "export/protobuf.h"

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
enum { INTERNED_EVENT_NAME = 2, INTERNED_NOTE_NAME };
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
enum { NOTE_NAME_IID = 1, NOTE_UINT = 3, NOTE_INT, NOTE_STRING = 6, NOTE_POINTER, NOTE_NAME = 10 };

/* Values */
enum event_type { TYPE_BEGIN = 1, TYPE_END, TYPE_INSTANT, TYPE_COUNTER };
enum { SEQUENCE_RESET = 1, SEQUENCE_NEEDS_STATE };
enum { UNIX_CLOCK = 1, MONOTONIC_CLOCK = 3, DELTA_CLOCK = 64 };

/* Room for a packet without its strings, annotations and flows. */
#define PACKET_ROOM (16 * PB_FIELD_ROOM)

#define RECENT_PLAN_BITS 7

/* All zeros is an empty set. */
struct bits {
	uint64_t *words;
	size_t capacity;
};

struct sequence {
	int64_t time; /* of its delta clock */
	uint32_t id;
	struct bits states, plans; /* whose names it has interned */
};

/* How the details with one table of fields become annotations. */
struct plan {
	const struct wavetap_field *fields;
	size_t count, index;
	uint64_t first_iid;
	size_t room;
	bool has_text; /* which needs further room */
	struct step {
		char head[16]; /* of a number's annotation, up to its value */
		uint8_t head_size;
		uint8_t unused_bits; /* 64 less the number's */
		bool is_signed;
		uint32_t end; /* of the number in the data; UINT32_MAX if it is none */
	} steps[];
};

struct perfetto {
	struct wt_export export;
	struct wt_writer *writer;
	struct sequence shared;
	uint32_t last_sequence;
	int64_t floor; /* becomes 0, as Perfetto has no negative times */
	unsigned int clock;
	uint64_t last_uuid, last_note_iid;
	struct wt_map pids, deep_tracks, plans;
	struct flow *spare_flows;
	const struct plan *recent_plans[1 << RECENT_PLAN_BITS];
};

/* Gives the packet's body, with @room beyond the usual, or NULL. */
static WT_INLINE char *open_packet(struct perfetto *perfetto, size_t room)
{
	char *at = wt_reserve(perfetto->writer, PACKET_ROOM + room);

	return at ? pb_open(at, TRACE_PACKET) : NULL;
}

static WT_INLINE void close_packet(struct perfetto *perfetto, const struct sequence *sequence,
				   char *body, char *at, unsigned int flags)
{
	at = pb_number(pb_number(at, PACKET_SEQUENCE_ID, sequence->id), PACKET_SEQUENCE_FLAGS,
		       flags);
	wt_commit(perfetto->writer, pb_close(body, at));
}

/* perfetto-sequence.c */

static WT_INLINE bool bits_have(const struct bits *bits, size_t index)
{
	return index < bits->capacity && bits->words[index / 64] >> index % 64 & 1;
}

void wt_perfetto_start_sequence(struct perfetto *perfetto, struct sequence *sequence);
/* False: the name must be spelled out. */
bool wt_perfetto_intern_state(struct perfetto *perfetto, struct sequence *sequence,
			      const struct wt_state *state);
/* False: no memory. */
bool wt_perfetto_intern_plan(struct perfetto *perfetto, struct sequence *sequence,
			     const struct plan *plan);

/* perfetto-notes.c */

const struct plan *wt_perfetto_find_plan(struct perfetto *perfetto,
					 const struct wt_details *details);
size_t wt_perfetto_text_room(const struct wt_details *details);
char *wt_perfetto_put_details(char *at, const struct plan *plan, const struct wt_details *details);
char *wt_perfetto_put_ending(char *at, enum wt_ending ending, uint64_t calls);

/* With its names interned in @sequence. NULL: no memory. */
static WT_INLINE const struct plan *plan_for(struct perfetto *perfetto, struct sequence *sequence,
					     const struct wt_details *details)
{
	uint64_t hash = (uintptr_t)details->fields * UINT64_C(0x9e3779b97f4a7c15);
	const struct plan **recent = &perfetto->recent_plans[hash >> (64 - RECENT_PLAN_BITS)];

	if (!*recent || (*recent)->fields != details->fields || (*recent)->count != details->count)
		*recent = wt_perfetto_find_plan(perfetto, details);
	if (*recent && (bits_have(&sequence->plans, (*recent)->index) ||
			wt_perfetto_intern_plan(perfetto, sequence, *recent)))
		return *recent;
	return NULL;
}

#endif
