// SPDX-License-Identifier: MIT
/* Runs an input through its decoders and the timeline, and draws its breaks. */
#include "input/reading.h"
#include "util/error.h"

#define GAPS_MAX 1000

static const struct {
	const char *name, *state;
} breaks[] = {
	[WT_BREAK_LOST] = { "lost", "Gap: records lost" },
	[WT_BREAK_DAMAGED] = { "damaged", "Gap: damaged" },
	[WT_BREAK_PAUSED] = { "paused", "Gap: recording paused" },
	[WT_BREAK_STALLED] = { "stalled", "Waiting for the recorder" },
};

struct open_break {
	struct wt_gap gap;
	struct wt_span *span;
};

struct drawing {
	struct wt_consumer consumer;
	struct wavetap_input *input;
	struct wt_output *output;
	struct wt_window window;
	bool is_open, is_clipped;
};

const char *wt_break_name(enum wt_break_cause cause)
{
	return breaks[cause].name;
}

static int begin_break(struct wt_stream *stream, const struct wt_record *record)
{
	static const struct wavetap_field lost = WAVETAP_FIELD(struct wt_break, lost, UINT);
	const struct wt_format *format = wt_input_channel(stream->channel)->format;
	struct wt_timeline *timeline = stream->channel->input->timeline;
	struct wt_layer *layer = timeline->own[WT_OWN_GAPS];
	struct open_break *open = stream->output ?: wt_timeline_alloc(timeline, sizeof(*open));
	struct wt_details details = { &lost, 1, record->data, sizeof(struct wt_break) };
	struct wt_gap gap = { .start = record->time };
	struct wt_state *state;
	struct wt_lane *lane;

	memcpy(&gap.what, record->data, sizeof(gap.what));
	if (gap.what.cause != WT_BREAK_STALLED && format->gap)
		format->gap(stream, gap.start, &gap.what);
	gap.track = stream->track ?: wt_stream_track(stream);
	lane = gap.track ? wt_track_lane(gap.track, layer) : NULL;
	state = wt_layer_state_at(layer, gap.what.cause + 1, breaks[gap.what.cause].state);
	if (!open || !lane || !state)
		return -ENOMEM;
	stream->output = open;
	open->gap = gap;
	open->span = wt_span_begin(lane, gap.start, state, gap.what.lost ? &details : NULL);
	return open->span ? 0 : -ENOMEM;
}

static int end_break(struct wt_stream *stream, int64_t time)
{
	struct wavetap_input *input = stream->channel->input;
	struct open_break *open = stream->output;

	wt_span_end(open->span, time, WT_ENDED, NULL);
	open->gap.end = time;
	if (open->gap.what.cause == WT_BREAK_STALLED) {
		input->stall_count++;
		input->stalled_ns += wt_elapsed(open->gap.start, time);
		return 0;
	}
	return input->gap_count++ < GAPS_MAX ? wt_array_add(&input->gaps, open->gap) : 0;
}

static int draw_event(struct wt_stream *stream, enum wt_batch_kind kind,
		      const struct wt_record *record)
{
	const struct wt_format *format = wt_input_channel(stream->channel)->format;

	if (kind == WT_BATCH_BREAK)
		return begin_break(stream, record);
	if (kind == WT_BATCH_BREAK_END)
		return end_break(stream, record->time);
	if (format->end_stream)
		format->end_stream(stream, record->time);
	return 0;
}

static int64_t after_origin(const struct drawing *drawing, int64_t offset)
{
	int64_t time;

	return __builtin_add_overflow(drawing->input->origin, offset, &time) ? INT64_MAX : time;
}

static bool move_window(struct wt_consumer *consumer, int64_t time, int64_t *alarm)
{
	struct drawing *drawing = container_of(consumer, struct drawing, consumer);
	int64_t from = after_origin(drawing, drawing->window.from);
	int64_t to = drawing->window.to ? after_origin(drawing, drawing->window.to) : INT64_MAX;

	if (!drawing->is_open && time >= from) {
		wt_timeline_open(drawing->input->timeline, drawing->output, from);
		drawing->is_open = true;
	}
	*alarm = drawing->is_open ? to : from;
	drawing->is_clipped = time >= to;
	if (drawing->is_clipped)
		drawing->input->end = to;
	return !drawing->is_clipped;
}

static int finish(struct drawing *drawing)
{
	struct wavetap_input *input = drawing->input;
	int err = 0;

	if (!drawing->is_open && drawing->window.from)
		return wt_fail(-ERANGE, "the window starts after the end of %s, which lasts %.9f s",
			       input->path,
			       (double)wt_elapsed(input->origin, input->end) / NS_PER_S);
	if (!drawing->is_open)
		wt_timeline_open(input->timeline, drawing->output, input->origin);
	wt_array_for_each(decoder, &input->decoders)
		if (!err && !drawing->is_clipped && decoder->format->finish)
			err = decoder->format->finish(decoder->state, input->end);
	return err;
}

static int draw(struct wavetap_input *input, struct wt_output *output,
		const struct wt_window *window, enum wt_order order)
{
	struct drawing drawing = {
		.consumer = { .event = draw_event,
			      .wake = move_window,
			      .error = &output->error,
			      .order = order },
		.input = input,
		.output = output,
		.window = window ? *window : (struct wt_window){ 0 },
	};
	int err = wt_input_read(input, &drawing.consumer, true);

	err = err ?: wt_input_check_usable(input) ?: finish(&drawing);
	wt_timeline_close(input->timeline, input->end,
			  drawing.is_clipped ? WT_CLIPPED : WT_UNFINISHED);
	return err ?: output->error ?: input->timeline->error ?: wt_input_check_usable(input);
}

int wt_input_draw(struct wavetap_input *input, struct wt_output *output,
		  const struct wt_window *window)
{
	return draw(input, output, window,
		    output->takes_any_order && !window ? WT_ANY_ORDER : WT_IN_TIME);
}

int wt_input_export(struct wavetap_input *input, struct wt_output *output,
		    const struct wt_window *window, enum wt_order order)
{
	input->skips_report = true;
	return draw(input, output, window, window->from || window->to ? WT_IN_TIME : order);
}
