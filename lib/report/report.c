// SPDX-License-Identifier: MIT
/* Puts the report together: a summary, the tables, and what the formats add. */
#include "report/tables.h"
#include "util/error.h"

static int add_messages(struct wavetap_input *input, struct json_object *object, const char *key,
			const char *(*message)(const struct wavetap_input *input, size_t index))
{
	struct json_object *list = wt_json_add_list(object, key);
	const char *text;
	int err = list ? 0 : -ENOMEM;

	for (size_t i = 0; !err && (text = message(input, i)); i++)
		err = wt_json_add_text(list, NULL, text);
	return err;
}

static int add_summary(struct wt_report *report, struct json_object *object)
{
	struct wavetap_input *input = report->input;
	const struct {
		const char *key;
		uint64_t value;
		bool is_brief_if_zero;
	} numbers[] = {
		{ "duration_ns", wt_elapsed(input->origin, input->end), true },
		{ "records", input->records, true },
		{ "lost", input->lost, true },
		{ "gap_count", input->gap_count },
		{ "unfinished_count", report->tally.unfinished_count },
		{ "stall_count", input->stall_count },
		{ "stalled_on_recorder_ns", input->stalled_ns },
	};
	int err = wt_json_add_text(object, "input", input->path);

	for (size_t i = 0; !err && i < ARRAY_SIZE(numbers); i++)
		if (numbers[i].value || numbers[i].is_brief_if_zero || !report->is_brief)
			err = wt_json_add_int(object, numbers[i].key,
					      MIN(numbers[i].value, INT64_MAX));
	if (!err && (input->is_damaged || !report->is_brief))
		err = wt_json_add(object, "damaged", json_object_new_boolean(input->is_damaged));
	if (err || report->is_brief)
		return err;
	err = wt_json_add_int(object, "start_ns", input->origin);
	if (err)
		return err;
	return wt_json_add(object, "unix_time", json_object_new_boolean(input->is_unix_time));
}

static int cut_long_lists(struct json_object *object)
{
	int err = 0;

	json_object_object_foreach(object, key, list) {
		size_t rows = json_object_is_type(list, json_type_array) ?
				      json_object_array_length(list) :
				      0;

		(void)key;
		if (err || rows <= WT_BRIEF_ROWS + 1)
			continue;
		json_object_array_del_idx(list, WT_BRIEF_ROWS, rows - WT_BRIEF_ROWS);
		err = wt_report_add_cut(list, rows - WT_BRIEF_ROWS);
	}
	return err;
}

static int add_notes(struct wt_report *report, struct json_object *object)
{
	struct wavetap_input *input = report->input;
	int err;

	if (!input->records && !wavetap_input_note(input, 0))
		wt_input_note(input, "the trace holds no records");
	err = add_messages(input, object, "notes", wavetap_input_note);
	if (!err && !report->is_brief)
		err = add_messages(input, object, "problems", wavetap_input_problem);
	return err;
}

/* Members keep their places when they are set again, so these two are held from the start. */
static int fill(struct wt_report *report, struct json_object *object)
{
	int err = wt_json_add_text(object, "verdict", NULL) ?: add_summary(report, object);

	err = err ?: wt_json_add_text(object, "notes", NULL);
	err = err ?: wt_report_add_tables(report, object);
	wt_array_for_each(decoder, &report->input->decoders)
		if (!err && decoder->format->report)
			err = decoder->format->report(decoder->state, object);
	err = err ?: add_notes(report, object);
	if (!err && !json_object_object_get(object, "verdict"))
		json_object_object_del(object, "verdict");
	return err ?: report->is_cut ? cut_long_lists(object) : 0;
}

static int write_json(struct wt_report *report, char **json)
{
	struct json_object *object = json_object_new_object();
	int err = fill(report, object) ?: report->input->timeline->error;

	err = err ?: wt_json_to_text(object, json);
	json_object_put(object);
	return err;
}

int wavetap_report(struct wavetap_input *input, unsigned int flags, char **json)
{
	struct wt_report report = {
		.input = input,
		.is_brief = flags & WAVETAP_REPORT_BRIEF,
		.is_cut = flags == WAVETAP_REPORT_BRIEF,
	};
	int err;

	if (flags & ~(WAVETAP_REPORT_BRIEF | WAVETAP_REPORT_ALL_ROWS))
		return wt_fail(-EINVAL, "unknown report flags 0x%x", flags);
	err = wt_tally_init(&report.tally, input->timeline, &input->workers);
	err = err ?: wt_input_draw(input, &report.tally.output, NULL);
	err = err ?: wt_tally_finish(&report.tally);
	err = err ?: write_json(&report, json);
	wt_tally_free(&report.tally);
	return err;
}
