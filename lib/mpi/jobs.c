// SPDX-License-Identifier: MIT
/* One input may hold several jobs: a script's, or two runs into one folder. */
#include "mpi/decoder.h"
#include "timeline/objects.h"
#include "util/error.h"
#include "util/ranges.h"

/* In all jobs together, besides those that are there. Each costs memory, whoever claims it. */
#define ABSENT_RANKS_MAX (1 << 20)
#define RANGES_MAX	 32

static int32_t number_of(const struct wt_channel *channel, const char *key)
{
	const char *text = wt_channel_property(channel, key) ?: "";
	char *end;
	long number = strtol(text, &end, 10);

	return end == text || *end || number < 0 || number > INT32_MAX ? -1 : (int32_t)number;
}

static int by_start(const void *a, const void *b)
{
	const struct wt_mpi_rank *x = *(void *const *)a, *y = *(void *const *)b;

	return WT_COMPARE(x->start, y->start) ?:
		       WT_COMPARE(x->channel->desc.pid, y->channel->desc.pid);
}

/* The latest job that has a place for it, or NULL. */
static struct wt_mpi_job *job_for(const struct wt_mpi_decoder *decoder,
				  const struct wt_mpi_rank *rank, const char *id)
{
	for (size_t i = decoder->jobs.count; i--;) {
		struct wt_mpi_job *job = decoder->jobs.items[i];

		if (job->size == rank->size && !job->ranks[rank->number] && !strcmp(job->id, id))
			return job;
	}
	return NULL;
}

static struct wt_mpi_job *add_job(struct wt_mpi_decoder *decoder, int32_t size, const char *id)
{
	struct wt_mpi_job *job = wt_array_add_new(&decoder->jobs);

	if (!job)
		return NULL;
	job->id = id;
	job->size = size;
	job->ranks = calloc(size, sizeof(*job->ranks));
	return job->ranks ? job : NULL;
}

/* *@room is for the places of jobs that are yet to come. */
static int join_job(struct wt_mpi_decoder *decoder, struct wt_mpi_rank *rank, size_t *room)
{
	const char *id = wt_channel_property(rank->channel, "job") ?: "";

	rank->job = job_for(decoder, rank, id);
	if (!rank->job && (size_t)rank->size > *room) {
		wt_input_damage(
			decoder->input,
			"%s: rank %d of %d is matched with no other: over %d ranks are missing",
			wt_input_path(decoder->input), rank->number, rank->size, ABSENT_RANKS_MAX);
		return 0;
	}
	*room -= rank->job ? 0 : (size_t)rank->size;
	rank->job = rank->job ?: add_job(decoder, rank->size, id);
	if (!rank->job)
		return wt_no_memory();
	rank->job->ranks[rank->number] = rank;
	rank->job->present++;
	return 0;
}

static int tell_of_missing(struct wt_mpi_decoder *decoder, const struct wt_mpi_job *job)
{
	int32_t *missing = calloc(job->size - job->present, sizeof(*missing));
	char text[1024] = "";
	FILE *out = missing ? fmemopen(text, sizeof(text) - 1, "w") : NULL;
	size_t count = 0;

	if (!out) {
		free(missing);
		return wt_no_memory();
	}
	for (int32_t number = 0; number < job->size; number++)
		if (!job->ranks[number])
			missing[count++] = number;
	wt_print_ranks(out, missing, count, RANGES_MAX);
	fclose(out);
	free(missing);
	wt_input_damage(decoder->input,
			"%s has no trace of %s of %d: a file is missing, or no recorder was there",
			wt_input_path(decoder->input), text, job->size);
	return 0;
}

/*
 * Ranks begin in no order, but neighbours talk most. If all but the very first
 * are due at once, `report` takes them in the order of their files, and few
 * messages have to wait for their other half.
 */
static void start_together(const struct wt_mpi_job *job)
{
	int64_t first = INT64_MAX;

	for (int32_t number = 0; number < job->size; number++)
		if (job->ranks[number])
			first = MIN(first, job->ranks[number]->start);
	for (int32_t number = 0; number < job->size; number++) {
		const struct wt_mpi_rank *rank = job->ranks[number];

		if (rank && rank->threads.count == 1 && rank->start > first)
			rank->threads.items[0]->stream->start = first + 1;
	}
}

int wt_mpi_find_jobs(struct wt_mpi_decoder *decoder)
{
	size_t room = decoder->ranks.count + ABSENT_RANKS_MAX;
	int err = 0;

	qsort(decoder->ranks.items, decoder->ranks.count, sizeof(*decoder->ranks.items), by_start);
	wt_array_for_each(at, &decoder->ranks) {
		struct wt_mpi_rank *rank = *at;

		rank->number = number_of(rank->channel, "rank");
		rank->size = number_of(rank->channel, "ranks");
		if (rank->number >= 0 && rank->number < rank->size &&
		    join_job(decoder, rank, &room))
			return -ENOMEM;
	}
	wt_array_for_each(job, &decoder->jobs) {
		start_together(*job);
		if (!err && (*job)->present < (*job)->size)
			err = tell_of_missing(decoder, *job);
	}
	if (decoder->jobs.count > 1)
		wt_input_note(decoder->input,
			      "the trace holds %zu MPI jobs, whose ranks share numbers",
			      decoder->jobs.count);
	return err;
}
