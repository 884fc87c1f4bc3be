// SPDX-License-Identifier: MIT
#include "report/tables.h"

#include <inttypes.h>
#include <stdio.h>

#include "util/error.h"

/* Rows are made from items. Those that `has` accepts are sorted, and as many as fit are shown. */
struct table {
	const char *key;
	size_t brief_rows;
	bool (*has)(const struct wt_report *report, const void *item);
	int (*order)(const void *a, const void *b, void *report);
	int (*fill)(const struct wt_report *report, struct json_object *row, const void *item);
};

static int add_count(struct json_object *row, const char *key, uint64_t count)
{
	return wt_json_add_int(row, key, (int64_t)MIN(count, INT64_MAX));
}

/* With one decimal, and a point in any locale. */
static int add_percent(struct json_object *row, const char *key, double part, double whole)
{
	uint64_t tenths = whole > 0 ? (uint64_t)MIN(1000 * part / whole + 0.5, 1e15) : 0;
	char text[32];

	snprintf(text, sizeof(text), "%" PRIu64 ".%" PRIu64, tenths / 10, tenths % 10);
	return wt_json_add(row, key, json_object_new_double_s((double)tenths / 10, text));
}

static int add_start(const struct wt_report *report, struct json_object *row, int64_t start)
{
	int err = add_count(row, "at_ns", wt_elapsed(report->input->origin, start));

	return err || report->is_brief ? err : wt_json_add_int(row, "start_ns", start);
}

static int add_sums(struct json_object *row, const struct wt_sums *sums)
{
	int err = add_count(row, "count", sums->count);

	err = err ?: add_count(row, "total_ns", sums->total_ns);
	return err ?: add_count(row, "self_ns", sums->self_ns);
}

static int add_state(struct json_object *row, const struct wt_state *state)
{
	int err = wt_json_add_text(row, "name", state->name);

	return err ?: wt_json_add_text(row, "layer", state->layer->desc.name);
}

/* States */

static bool is_decoded(const struct wt_report *report, const void *item)
{
	return ((const struct wt_state_tally *)item)->state->layer->index >= WT_OWN_LAYERS;
}

static bool is_thread(const struct wt_report *report, const void *item)
{
	return ((const struct wt_state_tally *)item)->state->layer->is_cpus_own;
}

static int by_total(const void *a, const void *b, void *report)
{
	const struct wt_state_tally *x = *(void *const *)a, *y = *(void *const *)b;
	int order;

	order = wt_layer_is_work(y->state->layer) - wt_layer_is_work(x->state->layer);
	order = order ?: WT_COMPARE(y->sums.total_ns, x->sums.total_ns);
	order = order ?: WT_COMPARE(y->sums.count, x->sums.count);
	return order ?: strcmp(x->state->name, y->state->name);
}

static int add_durations(const struct wt_report *report, struct json_object *row,
			 const struct wt_histogram *durations)
{
	static const struct {
		const char *key;
		unsigned int percent;
		bool is_brief;
	} columns[] = {
		{ "min_ns", 0 },	{ "p50_ns", 50, true },	 { "p90_ns", 90 },
		{ "p99_ns", 99, true }, { "max_ns", 100, true },
	};
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(columns); i++) {
		if (report->is_brief && !columns[i].is_brief)
			continue;
		if (!wt_histogram_is_empty(durations))
			err = add_count(row, columns[i].key,
					wt_histogram_percentile(durations, columns[i].percent));
		else
			err = wt_json_add_text(row, columns[i].key, NULL);
	}
	return err;
}

static int fill_state(const struct wt_report *report, struct json_object *row, const void *item)
{
	const struct wt_state_tally *tally = item;
	int err = add_state(row, tally->state) ?: add_sums(row, &tally->sums);

	err = err ?: add_durations(report, row, &tally->durations);
	if (!err && (tally->unfinished || !report->is_brief))
		err = add_count(row, "unfinished", tally->unfinished);
	if (!err && (tally->end_lost || !report->is_brief))
		err = add_count(row, "end_lost", tally->end_lost);
	return err;
}

static int fill_thread(const struct wt_report *report, struct json_object *row, const void *item)
{
	const struct wt_state_tally *tally = item;
	int err = wt_json_add_text(row, "thread", tally->state->name);

	err = err ?: add_count(row, "count", tally->sums.count);
	err = err ?: add_count(row, "total_ns", tally->sums.total_ns);
	return err ?: add_durations(report, row, &tally->durations);
}

/* Imbalance */

static bool is_uneven(const struct wt_report *report, const void *item)
{
	const struct wt_state_tally *tally = item;

	return report->tally.rank_count > 1 && tally->ranks.sum &&
	       wt_layer_is_work(tally->state->layer);
}

static uint64_t rank_mean(const struct wt_report *report, const struct wt_state_tally *tally)
{
	return MIN(tally->ranks.sum / report->tally.rank_count, tally->ranks.max);
}

static int by_excess(const void *a, const void *b, void *report)
{
	const struct wt_state_tally *x = *(void *const *)a, *y = *(void *const *)b;
	int order;

	order = WT_COMPARE(y->ranks.max - rank_mean(report, y),
			   x->ranks.max - rank_mean(report, x));
	return order ?: by_total(a, b, report);
}

static int fill_imbalance(const struct wt_report *report, struct json_object *row, const void *item)
{
	const struct wt_state_tally *tally = item;
	bool is_in_all = tally->ranks.count == report->tally.rank_count;
	uint64_t mean = rank_mean(report, tally);
	int err = add_state(row, tally->state);

	err = err ?: add_count(row, "min_ns", is_in_all ? tally->ranks.min : 0);
	err = err ?: add_count(row, "mean_ns", mean);
	err = err ?: add_count(row, "max_ns", tally->ranks.max);
	err = err ?: wt_json_add_int(row, "max_rank", tally->ranks.max_rank);
	return err ?: add_percent(row, "over_mean_percent", tally->ranks.max - mean, mean);
}

/* Ranks and tracks */

static const struct wt_view *view_of(const void *usage)
{
	return &((const struct wt_usage *)usage)->lane->view;
}

static bool is_shown(const struct wt_report *report, const void *item)
{
	return !report->is_brief || wt_layer_is_work(view_of(item)->layer);
}

/* People are not shown a track that is all of its rank, as that has a row already. */
static bool is_shown_track(const struct wt_report *report, const void *item)
{
	const struct wt_view *view = view_of(item);

	if (report->is_brief && view->track->group->desc.rank >= 0 &&
	    view->track->group->track_count == 1)
		return false;
	return is_shown(report, item) || view->layer->is_cpus_own;
}

static int by_rank(const void *a, const void *b, void *report)
{
	const struct wt_view *x = view_of(*(void *const *)a), *y = view_of(*(void *const *)b);
	int order;

	order = WT_COMPARE(x->track->group->desc.rank, y->track->group->desc.rank);
	order = order ?: WT_COMPARE(x->track->group->index, y->track->group->index);
	return order ?: WT_COMPARE(x->layer->index, y->layer->index);
}

static int by_busy(const void *a, const void *b, void *report)
{
	const struct wt_usage *x = *(void *const *)a, *y = *(void *const *)b;
	const struct wt_view *u = view_of(x), *v = view_of(y);
	int order;

	order = wt_layer_is_work(v->layer) - wt_layer_is_work(u->layer);
	order = order ?: WT_COMPARE(y->busy_ns, x->busy_ns);
	order = order ?: WT_COMPARE(u->track->index, v->track->index);
	return order ?: WT_COMPARE(u->layer->index, v->layer->index);
}

static int by_self(const void *a, const void *b, void *report)
{
	const struct wt_cell *x = *(void *const *)a, *y = *(void *const *)b;

	if (x->sums.self_ns != y->sums.self_ns)
		return WT_COMPARE(y->sums.self_ns, x->sums.self_ns);
	return strcmp(x->tally->state->name, y->tally->state->name);
}

static bool is_used(const struct wt_report *report, const void *item)
{
	return ((const struct wt_cell *)item)->tally;
}

static int fill_cell(const struct wt_report *report, struct json_object *row, const void *item)
{
	const struct wt_cell *cell = item;

	return wt_json_add_text(row, "name", cell->tally->state->name) ?:
									 add_sums(row, &cell->sums);
}

int wt_report_add_cut(struct json_object *list, uint64_t rows_left_out)
{
	char line[96];

	snprintf(line, sizeof(line), "... and %" PRIu64 " more; --all shows them", rows_left_out);
	return wt_json_add_text(list, NULL, line);
}

static int add_cut_rows(const struct wt_report *report, struct json_object *list,
			const struct table *table, const void *const *rows, size_t count)
{
	size_t shown = count > table->brief_rows + 1 ? table->brief_rows : count;
	int err = 0;

	for (size_t i = 0; !err && i < shown; i++)
		err = table->fill(report, wt_json_add_object(list, NULL), rows[i]);
	return err ?: shown < count ? wt_report_add_cut(list, count - shown) : 0;
}

/* Each row becomes text at once, since as an object it takes ten times the memory. */
static int add_all_rows(const struct wt_report *report, struct json_object *list,
			const struct table *table, const void *const *rows, size_t count)
{
	struct wt_buffer text = { 0 };
	int err = wt_buffer_append(&text, "[", 1);

	for (size_t i = 0; !err && i < count; i++) {
		struct json_object *row = json_object_new_object();

		err = i ? wt_buffer_append(&text, ",", 1) : 0;
		err = err ?: table->fill(report, row, rows[i]);
		err = err ?: wt_json_append(&text, row);
		json_object_put(row);
	}
	err = err ?: wt_buffer_append(&text, "]", sizeof("]"));
	json_object_set_serializer(list, json_object_userdata_to_json_string, text.items,
				   json_object_free_userdata);
	return err;
}

/* The items lie @size bytes apart, or are pointed to by an array if that is 0. */
static int add_table(const struct wt_report *report, struct json_object *object,
		     const struct table *table, const void *items, size_t count, size_t size)
{
	struct json_object *list = wt_json_add_list(object, table->key);
	const void **rows = calloc(count + 1, sizeof(*rows));
	size_t kept = 0;
	int err = list && rows ? 0 : wt_no_memory();

	for (size_t i = 0; !err && i < count; i++) {
		rows[kept] = size ? (const char *)items + i * size : ((void *const *)items)[i];
		kept += !table->has || table->has(report, rows[kept]);
	}
	if (!err && table->order)
		qsort_r(rows, kept, sizeof(*rows), table->order, (void *)report);
	if (!err && report->is_cut)
		err = add_cut_rows(report, list, table, rows, kept);
	else if (!err)
		err = add_all_rows(report, list, table, rows, kept);
	free(rows);
	return err;
}

static int add_usage(const struct wt_report *report, struct json_object *row,
		     const struct wt_usage *usage)
{
	static const struct table states = { "states", 0, is_used, by_self, fill_cell };
	double span = (double)wt_elapsed(report->input->origin, report->input->end);
	const struct wt_cell *most = NULL;
	uint64_t count = 0;
	int err;

	wt_for_each_cell(cell, usage) {
		count += cell->sums.count;
		if (!most || by_self(&cell, &most, NULL) < 0)
			most = cell;
	}
	err = wt_json_add_text(row, "layer", view_of(usage)->layer->desc.name);
	err = err ?: add_count(row, "count", count);
	err = err ?: add_count(row, "busy_ns", usage->busy_ns);
	err = err ?: add_percent(row, "share_percent", usage->busy_ns, span * usage->tracks);
	err = err ?: wt_json_add_text(row, "mostly", most ? most->tally->state->name : NULL);
	if (err || report->is_brief)
		return err;
	return add_table(report, row, &states, usage->cells, usage->mask + 1,
			 sizeof(*usage->cells));
}

static int fill_rank(const struct wt_report *report, struct json_object *row, const void *item)
{
	const struct wt_group_desc *process = &view_of(item)->track->group->desc;
	int err = wt_json_add_int(row, "rank", process->rank);

	if (!err && (!report->is_brief || report->input->timeline->has_many_hosts))
		err = wt_json_add_text(row, "host", process->host);
	return err ?: wt_json_add_int(row, "pid", process->pid) ?: add_usage(report, row, item);
}

static int add_track(struct json_object *row, struct wt_track *track)
{
	return wt_json_add_text(row, "track", wt_track_label(track));
}

static int fill_track(const struct wt_report *report, struct json_object *row, const void *item)
{
	return add_track(row, view_of(item)->track) ?: add_usage(report, row, item);
}

/* Counters, single intervals and gaps */

static int by_counter(const void *a, const void *b, void *report)
{
	const struct wt_counter_tally *x = *(void *const *)a, *y = *(void *const *)b;
	int order;

	order = strcmp(x->lane->view.layer->text, y->lane->view.layer->text);
	return order ?: WT_COMPARE(x->lane->view.track->index, y->lane->view.track->index);
}

static int fill_counter(const struct wt_report *report, struct json_object *row, const void *item)
{
	const struct wt_counter_tally *counter = item;
	double mean = (double)counter->sum / (double)counter->samples;
	int err = wt_json_add_text(row, "name", counter->lane->view.layer->desc.name);

	err = err ?: add_track(row, counter->lane->view.track);
	err = err ?: add_count(row, "samples", counter->samples);
	err = err ?: wt_json_add_int(row, "min", counter->min);
	err = err ?: wt_json_add(row, "mean", json_object_new_double(mean));
	err = err ?: wt_json_add_int(row, "max", counter->max);
	return err ?: wt_json_add_int(row, "last", counter->last);
}

static bool has_lane(const struct wt_report *report, const void *item)
{
	return ((const struct wt_instance *)item)->lane;
}

/* By track, and there from the outermost state to the innermost. */
static int by_place(const void *a, const void *b, void *report)
{
	const struct wt_instance *x = *(void *const *)a, *y = *(void *const *)b;
	const struct wt_track *u = x->lane->view.track, *v = y->lane->view.track;
	int order;

	if (u != v) {
		order = WT_COMPARE(u->group->desc.rank, v->group->desc.rank);
		return order ?: WT_COMPARE(u->index, v->index);
	}
	return WT_COMPARE(x->interval.start, y->interval.start) ?: WT_COMPARE(y, x);
}

static int fill_instance(const struct wt_report *report, struct json_object *row, const void *item)
{
	const struct wt_instance *instance = item;
	const struct wt_state *state = instance->interval.state;
	int err = add_state(row, state) ?: add_track(row, instance->lane->view.track);

	err = err ?: add_start(report, row, instance->interval.start);
	err = err ?: add_count(row, "duration_ns", instance->duration_ns);
	if (!err && state == state->layer->number)
		err = wt_json_add_int(row, "value", instance->interval.value);
	return err;
}

static int by_start(const void *a, const void *b, void *report)
{
	const struct wt_gap *x = *(void *const *)a, *y = *(void *const *)b;

	return WT_COMPARE(x->start, y->start) ?: WT_COMPARE(x, y);
}

static int fill_gap(const struct wt_report *report, struct json_object *row, const void *item)
{
	const struct wt_gap *gap = item;
	int err = add_track(row, gap->track);

	err = err ?: wt_json_add_text(row, "cause", wt_break_name(gap->what.cause));
	err = err ?: add_start(report, row, gap->start);
	err = err ?: add_count(row, "duration_ns", wt_elapsed(gap->start, gap->end));
	return err ?: add_count(row, "lost", gap->what.lost);
}

#define POINTERS(array) (array).items, (array).count, 0
#define STRUCTS(array)	(array).items, (array).count, sizeof(*(array).items)

int wt_report_add_tables(struct wt_report *report, struct json_object *object)
{
	const struct wt_tally *tally = &report->tally;
	const struct {
		struct table table;
		const void *items;
		size_t count, size;
	} tables[] = {
		{ { "states", WT_BRIEF_ROWS, is_decoded, by_total, fill_state },
		  POINTERS(tally->states) },
		{ { "unfinished", 10, NULL, by_place, fill_instance }, STRUCTS(tally->unfinished) },
		{ { "gaps", 5, NULL, by_start, fill_gap }, STRUCTS(report->input->gaps) },
		{ { "ranks", 8, is_shown, by_rank, fill_rank }, POINTERS(tally->ranks) },
		{ { "imbalance", 5, is_uneven, by_excess, fill_imbalance },
		  POINTERS(tally->states) },
		{ { "tracks", 8, is_shown_track, by_busy, fill_track }, POINTERS(tally->tracks) },
		{ { "running_threads", 5, is_thread, by_total, fill_thread },
		  POINTERS(tally->states) },
		{ { "counters", 8, NULL, by_counter, fill_counter }, POINTERS(tally->counters) },
		{ { "longest", WT_LONGEST_MAX, has_lane, NULL, fill_instance },
		  tally->longest,
		  report->is_cut ? 5 : WT_LONGEST_MAX,
		  sizeof(*tally->longest) },
	};
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(tables); i++)
		err = add_table(report, object, &tables[i].table, tables[i].items, tables[i].count,
				tables[i].size);
	return err;
}
