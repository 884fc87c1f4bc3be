// SPDX-License-Identifier: MIT
/* Recognises an input, and connects its source to the decoders. */
#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "input/reading.h"
#include "systems.h"
#include "util/error.h"

static bool is_empty_folder(const char *path)
{
	DIR *folder = opendir(path);
	const struct dirent *entry;
	bool is_empty = folder;

	while (is_empty && (entry = readdir(folder)))
		is_empty = !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..");
	if (folder)
		closedir(folder);
	return is_empty;
}

static int check_readable(const char *path, struct stat *status)
{
	if (stat(path, status) || eaccess(path, S_ISDIR(status->st_mode) ? R_OK | X_OK : R_OK))
		return wt_fail_errno("cannot read %s", path);
	if (S_ISDIR(status->st_mode))
		return is_empty_folder(path) ? wt_fail(-ENODATA, "%s is an empty folder", path) : 0;
	if (!S_ISREG(status->st_mode))
		return wt_fail(-EINVAL, "%s is not a file or a folder: save it to a file first",
			       path);
	return status->st_size ? 0 : wt_fail(-ENODATA, "%s is empty", path);
}

/* The first source that recognises @path, or with @after the first after that; or NULL. */
static const struct wt_source *find_source(const char *path, const struct wt_source *after)
{
	wt_for_each_system(system) {
		for (const struct wt_source *const *at = system->sources; at && *at; at++) {
			if (!after && (*at)->recognises(path))
				return *at;
			if (after == *at)
				after = NULL;
		}
	}
	return NULL;
}

static int refuse_unknown(const char *path)
{
	char known[512] = "";

	wt_for_each_system(system) {
		for (const struct wt_source *const *at = system->sources; at && *at; at++) {
			size_t used = strlen(known);

			snprintf(known + used, sizeof(known) - used, "%s%s", used ? ", or " : "",
				 (*at)->name);
		}
	}
	return wt_fail(-EMEDIUMTYPE, "%s is of no known format: expected %s", path, known);
}

/* In a folder, each source may find files of its own. */
static int refuse_mixture(const struct wavetap_input *input)
{
	const struct wt_source *other = input->is_claimed ? NULL :
							    find_source(input->path, input->source);

	if (!other)
		return 0;
	return wt_fail(-EMEDIUMTYPE,
		       "%s holds both %s and %s, which cannot be read as one: "
		       "name a file or folder within it, or move one out",
		       input->path, input->source->name, other->name);
}

int wavetap_input_open(const char *path, struct wavetap_input **input)
{
	struct wavetap_input *opened = NULL;
	const struct wt_source *source;
	struct stat status;
	int err = check_readable(path, &status);

	if (err)
		return err;
	source = find_source(path, NULL);
	err = source ? wt_input_open_with(source, path, &opened) : refuse_unknown(path);
	if (!err && S_ISDIR(status.st_mode))
		err = refuse_mixture(opened);
	if (err) {
		wavetap_input_close(opened);
		return err;
	}
	opened->is_on_disk = true;
	*input = opened;
	return 0;
}

int wt_input_open_with(const struct wt_source *source, const char *path,
		       struct wavetap_input **result)
{
	struct wavetap_input *input = calloc(1, sizeof(*input));
	int err;

	if (!input)
		return wt_no_memory();
	wt_workers_init(&input->workers, WT_WORKERS_MAX);
	input->path = strdup(path);
	err = input->path ? wt_timeline_new(&input->timeline) : wt_no_memory();
	if (!err) {
		input->source = source;
		err = source->open(input, path, &input->source_state);
	}
	if (err) {
		wavetap_input_close(input);
		return err;
	}
	*result = input;
	return 0;
}

static void free_channel(struct wt_input_channel *channel)
{
	wt_array_for_each(definition, &channel->definitions)
		if (!definition->is_borrowed)
			free(definition->data);
	wt_array_free(&channel->definitions);
	wt_array_free(&channel->properties);
	wt_array_free(&channel->streams);
	free(channel);
}

void wavetap_input_close(struct wavetap_input *input)
{
	if (!input)
		return;
	wt_workers_release(&input->workers);
	wt_array_for_each(decoder, &input->decoders)
		decoder->format->close(decoder->state);
	if (input->source)
		input->source->close(input->source_state);
	wt_array_for_each(channel, &input->channels)
		free_channel(*channel);
	wt_timeline_free(input->timeline);
	wt_messages_free(&input->damage);
	wt_messages_free(&input->warnings);
	wt_messages_free(&input->notes);
	wt_array_free(&input->decoders);
	wt_array_free(&input->channels);
	wt_array_free(&input->streams);
	wt_array_free(&input->gaps);
	free(input->path);
	free(input);
}

uint64_t wavetap_input_records(const struct wavetap_input *input)
{
	return input->records;
}

uint64_t wavetap_input_lost(const struct wavetap_input *input)
{
	return input->lost;
}

void wavetap_input_set_progress(struct wavetap_input *input,
				int (*progress)(const struct wavetap_input *input, void *context),
				void *context)
{
	input->progress = progress;
	input->progress_context = context;
}

const char *wt_input_path(const struct wavetap_input *input)
{
	return input->path;
}

struct wt_workers *wt_input_workers(struct wavetap_input *input)
{
	return &input->workers;
}

bool wt_input_skips_report(const struct wavetap_input *input)
{
	return input->skips_report;
}

void wt_input_set_unix_time(struct wavetap_input *input)
{
	input->is_unix_time = true;
}

void wt_input_claim_folder(struct wavetap_input *input)
{
	input->is_claimed = true;
}

void wt_input_add_lost(struct wavetap_input *input, uint64_t lost)
{
	input->lost = lost > INT64_MAX - input->lost ? INT64_MAX : input->lost + lost;
}

static int open_decoder(struct wavetap_input *input, struct wt_input_channel *channel, bool draws)
{
	struct wt_decoder added = { channel->format };
	int err;

	wt_array_for_each(decoder, &input->decoders) {
		if (decoder->format == channel->format) {
			channel->channel.decoder = decoder->state;
			return 0;
		}
	}
	err = wt_array_reserve(&input->decoders, input->decoders.count + 1);
	err = err ?: added.format->open(input, draws ? input->timeline : NULL, &added.state);
	channel->channel.decoder = added.state;
	return err ?: wt_array_add(&input->decoders, added);
}

static int introduce(struct wavetap_input *input, struct wt_input_channel *channel, bool draws)
{
	const struct wt_format *format = channel->format;
	int err = open_decoder(input, channel, draws);

	channel->channel.twin = wt_channel_find_twin(channel);
	if (!err && format->add_channel)
		err = format->add_channel(&channel->channel);
	wt_array_for_each(definition, &channel->definitions)
		if (!err && format->define)
			err = format->define(&channel->channel, definition->type, definition->data,
					     definition->size);
	wt_array_for_each(stream, &channel->streams)
		if (!err && format->add_stream)
			err = format->add_stream(*stream);
	return err;
}

static bool can_run_ahead(const struct wt_stream *stream)
{
	const struct wt_format *format = wt_input_channel(stream->channel)->format;

	return format->decode_ahead || (format->is_independent && format->is_independent(stream));
}

static enum wt_order choose_order(const struct wavetap_input *input, enum wt_order wanted)
{
	if (wanted != WT_BY_BATCH && wanted != WT_BY_CHUNK)
		return wanted;
	/* A CPU shows what its threads do, so their changes must come in order. */
	wt_array_for_each(track, &input->timeline->tracks)
		if (wt_is_cpu(*track))
			return WT_IN_TIME;
	/* A device's times may go back, and sorting those would reorder the changes of a lane. */
	wt_array_for_each(stream, &input->streams)
		if (wanted == WT_BY_BATCH && !can_run_ahead(*stream))
			return WT_IN_TIME;
	wt_array_for_each(stream, &input->streams)
		if (can_run_ahead(*stream) && input->streams.count > 1)
			return wanted;
	return WT_IN_TIME;
}

int wt_input_read(struct wavetap_input *input, struct wt_consumer *consumer, bool draws)
{
	int err = 0;

	if (input->was_read)
		return wt_fail(-EALREADY, "%s has been read: open it again", input->path);
	input->was_read = true;
	wt_array_for_each(channel, &input->channels)
		err = err ?: introduce(input, *channel, draws);
	wt_array_for_each(decoder, &input->decoders)
		if (!err && decoder->format->start)
			err = decoder->format->start(decoder->state);
	if (err)
		return err;
	input->order = choose_order(input, consumer->order);
	return wt_input_merge(input, consumer);
}

int wt_input_check_usable(const struct wavetap_input *input)
{
	if (input->is_damaged && !input->records)
		return wt_fail(-EBADMSG, "nothing in %s is usable", input->path);
	return 0;
}
