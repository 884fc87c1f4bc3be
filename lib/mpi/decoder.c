// SPDX-License-Identifier: MIT
/* The format of the MPI shim: the declared decoder, with each record also followed across ranks. */
#include "mpi/decoder.h"

#include <inttypes.h>

#include "declared/private.h"
#include "systems.h"
#include "util/error.h"

#define LABELS_MAX 4096

static struct wt_mpi_rank *rank_of(const struct wt_channel *channel)
{
	return ((struct wt_declared_channel *)channel->state)->wrapper;
}

static struct wt_mpi_thread *thread_of(const struct wt_stream *stream)
{
	return ((struct wt_declared_stream *)stream->state)->wrapper;
}

static int open_decoder(struct wavetap_input *input, struct wt_timeline *timeline, void **result)
{
	struct wt_mpi_decoder *decoder = calloc(1, sizeof(*decoder));

	if (!decoder || wt_declared_format.open(input, timeline, &decoder->declared)) {
		free(decoder);
		return wt_no_memory();
	}
	decoder->input = input;
	decoder->timeline = timeline;
	decoder->skips_sums = wt_input_skips_report(input);
	*result = decoder;
	return 0;
}

static void free_rank(struct wt_mpi_rank *rank)
{
	wt_array_for_each(thread, &rank->threads)
		free(*thread);
	wt_array_free(&rank->threads);
	wt_map_clear(&rank->inbox, wt_mpi_queue_free);
	wt_map_clear(&rank->requests, free);
	for (size_t i = 0; i < WT_MPI_NEARBY; i++)
		free(rank->nearby[i]);
	wt_map_clear(&rank->patterns, NULL);
	wt_map_clear(&rank->persistent, NULL);
	wt_map_clear(&rank->comms, free);
	free(rank);
}

static void close_decoder(void *context)
{
	struct wt_mpi_decoder *decoder = context;

	wt_mpi_relay_free(decoder->relay);
	wt_declared_format.close(decoder->declared);
	wt_array_for_each(job, &decoder->jobs) {
		wt_mpi_collectives_finish(*job);
		wt_map_clear(&(*job)->traffic, free);
		free((*job)->ranks);
		free(*job);
	}
	wt_array_for_each(rank, &decoder->ranks)
		free_rank(*rank);
	wt_array_for_each(request, &decoder->spare_requests)
		free(*request);
	for (size_t i = 0; i < WT_MPI_SPARE_LINES; i++)
		free(decoder->spare_lines[i].items);
	wt_array_free(&decoder->spare_requests);
	wt_array_free(&decoder->jobs);
	wt_array_free(&decoder->ranks);
	wt_array_free(&decoder->meanings);
	free(decoder);
}

static int add_channel(struct wt_channel *channel)
{
	struct wt_mpi_decoder *decoder = channel->decoder;
	struct wt_mpi_rank *rank = wt_array_add_new(&decoder->ranks);
	int err;

	if (!rank)
		return wt_no_memory();
	rank->decoder = decoder;
	rank->channel = channel;
	rank->start = INT64_MAX;
	TAILQ_INIT(&rank->posted);
	err = wt_declared_add_channel(decoder->declared, channel);
	if (!err)
		((struct wt_declared_channel *)channel->state)->wrapper = rank;
	return err;
}

/* All ranks have one shim, and so one numbering of the calls. */
static int learn(struct wt_mpi_decoder *decoder, const void *data, size_t size)
{
	struct wavetap_declaration declaration = { 0 };
	struct wt_mpi_meaning *meaning;
	uint32_t label;

	memcpy(&declaration, data, MIN(size, sizeof(declaration)));
	declaration.name[sizeof(declaration.name) - 1] = '\0';
	label = declaration.type >> 2;
	if (label >= LABELS_MAX)
		return 0;
	while (decoder->meanings.count <= label)
		if (wt_array_add(&decoder->meanings, (struct wt_mpi_meaning){ 0 }))
			return -ENOMEM;
	meaning = &decoder->meanings.items[label];
	decoder->has_cancels |= !strcmp(declaration.name, "MPI_Cancel");
	if (!meaning->name)
		wt_mpi_find_meaning(declaration.name, meaning);
	else if (strcmp(meaning->name, declaration.name) != 0)
		wt_input_note(decoder->input, "different releases of wavetap have recorded the "
					      "ranks, so their messages may be matched wrongly");
	return 0;
}

static int define(struct wt_channel *channel, uint32_t type, const void *data, size_t size)
{
	int err = wt_declared_define(channel, type, data, size);

	if (err || channel->twin || type != WAVETAP_DEFINE_RECORD)
		return err;
	return learn(channel->decoder, data, size);
}

static int add_stream(struct wt_stream *stream)
{
	struct wt_mpi_rank *rank = rank_of(stream->channel);
	struct wt_mpi_thread *thread = wt_array_add_new(&rank->threads);
	int err;

	if (!thread)
		return wt_no_memory();
	thread->rank = rank;
	thread->stream = stream;
	rank->start = MIN(rank->start, stream->start);
	err = wt_declared_format.add_stream(stream);
	if (!err)
		((struct wt_declared_stream *)stream->state)->wrapper = thread;
	return err;
}

static int start(void *context)
{
	struct wt_mpi_decoder *decoder = context;

	decoder->clock_error = wt_mpi_clock_error(decoder);
	return wt_mpi_find_jobs(decoder);
}

/* Each arrow comes just before the record that it touches is drawn. Returns how many were. */
static ptrdiff_t draw_with_arrows(struct wt_stream *stream, const struct wt_record *records,
				  size_t count, bool are_due)
{
	const struct wt_declared_stream *drawn = stream->state;
	struct wt_mpi_thread *thread = drawn->wrapper;
	size_t done = 0;

	while (done < count && (are_due || !wt_mpi_must_wait(thread, records + done))) {
		size_t run = wt_mpi_count_to_arrow(stream->channel->decoder, records + done,
						   count - done);
		int err = wt_mpi_follow(thread, records + done, run, drawn->stack);

		err = err ?: wt_declared_decode(stream, records + done, run);
		if (err)
			return err;
		done += run;
	}
	return (ptrdiff_t)done;
}

static int decode(struct wt_stream *stream, const struct wt_record *records, size_t count)
{
	const struct wt_mpi_decoder *decoder = stream->channel->decoder;
	struct wt_mpi_thread *thread = thread_of(stream);
	ptrdiff_t result;

	if (!thread->rank->job || decoder->purpose == FOLLOW_FOR_NOTHING)
		return wt_declared_decode(stream, records, count);
	if (decoder->purpose != FOLLOW_FOR_SUMS) {
		result = draw_with_arrows(stream, records, count, true);
		return (int)MIN(result, 0);
	}
	result = decoder->relay ? wt_mpi_relay_add(decoder->relay, thread, records, count) :
				  wt_mpi_follow(thread, records, count, NULL);
	return (int)result ?: wt_declared_decode(stream, records, count);
}

static WT_COLD void choose_purpose(struct wt_mpi_decoder *decoder)
{
	if (wt_timeline_takes_arrows(decoder->timeline)) {
		decoder->purpose = FOLLOW_FOR_ARROWS;
	} else if (decoder->skips_sums) {
		decoder->purpose = FOLLOW_FOR_NOTHING;
	} else {
		decoder->purpose = FOLLOW_FOR_SUMS;
		decoder->relay = wt_mpi_relay_new(wt_input_workers(decoder->input));
	}
}

static ptrdiff_t decode_ahead(struct wt_stream *stream, const struct wt_record *records,
			      size_t count)
{
	struct wt_mpi_decoder *decoder = stream->channel->decoder;
	const struct wt_mpi_rank *rank = thread_of(stream)->rank;

	if (decoder->purpose == FOLLOW_IN_TIME)
		choose_purpose(decoder);
	/* The threads of one rank share its requests, and so must stay in order. */
	if (rank->threads.count > 1 && decoder->purpose != FOLLOW_FOR_NOTHING)
		return 0;
	if (rank->job && decoder->purpose == FOLLOW_FOR_ARROWS)
		return draw_with_arrows(stream, records, count, false);
	return decode(stream, records, count) ?: (ptrdiff_t)count;
}

static void describe(struct wt_stream *stream, const struct wt_record *record,
		     struct wt_description *description)
{
	wt_declared_format.describe(stream, record, description);
}

static void gap(struct wt_stream *stream, int64_t time, const struct wt_break *what)
{
	struct wt_mpi_decoder *decoder = stream->channel->decoder;

	if (wt_mpi_relay_drain(decoder->relay))
		decoder->error = -ENOMEM;
	wt_mpi_lose_sight(thread_of(stream));
	wt_declared_gap(stream, time, what);
}

static void end_stream(struct wt_stream *stream, int64_t time)
{
	thread_of(stream)->end = time;
	wt_declared_end_stream(stream, time);
}

static int finish(void *context, int64_t time)
{
	struct wt_mpi_decoder *decoder = context;

	if (wt_mpi_relay_drain(decoder->relay) || decoder->error)
		return wt_no_memory();
	if (decoder->guessed)
		wt_input_warn(decoder->input,
			      "%s: %" PRIu64
			      " receives completed before more than %d earlier requests, "
			      "and may be paired with another message of the same sender and tag",
			      wt_input_path(decoder->input), decoder->guessed, WT_MPI_EARLIER_MAX);
	return 0;
}

static int report(void *decoder, struct json_object *object)
{
	return wt_mpi_report(decoder, object);
}

static const struct wt_format format = {
	.name = WT_MPI_FORMAT,
	.only_warns = true,
	.open = open_decoder,
	.close = close_decoder,
	.add_channel = add_channel,
	.define = define,
	.add_stream = add_stream,
	.start = start,
	.decode = decode,
	.decode_ahead = decode_ahead,
	.describe = describe,
	.gap = gap,
	.end_stream = end_stream,
	.finish = finish,
	.report = report,
};

const struct wt_system wt_mpi_system = {
	.formats = (const struct wt_format *const[]){ &format, NULL },
	.shim = "libwavetap-mpi.so",
	.shim_kinds = WT_MPI_KIND,
};
