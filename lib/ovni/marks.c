// SPDX-License-Identifier: MIT
/* Layers that a trace defines for itself: the program's marks, and nOS-V's hardware counters. */
#include <stdio.h>

#include "ovni/decoder.h"

#define FIRST_MARK_NUMBER    100
#define FIRST_COUNTER_NUMBER 200

static struct wt_layer *add_layer(struct wt_ovni_decoder *decoder, const char *title,
				  enum wt_layer_kind kind, size_t number)
{
	return wt_ovni_add_layer(decoder, (struct wt_layer_desc){ .name = title,
								  .title = title,
								  .kind = kind,
								  .visibility = WT_SHOW_ACTIVE,
								  .number = (uint32_t)number });
}

int wt_ovni_define_mark(struct wt_ovni_decoder *decoder, int32_t type, const char *title,
			bool is_stack)
{
	struct wt_ovni_mark *mark = &decoder->marks[type];

	mark->is_stack = is_stack;
	mark->title = strdup(title);
	if (!mark->title)
		return wt_no_memory();
	if (!decoder->timeline)
		return 0;
	mark->layer = add_layer(decoder, title, is_stack ? WT_LAYER_STACK : WT_LAYER_SINGLE,
				FIRST_MARK_NUMBER + (size_t)type);
	return mark->layer ? 0 : wt_no_memory();
}

int wt_ovni_define_counter(struct wt_ovni_decoder *decoder, size_t index, const char *name)
{
	while (decoder->counters.count <= index)
		if (wt_array_add(&decoder->counters, NULL))
			return -ENOMEM;
	if (!decoder->timeline || decoder->counters.items[index])
		return 0;
	decoder->counters.items[index] =
		add_layer(decoder, name, WT_LAYER_COUNTER, FIRST_COUNTER_NUMBER + index);
	return decoder->counters.items[index] ? 0 : wt_no_memory();
}

/* The @index-th of @lanes, which is one of @layer. NULL: no memory. */
static struct wt_lane *lane_at(struct wt_ovni_thread *thread, struct wt_ovni_lanes *lanes,
			       size_t index, struct wt_layer *layer)
{
	while (lanes->count <= index)
		if (wt_array_add(lanes, NULL))
			return NULL;
	if (!lanes->items[index])
		lanes->items[index] = wt_track_lane(thread->track, layer);
	return lanes->items[index];
}

/* A type whose definition is lost gets its number for a title, and this event's kind. */
static WT_COLD int make_up_mark(struct wt_ovni_thread *thread, const struct wt_record *record,
				int32_t type)
{
	char title[32];

	wt_ovni_complain(thread, record, "mark type %d is not defined by any thread", type);
	if (type < 0 || type >= WT_OVNI_MARK_TYPES)
		return 0;
	snprintf(title, sizeof(title), "Mark %d", type);
	return wt_ovni_define_mark(thread->decoder, type, title, wt_ovni_verb(record) != '=');
}

int wt_ovni_mark(struct wt_ovni_thread *thread, const struct wt_record *record,
		 const struct wt_ovni_rule *rule)
{
	const struct wt_ovni_mark *marks = thread->decoder->marks;
	const struct wt_ovni_mark_payload *payload = record->data;
	int64_t value = payload->value;
	int32_t type = payload->type;
	bool in_range = type >= 0 && type < WT_OVNI_MARK_TYPES;
	char verb = wt_ovni_verb(record);
	struct wt_lane *lane;

	if (!in_range || !marks[type].layer) {
		int err = make_up_mark(thread, record, type);

		if (err || !in_range)
			return err;
	}
	if (marks[type].is_stack == (verb == '=')) {
		wt_ovni_complain(thread, record, "mark type %d is %s", type,
				 verb == '=' ? "a stack" : "no stack");
		return 0;
	}
	if (!value) {
		wt_ovni_complain(thread, record, "a value of mark type %d is 0", type);
		if (verb != '=')
			return 0;
	}

	lane = lane_at(thread, &thread->marks, (size_t)type, marks[type].layer);
	if (!lane)
		return wt_no_memory();
	if (verb == '=')
		return wt_set_value(lane, record->time, value);
	if (verb == '[')
		return wt_ovni_push(thread, record, lane, value, true);
	wt_ovni_pop(thread, record, lane, value);
	return 0;
}

int wt_ovni_set_counters(struct wt_ovni_thread *thread, const struct wt_record *record,
			 const struct wt_ovni_rule *rule)
{
	const struct wt_ovni_decoder *decoder = thread->decoder;
	size_t count = decoder->counters.count;

	if (!count || record->size != count * sizeof(int64_t)) {
		wt_ovni_complain(thread, record, "%u bytes of values, but %zu counters are named",
				 record->size, count);
		return 0;
	}
	for (size_t i = 0; i < count; i++) {
		const uint8_t *value = (const uint8_t *)record->data + i * sizeof(int64_t);
		struct wt_lane *lane;

		if (!decoder->counters.items[i])
			continue;
		lane = lane_at(thread, &thread->counters, i, decoder->counters.items[i]);
		if (!lane)
			return wt_no_memory();
		wt_count(lane, record->time, (int64_t)wt_load64(value));
	}
	return 0;
}
