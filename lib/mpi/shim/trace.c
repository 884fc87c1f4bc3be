// SPDX-License-Identifier: MIT
/* One call, from its PUSH to its POP. Its signature says what there is to do. */
#include <stdlib.h>

#include "mpi/shim/shim.h"
#include "util/clock.h"

static const struct {
	uint8_t by_value, by_pointer;
} letters[SPACE_COUNT] = {
	[SPACE_COMM] = { ARG_COMM, ARG_COMM_AT },
	[SPACE_WIN] = { ARG_WIN, ARG_WIN_AT },
	[SPACE_FILE] = { ARG_FILE, ARG_FILE_AT },
};

static wt_word handle_at(enum wt_mpi_space space, const void *at)
{
	if (!at)
		return 0;
	return space == SPACE_FILE ? wt_load64(at) : wt_mpi_handle_at(at, 0);
}

static WT_INLINE void set_group(struct wt_mpi_frame *frame, enum wt_mpi_space space, wt_word handle)
{
	frame->space = space;
	frame->handle = handle;
	if (likely(space == SPACE_COMM && handle == wt_mpi.handles[HANDLE_WORLD]))
		frame->group = &wt_mpi_world;
	else
		frame->group = wt_mpi_group_find(space, handle);
}

static WT_INLINE void find_group(struct wt_mpi_frame *frame)
{
	const struct wt_mpi_call *call = frame->call;

#pragma GCC unroll 3
	for (enum wt_mpi_space space = 0; space < SPACE_COUNT; space++) {
		wt_word handle;

		if (wt_has(call, letters[space].by_value))
			handle = wt_arg(frame, letters[space].by_value) &
				 (space == SPACE_FILE ? UINTPTR_MAX : wt_mpi.handle_mask);
		else if (wt_has(call, letters[space].by_pointer))
			handle = handle_at(space, wt_pointer_arg(frame, letters[space].by_pointer));
		else
			continue;
		set_group(frame, space, handle);
		return;
	}
}

static WT_INLINE void fill_target(struct wt_mpi_frame *frame)
{
	const struct wt_mpi_call *call = frame->call;
	struct wt_mpi_target *target = &frame->target;
	struct wt_mpi_group *group = frame->group;

	if (wt_has(call, ARG_PEER))
		target->peer = wt_mpi_peer(group, wt_int_arg(frame, ARG_PEER));
	if (wt_has(call, ARG_TAG))
		target->tag = wt_int_arg(frame, ARG_TAG);
	if (call->kind == KIND_SENDRECV) {
		target->source = wt_mpi_peer(group, wt_int_arg(frame, ARG_SOURCE));
		target->source_tag = wt_int_arg(frame, ARG_SOURCE_TAG);
	}
	if (!group)
		return;
	target->comm = group->id;
	if (call->kind >= KIND_COLLECTIVE) {
		target->sequence = group->sequence++;
		target->ranks = group->ranks;
	}
}

/* Only a status tells where a wildcard receive's message came from, so none may be ignored. */
static WT_INLINE void want_statuses(struct wt_mpi_frame *frame, enum wt_mpi_letter letter,
				    void *room, size_t count)
{
	wt_word *arg = &frame->args[frame->call->place[letter] - 1];

	if (*arg == wt_mpi.abi.status_ignore)
		*arg = (wt_word)memset(room, 0, count * ABI_STATUS_MAX);
	frame->statuses = (const char *)*arg;
}

/* The call overwrites the handles of the requests that it completes. */
static void save_requests(struct wt_mpi_frame *frame)
{
	const struct wt_mpi_call *call = frame->call;
	int count = wt_has(call, ARG_REQUEST_COUNT) ? wt_int_arg(frame, ARG_REQUEST_COUNT) : 1;
	const void *handles = wt_pointer_arg(frame, ARG_REQUESTS);
	wt_word *room = frame->room;

	if (count <= 0 || !handles)
		return;
	if (count > WT_MPI_FRAME_REQUESTS)
		room = frame->heap = malloc(count * (sizeof(wt_word) + ABI_STATUS_MAX));
	if (!room)
		return;
	frame->requests = memcpy(room, handles, count * wt_mpi.abi.handle_size);
	frame->request_count = count;
	frame->serial = wt_mpi_request_serial();
	if (wt_has(call, ARG_STATUSES))
		want_statuses(frame, ARG_STATUSES, room + count, count);
	else if (wt_has(call, ARG_STATUS))
		want_statuses(frame, ARG_STATUS, room + count, 1);
}

static WT_INLINE void prepare(struct wt_mpi_frame *frame)
{
	const struct wt_mpi_call *call = frame->call;

	if (wt_has(call, ARG_REQUESTS)) {
		save_requests(frame);
		return;
	}
	if (wt_has(call, ARG_MESSAGE))
		wt_mpi_message_take(frame);
	else
		find_group(frame);
	fill_target(frame);
	if (wt_has(call, ARG_STATUS))
		want_statuses(frame, ARG_STATUS, frame->room, 1);
}

static WT_INLINE void push(const struct wt_mpi_frame *frame, bool understood, uint64_t time)
{
	const struct wt_mpi_call *call = frame->call;
	uint32_t type = WAVETAP_EVENT_TYPE(call->number, WAVETAP_PUSH);
	struct wt_mpi_awaited awaited;

	wt_mpi_run_end();
	if (!understood)
		wt_mpi_write(time, type, NULL, 0);
	else if (wt_has(call, ARG_REQUESTS))
		wt_mpi_write(time, type, &awaited, wt_mpi_requests_list(frame, &awaited));
	else
		wt_mpi_write(time, type, &frame->target, call->target_size);
}

static WT_INLINE void read_status(const struct wt_mpi_frame *frame, struct wt_mpi_outcome *outcome)
{
	struct wt_mpi_status status = wt_mpi.abi.read_status(frame->statuses);

	*(frame->call->kind == KIND_SENDRECV ? &outcome->received : &outcome->bytes) = status.bytes;
	outcome->peer = wt_mpi_peer(frame->group, status.source);
	outcome->tag = status.tag;
}

/* Follows a call that makes or frees a communicator, window or file. Returns a new one's id. */
static uint32_t update_groups(const struct wt_mpi_frame *frame)
{
	const struct wt_mpi_call *call = frame->call;
	enum wt_mpi_space space = 0;
	wt_word handle;

	if (call->kind == KIND_FREE) {
		wt_mpi_group_remove(frame->group, frame->space, frame->handle);
		return 0;
	}
	while (space < SPACE_FILE && !wt_has(call, letters[space].by_pointer))
		space++;
	handle = handle_at(space, wt_pointer_arg(frame, letters[space].by_pointer));
	if (call->kind == KIND_DUPLICATE)
		return wt_mpi_group_duplicate(frame->group, space, handle);
	return wt_mpi_group_create(frame->group, handle,
				   call->kind == KIND_SUBSET ? frame->target.tag : WT_MPI_ANY);
}

/* After a call that succeeded, which proves its arguments valid. */
static WT_INLINE void fill_outcome(struct wt_mpi_frame *frame, struct wt_mpi_outcome *outcome,
				   uint64_t time)
{
	const struct wt_mpi_call *call = frame->call;

	if (unlikely(!frame->group) && wt_has(call, ARG_COMM)) {
		frame->group = wt_mpi_group_discover(frame->handle);
		fill_target(frame);
	}
	if (wt_has(call, ARG_TYPE) || wt_has(call, ARG_TYPES))
		outcome->bytes = call->kind >= KIND_COLLECTIVE ? wt_mpi_collective_bytes(frame) :
								 wt_mpi_bytes(frame);
	if (frame->statuses)
		read_status(frame, outcome);
	if (wt_has(call, ARG_NEW_REQUEST) || wt_has(call, ARG_NEW_PERSISTENT))
		outcome->request = wt_mpi_request_add(frame, outcome->bytes, time);
	if (wt_has(call, ARG_NEW_MESSAGE))
		wt_mpi_message_add(frame, outcome);
	if (call->kind >= KIND_CREATE || call->kind == KIND_SUBSET)
		outcome->created = update_groups(frame);
}

static WT_COLD void mark_failure(int error, uint64_t time)
{
	wt_mpi_mark(time, WT_MPI_FAILED, &(struct wt_mpi_failed){ error },
		    sizeof(struct wt_mpi_failed));
}

/* Without @detailed, a poll's POP has only its number of calls, and any other has nothing. */
static WT_INLINE void pop(struct wt_mpi_frame *frame, bool detailed, int error, uint64_t time)
{
	const struct wt_mpi_call *call = frame->call;
	struct wt_mpi_outcome outcome = { .calls = 1 };
	bool is_poll = wt_has(call, ARG_FLAG);
	size_t size = is_poll ? sizeof(outcome.calls) : 0;

	wt_mpi_run_end();
	if (detailed && frame->request_count) {
		wt_mpi_requests_update(frame, error, time);
	} else if (detailed && !error) {
		fill_outcome(frame, &outcome, time);
		size = call->outcome_size;
	}
	if (unlikely(error))
		mark_failure(error, time);
	wt_mpi_write(time, WAVETAP_EVENT_TYPE(call->number, WAVETAP_POP),
		     (char *)&outcome + (is_poll ? 0 : offsetof(struct wt_mpi_outcome, bytes)),
		     size);
}

static int trace_poll(struct wt_mpi_frame *frame, wt_mpi_function *next, bool understood,
		      uint64_t begin)
{
	const int *found = wt_pointer_arg(frame, ARG_FLAG);
	enum wt_mpi_poll poll = wt_mpi_poll_begin(begin);
	uint64_t end;
	bool empty;
	int error;

	if (poll != POLL_FOLDED)
		push(frame, understood, begin);
	error = wt_mpi_forward(next, frame->args);
	end = wt_mpi_now();
	empty = !error && found && !*found;
	if (!empty && poll == POLL_FOLDED)
		push(frame, understood, begin);
	if (!empty || poll == POLL_ALONE)
		pop(frame, understood && !empty, error, end);
	if (empty)
		wt_mpi_poll_was_empty(frame->call, poll, begin, end);
	return error;
}

/* An interposer's MPI_Init() may call MPI_Init_thread(), and both come here. */
static WT_COLD int forward_init(wt_mpi_function *next, const wt_word *args, bool understood)
{
	static bool has_clocks;
	int64_t begin = wt_monotonic_ns();
	int error = wt_mpi_forward(next, args);

	if (!error && understood && wt_mpi_start() &&
	    !__atomic_exchange_n(&has_clocks, true, __ATOMIC_RELAXED))
		wt_mpi_clocks_start(wt_monotonic_ns() - begin);
	return error;
}

static WT_COLD void follow_finalize(bool understood)
{
	wt_mpi_runs_collect();
	if (understood)
		__atomic_store_n(&wt_mpi.running, false, __ATOMIC_RELAXED);
}

int wt_mpi_trace(const struct wt_mpi_call *call, wt_mpi_function *next, wt_word *args,
		 bool understood)
{
	wt_word room[WT_MPI_FRAME_REQUESTS * (1 + ABI_STATUS_MAX / sizeof(wt_word))];
	uint64_t begin = wt_mpi_now();
	bool detailed = understood && wt_mpi_is_running();
	struct wt_mpi_frame frame;
	int error;

	/* One by one: an initialiser would clear it with a slow `rep stos`. */
	frame.call = call;
	frame.args = args;
	frame.group = NULL;
	frame.space = SPACE_COMM;
	frame.target = (struct wt_mpi_target){ 0 };
	frame.statuses = NULL;
	frame.request_count = 0;
	frame.heap = NULL;
	frame.room = room;
	if (detailed)
		prepare(&frame);

	if (wt_has(call, ARG_FLAG)) {
		error = trace_poll(&frame, next, detailed, begin);
	} else {
		push(&frame, detailed, begin);
		error = unlikely(call->kind == KIND_INIT) ? forward_init(next, args, understood) :
							    wt_mpi_forward(next, args);
		pop(&frame, detailed, error, wt_mpi_now());
	}

	if (frame.group != &wt_mpi_world)
		wt_mpi_group_drop(frame.group);
	if (unlikely(frame.heap))
		free(frame.heap);
	if (unlikely(call->kind == KIND_FINALIZE) && !error)
		follow_finalize(understood);
	return error;
}

typedef int simple_function(wt_word, wt_word, wt_word, wt_word, wt_word, wt_word, wt_word);

/* Half of this lies on a message's way. Nothing lets the frame's address out, so it takes no
 * memory. */
int wt_mpi_trace_simple(const struct wt_mpi_call *call, wt_mpi_function *next, wt_word *args)
{
	struct wt_mpi_frame frame = { .call = call, .args = args };
	wt_word status[ABI_STATUS_MAX / sizeof(wt_word)];
	struct wt_mpi_outcome outcome;
	struct wt_mpi_target target;
	uint64_t time = wt_mpi_now();
	int error;

	set_group(&frame, SPACE_COMM, wt_arg(&frame, ARG_COMM) & wt_mpi.handle_mask);
	if (unlikely(!frame.group))
		return wt_mpi_trace(call, next, args, true);
	target.comm = frame.group->id;
	target.peer = wt_mpi_peer(frame.group, wt_int_arg(&frame, ARG_PEER));
	target.tag = wt_int_arg(&frame, ARG_TAG);
	if (wt_has(call, ARG_STATUS))
		want_statuses(&frame, ARG_STATUS, status, 1);
	wt_mpi_run_end();
	wt_mpi_write(time, WAVETAP_EVENT_TYPE(call->number, WAVETAP_PUSH), &target,
		     call->target_size);

	error = ((simple_function *)(void *)next)(args[0], args[1], args[2], args[3], args[4],
						  args[5], args[6]);

	time = wt_mpi_now();
	wt_mpi_run_end();
	if (unlikely(error))
		mark_failure(error, time);
	else if (frame.statuses)
		read_status(&frame, &outcome);
	else
		outcome.bytes = wt_mpi_bytes(&frame);
	wt_mpi_write(time, WAVETAP_EVENT_TYPE(call->number, WAVETAP_POP), &outcome.bytes,
		     error ? 0 : call->outcome_size);
	if (frame.group != &wt_mpi_world)
		wt_mpi_group_drop(frame.group);
	return error;
}
