// SPDX-License-Identifier: MIT
/* An ovni trace folder, as a channel per process and a stream per thread. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include <wavetap/base.h>

#include "ovni/offsets.h"
#include "ovni/ovni.h"
#include "ovni/stream.h"
#include "ovni/walk.h"
#include "util/error.h"
#include "util/json.h"

#define SURVEY_READ_SIZE (64 << 10)
#define LOOMS_APART_MAX	 (3600 * NS_PER_S)
#define MADE_UP_TID	 (1 << 30) /* and up: no kernel gives these out */

struct loom {
	int64_t shift;
	struct wt_ovni_stream *first; /* in time */
};

struct process {
	struct wt_channel *channel;
	struct loom *loom;
	struct wt_map tids;
};

struct thread {
	struct wt_ovni_stream stream;
	struct process *process;
	char path[];
};

struct folder {
	struct wavetap_input *input;
	struct wt_ovni_offsets offsets;
	struct wt_map looms, processes;
	WT_ARRAY(struct thread *) threads;
};

struct metadata {
	struct json_object *root;
	char path[PATH_MAX];
};

/* What a file's name and metadata say of its stream. */
struct identity {
	enum wt_ovni_layout layout;
	char loom[512];
	int32_t pid, tid;
	bool is_other_part; /* than a thread */
};

static bool recognises(const char *path)
{
	enum wt_ovni_layout layout;
	struct wt_ovni_walk walk;
	bool found;

	if (!wt_ovni_walk_open(&walk, path, NULL))
		return false;
	found = wt_ovni_walk_next(&walk, &layout);
	wt_ovni_walk_close(&walk);
	return found;
}

/* Metadata */

/* Old layouts have nothing else, and for the present one it stands in for lost metadata. */
static void identify_by_path(struct identity *identity, const char *path)
{
	char copy[PATH_MAX], *rest = copy, *part;

	if (strstr(path, "loom.") || !realpath(path, copy))
		snprintf(copy, sizeof(copy), "%s", path);
	snprintf(identity->loom, sizeof(identity->loom), "unknown");
	while ((part = strsep(&rest, "/"))) {
		if (!strncmp(part, "loom.", strlen("loom.")))
			snprintf(identity->loom, sizeof(identity->loom), "%s",
				 strchr(part, '.') + 1);
		else if (!wt_ovni_parse_name(part, "proc.", "", &identity->pid) &&
			 !wt_ovni_parse_name(part, "thread.", "", &identity->tid))
			wt_ovni_parse_name(part, "thread.", ".obs", &identity->tid);
	}
}

static void identify_by_metadata(struct folder *folder, struct identity *identity, const char *path,
				 const struct json_object *root)
{
	struct json_object *ovni = json_object_object_get(root, "ovni");
	const char *loom = wt_json_text(ovni, "loom");
	int32_t pid = (int32_t)wt_json_int(ovni, "pid", 0);
	int32_t tid = (int32_t)wt_json_int(ovni, "tid", 0);

	identity->is_other_part = strcmp(wt_json_text(ovni, "part") ?: "thread", "thread") != 0;
	if (identity->is_other_part)
		return;
	if (wt_json_int(root, "version", 0) != 3)
		wt_input_damage(folder->input, "%s: the metadata's version is not 3", path);
	if (!loom || !pid || !tid)
		wt_input_damage(folder->input, "%s: the metadata lacks ovni.%s", path,
				!loom ? "loom" : (pid ? "tid" : "pid"));
	if (loom)
		snprintf(identity->loom, sizeof(identity->loom), "%s", loom);
	identity->pid = pid ?: identity->pid;
	identity->tid = tid ?: identity->tid;
}

/* Loads the JSON object in the file @name beside @path. Else its root is NULL, which is damage. */
static void load_metadata(struct folder *folder, const char *path, const char *name,
			  struct metadata *metadata)
{
	struct json_object *root = NULL;
	char *text;

	wt_ovni_sibling(metadata->path, path, name);
	if (wt_ovni_read_text(metadata->path, &text)) {
		wt_input_damage(folder->input, "%s", wavetap_error());
		return;
	}
	if (wt_ovni_parse_json(text, strlen(text), &root))
		wt_input_damage(folder->input, "%s: %s", metadata->path, wavetap_error());
	else if (!json_object_is_type(root, json_type_object))
		wt_input_damage(folder->input, "%s: not a JSON object", metadata->path);
	free(text);
	if (json_object_is_type(root, json_type_object))
		metadata->root = root;
	else
		json_object_put(root);
}

static int define_text(struct wt_channel *channel, uint32_t type, const char *text)
{
	return wt_channel_define(channel, type, text, strlen(text));
}

static int define_metadata(struct wt_channel *channel, int32_t tid, const char *key,
			   const struct metadata *metadata)
{
	struct json_object *value = metadata->root;
	struct json_object *ovni = *key ? value : json_object_object_get(value, "ovni");
	const char *text = json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN);
	int64_t rank = wt_json_int(ovni, "rank", -1);
	struct wt_buffer definition = { 0 };
	char property[32];
	int err;

	if (!value)
		return 0;
	if (!text)
		return wt_no_memory();
	err = define_text(channel, WT_OVNI_DEFINE_ORIGIN, metadata->path);
	err = err ?: wt_buffer_append(&definition, &tid, sizeof(tid));
	err = err ?: wt_buffer_append(&definition, key, strlen(key) + 1);
	err = err ?: wt_buffer_append(&definition, text, strlen(text));
	if (!err)
		err = wt_channel_define(channel, WT_OVNI_DEFINE_METADATA, definition.items,
					definition.count);
	wt_array_free(&definition);
	if (err || rank < 0)
		return err;
	snprintf(property, sizeof(property), "rank=%" PRId64, rank);
	return define_text(channel, WAVETAP_DEFINE_PROPERTY, property);
}

/* Processes and threads */

static int open_process(struct folder *folder, struct process *process,
			const struct identity *identity, const char *path)
{
	const struct wt_channel_desc desc = { .format = WT_OVNI_FORMAT,
					      .name = "ovni",
					      .host = identity->loom,
					      .pid = identity->pid };
	struct metadata metadata = { 0 };
	uint32_t layout = identity->layout;
	int err;

	process->loom = wt_ovni_find_or_add(&folder->looms, identity->loom, strlen(identity->loom),
					    sizeof(struct loom));
	if (!process->loom)
		return wt_no_memory();
	process->loom->shift = wt_ovni_offset_of(&folder->offsets, identity->loom);

	/* What old layouts keep in this file has since moved, as it was, into "ovni". */
	if (layout != WT_OVNI_LAYOUT_3)
		load_metadata(folder, path, "metadata.json", &metadata);
	if (layout == WT_OVNI_LAYOUT_1 && wt_json_int(metadata.root, "version", 1) > 1)
		layout = WT_OVNI_LAYOUT_2;
	err = wt_input_add_channel(folder->input, &desc, &process->channel);
	if (!err)
		err = wt_channel_define(process->channel, WT_OVNI_DEFINE_FOLDER, &layout,
					sizeof(layout));
	err = err ?: define_text(process->channel, WAVETAP_DEFINE_PROPERTY, "kinds=app");
	err = err ?: define_metadata(process->channel, 0, "ovni", &metadata);
	json_object_put(metadata.root);
	return err;
}

static int claim_tid(struct folder *folder, struct thread *thread, int32_t tid)
{
	struct wt_map *tids = &thread->process->tids;
	const struct thread *other = wt_map_get(tids, &tid, sizeof(tid));

	if (other)
		wt_input_damage(folder->input, "%s: thread %d also has the stream %s", thread->path,
				tid, other->path);
	if (other || !tid)
		tid = MADE_UP_TID + (int32_t)folder->threads.count;
	thread->stream.stream.tid = tid;
	return wt_map_put(tids, &tid, sizeof(tid), thread);
}

static int join_process(struct folder *folder, struct thread *thread,
			const struct identity *identity)
{
	char key[sizeof(identity->loom) + 16];
	int size = snprintf(key, sizeof(key), "%d %s", identity->pid, identity->loom);
	struct process *process;
	int err;

	process = wt_ovni_find_or_add(&folder->processes, key, (size_t)size, sizeof(*process));
	if (!process)
		return wt_no_memory();
	thread->process = process;
	err = process->channel ? 0 : open_process(folder, process, identity, thread->path);
	return err ?: claim_tid(folder, thread, identity->tid);
}

static int identify(struct folder *folder, struct thread *thread, enum wt_ovni_layout layout)
{
	struct identity identity = { .layout = layout };
	struct metadata metadata = { 0 };
	char name[32];
	int err = 0;

	identify_by_path(&identity, thread->path);
	snprintf(name, sizeof(name), "thread.%d.json", identity.tid);
	if (layout == WT_OVNI_LAYOUT_3) {
		load_metadata(folder, thread->path, "stream.json", &metadata);
		if (metadata.root)
			identify_by_metadata(folder, &identity, metadata.path, metadata.root);
	} else if (wt_ovni_has_sibling(thread->path, name)) {
		load_metadata(folder, thread->path, name, &metadata);
	}

	if (!identity.is_other_part) {
		err = join_process(folder, thread, &identity);
		if (!err)
			err = define_metadata(thread->process->channel, thread->stream.stream.tid,
					      "", &metadata);
	}
	json_object_put(metadata.root);
	return err;
}

static bool has_events(const struct thread *thread)
{
	return thread->stream.survey.oldest != UINT64_MAX;
}

static void drop_other_part(struct folder *folder)
{
	struct thread *thread = folder->threads.items[--folder->threads.count];

	if (has_events(thread))
		wt_input_damage(folder->input,
				"%s: its events are skipped: ovni.part is not \"thread\"",
				thread->path);
	else
		wt_input_warn(folder->input, "%s: skipped: ovni.part is not \"thread\"",
			      thread->path);
	wt_ovni_stream_release(&thread->stream);
	free(thread);
}

static int add_thread(struct folder *folder, const char *found, enum wt_ovni_layout layout)
{
	struct wt_ovni_stream *stream;
	struct thread *thread;
	char path[PATH_MAX];
	int err;

	if (!wt_ovni_sibling(path, found,
			     layout == WT_OVNI_LAYOUT_3 ? "stream.obs" : basename(found)))
		return wt_fail(-ENAMETOOLONG, "%s: the path is too long", found);
	thread = calloc(1, sizeof(*thread) + strlen(path) + 1);
	if (!thread || wt_array_add(&folder->threads, thread)) {
		free(thread);
		return wt_no_memory();
	}
	memcpy(thread->path, path, strlen(path) + 1);
	stream = &thread->stream;
	stream->file = (struct wt_ovni_file){
		.path = thread->path, .fd = -1, .stays_open = true, .read_size = SURVEY_READ_SIZE
	};

	err = identify(folder, thread, layout);
	if (!err)
		err = wt_ovni_survey(folder->input, &stream->file, layout != WT_OVNI_LAYOUT_2021,
				     &stream->survey);
	wt_ovni_file_release(&stream->file);
	if (!err && !thread->process)
		drop_other_part(folder);
	return err;
}

/* The whole trace */

/* Returns the stream that starts first, or NULL if none has an event. */
static struct wt_ovni_stream *prepare_streams(struct folder *folder)
{
	struct wt_ovni_stream *first = NULL;

	for (size_t i = 0; i < folder->threads.count; i++) {
		struct thread *thread = folder->threads.items[i];
		struct wt_ovni_stream *stream = &thread->stream;
		struct loom *loom = thread->process->loom;

		if (!has_events(thread))
			continue;
		stream->shift = loom->shift;
		wt_ovni_stream_prepare(stream, i, folder->threads.count);
		if (!loom->first || stream->time < loom->first->time)
			loom->first = stream;
		if (!first || stream->time < first->time)
			first = stream;
	}
	return first;
}

/* A thread may start late, but a whole loom that does is on another clock. */
static void check_clocks(struct folder *folder, const struct wt_ovni_stream *first)
{
	wt_array_for_each(thread, &folder->threads) {
		const struct wt_ovni_stream *stream = &(*thread)->stream;

		if (stream == (*thread)->process->loom->first &&
		    stream->time > first->time + LOOMS_APART_MAX)
			wt_input_damage(
				folder->input,
				"%s: offset %" PRIu64 ": its clock starts %" PRId64
				" s after that of %s, over one hour apart: the hosts need clock offsets in clock-offsets.txt",
				stream->file.path, stream->survey.begin,
				stream->time / NS_PER_S - first->time / NS_PER_S, first->file.path);
	}
	wt_ovni_offsets_check(&folder->offsets, folder->input);
}

static int add_streams(struct folder *folder)
{
	const struct wt_ovni_stream *first = prepare_streams(folder);
	int err = 0;

	if (first)
		check_clocks(folder, first);
	for (size_t i = 0; i < folder->threads.count && !err; i++) {
		struct thread *thread = folder->threads.items[i];

		/* It still has a row, but must not stretch the timeline. */
		if (!has_events(thread)) {
			thread->stream.survey.oldest = 0;
			thread->stream.shift = first ? first->time : 0;
			wt_ovni_stream_prepare(&thread->stream, i, folder->threads.count);
		}
		err = wt_channel_add_stream(thread->process->channel, &thread->stream.stream);
	}
	return err;
}

static int open_folder(struct wavetap_input *input, const char *path, void **source)
{
	struct folder *folder = calloc(1, sizeof(*folder));
	enum wt_ovni_layout layout;
	struct wt_ovni_walk walk;
	const char *found;
	int err;

	*source = folder;
	if (!folder)
		return wt_no_memory();
	folder->input = input;
	if (!wt_ovni_walk_open(&walk, path, input))
		return wt_fail_errno("%s", path);

	err = wt_ovni_offsets_load(&folder->offsets, input, path);
	while (!err && (found = wt_ovni_walk_next(&walk, &layout)))
		err = add_thread(folder, found, layout);
	wt_ovni_walk_close(&walk);
	return err ?: add_streams(folder);
}

static void free_process(void *value)
{
	struct process *process = value;

	wt_map_clear(&process->tids, NULL);
	free(process);
}

static void close_folder(void *source)
{
	struct folder *folder = source;

	if (!folder)
		return;
	wt_array_for_each(thread, &folder->threads) {
		wt_ovni_stream_release(&(*thread)->stream);
		free(*thread);
	}
	wt_array_free(&folder->threads);
	wt_map_clear(&folder->processes, free_process);
	wt_map_clear(&folder->looms, free);
	wt_ovni_offsets_release(&folder->offsets);
	free(folder);
}

const struct wt_source wt_ovni_source = {
	.name = "an ovni trace",
	.recognises = recognises,
	.open = open_folder,
	.close = close_folder,
};
