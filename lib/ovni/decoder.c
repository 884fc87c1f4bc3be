// SPDX-License-Identifier: MIT
/* The format's operations, and the loop that applies the rules. */
#include "ovni/decoder.h"

#include <inttypes.h>

#include "util/json.h"

/* Decoding */

/* The emulator of 2021 passed over categories that it did not know. */
static bool may_skip(const struct wt_ovni_thread *thread, uint32_t code)
{
	char letters[4];

	if (thread->process->layout != WT_OVNI_LAYOUT_2021)
		return false;
	wt_ovni_letters(code, letters);
	return letters[0] != 'T' ||
	       !wt_ovni_find_rule(thread->rules, WT_OVNI_CODE('T', letters[1], '['));
}

static WT_COLD void skip_unknown(struct wt_ovni_thread *thread, const struct wt_record *record)
{
	const struct wt_ovni_rule *old =
		wt_ovni_find_rule(&thread->decoder->rules_2021, record->type);

	if (may_skip(thread, record->type))
		thread->decoder->skipped++;
	else if (old && old->model == WT_OVNI_TAMPI_2021)
		wt_ovni_complain(thread, record,
				 "unknown event: only the TAMPI model of 2021 has this code");
	else
		wt_ovni_complain(thread, record, "unknown event");
}

static int act(struct wt_ovni_thread *thread, const struct wt_record *record,
	       const struct wt_ovni_rule *rule)
{
	const struct wt_ovni_action *action = rule->action;

	if (record->size >= action->size)
		return action->handler ? action->handler(thread, record, rule) : 0;
	wt_ovni_complain(thread, record, "the payload has %u bytes instead of %u", record->size,
			 action->size);
	return 0;
}

/* Any event, with every check. */
static int apply(struct wt_ovni_thread *thread, const struct wt_record *record)
{
	const struct wt_ovni_rule *rule = wt_ovni_find_rule(thread->rules, record->type);
	struct wt_lane *lane;
	int err;

	if (!rule) {
		skip_unknown(thread, record);
		return 0;
	}
	err = thread->accepts & 1u << rule->model ? 0 : wt_ovni_admit(thread, record, rule);
	if (err)
		return err;

	lane = thread->lanes[rule->layer];
	switch (rule->effect) {
	case WT_OVNI_PUSH:
		return wt_ovni_push(thread, record, lane, rule->value->value,
				    wt_ovni_layers[rule->layer].may_repeat);
	case WT_OVNI_POP:
		wt_ovni_pop(thread, record, lane, rule->value->value);
		return 0;
	case WT_OVNI_SET:
		return wt_ovni_set(thread, record, lane, rule->value->value);
	default:
		return act(thread, record, rule);
	}
}

/* Nearly all events: a push or pop with nothing wrong about it. False: nothing was done. */
static WT_INLINE bool apply_plain(struct wt_ovni_thread *thread, const struct wt_record *record,
				  const struct wt_ovni_rule *rule)
{
	struct wt_lane *lane = thread->lanes[rule->layer];

	if (unlikely(!(thread->accepts & 1u << rule->model)))
		return false;
	if (rule->effect == WT_OVNI_POP)
		return !wt_pop(lane, record->time, rule->state, 1, NULL);
	return rule->effect == WT_OVNI_PUSH && wt_lane_top(lane) != rule->state &&
	       wt_lane_depth(lane) < WT_OVNI_STACK_MAX &&
	       !wt_push(lane, record->time, rule->state, NULL);
}

static int decode(struct wt_stream *stream, const struct wt_record *records, size_t count)
{
	struct wt_ovni_thread *thread = stream->state;

	for (const struct wt_record *record = records; record < records + count; record++) {
		int err;

		if (likely(apply_plain(thread, record, wt_ovni_rule(thread->rules, record->type))))
			continue;
		thread->stream = stream;
		err = apply(thread, record);
		if (err)
			return err;
	}
	return 0;
}

static bool may_run_ahead(const struct wt_ovni_thread *thread, const struct wt_ovni_rule *rule)
{
	return rule->effect && (thread->accepts & 1u << rule->model) &&
	       !(rule->effect == WT_OVNI_ACT && rule->action->is_shared);
}

static ptrdiff_t decode_ahead(struct wt_stream *stream, const struct wt_record *records,
			      size_t count)
{
	struct wt_ovni_thread *thread = stream->state;
	const struct wt_record *record;

	/* Its other streams hold late events, which belong in between. */
	if (thread->open_streams > 1)
		return 0;
	thread->stream = stream;
	for (record = records; record < records + count; record++) {
		const struct wt_ovni_rule *rule = wt_ovni_rule(thread->rules, record->type);
		int err;

		if (likely(apply_plain(thread, record, rule)))
			continue;
		if (!may_run_ahead(thread, rule)) {
			/* Its payload is needed at its turn, which is soon. */
			__builtin_prefetch(record->data);
			break;
		}
		err = apply(thread, record);
		if (err)
			return err;
	}
	return record - records;
}

/* Describing */

static void describe(struct wt_stream *stream, const struct wt_record *record,
		     struct wt_description *description)
{
#define LABEL(name)                                           \
	{                                                     \
		name, 0, sizeof(char *), WAVETAP_FIELD_STRING \
	}
	static const struct wavetap_field labels[] = {
		[WT_OVNI_PUSH] = LABEL("enter"),
		[WT_OVNI_POP] = LABEL("leave"),
		[WT_OVNI_SET] = LABEL("set"),
		[WT_OVNI_ACT] = LABEL("event"),
	};
#undef LABEL
	static const struct wavetap_field payload = { "payload", 0, 0, WAVETAP_FIELD_BYTES };
	struct wt_ovni_thread *thread = stream->state;
	const struct wt_ovni_rule *rule = wt_ovni_rule(thread->rules, record->type);
	struct wt_details *details = &description->details;

	description->name = rule->letters;
	if (unlikely(!rule->effect)) {
		description->name = wt_ovni_letters(record->type, thread->decoder->letters);
		rule = wt_ovni_find_rule(thread->rules, record->type);
	}

	if (rule && rule->effect != WT_OVNI_ACT) {
		*details = (struct wt_details){ &labels[rule->effect], 1, &rule->value->label,
						sizeof(char *) };
	} else if (rule && !record->size) {
		*details = (struct wt_details){ &labels[WT_OVNI_ACT], 1, &rule->action->name,
						sizeof(char *) };
	} else if (rule && rule->action->fields) {
		*details =
			(struct wt_details){ rule->action->fields, 0, record->data, record->size };
		while (*details->fields[details->count].name)
			details->count++;
	} else {
		*details = (struct wt_details){ &payload, record->size > 0, record->data,
						record->size };
	}
}

/* Beginning and end */

static int open_decoder(struct wavetap_input *input, struct wt_timeline *timeline, void **context)
{
	struct wt_ovni_decoder *decoder = calloc(1, sizeof(*decoder));

	if (!decoder)
		return wt_no_memory();
	decoder->input = input;
	decoder->timeline = timeline;
	wt_ovni_rules_init(&decoder->rules, false);
	wt_ovni_rules_init(&decoder->rules_2021, true);
	*context = decoder;
	return 0;
}

static int add_stream(struct wt_stream *stream)
{
	struct wt_ovni_process *process = stream->channel->state;
	struct wt_ovni_decoder *decoder = process->decoder;
	struct wt_ovni_thread *thread = wt_ovni_thread(process, stream->tid);

	if (!thread)
		return wt_no_memory();
	stream->state = thread;
	process->has_streams = true;
	thread->has_gap |= stream->starts_midway;
	process->has_gap |= stream->starts_midway;
	thread->rules = process->layout == WT_OVNI_LAYOUT_2021 ? &decoder->rules_2021 :
								 &decoder->rules;
	if (!decoder->timeline)
		return 0;

	if (!thread->open_streams++) {
		thread->stream = stream;
		thread->track = wt_stream_track(stream);
		if (!thread->track || wt_array_add(&decoder->threads, thread))
			return wt_no_memory();
	}
	stream->track = thread->track;
	return wt_ovni_turn_on(decoder, WT_OVNI_CORE) ?: wt_ovni_add_lanes(thread);
}

static int finish(void *context, int64_t time)
{
	struct wt_ovni_decoder *decoder = context;

	wt_ovni_note_silent(decoder);
	if (decoder->skipped)
		wt_input_note(decoder->input,
			      "skipped %" PRIu64 " events of unknown categories in a trace of 2021",
			      decoder->skipped);
	if (decoder->untold)
		wt_input_warn(decoder->input, "%" PRIu64 " more ovni events break a rule",
			      decoder->untold);
	return 0;
}

static int report(void *context, struct json_object *root)
{
	struct wt_ovni_decoder *decoder = context;
	int err = 0;

	if (decoder->skipped)
		err = wt_json_add_int(root, "skipped", (int64_t)decoder->skipped);
	if (decoder->attributes && !err)
		err = wt_json_add(root, "attributes", json_object_get(decoder->attributes));
	return err;
}

static void free_thread(void *value)
{
	struct wt_ovni_thread *thread = value;

	for (enum wt_ovni_model_id id = 0; id < WT_OVNI_MODELS; id++)
		wt_array_free(&thread->bodies[id]);
	wt_array_free(&thread->marks);
	wt_array_free(&thread->counters);
	free(thread);
}

static void free_process(void *value)
{
	struct wt_ovni_process *process = value;

	for (enum wt_ovni_model_id id = 0; id < WT_OVNI_MODELS; id++)
		wt_ovni_free_tasks(process->tasks[id]);
	wt_map_clear(&process->threads, free_thread);
	wt_map_clear(&process->threads_by_tid, NULL);
	free(process->origin);
	free(process);
}

static void free_loom(void *value)
{
	struct wt_ovni_loom *loom = value;

	wt_map_clear(&loom->cpus, free);
	wt_map_clear(&loom->cpus_by_phyid, NULL);
	wt_map_clear(&loom->threads, NULL);
	free(loom->name);
	free(loom);
}

static void close_decoder(void *context)
{
	struct wt_ovni_decoder *decoder = context;

	for (size_t i = 0; i < WT_OVNI_MARK_TYPES; i++)
		free(decoder->marks[i].title);
	wt_map_clear(&decoder->processes, free_process);
	wt_map_clear(&decoder->looms, free_loom);
	wt_map_clear(&decoder->clients, wt_ovni_free_client);
	wt_array_free(&decoder->threads);
	wt_array_free(&decoder->counters);
	json_object_put(decoder->attributes);
	free(decoder);
}

const struct wt_format wt_ovni_format = {
	.name = WT_OVNI_FORMAT,
	.open = open_decoder,
	.close = close_decoder,
	.add_channel = wt_ovni_add_channel,
	.define = wt_ovni_define,
	.add_stream = add_stream,
	.start = wt_ovni_start,
	.decode = decode,
	.decode_ahead = decode_ahead,
	.describe = describe,
	.gap = wt_ovni_gap,
	.end_stream = wt_ovni_end_stream,
	.finish = finish,
	.report = report,
};
