// SPDX-License-Identifier: MIT
/*
 * Outstanding requests, and messages that a probe has matched.
 *
 * MPI reuses a handle as soon as its request completes, so another thread may
 * enter it again before the thread that completed it has taken it out. A handle
 * therefore has a short list of requests, and a call picks the newest that
 * existed when the call began.
 */
#include <stdlib.h>

#include "mpi/shim/shim.h"

/* Beyond these, the oldest of a handle's requests is taken to have ended out of sight. */
#define REUSES_MAX 16

struct request {
	struct request *older;
	uint64_t serial;
	struct wt_mpi_group *group; /* a reference */
	bool persistent, outstanding;
	struct wt_mpi_started operation;
};

static struct wt_map requests, messages; /* by handle */
static uint64_t newest_serial;

uint64_t wt_mpi_request_serial(void)
{
	return __atomic_load_n(&newest_serial, __ATOMIC_RELAXED);
}

static struct request *new_request(const struct wt_mpi_frame *frame)
{
	struct request *request = malloc(sizeof(*request));

	if (!request)
		return NULL;
	*request = (struct request){
		.group = wt_mpi_group_hold(frame->group),
		.operation = {
			.comm = frame->group ? frame->group->id : 0,
			.peer = frame->target.peer,
			.tag = wt_has(frame->call, ARG_TAG) ? frame->target.tag : 0,
			.receives = wt_mpi_receives(frame->call),
		},
	};
	return request;
}

static void free_request(struct request *request)
{
	if (!request)
		return;
	wt_mpi_group_drop(request->group);
	free(request);
}

static struct request *find(const struct wt_mpi_frame *frame, wt_word handle)
{
	struct request *request;

	if (handle == wt_mpi.handles[HANDLE_REQUEST_NULL])
		return NULL;
	request = wt_map_get(&requests, &handle, sizeof(handle));
	while (request && request->serial > frame->serial)
		request = request->older;
	return request;
}

static void forget(struct request *request, wt_word handle)
{
	struct request *newest = wt_map_take(&requests, &handle, sizeof(handle));
	struct request **link = &newest;

	while (*link != request)
		link = &(*link)->older;
	*link = request->older;
	/* This cannot fail: the slot has just been freed. */
	if (newest)
		wt_map_put(&requests, &handle, sizeof(handle), newest);
	free_request(request);
}

/* @raw is the status of a request that is WT_MPI_DONE, and else NULL. */
static void mark_end(struct request *request, enum wt_mpi_ending ending, const char *raw,
		     uint64_t time)
{
	struct wt_mpi_completed mark = { .request = request->operation.request, .ending = ending };
	size_t size = offsetof(struct wt_mpi_completed, peer);

	if (!request->outstanding)
		return;
	request->outstanding = false;
	if (raw) {
		struct wt_mpi_status status = wt_mpi.abi.read_status(raw);

		if (status.cancelled) {
			mark.ending = WT_MPI_CANCELLED;
		} else if (request->operation.receives) {
			mark.peer = wt_mpi_peer(request->group, status.source);
			mark.tag = status.tag;
			mark.bytes = status.bytes;
			size = sizeof(mark);
		}
	}
	wt_mpi_mark(time, WT_MPI_COMPLETED, &mark, size);
}

static void drop_stale(struct request *request, uint64_t time)
{
	for (int kept = 1; request->older; request = request->older, kept++) {
		if (wt_mpi.threaded && kept < REUSES_MAX)
			continue;
		mark_end(request->older, WT_MPI_UNSEEN, NULL, time);
		free_request(request->older);
		request->older = NULL;
		return;
	}
}

/* Its low half is the id, which is never 0. */
static uint64_t next_serial(void)
{
	return newest_serial + 1 + ((uint32_t)newest_serial == UINT32_MAX);
}

static void insert(struct request *request, wt_word handle, uint64_t time)
{
	request->serial = next_serial();
	__atomic_store_n(&newest_serial, request->serial, __ATOMIC_RELAXED);
	request->older = wt_map_get(&requests, &handle, sizeof(handle));
	if (wt_map_put(&requests, &handle, sizeof(handle), request))
		free_request(request);
	else
		drop_stale(request, time);
}

uint32_t wt_mpi_request_add(const struct wt_mpi_frame *frame, uint64_t bytes, uint64_t time)
{
	bool persistent = wt_has(frame->call, ARG_NEW_PERSISTENT);
	wt_word handle = wt_mpi_handle_at(
		wt_pointer_arg(frame, persistent ? ARG_NEW_PERSISTENT : ARG_NEW_REQUEST), 0);
	struct request *request;
	uint32_t id;

	if (handle == wt_mpi.handles[HANDLE_REQUEST_NULL] ||
	    (handle & wt_mpi.abi.request_done_mask) == wt_mpi.handles[HANDLE_REQUEST_DONE])
		return 0;
	request = new_request(frame);
	if (!request)
		return 0;
	request->persistent = persistent;
	request->outstanding = !persistent;
	request->operation.bytes = bytes;

	wt_mpi_lock();
	id = request->operation.request = (uint32_t)next_serial();
	insert(request, handle, time);
	wt_mpi_unlock();
	return id;
}

size_t wt_mpi_requests_list(const struct wt_mpi_frame *frame, struct wt_mpi_awaited *awaited)
{
	size_t listed = 0;

	awaited->count = frame->request_count;
	wt_mpi_lock();
	for (int i = 0; i < frame->request_count && listed < WT_MPI_AWAITED_MAX; i++) {
		const struct request *request = find(frame, wt_mpi_handle_at(frame->requests, i));

		if (request && request->outstanding)
			awaited->requests[listed++] = request->operation.request;
	}
	wt_mpi_unlock();
	return offsetof(struct wt_mpi_awaited, requests) + listed * sizeof(awaited->requests[0]);
}

static void start_one(const struct wt_mpi_frame *frame, int index, uint64_t time)
{
	wt_word before = wt_mpi_handle_at(frame->requests, index);
	wt_word after = wt_mpi_handle_at(wt_pointer_arg(frame, ARG_REQUESTS), index);
	struct request *request = find(frame, before), *moved;

	if (!request)
		return;
	request->outstanding = true;
	wt_mpi_mark(time, WT_MPI_STARTED, &request->operation, sizeof(request->operation));
	if (after == before)
		return;
	/* Open MPI swaps in a new request while it still works on the last buffered send. */
	moved = malloc(sizeof(*moved));
	if (moved) {
		*moved = *request;
		wt_mpi_group_hold(moved->group);
		insert(moved, after, time);
	}
	forget(request, before);
}

static void end_one(const struct wt_mpi_frame *frame, int index, enum wt_mpi_ending ending,
		    int status, uint64_t time)
{
	struct request *request;
	wt_word handle;

	/* MPI_UNDEFINED: none of the requests was active. */
	if (index < 0 || index >= frame->request_count)
		return;
	handle = wt_mpi_handle_at(frame->requests, index);
	request = find(frame, handle);
	if (!request)
		return;
	mark_end(request, ending,
		 ending == WT_MPI_DONE ? frame->statuses + status * wt_mpi.abi.status_size : NULL,
		 time);
	if (!request->persistent || ending != WT_MPI_DONE)
		forget(request, handle);
}

static void end_completed(const struct wt_mpi_frame *frame, uint64_t time)
{
	const struct wt_mpi_call *call = frame->call;
	int count = frame->request_count;
	const int *indices = NULL;

	if (wt_has(call, ARG_INDEX)) {
		indices = wt_pointer_arg(frame, ARG_INDEX);
		count = 1;
	} else if (wt_has(call, ARG_INDICES)) {
		indices = wt_pointer_arg(frame, ARG_INDICES);
		count = *(int *)wt_pointer_arg(frame,
					       wt_has(call, ARG_FLAG) ? ARG_FLAG : ARG_INDEX_COUNT);
	}
	for (int i = 0; i < count; i++)
		end_one(frame, indices ? indices[i] : i, WT_MPI_DONE, i, time);
}

/* Where no status can be trusted, a changed handle still shows that its request is gone. */
static void end_changed(const struct wt_mpi_frame *frame, enum wt_mpi_ending ending, uint64_t time)
{
	const void *after = wt_pointer_arg(frame, ARG_REQUESTS);

	for (int i = 0; i < frame->request_count; i++)
		if (wt_mpi_handle_at(after, i) != wt_mpi_handle_at(frame->requests, i))
			end_one(frame, i, ending, 0, time);
}

void wt_mpi_requests_update(const struct wt_mpi_frame *frame, int error, uint64_t time)
{
	wt_mpi_lock();
	if (error)
		end_changed(frame, WT_MPI_UNSEEN, time);
	else if (frame->call->kind == KIND_WAIT)
		end_completed(frame, time);
	else if (frame->call->kind == KIND_ABANDON)
		end_changed(frame, WT_MPI_FREED, time);
	else if (frame->call->kind == KIND_START)
		for (int i = 0; i < frame->request_count; i++)
			start_one(frame, i, time);
	wt_mpi_unlock();
}

void wt_mpi_message_add(const struct wt_mpi_frame *frame, const struct wt_mpi_outcome *outcome)
{
	wt_word handle = wt_mpi_handle_at(wt_pointer_arg(frame, ARG_NEW_MESSAGE), 0);
	struct request *message = new_request(frame);

	if (!message)
		return;
	message->operation.peer = outcome->peer;
	message->operation.tag = outcome->tag;
	wt_mpi_lock();
	free_request(wt_map_take(&messages, &handle, sizeof(handle)));
	if (wt_map_put(&messages, &handle, sizeof(handle), message))
		free_request(message);
	wt_mpi_unlock();
}

void wt_mpi_message_take(struct wt_mpi_frame *frame)
{
	const void *at = wt_pointer_arg(frame, ARG_MESSAGE);
	wt_word handle = at ? wt_mpi_handle_at(at, 0) : 0;
	struct request *message;

	wt_mpi_lock();
	message = wt_map_take(&messages, &handle, sizeof(handle));
	wt_mpi_unlock();
	frame->target.peer = message ? message->operation.peer : WT_MPI_UNKNOWN;
	frame->target.tag = message ? message->operation.tag : WT_MPI_ANY;
	frame->group = message ? wt_mpi_group_hold(message->group) : NULL;
	free_request(message);
}
