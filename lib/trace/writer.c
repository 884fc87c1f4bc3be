// SPDX-License-Identifier: MIT
/* The writer and its channels, and the order in which chunks reach the file. */
#include <stdarg.h>
#include <stdio.h>

#include <wavetap/base.h>

#include "trace/writer-private.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/json.h"

#define FLUSH_SIZE	  (256u << 10)
#define NOTES_MAX	  32
#define FLIGHT_CLOCKS_MAX 4096

/* Checkpoints are this far apart, or further if they would take over a sixteenth of the file. */
#define CHECKPOINT_SPACING (16u << 20)
#define CHECKPOINT_SHARE   16

bool wt_trace_check(struct wt_trace *writer, int err)
{
	if (err && !writer->error) {
		writer->error = err;
		writer->cause = strdup(wavetap_error());
	}
	return !writer->error;
}

int wt_trace_status(const struct wt_trace *writer)
{
	return writer->error ? wt_fail(writer->error, "%s", writer->cause ?: "out of memory") : 0;
}

char *wt_trace_json(struct wt_trace *writer, struct json_object *object, int err)
{
	char *text = NULL;

	wt_trace_check(writer, err ?: wt_json_to_text(object, &text));
	json_object_put(object);
	return text;
}

/* Whether chunks go to the file as they are made. */
static bool is_streaming(const struct wt_trace *writer)
{
	return !writer->error && !writer->flight_size;
}

/* Keeps the last two pairs, so that each is written twice. Flight mode thins out the old half. */
static int add_clock_pair(struct wt_trace *writer)
{
	struct wt_clock_pair pair = wt_take_clock_pair(writer->namespace_offset);
	struct wt_clocks *clocks = &writer->clocks;

	if (clocks->count == (writer->flight_size ? FLIGHT_CLOCKS_MAX : 2)) {
		size_t kept = 0;

		for (size_t i = !writer->flight_size; i < clocks->count; i++)
			if (i % 2 == 0 || i >= clocks->count / 2)
				clocks->items[kept++] = clocks->items[i];
		clocks->count = kept;
	}
	return wt_array_add(clocks, pair);
}

/* A pair from after a chunk's records precedes it, so that a cut never changes their times. */
static int cover_with_clocks(struct wt_trace *writer, const struct wt_out_stream *stream)
{
	int err;

	if (stream->channel->clock != WAVETAP_CLOCK_COUNTER ||
	    stream->header.until < writer->clocks.items[writer->clocks.count - 1].counter)
		return 0;
	err = add_clock_pair(writer);
	return err ?: (writer->flight_size ? 0 : wt_write_clocks(&writer->output.pending, writer));
}

static int write_channel_news(struct wt_out_channel *channel)
{
	struct wt_buffer *out = &channel->writer->output.pending;
	size_t offset = channel->definitions_written;
	bool needs_header = !channel->is_written || channel->is_stale;
	int err;

	channel->is_written = true;
	channel->is_stale = false;
	channel->definitions_written = channel->definitions.count;
	err = needs_header ? wt_write_channel(out, channel) : 0;
	return err ?: wt_write_definitions(out, channel, offset);
}

static bool has_news(const struct wt_out_channel *channel)
{
	return channel->is_stale || channel->definitions_written < channel->definitions.count;
}

static int write_checkpoint(struct wt_trace *writer)
{
	struct wt_trace_file *output = &writer->output;
	size_t before = output->pending.count;
	int err = wt_write_checkpoint(&output->pending, writer);

	writer->next_checkpoint =
		output->written +
		MAX(CHECKPOINT_SPACING, CHECKPOINT_SHARE * (output->pending.count - before));
	return err ?: wt_trace_file_flush(output);
}

static int flush(struct wt_trace *writer)
{
	if (writer->output.written >= writer->next_checkpoint)
		return write_checkpoint(writer);
	return wt_trace_file_flush(&writer->output);
}

static int put_records(struct wt_out_stream *stream, const struct iovec *parts, size_t count)
{
	struct wt_trace *writer = stream->channel->writer;
	struct wt_buffer *out = &writer->output.pending;
	bool is_first = !stream->chunk_count++;
	int err = cover_with_clocks(writer, stream);

	if (!writer->flight_size) {
		err = err ?: write_channel_news(stream->channel);
		err = err ?: (is_first ? wt_write_stream(out, stream) : 0);
	}
	err = err ?: wt_chunk_write(out, writer->zstd, stream->header, parts, count);
	if (writer->flight_size)
		return err ?: wt_flight_keep(writer, stream);
	/* What describes a stream is written twice, so that one damaged chunk cannot orphan it. */
	if (stream->header.flags & WT_CHUNK_LAST)
		err = err ?: wt_write_stream(out, stream);
	return err || out->count < FLUSH_SIZE ? err : flush(writer);
}

void wt_trace_put_records(struct wt_out_stream *stream, const struct iovec *parts, size_t count)
{
	struct wt_trace *writer = stream->channel->writer;

	if (!writer->error)
		wt_trace_check(writer, put_records(stream, parts, count));
}

void wt_trace_sync(struct wt_trace *writer, int64_t age_ns)
{
	int64_t now = wt_monotonic_ns();
	struct wt_out_channel *channel;
	struct wt_out_stream *stream;

	wt_trace_file_forget_replaced(&writer->output);
	/* In flight mode, sealing can free other streams; and nothing is gained by small chunks. */
	if (!is_streaming(writer))
		return;
	LIST_FOREACH(stream, &writer->streams, link)
		if (stream->opened_at && now - stream->opened_at >= age_ns)
			wt_stream_seal(stream, WT_AT_LAST_RECORD);
	LIST_FOREACH(channel, &writer->channels, link)
		if (!writer->error && has_news(channel))
			wt_trace_check(writer, write_channel_news(channel));
	if (!writer->error)
		wt_trace_check(writer, flush(writer));
}

int wt_trace_deliver(struct wt_trace *writer)
{
	wt_trace_sync(writer, 0);
	return wt_trace_status(writer) ?: wt_trace_file_deliver(&writer->output);
}

static char *describe(struct wt_trace *writer, const struct wt_out_channel_desc *desc)
{
	struct json_object *object = json_object_new_object();
	int err = wt_json_add_text(object, "name", desc->name);

	err = err ?: wt_json_add_text(object, "format", desc->format);
	err = err ?: wt_json_add_text(object, "device", desc->device);
	err = err ?: wt_json_add_text(object, "process", desc->process);
	err = err ?: wt_json_add_int(object, "pid", desc->pid);
	err = err ?: wt_json_add_int(object, "clock", desc->clock);
	err = err ?: wt_json_add_int(object, "clock_offset", desc->clock_offset);
	return wt_trace_json(writer, object, err);
}

struct wt_out_channel *wt_trace_add_channel(struct wt_trace *writer,
					    const struct wt_out_channel_desc *desc)
{
	char *json = describe(writer, desc);
	struct wt_out_channel *channel = json ? malloc(sizeof(*channel)) : NULL;

	if (!channel) {
		wt_trace_check(writer, wt_no_memory());
		free(json);
		return NULL;
	}
	*channel = (struct wt_out_channel){
		.writer = writer,
		.references = 1,
		.id = ++writer->last_id,
		.json = json,
		.clock = desc->clock,
		.clock_offset = desc->clock_offset,
		.is_in_program = !desc->device,
		.nests = !desc->device && !strncmp(desc->format, WAVETAP_FORMAT_DECLARED,
						   strlen(WAVETAP_FORMAT_DECLARED)),
		/* A device's channel that stays silent is still evidence that it was started. */
		.is_stale = desc->device != NULL,
	};
	LIST_INSERT_HEAD(&writer->channels, channel, link);
	return channel;
}

void wt_trace_define(struct wt_out_channel *channel, const void *data, size_t size)
{
	if (channel && size <= WAVETAP_DEFINITIONS_MAX - channel->definitions.count)
		wt_trace_check(channel->writer,
			       wt_buffer_append(&channel->definitions, data, size));
}

void wt_trace_set_lost(struct wt_out_channel *channel, uint64_t lost)
{
	if (!channel || lost <= channel->lost)
		return;
	channel->writer->totals.lost += lost - channel->lost;
	channel->lost = lost;
	channel->is_stale = true;
}

void wt_trace_put_channel(struct wt_out_channel *channel)
{
	if (--channel->references)
		return;
	LIST_REMOVE(channel, link);
	wt_array_free(&channel->definitions);
	free(channel->json);
	free(channel);
}

/* Like a stream, a channel is described a second time at its end. */
static int write_channel_again(struct wt_out_channel *channel)
{
	struct wt_buffer *out = &channel->writer->output.pending;
	int err = write_channel_news(channel);

	err = err ?: wt_write_channel(out, channel);
	return err ?: wt_write_definitions(out, channel, 0);
}

void wt_trace_end_channel(struct wt_out_channel *channel)
{
	struct wt_trace *writer;

	if (!channel)
		return;
	writer = channel->writer;
	if (is_streaming(writer) && (channel->is_written || has_news(channel)))
		wt_trace_check(writer, write_channel_again(channel));
	/* No stream keeps it in a flight recording, but its losses and properties are evidence. */
	else if (!writer->error && channel->references == 1 && has_news(channel))
		wt_trace_check(writer, write_channel_news(channel) ?: wt_flight_keep(writer, NULL));
	wt_trace_put_channel(channel);
}

void wt_trace_note(struct wt_trace *writer, const char *format, ...)
{
	size_t count = json_object_array_length(writer->notes);
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	for (size_t i = 0; i < count; i++)
		if (!strcmp(text, wt_trace_get_note(writer, i)))
			return;
	if (count < NOTES_MAX)
		wt_trace_check(writer, wt_json_add_text(writer->notes, NULL, text));
}

const char *wt_trace_get_note(const struct wt_trace *writer, size_t index)
{
	return json_object_get_string(json_object_array_get_idx(writer->notes, index));
}

struct wt_instant wt_trace_now(const struct wt_trace *writer)
{
	return (struct wt_instant){ wt_counter(), wt_monotonic_ns() - writer->namespace_offset };
}

const char *wt_trace_path(const struct wt_trace *writer)
{
	return writer->output.path;
}

struct wt_trace_totals wt_trace_totals(const struct wt_trace *writer)
{
	struct wt_trace_totals totals = writer->totals;

	totals.bytes = writer->output.written;
	return totals;
}

static int open_output(struct wt_trace *writer, const struct wt_trace_options *options)
{
	struct wt_trace_file *output = &writer->output;
	int err;

	if (options->name)
		err = wt_trace_file_open_named(output, options->path, options->name,
					       options->replace);
	else
		err = wt_trace_file_open(output, options->path, options->replace);
	output->patience = options->patience;
	if (!err && options->stage) {
		err = wt_trace_file_stage(output, options->stage);
		err = err ?: wt_json_add_text(writer->host, "stage", output->stage_path);
	}
	/* The first delivery shows now whether the real file can be written. */
	err = err ?: write_checkpoint(writer);
	return err ?: wt_trace_file_deliver(output);
}

static int start(struct wt_trace *writer, const struct wt_trace_options *options)
{
	int err;

	writer->zstd = wt_chunk_compressor();
	writer->host = json_object_new_object();
	writer->notes = json_object_new_array();
	if (!writer->zstd || !writer->host || !writer->notes)
		return wt_no_memory();
	err = wt_describe_host(writer, options->command);
	err = err ?: add_clock_pair(writer);
	return err ?: open_output(writer, options);
}

int wt_trace_open(const struct wt_trace_options *options, struct wt_trace **result)
{
	struct wt_trace *writer = calloc(1, sizeof(*writer));
	int err;

	if (!writer)
		return wt_no_memory();
	writer->output.fd = -1;
	writer->flight_size = options->flight_size;
	writer->namespace_offset = wt_time_namespace_offset();
	writer->started_at = wt_trace_now(writer).monotonic;
	STAILQ_INIT(&writer->kept);
	err = start(writer, options);
	if (err) {
		wt_trace_discard(writer);
		wt_trace_free(writer);
		return err;
	}
	*result = writer;
	return 0;
}

static int write_rest(struct wt_trace *writer)
{
	struct wt_buffer *out = &writer->output.pending;

	if (writer->flight_size)
		return add_clock_pair(writer) ?: wt_flight_write(writer, &writer->output);
	return wt_write_checkpoint(out, writer) ?: wt_write_end(out, writer);
}

int wt_trace_finish(struct wt_trace *writer)
{
	if (!writer->error)
		wt_trace_check(writer,
			       write_rest(writer) ?: wt_trace_file_close(&writer->output, false));
	else
		wt_trace_file_deliver(&writer->output);
	return wt_trace_status(writer);
}

void wt_trace_discard(struct wt_trace *writer)
{
	wt_trace_file_discard(&writer->output);
}

void wt_trace_free(struct wt_trace *writer)
{
	if (!writer)
		return;
	wt_flight_clear(writer);
	wt_trace_file_release(&writer->output);
	wt_array_free(&writer->clocks);
	json_object_put(writer->host);
	json_object_put(writer->notes);
	ZSTD_freeCCtx(writer->zstd);
	free(writer->cause);
	free(writer);
}
