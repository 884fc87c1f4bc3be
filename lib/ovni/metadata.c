// SPDX-License-Identifier: MIT
/*
 * Looms, processes and threads, from their definitions.
 *
 * A folder gives each stream.json whole, and the drop-in one member at a time,
 * so whatever members are there are merged into what is known.
 */
#include <inttypes.h>
#include <stdio.h>

#include "ovni/decoder.h"
#include "util/json.h"

#define COUNTERS_MAX 800

static struct json_object *member(const struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

int wt_ovni_add_channel(struct wt_channel *channel)
{
	struct wt_ovni_decoder *decoder = channel->decoder;
	struct wt_ovni_process *process;
	char *key;

	if (asprintf(&key, "process %d on %s", channel->desc.pid, channel->desc.host ?: "?") < 0)
		return wt_no_memory();
	process = wt_ovni_find_or_add(&decoder->processes, key, strlen(key), sizeof(*process));
	channel->state = process;
	if (!process || process->decoder) {
		free(key);
		return process ? 0 : wt_no_memory();
	}
	*process = (struct wt_ovni_process){ .decoder = decoder,
					     .channel = channel,
					     .layout = WT_OVNI_RECORDED,
					     .origin = key,
					     .pid = channel->desc.pid,
					     .rank = -1 };
	return 0;
}

struct wt_ovni_thread *wt_ovni_thread(struct wt_ovni_process *process, int32_t stream_tid)
{
	struct wt_ovni_thread *thread = wt_ovni_find_or_add(&process->threads, &stream_tid,
							    sizeof(stream_tid), sizeof(*thread));

	if (thread && !thread->process) {
		thread->decoder = process->decoder;
		thread->process = process;
		thread->tid = stream_tid;
	}
	return thread;
}

static struct wt_ovni_loom *join_loom(struct wt_ovni_process *process, const char *name)
{
	struct wt_ovni_loom *loom =
		wt_ovni_find_or_add(&process->decoder->looms, name, strlen(name), sizeof(*loom));

	if (loom && !loom->name)
		loom->name = strdup(name);
	process->loom = loom && loom->name ? loom : NULL;
	return process->loom;
}

struct wt_ovni_loom *wt_ovni_loom(struct wt_ovni_process *process)
{
	return process->loom ?: join_loom(process, process->channel->desc.host ?: "unknown");
}

static int merge_cpu(struct wt_ovni_process *process, struct wt_ovni_loom *loom,
		     const struct json_object *entry)
{
	int32_t index = (int32_t)wt_json_int(entry, "index", -1);
	int32_t phyid = (int32_t)wt_json_int(entry, "phyid", -1);
	const struct wt_ovni_cpu *by_index = wt_map_get(&loom->cpus, &index, sizeof(index));
	const struct wt_ovni_cpu *by_phyid =
		wt_map_get(&loom->cpus_by_phyid, &phyid, sizeof(phyid));

	if (index < 0 || phyid < 0)
		wt_ovni_complain_of(process, "a CPU lacks its index or phyid");
	else if (by_index && by_index->phyid != phyid)
		wt_ovni_complain_of(
			process,
			"duplicate CPU index: CPUs %d and %d of loom %s have the same index %d",
			by_index->phyid, phyid, loom->name, index);
	else if (by_phyid && by_phyid->index != index)
		wt_ovni_complain_of(process, "CPU %d of loom %s has two indexes, %d and %d", phyid,
				    loom->name, by_phyid->index, index);
	else if (!by_index && !wt_ovni_add_cpu(loom, index, phyid))
		return wt_no_memory();
	return 0;
}

static int merge_cpus(struct wt_ovni_process *process, const struct json_object *list)
{
	struct wt_ovni_loom *loom;
	int err = 0;

	if (!json_object_is_type(list, json_type_array))
		return 0;
	loom = wt_ovni_loom(process);
	if (!loom)
		return wt_no_memory();
	for (size_t i = 0; i < json_object_array_length(list) && !err; i++)
		err = merge_cpu(process, loom, json_object_array_get_idx(list, i));
	return err;
}

/* A recorded process may have been forked, and so start with its parent's values. */
static void merge_number(struct wt_ovni_process *process, const struct json_object *ovni,
			 const char *key, int32_t *number, int32_t least)
{
	int64_t value = wt_json_int(ovni, key, least - 1);

	if (!member(ovni, key))
		return;
	if (value < least || value > INT32_MAX)
		wt_ovni_complain_of(process, "ovni.%s must be a number of at least %d", key, least);
	else if (*number >= least && *number != value && process->layout != WT_OVNI_RECORDED)
		wt_ovni_complain_of(process, "ovni.%s is %" PRId64 ", but %d in another thread",
				    key, value, *number);
	else
		*number = (int32_t)value;
}

static int merge_process(struct wt_ovni_process *process, const struct json_object *ovni)
{
	const char *loom = wt_json_text(ovni, "loom");

	if (loom && process->layout == WT_OVNI_RECORDED && !join_loom(process, loom))
		return wt_no_memory();
	if (loom && strchr(loom, '/'))
		wt_ovni_complain_of(process, "the loom's name has a '/': %s", loom);

	process->pid = (int32_t)wt_json_int(ovni, "pid", 0) ?: process->pid;
	merge_number(process, ovni, "app_id", &process->app, 1);
	merge_number(process, ovni, "rank", &process->rank, 0);
	if (member(ovni, "rank") && wt_json_int(ovni, "rank", 0) >= wt_json_int(ovni, "nranks", 0))
		wt_ovni_complain_of(process, "ovni.rank is not below ovni.nranks");
	return merge_cpus(process, member(ovni, "loom_cpus") ?: member(ovni, "cpus"));
}

/* A model of another version is still tried: most of its events will mean the same. */
static int merge_requirements(struct wt_ovni_process *process, const struct json_object *require)
{
	int err = 0;

	for (enum wt_ovni_model_id id = 0; id < WT_OVNI_MODELS && require && !err; id++) {
		const struct wt_ovni_model *model = &wt_ovni_models[id];
		const char *text = wt_json_text(require, model->name);
		int64_t version[3];

		if (!text)
			continue;
		if (process->layout >= WT_OVNI_LAYOUT_3 &&
		    (!wt_ovni_parse_numbers(text, version, 3) || version[0] != model->major ||
		     version[1] > model->minor))
			wt_ovni_complain_of(
				process,
				"requires the model %s in version %s, which is incompatible with %d.%d",
				model->name, text, model->major, model->minor);
		err = wt_ovni_turn_on(process->decoder, id);
	}
	return err;
}

static int merge_labels(struct wt_ovni_process *process, int32_t type, struct json_object *labels)
{
	struct wt_layer *layer = process->decoder->marks[type].layer;

	if (!layer || !json_object_is_type(labels, json_type_object))
		return 0;
	json_object_object_foreach(labels, key, value) {
		const char *label = json_object_get_string(value);
		const struct wt_state *state;
		int64_t number;

		if (!label || !wt_ovni_parse_numbers(key, &number, 1)) {
			wt_ovni_complain_of(process, "mark type %d: bad label \"%s\"", type, key);
			continue;
		}
		state = wt_layer_state_at(layer, number, label);
		if (!state)
			return wt_no_memory();
		if (strcmp(wt_state_name(state), label) != 0)
			wt_ovni_complain_of(
				process, "mark type %d: value %s has two labels, \"%s\" and \"%s\"",
				type, key, wt_state_name(state), label);
	}
	return 0;
}

static int merge_mark(struct wt_ovni_process *process, int32_t type, struct json_object *entry)
{
	const struct wt_ovni_mark *mark = &process->decoder->marks[type];
	const char *title = wt_json_text(entry, "title");
	const char *kind = wt_json_text(entry, "chan_type") ?: "";
	bool is_stack = !strcmp(kind, "stack");
	int err = 0;

	if (title && (is_stack || !strcmp(kind, "single"))) {
		if (!mark->title)
			err = wt_ovni_define_mark(process->decoder, type, title, is_stack);
		else if (strcmp(mark->title, title) != 0 || mark->is_stack != is_stack)
			wt_ovni_complain_of(
				process,
				"mark type %d conflicts with its earlier definition as \"%s\"",
				type, mark->title);
	} else if (!mark->title) {
		wt_ovni_complain_of(process, "mark type %d lacks its title or chan_type", type);
	}
	return err ?: merge_labels(process, type, member(entry, "labels"));
}

static int merge_marks(struct wt_ovni_process *process, struct json_object *marks)
{
	int err = 0;

	if (!json_object_is_type(marks, json_type_object))
		return 0;
	json_object_object_foreach(marks, key, entry) {
		int64_t type;

		if (!wt_ovni_parse_numbers(key, &type, 1) || type < 0 || type >= WT_OVNI_MARK_TYPES)
			wt_ovni_complain_of(process, "mark type %s is not from 0 to %d", key,
					    WT_OVNI_MARK_TYPES - 1);
		else
			err = err ?: merge_mark(process, (int32_t)type, entry);
	}
	return err;
}

static int merge_counters(struct wt_ovni_process *process, struct json_object *counters)
{
	int err = 0;

	if (!json_object_is_type(counters, json_type_object))
		return 0;
	json_object_object_foreach(counters, key, entry) {
		const char *name = wt_json_text(entry, "name");
		int64_t index;

		if (!wt_ovni_parse_numbers(key, &index, 1) || index < 0 || index >= COUNTERS_MAX)
			wt_ovni_complain_of(process, "counter %s is not from 0 to %d", key,
					    COUNTERS_MAX - 1);
		else if (name)
			err = err ?: wt_ovni_define_counter(process->decoder, (size_t)index, name);
	}
	return err;
}

/* What a thread's own file must have. libovni writes its CPUs only together with "finished". */
static int check_file(struct wt_ovni_process *process, const struct json_object *ovni)
{
	struct json_object *lib = member(ovni, "lib");

	if (wt_json_int(ovni, "finished", 0) != 1) {
		wt_ovni_complain_of(
			process,
			"unfinished stream: no ovni.finished, so the thread crashed or never called ovni_thread_free()");
		if (!wt_ovni_loom(process))
			return wt_no_memory();
		process->loom->may_lack_cpus = true;
	} else if (process->layout == WT_OVNI_LAYOUT_3 && !member(ovni, "require")) {
		wt_ovni_complain_of(process, "the metadata lacks ovni.require");
	} else if (process->layout == WT_OVNI_LAYOUT_3 &&
		   !(wt_json_text(lib, "version") && wt_json_text(lib, "commit"))) {
		wt_ovni_complain_of(process, "the metadata lacks ovni.lib.version or commit");
	}
	return 0;
}

static int merge(struct wt_ovni_process *process, int32_t stream_tid, struct json_object *root)
{
	struct json_object *ovni = member(root, "ovni");
	int32_t tid = (int32_t)wt_json_int(ovni, "tid", 0);
	int err;

	if (tid) {
		struct wt_ovni_thread *thread = wt_ovni_thread(process, stream_tid);

		if (!thread)
			return wt_no_memory();
		thread->tid = tid;
	}
	err = merge_process(process, ovni);
	err = err ?: merge_requirements(process, member(ovni, "require"));
	err = err ?: merge_marks(process, member(ovni, "mark"));
	return err ?: merge_counters(process, member(member(root, "nosv"), "hwc"));
}

/* Wraps *@value in an object for each part of the dotted @key, which is cut up meanwhile. */
static int nest(char *key, struct json_object **value)
{
	enum { PARTS_MAX = 32 };

	for (int parts = 0; *key && parts < PARTS_MAX; parts++) {
		struct json_object *inner = *value;
		char *dot = strrchr(key, '.');

		*value = json_object_new_object();
		if (!*value || json_object_object_add(*value, dot ? dot + 1 : key, inner)) {
			json_object_put(inner);
			return wt_no_memory();
		}
		*(dot ?: key) = '\0';
	}
	return 0;
}

/* A recording has no stream.json in which to look a program's own attributes up. */
static int keep_attribute(struct wt_ovni_process *process, int32_t tid, const char *key,
			  struct json_object *value)
{
	struct wt_ovni_decoder *decoder = process->decoder;
	struct json_object *entry;
	int err;

	if (process->layout != WT_OVNI_RECORDED || wt_list_has("ovni", key, strcspn(key, ".")))
		return 0;
	if (!decoder->attributes)
		decoder->attributes = json_object_new_array();
	entry = wt_json_add_object(decoder->attributes, NULL);
	err = wt_json_add_int(entry, "pid", process->channel->desc.pid);
	err = err ?: wt_json_add_int(entry, "tid", tid);
	err = err ?: wt_json_add_text(entry, "key", key);
	if (err)
		return err;
	return wt_json_add_text(entry, "json",
				json_object_to_json_string_ext(value,
							       JSON_C_TO_STRING_NOSLASHESCAPE));
}

static int define_metadata(struct wt_ovni_process *process, const char *data, size_t size)
{
	const char *end = size > sizeof(int32_t) ?
				  memchr(data + sizeof(int32_t), '\0', size - sizeof(int32_t)) :
				  NULL;
	struct json_object *root = NULL;
	int32_t tid;
	char *key;
	int err = 0;

	if (!end || wt_ovni_parse_json(end + 1, size - (size_t)(end + 1 - data), &root)) {
		wt_ovni_complain_of(process, "unreadable metadata");
		return 0;
	}
	tid = (int32_t)wt_load32(data);
	key = strdup(data + sizeof(int32_t));
	if (!key)
		err = wt_no_memory();
	else if (*key)
		err = keep_attribute(process, tid, key, root) ?: nest(key, &root);
	else if (process->layout != WT_OVNI_RECORDED)
		err = check_file(process, member(root, "ovni"));

	err = err ?: merge(process, tid, root);
	json_object_put(root);
	free(key);
	return err;
}

static int define_text(struct wt_ovni_process *process, uint32_t type, char *text)
{
	int err = 0;

	if (!text)
		return wt_no_memory();
	if (type == WT_OVNI_DEFINE_ORIGIN) {
		free(process->origin);
		process->origin = text;
		return 0;
	}
	if (type == WT_OVNI_DEFINE_MISUSE)
		wt_ovni_complain_of(process, "misuse of libovni: %s", text);
	else
		err = wt_ovni_add_client(process, text);
	free(text);
	return err;
}

int wt_ovni_define(struct wt_channel *channel, uint32_t type, const void *data, size_t size)
{
	struct wt_ovni_process *process = channel->state;

	switch (type) {
	case WT_OVNI_DEFINE_METADATA:
		return define_metadata(process, data, size);
	case WT_OVNI_DEFINE_FOLDER:
		if (size == sizeof(uint32_t))
			process->layout = MIN(wt_load32(data), WT_OVNI_LAYOUT_3);
		return 0;
	case WT_OVNI_DEFINE_ORIGIN:
	case WT_OVNI_DEFINE_MISUSE:
	case WT_OVNI_DEFINE_CLIENT:
		return define_text(process, type, strndup(size ? data : "", size));
	default:
		return 0;
	}
}
