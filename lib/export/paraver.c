// SPDX-License-Identifier: MIT
/* Paraver's .prv files, with an event for each change of a view, and their .row files. */
#include "export/paraver.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "util/error.h"

/* The date means nothing, and a fixed one makes exports comparable. */
#define HEADER		"#Paraver (19/01/38 at 03:14):%0*" PRIu64 "_ns:0:1:1(%zu:1)\n"
#define DURATION_DIGITS 20
#define LINE_ROOM	(4 * WT_NUMBER_ROOM)

struct row {
	struct wt_track *track;
	uint32_t slot;
	size_t number;
};

struct trace {
	struct wt_writer *events, *labels, *names;
	WT_ARRAY(struct row *) rows;
	int header_size;
};

struct paraver {
	struct wt_export export;
	struct wt_time_text time_text;
	int64_t start, last;
	struct trace traces[WT_PARAVER_SIDES];
	struct wt_map rows;
};

/* What the lines of one view have before and after the time. */
struct line {
	struct wt_writer *writer;
	uint32_t head_size, type_size;
	char head[32], type[16];
};

static const char *const side_names[WT_PARAVER_SIDES] = { "thread", "cpu" };

static struct paraver *paraver_of(struct wt_output *output)
{
	return container_of(output, struct paraver, export.output);
}

static enum wt_paraver_side side_of(const struct wt_track *track)
{
	return wt_is_cpu(track) ? WT_PARAVER_CPU : WT_PARAVER_THREAD;
}

/* 0: no memory. */
static size_t row_number(struct paraver *paraver, struct wt_track *track, uint32_t slot)
{
	struct trace *trace = &paraver->traces[side_of(track)];
	const size_t key[] = { track->index, slot };
	struct row *row = wt_map_get(&paraver->rows, key, sizeof(key));

	if (row)
		return row->number;
	row = wt_timeline_alloc(paraver->export.timeline, sizeof(*row));
	if (!row || wt_map_put(&paraver->rows, key, sizeof(key), row) ||
	    wt_array_add(&trace->rows, row)) {
		paraver->export.output.error = -ENOMEM;
		return 0;
	}
	*row = (struct row){ track, slot, trace->rows.count };
	return row->number;
}

static WT_COLD struct line *prepare_line(struct paraver *paraver, struct wt_view *view)
{
	struct line *line = wt_timeline_alloc(paraver->export.timeline, sizeof(*line));

	if (!line)
		return NULL;
	line->writer = paraver->traces[side_of(view->track)].events;
	line->head_size = snprintf(line->head, sizeof(line->head),
				   "2:0:1:1:%zu:", row_number(paraver, view->track, view->slot));
	line->type_size =
		snprintf(line->type, sizeof(line->type), ":%u:", view->layer->desc.number);
	view->layer->output_id |= WT_PARAVER_USED(side_of(view->track));
	return view->output = line;
}

static WT_INLINE void write_line(const struct line *line, const struct wt_time_text *text,
				 uint64_t low, int64_t value)
{
	const size_t high_at = line->head_size, low_at = high_at + text->high_size;
	const size_t type_at = low_at + text->low_size, value_at = type_at + line->type_size;
	struct wt_writer *writer = line->writer;
	char *at = wt_reserve(writer, LINE_ROOM);

	memcpy(at, line->head, sizeof(line->head));
	memcpy(at + high_at, text->high, sizeof(text->high));
	wt_put_digits(at + low_at, low, sizeof(low));
	memcpy(at + type_at, line->type, sizeof(line->type));
	wt_commit(writer, wt_put_literal(wt_put_small(at + value_at, value), "\n"));
}

static void paraver_show(struct wt_output *output, struct wt_view *view, struct wt_view *mirror,
			 int64_t time)
{
	struct paraver *paraver = paraver_of(output);
	const int64_t value = view->value;
	uint64_t low;

	if (unlikely(!view->output && !prepare_line(paraver, view)) ||
	    unlikely(mirror && !mirror->output && !prepare_line(paraver, mirror)))
		return;
	/* Paraver needs its events in order. */
	paraver->last = time = MAX(time, paraver->last);
	low = wt_time_split(&paraver->time_text, time - paraver->start);
	write_line(view->output, &paraver->time_text, low, value);
	if (mirror)
		write_line(mirror->output, &paraver->time_text, low, value);
}

static void paraver_arrow(struct wt_output *output, const struct wt_arrow *arrow,
			  struct wt_lane *lane, int64_t time)
{
	struct paraver *paraver = paraver_of(output);
	struct wt_track *to = lane->view.track;
	struct wt_track *const tracks[] = { arrow->from, to };
	const int64_t times[] = { arrow->time, time };
	struct wt_writer *writer = paraver->traces[side_of(to)].events;
	char *at;

	if (side_of(arrow->from) != side_of(to))
		return;
	at = wt_put_literal(wt_reserve(writer, 3 * LINE_ROOM), "3");
	for (size_t i = 0; i < ARRAY_SIZE(tracks); i++) {
		size_t end = i ^ arrow->is_reversed;
		uint64_t elapsed = wt_elapsed(paraver->start, times[end]);

		at = wt_put_uint(wt_put_literal(at, ":0:1:1:"),
				 row_number(paraver, tracks[end], 0));
		/* As the logical time, and as the physical one. */
		at = wt_put_uint(wt_put_literal(at, ":"), elapsed);
		at = wt_put_uint(wt_put_literal(at, ":"), elapsed);
	}
	at = wt_put_uint(wt_put_literal(at, ":"), arrow->bytes);
	at = wt_put_int(wt_put_literal(at, ":"), arrow->tag);
	wt_commit(writer, wt_put_literal(at, "\n"));
}

/* Ranks in their order, then other processes, then devices. */
static int by_owner(const void *a, const void *b)
{
	const struct wt_track *x = *(void *const *)a, *y = *(void *const *)b;
	const struct wt_group *u = x->group, *v = y->group;
	int order;

	order = WT_COMPARE(u->desc.kind, v->desc.kind);
	order = order ?: WT_COMPARE((uint32_t)u->desc.rank, (uint32_t)v->desc.rank);
	order = order ?: WT_COMPARE(u->index, v->index);
	order = order ?: WT_COMPARE(x->id, y->id);
	return order ?: WT_COMPARE(x->index, y->index);
}

static void add_first_rows(struct paraver *paraver, const struct wt_timeline *timeline)
{
	size_t count = timeline->tracks.count;
	struct wt_track **tracks;

	wt_array_for_each(track, &timeline->rows)
		row_number(paraver, *track, 0);
	if (timeline->rows.count || !count)
		return;
	tracks = wt_timeline_alloc(paraver->export.timeline, count * sizeof(*tracks));
	if (!tracks)
		return;
	memcpy(tracks, timeline->tracks.items, count * sizeof(*tracks));
	qsort(tracks, count, sizeof(*tracks), by_owner);
	for (size_t i = 0; i < count; i++)
		row_number(paraver, tracks[i], 0);
}

/* Paraver cannot load a trace without rows. */
static size_t row_count(const struct trace *trace)
{
	return MAX(trace->rows.count, 1);
}

static void paraver_open(struct wt_output *output, struct wt_timeline *timeline)
{
	struct paraver *paraver = paraver_of(output);

	paraver->start = paraver->last = timeline->start;
	add_first_rows(paraver, timeline);
	for (struct trace *trace = paraver->traces; trace < paraver->traces + WT_PARAVER_SIDES;
	     trace++) {
		wt_writer_printf(trace->events, HEADER, DURATION_DIGITS, UINT64_C(0),
				 row_count(trace));
		trace->header_size = (int)(trace->events->at - trace->events->buffer);
	}
}

/* If the rows have come to need more digits, the duration gives up leading zeros. */
static int mend_header(struct trace *trace, uint64_t duration)
{
	struct wt_writer *writer = trace->events;
	char header[128];
	int size = snprintf(NULL, 0, HEADER, DURATION_DIGITS, duration, row_count(trace));

	size = snprintf(header, sizeof(header), HEADER,
			DURATION_DIGITS - (size - trace->header_size), duration, row_count(trace));
	if (size != trace->header_size)
		return wt_fail(-EOVERFLOW,
			       "%s: a trace of %" PRIu64 " ns is too long for its header",
			       writer->name, duration);
	if (wt_writer_flush(writer))
		return *writer->error;
	return pwrite(writer->fd, header, size, 0) == size ?
		       0 :
		       wt_fail_errno("cannot write to %s", writer->name);
}

static void write_row_names(const struct trace *trace)
{
	wt_writer_printf(trace->names, "LEVEL NODE SIZE 1\nhostname\n\nLEVEL THREAD SIZE %zu\n",
			 row_count(trace));
	if (!trace->rows.count)
		wt_writer_printf(trace->names, "(none recorded)\n");
	wt_array_for_each(at, &trace->rows) {
		const struct row *row = *at;

		wt_writer_printf(trace->names, "%s", row->track->row ?: wt_track_label(row->track));
		if (row->slot)
			wt_writer_printf(trace->names, " #%u", row->slot + 1);
		wt_writer_printf(trace->names, "\n");
	}
}

static int paraver_finish(struct wt_export *export, int64_t time)
{
	struct paraver *paraver = paraver_of(&export->output);
	uint64_t duration = wt_elapsed(paraver->start, MAX(time, paraver->last));
	int err = wt_files_add_folder(&export->files, export->path, "cfg");

	for (enum wt_paraver_side side = 0; !err && side < WT_PARAVER_SIDES; side++) {
		struct trace *trace = &paraver->traces[side];

		write_row_names(trace);
		wt_paraver_write_labels(trace->labels, export->timeline, side);
		err = mend_header(trace, duration);
		err = err ?: wt_paraver_write_views(export, side, side_names[side]);
	}
	return err;
}

static int add_file(struct wt_export *export, enum wt_paraver_side side, const char *suffix,
		    struct wt_writer **writer)
{
	char name[16];

	snprintf(name, sizeof(name), "%s.%s", side_names[side], suffix);
	return wt_files_add(&export->files, export->path, name, writer);
}

static int paraver_start(struct wt_export *export)
{
	struct paraver *paraver = paraver_of(&export->output);
	int err;

	if (!strcmp(export->path, "-"))
		return wt_fail(-EINVAL, "Paraver's files need a folder, not standard output");
	export->output = (struct wt_output){
		.open = paraver_open,
		.show = paraver_show,
		.arrow_end = paraver_arrow,
	};
	err = wt_files_add_folder(&export->files, export->path, NULL);
	for (enum wt_paraver_side side = 0; side < WT_PARAVER_SIDES; side++) {
		struct trace *trace = &paraver->traces[side];

		err = err ?: add_file(export, side, "prv", &trace->events);
		err = err ?: add_file(export, side, "pcf", &trace->labels);
		err = err ?: add_file(export, side, "row", &trace->names);
	}
	return err;
}

static void paraver_release(struct wt_export *export)
{
	struct paraver *paraver = paraver_of(&export->output);

	for (size_t side = 0; side < WT_PARAVER_SIDES; side++)
		wt_array_free(&paraver->traces[side].rows);
	wt_map_clear(&paraver->rows, NULL);
}

const struct wt_exporter wt_paraver_exporter = {
	.name = "paraver",
	.size = sizeof(struct paraver),
	.start = paraver_start,
	.finish = paraver_finish,
	.release = paraver_release,
};
