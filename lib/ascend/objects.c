// SPDX-License-Identifier: MIT
/* Finding and making the decoder's names, captures, NPUs, streams and threads. */
#include <stdio.h>

#include "ascend/decoder.h"
#include "util/error.h"

#define FIRST_THIN_AT 4096

static void *no_memory(void *unused)
{
	free(unused);
	wt_set_error("out of memory");
	return NULL;
}

/* Zeroed memory, which the map owns. */
static void *add_to(struct wt_map *map, const void *key, size_t key_size, size_t size)
{
	void *object = calloc(1, size);

	return object && !wt_map_put(map, key, key_size, object) ? object : no_memory(object);
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

struct wt_npu_name *wt_npu_intern(struct wt_npu_decoder *decoder, const char *text, size_t size)
{
	struct wt_npu_name *name = wt_map_get(&decoder->names, text, size);

	if (name)
		return name;
	name = add_to(&decoder->names, text, size, sizeof(*name) + size + 1);
	if (!name)
		return NULL;
	memcpy(name->text, text, size);
	name->says_kernel = starts_with(name->text, "KERNEL");
	name->says_compound = starts_with(name->text, "FFTS");
	name->says_wait = strstr(name->text, "WAIT");
	return name;
}

struct wt_npu_name *wt_npu_use_word(struct wt_npu_decoder *decoder, struct wt_npu_word *word)
{
	word->name = wt_npu_intern(decoder, word->text, strlen(word->text));
	if (!word->name)
		decoder->error = -ENOMEM;
	return word->name;
}

struct wt_npu_capture *wt_npu_capture(struct wt_npu_decoder *decoder, struct wt_channel *channel)
{
	const char *number = wt_channel_property(channel, "capture");
	struct wt_npu_capture *capture;
	char key[512];

	snprintf(key, sizeof(key), "%s/%s", number ?: "", channel->desc.host ?: "");
	capture = wt_map_get(&decoder->captures, key, strlen(key));
	if (capture)
		return capture;
	capture = add_to(&decoder->captures, key, strlen(key), sizeof(*capture));
	if (!capture)
		return NULL;
	capture->decoder = decoder;
	capture->is_folder = number;
	capture->host = wt_npu_get(capture, WAVETAP_ASCEND_NONE);
	return capture->host ? capture : NULL;
}

static void init_row(struct wt_npu_row *row, uint32_t id)
{
	row->id = id;
	for (size_t i = 0; i < WT_NPU_LAYERS; i++)
		row->lanes[i].drawn = INT64_MIN;
}

static void init_stream(struct wt_npu_stream *stream, uint32_t id)
{
	init_row(&stream->row, id);
	stream->broken_at = INT64_MIN;
}

struct wt_npu *wt_npu_get(struct wt_npu_capture *capture, uint32_t id)
{
	struct wt_npu *npu = wt_map_get(&capture->npus, &id, sizeof(id));

	if (npu)
		return npu;
	if (wt_array_reserve(&capture->decoder->npus, capture->decoder->npus.count + 1))
		return NULL;
	npu = add_to(&capture->npus, &id, sizeof(id), sizeof(*npu));
	if (!npu)
		return NULL;
	*npu = (struct wt_npu){
		.decoder = capture->decoder,
		.capture = capture,
		.rate = WT_NPU_RATE_NS,
		.id = id,
		.gap_at = INT64_MIN,
		.broken_at = INT64_MIN,
		.thin_at = FIRST_THIN_AT,
		.first = INT64_MAX,
		.last = INT64_MIN,
	};
	init_stream(&npu->unknown_stream, WAVETAP_ASCEND_NONE);
	init_row(&npu->communication_row, WAVETAP_ASCEND_NONE);
	capture->decoder->npus.items[capture->decoder->npus.count++] = npu;
	return npu;
}

struct wt_npu_stream *wt_npu_add_stream(struct wt_npu *npu, uint32_t id)
{
	struct wt_npu_stream *stream =
		wt_npu_pool_take(&npu->decoder->stream_pool, sizeof(*stream));

	if (!stream || wt_array_reserve(&npu->streams, id + 1))
		return NULL;
	while (npu->streams.count <= id)
		npu->streams.items[npu->streams.count++] = NULL;
	init_stream(stream, id);
	return npu->streams.items[id] = stream;
}

struct wt_npu_thread *wt_npu_find_thread(struct wt_npu_channel *channel, uint32_t id)
{
	const uint32_t key[2] = { channel->channel->desc.pid, id };
	struct wt_npu_thread *thread = wt_map_get(&channel->capture->threads, key, sizeof(key));

	if (thread)
		return thread;
	thread = add_to(&channel->capture->threads, key, sizeof(key), sizeof(*thread));
	if (!thread)
		return NULL;
	init_stream(&thread->stream, id);
	thread->stream.row.channel = channel->channel;
	thread->launch = thread->hccl = (struct wt_npu_interval){ 1, 0 };
	return thread;
}

static void free_npu(void *object)
{
	struct wt_npu *npu = object;

	free(npu->streams.items);
	free(npu->launches.buckets);
	free(npu->tasks.buckets);
	free(npu->ranges.buckets);
	free(npu->compute.pieces.items);
	free(npu->communication.pieces.items);
	free(npu->busy.pieces.items);
	free(npu);
}

static void free_capture(void *object)
{
	struct wt_npu_capture *capture = object;

	wt_map_clear(&capture->npus, free_npu);
	wt_map_clear(&capture->threads, free);
	wt_npu_dictionary_free(&capture->names);
	wt_npu_dictionary_free(&capture->types);
	wt_map_clear(&capture->marks, free);
	free(capture->kept.items);
	free(capture);
}

void wt_npu_free_objects(struct wt_npu_decoder *decoder)
{
	wt_array_for_each(channel, &decoder->channels)
		free(*channel);
	wt_map_clear(&decoder->captures, free_capture);
	wt_map_clear(&decoder->names, free);
	wt_array_free(&decoder->channels);
	wt_array_free(&decoder->npus);
}
