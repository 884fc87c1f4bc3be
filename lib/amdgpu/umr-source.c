// SPDX-License-Identifier: MIT
/* umr's texts as an input: one device, whose wave channel has a sample for each run of umr. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "amdgpu/umr.h"
#include "util/error.h"

#define KINDS_PROPERTY "kinds=" WAVETAP_KIND_WAVES
/* A text is held whole, and a sample's size must fit a record's. */
#define TEXT_SIZE_MAX (INT64_C(2) << 30)

struct source {
	struct wt_stream stream;
	struct wt_umr_log log;
	size_t next;
	struct wt_buffer sample;
	struct wt_record record;
};

struct text {
	char *bytes; /* a private copy, with a NUL after it */
	size_t size;
};

static int read_all(int fd, const char *path, struct text *text)
{
	struct stat status;
	ssize_t count = 1;

	if (fstat(fd, &status))
		return wt_fail_errno("cannot read %s", path);
	if (status.st_size > TEXT_SIZE_MAX)
		return wt_fail(-EFBIG, "%s is larger than %d GiB: cut out the runs that matter",
			       path, (int)(TEXT_SIZE_MAX >> 30));
	text->bytes = malloc((size_t)status.st_size + 1);
	if (!text->bytes)
		return wt_no_memory();
	while (count > 0 && text->size < (size_t)status.st_size) {
		count = read(fd, text->bytes + text->size, (size_t)status.st_size - text->size);
		text->size += (size_t)MAX(count, 0);
	}
	text->bytes[text->size] = '\0';
	return count < 0 ? wt_fail_errno("cannot read %s", path) : 0;
}

static int load(const char *path, struct text *text)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), err;

	if (fd < 0)
		return wt_fail_errno("cannot read %s", path);
	err = read_all(fd, path, text);
	close(fd);
	return err;
}

static bool has_mark(const char *text, size_t size)
{
	static const char *const marks[] = { "WAVESTATUS@0", "ixSQ_WAVE_STATUS", "Main Registers",
					     "WAVE_STATUS",  "No active waves!", "SQ@0x80000" };
	const size_t step = 64 << 10, overlap = 32;

	/* A piece at a time, so that a mark near the start is found at once. */
	for (size_t at = 0; at < size; at += step)
		for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
			if (memmem(text + at, MIN(size - at, step + overlap), marks[i],
				   strlen(marks[i])))
				return true;
	return false;
}

static bool recognises(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	void *text = MAP_FAILED;
	struct stat status;
	bool is_umr;

	if (fd < 0)
		return false;
	if (!fstat(fd, &status) && S_ISREG(status.st_mode))
		text = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (text == MAP_FAILED)
		return false;
	/* A trace can hold such words too, in a program's labels, but it is no text. */
	is_umr = !memchr(text, 0, MIN(status.st_size, 64)) &&
		 has_mark(text, (size_t)MIN(status.st_size, TEXT_SIZE_MAX));
	munmap(text, (size_t)status.st_size);
	return is_umr;
}

static int refill(struct wt_stream *stream)
{
	struct source *source = container_of(stream, struct source, stream);
	const struct wt_umr_log *log = &source->log;
	const struct wavetap_wave_sample header = { log->chip, WAVETAP_WAVES_UNTIMED };
	size_t index = source->next++, start, end;
	int err;

	stream->next = &source->record;
	stream->end = stream->next + 1;
	if (!log->has_scan || index > log->starts.count) {
		stream->batch = WT_BATCH_END;
		source->record = (struct wt_record){ .time = source->record.time };
		return 0;
	}
	start = index ? log->starts.items[index - 1] : 0;
	end = index < log->starts.count ? log->starts.items[index] : log->entries.count;
	source->sample.count = 0;
	err = wt_buffer_append(&source->sample, &header, sizeof(header));
	if (!err && end > start)
		err = wt_buffer_append(&source->sample, log->entries.items + start, end - start);
	stream->batch = WT_BATCH_RECORDS;
	source->record = (struct wt_record){ (int64_t)index * NS_PER_S, WAVETAP_WAVES_SAMPLE,
					     (uint32_t)source->sample.count, source->sample.items };
	return err;
}

static int parse(struct wavetap_input *input, const char *path, struct wt_umr_log *log)
{
	struct text text = { 0 };
	int err = load(path, &text) ?: wt_umr_parse(input, path, text.bytes, text.size, log);

	free(text.bytes);
	if (!err && !log->has_scan && !wavetap_input_is_damaged(input))
		return wt_fail(-EBADMSG, "%s speaks of waves, but holds no wave's registers", path);
	return err;
}

static int open_source(struct wavetap_input *input, const char *path, void **result)
{
	static const struct wt_channel_desc desc = {
		.format = WAVETAP_FORMAT_WAVES,
		.name = "waves",
		.device = "umr",
	};
	struct source *source = *result = calloc(1, sizeof(*source));
	struct wt_channel *channel;
	int err;

	if (!source)
		return wt_no_memory();
	source->stream = (struct wt_stream){ .origin = strdup(path), .cpu = -1, .refill = refill };
	err = source->stream.origin ? parse(input, path, &source->log) : wt_no_memory();
	err = err ?: wt_input_add_channel(input, &desc, &channel);
	if (err)
		return err;
	if (source->log.starts.count)
		wt_input_note(input, "umr keeps no times, so its runs are shown a second apart");
	err = wt_channel_define(channel, WAVETAP_DEFINE_PROPERTY, KINDS_PROPERTY,
				strlen(KINDS_PROPERTY));
	return err ?: wt_channel_add_stream(channel, &source->stream);
}

static void close_source(void *context)
{
	struct source *source = context;

	if (!source)
		return;
	wt_array_free(&source->log.entries);
	wt_array_free(&source->log.starts);
	wt_array_free(&source->sample);
	free((char *)source->stream.origin);
	free(source);
}

const struct wt_source wt_umr_source = { "a umr log", recognises, open_source, close_source };
