// SPDX-License-Identifier: MIT
/*
 * The process's channels, and their definitions.
 *
 * A channel's log starts in private memory. Handing it to the recorder puts a
 * shared copy in its place. A forked child may read what it inherited, since
 * the log only grows, but makes a copy of its own before it adds anything.
 */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "emit/private.h"

#define PAGE_AND_LOG_SIZE WAVETAP_DEFINITIONS_MAX

/* All zeros again in a forked child. */
struct process {
	pid_t pid; /* 0 after a fork that ran no handlers */
	uint64_t image;
	struct ownership {
		bool is_ours;
		bool is_introduced;
		uint64_t lost; /* not yet moved to the page */
	} channels[WAVETAP_EMITTERS_MAX];
};

struct wavetap_emitter wt_emitters[WAVETAP_EMITTERS_MAX] = {
	{ .name = WT_APP_KIND, .format = WAVETAP_FORMAT_DECLARED },
};

static size_t emitter_count = 1;
static struct process *process;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int cancel_state; /* of the lock's holder */
/* The thread holds the lock across a fork, and other fork handlers may call in meanwhile. */
static WT_FAST_TLS bool is_forking;

void wt_lock(void)
{
	wt_enter();
	if (!is_forking)
		pthread_mutex_lock(&lock);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
}

void wt_unlock(void)
{
	int state = cancel_state;

	if (!is_forking)
		pthread_mutex_unlock(&lock);
	wt_leave();
	pthread_setcancelstate(state, NULL);
}

static void begin_fork(void)
{
	wt_enter();
	pthread_mutex_lock(&lock);
	is_forking = true;
	wt_leave();
}

static void end_fork(void)
{
	wt_enter();
	is_forking = false;
	pthread_mutex_unlock(&lock);
	wt_leave();
}

static void note_pid(void)
{
	if (process)
		process->pid = getpid();
}

static void start_child(void)
{
	note_pid();
	end_fork();
}

bool wt_is_vfork_child(void)
{
	return process->pid && process->pid != getpid();
}

__attribute__((constructor)) static void start(void)
{
	int saved_errno = errno;

	process = wt_map_unforked(sizeof(*process));
	note_pid();
	pthread_atfork(begin_fork, end_fork, start_child);
	if (process && !wt_threads_init())
		wt_session_join();
	wt_emitters[0].clock = (enum wavetap_clock)wt_session.clock;
	wavetap_emit_enabled = wt_session_wants(WT_APP_KIND);
	errno = saved_errno;
}

/* Puts @copy in the place of the emitter's page, so that pointers into the log stay good. */
static int replace_page(struct wavetap_emitter *emitter, void *copy, size_t size)
{
	const int flags = MREMAP_MAYMOVE | MREMAP_FIXED;

	/* Not through libc: UCX, in many MPI jobs, hooks mremap() and drops its last argument. */
	if (emitter->page && syscall(SYS_mremap, copy, size, size, flags, emitter->page) == -1)
		return -ENOMEM;
	emitter->page = emitter->page ?: copy;
	emitter->capacity = size - sizeof(*emitter->page);
	return 0;
}

static void fill_page(struct wt_channel_page *page, const struct wavetap_emitter *emitter)
{
	const char *program = program_invocation_short_name;

	page->size = emitter->used;
	page->flags = emitter->flags;
	page->clock = emitter->clock;
	memcpy(page->name, emitter->name, sizeof(page->name));
	memcpy(page->format, emitter->format, sizeof(page->format));
	memcpy(page->process, program, strnlen(program, sizeof(page->process) - 1));
	if (emitter->used)
		memcpy(page + 1, emitter->page + 1, emitter->used);
}

static int take_ownership(struct wavetap_emitter *emitter)
{
	struct ownership *ownership = &process->channels[emitter->index];
	void *copy;

	if (ownership->is_ours)
		return 0;
	copy = mmap(NULL, PAGE_AND_LOG_SIZE, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (copy == MAP_FAILED)
		return -ENOMEM;
	fill_page(copy, emitter);
	if (replace_page(emitter, copy, PAGE_AND_LOG_SIZE)) {
		munmap(copy, PAGE_AND_LOG_SIZE);
		return -ENOMEM;
	}
	ownership->is_ours = true;
	return 0;
}

static void publish_lost(struct wavetap_emitter *emitter)
{
	struct ownership *ownership = &process->channels[emitter->index];

	if (__atomic_load_n(&ownership->is_introduced, __ATOMIC_SEQ_CST))
		__atomic_fetch_add(&emitter->page->lost,
				   __atomic_exchange_n(&ownership->lost, 0, __ATOMIC_SEQ_CST),
				   __ATOMIC_RELAXED);
}

void wt_emitter_lose(struct wavetap_emitter *emitter)
{
	/* Either this sees is_introduced, or introduce() sees this count. */
	__atomic_fetch_add(&process->channels[emitter->index].lost, 1, __ATOMIC_SEQ_CST);
	publish_lost(emitter);
}

/* With no page to count them in, lost events would pass for a program that made none. */
static int tell_of_failure(int err)
{
	wt_session_tell(&(struct wt_message){ .kind = WT_MESSAGE_FAILURE, .index = -err });
	return err;
}

static int introduce(struct wavetap_emitter *emitter)
{
	struct ownership *ownership = &process->channels[emitter->index];
	struct wt_message message = { .kind = WT_MESSAGE_CHANNEL, .index = emitter->index };
	size_t size = MIN(PAGE_AND_LOG_SIZE, wt_shared_size_max());
	void *copy = NULL;
	int fd, err;

	if (ownership->is_introduced)
		return 0;
	if (size < sizeof(*emitter->page) + emitter->used)
		return tell_of_failure(-EFBIG);
	fd = take_ownership(emitter) ? -ENOMEM : wt_map_shared(size, &copy);
	if (fd < 0)
		return tell_of_failure(fd);
	fill_page(copy, emitter);
	if (emitter->clock == WAVETAP_CLOCK_MONOTONIC)
		((struct wt_channel_page *)copy)->clock_offset = wt_time_namespace_offset();
	message.image = process->image = process->image ?: (uint64_t)wt_monotonic_ns();

	err = wt_session_hand_over(&message, fd);
	err = err ?: replace_page(emitter, copy, size);
	close(fd);
	if (err) {
		munmap(copy, size);
		return err;
	}
	__atomic_store_n(&ownership->is_introduced, true, __ATOMIC_SEQ_CST);
	publish_lost(emitter);
	return 0;
}

int wt_emitter_introduce(struct wavetap_emitter *emitter, struct wt_message *message)
{
	int err = introduce(emitter);

	message->image = process->image;
	message->index = emitter->index;
	return err;
}

/* Early, so that even a process that later runs out of descriptors can say what it lost. */
static int prepare_to_append(struct wavetap_emitter *emitter)
{
	bool is_recorded = emitter->index ? wt_is_live() : wavetap_is_recording();
	int saved_errno = errno, err = 0;

	if (!process)
		return -ENOMEM;
	if (!process->channels[emitter->index].is_ours) {
		err = take_ownership(emitter);
		if (!err && is_recorded && !wt_is_vfork_child())
			introduce(emitter); /* a thread's first event tries again */
	}
	errno = saved_errno;
	return err;
}

const struct wavetap_record *wt_emitter_append(struct wavetap_emitter *emitter, uint32_t type,
					       const void *head, size_t head_size, const void *rest,
					       size_t rest_size)
{
	size_t size = head_size + rest_size;
	struct wavetap_record *entry;

	if (size > WAVETAP_DEFINITIONS_MAX || prepare_to_append(emitter) ||
	    WAVETAP_RECORD_SPACE(size) > emitter->capacity - emitter->used)
		return NULL;
	entry = (struct wavetap_record *)((uint8_t *)(emitter->page + 1) + emitter->used);
	*entry = (struct wavetap_record){ .type = type, .size = (uint32_t)size };
	memcpy(mempcpy(entry + 1, head, head_size), rest, rest_size);
	emitter->used += WAVETAP_RECORD_SPACE(size);
	/* Pairs with the recorder's load in copy_definitions(). */
	__atomic_store_n(&emitter->page->size, emitter->used, __ATOMIC_RELEASE);
	return entry;
}

static int define(struct wavetap_emitter *emitter, uint32_t type, const void *head,
		  size_t head_size, const void *rest, size_t rest_size)
{
	int err = 0;

	if (!emitter)
		return 0;
	wt_lock();
	if (!wt_emitter_append(emitter, type, head, head_size, rest, rest_size))
		err = -ENOSPC;
	wt_unlock();
	return err;
}

int wavetap_emitter_define(struct wavetap_emitter *emitter, uint32_t type, const void *data,
			   size_t size)
{
	return define(emitter, type, "", 0, data ?: "", size);
}

int wavetap_emitter_declare(struct wavetap_emitter *emitter,
			    const struct wavetap_declaration *declaration)
{
	size_t fields = 0;

	while (fields < WAVETAP_FIELDS_MAX && declaration->fields[fields].kind)
		fields++;
	return wavetap_emitter_define(emitter, WAVETAP_DEFINE_RECORD, declaration,
				      offsetof(struct wavetap_declaration, fields[fields]));
}

int wavetap_emitter_set(struct wavetap_emitter *emitter, const char *key, const char *value)
{
	char head[64];
	size_t size = (size_t)snprintf(head, sizeof(head), "%s=", key);

	if (size >= sizeof(head) || strchr(key, '='))
		return -EINVAL;
	return define(emitter, WAVETAP_DEFINE_PROPERTY, head, size, value, strlen(value));
}

static struct wavetap_emitter *find_or_add(const char *name, const char *format, uint32_t flags)
{
	struct wavetap_emitter *emitter = wt_emitters;

	for (; emitter < wt_emitters + emitter_count; emitter++)
		if (!strcmp(emitter->name, name))
			return strcmp(emitter->format, format) ? NULL : emitter;
	if (emitter_count == WAVETAP_EMITTERS_MAX)
		return NULL;
	emitter->index = (uint32_t)emitter_count++;
	emitter->flags = flags;
	emitter->clock = flags & WAVETAP_EMITTER_MONOTONIC ? WAVETAP_CLOCK_MONOTONIC :
							     (enum wavetap_clock)wt_session.clock;
	snprintf(emitter->name, sizeof(emitter->name), "%s", name);
	snprintf(emitter->format, sizeof(emitter->format), "%s", format);
	return emitter;
}

struct wavetap_emitter *wavetap_emitter_open(const char *name, const char *format,
					     const char *kinds, uint32_t flags)
{
	struct wavetap_emitter *emitter;

	if (!wt_session_wants(kinds) || flags & ~WAVETAP_EMITTER_MONOTONIC ||
	    strlen(name) >= WAVETAP_NAME_SIZE || strlen(format) >= WAVETAP_NAME_SIZE)
		return NULL;
	wt_lock();
	emitter = find_or_add(name, format, flags);
	wt_unlock();
	return emitter;
}
