// SPDX-License-Identifier: MIT
/*
 * seed TARGET PATH: writes what is at PATH as an input of that target.
 *
 *   ovni, msprof   a folder, with its files as they are
 *   trace          a trace or a folder of them, with the chunks unpacked
 *   records        the first records of any input
 *   emit           the same, as a traced program would share them
 */
#include <err.h>
#include <ftw.h>
#include <limits.h>

#include "emit/protocol.h"
#include "fuzz/support/fuzz.h"
#include "fuzz/support/steps.h"
#include "input/reading.h"
#include "ring/producer.h"
#include "trace/chunk.h"

#define RECORDS_MAX 48 /* of a stream */
#define BLOCK_SIZE  4096

static size_t root_size;
static bool unpacks;

static void put(const void *data, size_t size)
{
	fwrite(data, 1, size, stdout);
}

static void put_step(enum step step, const void *head, size_t head_size, const void *data,
		     size_t size)
{
	printf(PART_MARK "%c", step);
	put(head, head_size);
	put(data, size);
}

static void put_chunks(const uint8_t *at, const uint8_t *end)
{
	ZSTD_DCtx *zstd = ZSTD_createDCtx();
	struct wt_buffer body = { 0 };
	struct wt_chunk header;

	for (at += sizeof(struct wt_trace_header); at + sizeof(header) <= end;
	     at += header.stored_size) {
		memcpy(&header, at, sizeof(header));
		at += sizeof(header);
		if (!wt_chunk_header_is_whole(&header) || header.stored_size > end - at ||
		    wt_chunk_read(&body, zstd, &header, at))
			break;
		put(&header, sizeof(header));
		put(body.items, body.count);
		fputs(PART_MARK, stdout);
	}
	wt_array_free(&body);
	ZSTD_freeDCtx(zstd);
}

static int put_file(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	struct bytes content;

	if (kind != FTW_F)
		return 0;
	content = read_file(path);
	printf(FILE_MARK "%s\n", path + (walk->level ? root_size + 1 : (size_t)walk->base));
	if (unpacks)
		put_chunks(content.data, content.data + content.size);
	else
		put(content.data, content.size);
	free((void *)content.data);
	return 0;
}

/* Moves on to the stream's next record, or gives NULL at its end. */
static const struct wt_record *next_record(struct wt_stream *stream)
{
	if (stream->next == stream->end && stream->refill(stream))
		errx(1, "%s", wavetap_error());
	return stream->batch == WT_BATCH_END ? NULL : stream->next++;
}

static void put_stream(struct wt_stream *stream)
{
	const struct stream_step head = { stream->start, stream->tid, stream->cpu };
	const char *thread = stream->thread ?: "";
	const struct wt_record *record;
	int64_t time = stream->start;

	put_step(STEP_STREAM, &head, sizeof(head), thread, strlen(thread));
	for (size_t i = 0; i < RECORDS_MAX && (record = next_record(stream)); i++) {
		const struct record_step step = { record->type, (uint32_t)(record->time - time) };

		time = record->time;
		if (stream->batch == WT_BATCH_RECORDS)
			put_step(STEP_RECORD, &step, sizeof(step), record->data, record->size);
		else if (stream->batch == WT_BATCH_BREAK)
			put_step(STEP_BREAK, &step, sizeof(step), "", 0);
	}
}

static void put_channel(const struct wt_input_channel *channel)
{
	const struct wt_channel_desc *desc = &channel->channel.desc;

	put_step(STEP_CHANNEL, &desc->pid, sizeof(desc->pid), "", 0);
	printf("%s\n%s\n%s\n%s\n%s", desc->format, desc->name, desc->host ?: "", desc->device ?: "",
	       desc->process ?: "");
	wt_array_for_each(definition, &channel->definitions)
		put_step(STEP_DEFINITION, &definition->type, sizeof(definition->type),
			 definition->data, definition->size);
	wt_array_for_each(stream, &channel->streams)
		put_stream(*stream);
}

/* Its layout is packed tight, so that the input has no pages of zeros. */
static void share_ring(struct wt_stream *stream, uint32_t index, enum wavetap_mode mode)
{
	const struct wt_message message = { WT_MESSAGE_RING, index, .tid = stream->tid };
	size_t size = wt_ring_memory_size(WT_RING_SIZE_MIN);
	uint8_t *memory = memset(aligned_alloc(BLOCK_SIZE, size), 0, size);
	const struct wt_record *record;
	struct wt_producer producer;
	struct wavetap_ring ring;

	wt_producer_init(&producer, memory, WT_RING_SIZE_MIN, mode, WAVETAP_CLOCK_MONOTONIC);
	for (size_t i = 0; i < RECORDS_MAX && (record = next_record(stream)); i++)
		if (stream->batch == WT_BATCH_RECORDS)
			wt_producer_write(&producer, (uint64_t)record->time, record->type,
					  record->data, record->size);
	ring = *producer.ring;
	ring.reader_offset = sizeof(ring);
	ring.data_offset = sizeof(ring) + sizeof(struct wavetap_ring_reader);
	put_step(STEP_SEND, &message, sizeof(message), &ring, sizeof(ring));
	put(wt_producer_reader(&producer), sizeof(struct wavetap_ring_reader));
	put(memory + producer.ring->data_offset, MIN(ring.head, WT_RING_SIZE_MIN));
	free(memory);
}

static void share_channel(const struct wt_input_channel *channel)
{
	static const uint8_t padding[8];
	static uint32_t index;
	const struct wt_message message = { WT_MESSAGE_CHANNEL, index };
	struct wt_channel_page page = { .process = "program" };

	snprintf(page.name, sizeof(page.name), "%s", channel->channel.desc.name);
	snprintf(page.format, sizeof(page.format), "%s", channel->channel.desc.format);
	wt_array_for_each(definition, &channel->definitions)
		page.size += WAVETAP_RECORD_SPACE(definition->size);
	put_step(STEP_SEND, &message, sizeof(message), &page, sizeof(page));
	wt_array_for_each(definition, &channel->definitions) {
		const struct wavetap_record header = { 0, definition->type,
						       (uint32_t)definition->size };

		put(&header, sizeof(header));
		put(definition->data, definition->size);
		put(padding, -definition->size % 8);
	}
	wt_array_for_each(stream, &channel->streams)
		share_ring(*stream, index, (stream - channel->streams.items) % 2);
	index++;
}

static int put_input(const char *path, void (*put_one)(const struct wt_input_channel *channel))
{
	struct wavetap_input *input;

	if (wavetap_input_open(path, &input))
		errx(1, "%s", wavetap_error());
	wt_array_for_each(channel, &input->channels)
		put_one(*channel);
	wavetap_input_close(input);
	return 0;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: seed TARGET PATH");
	if (!strcmp(argv[1], "records"))
		return put_input(argv[2], put_channel);
	if (!strcmp(argv[1], "emit"))
		return put_input(argv[2], share_channel);
	root_size = strlen(argv[2]);
	unpacks = !strcmp(argv[1], "trace");
	return nftw(argv[2], put_file, 16, 0) != 0;
}
