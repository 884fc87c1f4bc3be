// SPDX-License-Identifier: MIT
/* Turns a thread's calls into sends, receives and collectives, and keeps its rank's requests. */
#include <wavetap/emit.h>

#include "mpi/decoder.h"
#include "util/error.h"

/* Beyond these, looking at every request for each receive would take too long. */
#define FEW_REQUESTS 64

#define PREFETCH_DISTANCE 1024

struct event {
	struct wt_mpi_thread *thread;
	struct wt_mpi_rank *rank;
	struct wt_lane *lane;
	int64_t time;
	const uint8_t *data;
	size_t size;
	const struct wt_record *following; /* or NULL, if that is not at hand */
};

/* A record ends after the last member that is known. */
static WT_INLINE int32_t get32(const struct event *event, size_t offset, int32_t otherwise)
{
	return offset + 4 <= event->size ? (int32_t)wt_load32(event->data + offset) : otherwise;
}

static WT_INLINE uint64_t get64(const struct event *event, size_t offset)
{
	return offset + 8 <= event->size ? wt_load64(event->data + offset) : 0;
}

#define TARGET(member)	  offsetof(struct wt_mpi_target, member)
#define STARTED(member)	  offsetof(struct wt_mpi_started, member)
#define COMPLETED(member) offsetof(struct wt_mpi_completed, member)
#define OUTCOME(member) \
	(offsetof(struct wt_mpi_outcome, member) - offsetof(struct wt_mpi_outcome, bytes))

static struct wt_mpi_envelope envelope_at(const struct event *event, uint32_t comm, size_t peer)
{
	return (struct wt_mpi_envelope){ get32(event, peer, WT_MPI_UNKNOWN),
					 get32(event, peer + sizeof(int32_t), WT_MPI_ANY), comm };
}

static struct wt_mpi_operation *innermost(struct wt_mpi_thread *thread)
{
	return thread->depth - 1 < WT_MPI_DEPTH_MAX ? &thread->calls[thread->depth - 1] : NULL;
}

static int64_t call_begin(const struct event *event)
{
	const struct wt_mpi_operation *call = innermost(event->thread);

	return call ? call->posted : event->time;
}

static const struct wt_mpi_meaning *meaning_of(const struct wt_mpi_decoder *decoder, uint32_t type)
{
	if (type >> 2 >= decoder->meanings.count || !decoder->meanings.items[type >> 2].name)
		return NULL;
	return &decoder->meanings.items[type >> 2];
}

static struct wt_mpi_request *find_request(struct wt_mpi_rank *rank, uint32_t id)
{
	struct wt_mpi_request *request = rank->nearby[id % WT_MPI_NEARBY];

	return request && request->id == id ? request :
					      wt_map_get(&rank->requests, &id, sizeof(id));
}

static struct wt_mpi_request *take_request(struct wt_mpi_rank *rank, uint32_t id)
{
	struct wt_mpi_request *request = rank->nearby[id % WT_MPI_NEARBY];

	if (!request || request->id != id)
		return rank->requests.count ? wt_map_take(&rank->requests, &id, sizeof(id)) : NULL;
	rank->nearby[id % WT_MPI_NEARBY] = NULL;
	return request;
}

static int put_request(struct wt_mpi_rank *rank, uint32_t id, struct wt_mpi_request *request)
{
	if (rank->nearby[id % WT_MPI_NEARBY])
		return wt_map_put(&rank->requests, &id, sizeof(id), request);
	rank->nearby[id % WT_MPI_NEARBY] = request;
	return 0;
}

static void drop_request(struct wt_mpi_rank *rank, struct wt_mpi_request *request)
{
	wt_mpi_send_end(rank, &request->operation, true, 0, 0);
	rank->request_count--;
	TAILQ_REMOVE(&rank->posted, request, link);
	if (unlikely(rank->has_patterns))
		wt_mpi_patterns_remove(rank, request);
	if (wt_array_add(&rank->decoder->spare_requests, request))
		free(request);
}

/* Takes over the operation's send. */
static int add_request(struct wt_mpi_rank *rank, uint32_t id, struct wt_mpi_operation *operation)
{
	__typeof__(rank->decoder->spare_requests) *spare = &rank->decoder->spare_requests;
	struct wt_mpi_request *request = take_request(rank, id);

	if (request)
		drop_request(rank, request);
	request = spare->count ? spare->items[--spare->count] : malloc(sizeof(*request));
	if (!request || put_request(rank, id, request)) {
		free(request);
		return wt_no_memory();
	}
	request->operation = *operation;
	request->id = id;
	operation->is_open = false;
	rank->request_count++;
	TAILQ_INSERT_TAIL(&rank->posted, request, link);
	if (unlikely(rank->has_patterns))
		return wt_mpi_patterns_add(rank, request);
	return unlikely(rank->request_count > FEW_REQUESTS) ? wt_mpi_patterns_start(rank) : 0;
}

/*
 * Messages go to receives in the order of their posting, in whatever order those
 * complete. False: there are too many to be sure.
 */
static WT_INLINE bool count_earlier(const struct wt_mpi_rank *rank,
				    const struct wt_mpi_request *own,
				    const struct wt_mpi_envelope *envelope,
				    struct wt_mpi_half *half)
{
	const struct wt_mpi_request *other = TAILQ_FIRST(&rank->posted);

	if (unlikely(rank->has_patterns) && other != own &&
	    wt_mpi_patterns_accepting(rank, envelope) ==
		    (own && wt_mpi_accepts(&own->operation.from, envelope)))
		return true;
	for (int i = 0; other && other != own; i++) {
		const struct wt_mpi_envelope *pattern = &other->operation.from;

		if (i == WT_MPI_EARLIER_MAX)
			return false;
		if (other->operation.receives && other->operation.posted <= half->posted &&
		    wt_mpi_accepts(pattern, envelope))
			++*(pattern->peer == WT_MPI_ANY || pattern->tag == WT_MPI_ANY ?
				    &half->doubtful :
				    &half->earlier);
		other = TAILQ_NEXT(other, link);
	}
	return true;
}

static int receive(const struct event *event, const struct wt_mpi_request *own,
		   const struct wt_mpi_envelope *envelope, struct wt_mpi_half *half)
{
	if (!count_earlier(event->rank, own, envelope, half))
		event->rank->decoder->guessed++;
	half->wait_until = event->time;
	return wt_mpi_receive(event->rank, envelope, half, event->lane);
}

static void await(const struct event *event)
{
	struct wt_mpi_thread *thread = event->thread;
	size_t words = MIN(event->size, sizeof(thread->awaited)) / sizeof(uint32_t);

	memcpy(&thread->awaited, event->data, words * sizeof(uint32_t));
	thread->awaited_count = words ? words - 1 : 0;
}

/* A receive that is ahead in the reading would take such a send at once. */
static bool fails_at_once(const struct event *event)
{
	const struct wt_record *record = event->following;
	const struct wt_mpi_meaning *meaning;

	if (!record || (record->type & 3) != WAVETAP_MARK)
		return false;
	meaning = meaning_of(event->rank->decoder, record->type);
	return meaning && meaning->kind == WT_MPI_FAILED;
}

static int push(const struct event *event, const struct wt_mpi_meaning *meaning)
{
	uint32_t comm = (uint32_t)get32(event, TARGET(comm), 0);
	bool is_delegated = event->thread->depth && wt_mpi_communicates(&event->thread->calls[0]);
	struct wt_mpi_operation *call;

	event->thread->depth++;
	call = innermost(event->thread);
	if (!call)
		return 0;
	*call = (struct wt_mpi_operation){
		.meaning = meaning,
		.posted = event->time,
		.to = envelope_at(event, comm, TARGET(peer)),
	};
	if (meaning->kind == KIND_WAIT)
		await(event);
	event->rank->is_finalising |= meaning->kind == KIND_FINALIZE;
	if (meaning->kind >= KIND_COLLECTIVE) {
		call->sequence = (uint32_t)get32(event, TARGET(sequence), 0);
		call->ranks = is_delegated ? 0 : (uint32_t)get32(event, TARGET(ranks), 0);
		return wt_mpi_collective_begin(event->rank, call);
	}
	if (meaning->is_persistent || is_delegated)
		return 0;
	call->receives = meaning->kind == KIND_RECEIVE || meaning->kind == KIND_SENDRECV;
	call->sends = meaning->kind == KIND_SEND || meaning->kind == KIND_SENDRECV;
	call->from = envelope_at(event, comm, call->sends ? TARGET(source) : TARGET(peer));
	if (!call->sends || fails_at_once(event))
		return 0;
	return wt_mpi_send_begin(event->rank, call, event->lane);
}

static int leave_receive(const struct event *event, const struct wt_mpi_operation *call)
{
	struct wt_mpi_envelope envelope = envelope_at(event, call->from.comm, OUTCOME(peer));
	struct wt_mpi_half half = {
		.posted = call->posted,
		.wait_from = call->posted,
		.bytes = get64(event, call->sends ? OUTCOME(received) : OUTCOME(bytes)),
	};

	if (event->thread->probed_at && event->thread->probed_peer == envelope.peer)
		half.wait_from = event->thread->probed_at;
	event->thread->probed_at = call->meaning->is_probe ? call->posted : 0;
	event->thread->probed_peer = envelope.peer;
	return call->meaning->is_probe ? 0 : receive(event, NULL, &envelope, &half);
}

static int leave_collective(const struct event *event, const struct wt_mpi_operation *call)
{
	uint32_t comm = call->to.comm;

	if (call->meaning->kind == KIND_FREE)
		free(wt_map_take(&event->rank->comms, &comm, sizeof(comm)));
	return wt_mpi_collective_end(event->rank, call, call->posted, event->time);
}

static int leave(const struct event *event, struct wt_mpi_operation *call)
{
	const struct wt_mpi_meaning *meaning = call->meaning;
	uint32_t id = (uint32_t)get32(event, OUTCOME(request), 0);
	int err;

	call->bytes = get64(event, OUTCOME(bytes));
	if (meaning->is_persistent && meaning->kind >= KIND_COLLECTIVE)
		return wt_map_put(&event->rank->persistent, &id, sizeof(id), (void *)meaning);
	if (meaning->is_persistent)
		return 0;
	if (meaning->kind >= KIND_CREATE || meaning->kind == KIND_SUBSET) {
		err = wt_mpi_join(event->rank, (uint32_t)get32(event, OUTCOME(created), 0));
		if (err)
			return err;
	}
	if (meaning->is_immediate && call->receives)
		event->thread->probed_at = 0;
	if (meaning->is_immediate && id)
		return add_request(event->rank, id, call);
	/* The wait of a call that both sends and receives counts for its receive. */
	if (call->sends)
		wt_mpi_send_end(event->rank, call, true,
				meaning->is_immediate || call->receives ? event->time :
									  call->posted,
				event->time);
	if (call->receives && !meaning->is_immediate)
		return leave_receive(event, call);
	return meaning->kind >= KIND_COLLECTIVE ? leave_collective(event, call) : 0;
}

static int pop(const struct event *event, const struct wt_mpi_meaning *meaning)
{
	struct wt_mpi_thread *thread = event->thread;
	struct wt_mpi_operation *call = innermost(thread);

	thread->last = meaning;
	thread->left_at = event->time;
	event->rank->has_finished |= meaning->kind == KIND_FINALIZE;
	if (!thread->depth || (call && call->meaning != meaning))
		return 0;
	thread->depth--;
	return call && !meaning->is_poll && meaning->kind != KIND_WAIT ? leave(event, call) : 0;
}

static int start(const struct event *event)
{
	uint32_t id = (uint32_t)get32(event, STARTED(request), 0);
	const struct wt_mpi_meaning *collective =
		wt_map_get(&event->rank->persistent, &id, sizeof(id));
	const struct wt_mpi_operation *call = innermost(event->thread);
	struct wt_mpi_operation operation = {
		.meaning = collective,
		.posted = call_begin(event),
		.to = envelope_at(event, (uint32_t)get32(event, STARTED(comm), 0), STARTED(peer)),
		.receives = get32(event, STARTED(receives), 0),
		.bytes = get64(event, STARTED(bytes)),
	};
	int err = 0;

	if (!call)
		return 0;
	operation.meaning = collective ?: call->meaning;
	operation.from = operation.to;
	operation.sends = !collective && !operation.receives;
	if (operation.sends)
		err = wt_mpi_send_begin(event->rank, &operation, event->lane);
	return err ?: add_request(event->rank, id, &operation);
}

static int complete(const struct event *event)
{
	uint32_t id = (uint32_t)get32(event, COMPLETED(request), 0);
	int32_t ending = get32(event, COMPLETED(ending), WT_MPI_UNSEEN);
	struct wt_mpi_request *request = take_request(event->rank, id);
	int64_t from = ending == WT_MPI_DONE ? call_begin(event) : event->time;
	struct wt_mpi_operation *operation;
	int err = 0;

	if (!request)
		return 0;
	operation = &request->operation;
	wt_mpi_send_end(event->rank, operation, ending != WT_MPI_CANCELLED, from, event->time);
	if (operation->receives && ending != WT_MPI_CANCELLED) {
		/* One that was freed has no status, but still takes its message. */
		struct wt_mpi_envelope envelope =
			ending == WT_MPI_DONE ?
				envelope_at(event, operation->from.comm, COMPLETED(peer)) :
				operation->from;
		struct wt_mpi_half half = {
			.posted = operation->posted,
			.wait_from = from,
			.bytes = get64(event, COMPLETED(bytes)),
			.is_unseen = ending != WT_MPI_DONE,
		};

		err = receive(event, request, &envelope, &half);
	} else if (operation->ranks) {
		err = wt_mpi_collective_end(event->rank, operation, from, event->time);
	}
	drop_request(event->rank, request);
	return err;
}

static int fail(const struct event *event)
{
	struct wt_mpi_operation *call = innermost(event->thread);

	if (call)
		wt_mpi_send_end(event->rank, call, false, 0, 0);
	return 0;
}

static WT_COLD void gain_sight(struct wt_mpi_rank *rank, const struct wt_mpi_meaning *meaning,
			       int64_t time)
{
	rank->seen_since = !rank->has_begun && meaning->kind == KIND_INIT ? INT64_MIN : time;
	rank->is_seen = rank->has_begun = true;
}

int wt_mpi_follow(struct wt_mpi_thread *thread, const struct wt_record *records, size_t count,
		  struct wt_lane *lane)
{
	static int (*const marks[])(const struct event *) = {
		[WT_MPI_STARTED] = start,
		[WT_MPI_COMPLETED] = complete,
		[WT_MPI_FAILED] = fail,
	};
	const struct wt_mpi_decoder *decoder = thread->rank->decoder;
	int err = 0;

	for (const struct wt_record *record = records; !err && record < records + count; record++) {
		const struct event event = {
			thread,
			thread->rank,
			lane,
			record->time,
			record->data,
			record->size,
			record + 1 < records + count ? record + 1 : NULL,
		};
		const struct wt_mpi_meaning *meaning = meaning_of(decoder, record->type);

		/* Another core may have decompressed it. */
		__builtin_prefetch((const char *)record->data + PREFETCH_DISTANCE);
		if (!meaning)
			continue;
		if (unlikely(!event.rank->is_seen))
			gain_sight(event.rank, meaning, event.time);
		if ((record->type & 3) == WAVETAP_PUSH)
			err = push(&event, meaning);
		else if ((record->type & 3) == WAVETAP_POP)
			err = pop(&event, meaning);
		else if (meaning->kind < ARRAY_SIZE(marks))
			err = marks[meaning->kind](&event);
	}
	return err;
}

static bool may_touch_arrow(const struct wt_mpi_decoder *decoder, uint32_t type)
{
	return type >> 2 < decoder->meanings.count &&
	       decoder->meanings.items[type >> 2].arrow_events >> (type & 3) & 1;
}

size_t wt_mpi_count_to_arrow(const struct wt_mpi_decoder *decoder, const struct wt_record *records,
			     size_t count)
{
	size_t plain = 1;

	while (plain < count && !may_touch_arrow(decoder, records[plain].type))
		plain++;
	return plain;
}

/* A receive may be followed before its send if it simply takes the next, and that stays sent. */
bool wt_mpi_must_wait(struct wt_mpi_thread *thread, const struct wt_record *record)
{
	const struct event event = { .data = record->data, .size = record->size };
	const struct wt_mpi_operation *operation = innermost(thread);
	const struct wt_mpi_request *request = NULL;
	struct wt_mpi_rank *rank = thread->rank;
	struct wt_mpi_half half = { 0 };
	struct wt_mpi_envelope envelope;

	if ((record->type & 3) == WAVETAP_PUSH || !may_touch_arrow(rank->decoder, record->type))
		return false;
	if ((record->type & 3) == WAVETAP_MARK) {
		if (meaning_of(rank->decoder, record->type)->kind != WT_MPI_COMPLETED)
			return false;
		request = find_request(rank, (uint32_t)get32(&event, COMPLETED(request), 0));
		operation = request ? &request->operation : NULL;
	}
	if (!operation || !operation->receives)
		return false;
	if (rank->decoder->has_cancels ||
	    (request && get32(&event, COMPLETED(ending), WT_MPI_UNSEEN) != WT_MPI_DONE))
		return true;
	envelope = envelope_at(&event, operation->from.comm,
			       request ? COMPLETED(peer) : OUTCOME(peer));
	half.posted = operation->posted;
	count_earlier(rank, request, &envelope, &half);
	return half.earlier || half.doubtful;
}

void wt_mpi_lose_sight(struct wt_mpi_thread *thread)
{
	struct wt_mpi_rank *rank = thread->rank;

	for (; thread->depth; thread->depth--)
		if (innermost(thread))
			wt_mpi_send_end(rank, innermost(thread), true, 0, 0);
	while (!TAILQ_EMPTY(&rank->posted))
		drop_request(rank, take_request(rank, TAILQ_FIRST(&rank->posted)->id));
	thread->last = NULL;
	thread->probed_at = 0;
	rank->is_seen = false;
	rank->has_begun = true;
}
