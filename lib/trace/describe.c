// SPDX-License-Identifier: MIT
/* The chunks that say what the records are. */
#include <sys/utsname.h>

#include <wavetap/base.h>

#include "trace/writer-private.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/json.h"

#define ARGUMENTS_MAX 256

int wt_describe_host(struct wt_trace *writer, const char *const *command)
{
	struct json_object *host = writer->host, *arguments;
	struct utsname system = { 0 };
	char boot_id[64];
	int err;

	uname(&system);
	wt_read_short_file("/proc/sys/kernel/random/boot_id", boot_id, sizeof(boot_id));
	err = wt_json_add_text(host, "host", system.nodename);
	err = err ?: wt_json_add_text(host, "boot_id", boot_id);
	err = err ?: wt_json_add_text(host, "kernel", system.release);
	err = err ?: wt_json_add_text(host, "wavetap", wavetap_version());
	err = err ?: wt_json_add_int(host, "time_namespace_offset", writer->namespace_offset);
	err = err ?: wt_json_add_int(host, "flight_size", (int64_t)writer->flight_size);
	arguments = wt_json_add_list(host, "command");
	for (size_t i = 0; !err && command && command[i] && i < ARGUMENTS_MAX; i++)
		err = wt_json_add_text(arguments, NULL, command[i]);
	return err;
}

static int write_bytes(struct wt_buffer *out, struct wt_trace *writer, struct wt_chunk header,
		       const void *data, size_t size)
{
	return wt_chunk_write(out, writer->zstd, header, &(struct iovec){ (void *)data, size }, 1);
}

static int write_text(struct wt_buffer *out, struct wt_trace *writer, struct wt_chunk header,
		      const char *text)
{
	return text ? write_bytes(out, writer, header, text, strlen(text)) : wt_no_memory();
}

static int write_object(struct wt_buffer *out, struct wt_trace *writer, enum wt_chunk_kind kind,
			struct json_object *object)
{
	return write_text(out, writer, (struct wt_chunk){ .kind = kind },
			  json_object_to_json_string_ext(object, JSON_C_TO_STRING_PLAIN));
}

int wt_write_stream(struct wt_buffer *out, const struct wt_out_stream *stream)
{
	struct wt_chunk header = { .kind = WT_CHUNK_STREAM, .id = stream->id };

	return write_text(out, stream->channel->writer, header, stream->json);
}

int wt_write_channel(struct wt_buffer *out, const struct wt_out_channel *channel)
{
	struct wt_chunk header = { .kind = WT_CHUNK_CHANNEL,
				   .id = channel->id,
				   .lost = channel->lost };

	return write_text(out, channel->writer, header, channel->json);
}

int wt_write_definitions(struct wt_buffer *out, const struct wt_out_channel *channel, size_t offset)
{
	struct wt_chunk header = { .kind = WT_CHUNK_DEFINITIONS,
				   .id = channel->id,
				   .first = offset };
	const struct wt_buffer *log = &channel->definitions;

	if (offset == log->count)
		return 0;
	return write_bytes(out, channel->writer, header, log->items + offset, log->count - offset);
}

int wt_write_clocks(struct wt_buffer *out, struct wt_trace *writer)
{
	return write_bytes(out, writer, (struct wt_chunk){ .kind = WT_CHUNK_CLOCKS },
			   writer->clocks.items,
			   writer->clocks.count * sizeof(struct wt_clock_pair));
}

int wt_write_checkpoint(struct wt_buffer *out, struct wt_trace *writer)
{
	int err = write_object(out, writer, WT_CHUNK_HOST, writer->host);
	const struct wt_out_channel *channel;
	const struct wt_out_stream *stream;

	err = err ?: wt_write_clocks(out, writer);
	LIST_FOREACH(channel, &writer->channels, link) {
		err = err ?: wt_write_channel(out, channel);
		err = err ?: wt_write_definitions(out, channel, 0);
	}
	LIST_FOREACH(stream, &writer->streams, link)
		if (stream->chunk_count)
			err = err ?: wt_write_stream(out, stream);
	return err;
}

int wt_write_end(struct wt_buffer *out, struct wt_trace *writer)
{
	struct json_object *end = json_object_new_object();
	int err = wt_json_add(end, "notes", json_object_get(writer->notes));

	err = err ?: write_object(out, writer, WT_CHUNK_END, end);
	json_object_put(end);
	return err;
}
