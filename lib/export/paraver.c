// SPDX-License-Identifier: MIT
/* Paraver's .prv files, with an event for each change of a view, and their .row files. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "export/paraver-lines.h"
#include "util/error.h"

/* The date means nothing, and a fixed one makes exports comparable. */
#define HEADER		"#Paraver (19/01/38 at 03:14):%0*" PRIu64 "_ns:0:1:1(%zu:1)\n"
#define DURATION_DIGITS 20

/* Many streams make for long sorts, during which the reading needs room to go on. */
#define BLOCK_MIN	 4096
#define BLOCK_MAX	 65536
#define BLOCK_PER_STREAM 64

struct row {
	struct wt_track *track;
	uint32_t slot;
	size_t number;
};

struct trace {
	struct wt_writer *events, *labels, *names;
	WT_ARRAY(struct row *) rows;
	int header_size;
	struct wt_prv_form arrows;
};

struct paraver {
	struct wt_export export;
	struct wt_prv_change *next, *limit; /* the block has room for one more beyond that */
	int64_t start;
	int64_t floor; /* Paraver needs its events in order, so none is earlier */
	bool is_sorted_later;
	size_t block_size;
	struct wt_prv_lines *lines;
	struct trace traces[WT_PARAVER_SIDES];
	struct wt_map rows;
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
	if (!slot)
		track->output_id = row->number;
	return row->number;
}

static WT_COLD struct wt_prv_form *prepare_form(struct paraver *paraver, struct wt_view *view)
{
	struct wt_prv_form *form = wt_timeline_alloc(paraver->export.timeline, sizeof(*form));

	if (!form)
		return NULL;
	form->writer = paraver->traces[side_of(view->track)].events;
	form->head_size = snprintf(form->head, sizeof(form->head),
				   "2:0:1:1:%zu:", row_number(paraver, view->track, view->slot));
	form->type_size =
		snprintf(form->type, sizeof(form->type), ":%u:", view->layer->desc.number);
	view->layer->output_id |= WT_PARAVER_USED(side_of(view->track));
	return view->output = form;
}

static void start_block(struct paraver *paraver)
{
	paraver->next = wt_prv_lines_block(paraver->lines);
	paraver->limit = paraver->next + paraver->block_size - 1;
}

static size_t block_count(const struct paraver *paraver)
{
	return paraver->next - wt_prv_lines_block(paraver->lines);
}

static __attribute__((noinline)) void pass_block(struct paraver *paraver)
{
	int *error = &paraver->export.output.error;

	if (paraver->is_sorted_later)
		paraver->floor = MAX(paraver->floor, paraver->export.input->settled);
	*error = *error ?:
			  wt_prv_lines_add(paraver->lines, block_count(paraver),
					   paraver->floor - paraver->start);
	start_block(paraver);
}

static WT_INLINE uint64_t place_in_time(struct paraver *paraver, int64_t time)
{
	time = MAX(time, paraver->floor);
	if (!paraver->is_sorted_later)
		paraver->floor = time;
	return time - paraver->start;
}

static WT_INLINE void commit_changes(struct paraver *paraver, size_t count)
{
	paraver->next += count;
	wt_conveyor_claim_ahead(paraver->next);
	if (unlikely(paraver->next >= paraver->limit))
		pass_block(paraver);
}

static WT_INLINE void add_event(struct paraver *paraver, const struct wt_view *view,
				const struct wt_view *mirror, int64_t time)
{
	*paraver->next = (struct wt_prv_change){
		.time = place_in_time(paraver, time),
		.form = view->output,
		.mirror = mirror ? mirror->output : NULL,
		.value = view->value,
	};
	commit_changes(paraver, 1);
}

/* Apart, so that the common case needs no stack frame. */
static WT_COLD void add_first_event(struct paraver *paraver, struct wt_view *view,
				    struct wt_view *mirror, int64_t time)
{
	if (paraver->lines && (view->output || prepare_form(paraver, view)) &&
	    (!mirror || mirror->output || prepare_form(paraver, mirror)))
		add_event(paraver, view, mirror, time);
}

static void paraver_show(struct wt_output *output, struct wt_view *view, struct wt_view *mirror,
			 int64_t time)
{
	if (unlikely(!view->output || (mirror && !mirror->output)))
		add_first_event(paraver_of(output), view, mirror, time);
	else
		add_event(paraver_of(output), view, mirror, time);
}

/* It is written where the later of its two ends is. */
static void paraver_arrow(struct wt_output *output, const struct wt_arrow *arrow,
			  struct wt_lane *lane, int64_t time)
{
	struct paraver *paraver = paraver_of(output);
	struct wt_track *const tracks[] = { arrow->from, lane->view.track };
	const int64_t times[] = { arrow->time, time };
	struct wt_prv_change *changes = paraver->next;

	if (side_of(tracks[0]) != side_of(tracks[1]) || !paraver->lines)
		return;
	changes[0].time = changes[1].time = place_in_time(paraver, MAX(arrow->time, time));
	changes[0].form = &paraver->traces[side_of(tracks[0])].arrows;
	changes[0].bytes = arrow->bytes;
	changes[1].tag = arrow->tag;
	for (size_t i = 0; i < ARRAY_SIZE(tracks); i++) {
		size_t end = i ^ arrow->is_reversed;

		changes[0].rows[i] = tracks[end]->output_id ?: row_number(paraver, tracks[end], 0);
		changes[1].times[i] = wt_elapsed(paraver->start, times[end]);
	}
	commit_changes(paraver, 2);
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
	struct wt_writer *writers[WT_PARAVER_SIDES];

	paraver->start = paraver->floor = timeline->start;
	paraver->is_sorted_later = paraver->export.input->order != WT_IN_TIME;
	paraver->block_size = paraver->is_sorted_later ?
				      BLOCK_PER_STREAM * paraver->export.input->streams.count :
				      0;
	paraver->block_size = MIN(MAX(paraver->block_size, BLOCK_MIN), BLOCK_MAX);
	add_first_rows(paraver, timeline);
	for (size_t side = 0; side < WT_PARAVER_SIDES; side++) {
		struct trace *trace = &paraver->traces[side];

		wt_writer_printf(trace->events, HEADER, DURATION_DIGITS, UINT64_C(0),
				 row_count(trace));
		trace->header_size = (int)(trace->events->at - trace->events->buffer);
		writers[side] = trace->arrows.writer = trace->events;
	}
	paraver->lines = wt_prv_lines_new(writers, paraver->export.files.workers,
					  paraver->is_sorted_later, paraver->block_size);
	if (paraver->lines)
		start_block(paraver);
	else
		output->error = wt_no_memory();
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
	uint64_t duration = wt_elapsed(paraver->start, MAX(time, paraver->floor));
	int err = wt_prv_lines_finish(paraver->lines, block_count(paraver));

	err = err ?: wt_files_add_folder(&export->files, export->path, "cfg");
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

	wt_prv_lines_free(paraver->lines);
	for (size_t side = 0; side < WT_PARAVER_SIDES; side++)
		wt_array_free(&paraver->traces[side].rows);
	wt_map_clear(&paraver->rows, NULL);
}

const struct wt_exporter wt_paraver_exporter = {
	.name = "paraver",
	.size = sizeof(struct paraver),
	.order = WT_BY_BATCH,
	.start = paraver_start,
	.finish = paraver_finish,
	.release = paraver_release,
};
