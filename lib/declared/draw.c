// SPDX-License-Identifier: MIT
/* What each role of a declared record does to the timeline. */
#include <stdio.h>

#include "declared/private.h"
#include "timeline/objects.h"
#include "util/error.h"

/* One record, with all that has been looked up for it. */
struct event {
	struct wt_stream *stream;
	struct wt_declared_stream *own;
	struct wt_declared_channel *channel;
	const struct wt_record *record;
	struct wt_rule *rule;
	struct wt_details details;
	struct wt_lane *lane;
	struct wt_state *state;
};

/* Outputs are faster without any. */
static WT_INLINE const struct wt_details *details_of(const struct event *event)
{
	return event->record->size ? &event->details : NULL;
}

static uint64_t operand_of(const struct event *event)
{
	return wt_form_integer(event->rule->form->operand, event->record);
}

static struct wt_layer *find_layer(const struct event *event, enum wt_layer_kind kind,
				   const char *title)
{
	struct wt_layer_desc desc = { .name = event->stream->channel->desc.name, .kind = kind };
	char name[WAVETAP_NAME_SIZE + 16];

	if (kind == WT_LAYER_COUNTER) {
		desc.name = title;
	} else if (kind == WT_LAYER_SINGLE) {
		desc.flags = WT_LAYER_BACKDROP;
	} else if (kind == WT_LAYER_STACK && event->channel->has_spans) {
		snprintf(name, sizeof(name), "%s events", desc.name);
		desc.name = name;
	}
	return wt_timeline_layer(event->channel->decoder->timeline, &desc);
}

static struct wt_track *find_track(const struct event *event)
{
	const struct wt_form *form = event->rule->form;
	char buffer[WT_EXPANSION_MAX];
	struct wt_group *group;

	if (!form->declaration.track[0])
		return event->stream->track;
	group = wt_channel_group(event->stream->channel);
	return group ? wt_group_track(group, -1,
				      wt_form_expand(form, &form->track, event->record, buffer)) :
		       NULL;
}

/* Sets the event's lane and, unless it is a counter's, its state. */
static int place(struct event *event, enum wt_layer_kind kind)
{
	struct wt_rule *rule = event->rule;
	struct wt_track *track = find_track(event);
	struct wt_layer *layer = rule->layer;
	char buffer[WT_EXPANSION_MAX];

	event->state = rule->state;
	if (!layer || !rule->title) {
		const char *title = rule->title;

		if (!title)
			title = wt_form_expand(rule->form, &rule->form->title, event->record,
					       buffer);
		if (!layer || kind == WT_LAYER_COUNTER)
			layer = rule->layer = find_layer(event, kind, title);
		if (layer && kind != WT_LAYER_COUNTER)
			event->state = rule->state = wt_layer_state(layer, title);
	}
	event->lane = track && layer ? wt_track_lane(track, layer) : NULL;
	return event->lane && (event->state || kind == WT_LAYER_COUNTER) ? 0 : wt_no_memory();
}

static int place_on_stack(struct event *event)
{
	int err = place(event, WT_LAYER_STACK);

	if (err)
		return err;
	if (event->rule->form->declaration.track[0])
		return wt_map_put(&event->channel->stacks, &event->lane, sizeof(event->lane),
				  event->lane);
	event->own->stack = event->lane;
	event->rule->is_plain = event->rule->title;
	return 0;
}

static WT_INLINE int push(const struct event *event)
{
	int err = wt_push(event->lane, event->record->time, event->state, details_of(event));

	if (likely(err != -E2BIG))
		return err;
	if (!event->own->overflow++)
		wt_stream_warn(event->stream, event->record,
			       "over %d states are open at \"%s\"; deeper ones are left out",
			       WT_STACK_MAX, wt_state_name(event->state));
	return 0;
}

/* If the state is open further out, the pops of those inside it were forgotten. */
static WT_COLD void pop_wrongly(const struct event *event, uint64_t calls)
{
	const struct wt_state *top = wt_lane_top(event->lane);
	const char *name = wt_state_name(event->state);
	int64_t time = event->record->time;

	if (!top) {
		if (!event->own->may_lack_pushes)
			wt_stream_warn(event->stream, event->record,
				       "the pop of \"%s\" matches no push: no state is open", name);
		return;
	}
	wt_stream_warn(event->stream, event->record,
		       "the pop of \"%s\" does not match the push of \"%s\"", name,
		       wt_state_name(top));
	if (!wt_lane_holds(event->lane, event->state->value))
		return;
	while (wt_pop(event->lane, time, event->state, calls, details_of(event)))
		wt_drop(event->lane, time, WT_UNFINISHED);
}

static WT_INLINE int pop(const struct event *event)
{
	uint64_t calls = event->rule->form->operand ? operand_of(event) ?: 1 : 1;

	if (unlikely(event->own->overflow))
		event->own->overflow--;
	else if (wt_pop(event->lane, event->record->time, event->state, calls, details_of(event)))
		pop_wrongly(event, calls);
	return 0;
}

static WT_INLINE int draw_on_stack(const struct event *event)
{
	if (event->rule->role == WAVETAP_ROLE_PUSH)
		return push(event);
	if (event->rule->role == WAVETAP_ROLE_POP)
		return pop(event);
	wt_instant(event->lane, event->record->time, event->state, details_of(event));
	return 0;
}

static int draw_nested(struct event *event)
{
	return place_on_stack(event) ?: draw_on_stack(event);
}

/* An end with no beginning is no fault: its interval began before the recording, or in a gap. */
static int draw_span(struct event *event)
{
	const struct wt_form *form = event->rule->form;
	char buffer[WT_EXPANSION_MAX];
	const char *key = wt_form_expand(form, &form->key, event->record, buffer);
	struct wt_span *span = wt_map_take(&event->channel->spans, key, strlen(key));
	int64_t time = event->record->time;
	uint32_t role = event->rule->role;

	if (span)
		wt_span_end(span, time, role == WAVETAP_ROLE_END ? WT_ENDED : WT_UNFINISHED,
			    role == WAVETAP_ROLE_BEGIN ? NULL : details_of(event));
	if (role != WAVETAP_ROLE_BEGIN)
		return 0;
	if (place(event, WT_LAYER_SPANS))
		return -ENOMEM;
	span = wt_span_begin(event->lane, time, event->state, details_of(event));
	return span ? wt_map_put(&event->channel->spans, key, strlen(key), span) : wt_no_memory();
}

static int draw_counter(struct event *event)
{
	int err = place(event, WT_LAYER_COUNTER);

	if (!err)
		wt_count(event->lane, event->record->time, (int64_t)operand_of(event));
	return err;
}

static void leave_cpu(struct wt_declared_stream *own, int64_t time)
{
	if (own->thread)
		wt_thread_place(own->thread, time, WT_THREAD_OFF, NULL);
	own->thread = NULL;
}

static int draw_switch(struct event *event)
{
	struct wt_declared_stream *own = event->own;
	int32_t tid = (int32_t)operand_of(event);
	int64_t time = event->record->time;

	leave_cpu(own, time);
	if (!tid)
		return own->running ? wt_set(own->running, time, NULL, NULL) : 0;
	if (place(event, WT_LAYER_SINGLE))
		return -ENOMEM;
	own->running = event->lane;
	own->thread = wt_timeline_find_thread(event->channel->decoder->timeline,
					      event->stream->channel->desc.host, tid);
	if (own->thread)
		wt_thread_place(own->thread, time, WT_THREAD_RUNNING,
				event->stream->cpu < 0 ? NULL : event->stream->track);
	return wt_set(event->lane, time, event->state, details_of(event));
}

static int draw_nothing(struct event *event)
{
	return 0;
}

static int (*const roles[])(struct event *event) = {
	[WAVETAP_ROLE_INSTANT] = draw_nested,  [WAVETAP_ROLE_PUSH] = draw_nested,
	[WAVETAP_ROLE_POP] = draw_nested,      [WAVETAP_ROLE_BEGIN] = draw_span,
	[WAVETAP_ROLE_END] = draw_span,	       [WAVETAP_ROLE_ABANDON] = draw_span,
	[WAVETAP_ROLE_COUNTER] = draw_counter, [WAVETAP_ROLE_SWITCH] = draw_switch,
	[WAVETAP_ROLE_NONE] = draw_nothing,
};

int wt_declared_decode(struct wt_stream *stream, const struct wt_record *records, size_t count)
{
	struct event event = { .stream = stream,
			       .own = stream->state,
			       .channel = stream->channel->state };
	int err = 0;

	for (const struct wt_record *record = records; !err && record < records + count; record++) {
		struct wt_rule *rule = wt_declared_rule(event.channel, record->type);

		if (!rule)
			return wt_no_memory();
		event.record = record;
		event.rule = rule;
		event.details = wt_declared_details(rule, record);
		event.lane = event.own->stack;
		event.state = rule->state;
		err = likely(rule->is_plain && event.lane) ? draw_on_stack(&event) :
							     roles[rule->role](&event);
	}
	return err;
}

static void cut_stream(struct wt_declared_stream *own, int64_t time, enum wt_ending ending)
{
	if (own->stack)
		wt_cut(own->stack, time, ending);
	own->overflow = 0;
	leave_cpu(own, time);
}

static void cut_channel(struct wt_declared_channel *channel, int64_t time, enum wt_ending ending)
{
	size_t cursor = 0;

	for (struct wt_span *span; (span = wt_map_next(&channel->spans, &cursor));)
		wt_span_end(span, time, ending, NULL);
	cursor = 0;
	for (struct wt_lane *lane; (lane = wt_map_next(&channel->stacks, &cursor));)
		wt_cut(lane, time, ending);
	wt_map_clear(&channel->spans, NULL);
	wt_map_clear(&channel->stacks, NULL);
}

void wt_declared_gap(struct wt_stream *stream, int64_t time, const struct wt_break *gap)
{
	struct wt_declared_stream *own = stream->state;

	own->may_lack_pushes = true;
	cut_stream(own, time, WT_END_LOST);
	if (own->running)
		wt_cut(own->running, time, WT_END_LOST);
	cut_channel(stream->channel->state, time, WT_END_LOST);
}

void wt_declared_end_stream(struct wt_stream *stream, int64_t time)
{
	struct wt_declared_channel *channel = stream->channel->state;
	struct wt_declared_stream *own = stream->state;

	cut_stream(own, time, WT_UNFINISHED);
	/* A CPU always runs something, so that is no work left unfinished. */
	if (own->running)
		wt_cut(own->running, time, WT_ENDED);
	if (!--channel->open_streams)
		cut_channel(channel, time, WT_UNFINISHED);
}
