// SPDX-License-Identifier: MIT
/* A row for each interval, written when it ends. */
#include "export/export.h"

#define HEADER "track,name,start_ns,duration_ns,layer,depth,calls,ending\n"

/* Room for a row's numbers, ending and commas. */
#define FIXED_ROOM (6 * WT_NUMBER_ROOM)

struct csv {
	struct wt_export export;
	struct wt_writer *writer;
	struct wt_time_text time_text;
};

/* Text as it stands in the file. */
struct cell {
	size_t size;
	char text[];
};

struct lane_cells {
	const struct cell *track, *layer;
};

static struct cell *make_cell(struct wt_timeline *timeline, const char *text, bool is_quoted)
{
	struct cell *cell = wt_timeline_alloc(timeline, sizeof(*cell) + 2 * strlen(text) + 4);
	char first = text[strspn(text, " ")], *at;

	if (!cell)
		return NULL;
	/* In some countries spreadsheets split at semicolons. */
	is_quoted |= strpbrk(text, ",\";") != NULL;
	at = stpcpy(cell->text, is_quoted ? "\"" : "");
	/* They also run what starts like a formula. */
	if (first && strchr("=+-@", first))
		*at++ = '\'';
	for (; *text; text++) {
		if (*text == '"')
			*at++ = '"';
		*at++ = *text;
	}
	cell->size = stpcpy(at, is_quoted ? "\"" : "") - cell->text;
	return cell;
}

static WT_COLD bool make_cells(struct csv *csv, struct wt_lane *lane, struct wt_state *state)
{
	struct wt_timeline *timeline = csv->export.timeline;
	struct lane_cells *cells;

	if (!state->output)
		state->output = make_cell(timeline, state->text, state == state->layer->number);
	if (lane->output)
		return state->output;
	cells = wt_timeline_alloc(timeline, sizeof(*cells));
	if (!cells)
		return false;
	cells->track = make_cell(timeline, wt_track_label(lane->view.track), false);
	cells->layer = make_cell(timeline, lane->view.layer->text, false);
	lane->output = cells->track && cells->layer ? cells : NULL;
	return lane->output && state->output;
}

static WT_INLINE char *put_cell(char *at, const struct cell *cell)
{
	at = mempcpy(at, cell->text, cell->size);
	*at = ',';
	return at + 1;
}

static WT_INLINE char *put_number(char *at, uint64_t value)
{
	at = wt_put_uint(at, value);
	*at = ',';
	return at + 1;
}

/* A row with no @calls is an instant. */
static void write_row(struct csv *csv, struct wt_lane *lane, const struct wt_interval *interval,
		      int64_t end, enum wt_ending ending, uint64_t calls)
{
	struct wt_state *state = interval->state;
	const struct lane_cells *cells;
	const struct cell *name;
	char *at;

	if (unlikely(!lane->output || !state->output) && !make_cells(csv, lane, state))
		return;
	cells = lane->output;
	name = state->output;
	at = wt_reserve(csv->writer,
			FIXED_ROOM + cells->track->size + name->size + cells->layer->size);
	if (!at)
		return;
	at = put_cell(put_cell(at, cells->track), name);
	if (state == lane->view.layer->number) {
		/* The value goes before the closing quote. */
		at = wt_put_int(wt_put_literal(at - 2, " "), interval->value);
		at = wt_put_literal(at, "\",");
	}
	at = wt_put_literal(wt_put_time(at, &csv->time_text, interval->start), ",");
	if (ending == WT_UNFINISHED)
		*at++ = ',';
	else
		at = put_number(at, wt_elapsed(interval->start, end));
	at = wt_put_small(put_cell(at, cells->layer), lane->top - lane->base - (calls > 0));
	at = wt_put_literal(at, ",");
	at = likely(calls <= 1) ? wt_put_literal(at, "1,") : put_number(at, calls);
	if (likely(calls && ending == WT_ENDED))
		at = wt_put_literal(at, "ended");
	else
		at = stpcpy(at, calls ? wt_ending_name(ending) : "instant");
	wt_commit(csv->writer, wt_put_literal(at, "\n"));
}

static void csv_end(struct wt_output *output, struct wt_lane *lane, int64_t time,
		    enum wt_ending ending, uint64_t calls, const struct wt_details *details)
{
	write_row(container_of(output, struct csv, export.output), lane, lane->top, time, ending,
		  MAX(calls, 1));
}

static void csv_instant(struct wt_output *output, struct wt_lane *lane,
			const struct wt_interval *instant, const struct wt_details *details)
{
	write_row(container_of(output, struct csv, export.output), lane, instant, instant->start,
		  WT_ENDED, 0);
}

static int csv_start(struct wt_export *export)
{
	struct csv *csv = container_of(export, struct csv, export);
	int err = wt_files_add(&export->files, export->path, NULL, &csv->writer);

	if (err)
		return err;
	wt_writer_printf(csv->writer, HEADER);
	export->output.end = csv_end;
	export->output.instant = csv_instant;
	return 0;
}

const struct wt_exporter wt_csv_exporter = { "csv", sizeof(struct csv), WT_BY_CHUNK, csv_start };
