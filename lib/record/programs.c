// SPDX-License-Identifier: MIT
/*
 * The channels and rings of traced programs.
 *
 * A program can write anything to them at any time. All that is taken from
 * them is copied first and checked then, and a ring that fails the checks costs
 * only itself.
 */
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <wavetap/emitter.h>

#include "record/private.h"
#include "ring/reader.h"
#include "util/error.h"

#define NOTE_PREFIX "note="

struct mapping {
	void *memory;
	size_t size;
};

struct ring {
	struct mapping mapping;
	struct wt_ring_reader reader;
	struct wt_out_stream *stream;
	int32_t tid;
};

struct channel {
	struct mapping page;
	struct wt_out_channel *out;
	size_t copied; /* bytes of definitions */
	bool has_own_times;
	WT_ARRAY(struct ring) rings;
};

struct wt_process {
	struct wt_trace *writer;
	struct wt_census *census;
	char name[sizeof((struct wt_channel_page){ 0 }.process)];
	pid_t pid;
	uint64_t image;
	struct wt_instant seen_alive;
	bool has_ended, was_replaced;
	struct channel channels[WAVETAP_EMITTERS_MAX];
};

struct delivery {
	const struct wt_process *process;
	struct channel *channel;
	struct wt_out_stream *stream;
};

static void read_property(const struct wt_process *process, const char *text, size_t size)
{
	const size_t prefix = strlen(NOTE_PREFIX);

	if (size > prefix && !memcmp(text, NOTE_PREFIX, prefix))
		wt_trace_note(process->writer, "%.*s", (int)(size - prefix), text + prefix);
	wt_census_take(process->census, process->name, text, size);
}

static void copy_definitions(const struct wt_process *process, struct channel *channel)
{
	const struct wt_channel_page *page = channel->page.memory;
	const char *log = (const char *)(page + 1);
	/* Pairs with the store in wt_emitter_append(). */
	size_t size = __atomic_load_n(&page->size, __ATOMIC_ACQUIRE);
	struct wavetap_record header;

	wt_trace_set_lost(channel->out, __atomic_load_n(&page->lost, __ATOMIC_RELAXED));
	if (size <= channel->copied || size > channel->page.size - sizeof(*page))
		return;
	wt_trace_define(channel->out, log + channel->copied, size - channel->copied);
	for (size_t at = channel->copied; at + sizeof(header) <= size;
	     at += WAVETAP_RECORD_SPACE(header.size)) {
		memcpy(&header, log + at, sizeof(header));
		if (header.type == WAVETAP_DEFINE_PROPERTY &&
		    header.size <= size - at - sizeof(header))
			read_property(process, log + at + sizeof(header), header.size);
	}
	channel->copied = size;
}

static void wake_thread(const struct wt_ring_reader *reader)
{
	/* Pairs with the fence in wait_for_room(). */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (!__atomic_load_n(&reader->ring->waiting, __ATOMIC_RELAXED))
		return;
	__atomic_fetch_add(&reader->shared->wakeups, 1, __ATOMIC_RELEASE);
	syscall(SYS_futex, &reader->shared->wakeups, FUTEX_WAKE, 1);
}

static int deliver(void *context, uint64_t lost, const struct wavetap_record *begin,
		   const struct wavetap_record *end)
{
	const struct delivery *delivery = context;

	/* After the ring's head was read, so that these records' labels are among them. */
	copy_definitions(delivery->process, delivery->channel);
	return wt_trace_append(delivery->stream, lost, begin, end);
}

/* False: nothing more will come from it. */
static bool drain_ring(const struct wt_process *process, struct channel *channel, struct ring *ring)
{
	struct delivery delivery = { process, channel, ring->stream };
	bool has_ended = wt_ring_has_ended(&ring->reader);
	uint64_t position = ring->reader.position;

	if (wt_ring_drain(&ring->reader, deliver, &delivery)) {
		wt_trace_note(process->writer, "thread %d of process %d is no longer recorded: %s",
			      ring->tid, process->pid, wavetap_error());
		wt_trace_append(ring->stream, 1, NULL, NULL);
		return false;
	}
	if (ring->reader.position != position)
		wake_thread(&ring->reader);
	return !has_ended;
}

/* A thread wakes the recorder only as its ring passes a quarter, and may be past that already. */
static bool is_filling(const struct wt_ring_reader *reader)
{
	uint64_t unread = __atomic_load_n(&reader->ring->head, __ATOMIC_RELAXED) - reader->position;

	return (int64_t)unread >= (int64_t)reader->block_size * reader->block_count / 8;
}

static void end_ring(struct ring *ring, struct wt_instant at)
{
	wt_trace_end_stream(ring->stream, at);
	wt_ring_reader_release(&ring->reader);
	munmap(ring->mapping.memory, ring->mapping.size);
}

static bool drain_channel(const struct wt_process *process, struct channel *channel)
{
	bool is_behind = false;
	size_t kept = 0;

	copy_definitions(process, channel);
	wt_array_for_each(ring, &channel->rings) {
		if (!drain_ring(process, channel, ring)) {
			end_ring(ring, WT_AT_LAST_RECORD);
			continue;
		}
		is_behind |= is_filling(&ring->reader);
		channel->rings.items[kept++] = *ring;
	}
	channel->rings.count = kept;
	return is_behind;
}

bool wt_programs_drain(struct wt_programs *programs)
{
	bool is_behind = false;

	wt_array_for_each(process, &programs->processes)
		for (size_t i = 0; i < WAVETAP_EMITTERS_MAX; i++)
			if ((*process)->channels[i].page.memory)
				is_behind |= drain_channel(*process, &(*process)->channels[i]);
	return is_behind;
}

static void end_channel(const struct wt_process *process, struct channel *channel)
{
	/* The program may have made its times up; and after exec, the same thread goes on. */
	bool is_timeless = channel->has_own_times || process->was_replaced;

	if (!channel->page.memory)
		return;
	drain_channel(process, channel);
	wt_array_for_each(ring, &channel->rings)
		end_ring(ring, is_timeless ? WT_AT_LAST_RECORD : process->seen_alive);
	wt_array_free(&channel->rings);
	wt_trace_end_channel(channel->out);
	munmap(channel->page.memory, channel->page.size);
}

static void end_process(struct wt_programs *programs, struct wt_process *process)
{
	for (size_t i = 0; i < WAVETAP_EMITTERS_MAX; i++)
		end_channel(process, &process->channels[i]);
	if (!process->was_replaced)
		wt_map_take(&programs->by_pid, &process->pid, sizeof(process->pid));
	free(process);
}

void wt_programs_mark_ended(struct wt_programs *programs)
{
	struct wt_instant now = wt_trace_now(programs->writer);

	wt_array_for_each(entry, &programs->processes) {
		struct wt_process *process = *entry;

		if (kill(process->pid, 0) && errno == ESRCH)
			process->has_ended = true;
		if (!process->has_ended)
			process->seen_alive = now;
	}
}

void wt_programs_reap(struct wt_programs *programs, bool all)
{
	struct wt_instant now = wt_trace_now(programs->writer);
	size_t kept = 0;

	wt_array_for_each(entry, &programs->processes) {
		struct wt_process *process = *entry;

		if (all && !process->has_ended)
			process->seen_alive = now;
		if (all || process->has_ended)
			end_process(programs, process);
		else
			programs->processes.items[kept++] = process;
	}
	programs->processes.count = kept;
	if (!kept) {
		wt_array_free(&programs->processes);
		wt_map_clear(&programs->by_pid, NULL);
	}
}

static struct wt_process *get_process(struct wt_programs *programs, pid_t pid, uint64_t image)
{
	struct wt_process *old = wt_map_get(&programs->by_pid, &pid, sizeof(pid)), *process;

	if (old && old->image == image)
		return old;
	process = calloc(1, sizeof(*process));
	if (!process || wt_array_reserve(&programs->processes, programs->processes.count + 1) ||
	    wt_map_put(&programs->by_pid, &pid, sizeof(pid), process)) {
		free(process);
		return NULL;
	}
	if (old)
		old->was_replaced = old->has_ended = true;
	process->writer = programs->writer;
	process->census = &programs->census;
	process->pid = pid;
	process->image = image;
	programs->processes.items[programs->processes.count++] = process;
	return process;
}

/* Memory that could shrink under us would mean SIGBUS. */
static int map_sealed(struct mapping *mapping, int fd, size_t least, int protection)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct stat status;
	void *memory;

	if (fd < 0)
		return wt_fail(-EMFILE, "the recorder has no descriptor left to receive it");
	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) ||
	    (size_t)status.st_size < least)
		return wt_fail(-EBADMSG, "its memory is too small, or not sealed");
	memory = mmap(NULL, (size_t)status.st_size, protection, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return wt_fail_errno("cannot map it");
	*mapping = (struct mapping){ memory, (size_t)status.st_size };
	return 0;
}

static int add_channel(struct wt_process *process, struct channel *channel, int fd)
{
	struct wt_channel_page page;
	struct wt_out_channel_desc desc = {
		.name = page.name,
		.format = page.format,
		.process = page.process,
		.pid = process->pid,
	};
	int err;

	if (channel->page.memory)
		return wt_fail(-EEXIST, "it came twice");
	err = map_sealed(&channel->page, fd, sizeof(page), PROT_READ);
	if (err)
		return err;
	memcpy(&page, channel->page.memory, sizeof(page));
	page.name[sizeof(page.name) - 1] = '\0';
	page.format[sizeof(page.format) - 1] = '\0';
	page.process[sizeof(page.process) - 1] = '\0';
	memcpy(process->name, page.process, sizeof(process->name));
	desc.clock = page.clock ? WAVETAP_CLOCK_COUNTER : WAVETAP_CLOCK_MONOTONIC;
	desc.clock_offset = page.clock_offset;
	channel->has_own_times = page.flags & WAVETAP_EMITTER_MONOTONIC;
	channel->out = wt_trace_add_channel(process->writer, &desc);
	return 0;
}

static int add_ring(struct channel *channel, const struct wt_arrival *arrival)
{
	struct ring ring = { .tid = arrival->message.tid };
	int err;

	if (!channel->page.memory)
		return wt_fail(-ENOENT, "its channel has not come");
	if (wt_array_reserve(&channel->rings, channel->rings.count + 1))
		return -ENOMEM;
	err = map_sealed(&ring.mapping, arrival->fd, 1, PROT_READ | PROT_WRITE);
	if (err)
		return err;
	err = wt_ring_reader_init(&ring.reader, ring.mapping.memory, ring.mapping.size, NULL);
	if (err) {
		end_ring(&ring, WT_AT_LAST_RECORD);
		return err;
	}
	ring.stream = wt_trace_add_stream(channel->out, ring.tid, -1, arrival->message.thread);
	channel->rings.items[channel->rings.count++] = ring;
	return 0;
}

static int accept_memory(struct wt_programs *programs, const struct wt_arrival *arrival)
{
	const struct wt_message *message = &arrival->message;
	struct wt_process *process = get_process(programs, arrival->sender.pid, message->image);

	if (!process)
		return wt_no_memory();
	if (message->index >= WAVETAP_EMITTERS_MAX)
		return wt_fail(-EBADMSG, "its channel's number is impossible");
	if (message->kind == WT_MESSAGE_CHANNEL)
		return add_channel(process, &process->channels[message->index], arrival->fd);
	return add_ring(&process->channels[message->index], arrival);
}

void wt_programs_accept(struct wt_programs *programs, const struct wt_arrival *arrival)
{
	if (accept_memory(programs, arrival))
		wt_trace_note(programs->writer, "a %s of process %d is not recorded: %s",
			      arrival->message.kind == WT_MESSAGE_CHANNEL ? "channel" : "thread",
			      arrival->sender.pid, wavetap_error());
}
