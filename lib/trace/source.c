// SPDX-License-Identifier: MIT
/* A trace file, or a folder of them, as an input. */
#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include <wavetap/base.h>

#include "systems.h"
#include "trace/ahead.h"
#include "trace/codec.h"
#include "trace/cursor.h"
#include "util/error.h"

#define FILES_AHEAD 64
/* Streams that are read in time order share this lead for fetching their next chunks. */
#define RECORDS_AHEAD (256u << 10)

struct file {
	struct wt_trace_index index;
	const char *host;    /* until the index is trimmed */
	int64_t unix_offset; /* turns its monotonic time into Unix time */
	struct wt_drift drift;
};

struct listing {
	char **items;
	size_t count, capacity;
};

struct source {
	struct wt_trace_io io;
	struct wt_ahead *ahead;
	struct listing paths;
	WT_ARRAY(struct file *) files;
	WT_ARRAY(struct wt_trace_cursor *) cursors;
	struct wt_map first_of_boot; /* by boot id and host */
};

/* Files of one boot share one offset, so that their monotonic times stay comparable. */
static int find_unix_offset(struct source *source, struct file *file)
{
	const struct wt_clocks *clocks = &file->index.clocks;
	const struct wt_clock_pair *pair;
	const struct file *first;
	char boot[256];

	if (!clocks->count)
		return 0;
	/* A flight recorder may have run for days, through suspends, before what it kept. */
	pair = &clocks->items[file->index.host.is_flight ? clocks->count - 1 : 0];
	file->unix_offset = (int64_t)((uint64_t)pair->unix_time - (uint64_t)pair->monotonic);
	if (file->index.host.is_flight || !file->index.host.name)
		return 0;
	snprintf(boot, sizeof(boot), "%s/%s", file->index.host.boot_id ?: "",
		 file->index.host.name);
	first = wt_map_get(&source->first_of_boot, boot, strlen(boot));
	if (!first)
		return wt_map_put(&source->first_of_boot, boot, strlen(boot), file);
	/* A larger difference is a suspend or a step of the clock between the recordings. */
	if ((uint64_t)first->unix_offset - (uint64_t)file->unix_offset + NS_PER_S < 2 * NS_PER_S)
		file->unix_offset = first->unix_offset;
	return 0;
}

/* A job's own measurements are better than any host's idea of Unix time. */
static void align(struct file *file)
{
	struct wt_alignment alignment;

	wt_array_for_each(entry, &file->index.entries) {
		if (!(*entry)->channel || !wt_alignment_read((*entry)->channel, &alignment))
			continue;
		file->unix_offset = alignment.offset;
		file->drift = alignment.drift;
		return;
	}
}

static int add_definitions(const struct file *file, struct wt_indexed *entry)
{
	const struct wt_buffer *log = &entry->definitions;
	struct wavetap_record header;
	int err = 0;

	for (size_t at = 0; !err && at + sizeof(header) <= log->count;) {
		memcpy(&header, log->items + at, sizeof(header));
		if (!header.type) {
			at += 8; /* in a hole that damage has left */
			continue;
		}
		if (WAVETAP_RECORD_SPACE(header.size) > log->count - at) {
			wt_input_damage(
				entry->channel->input,
				"%s: the definitions of channel %s are garbled at their byte %zu",
				file->index.path, entry->channel->desc.name, at);
			break;
		}
		err = wt_channel_define(entry->channel, header.type,
					log->items + at + sizeof(header), header.size);
		at += WAVETAP_RECORD_SPACE(header.size);
	}
	wt_array_free(&entry->definitions);
	return err;
}

static int add_channel(struct source *source, const struct file *file, struct wt_indexed *entry)
{
	const struct wt_channel_desc desc = {
		.format = entry->facts.format ?: "",
		.name = entry->facts.name ?: "",
		.host = file->index.host.name,
		.device = entry->facts.device,
		.process = entry->facts.process,
		.pid = entry->facts.pid,
	};
	int err;

	wt_input_add_lost(source->io.input, entry->lost);
	err = wt_input_add_channel(source->io.input, &desc, &entry->channel);
	return err ?: add_definitions(file, entry);
}

/* Stalls get a channel of their own, so that the real one's decoder sees one stream a thread. */
static int get_stall_channel(struct wt_indexed *owner, struct wt_channel **channel)
{
	struct wt_channel_desc desc = owner->channel->desc;
	int err = 0;

	desc.format = WAVETAP_FORMAT_DECLARED;
	desc.name = "wavetap";
	if (!owner->stall_channel)
		err = wt_input_add_channel(owner->channel->input, &desc, &owner->stall_channel);
	*channel = owner->stall_channel;
	return err;
}

static char *name_origin(const struct file *file, const struct wt_channel_desc *desc, int32_t tid)
{
	const char *path = file->index.path;
	char *text;

	if (desc->device)
		return asprintf(&text, "%s: %s/%s", path, desc->device, desc->name) < 0 ? NULL :
											  text;
	return asprintf(&text, "%s: thread %d of process %d", path, tid, desc->pid) < 0 ? NULL :
											  text;
}

static int add_cursor(struct source *source, const struct file *file,
		      const struct wt_indexed *entry, struct wt_indexed *owner)
{
	struct wt_trace_cursor *cursor = malloc(sizeof(*cursor));
	struct wt_channel *channel = owner->channel;
	bool counts_ticks = owner->facts.counts_ticks;
	int64_t namespace_offset = counts_ticks ? 0 : owner->facts.clock_offset;
	int err;

	if (!cursor || wt_array_add(&source->cursors, cursor)) {
		free(cursor);
		return wt_no_memory();
	}
	*cursor = (struct wt_trace_cursor){
		.stream.thread = entry->facts.thread,
		.stream.tid = entry->facts.tid,
		.stream.cpu = entry->facts.cpu,
		.index = &file->index,
		.entry = entry,
		.io = &source->io,
		.ahead = source->ahead,
		.counts_ticks = counts_ticks,
		.offset = (int64_t)((uint64_t)file->unix_offset - (uint64_t)namespace_offset),
		.drift = file->drift,
		.stream.starts_midway = entry->follows_pause || file->index.host.is_flight,
		.holds_stalls = entry->facts.holds_stalls,
	};
	cursor->following = source->cursors.items[0];
	if (source->cursors.count > 1)
		source->cursors.items[source->cursors.count - 2]->following = cursor;
	cursor->stream.origin = name_origin(file, &channel->desc, cursor->stream.tid);
	if (!cursor->stream.origin)
		return wt_no_memory();
	wt_trace_cursor_init(cursor);
	err = cursor->holds_stalls ? get_stall_channel(owner, &channel) : 0;
	return err ?: wt_channel_add_stream(channel, &cursor->stream);
}

static int add_stream(struct source *source, const struct file *file,
		      const struct wt_indexed *entry)
{
	uint32_t id = entry->facts.channel;
	struct wt_indexed *owner = wt_map_get(&file->index.by_id, &id, sizeof(id));
	const char *lacking = NULL;

	if (!owner || !owner->channel)
		lacking = "description";
	else if (owner->facts.counts_ticks && file->index.clocks.count < 2)
		lacking = "clock";
	if (!lacking)
		return add_cursor(source, file, entry, owner);
	wt_input_damage(source->io.input,
			"%s: %" PRIu64 " records, from byte %" PRIu64 " on, have lost their %s",
			file->index.path, entry->records, entry->chunks.items[0], lacking);
	wt_input_add_lost(source->io.input, entry->records);
	return 0;
}

/* Takes @built over, unless that is NULL. */
static int add_file(struct source *source, const char *path, struct wt_trace_index *built)
{
	struct file *file = calloc(1, sizeof(*file));
	int err;

	if (!file || wt_array_add(&source->files, file)) {
		if (built)
			wt_trace_index_release(built);
		free(file);
		return wt_no_memory();
	}
	if (built)
		file->index = *built;
	err = built ? 0 : wt_trace_index_build(&file->index, &source->io, path);
	err = err ?: find_unix_offset(source, file);
	wt_array_for_each(entry, &file->index.entries)
		if (!err && (*entry)->kind == WT_CHUNK_CHANNEL)
			err = add_channel(source, file, *entry);
	align(file);
	wt_array_for_each(entry, &file->index.entries)
		if (!err && (*entry)->chunks.count)
			err = add_stream(source, file, *entry);
	wt_array_for_each(note, &file->index.end.notes)
		wt_input_note(source->io.input, "%s", *note);
	return err;
}

/* The paths in the folder, in natural order if it @sorts. -ENOTDIR: it is none. */
static int list_folder(const char *folder, bool sorts, struct listing *paths)
{
	const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
	struct dirent **names;
	int count = scandir(folder, &names, NULL, sorts ? versionsort : NULL), err;

	if (count < 0)
		return wt_fail_errno("cannot read the folder %s", folder);
	err = wt_array_reserve(paths, count);
	for (int i = 0; i < count; i++) {
		const char *name = names[i]->d_name;

		if (!err && name[0] != '.') {
			if (asprintf(&paths->items[paths->count], "%s%s%s", folder, slash, name) <
			    0)
				err = wt_no_memory();
			else
				paths->count++;
		}
		free(names[i]);
	}
	free(names);
	return err;
}

static void free_listing(struct listing *paths)
{
	wt_array_for_each(path, paths)
		free(*path);
	wt_array_free(paths);
}

static bool recognises(const char *path)
{
	struct listing paths = { 0 };
	bool has_trace = wt_is_trace_file(path);

	if (!has_trace && !list_folder(path, false, &paths))
		for (size_t i = 0; !has_trace && i < paths.count; i++)
			has_trace = wt_is_trace_file(paths.items[i]);
	free_listing(&paths);
	return has_trace;
}

/* A file that cannot be read costs only itself. */
static int add_if_trace(struct source *source, const char *path, struct wt_fetch *fetch)
{
	const char *suffix = strrchr(path, '.');
	struct wt_trace_index built;
	int err = 0;

	if (wt_fetch_take_index(fetch, &built))
		err = add_file(source, path, &built);
	else if (wt_is_trace_file(path))
		err = add_file(source, path, NULL);
	else if (suffix && !strcmp(suffix, WT_TRACE_SUFFIX))
		err = access(path, R_OK) ? wt_fail_errno("cannot open %s", path) :
					   wt_fail(-EBADMSG, "%s is empty, or no trace", path);
	if (!err || err == -ENOMEM)
		return err;
	wt_input_damage(source->io.input, "%s", wavetap_error());
	return 0;
}

static int add_folder(struct source *source, const char *folder)
{
	struct listing *paths = &source->paths;
	struct wt_fetch *fetches[FILES_AHEAD] = { 0 };
	int err = list_folder(folder, true, paths);

	for (size_t i = 0, wanted = 1; !err && i < paths->count; i++) {
		for (; wanted < MIN(paths->count, i + FILES_AHEAD); wanted++)
			fetches[wanted % FILES_AHEAD] =
				wt_fetch_index(source->ahead, paths->items[wanted]);
		err = add_if_trace(source, paths->items[i], fetches[i % FILES_AHEAD]);
	}
	if (source->files.count == paths->count)
		wt_input_claim_folder(source->io.input);
	return err;
}

static int open_source(struct wavetap_input *input, const char *path, void **result)
{
	struct source *source = *result = calloc(1, sizeof(*source));
	int err;

	if (!source)
		return wt_no_memory();
	source->io.input = input;
	source->io.zstd = ZSTD_createDCtx();
	if (!source->io.zstd)
		return wt_no_memory();
	wt_input_set_unix_time(input);
	source->ahead = wt_ahead_new(wt_input_workers(input));
	err = wt_is_trace_file(path) ? add_file(source, path, NULL) : add_folder(source, path);
	wt_array_for_each(cursor, &source->cursors)
		(*cursor)->lead = MAX(RECORDS_AHEAD / source->cursors.count, WT_UNPACK_MAX);
	return err;
}

static void close_source(void *context)
{
	struct source *source = context;

	if (!source)
		return;
	wt_ahead_free(source->ahead);
	wt_array_for_each(cursor, &source->cursors) {
		wt_trace_cursor_release(*cursor);
		free((char *)(*cursor)->stream.origin);
		free(*cursor);
	}
	wt_array_for_each(file, &source->files) {
		wt_trace_index_release(&(*file)->index);
		free(*file);
	}
	wt_trace_io_release(&source->io);
	free_listing(&source->paths);
	wt_array_free(&source->cursors);
	wt_array_free(&source->files);
	wt_map_clear(&source->first_of_boot, NULL);
	free(source);
}

static const struct wt_source trace_source = {
	.name = "a wavetap trace",
	.recognises = recognises,
	.open = open_source,
	.close = close_source,
};

const struct wt_system wt_trace_system = {
	.sources = (const struct wt_source *const[]){ &trace_source, NULL },
};
