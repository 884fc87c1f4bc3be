// SPDX-License-Identifier: MIT
/* How well the hosts' clocks agree. */
#include "mpi/decoder.h"
#include "trace/alignment.h"
#include "util/error.h"
#include "util/json.h"

#define ERROR_MAX_NS (3600 * NS_PER_S)

static const char *host_of(const struct wt_mpi_rank *rank)
{
	return rank->channel->desc.host ?: "";
}

/* Two hosts may be wrong in opposite directions. */
int64_t wt_mpi_clock_error(const struct wt_mpi_decoder *decoder)
{
	const char *worst_host = "";
	int64_t worst = 0, second = 0;

	wt_array_for_each(rank, &decoder->ranks) {
		struct wt_alignment alignment;
		int64_t error;

		if (!wt_alignment_read((*rank)->channel, &alignment))
			continue;
		error = MIN(alignment.error, ERROR_MAX_NS);
		if (strcmp(host_of(*rank), worst_host) != 0)
			second = MAX(second, MIN(worst, error));
		if (error > worst)
			worst_host = host_of(*rank);
		worst = MAX(worst, error);
	}
	return worst + second;
}

/* From the worst to the best. */
enum method { UNIX_TIME, START_ONLY, START_AND_END };

static const struct {
	const char *name, *quality;
} methods[] = {
	[UNIX_TIME] = { "Unix time", "by Unix time, so only as well as the hosts' clocks agree" },
	[START_ONLY] = { "start",
			 "measured at the job's start alone; drift since then adds to the error" },
	[START_AND_END] = { "start and end", "measured at the job's start and end" },
};

/* How much faster than the job's the host's clock runs. */
static int64_t drift_ppb(const struct wt_drift *drift)
{
	return (int64_t)((__int128)-drift->slope * NS_PER_S /
			 ((INT64_C(1) << WT_SLOPE_SHIFT) + drift->slope));
}

static int add_host(const struct wt_mpi_rank *rank, struct json_object *row, enum method *worst)
{
	struct wt_alignment alignment;
	enum method method = UNIX_TIME;
	int err = wt_json_add_text(row, "host", host_of(rank));

	if (wt_alignment_read(rank->channel, &alignment))
		method = alignment.drift.until ? START_AND_END : START_ONLY;
	*worst = MIN(*worst, method);
	err = err ?: wt_json_add_text(row, "aligned_by", methods[method].name);
	if (err || method == UNIX_TIME)
		return err;
	err = wt_json_add_int(row, "offset_ns", alignment.unix_lead);
	err = err ?: wt_json_add_int(row, "error_ns", alignment.error);
	if (err || method == START_ONLY)
		return err;
	return wt_json_add_int(row, "drift_ppb", drift_ppb(&alignment.drift));
}

static int add_hosts(const struct wt_mpi_decoder *decoder, const struct wt_mpi_job *job,
		     struct json_object *list, enum method *worst)
{
	struct wt_map seen = { 0 };
	WT_ARRAY(const struct wt_mpi_rank *) firsts = { 0 };
	int err = 0;

	for (int32_t number = 0; !err && number < job->size; number++) {
		struct wt_mpi_rank *rank = job->ranks[number];

		if (!rank || wt_map_get(&seen, host_of(rank), strlen(host_of(rank))))
			continue;
		err = wt_map_put(&seen, host_of(rank), strlen(host_of(rank)), rank);
		err = err ?: wt_array_add(&firsts, rank);
	}
	for (size_t i = 0; !err && firsts.count > 1 && i < firsts.count; i++)
		err = add_host(firsts.items[i], wt_mpi_add_row(decoder, list, job), worst);
	wt_map_clear(&seen, NULL);
	wt_array_free(&firsts);
	return err;
}

int wt_mpi_report_hosts(const struct wt_mpi_decoder *decoder, struct json_object *report)
{
	struct json_object *list = wt_json_add_list(report, "clocks");
	enum method worst = START_AND_END;
	int err = list ? 0 : -ENOMEM;

	wt_array_for_each(job, &decoder->jobs)
		err = err ?: add_hosts(decoder, *job, list, &worst);
	if (err || !json_object_array_length(list))
		return err;
	err = wt_json_add_text(report, "alignment", methods[worst].quality);
	if (err || worst == UNIX_TIME)
		return err ?: wt_json_add_text(report, "alignment_error_ns", NULL);
	return wt_json_add_int(report, "alignment_error_ns", decoder->clock_error);
}
