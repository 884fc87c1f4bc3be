// SPDX-License-Identifier: MIT
/* A packet file as an input. It has no times, so packet N is put at N nanoseconds. */
#include "hostcall/packets.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "input/reading.h"
#include "util/error.h"

/* Enough to make system calls rare, and few enough to stay in the cache. */
#define BATCH	   2048
#define CACHE_LINE 64
#define SLOT_SIZE  sizeof(struct wavetap_slot)
/* How many slots are looked at to recognise a file. */
#define SAMPLE 512

struct packet_file {
	struct wt_stream stream;
	const char *path;
	int fd;
	uint64_t packets; /* read so far */
	struct wt_record records[BATCH];
	_Alignas(CACHE_LINE) struct wavetap_slot slots[BATCH]; /* for the kernel's copy */
};

/* Gives fewer than @size bytes only at the file's end. */
static ssize_t read_fully(int fd, void *data, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));

		if (!got)
			break;
		if (got < 0 && errno != EINTR)
			return -1;
		done += MAX(got, 0);
	}
	return (ssize_t)done;
}

static bool looks_like_printf(const struct wavetap_slot *slot)
{
	uint64_t descriptor = slot->words[0];

	return slot->service == WAVETAP_SERVICE_PRINTF &&
	       (WAVETAP_SLOT_COUNT(descriptor) ||
		(descriptor & WAVETAP_SLOT_BEGIN && !WAVETAP_SLOT_ID(descriptor)));
}

/* There is no magic number, and some slots may be bad: a third must look like printf's. */
static bool recognises(const char *path)
{
	struct wavetap_slot slots[SAMPLE];
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read_fully(fd, slots, sizeof(slots), 0);
	size_t likes = 0, others = 0;

	if (fd >= 0)
		close(fd);
	for (size_t i = 0;
	     (ssize_t)(i * SLOT_SIZE + offsetof(struct wavetap_slot, words[1])) <= size; i++) {
		if (looks_like_printf(&slots[i]))
			likes++;
		else if (slots[i].service != WAVETAP_SERVICE_CALL &&
			 slots[i].service != WAVETAP_SERVICE_HEAP &&
			 slots[i].service != WAVETAP_SERVICE_SANITIZER)
			others++;
	}
	return likes && 2 * likes >= others;
}

static int refill(struct wt_stream *stream)
{
	struct packet_file *file = container_of(stream, struct packet_file, stream);
	uint64_t first = file->packets, offset = first * SLOT_SIZE;
	ssize_t size = read_fully(file->fd, file->slots, sizeof(file->slots), offset);
	size_t count = MAX(size, 0) / SLOT_SIZE;

	if (size < 0)
		wt_input_damage(stream->channel->input, "%s: offset %" PRIu64 ": cannot read: %m",
				file->path, offset);
	else if (size && !count)
		wt_input_damage(stream->channel->input,
				"%s: offset %" PRIu64 ": packet %" PRIu64
				" is cut short, after %zd of its %zu bytes",
				file->path, offset, first, size, SLOT_SIZE);
	for (size_t i = 0; i < count; i++)
		file->records[i].time = (int64_t)(first + i);
	if (!count)
		file->records[0].time = (int64_t)MAX(first, 1) - 1;
	file->packets += count;
	stream->batch = count ? WT_BATCH_RECORDS : WT_BATCH_END;
	stream->next = file->records;
	stream->end = file->records + MAX(count, 1);
	return 0;
}

static uint64_t offset_of(const struct wt_stream *stream, const struct wt_record *record)
{
	return (uint64_t)record->time * SLOT_SIZE;
}

static int open_file(struct wavetap_input *input, const char *path, void **source)
{
	static const struct wt_channel_desc desc = {
		.format = WAVETAP_FORMAT_PRINTF,
		.name = WAVETAP_KIND_PRINTF,
		.device = "hostcall",
	};
	struct packet_file *file = aligned_alloc(CACHE_LINE, sizeof(*file));
	struct wt_channel *channel;
	int err;

	if (!file)
		return wt_no_memory();
	*source = file;
	file->stream = (struct wt_stream){
		.origin = file->path = input->path,
		.cpu = -1,
		.refill = refill,
		.offset = offset_of,
	};
	file->packets = 0;
	for (size_t i = 0; i < BATCH; i++)
		file->records[i] =
			(struct wt_record){ 0, WAVETAP_PRINTF_SLOT, SLOT_SIZE, &file->slots[i] };
	file->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (file->fd < 0)
		return wt_fail_errno("cannot read %s", path);
	wt_input_note(input, "a packet file has no times: packet N is shown at N ns");
	err = wt_input_add_channel(input, &desc, &channel);
	return err ?: wt_channel_add_stream(channel, &file->stream);
}

static void close_file(void *source)
{
	struct packet_file *file = source;

	if (file && file->fd >= 0)
		close(file->fd);
	free(file);
}

const struct wt_source wt_packet_source = { "a hostcall packet file", recognises, open_file,
					    close_file };

struct wt_observer_desc wt_describe_printf_channel(const struct wt_channel *channel)
{
	const struct wavetap_input *input = channel->input;

	if (input->source == &wt_packet_source)
		return (struct wt_observer_desc){ .channel = input->path, .has_start = true };
	return (struct wt_observer_desc){ channel->desc.device ?: channel->desc.process,
					  channel->desc.name };
}
