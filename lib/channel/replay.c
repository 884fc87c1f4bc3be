// SPDX-License-Identifier: MIT
/* Lays an input's channels out as devices. */
#include "channel/replay.h"

#include <stdio.h>

#include "input/reading.h"
#include "util/error.h"

#define REPLAY_KIND "replay"
/* Each takes two threads, and a ring and a descriptor in each reader. */
#define CHANNELS_MAX 2048
/* In all. Each thread's channel has those of its whole process. */
#define DEFINITIONS_MIB_MAX 1024

/* An input's names may hold anything. @suffix survives when the name is cut. */
static void make_name(char name[WAVETAP_NAME_SIZE], const char *prefix, const char *text,
		      const char *suffix)
{
	int room = WAVETAP_NAME_SIZE - 1 - (int)strlen(prefix) - (int)strlen(suffix);

	if (snprintf(name, WAVETAP_NAME_SIZE, "%s%.*s%s", prefix, room, *text ? text : "_",
		     suffix) < 0)
		name[0] = '\0';
	for (char *at = name; *at; at++)
		if (!strchr(WT_NAME_CHARACTERS, *at) || (at == name && *at == '.'))
			*at = '_';
}

static bool has_place(const struct wt_replay_device *device, const char *channel)
{
	for (uint32_t i = 0; i < device->count; i++)
		if (!strcmp(device->descs[i].name, channel))
			return false;
	return device->count < WAVETAP_CHANNELS_MAX;
}

/* What does not fit a device goes on to NAME.2, NAME.3 and so on. NULL: no memory. */
static struct wt_replay_device *find_place(struct wavetap_replay *replay, struct wt_map *by_name,
					   const char *owner, const char *channel)
{
	char name[WAVETAP_NAME_SIZE], suffix[16] = "";
	struct wt_replay_device *device, *first = NULL;

	for (unsigned int next = 2;; snprintf(suffix, sizeof(suffix), ".%u", next++)) {
		make_name(name, "replay-", owner, suffix);
		device = wt_map_get(by_name, name, strlen(name));
		if (!device)
			break;
		if (has_place(device, channel))
			return device;
		/* Those before the last were of no use to earlier channels. */
		if (first)
			first->last_number = next - 1;
		else
			next = MAX(next, device->last_number);
		first = first ?: device;
	}
	device = wt_array_add_new(&replay->devices);
	if (!device)
		return NULL;
	memcpy(device->name, name, sizeof(name));
	return wt_map_put(by_name, name, strlen(name), device) ? NULL : device;
}

/* @stream is NULL for the whole channel. */
static void describe(struct wavetap_channel_desc *desc, const struct wt_channel *channel,
		     const struct wt_stream *stream)
{
	const char *kinds = wt_channel_property(channel, "kinds");
	char name[WAVETAP_NAME_SIZE], suffix[16] = "";

	if (stream && stream->tid)
		snprintf(suffix, sizeof(suffix), ".%d", stream->tid);
	else if (stream && stream->cpu >= 0)
		snprintf(suffix, sizeof(suffix), ".cpu%d", stream->cpu);
	make_name(desc->name, "", channel->desc.name, suffix);
	make_name(desc->format, "", channel->desc.format, "");
	make_name(name, "", channel->desc.name, "");
	if (!kinds || !*kinds || kinds[strspn(kinds, WT_NAME_CHARACTERS ",")] ||
	    strlen(kinds) + sizeof("," REPLAY_KIND) > sizeof(desc->kinds))
		kinds = name;
	snprintf(desc->kinds, sizeof(desc->kinds), "%s%s", kinds,
		 wt_list_has(kinds, REPLAY_KIND, strlen(REPLAY_KIND)) ? "" : "," REPLAY_KIND);
}

static int add_player(struct wavetap_replay *replay, struct wt_map *by_name,
		      const struct wt_input_channel *whole, const struct wt_player *player)
{
	const struct wt_channel *channel = &whole->channel;
	bool is_part = player->stream != WT_ALL_STREAMS;
	struct wavetap_channel_desc desc = { 0 };
	struct wt_replay_device *device;
	char pid[16];

	snprintf(pid, sizeof(pid), "%d", channel->desc.pid);
	describe(&desc, channel, is_part ? whole->streams.items[player->stream] : NULL);
	device = find_place(replay, by_name, channel->desc.device ?: pid, desc.name);
	if (!device)
		return wt_no_memory();
	device->definitions_size += player->definitions_size;
	device->descs[device->count] = desc;
	device->players[device->count++] = *player;
	return 0;
}

/* Whether a record's meaning depends on the ones before it in its own ring. */
static bool declares_states_of_a_ring(const struct wt_input_channel *channel)
{
	wt_array_for_each(definition, &channel->definitions) {
		struct wavetap_declaration declaration = { 0 };

		if (definition->type != WAVETAP_DEFINE_RECORD)
			continue;
		memcpy(&declaration, definition->data, MIN(definition->size, sizeof(declaration)));
		if (declaration.role == WAVETAP_ROLE_SWITCH ||
		    (declaration.role == WAVETAP_ROLE_PUSH && !declaration.track[0]))
			return true;
	}
	return false;
}

/* States nest within a thread or a CPU. Other CPUs stay together, where their keys pair. */
static bool must_be_split(const struct wt_input_channel *channel)
{
	bool has_cpus = false;

	wt_array_for_each(stream, &channel->streams) {
		if ((*stream)->tid)
			return true;
		has_cpus |= (*stream)->cpu >= 0;
	}
	return has_cpus && declares_states_of_a_ring(channel);
}

static int lay_out(struct wavetap_replay *replay, const struct wavetap_input *input)
{
	struct wt_map by_name = { 0 };
	int err = 0;

	for (size_t i = 0; !err && i < input->channels.count; i++) {
		struct wt_input_channel *channel = input->channels.items[i];
		struct wt_player player = { replay, i, WT_ALL_STREAMS };

		wt_array_for_each(definition, &channel->definitions)
			player.definitions_size += definition->size;
		if (!must_be_split(channel))
			err = add_player(replay, &by_name, channel, &player);
		else
			for (player.stream = 0; !err && player.stream < channel->streams.count;
			     player.stream++)
				err = add_player(replay, &by_name, channel, &player);
	}
	wt_map_clear(&by_name, NULL);
	return err;
}

static int ignore_records(struct wt_stream *stream, const struct wt_record *records, size_t count)
{
	return 0;
}

static int ignore_event(struct wt_stream *stream, enum wt_batch_kind kind,
			const struct wt_record *record)
{
	return 0;
}

static bool stop_at_once(struct wt_consumer *consumer, int64_t time, int64_t *alarm)
{
	return false;
}

static int survey(struct wavetap_replay *replay, const char *path)
{
	static const int no_error;
	struct wt_consumer first_record = { ignore_records, ignore_event, stop_at_once, &no_error };
	struct wavetap_input *input;
	int err = wavetap_input_open(path, &input);

	if (err)
		return err;
	/* Each start opens it again, by which time the program may be in another folder. */
	replay->path = realpath(path, NULL);
	err = replay->path ? wt_input_merge(input, &first_record) :
			     wt_fail_errno("cannot read %s", path);
	err = err ?: wt_input_check_usable(input);
	err = err ?: lay_out(replay, input);
	replay->origin = input->origin;
	wavetap_input_close(input);
	return err;
}

static bool is_chosen(const struct wavetap_replay *replay, const struct wt_replay_device *device)
{
	return !replay->options.device || !strcmp(replay->options.device, device->name);
}

static int refuse_size(const struct wavetap_replay *replay, const char *path, size_t size,
		       size_t most, const char *unit)
{
	return wt_fail(-E2BIG,
		       "%s gives %zu %s, and a replay has at most %zu; choose a device, such as %s",
		       path, size, unit, most, replay->devices.items[0]->name);
}

static int check_size(const struct wavetap_replay *replay, const char *path)
{
	size_t channels = 0, bytes = 0;

	wt_array_for_each(device, &replay->devices) {
		channels += is_chosen(replay, *device) ? (*device)->count : 0;
		bytes += is_chosen(replay, *device) ? (*device)->definitions_size : 0;
	}
	if (channels > CHANNELS_MAX)
		return refuse_size(replay, path, channels, CHANNELS_MAX, "channels");
	if (bytes >> 20 > DEFINITIONS_MIB_MAX)
		return refuse_size(replay, path, bytes >> 20, DEFINITIONS_MIB_MAX,
				   "MiB of definitions");
	return 0;
}

static int open_devices(struct wavetap_replay *replay, const char *path)
{
	const char *only = replay->options.device;
	bool has_any = false;

	wt_array_for_each(at, &replay->devices) {
		struct wt_replay_device *device = *at;
		const struct wavetap_provider_options options = {
			.size = sizeof(options),
			.device = device->name,
			.channels = device->descs,
			.channel_count = device->count,
			.served = replay->options.served,
			.ops = &wt_player_ops,
			.context = device,
		};
		int err;

		if (!is_chosen(replay, device))
			continue;
		err = wavetap_provider_open(&options, &device->provider);
		if (err)
			return err;
		has_any = true;
	}
	if (!replay->devices.count)
		return wt_fail(-ENOENT, "%s has no channel to replay", path);
	return has_any ? 0 :
			 wt_fail(-ENOENT, "%s gives no device '%s'; its first is %s", path, only,
				 replay->devices.items[0]->name);
}

int wavetap_replay_open(const char *path, const struct wavetap_replay_options *options,
			struct wavetap_replay **replay)
{
	struct wavetap_replay *self = malloc(sizeof(*self));
	int err;

	*replay = NULL;
	if (!self)
		return wt_no_memory();
	*self = (struct wavetap_replay){ .lock = PTHREAD_MUTEX_INITIALIZER };
	err = wt_library_check() ?: wt_copy_options(&self->options, sizeof(self->options), options);
	err = err ?: survey(self, path);
	err = err ?: check_size(self, path);
	err = err ?: open_devices(self, path);
	if (err) {
		wavetap_replay_close(self);
		return err;
	}
	*replay = self;
	return 0;
}

void wavetap_replay_close(struct wavetap_replay *replay)
{
	if (!replay)
		return;
	wt_array_for_each(device, &replay->devices) {
		wavetap_provider_close((*device)->provider);
		free(*device);
	}
	wt_array_free(&replay->devices);
	wt_tape_put(replay->tape);
	free(replay->path);
	free(replay);
}
