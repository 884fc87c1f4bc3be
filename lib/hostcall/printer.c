// SPDX-License-Identifier: MIT
/* Gathers text, and writes it in large pieces. */
#include "hostcall/printer.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include <wavetap/base.h>

#include "util/writer.h"
#include "hostcall/format.h"
#include "util/error.h"
#include "util/text.h"

#define HELD_MAX  (256 << 10)
#define JSON_ROOM 256 /* for a printout's names and numbers, or for the counts */

struct outlet {
	struct wt_buffer held;
	FILE *file;
	const char *name;
	bool is_terminal;
	int error;
};

struct wavetap_printer {
	struct outlet outlets[2];
	struct outlet *by_stream[2]; /* the same twice for one file, which keeps the order */
	struct wavetap_printer_options options;
	bool has_printout;
};

static bool is_same_file(FILE *a, FILE *b)
{
	struct stat first, second;

	return a == b || (!fstat(fileno(a), &first) && !fstat(fileno(b), &second) &&
			  first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

static struct outlet make_outlet(FILE *file, const char *name)
{
	return (struct outlet){ .file = file, .name = name, .is_terminal = isatty(fileno(file)) };
}

int wavetap_printer_open(const struct wavetap_printer_options *options,
			 struct wavetap_printer **result)
{
	struct wavetap_printer *printer = calloc(1, sizeof(*printer));
	struct outlet *outlets;
	int err;

	if (!printer)
		return wt_no_memory();
	err = wt_copy_options(&printer->options, sizeof(printer->options), options);
	if (err) {
		free(printer);
		return err;
	}
	outlets = printer->outlets;
	outlets[0] = make_outlet(printer->options.out ?: stdout, "standard output");
	outlets[1] = make_outlet(printer->options.err ?: stderr, "standard error");
	printer->by_stream[0] = &outlets[0];
	printer->by_stream[1] = &outlets[!is_same_file(outlets[0].file, outlets[1].file)];
	*result = printer;
	return 0;
}

void wavetap_printer_close(struct wavetap_printer *printer)
{
	if (!printer)
		return;
	wavetap_printer_flush(printer);
	for (size_t i = 0; i < ARRAY_SIZE(printer->outlets); i++)
		wt_array_free(&printer->outlets[i].held);
	free(printer);
}

/* Tabs and ends of lines are all that a device may do to a terminal. */
static bool is_layout(const char *at, const char *end)
{
	return *at == '\n' || *at == '\t' || (*at == '\r' && at + 1 < end && at[1] == '\n');
}

static bool write_escaped(FILE *file, const char *at, const char *end)
{
	char piece[4096], *out = piece;

	while (at < end) {
		size_t length = MAX(wt_utf8_length(at, end - at), 1);

		out = is_layout(at, end) ? mempcpy(out, at, 1) : wt_escape(out, at, length);
		at += length;
		if (at < end && out < piece + sizeof(piece) - sizeof("\\xff") * 4)
			continue;
		if (!fwrite(piece, out - piece, 1, file))
			return false;
		out = piece;
	}
	return true;
}

static int flush_outlet(struct outlet *outlet)
{
	const char *text = (const char *)outlet->held.items;
	size_t size = outlet->held.count;

	outlet->held.count = 0;
	if (size && !outlet->error) {
		bool is_written = outlet->is_terminal ?
					  write_escaped(outlet->file, text, text + size) :
					  fwrite(text, size, 1, outlet->file);

		if (!is_written || fflush(outlet->file))
			outlet->error = wt_errno();
	}
	if (!outlet->error)
		return 0;
	errno = -outlet->error;
	return wt_fail_errno("cannot write to %s", outlet->name);
}

int wavetap_printer_flush(struct wavetap_printer *printer)
{
	int err = flush_outlet(&printer->outlets[0]);

	return flush_outlet(&printer->outlets[1]) ?: err;
}

static WT_INLINE int flush_if_due(struct outlet *outlet)
{
	return unlikely(outlet->held.count >= HELD_MAX || outlet->error) ? flush_outlet(outlet) : 0;
}

int wavetap_printer_handle(const struct wavetap_hostcall *call, uint64_t reply[2], void *context)
{
	struct wavetap_printer *printer = context;
	struct outlet *outlet = printer->by_stream[wt_is_for_stderr(call->words, call->count)];
	size_t before = outlet->held.count;
	int err = wt_format_message(&outlet->held, call->words, call->count);

	reply[0] = outlet->held.count - before;
	return err ?: flush_if_due(outlet);
}

static char *put_json_text(char *at, const char *text, size_t size)
{
	return wt_put_quoted(at, text, size, true);
}

static int put_json(struct wavetap_printer *printer, const struct wavetap_printout *printout)
{
	static const char *const states[] = { "whole", "unfinished", "incomplete", "error" };
	struct wt_buffer *held = &printer->outlets[0].held;
	size_t source_size = strlen(printout->source);
	int err = wt_array_reserve(held, held->count + JSON_ROOM +
						 WT_QUOTED_GROWTH * (source_size + printout->size));
	char *at;

	if (err)
		return err;
	at = (char *)held->items + held->count;
	*at = ',';
	at = wt_put_int(wt_put_literal(at + printer->has_printout, "\n{\"time_ns\": "),
			printout->time);
	at = put_json_text(wt_put_literal(at, ", \"source\": \""), printout->source, source_size);
	at = wt_put_uint(wt_put_literal(at, "\", \"packet\": "), printout->packet);
	at = wt_put_uint(wt_put_literal(at, ", \"sender\": "), printout->sender);
	at = stpcpy(wt_put_literal(at, ", \"state\": \""), states[printout->state]);
	at = stpcpy(wt_put_literal(at, "\", \"stream\": \""),
		    printout->is_stderr ? "stderr" : "stdout");
	at = put_json_text(wt_put_literal(at, "\", \"text\": \""), printout->text, printout->size);
	held->count = wt_put_literal(at, "\"}") - (char *)held->items;
	printer->has_printout = true;
	return flush_if_due(&printer->outlets[0]);
}

int wt_printer_begin(struct wavetap_printer *printer)
{
	static const char start[] = "{\"printouts\": [";

	printer->has_printout = false;
	return printer->options.json ?
		       wt_buffer_append(&printer->outlets[0].held, start, strlen(start)) :
		       0;
}

static int view(const struct wavetap_printout *printout, const struct wt_partial *message,
		void *context)
{
	struct wavetap_printer *printer = context;
	int err = printer->options.json ? put_json(printer, printout) :
					  flush_if_due(printer->by_stream[printout->is_stderr]);

	if (printout->state == WAVETAP_PRINTOUT_WHOLE || err || !printer->options.notice)
		return err;
	/* What the caller says of it is to follow the text before it. */
	err = wavetap_printer_flush(printer);
	printer->options.notice(printout, printer->options.context);
	return err;
}

struct wt_observer *wt_printer_observe(struct wavetap_printer *printer,
				       struct wt_observer_desc desc,
				       struct wavetap_printf_counts *counts)
{
	desc.viewer = view;
	desc.context = printer;
	desc.counts = counts;
	desc.unseen_max = printer->options.json ? 0 : HELD_MAX;
	for (size_t i = 0; i < ARRAY_SIZE(desc.texts) && !printer->options.json; i++)
		desc.texts[i] = &printer->by_stream[i]->held;
	return wt_observer_new(&desc);
}

static int end_json(struct wavetap_printer *printer, const struct wavetap_printf_counts *counts)
{
	char end[JSON_ROOM];
	int size = snprintf(end, sizeof(end),
			    "\n], \"records\": %" PRIu64 ", \"lost\": %" PRIu64
			    ", \"messages\": %" PRIu64 ", \"unfinished\": %" PRIu64
			    ", \"incomplete\": %" PRIu64 ", \"errors\": %" PRIu64 "}\n",
			    counts->slots, counts->lost, counts->messages, counts->unfinished,
			    counts->incomplete, counts->errors);

	return wt_buffer_append(&printer->outlets[0].held, end, size);
}

int wt_printer_end(struct wavetap_printer *printer, const struct wavetap_printf_counts *counts,
		   int err)
{
	const char *cause = strdupa(wavetap_error());
	int own = printer->options.json ? end_json(printer, counts) : 0;

	own = wavetap_printer_flush(printer) ?: own;
	return err ? wt_fail(err, "%s", cause) : own;
}
