// SPDX-License-Identifier: MIT
/* Device channels: which are held, and their way from the reader to the writer. */
#include <stdio.h>

#include "record/private.h"
#include "systems.h"
#include "util/error.h"

#define FLUSH_TIMEOUT_MS 5000

struct wt_device_channel {
	struct wt_out_channel *out;
	size_t ring_count;
	struct wt_out_stream *streams[]; /* made with their first record */
};

/* For replay. */
static void define_kinds(struct wt_out_channel *out, const char *kinds)
{
	struct {
		struct wavetap_record header;
		char text[WAVETAP_KINDS_SIZE + 8];
	} property = { .header.type = WAVETAP_DEFINE_PROPERTY };

	property.header.size =
		(uint32_t)snprintf(property.text, sizeof(property.text), "kinds=%s", kinds);
	wt_trace_define(out, &property, WAVETAP_RECORD_SPACE(property.header.size));
}

static struct wt_device_channel *begin_channel(struct wt_devices *devices,
					       const struct wavetap_subscription *subscription)
{
	const struct wt_out_channel_desc desc = {
		.name = subscription->channel.desc.name,
		.format = subscription->channel.desc.format,
		.device = subscription->channel.device,
		.clock = (enum wavetap_clock)subscription->clock,
	};
	size_t count = subscription->ring_count;
	struct wt_device_channel *channel =
		calloc(1, offsetof(__typeof__(*channel), streams[count]));

	if (!channel || wt_array_add(&devices->channels, channel)) {
		free(channel);
		return NULL;
	}
	channel->ring_count = count;
	channel->out = wt_trace_add_channel(devices->writer, &desc);
	define_kinds(channel->out, subscription->channel.desc.kinds);
	devices->channels_seen++;
	return channel;
}

static void end_channel(struct wt_devices *devices, struct wt_device_channel *channel)
{
	struct wt_instant now = wt_trace_now(devices->writer);
	size_t at = 0;

	for (size_t i = 0; i < channel->ring_count; i++)
		wt_trace_end_stream(channel->streams[i], now);
	wt_trace_end_channel(channel->out);
	while (devices->channels.items[at] != channel)
		at++;
	devices->channels.items[at] = devices->channels.items[--devices->channels.count];
	free(channel);
}

/* Whether a channel gives records only if a shim gets the program to make them. */
static bool depends_on_program(const char *kinds)
{
	wt_for_each_system(system)
		if (system->shim_kinds && wt_lists_meet(kinds, system->shim_kinds))
			return true;
	return false;
}

static int follow_device(struct wt_devices *devices, const struct wavetap_batch *batch)
{
	const struct wavetap_channel_info *channel = &batch->subscription->channel;
	struct wt_followed_device added = { .has_given = batch->lost ||
							 batch->begin != batch->end };

	if (!depends_on_program(channel->desc.kinds))
		return 0;
	wt_array_for_each(device, &devices->followed) {
		if (!strcmp(device->name, channel->device)) {
			device->has_given |= added.has_given;
			return 0;
		}
	}
	memcpy(added.name, channel->device, sizeof(added.name));
	return wt_array_add(&devices->followed, added);
}

void wt_devices_tell_of_silence(const struct wt_devices *devices)
{
	char names[512] = "";

	wt_array_for_each(device, &devices->followed) {
		size_t used = strlen(names);

		if (!device->has_given)
			snprintf(names + used, sizeof(names) - used, "%s%s", used ? ", " : "",
				 device->name);
	}
	if (names[0])
		wt_trace_note(
			devices->writer,
			"%s: started, and gave nothing; `wavetap report` gives the likely cause",
			names);
}

static int consume(const struct wavetap_batch *batch, void *context)
{
	struct wavetap_subscription *subscription = batch->subscription;
	struct wt_devices *devices = context;
	struct wt_device_channel *channel = subscription->user;
	int err = 0;

	if (!channel)
		channel = subscription->user = begin_channel(devices, subscription);
	if (!channel)
		return wt_no_memory();
	wt_trace_define(channel->out, batch->definitions, batch->definitions_size);
	if (batch->lost || batch->begin != batch->end) {
		struct wt_out_stream **stream = &channel->streams[batch->ring];

		*stream = *stream ?: wt_trace_add_stream(channel->out, 0, batch->cpu, NULL);
		err = wt_trace_append(*stream, batch->lost, batch->begin, batch->end);
	}
	if (!err && devices->watcher.see)
		err = devices->watcher.see(batch, devices->watcher.context);
	if (batch->error)
		wt_trace_note(devices->writer, "channel %s/%s ended early: %s",
			      subscription->channel.device, subscription->channel.desc.name,
			      batch->error);
	if (batch->last)
		end_channel(devices, channel);
	return err ?: follow_device(devices, batch);
}

/* Takes @kind over. One that has no channel is no failure if the program may have it. */
static int add_kind(struct wt_devices *devices, char *kind, bool has_program)
{
	int err = wt_array_reserve(&devices->kinds, devices->kinds.count + 1);

	err = err ?: wavetap_enable(devices->reader, devices->device, kind);
	if (!err) {
		devices->kinds.items[devices->kinds.count++] = kind;
		devices->enabled++;
		return 0;
	}
	if (err == -ENOENT && kind && wt_is_program_kind(kind)) {
		wt_set_error("the kind '%s' needs a program to trace: add -- COMMAND", kind);
		err = has_program ? 0 : err;
	}
	free(kind);
	return err;
}

static int add_kinds(struct wt_devices *devices, const char *kinds, bool has_program)
{
	int err = 0;

	if (devices->are_elsewhere)
		return 0;
	if (!kinds)
		return add_kind(devices, NULL, has_program);
	while (!err && *kinds) {
		size_t length = strcspn(kinds, ",");

		if (length) {
			char *kind = strndup(kinds, length);

			err = kind ? add_kind(devices, kind, has_program) : wt_no_memory();
		}
		kinds += length + (kinds[length] == ',');
	}
	return err;
}

int wt_devices_open(struct wt_devices *devices, const struct wavetap_recorder_options *options)
{
	const struct wavetap_reader_options reading = {
		.size = sizeof(reading),
		.ring_size = options->ring_size,
		.rate_hz = options->rate_hz,
		.monotonic = options->monotonic || devices->watcher.see,
	};
	int err;

	if (options->device) {
		devices->device = strdup(options->device);
		if (!devices->device)
			return wt_no_memory();
	}
	err = wavetap_reader_open(&reading, consume, devices, &devices->reader);
	err = err ?: add_kinds(devices, options->kinds, options->command);
	return err ?: wt_devices_read(devices);
}

int wt_devices_read(struct wt_devices *devices)
{
	int err = wavetap_read(devices->reader);

	devices->are_gone = err == -ENODEV;
	if (devices->are_gone)
		wt_trace_note(devices->writer, "%s", wavetap_error());
	return devices->are_gone ? 0 : err;
}

int wt_devices_start(struct wt_devices *devices)
{
	for (; devices->enabled < devices->kinds.count; devices->enabled++) {
		int err = wavetap_enable(devices->reader, devices->device,
					 devices->kinds.items[devices->enabled]);

		if (err)
			return err;
	}
	return 0;
}

static void note_failure(const struct wt_devices *devices, int err)
{
	if (err && err != -ENODEV)
		wt_trace_note(devices->writer, "the last records of a channel may be missing: %s",
			      wavetap_error());
}

void wt_devices_flush(struct wt_devices *devices)
{
	if (devices->enabled)
		note_failure(devices, wavetap_flush(devices->reader, FLUSH_TIMEOUT_MS));
}

void wt_devices_stop(struct wt_devices *devices)
{
	wt_devices_flush(devices);
	while (devices->enabled)
		note_failure(devices, wavetap_disable(devices->reader, devices->device,
						      devices->kinds.items[--devices->enabled]));
}

void wt_devices_close(struct wt_devices *devices)
{
	if (devices->reader)
		wavetap_reader_close(devices->reader);
	while (devices->channels.count)
		end_channel(devices, devices->channels.items[0]);
	wt_array_free(&devices->channels);
	wt_array_free(&devices->followed);
	wt_array_for_each(kind, &devices->kinds)
		free(*kind);
	wt_array_free(&devices->kinds);
	free(devices->device);
	*devices = (struct wt_devices){ 0 };
}
