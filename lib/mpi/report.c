// SPDX-License-Identifier: MIT
/* What `report` says of messages, and of who has waited for whom. */
#include "mpi/blocked.h"
#include "timeline/objects.h"
#include "util/error.h"
#include "util/json.h"

#define TRAFFIC_ROWS_MAX 65536

static int add_count(struct json_object *row, const char *key, uint64_t count)
{
	return wt_json_add_int(row, key, (int64_t)MIN(count, INT64_MAX));
}

struct json_object *wt_mpi_add_row(const struct wt_mpi_decoder *decoder, struct json_object *list,
				   const struct wt_mpi_job *job)
{
	struct json_object *row = wt_json_add_object(list, NULL);
	size_t index = 0;

	while (decoder->jobs.items[index] != job)
		index++;
	return decoder->jobs.count > 1 && add_count(row, "job", index + 1) ? NULL : row;
}

static int by_bytes(const void *a, const void *b)
{
	const struct wt_mpi_traffic *x = *(void *const *)a, *y = *(void *const *)b;

	if (x->bytes != y->bytes)
		return WT_COMPARE(y->bytes, x->bytes);
	return WT_COMPARE(x->from, y->from) ?: WT_COMPARE(x->to, y->to);
}

static int fill_traffic(struct json_object *row, const struct wt_mpi_traffic *traffic)
{
	int err = wt_json_add_int(row, "from", traffic->from);

	err = err ?: wt_json_add_int(row, "to", traffic->to);
	err = err ?: add_count(row, "messages", traffic->messages);
	return err ?: add_count(row, "bytes", traffic->bytes);
}

static int add_traffic(const struct wt_mpi_decoder *decoder, struct wt_mpi_job *job,
		       struct json_object *list)
{
	struct wt_mpi_traffic **rows = calloc(job->traffic.count + 1, sizeof(*rows));
	size_t count = 0, cursor = 0;
	int err = 0;

	if (!rows)
		return wt_no_memory();
	while ((rows[count] = wt_map_next(&job->traffic, &cursor)))
		count += rows[count]->messages > 0;
	qsort(rows, count, sizeof(*rows), by_bytes);
	for (size_t i = 0; !err && i < MIN(count, TRAFFIC_ROWS_MAX); i++)
		err = fill_traffic(wt_mpi_add_row(decoder, list, job), rows[i]);
	if (count > TRAFFIC_ROWS_MAX)
		wt_input_note(decoder->input,
			      "the traffic is that of the busiest %d of %zu pairs of ranks",
			      TRAFFIC_ROWS_MAX, count);
	free(rows);
	return err;
}

static uint64_t delay_of(const struct wt_mpi_rank *rank)
{
	return rank->delay_in_messages + rank->delay_in_collectives;
}

static int by_delay(const void *a, const void *b)
{
	const struct wt_mpi_rank *x = *(void *const *)a, *y = *(void *const *)b;

	return WT_COMPARE(delay_of(y), delay_of(x)) ?: WT_COMPARE(x->number, y->number);
}

static int add_waited_for(struct wt_mpi_decoder *decoder, struct json_object *list)
{
	int err = list ? 0 : -ENOMEM;

	qsort(decoder->ranks.items, decoder->ranks.count, sizeof(*decoder->ranks.items), by_delay);
	wt_array_for_each(at, &decoder->ranks) {
		const struct wt_mpi_rank *rank = *at;
		struct json_object *row;

		if (err || !delay_of(rank))
			break;
		row = wt_mpi_add_row(decoder, list, rank->job);
		err = wt_json_add_int(row, "rank", rank->number);
		err = err ?: add_count(row, "total_ns", delay_of(rank));
		err = err ?: add_count(row, "in_messages_ns", rank->delay_in_messages);
		err = err ?: add_count(row, "in_collectives_ns", rank->delay_in_collectives);
	}
	return err;
}

static int add_messages(const struct wt_mpi_decoder *decoder, struct json_object *object)
{
	int err = add_count(object, "matched", decoder->matched);

	err = err ?: add_count(object, "unmatched_sends", decoder->unmatched_sends);
	err = err ?: add_count(object, "unmatched_receives", decoder->unmatched_receives);
	err = err ?: add_count(object, "received_before_sent", decoder->early);
	return err ?: add_count(object, "by_at_most_ns", decoder->earliest_ns);
}

int wt_mpi_report(struct wt_mpi_decoder *decoder, struct json_object *report)
{
	struct json_object *blocked, *traffic;
	int err = 0;

	if (!decoder->jobs.count)
		return 0;
	wt_array_for_each(rank, &decoder->ranks)
		wt_mpi_messages_finish(*rank);
	blocked = wt_json_add_list(report, "blocked");
	wt_array_for_each(job, &decoder->jobs) {
		wt_mpi_collectives_finish(*job);
		err = err ?: wt_mpi_explain(decoder, *job, blocked, report);
	}
	err = err ?: add_waited_for(decoder, wt_json_add_list(report, "waited_for"));
	traffic = wt_json_add_list(report, "traffic");
	wt_array_for_each(job, &decoder->jobs)
		err = err ?: add_traffic(decoder, *job, traffic);
	err = err ?: add_messages(decoder, wt_json_add_object(report, "messages"));
	return err ?: wt_mpi_report_hosts(decoder, report);
}
