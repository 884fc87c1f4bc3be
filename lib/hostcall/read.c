// SPDX-License-Identifier: MIT
/* Prints the printf channels of an input, in time order and without a timeline. */
#include "hostcall/packets.h"
#include "hostcall/printer.h"
#include "input/reading.h"
#include "util/error.h"

struct observers {
	struct wt_observer **items;
	size_t count, capacity;
};

static int take_records(struct wt_stream *stream, const struct wt_record *records, size_t count)
{
	return stream->output ? wt_observe(stream->output, records, count) : 0;
}

static int take_event(struct wt_stream *stream, enum wt_batch_kind kind,
		      const struct wt_record *record)
{
	struct wt_break gap;

	if (!stream->output || kind != WT_BATCH_BREAK)
		return 0;
	memcpy(&gap, record->data, sizeof(gap));
	if (gap.cause != WT_BREAK_STALLED)
		wt_observe_gap(stream->output, gap.lost);
	return 0;
}

static int add_observer(struct observers *observers, const struct wt_input_channel *channel,
			struct wavetap_printer *printer, struct wavetap_printf_counts *counts)
{
	struct wt_observer *observer =
		wt_printer_observe(printer, wt_describe_printf_channel(&channel->channel), counts);

	if (!observer || wt_array_add(observers, observer)) {
		wt_observer_free(observer);
		return wt_no_memory();
	}
	wt_array_for_each(stream, &channel->streams)
		(*stream)->output = observer;
	return 0;
}

int wavetap_printer_read(struct wavetap_printer *printer, struct wavetap_input *input,
			 struct wavetap_printf_counts *counts)
{
	static const int no_error;
	struct wt_consumer consumer = { take_records, take_event, NULL, &no_error };
	struct observers observers = { 0 };
	int err = wt_printer_begin(printer);

	*counts = (struct wavetap_printf_counts){ 0 };
	wt_array_for_each(channel, &input->channels)
		if (!err && !strcmp((*channel)->channel.desc.format, WAVETAP_FORMAT_PRINTF))
			err = add_observer(&observers, *channel, printer, counts);
	if (!err && observers.count)
		err = wt_input_read(input, &consumer, false) ?: wt_input_check_usable(input);
	else if (!err && !input->streams.count)
		err = wt_input_check_usable(input);
	wt_array_for_each(observer, &observers) {
		err = err ?: wt_observe_end(*observer, input->end);
		wt_observer_free(*observer);
	}
	wt_array_free(&observers);
	return wt_printer_end(printer, counts, err);
}
