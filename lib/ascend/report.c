// SPDX-License-Identifier: MIT
/* What the NPUs add to `report`, and what is to be said of the input as a whole. */
#include <inttypes.h>

#include "ascend/decoder.h"
#include "util/error.h"
#include "util/json.h"

/* A few tasks may lack their host records, such as those launched during a pause. */
#define UNNAMED_BY_CHANCE 100

struct number {
	const char *key;
	uint64_t value;
};

static void explain_silence(const struct wt_npu *npu)
{
	const struct wt_npu_capture *capture = npu->capture;
	struct wavetap_input *input = npu->decoder->input;
	const char *cause = "no kernel ran: the workload did not open this NPU";

	if (npu->counts.launches) {
		wt_input_warn(input,
			      "NPU %u: profiling failed: the host launched %" PRIu64 " tasks, but "
			      "the task log was started and gave nothing; the runtime may not have "
			      "switched it on, or another profiler took its records",
			      npu->id, npu->counts.launches);
		return;
	}
	if (capture->is_folder)
		cause = "no kernel ran, or msprof's --task-time was off";
	else if (capture->has_failed)
		cause = "profiling failed inside the workload, as another note says";
	else if (npu->was_opened)
		cause = "no kernel ran: the workload opened this NPU, and launched nothing";
	else if (!capture->has_workload)
		cause = "no process that uses CANN ran under `wavetap record -- COMMAND`, and only "
			"the workload itself can switch the log on";
	wt_input_note(input, "NPU %u: the task log was started and gave nothing; %s", npu->id,
		      cause);
}

static void conclude(const struct wt_npu *npu)
{
	struct wavetap_input *input = npu->decoder->input;
	const struct wt_npu_counts *counts = &npu->counts;

	if (npu == npu->capture->host && counts->unknown)
		wt_input_warn(input, "%" PRIu64 " host records cannot be read", counts->unknown);
	if (npu->was_started[WT_NPU_STARS] && !npu->was_heard[WT_NPU_STARS])
		explain_silence(npu);
	else if (npu->was_started[WT_NPU_FIRMWARE] && !counts->records)
		wt_input_note(
			input, "NPU %u: the firmware channel was started and gave nothing; %s",
			npu->id,
			npu->capture->marks.count ?
				"markers were sent, so if they were for this NPU, profiling failed" :
				"no marker or HCCL call was made on it");
	if (!npu->channel && counts->launches)
		wt_input_note(input, "NPU %u was not recorded, but the host launched tasks on it",
			      npu->id);
	if (counts->unnamed && !counts->launches)
		wt_input_note(input, "NPU %u has no host records, so its tasks are named by type",
			      npu->id);
	else if (counts->unnamed_in_a_row >= UNNAMED_BY_CHANCE)
		wt_input_note(
			input,
			"NPU %u: the last %" PRIu64 " tasks have no host records, so they are "
			"named by type; a profiler that the workload started may have taken those",
			npu->id, counts->unnamed_in_a_row);
	if (counts->late)
		wt_input_note(input,
			      "NPU %u: %" PRIu64 " records came too late to be put in order; tasks "
			      "keep their durations, but may be drawn late",
			      npu->id, counts->late);
}

void wt_npu_conclude(struct wt_npu_decoder *decoder)
{
	wt_array_for_each(npu, &decoder->npus)
		conclude(*npu);
}

static int add_numbers(struct json_object *row, const struct number *numbers, size_t count)
{
	int err = 0;

	for (size_t i = 0; !err && i < count; i++)
		err = wt_json_add_int(row, numbers[i].key, MIN(numbers[i].value, INT64_MAX));
	return err;
}

static const char *device_name(const struct wt_npu *npu)
{
	return npu->channel ? npu->channel->desc.device : "host";
}

static int add_times(struct json_object *list, const struct wt_npu *npu)
{
	struct json_object *row = wt_json_add_object(list, NULL);
	int64_t compute = wt_npu_cover_total(&npu->compute);
	int64_t busy = MAX(wt_npu_cover_total(&npu->busy), compute);
	const struct number numbers[] = {
		{ "span_ns", npu->span_ns },
		{ "compute_ns", compute },
		{ "communication_ns", wt_npu_cover_total(&npu->communication) },
		{ "exposed_communication_ns", busy - compute },
		{ "idle_ns", MAX(npu->span_ns - busy, 0) },
	};
	int err = wt_json_add_text(row, "device", device_name(npu));

	if (npu->decoder->captures.count > 1)
		err = err ?: wt_json_add_text(row, "host", npu->channel->desc.host);
	err = err ?: wt_json_add_text(row, "chip", npu->chip->name);
	return err ?: add_numbers(row, numbers, ARRAY_SIZE(numbers));
}

static int add_counts(struct json_object *list, const struct wt_npu *npu)
{
	struct json_object *row = wt_json_add_object(list, NULL);
	const struct wt_npu_counts *counts = &npu->counts;
	const struct number numbers[] = {
		{ "records", counts->records },
		{ "tasks", counts->tasks },
		{ "unnamed", counts->unnamed },
		{ "unknown_records", counts->unknown },
		{ "unmatched_ends", counts->unmatched_ends },
		{ "sequence_jumps", counts->jumps },
	};
	int err;

	err = wt_json_add_text(row, "device", device_name(npu));
	return err ?: add_numbers(row, numbers, ARRAY_SIZE(numbers));
}

static int add_npus(const struct wt_npu_decoder *decoder, struct json_object *report,
		    const char *key, int (*add)(struct json_object *list, const struct wt_npu *npu))
{
	struct json_object *list = wt_json_add_list(report, key);
	int err = list ? 0 : -ENOMEM;

	wt_array_for_each(npu, &decoder->npus)
		if (!err && (*npu)->channel)
			err = add(list, *npu);
	return err;
}

struct row {
	const char *name;
	struct wt_npu_sums sums;
};

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (a->sums.total_ns != b->sums.total_ns)
		return a->sums.total_ns < b->sums.total_ns ? 1 : -1;
	return strcmp(a->name, b->name);
}

static int add_row(struct json_object *list, const struct row *sums)
{
	struct json_object *row = wt_json_add_object(list, NULL);
	const struct number numbers[] = {
		{ "count", sums->sums.count },
		{ "total_ns", sums->sums.total_ns },
		{ "mean_ns", sums->sums.total_ns / sums->sums.count },
		{ "max_ns", sums->sums.max_ns },
	};
	int err;

	err = wt_json_add_text(row, "name", sums->name);
	return err ?: add_numbers(row, numbers, ARRAY_SIZE(numbers));
}

static int add_by_name(const struct wt_npu_decoder *decoder, struct json_object *report,
		       const char *key, enum wt_npu_list which)
{
	struct json_object *list = wt_json_add_list(report, key);
	struct row *rows = calloc(decoder->names.count + 1, sizeof(*rows));
	const struct wt_npu_name *name;
	int err = list && rows ? 0 : wt_no_memory();
	size_t count = 0;

	for (size_t cursor = 0; !err && (name = wt_map_next(&decoder->names, &cursor));)
		if (name->sums[which].count)
			rows[count++] = (struct row){ name->text, name->sums[which] };
	if (count)
		qsort(rows, count, sizeof(*rows), compare_rows);
	for (size_t i = 0; !err && i < count; i++)
		err = add_row(list, &rows[i]);
	free(rows);
	return err;
}

/* The stuck ones first, and the longest of each kind. */
static int compare_unfinished(const void *left, const void *right)
{
	const struct wavetap_ascend_activity *a = left, *b = right;
	static const int ranks[] = {
		[WAVETAP_ASCEND_RUNNING] = 1, [WAVETAP_ASCEND_END_LOST] = 2, [WAVETAP_ASCEND_STUCK] = 0
	};

	if (a->status != b->status)
		return ranks[a->status] - ranks[b->status];
	return (a->duration_ns < b->duration_ns) - (a->duration_ns > b->duration_ns);
}

static int add_unfinished(struct wt_npu_decoder *decoder, struct json_object *report)
{
	struct json_object *list = wt_json_add_list(report, "tasks_without_an_end");
	int err = list ? 0 : -ENOMEM;

	if (decoder->unfinished.count)
		qsort(decoder->unfinished.items, decoder->unfinished.count,
		      sizeof(*decoder->unfinished.items), compare_unfinished);
	wt_array_for_each(entry, &decoder->unfinished) {
		const struct wavetap_ascend_activity *shown = &entry->shown;
		struct json_object *row = wt_json_add_object(list, NULL);

		err = err ?: wt_json_add_text(row, "device", device_name(entry->npu));
		err = err ?: wt_json_add_int(row, "stream", (int32_t)shown->stream);
		err = err ?: wt_json_add_int(row, "task", shown->task);
		err = err ?: wt_json_add_text(row, "name", shown->name);
		err = err ?: wt_json_add_int(row, "open_ns", shown->duration_ns);
		if (!err)
			err = wt_json_add_text(row, "status",
					       wavetap_ascend_status_text(shown->status));
	}
	return err;
}

int wt_npu_report(void *context, struct json_object *report)
{
	struct wt_npu_decoder *decoder = context;
	int err = add_npus(decoder, report, "npus", add_times);

	err = err ?: add_by_name(decoder, report, "kernels", WT_NPU_KERNELS);
	err = err ?: add_by_name(decoder, report, "waits", WT_NPU_WAITS);
	err = err ?: add_by_name(decoder, report, "communications", WT_NPU_COMMUNICATIONS);
	err = err ?: add_unfinished(decoder, report);
	return err ?: add_npus(decoder, report, "npu_records", add_counts);
}
