// SPDX-License-Identifier: MIT
#include "trace/ahead.h"

#include "util/workers.h"

/* Each holds a descriptor. */
#define SLOTS 8

struct slot {
	struct wt_task task;
	struct wt_trace_io io;
	const void *subject; /* a path or an index; NULL in a free slot */
	uint64_t offset;     /* of a chunk; else 0 */
	bool is_good;

	struct wt_trace_index index;
	struct wt_chunk header;
	struct wt_buffer body;
};

struct wt_ahead {
	struct wt_workers workers;
	struct slot slots[SLOTS];
};

struct wt_ahead *wt_ahead_new(void)
{
	struct wt_ahead *ahead = wt_spare_cpus() ? calloc(1, sizeof(*ahead)) : NULL;

	if (ahead)
		wt_workers_init(&ahead->workers, SLOTS);
	return ahead;
}

void wt_ahead_free(struct wt_ahead *ahead)
{
	if (!ahead)
		return;
	wt_workers_release(&ahead->workers);
	for (struct slot *slot = ahead->slots; slot < ahead->slots + SLOTS; slot++) {
		wt_trace_io_release(&slot->io);
		wt_trace_index_release(&slot->index);
		wt_array_free(&slot->body);
	}
	free(ahead);
}

static void build_index(struct wt_task *task)
{
	struct slot *slot = container_of(task, struct slot, task);

	slot->io.has_met_damage = false;
	slot->is_good = wt_is_trace_file(slot->subject) &&
			!wt_trace_index_build(&slot->index, &slot->io, slot->subject) &&
			!slot->io.has_met_damage;
	/* Which chunks a snapshot adds depends on the files before it. */
	if (wt_trace_is_flight(&slot->index))
		slot->is_good = false;
	wt_trace_io_close(&slot->io);
}

static void read_chunk(struct wt_task *task)
{
	struct slot *slot = container_of(task, struct slot, task);

	slot->is_good = !wt_trace_read_chunk(slot->subject, &slot->io, slot->offset, &slot->header,
					     &slot->body);
}

static struct slot *find(struct wt_ahead *ahead, const void *subject, uint64_t offset)
{
	for (size_t i = 0; ahead && i < SLOTS; i++)
		if (ahead->slots[i].subject == subject && ahead->slots[i].offset == offset)
			return &ahead->slots[i];
	return NULL;
}

static bool want(struct wt_ahead *ahead, const void *subject, uint64_t offset,
		 void (*run)(struct wt_task *task))
{
	struct slot *slot = find(ahead, NULL, 0);

	if (find(ahead, subject, offset))
		return true;
	if (!slot)
		return false;
	slot->io.zstd = slot->io.zstd ?: ZSTD_createDCtx();
	if (!slot->io.zstd)
		return false;
	slot->subject = subject;
	slot->offset = offset;
	slot->task.run = run;
	wt_task_submit(&ahead->workers, &slot->task);
	return true;
}

/* The slot is free again, but holds its result until the next want(). */
static struct slot *take(struct wt_ahead *ahead, const void *subject, uint64_t offset)
{
	struct slot *slot = find(ahead, subject, offset);

	if (!slot)
		return NULL;
	wt_task_finish(&ahead->workers, &slot->task);
	slot->subject = NULL;
	slot->offset = 0;
	return slot;
}

bool wt_ahead_want_index(struct wt_ahead *ahead, const char *path)
{
	return want(ahead, path, 0, build_index);
}

bool wt_ahead_want_chunk(struct wt_ahead *ahead, const struct wt_trace_index *index,
			 uint64_t offset)
{
	return want(ahead, index, offset, read_chunk);
}

bool wt_ahead_take_index(struct wt_ahead *ahead, const char *path, struct wt_trace_index *index)
{
	struct slot *slot = take(ahead, path, 0);

	if (!slot)
		return false;
	if (slot->is_good)
		*index = slot->index;
	else
		wt_trace_index_release(&slot->index);
	slot->index = (struct wt_trace_index){ 0 };
	return slot->is_good;
}

bool wt_ahead_take_chunk(struct wt_ahead *ahead, const struct wt_trace_index *index,
			 uint64_t offset, struct wt_chunk *header, struct wt_buffer *body)
{
	struct slot *slot = take(ahead, index, offset);

	if (!slot || !slot->is_good)
		return false;
	wt_array_free(body);
	*header = slot->header;
	*body = slot->body;
	slot->body = (struct wt_buffer){ 0 };
	return true;
}
