// SPDX-License-Identifier: MIT
/*
 * Flight mode: the newest chunks wait in memory, compressed, and the oldest give way.
 *
 * A stream that is still alive keeps its last chunk whatever the others write,
 * because a thread that has gone quiet is often the one that hangs.
 */
#include "trace/writer-private.h"
#include "util/error.h"

#define FLUSH_SIZE (1u << 20)

/* What an ended stream costs besides its chunks, roughly. */
#define CHUNK_OVERHEAD 512

static void evict_oldest(struct wt_trace *writer)
{
	struct wt_kept_chunk *chunk = STAILQ_FIRST(&writer->kept);
	struct wt_out_stream *stream = chunk->stream;

	STAILQ_REMOVE_HEAD(&writer->kept, link);
	writer->kept_size -= chunk->size + CHUNK_OVERHEAD;
	if (!stream) {
		free(chunk);
		return;
	}
	free(stream->last_evicted);
	stream->last_evicted = chunk;
	wt_stream_put(stream);
}

int wt_flight_keep(struct wt_trace *writer, struct wt_out_stream *stream)
{
	struct wt_buffer *bytes = &writer->output.pending;
	struct wt_kept_chunk *chunk = malloc(sizeof(*chunk) + bytes->count);

	if (!chunk)
		return wt_no_memory();
	chunk->stream = stream;
	chunk->size = bytes->count;
	memcpy(chunk->bytes, bytes->items, bytes->count);
	bytes->count = 0;

	if (stream)
		stream->references++;
	STAILQ_INSERT_TAIL(&writer->kept, chunk, link);
	writer->kept_size += chunk->size + CHUNK_OVERHEAD;
	while (writer->kept_size > writer->flight_size && STAILQ_FIRST(&writer->kept) != chunk)
		evict_oldest(writer);
	return 0;
}

static int write_chunk(struct wt_trace_file *output, const struct wt_kept_chunk *chunk)
{
	int err = wt_buffer_append(&output->pending, chunk->bytes, chunk->size);

	return err || output->pending.count < FLUSH_SIZE ? err : wt_trace_file_flush(output);
}

int wt_flight_write(struct wt_trace *writer, struct wt_trace_file *output)
{
	int err = wt_write_checkpoint(&output->pending, writer);
	const struct wt_out_stream *stream;
	const struct wt_kept_chunk *chunk;

	LIST_FOREACH(stream, &writer->streams, link)
		if (stream->last_evicted)
			err = err ?: write_chunk(output, stream->last_evicted);
	STAILQ_FOREACH(chunk, &writer->kept, link)
		err = err ?: write_chunk(output, chunk);
	err = err ?: wt_write_checkpoint(&output->pending, writer);
	return err ?: wt_write_end(&output->pending, writer);
}

void wt_flight_clear(struct wt_trace *writer)
{
	while (!STAILQ_EMPTY(&writer->kept))
		evict_oldest(writer);
}
