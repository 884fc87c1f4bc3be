// SPDX-License-Identifier: MIT
/* A record's fields, as the annotations of its event. */
#include "export/perfetto.h"
#include "util/error.h"

static void plan_number(struct step *step, const struct wavetap_field *field, uint64_t iid)
{
	static const uint8_t number_fields[] = {
		[WAVETAP_FIELD_UINT] = NOTE_UINT,
		[WAVETAP_FIELD_INT] = NOTE_INT,
		[WAVETAP_FIELD_HEX] = NOTE_POINTER,
	};
	char *at = pb_number(pb_open(step->head, EVENT_ANNOTATION), NOTE_NAME_IID, iid);

	step->head_size = (uint8_t)(pb_tag(at, number_fields[field->kind], PB_VARINT) - step->head);
	step->unused_bits = (uint8_t)(64 - 8 * field->size);
	step->is_signed = field->kind == WAVETAP_FIELD_INT;
	step->end = (uint32_t)field->offset + field->size;
}

static void fill_plan(struct plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		const struct wavetap_field *field = &plan->fields[i];

		plan->steps[i].end = UINT32_MAX;
		if (!wt_field_is_number(field))
			plan->has_text = true;
		else if (field->size <= sizeof(uint64_t) && __builtin_popcount(field->size) == 1)
			plan_number(&plan->steps[i], field, plan->first_iid + i);
	}
}

const struct plan *wt_perfetto_find_plan(struct perfetto *perfetto,
					 const struct wt_details *details)
{
	const uintptr_t key[] = { (uintptr_t)details->fields, details->count };
	struct plan *plan = wt_map_get(&perfetto->plans, key, sizeof(key));

	if (plan)
		return plan;
	plan = wt_timeline_alloc(perfetto->export.timeline,
				 sizeof(*plan) + details->count * sizeof(*plan->steps));
	if (!plan || wt_map_put(&perfetto->plans, key, sizeof(key), plan)) {
		perfetto->export.output.error = wt_no_memory();
		return NULL;
	}
	*plan = (struct plan){
		.fields = details->fields,
		.count = details->count,
		.index = perfetto->plans.count - 1,
		.first_iid = perfetto->last_note_iid + 1,
		.room = details->count * 3 * PB_FIELD_ROOM,
	};
	perfetto->last_note_iid += plan->count;
	fill_plan(plan);
	return plan;
}

size_t wt_perfetto_text_room(const struct wt_details *details)
{
	struct wt_value value;
	size_t room = 0;

	for (size_t i = 0; i < details->count; i++)
		if (!wt_field_is_number(&details->fields[i]) && wt_details_get(details, i, &value))
			room += 4 * value.size;
	return room;
}

static __attribute__((noinline)) char *put_text(char *at, const struct plan *plan,
						const struct wt_details *details, size_t index)
{
	struct wt_value value;
	char *body, *text;

	if (wt_field_is_number(&plan->fields[index]) || !wt_details_get(details, index, &value))
		return at;
	body = pb_open(at, EVENT_ANNOTATION);
	text = pb_open(pb_number(body, NOTE_NAME_IID, plan->first_iid + index), NOTE_STRING);
	at = value.kind == WAVETAP_FIELD_TEXT ? wt_put_escaped(text, value.bytes, value.size) :
						wt_put_hex_bytes(text, value.bytes, value.size);
	return pb_close(body, pb_close(text, at));
}

static WT_INLINE uint64_t load_number(const struct step *step, const uint8_t *data)
{
	const uint8_t *end = data + step->end;
	uint64_t top;

	if (step->unused_bits == 32)
		top = (uint64_t)wt_load32(end - 4) << 32;
	else if (!step->unused_bits)
		return wt_load64(end - 8);
	else
		top = step->unused_bits == 48 ? (uint64_t)wt_load16(end - 2) << 48 :
						(uint64_t)end[-1] << 56;
	return step->is_signed ? (uint64_t)((int64_t)top >> step->unused_bits) :
				 top >> step->unused_bits;
}

char *wt_perfetto_put_details(char *at, const struct plan *plan, const struct wt_details *details)
{
	const struct step *const last = plan->steps + (details->data ? plan->count : 0);
	const size_t size = MIN(details->size, UINT32_MAX - 1);
	const uint8_t *const data = details->data;

	for (const struct step *step = plan->steps; step < last; step++) {
		char *body = at + 2; /* after the tag and the length */
		size_t head_size = step->head_size;
		uint64_t number;

		if (step->end > size) {
			at = put_text(at, plan, details, step - plan->steps);
			continue;
		}
		number = load_number(step, data);
		memcpy(at, step->head, sizeof(step->head));
		at = pb_varint(at + head_size, number);
		body[-1] = (char)(at - body);
	}
	return at;
}

char *wt_perfetto_put_ending(char *at, enum wt_ending ending, uint64_t calls)
{
	char *body;

	if (calls > 1) {
		body = pb_open(at, EVENT_ANNOTATION);
		at = pb_close(body,
			      pb_number(pb_string(body, NOTE_NAME, "calls"), NOTE_UINT, calls));
	}
	if (ending == WT_ENDED)
		return at;
	body = pb_open(at, EVENT_ANNOTATION);
	at = pb_string(pb_string(body, NOTE_NAME, "ending"), NOTE_STRING, wt_ending_name(ending));
	return pb_close(body, at);
}
