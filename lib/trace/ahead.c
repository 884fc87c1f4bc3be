// SPDX-License-Identifier: MIT
#include "trace/ahead.h"

#include "util/workers.h"

/* Ranks that move in step all need their next chunks at once. */
#define FETCHES_MAX 256

struct wt_fetch {
	struct wt_task task;
	LIST_ENTRY(wt_fetch) link;
	struct wt_ahead *ahead;
	bool (*work)(struct wt_fetch *fetch, struct wt_trace_io *io);
	const void *subject; /* a path or an index */
	uint64_t offset;     /* of a chunk */
	bool is_good;

	struct wt_trace_index index;
	struct wt_chunk header;
	struct wt_buffer body;
};

struct wt_ahead {
	struct wt_workers *workers;
	LIST_HEAD(, wt_fetch) fetches;
	size_t count;

	/* One for each thread that may be at work, the owner included. Each holds a descriptor. */
	struct {
		bool is_taken;
		struct wt_trace_io io;
	} ios[WT_WORKERS_MAX + 1];
};

struct wt_ahead *wt_ahead_new(struct wt_workers *workers)
{
	struct wt_ahead *ahead = workers->wanted ? calloc(1, sizeof(*ahead)) : NULL;

	if (ahead)
		ahead->workers = workers;
	return ahead;
}

static void free_fetch(struct wt_fetch *fetch)
{
	LIST_REMOVE(fetch, link);
	fetch->ahead->count--;
	wt_trace_index_release(&fetch->index);
	wt_array_free(&fetch->body);
	free(fetch);
}

void wt_ahead_free(struct wt_ahead *ahead)
{
	if (!ahead)
		return;
	for (struct wt_fetch *fetch = LIST_FIRST(&ahead->fetches), *next; fetch; fetch = next) {
		next = LIST_NEXT(fetch, link);
		free_fetch(fetch);
	}
	for (size_t i = 0; i < ARRAY_SIZE(ahead->ios); i++)
		wt_trace_io_release(&ahead->ios[i].io);
	free(ahead);
}

static bool build_index(struct wt_fetch *fetch, struct wt_trace_io *io)
{
	bool is_good;

	io->has_met_damage = false;
	is_good = wt_is_trace_file(fetch->subject) &&
		  !wt_trace_index_build(&fetch->index, io, fetch->subject) && !io->has_met_damage;
	wt_trace_io_close(io);
	/* Which chunks a snapshot adds depends on the files before it. */
	return is_good && !fetch->index.host.is_flight;
}

static bool read_chunk(struct wt_fetch *fetch, struct wt_trace_io *io)
{
	return !wt_trace_read_chunk(fetch->subject, io, fetch->offset, &fetch->header,
				    &fetch->body);
}

static void run(struct wt_task *task)
{
	struct wt_fetch *fetch = container_of(task, struct wt_fetch, task);
	struct wt_ahead *ahead = fetch->ahead;
	struct wt_trace_io *io;
	size_t i = 0;

	while (__atomic_exchange_n(&ahead->ios[i].is_taken, true, __ATOMIC_ACQUIRE))
		i = (i + 1) % ARRAY_SIZE(ahead->ios);
	io = &ahead->ios[i].io;
	io->zstd = io->zstd ?: ZSTD_createDCtx();
	fetch->is_good = io->zstd && fetch->work(fetch, io);
	__atomic_store_n(&ahead->ios[i].is_taken, false, __ATOMIC_RELEASE);
}

static struct wt_fetch *begin(struct wt_ahead *ahead, struct wt_fetch wanted)
{
	struct wt_fetch *fetch = ahead && ahead->count < FETCHES_MAX ? malloc(sizeof(*fetch)) :
								       NULL;

	if (!fetch)
		return NULL;
	*fetch = wanted;
	fetch->ahead = ahead;
	fetch->task.run = run;
	LIST_INSERT_HEAD(&ahead->fetches, fetch, link);
	ahead->count++;
	wt_task_submit(ahead->workers, &fetch->task);
	return fetch;
}

struct wt_fetch *wt_fetch_index(struct wt_ahead *ahead, const char *path)
{
	return begin(ahead, (struct wt_fetch){ .work = build_index, .subject = path });
}

struct wt_fetch *wt_fetch_chunk(struct wt_ahead *ahead, const struct wt_trace_index *index,
				uint64_t offset)
{
	return begin(ahead,
		     (struct wt_fetch){ .work = read_chunk, .subject = index, .offset = offset });
}

/* Frees a fetch that has failed. */
static bool finish(struct wt_fetch *fetch)
{
	if (!fetch)
		return false;
	wt_task_finish(fetch->ahead->workers, &fetch->task);
	if (fetch->is_good)
		return true;
	free_fetch(fetch);
	return false;
}

bool wt_fetch_take_index(struct wt_fetch *fetch, struct wt_trace_index *index)
{
	if (!finish(fetch))
		return false;
	*index = fetch->index;
	fetch->index = (struct wt_trace_index){ 0 };
	free_fetch(fetch);
	return true;
}

bool wt_fetch_take_chunk(struct wt_fetch *fetch, struct wt_chunk *header, struct wt_buffer *body)
{
	if (!finish(fetch))
		return false;
	*header = fetch->header;
	*body = fetch->body;
	fetch->body = (struct wt_buffer){ 0 };
	free_fetch(fetch);
	return true;
}
