// SPDX-License-Identifier: MIT
/* Cutting a stream of records into chunks: when they are full, at a gap, and at a pause. */
#include <unistd.h>

#include <wavetap/channel.h>

#include "trace/writer-private.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/json.h"

static char *describe(const struct wt_out_channel *channel, int32_t tid, int32_t cpu,
		      const char *thread, bool holds_stalls)
{
	struct json_object *object = json_object_new_object();
	int err = wt_json_add_int(object, "channel", channel->id);

	err = err ?: wt_json_add_int(object, "tid", tid);
	err = err ?: wt_json_add_int(object, "cpu", cpu);
	err = err ?: wt_json_add_text(object, "thread", thread);
	if (!err && holds_stalls)
		err = wt_json_add_int(object, "stalls", 1);
	return wt_trace_json(channel->writer, object, err);
}

static struct wt_out_stream *add_stream(struct wt_out_channel *channel, int32_t tid, int32_t cpu,
					const char *thread, bool holds_stalls)
{
	struct wt_trace *writer = channel->writer;
	char *json = describe(channel, tid, cpu, thread, holds_stalls);
	struct wt_out_stream *stream = json ? malloc(sizeof(*stream)) : NULL;

	if (!stream) {
		wt_trace_check(writer, wt_no_memory());
		free(json);
		return NULL;
	}
	*stream = (struct wt_out_stream){
		.channel = channel,
		.references = 1,
		.id = ++writer->last_id,
		.json = json,
		.tid = tid,
		.holds_stalls = holds_stalls,
		/* Even a new thread may go on with what another began in a pause. */
		.header.flags = writer->has_paused ? WT_CHUNK_RESUMED : 0,
		.packer.nests = channel->nests && !holds_stalls,
	};
	channel->references++;
	LIST_INSERT_HEAD(&writer->streams, stream, link);
	return stream;
}

struct wt_out_stream *wt_trace_add_stream(struct wt_out_channel *channel, int32_t tid, int32_t cpu,
					  const char *thread)
{
	return channel ? add_stream(channel, tid, cpu, thread, false) : NULL;
}

void wt_stream_put(struct wt_out_stream *stream)
{
	if (--stream->references)
		return;
	LIST_REMOVE(stream, link);
	wt_trace_put_channel(stream->channel);
	free(stream->last_evicted);
	free(stream->json);
	free(stream);
}

/* A program cannot have read the real clock before its recording began. */
static bool has_made_up_times(const struct wt_out_stream *stream)
{
	const struct wt_out_channel *channel = stream->channel;

	return channel->clock == WAVETAP_CLOCK_MONOTONIC && channel->is_in_program &&
	       stream->packer.time &&
	       stream->packer.time <
		       (uint64_t)(channel->writer->started_at + channel->clock_offset);
}

/* @at in the stream's clock, but not before what the stream has seen. */
static uint64_t time_of(const struct wt_out_stream *stream, struct wt_instant at)
{
	const struct wt_out_channel *channel = stream->channel;
	uint64_t time = has_made_up_times(stream) ? 0 : at.counter;

	if (time && channel->clock == WAVETAP_CLOCK_MONOTONIC)
		time = (uint64_t)(at.monotonic + channel->clock_offset);
	return MAX(time, MAX(stream->packer.time, stream->header.until));
}

static void open_chunk(struct wt_out_stream *stream, uint64_t from)
{
	stream->opened_at = wt_monotonic_ns();
	stream->header.from = stream->packer.time = from;
	wt_trace_check(stream->channel->writer,
		       wt_packer_get_context(&stream->packer, &stream->context));
}

void wt_stream_seal(struct wt_out_stream *stream, struct wt_instant at)
{
	struct wt_trace *writer = stream->channel->writer;
	struct wt_chunk *header = &stream->header;
	struct iovec parts[WT_PLANES + 2];
	size_t count;

	header->until = time_of(stream, at);
	if (!stream->opened_at)
		open_chunk(stream, header->until);
	header->kind = WT_CHUNK_RECORDS;
	header->id = stream->id;
	header->context_size = (uint32_t)stream->context.count;
	parts[0] = (struct iovec){ stream->context.items, stream->context.count };
	count = 1 + wt_packer_get_parts(&stream->packer, header, writer->planes, parts + 1);
	wt_trace_put_records(stream, parts, count);

	*(stream->holds_stalls ? &writer->totals.stalls : &writer->totals.records) += header->count;
	header->first += header->count;
	header->flags = 0;
	stream->opened_at = 0;
	wt_packer_clear(&stream->packer);
}

static void lose(struct wt_out_stream *stream, uint64_t count)
{
	struct wt_trace *writer = stream->channel->writer;

	if (!writer->is_paused) {
		if (stream->opened_at)
			wt_stream_seal(stream, WT_AT_LAST_RECORD);
		stream->header.lost += count;
		writer->totals.lost += count;
	}
	wt_packer_forget_states(&stream->packer);
}

/* Moves the wait that the record at *@at tells of to the stream's sibling. */
static int divert_stall(struct wt_out_stream *stream, const uint8_t **at, const uint8_t *end)
{
	struct {
		struct wavetap_record header;
		uint64_t end;
	} stall = { 0 };

	if ((size_t)(end - *at) >= sizeof(stall))
		memcpy(&stall, *at, sizeof(stall));
	if (stall.header.type != WAVETAP_TYPE_STALL || stall.header.size != sizeof(stall.end))
		return wt_fail(-EBADMSG, "a record has a reserved type");
	*at += sizeof(stall);
	stall.header.type = 0;
	stream->stalls = stream->stalls ?: add_stream(stream->channel, stream->tid, -1, NULL, true);
	return wt_trace_append(stream->stalls, 0, &stall.header,
			       wavetap_record_next(&stall.header));
}

/* Takes records until a chunk is full, or up to and including a stall. */
static int append_some(struct wt_out_stream *stream, const uint8_t **at, const uint8_t *end)
{
	struct wt_trace *writer = stream->channel->writer;
	bool is_full;
	int err;

	if (!writer->is_paused && !stream->opened_at)
		open_chunk(stream, wt_load64(*at));
	err = wt_pack(&stream->packer, at, end);
	is_full = wt_packer_is_full(&stream->packer);
	if (writer->is_paused) {
		writer->totals.skipped += stream->packer.words.count;
		wt_packer_clear(&stream->packer);
	} else if (is_full) {
		wt_stream_seal(stream, WT_AT_LAST_RECORD);
	}
	return err || is_full || *at == end ? err : divert_stall(stream, at, end);
}

int wt_trace_append(struct wt_out_stream *stream, uint64_t lost, const struct wavetap_record *begin,
		    const struct wavetap_record *end)
{
	const uint8_t *at = (const uint8_t *)begin;
	struct wt_trace *writer;
	int err = 0;

	if (!stream)
		return 0;
	writer = stream->channel->writer;
	if (lost)
		lose(stream, lost);
	/* No record follows to carry the count, and it must reach the file even so. */
	if (lost && begin == end && !writer->is_paused) {
		uint64_t last = time_of(stream, WT_AT_LAST_RECORD);

		open_chunk(stream, last ?: time_of(stream, wt_trace_now(writer)));
	}
	while (!err && !writer->error && at < (const uint8_t *)end)
		err = append_some(stream, &at, (const uint8_t *)end);
	if (err == -EBADMSG)
		return err;
	wt_trace_check(writer, err);
	return 0;
}

void wt_trace_end_stream(struct wt_out_stream *stream, struct wt_instant at)
{
	if (!stream)
		return;
	wt_trace_end_stream(stream->stalls, WT_AT_LAST_RECORD);
	if (stream->channel->writer->is_paused) {
		/* It ends where the trace last saw it. */
		at = WT_AT_LAST_RECORD;
		stream->packer.time = 0;
	}
	stream->has_ended = true;
	stream->header.flags |= WT_CHUNK_LAST;
	if (stream->chunk_count || stream->opened_at)
		wt_stream_seal(stream, at);
	wt_packer_release(&stream->packer);
	wt_array_free(&stream->context);
	wt_stream_put(stream);
}

static void resume(struct wt_out_stream *stream, struct wt_instant at)
{
	stream->header.flags |= WT_CHUNK_RESUMED;
	if (stream->chunk_count || stream->packer.depth)
		open_chunk(stream, time_of(stream, at));
}

/* Sealing can free streams that have ended, but never the one that is being sealed. */
static void seal_all(struct wt_trace *writer, struct wt_instant at)
{
	struct wt_out_stream *stream;

	LIST_FOREACH(stream, &writer->streams, link)
		if (!stream->has_ended && (stream->chunk_count || stream->opened_at))
			wt_stream_seal(stream, at);
}

void wt_trace_set_paused(struct wt_trace *writer, bool paused, struct wt_instant at)
{
	struct wt_out_stream *stream;

	if (paused == writer->is_paused)
		return;
	writer->is_paused = paused;
	if (paused) {
		writer->has_paused = true;
		seal_all(writer, at);
		return;
	}
	LIST_FOREACH(stream, &writer->streams, link)
		if (!stream->has_ended && !stream->holds_stalls)
			resume(stream, at);
}

static int write_snapshot(struct wt_trace *writer, struct wt_instant at,
			  struct wt_trace_file *output)
{
	int err;

	if (!writer->is_paused)
		seal_all(writer, at);
	err = wt_trace_status(writer) ?: wt_flight_write(writer, output);
	return err ?: wt_trace_file_close(output, true);
}

int wt_trace_snapshot(struct wt_trace *writer, struct wt_instant at, char **path)
{
	struct wt_trace_file output = { .fd = -1 };
	int err;

	if (!writer->flight_size)
		return wt_fail(-EINVAL, "only a flight recording (--flight) has snapshots");
	err = wt_trace_status(writer) ?: wt_trace_file_open_beside(&output, writer->output.path);
	err = err ?: write_snapshot(writer, at, &output);
	if (!err) {
		*path = output.path;
		output.path = NULL;
	}
	wt_trace_file_release(&output);
	return err;
}

int wt_trace_save(struct wt_trace *writer, struct wt_instant at, const char *path)
{
	struct wt_trace_file output;
	int err;

	unlink(path); /* and never what a link there leads to */
	err = wt_trace_file_open(&output, path, false) ?: write_snapshot(writer, at, &output);
	wt_trace_file_release(&output);
	return err;
}
