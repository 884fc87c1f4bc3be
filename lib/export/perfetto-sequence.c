// SPDX-License-Identifier: MIT
/* A sequence's clock, and the names that its events give by number. */
#include "export/perfetto.h"

/* A lane's own sequence interns no further states, so that its table stays small. */
#define OWN_STATES_MAX 65536

void wt_perfetto_start_sequence(struct perfetto *perfetto, struct sequence *sequence)
{
	char *packet = open_packet(perfetto, 0), *snapshot, *inner, *at;

	sequence->id = ++perfetto->last_sequence;
	sequence->time = perfetto->export.timeline->start;
	if (!packet)
		return;
	at = snapshot = pb_open(packet, PACKET_CLOCK_SNAPSHOT);
	for (int is_delta = 0; is_delta <= 1; is_delta++) {
		inner = pb_open(at, SNAPSHOT_CLOCK);
		at = pb_number(inner, CLOCK_ID, is_delta ? DELTA_CLOCK : perfetto->clock);
		at = pb_number(at, CLOCK_TIMESTAMP, sequence->time - perfetto->floor);
		at = pb_close(inner, pb_number(at, CLOCK_IS_INCREMENTAL, is_delta));
	}
	at = pb_close(snapshot, pb_number(at, SNAPSHOT_PRIMARY, perfetto->clock));
	inner = pb_open(at, PACKET_DEFAULTS);
	at = pb_close(inner, pb_number(inner, DEFAULTS_CLOCK_ID, DELTA_CLOCK));
	close_packet(perfetto, sequence, packet, pb_number(at, PACKET_IS_FIRST, 1), SEQUENCE_RESET);
}

static bool add_bit(struct wt_timeline *timeline, struct bits *bits, size_t index)
{
	if (index >= bits->capacity) {
		size_t capacity = roundup(2 * index + 1, 64);
		uint64_t *words = wt_timeline_alloc(timeline, capacity / 8);

		if (!words)
			return false;
		if (bits->capacity)
			memcpy(words, bits->words, bits->capacity / 8);
		*bits = (struct bits){ words, capacity };
	}
	bits->words[index / 64] |= UINT64_C(1) << index % 64;
	return true;
}

bool wt_perfetto_intern_state(struct perfetto *perfetto, struct sequence *sequence,
			      const struct wt_state *state)
{
	char *packet = open_packet(perfetto, state->text_size), *data, *entry, *at;

	if (!packet || (state->index >= OWN_STATES_MAX && sequence != &perfetto->shared) ||
	    !add_bit(perfetto->export.timeline, &sequence->states, state->index))
		return false;
	data = pb_open(packet, PACKET_INTERNED_DATA);
	entry = pb_open(data, INTERNED_EVENT_NAME);
	at = pb_string(pb_number(entry, NAME_IID, state->index + 1), NAME_TEXT, state->text);
	close_packet(perfetto, sequence, packet, pb_close(data, pb_close(entry, at)),
		     SEQUENCE_NEEDS_STATE);
	return true;
}

bool wt_perfetto_intern_plan(struct perfetto *perfetto, struct sequence *sequence,
			     const struct plan *plan)
{
	const size_t name_max = sizeof(plan->fields->name);
	char *packet = open_packet(perfetto, plan->count * (3 * PB_FIELD_ROOM + 4 * name_max));
	char *data, *at;

	if (!packet || !add_bit(perfetto->export.timeline, &sequence->plans, plan->index))
		return false;
	at = data = pb_open(packet, PACKET_INTERNED_DATA);
	for (size_t i = 0; i < plan->count; i++) {
		const char *name = plan->fields[i].name;
		char *entry = pb_open(at, INTERNED_NOTE_NAME);
		char *text = pb_open(pb_number(entry, NAME_IID, plan->first_iid + i), NAME_TEXT);

		at = pb_close(entry,
			      pb_close(text, wt_put_escaped(text, name, strnlen(name, name_max))));
	}
	close_packet(perfetto, sequence, packet, pb_close(data, at), SEQUENCE_NEEDS_STATE);
	return true;
}
