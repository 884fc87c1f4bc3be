// SPDX-License-Identifier: MIT
/* An output that adds one period up: the busiest states, what is in flight, and the waves. */
#include "monitor/private.h"
#include "util/error.h"
#include "util/json.h"

#define ROWS_MAX 10
/* Bounds what is carried over, if a provider begins intervals and never ends them. */
#define CARRIED_MAX 65536

/* What is worth a screen of all that formats add to a report, with the names that it has there. */
static const struct {
	const char *from, *to;
} highlights[] = {
	{ "verdict", "verdict" },
	{ "occupancy", "occupancy" },
	{ "pc_histogram", "hottest_pcs" },
};

/* One state on one track. */
struct row {
	struct wt_state *state;
	struct wt_track *track;
	uint64_t ended, busy_ns;
	uint64_t in_flight, oldest_ns;
};

struct activity {
	struct wt_output output;
	struct wt_period *period;
	struct wt_map by_key;
	WT_ARRAY(struct row *) rows;
};

static struct row *find_row(struct activity *activity, struct wt_state *state,
			    struct wt_track *track)
{
	const void *key[] = { state, track };
	struct row *row = wt_map_get(&activity->by_key, key, sizeof(key));

	if (row)
		return row;
	row = malloc(sizeof(*row));
	if (!row || wt_map_put(&activity->by_key, key, sizeof(key), row)) {
		free(row);
		return NULL;
	}
	*row = (struct row){ .state = state, .track = track };
	return wt_array_add(&activity->rows, row) ? NULL : row;
}

static void begin_interval(struct wt_output *output, struct wt_lane *lane,
			   const struct wt_details *details)
{
	struct wt_period *period = container_of(output, struct activity, output)->period;

	period->has_begun = true;
	period->begun = lane->top->start;
}

static int keep_open(struct wt_period *period, int64_t start)
{
	const struct wavetap_record *moved = wt_map_get(&period->moved, &start, sizeof(start));
	int err;

	if (period->open.count >= CARRIED_MAX)
		return 0;
	err = wt_map_put(&period->open, &start, sizeof(start), period);
	return err || !moved ? err : wt_map_put(&period->open, &moved->time, sizeof(start), period);
}

static void end_interval(struct wt_output *output, struct wt_lane *lane, int64_t time,
			 enum wt_ending ending, uint64_t calls, const struct wt_details *details)
{
	struct activity *activity = container_of(output, struct activity, output);
	const struct wt_interval *interval = lane->top;
	struct row *row;

	if (lane->view.layer->desc.flags & WT_LAYER_BACKDROP)
		return;
	row = find_row(activity, interval->state, lane->view.track);
	if (!row) {
		output->error = wt_no_memory();
		return;
	}
	row->busy_ns += (uint64_t)MAX(time - MAX(interval->start, activity->period->from), 0);
	row->ended += ending == WT_ENDED ? calls : 0;
	if (ending != WT_UNFINISHED || time < activity->period->until)
		return;
	row->in_flight++;
	row->oldest_ns = MAX(row->oldest_ns, (uint64_t)(time - interval->start));
	if (keep_open(activity->period, interval->start))
		output->error = -ENOMEM;
}

static int by_busy_time(const void *a, const void *b)
{
	const struct row *first = *(struct row *const *)a, *second = *(struct row *const *)b;

	return (first->busy_ns < second->busy_ns) - (first->busy_ns > second->busy_ns);
}

static int by_age(const void *a, const void *b)
{
	const struct row *first = *(struct row *const *)a, *second = *(struct row *const *)b;

	return (first->oldest_ns < second->oldest_ns) - (first->oldest_ns > second->oldest_ns);
}

static int add_row(struct json_object *list, const struct row *row, uint64_t count, const char *key,
		   uint64_t ns)
{
	struct json_object *object = wt_json_add_object(list, NULL);
	int err = wt_json_add_text(object, "name", row->state->name);

	err = err ?: wt_json_add_int(object, "count", (int64_t)count);
	err = err ?: wt_json_add_int(object, key, (int64_t)ns);
	return err ?: wt_json_add_text(object, "track", wt_track_label(row->track));
}

static int add_tables(struct activity *activity, struct json_object *report)
{
	struct json_object *busiest = wt_json_add_list(report, "busiest");
	struct json_object *in_flight = wt_json_add_list(report, "in_flight");
	size_t count = MIN(activity->rows.count, ROWS_MAX);
	struct row **rows = activity->rows.items;
	int err = 0;

	if (!count)
		return 0;
	qsort(rows, activity->rows.count, sizeof(*rows), by_busy_time);
	for (size_t i = 0; !err && i < count; i++)
		err = add_row(busiest, rows[i], rows[i]->ended, "busy_ns", rows[i]->busy_ns);
	qsort(rows, activity->rows.count, sizeof(*rows), by_age);
	for (size_t i = 0; !err && i < count && rows[i]->in_flight; i++)
		err = add_row(in_flight, rows[i], rows[i]->in_flight, "oldest_ns",
			      rows[i]->oldest_ns);
	return err;
}

static int add_highlight(struct json_object *report, const char *key, struct json_object *value)
{
	if (json_object_is_type(value, json_type_array) &&
	    json_object_array_length(value) > ROWS_MAX)
		json_object_array_del_idx(value, ROWS_MAX,
					  json_object_array_length(value) - ROWS_MAX);
	return value ? wt_json_add(report, key, json_object_get(value)) : 0;
}

static int add_highlights(struct wavetap_input *input, struct json_object *report)
{
	struct json_object *all = json_object_new_object();
	int err = all ? 0 : wt_no_memory();

	wt_array_for_each(decoder, &input->decoders)
		if (!err && decoder->format->report)
			err = decoder->format->report(decoder->state, all);
	for (size_t i = 0; !err && i < ARRAY_SIZE(highlights); i++)
		err = add_highlight(report, highlights[i].to,
				    json_object_object_get(all, highlights[i].from));
	json_object_put(all);
	return err;
}

int wt_report_activity(struct wavetap_input *input, struct wt_period *period,
		       struct json_object *report)
{
	struct activity activity = { { .begin = begin_interval, .end = end_interval }, period };
	int err = wt_input_draw(input, &activity.output, NULL);

	err = err ?: add_tables(&activity, report);
	err = err ?: add_highlights(input, report);
	wt_map_clear(&activity.by_key, free);
	wt_array_free(&activity.rows);
	return err;
}
