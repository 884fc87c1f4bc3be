/* SPDX-License-Identifier: MIT */
/*
 * What MPI's records mean between ranks. The declared decoder draws them.
 *
 * Only the order within each rank matters here, so `report` may take ranks one
 * after the other. A message's send or its receive, whichever is met first,
 * waits in a queue for the other.
 */
#ifndef WT_MPI_DECODER_H
#define WT_MPI_DECODER_H

#include <sys/queue.h>

#include "input/input.h"
#include "mpi/calls.h"
#include "mpi/records.h"
#include "util/array.h"
#include "util/map.h"

/* meaning.c: what a call does, from its name */

/* Who must have entered a collective before whom can leave it. */
enum wt_mpi_flow { FLOW_NONE, FLOW_ALL, FLOW_FROM_ROOT, FLOW_TO_ROOT };

struct wt_mpi_meaning {
	const char *name;
	uint8_t kind; /* enum wt_mpi_kind; of a mark, enum wt_mpi_mark */
	uint8_t flow;
	bool is_barrier; /* it blocks, and no member can leave before the last has come */
	bool is_poll, is_probe;
	bool is_immediate, is_persistent; /* it makes such a request */
	bool has_peer, awaits_any;
	uint8_t arrow_events; /* bit n: its record of event n may touch an arrow */
};

/* False if no call or mark has this name. */
bool wt_mpi_find_meaning(const char *name, struct wt_mpi_meaning *meaning);

/* One side of a message, from when it is posted. */
struct wt_mpi_half {
	int64_t posted;
	int64_t wait_from, wait_until; /* the call that waited for it to complete */
	uint64_t bytes;
	uint64_t arrow;
	struct wt_track *track;
	union {
		struct {
			uint32_t ticket;
			bool is_open; /* it has not completed, so the members above may change */
		};
		struct {
			uint16_t earlier; /* receives were posted before it for the same messages */
			uint16_t doubtful; /* and these may have been */
			bool is_unseen;	   /* so that its time and size are not known */
		};
	};
};

struct wt_mpi_line {
	struct wt_mpi_half *items;
	uint32_t head, tail, capacity;
};

struct wt_mpi_envelope {
	int32_t peer, tag;
	uint32_t comm;
};

struct wt_mpi_traffic {
	int32_t from, to;
	uint64_t messages, bytes;
	int64_t waited_until; /* by @to for @from; so a call that waits for much counts once */
};

/* The messages to one rank that have one envelope. MPI keeps their order. */
struct wt_mpi_queue {
	struct wt_mpi_envelope envelope;
	uint32_t open_sends;
	struct wt_mpi_rank *sender, *receiver;
	struct wt_mpi_traffic *traffic, *reverse;
	struct wt_mpi_line sends, receives;
};

/* A send, receive or collective that has begun. */
struct wt_mpi_operation {
	const struct wt_mpi_meaning *meaning;
	int64_t posted;
	struct wt_mpi_envelope to, from; /* of a collective, @to has the root */
	bool sends, receives;
	bool is_open;	/* its send has not completed */
	bool is_served; /* when the trace ended, the message for its receive had been sent */
	uint32_t sequence, ranks;
	struct wt_mpi_queue *queue; /* of its open send, if the receiver has a trace */
	uint32_t ticket;
	uint64_t bytes;
};

struct wt_mpi_request {
	struct wt_mpi_operation operation;
	uint32_t id;
	TAILQ_ENTRY(wt_mpi_request) link;
};

/* How far a rank has come on a communicator, window or file. */
struct wt_mpi_progress {
	uint64_t entered; /* collectives */
	const struct wt_mpi_meaning *last;
};

#define WT_MPI_DEPTH_MAX 8

struct wt_mpi_thread {
	struct wt_mpi_rank *rank;
	struct wt_stream *stream;
	size_t depth;			   /* may exceed WT_MPI_DEPTH_MAX */
	const struct wt_mpi_meaning *last; /* call that it has left */
	int64_t left_at, end;
	int64_t probed_at; /* 0, or when the call began that found the next receive's message */
	int32_t probed_peer;
	size_t awaited_count;
	struct wt_mpi_awaited awaited; /* by the latest call on requests */
	struct wt_mpi_operation calls[WT_MPI_DEPTH_MAX];
};

#define WT_MPI_NEARBY 16
/* A receive is compared with no more than this many requests that were posted before it. */
#define WT_MPI_EARLIER_MAX 4096

struct wt_mpi_rank {
	struct wt_mpi_decoder *decoder;
	struct wt_channel *channel;
	struct wt_mpi_job *job; /* NULL if it has no number */
	int32_t number, size;
	int64_t start;
	WT_ARRAY(struct wt_mpi_thread *) threads;

	bool is_seen;	    /* from its last gap on; false before its first record */
	int64_t seen_since; /* INT64_MIN if nothing before is missing */
	bool has_begun, is_finalising, has_finished;

	struct wt_map inbox;			      /* queues by envelope */
	struct wt_mpi_queue *recent[WT_MPI_NEARBY];   /* some of those, without hashing */
	struct wt_mpi_request *nearby[WT_MPI_NEARBY]; /* by the low bits of their ids */
	struct wt_map requests;			      /* by id, if that place was taken */
	size_t request_count;
	TAILQ_HEAD(, wt_mpi_request) posted;
	struct wt_map patterns;
	bool has_patterns;
	struct wt_map persistent; /* collectives: their meanings by id */
	struct wt_mpi_progress world;
	struct wt_map comms; /* the same for the others, by id */

	uint64_t delay_in_messages, delay_in_collectives; /* that it has caused to others */
};

struct wt_mpi_job {
	const char *id;
	int32_t size, present;
	struct wt_mpi_rank **ranks; /* with NULL for a missing one */
	struct wt_map traffic;	    /* by both ranks */
	struct wt_map collectives;  /* by communicator and sequence */
};

/* Why records are followed across ranks, which is known once they may run ahead. */
enum wt_mpi_purpose {
	FOLLOW_IN_TIME, /* until then */
	FOLLOW_FOR_ARROWS,
	FOLLOW_FOR_SUMS,
	FOLLOW_FOR_NOTHING,
};

#define WT_MPI_SPARE_LINES 32

struct wt_mpi_decoder {
	struct wavetap_input *input;
	void *declared;
	struct wt_timeline *timeline;
	enum wt_mpi_purpose purpose;
	bool skips_sums;
	bool has_cancels;	    /* some rank has called MPI_Cancel() */
	struct wt_mpi_relay *relay; /* or NULL; while it has records, all below is its own */
	int error;		    /* from a call that could not return it */
	WT_ARRAY(struct wt_mpi_meaning) meanings; /* by label */
	WT_ARRAY(struct wt_mpi_rank *) ranks;
	WT_ARRAY(struct wt_mpi_job *) jobs;
	WT_ARRAY(struct wt_mpi_request *) spare_requests;
	struct wt_mpi_line spare_lines[WT_MPI_SPARE_LINES]; /* empty ones, whose pages are in use */
	size_t next_spare_line;
	int64_t clock_error; /* between any two hosts, as far as it is known */

	uint64_t guessed; /* receives that had more than WT_MPI_EARLIER_MAX requests before them */
	uint64_t matched, unmatched_sends, unmatched_receives;
	uint64_t early, earliest_ns; /* messages that arrive before they are sent */
};

static inline struct wt_mpi_rank *wt_mpi_rank_of(const struct wt_mpi_job *job, int32_t number)
{
	return (uint32_t)number < (uint32_t)job->size ? job->ranks[number] : NULL;
}

/* An interposer may carry such a call out through others, which then must not count again. */
static inline bool wt_mpi_communicates(const struct wt_mpi_operation *call)
{
	return call->sends || call->receives || call->meaning->kind == KIND_COLLECTIVE;
}

/* jobs.c: sorts the ranks into jobs, and tells of missing ones */
int wt_mpi_find_jobs(struct wt_mpi_decoder *decoder);

/* follow.c: from records to operations. An arrow needs @lane, and this call before the drawing. */
int wt_mpi_follow(struct wt_mpi_thread *thread, const struct wt_record *records, size_t count,
		  struct wt_lane *lane);
/* How many of @records, and at least one, come before the next that may touch an arrow. */
size_t wt_mpi_count_to_arrow(const struct wt_mpi_decoder *decoder, const struct wt_record *records,
			     size_t count);
/* Whether it ends a receive whose arrow is known only once all earlier sends have been followed. */
bool wt_mpi_must_wait(struct wt_mpi_thread *thread, const struct wt_record *record);
/* What was open may have ended out of sight. */
void wt_mpi_lose_sight(struct wt_mpi_thread *thread);

/* patterns.c: once started, they are kept until no request is outstanding */

int wt_mpi_patterns_start(struct wt_mpi_rank *rank);
int wt_mpi_patterns_add(struct wt_mpi_rank *rank, const struct wt_mpi_request *request);
void wt_mpi_patterns_remove(struct wt_mpi_rank *rank, const struct wt_mpi_request *request);
size_t wt_mpi_patterns_accepting(const struct wt_mpi_rank *rank,
				 const struct wt_mpi_envelope *envelope);

/* relay.c: wt_mpi_follow() on another thread */

/* NULL if there is no CPU or no memory to spare. The last two take that. */
struct wt_mpi_relay *wt_mpi_relay_new(struct wt_workers *workers);
int wt_mpi_relay_add(struct wt_mpi_relay *relay, struct wt_mpi_thread *thread,
		     const struct wt_record *records, size_t count);
/* Returns once all have been followed. */
int wt_mpi_relay_drain(struct wt_mpi_relay *relay);
/* Once the workers have stopped. */
void wt_mpi_relay_free(struct wt_mpi_relay *relay);

/* messages.c */

int wt_mpi_send_begin(struct wt_mpi_rank *rank, struct wt_mpi_operation *send,
		      struct wt_lane *lane);
/* Its sender has waited for it from @from to @until. Without @is_sent it failed, or was cancelled. */
void wt_mpi_send_end(struct wt_mpi_rank *rank, struct wt_mpi_operation *send, bool is_sent,
		     int64_t from, int64_t until);
/* @receive has its times and bytes. */
int wt_mpi_receive(struct wt_mpi_rank *rank, const struct wt_mpi_envelope *envelope,
		   struct wt_mpi_half *receive, struct wt_lane *lane);
/* After the last record: matches what has waited for a send's completion. */
void wt_mpi_messages_finish(struct wt_mpi_rank *rank);
/* After that: whether a message for this @pattern has been sent. If it @takes, only once. */
bool wt_mpi_has_message(struct wt_mpi_rank *rank, const struct wt_mpi_envelope *pattern,
			bool takes);
bool wt_mpi_is_unreceived(const struct wt_mpi_operation *send);
void wt_mpi_queue_free(void *context);

static inline bool wt_mpi_accepts(const struct wt_mpi_envelope *pattern,
				  const struct wt_mpi_envelope *envelope)
{
	return pattern->comm == envelope->comm &&
	       (pattern->peer == envelope->peer || pattern->peer == WT_MPI_ANY) &&
	       (pattern->tag == envelope->tag || pattern->tag == WT_MPI_ANY);
}

/* collectives.c */

/* NULL if the rank is not known to be a member. */
struct wt_mpi_progress *wt_mpi_progress(struct wt_mpi_rank *rank, uint32_t comm);
int wt_mpi_join(struct wt_mpi_rank *rank, uint32_t comm);
int wt_mpi_collective_begin(struct wt_mpi_rank *rank, const struct wt_mpi_operation *call);
int wt_mpi_collective_end(struct wt_mpi_rank *rank, const struct wt_mpi_operation *call,
			  int64_t from, int64_t until);
/* Settles those that some member never left, and frees them. */
void wt_mpi_collectives_finish(struct wt_mpi_job *job);

/* report.c and hosts.c */

int wt_mpi_report(struct wt_mpi_decoder *decoder, struct json_object *report);
/* Appends a row, which names its job if there are several. NULL: no memory. */
struct json_object *wt_mpi_add_row(const struct wt_mpi_decoder *decoder, struct json_object *list,
				   const struct wt_mpi_job *job);
int64_t wt_mpi_clock_error(const struct wt_mpi_decoder *decoder);
int wt_mpi_report_hosts(const struct wt_mpi_decoder *decoder, struct json_object *report);

#endif
