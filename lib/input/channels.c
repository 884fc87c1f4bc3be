// SPDX-License-Identifier: MIT
/* The channels that a source adds, with their definitions and streams. */
#include "input/reading.h"
#include "systems.h"
#include "util/error.h"

#define NOTE_KEY "note="

/* The processes of a job define the same. A channel looks for that in this many before it. */
#define KIN_MAX 32

static const struct wt_format *find_format(const char *name)
{
	wt_for_each_system(system)
		for (const struct wt_format *const *at = system->formats; at && *at; at++)
			if (!strcmp((*at)->name, name))
				return *at;
	return &wt_raw_format;
}

int wt_input_add_channel(struct wavetap_input *input, const struct wt_channel_desc *desc,
			 struct wt_channel **result)
{
	struct wt_channel_desc copy = *desc;
	const char **strings[] = { &copy.format, &copy.name, &copy.host, &copy.device,
				   &copy.process };
	struct wt_input_channel *channel;
	size_t size = sizeof(*channel);
	char *room;

	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		size += *strings[i] ? strlen(*strings[i]) + 1 : 0;
	channel = calloc(1, size);
	if (!channel || wt_array_add(&input->channels, channel)) {
		free(channel);
		return wt_no_memory();
	}
	room = (char *)(channel + 1);
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		const char *string = *strings[i];

		if (string) {
			*strings[i] = room;
			room = stpcpy(room, string) + 1;
		}
	}
	channel->channel = (struct wt_channel){ .desc = copy, .input = input };
	channel->index = input->channels.count - 1;
	channel->format = find_format(desc->format);
	*result = &channel->channel;
	return 0;
}

/* The channel that was added @distance before, or NULL. */
static const struct wt_input_channel *kin_of(const struct wt_input_channel *channel,
					     size_t distance)
{
	if (distance > MIN(channel->index, KIN_MAX))
		return NULL;
	return channel->channel.input->channels.items[channel->index - distance];
}

/* An earlier channel's copy of what is to be this one's next definition, or NULL. */
static char *borrow(const struct wt_input_channel *channel, uint32_t type, const void *data,
		    size_t size)
{
	const size_t place = channel->definitions.count;
	const struct wt_input_channel *kin;

	for (size_t distance = 1; size && (kin = kin_of(channel, distance)); distance++) {
		const struct wt_definition *theirs = kin->definitions.items;

		if (place < kin->definitions.count && theirs[place].type == type &&
		    theirs[place].size == size && !memcmp(theirs[place].data, data, size))
			return theirs[place].data;
	}
	return NULL;
}

static bool are_twins(const struct wt_input_channel *a, const struct wt_input_channel *b)
{
	if (a->format != b->format || a->channel.desc.device || b->channel.desc.device ||
	    a->definitions.count != b->definitions.count ||
	    strcmp(a->channel.desc.name, b->channel.desc.name) != 0)
		return false;
	for (size_t i = 0; i < a->definitions.count; i++) {
		const struct wt_definition *x = &a->definitions.items[i],
					   *y = &b->definitions.items[i];

		if (x->type != y->type ||
		    (x->type != WAVETAP_DEFINE_PROPERTY && x->data != y->data))
			return false;
	}
	return true;
}

const struct wt_channel *wt_channel_find_twin(const struct wt_input_channel *channel)
{
	const struct wt_input_channel *kin;

	for (size_t distance = 1; (kin = kin_of(channel, distance)); distance++)
		if (are_twins(channel, kin))
			return kin->channel.twin ?: &kin->channel;
	return NULL;
}

int wt_channel_define(struct wt_channel *channel, uint32_t type, const void *data, size_t size)
{
	struct wt_input_channel *whole = wt_input_channel(channel);
	char *borrowed = borrow(whole, type, data, size);
	struct wt_definition definition = { type, borrowed, size };

	if (wt_array_reserve(&whole->definitions, whole->definitions.count + 1))
		return -ENOMEM;
	definition.data = borrowed ?: calloc(1, size + 1);
	if (!definition.data)
		return wt_no_memory();
	if (size && !borrowed)
		memcpy(definition.data, data, size);
	whole->definitions.items[whole->definitions.count++] = definition;
	if (type != WAVETAP_DEFINE_PROPERTY)
		return 0;
	if (!strncmp(definition.data, NOTE_KEY, strlen(NOTE_KEY)))
		wt_input_note(channel->input, "%s", definition.data + strlen(NOTE_KEY));
	return wt_array_add(&whole->properties, definition.data);
}

int wt_channel_add_stream(struct wt_channel *channel, struct wt_stream *stream)
{
	int err;

	stream->channel = channel;
	err = wt_array_add(&wt_input_channel(channel)->streams, stream);
	return err ?: wt_array_add(&channel->input->streams, stream);
}

void wt_hold_put(struct wt_hold *hold)
{
	if (!hold || --hold->holders)
		return;
	free(hold->data);
	free(hold);
}

const char *wt_channel_property(const struct wt_channel *channel, const char *key)
{
	const struct wt_input_channel *whole = wt_input_channel(channel);
	size_t length = strlen(key);

	for (size_t i = whole->properties.count; i--;) {
		const char *text = whole->properties.items[i];

		if (!strncmp(text, key, length) && text[length] == '=')
			return text + length + 1;
	}
	return NULL;
}

static int32_t rank_of(const struct wt_channel *channel)
{
	const char *text = wt_channel_property(channel, "rank") ?: "";
	char *end;
	long rank = strtol(text, &end, 10);

	return end == text || *end || rank < 0 || rank > INT32_MAX ? -1 : (int32_t)rank;
}

struct wt_group *wt_channel_group(struct wt_channel *channel)
{
	const struct wt_channel_desc *desc = &channel->desc;
	const struct wt_group_desc group = {
		.kind = desc->device ? WT_GROUP_DEVICE : WT_GROUP_PROCESS,
		.host = desc->host,
		.name = desc->device ?: desc->process,
		.pid = desc->pid,
		.rank = desc->device ? -1 : rank_of(channel),
	};

	return wt_timeline_group(channel->input->timeline, &group);
}

struct wt_track *wt_stream_track(struct wt_stream *stream)
{
	struct wt_channel *channel = stream->channel;
	const struct wt_group_desc cpus = { WT_GROUP_CPUS, channel->desc.host, .rank = -1 };
	struct wt_group *group;

	if (!stream->tid && stream->cpu >= 0) {
		group = wt_timeline_group(channel->input->timeline, &cpus);
		return group ? wt_group_track(group, stream->cpu, NULL) : NULL;
	}
	group = wt_channel_group(channel);
	if (!group)
		return NULL;
	return stream->tid ? wt_group_track(group, stream->tid, stream->thread) :
			     wt_group_track(group, -1, channel->desc.name);
}
