// SPDX-License-Identifier: MIT
/* msprof's result folders, or any folder above them, as an input. */
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include <wavetap/base.h>

#include "ascend/file.h"
#include "ascend/info.h"
#include "ascend/system.h"
#include "util/error.h"
#include "util/map.h"

#define DEPTH_MAX	   32
#define DEVICE_PREFIX	   "device_"
#define OPEN_FILES_MAX	   32
#define RUNTIME_TYPE_START "5000_"

struct source {
	struct wavetap_input *input;
	WT_ARRAY(struct wt_npu_file *) files;
	struct wt_map uses; /* how many captures have had each NPU of each host */
	struct wt_npu_budget budget;
	unsigned int captures, devices;
	int refusal; /* of the last device that could not be read */
	char cause[PATH_MAX];
};

struct capture {
	struct source *source;
	const char *path;
	char number[16];
	struct wt_npu_info info; /* of its last good device */
	bool has_device;
};

/* The id in a name such as "device_3", or -1. */
static long device_id(const char *name)
{
	const char *digits = name + strlen(DEVICE_PREFIX);
	size_t count;

	if (strncmp(name, DEVICE_PREFIX, strlen(DEVICE_PREFIX)) != 0)
		return -1;
	count = strspn(digits, "0123456789");
	return count && count < 5 && !digits[count] ? strtol(digits, NULL, 10) : -1;
}

static bool exists(const char *folder, const char *name, const char *inner)
{
	char path[PATH_MAX];
	struct stat status;

	return snprintf(path, sizeof(path), "%s/%s/%s", folder, name, inner) < PATH_MAX &&
	       !stat(path, &status);
}

static bool is_device(const char *folder, const char *name)
{
	char info[32];

	snprintf(info, sizeof(info), "info.json.%ld", device_id(name));
	return device_id(name) >= 0 && (exists(folder, name, info) || exists(folder, name, "data"));
}

static int may_be_folder(const struct dirent *entry)
{
	return entry->d_name[0] != '.' &&
	       (entry->d_type == DT_DIR || entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN);
}

struct listing {
	struct dirent **entries;
	int count;
};

typedef int capture_visitor(struct source *source, const char *path, const struct listing *listing);

static bool is_capture(const char *path, const struct listing *listing)
{
	for (int i = 0; i < listing->count; i++)
		if (is_device(path, listing->entries[i]->d_name))
			return true;
	return exists(path, "host", "host_start.log");
}

/* Visits captures until a result is not 0. A link may lead to one, but is not searched. */
static int walk(struct source *source, const char *path, int depth, capture_visitor *visit)
{
	struct listing listing = { 0 };
	int result = 0;

	listing.count = scandir(path, &listing.entries, may_be_folder, versionsort);
	if (listing.count < 0)
		return 0;
	if (is_capture(path, &listing)) {
		result = visit(source, path, &listing);
		depth = DEPTH_MAX;
	}
	for (int i = 0; i < listing.count; i++) {
		const struct dirent *entry = listing.entries[i];
		const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
		char *inner;

		if (!result && depth < DEPTH_MAX &&
		    asprintf(&inner, "%s%s%s", path, slash, entry->d_name) >= 0) {
			result = walk(source, inner,
				      entry->d_type == DT_LNK ? DEPTH_MAX : depth + 1, visit);
			free(inner);
		}
		free(listing.entries[i]);
	}
	free(listing.entries);
	return result;
}

static int found(struct source *source, const char *path, const struct listing *listing)
{
	return 1;
}

static bool recognises(const char *path)
{
	return walk(NULL, path, 0, found);
}

static int set(struct wt_channel *channel, const char *key, const char *value)
{
	char text[128];

	snprintf(text, sizeof(text), "%s=%s", key, value);
	return wt_channel_define(channel, WAVETAP_DEFINE_PROPERTY, text, strlen(text));
}

static int find_slices(const struct capture *capture, const char *name,
		       struct wt_npu_slices *slices)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", capture->path, name);
	return wt_npu_slices_find(slices, capture->source->input, path);
}

static int add_file(const struct capture *capture, struct wt_channel *channel, const char *name,
		    const struct wt_npu_stamper *stamper)
{
	struct source *source = capture->source;
	struct wt_npu_file *file = wt_array_add_new(&source->files);
	int err;

	if (!file)
		return -ENOMEM;
	file->stamper = *stamper;
	file->budget = &source->budget;
	file->stream.part = (uint8_t)source->captures;
	err = find_slices(capture, name, &file->slices);
	return err || !file->slices.list.count ? err : wt_npu_file_add(file, channel);
}

static int add_device_channel(const struct capture *capture, const char *device, uint32_t id,
			      enum wt_npu_record type)
{
	const struct wt_npu_info *info = &capture->info;
	bool is_stars = type == WT_NPU_STARS;
	const struct wt_channel_desc desc = {
		.format = WT_ASCEND_FORMAT,
		.name = is_stars ? WT_NPU_STARS_CHANNEL : WT_NPU_FIRMWARE_CHANNEL,
		.host = info->host[0] ? info->host : NULL,
		.device = device,
	};
	struct wt_npu_stamper stamper;
	struct wt_channel *channel;
	char npu[16], chip[16], file[64];
	int err = wt_input_add_channel(capture->source->input, &desc, &channel);

	snprintf(npu, sizeof(npu), "%u", id);
	snprintf(chip, sizeof(chip), "%u", info->chip->id);
	snprintf(file, sizeof(file), DEVICE_PREFIX "%u/data/%s.data.%u", id,
		 is_stars ? "stars_soc" : "ts_track", id);
	wt_npu_stamper_init(&stamper, type,
			    is_stars ? wt_stars_size(info->chip) : sizeof(struct wt_firmware),
			    &info->clock);
	err = err ?: set(channel, "capture", capture->number);
	err = err ?: set(channel, "kinds", is_stars ? WT_NPU_STARS_KINDS : WT_NPU_FIRMWARE_KINDS);
	err = err ?: set(channel, "npu", npu);
	err = err ?: set(channel, "chip", chip);
	err = err ?: set(channel, "counter_mhz", info->mhz);
	err = err ?: set(channel, "frequency", info->is_assumed ? "assumed" : "known");
	return err ?: add_file(capture, channel, file, &stamper);
}

/* "npu0", and "npu0.2" for the second capture of that NPU. */
static int name_device(const struct capture *capture, uint32_t id, char name[WAVETAP_NAME_SIZE])
{
	struct wt_map *uses = &capture->source->uses;
	char key[sizeof(capture->info.host) + 16];
	size_t size = snprintf(key, sizeof(key), "%u/%s", id, capture->info.host);
	unsigned int *count = wt_map_get(uses, key, size);

	if (count) {
		snprintf(name, WAVETAP_NAME_SIZE, WT_NPU_DEVICE_NAME ".%u", id, ++*count);
		return 0;
	}
	snprintf(name, WAVETAP_NAME_SIZE, WT_NPU_DEVICE_NAME, id);
	count = malloc(sizeof(*count));
	if (!count || wt_map_put(uses, key, size, count)) {
		free(count);
		return wt_no_memory();
	}
	*count = 1;
	return 0;
}

/* A device that cannot be read costs only itself. */
static int add_device(struct capture *capture, uint32_t id)
{
	struct source *source = capture->source;
	char folder[PATH_MAX], name[WAVETAP_NAME_SIZE];
	struct wt_npu_info info = { 0 };
	int err;

	snprintf(folder, sizeof(folder), "%s/" DEVICE_PREFIX "%u", capture->path, id);
	err = wt_npu_info_of_device(&info, folder, id);
	if (err == -ENODATA) {
		wt_input_damage(source->input, "%s, so NPU %u has durations but no time of day",
				wavetap_error(), id);
	} else if (err) {
		source->refusal = err;
		snprintf(source->cause, sizeof(source->cause), "%s", wavetap_error());
		wt_input_damage(source->input, "%s", source->cause);
		return 0;
	}
	capture->info = info;
	capture->has_device = true;
	source->devices++;
	err = name_device(capture, id, name);
	err = err ?: add_device_channel(capture, name, id, WT_NPU_STARS);
	return err ?: add_device_channel(capture, name, id, WT_NPU_FIRMWARE);
}

/* A line is a number, a colon and a name. Of the types, only the runtime's are of use. */
static int define_line(struct wt_channel *channel, uint32_t type, const char *line, size_t length,
		       struct wt_buffer *entry)
{
	const char *end = line + length - (length && line[length - 1] == '\r');
	char *colon;
	uint64_t key;

	line = wt_npu_text_start(line);
	if (type == WT_NPU_DEFINE_TYPE) {
		if (strncmp(line, RUNTIME_TYPE_START, strlen(RUNTIME_TYPE_START)) != 0)
			return 0;
		line += strlen(RUNTIME_TYPE_START);
	}
	key = strtoull(line, &colon, 10);
	if (colon == line || colon >= end || *colon != ':')
		return 0;
	entry->count = 0;
	if (wt_buffer_append(entry, &key, sizeof(key)) ||
	    wt_buffer_append(entry, colon + 1, end - colon - 1))
		return -ENOMEM;
	return wt_channel_define(channel, type, entry->items, entry->count);
}

/* The whole file and a NUL. In @is_text, lines that a cut has broken are left out. */
static int load(const struct capture *capture, const char *name, bool is_text,
		struct wt_buffer *bytes)
{
	struct wt_npu_slices slices;
	int err = find_slices(capture, name, &slices);

	wt_array_for_each(slice, &slices.list) {
		err = err ?: wt_npu_slice_load(&slices, slice, capture->source->input, bytes);
		while (is_text && slice->is_cut && bytes->count &&
		       bytes->items[bytes->count - 1] != '\n')
			bytes->count--;
	}
	wt_npu_slices_free(&slices);
	return err ?: wt_buffer_append(bytes, "", 1);
}

static int add_dictionary(const struct capture *capture, struct wt_channel *channel,
			  const char *name, uint32_t type)
{
	struct wt_buffer text = { 0 }, entry = { 0 };
	int err = load(capture, name, true, &text);

	for (size_t at = 0, length; !err && at < text.count; at += length + 1) {
		char *line = (char *)text.items + at;

		length = strcspn(line, "\n");
		line[length] = '\0';
		err = define_line(channel, type, line, length, &entry);
	}
	free(text.items);
	free(entry.items);
	return err;
}

/* The mode holds for the whole capture, whenever it was written. */
static int add_stream_mode(const struct capture *capture, struct wt_channel *channel,
			   const char *name)
{
	struct wt_buffer bytes = { 0 };
	int err = load(capture, name, false, &bytes);

	if (!err && bytes.count > sizeof(struct wt_host_compact) &&
	    ((const struct wt_host_compact *)bytes.items)->is_expanded == 1)
		err = set(channel, "stream_ids", "expanded");
	free(bytes.items);
	return err;
}

/* Of records at one time, the earlier file's come first: a launch before what it holds. */
static const struct host_file {
	const char *name;
	uint32_t record, size, dictionary;
} host_files[] = {
	{ "api_event.data", WT_NPU_API, sizeof(struct wt_host_api) },
	{ "compact.hccl_op_info", WT_NPU_COMPACT, sizeof(struct wt_host_compact) },
	{ "compact.task_track", WT_NPU_COMPACT, sizeof(struct wt_host_compact) },
	{ "additional.hash_dic", .dictionary = WT_NPU_DEFINE_NAME },
	{ "additional.type_info_dic", .dictionary = WT_NPU_DEFINE_TYPE },
	{ "compact.expand_stream_spec" },
};

static int add_host_file(const struct capture *capture, struct wt_channel *channel,
			 const struct host_file *file, bool is_graph)
{
	struct wt_npu_stamper stamper;
	char name[96];

	snprintf(name, sizeof(name), "host/data/%s.%s", is_graph ? "unaging" : "aging", file->name);
	if (file->dictionary)
		return add_dictionary(capture, channel, name, file->dictionary);
	if (!file->record)
		return add_stream_mode(capture, channel, name);
	wt_npu_stamper_init(&stamper, file->record | (is_graph ? WT_NPU_GRAPH : 0), file->size,
			    &capture->info.host_clock);
	return add_file(capture, channel, name, &stamper);
}

static int add_host(struct capture *capture)
{
	struct wt_npu_info *info = &capture->info;
	struct wt_channel_desc desc = { .format = WT_ASCEND_FORMAT, .name = WT_NPU_HOST_CHANNEL };
	struct wt_channel *channel;
	char folder[PATH_MAX];
	int err;

	/* A device's folder has the host's clock too, if from a slightly later anchor. */
	snprintf(folder, sizeof(folder), "%s/host", capture->path);
	if (wt_npu_info_of_host(info, folder) && !capture->has_device)
		return 0;
	desc.host = info->host[0] ? info->host : NULL;
	desc.process = info->process[0] ? info->process : NULL;
	desc.pid = info->pid;
	err = wt_input_add_channel(capture->source->input, &desc, &channel);
	err = err ?: set(channel, "capture", capture->number);
	err = err ?: set(channel, "kinds", WT_ASCEND_KINDS);
	err = err ?: set(channel, "counter_mhz", info->host_mhz);
	for (size_t i = 0; !err && i < 2 * ARRAY_SIZE(host_files); i++)
		err = add_host_file(capture, channel, &host_files[i / 2], i % 2);
	return err;
}

static int add_capture(struct source *source, const char *path, const struct listing *listing)
{
	struct capture capture = { source, path };
	int err = 0;

	snprintf(capture.number, sizeof(capture.number), "%u", ++source->captures);
	for (int i = 0; !err && i < listing->count; i++)
		if (is_device(path, listing->entries[i]->d_name))
			err = add_device(&capture, device_id(listing->entries[i]->d_name));
	return err ?: add_host(&capture);
}

static int open_source(struct wavetap_input *input, const char *path, void **result)
{
	struct source *source = *result = calloc(1, sizeof(*source));
	int err;

	if (!source)
		return wt_no_memory();
	source->input = input;
	source->budget = (struct wt_npu_budget){ WT_NPU_BUDGET_BYTES, OPEN_FILES_MAX };
	wt_input_set_unix_time(input);
	err = walk(source, path, 0, add_capture);
	if (!err && !source->devices && source->refusal)
		return wt_fail(source->refusal, "%s", source->cause);
	return err;
}

static void close_source(void *context)
{
	struct source *source = context;

	if (!source)
		return;
	wt_array_for_each(file, &source->files)
		wt_npu_file_free(*file);
	wt_array_free(&source->files);
	wt_map_clear(&source->uses, free);
	free(source);
}

const struct wt_source wt_npu_folder_source = {
	.name = "an msprof folder",
	.recognises = recognises,
	.open = open_source,
	.close = close_source,
};
