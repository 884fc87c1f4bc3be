/* SPDX-License-Identifier: MIT */
/*
 * The MPI shim. It links no MPI and includes no mpi.h: arguments travel as
 * machine words, and are looked at only once the library's ABI is known.
 *
 * A handle may be invalid, and asking MPI about it would raise an error that
 * the program would not have got. So before a call the shim consults only its
 * own tables, and it asks MPI only after the call has succeeded.
 */
#ifndef WT_MPI_SHIM_H
#define WT_MPI_SHIM_H

#include <pthread.h>

#include <wavetap/emitter.h>

#include "mpi/calls.h"
#include "mpi/records.h"
#include "mpi/shim/abi.h"
#include "util/map.h"

#pragma GCC visibility push(hidden)

#define WT_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* Both calling conventions of the supported hosts let a function ignore further arguments. */
typedef int wt_mpi_function(wt_word, wt_word, wt_word, wt_word, wt_word, wt_word, wt_word, wt_word,
			    wt_word, wt_word, wt_word, wt_word, wt_word);

/* entries.c: the table of calls, and the symbols that programs bind to */

struct wt_mpi_row {
	char name[40]; /* "PMPI_Send" */
	char signature[WT_MPI_ARGS_MAX + 1];
	uint8_t kind;
};

extern const struct wt_mpi_row wt_mpi_rows[WT_MPI_CALL_COUNT];

/* What the Fortran bindings should call in place of this PMPI_ function, or NULL. */
wt_mpi_function *wt_mpi_fortran_entry(const char *name);

/* route.c: whom a call is passed on to */

#define WT_MPI_SIMPLE_LETTERS ".ntpgcs"

/* A row, worked out at its first use. */
struct wt_mpi_call {
	wt_mpi_function *next[2]; /* from C and from Fortran, if it is the same for all callers */
	bool declared;
	bool large;
	bool is_simple; /* it has WT_MPI_SIMPLE_LETTERS alone, as MPI_Send() and MPI_Recv() do */
	uint8_t kind;
	uint16_t number;
	uint8_t target_size, outcome_size;
	uint8_t place[128]; /* of the argument with this letter, counted from 1 */
};

/* @caller is NULL for the Fortran bindings. */
int wt_mpi_enter(enum wt_mpi_call_number number, wt_word *args, const void *caller);

/* library.c: the one MPI library whose arguments are understood */

/* Profiling entry points, which no other interposer sees. */
struct wt_pmpi {
	int (*Initialized)(int *flag);
	int (*Finalized)(int *flag);
	int (*Query_thread)(int *level);
	int (*Type_size_x)(wt_word type, int64_t *size);
	int (*Comm_rank)(wt_word comm, int *rank);
	int (*Comm_size)(wt_word comm, int *size);
	int (*Comm_test_inter)(wt_word comm, int *flag);
	int (*Comm_group)(wt_word comm, wt_word *group);
	int (*Comm_remote_group)(wt_word comm, wt_word *group);
	int (*Group_size)(wt_word group, int *size);
	int (*Group_translate_ranks)(wt_word from, int count, const int *in, wt_word to, int *out);
	int (*Group_free)(wt_word *group);
	int (*Topo_test)(wt_word comm, int *topology);
	int (*Cartdim_get)(wt_word comm, int *dimensions);
	int (*Graph_neighbors_count)(wt_word comm, int rank, int *count);
	int (*Dist_graph_neighbors_count)(wt_word comm, int *in, int *out, int *weighted);
};

/* More of them, with which the shims of a job talk among themselves. */
struct wt_pmpi_talk {
	int (*Publish_name)(const char *name, wt_word info, const char *value);
	int (*Unpublish_name)(const char *name, wt_word info, const char *value);
	int (*Lookup_name)(const char *name, wt_word info, char *value);
	int (*Comm_get_errhandler)(wt_word comm, wt_word *handler);
	int (*Comm_set_errhandler)(wt_word comm, wt_word handler);
	int (*Errhandler_free)(wt_word *handler);
	int (*Comm_get_parent)(wt_word *parent);
	int (*Comm_dup)(wt_word comm, wt_word *copy);
	int (*Comm_free)(wt_word *comm);
	int (*Comm_create_keyval)(int (*copy)(wt_word, int, void *, void *, void *, int *),
				  int (*destroy)(wt_word, int, void *, void *), int *key,
				  void *state);
	int (*Comm_set_attr)(wt_word comm, int key, void *value);
	int (*Barrier)(wt_word comm);
	int (*Allgather)(const void *in, int in_count, wt_word in_type, void *out, int out_count,
			 wt_word out_type, wt_word comm);
	int (*Send)(const void *data, int count, wt_word type, int rank, int tag, wt_word comm);
	int (*Recv)(void *data, int count, wt_word type, int rank, int tag, wt_word comm,
		    wt_word status);
	int (*Iprobe)(int rank, int tag, wt_word comm, int *flag, wt_word status);
};

struct wt_mpi_library {
	bool running;  /* between MPI_Init() and MPI_Finalize() */
	bool threaded; /* calls may overlap */
	wt_word handle_mask;
	wt_word handles[HANDLE_COUNT];
	struct wt_mpi_abi abi;
	struct wt_pmpi pmpi;
	struct wt_pmpi_talk talk;
	bool can_talk;
	pthread_mutex_t lock; /* the tables of groups and requests, if @threaded */
};

extern struct wt_mpi_library wt_mpi;

/* A handle for dlsym() on the object that holds @address, which then stays loaded; or NULL. */
void *wt_mpi_open_object(const void *address);
/* Whether @scope leads to that library. The first with a known ABI becomes it. */
bool wt_mpi_adopt(void *scope);
/* Looks whether the library has been initialised meanwhile. */
bool wt_mpi_start(void);

static inline bool wt_mpi_is_known_to_run(void)
{
	/* Pairs with the release in wt_mpi_start(). */
	return likely(__atomic_load_n(&wt_mpi.running, __ATOMIC_ACQUIRE));
}

static inline bool wt_mpi_is_running(void)
{
	return wt_mpi_is_known_to_run() || wt_mpi_start();
}

static inline void wt_mpi_lock(void)
{
	if (wt_mpi.threaded)
		pthread_mutex_lock(&wt_mpi.lock);
}

static inline void wt_mpi_unlock(void)
{
	if (wt_mpi.threaded)
		pthread_mutex_unlock(&wt_mpi.lock);
}

static inline wt_word wt_mpi_handle_at(const void *array, size_t index)
{
	const char *at = (const char *)array + index * wt_mpi.abi.handle_size;

	return wt_mpi.abi.handle_size == 4 ? wt_load32(at) : wt_load64(at);
}

/* board.c: a word for each subject, which all of a job's shims can read. False is failure. */

/* The same on all ranks, and where the launcher allows, different in other jobs. */
uint32_t wt_mpi_job_id(void);
bool wt_mpi_board_post(int subject, bool value);
bool wt_mpi_board_withdraw(int subject);
bool wt_mpi_board_read(int subject, bool *value);
/* Makes sure of what has been read. Its poster may then fail to withdraw it. */
bool wt_mpi_board_confirm(int subject);

/* roll.c: makes @comm, a private copy of the world. If it @asks, only if all ranks have the shim. */
bool wt_mpi_gather_shims(bool asks, int64_t init_ns, wt_word *comm);

/* clocks.c: the hosts' clocks */

/* Within MPI_Init(), which has taken @init_ns, before the program can have sent anything. */
void wt_mpi_clocks_start(int64_t init_ns);

/* groups.c: the ranks behind a communicator, window or file */

enum wt_mpi_space { SPACE_COMM, SPACE_WIN, SPACE_FILE, SPACE_COUNT };

struct wt_mpi_group {
	uint32_t id;
	uint32_t sequence;
	unsigned int references;
	int rank;  /* this process's, in the local group */
	int ranks; /* in both groups of an intercommunicator */
	int peer_count;
	int *peers;		/* their world ranks; NULL if those are their own */
	uint64_t digest;	/* of the members */
	struct wt_map children; /* how many were made from it, by their digest */
};

/* It is in no table, and its references are not counted. */
extern struct wt_mpi_group wt_mpi_world;

void wt_mpi_groups_start(void);
/* These return a reference, or NULL. Holding and dropping NULL does nothing. */
struct wt_mpi_group *wt_mpi_group_find(enum wt_mpi_space space, wt_word handle);
struct wt_mpi_group *wt_mpi_group_hold(struct wt_mpi_group *group);
/* For a valid communicator that was made out of the shim's sight. */
struct wt_mpi_group *wt_mpi_group_discover(wt_word comm);
void wt_mpi_group_drop(struct wt_mpi_group *group);
/* These enter a new handle, and return its id. */
uint32_t wt_mpi_group_create(struct wt_mpi_group *parent, wt_word comm, int tag);
uint32_t wt_mpi_group_duplicate(struct wt_mpi_group *parent, enum wt_mpi_space space,
				wt_word handle);
void wt_mpi_group_remove(struct wt_mpi_group *group, enum wt_mpi_space space, wt_word handle);

/* The peer that records give for a rank argument. @group may be NULL. */
static inline int32_t wt_mpi_peer(const struct wt_mpi_group *group, int rank)
{
	if (likely(group && rank >= 0 && rank < group->peer_count))
		return group->peers ? group->peers[rank] : rank;
	if (rank == wt_mpi.abi.any_source)
		return WT_MPI_ANY;
	if (rank == wt_mpi.abi.proc_null)
		return WT_MPI_NOBODY;
	return rank == wt_mpi.abi.root ? wt_mpi_world.rank : WT_MPI_UNKNOWN;
}

/* One call in progress. */

#define WT_MPI_FRAME_REQUESTS 32 /* more need the heap */

struct wt_mpi_frame {
	const struct wt_mpi_call *call;
	wt_word *args;
	struct wt_mpi_group *group; /* a reference, or NULL */
	enum wt_mpi_space space;
	wt_word handle; /* of @group */
	struct wt_mpi_target target;

	const char *statuses; /* the program's, or stand-ins for ignored ones */
	const void *requests; /* the handles as they were before the call */
	int request_count;
	uint64_t serial; /* of the newest request before the call */
	void *heap;
	wt_word *room; /* for WT_MPI_FRAME_REQUESTS handles and statuses */
};

static inline bool wt_has(const struct wt_mpi_call *call, enum wt_mpi_letter letter)
{
	return call->place[letter];
}

static inline wt_word wt_arg(const struct wt_mpi_frame *frame, enum wt_mpi_letter letter)
{
	return frame->args[frame->call->place[letter] - 1];
}

static inline int wt_int_arg(const struct wt_mpi_frame *frame, enum wt_mpi_letter letter)
{
	return (int)wt_arg(frame, letter);
}

static inline void *wt_pointer_arg(const struct wt_mpi_frame *frame, enum wt_mpi_letter letter)
{
	return (void *)wt_arg(frame, letter);
}

static inline bool wt_mpi_receives(const struct wt_mpi_call *call)
{
	return call->kind == KIND_RECEIVE || call->kind == KIND_SENDRECV;
}

/* trace.c: one call from PUSH to POP. Without @understood, only its name and times are kept. */
int wt_mpi_trace(const struct wt_mpi_call *call, wt_mpi_function *next, wt_word *args,
		 bool understood);
/* The same but quicker, for a call that is understood and @is_simple. */
int wt_mpi_trace_simple(const struct wt_mpi_call *call, wt_mpi_function *next, wt_word *args);

static WT_INLINE int wt_mpi_forward(wt_mpi_function *next, const wt_word *a)
{
	return next(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11],
		    a[12]);
}

/* bytes.c: the size that counts and types give, after a call that succeeded */

uint64_t wt_mpi_collective_bytes(const struct wt_mpi_frame *frame);

static inline uint64_t wt_mpi_bytes_of(int64_t count, wt_word type)
{
	int64_t size = 0;

	if (count <= 0)
		return 0;
	wt_mpi.pmpi.Type_size_x(type, &size);
	return (uint64_t)count * (uint64_t)MAX(size, 0);
}

/* 1 for a call that has no such argument. */
static inline int64_t wt_count_arg(const struct wt_mpi_frame *frame, enum wt_mpi_letter letter)
{
	if (!wt_has(frame->call, letter))
		return 1;
	return frame->call->large ? (int64_t)wt_arg(frame, letter) : wt_int_arg(frame, letter);
}

/* MPI_PROC_NULL, or the root's side of an intercommunicator. */
static inline bool wt_mpi_has_no_peer(const struct wt_mpi_frame *frame)
{
	return wt_has(frame->call, ARG_PEER) && wt_int_arg(frame, ARG_PEER) < 0;
}

/* For a call that is not collective. */
static WT_INLINE uint64_t wt_mpi_bytes(const struct wt_mpi_frame *frame)
{
	if (wt_mpi_has_no_peer(frame))
		return 0;
	return wt_mpi_bytes_of(wt_count_arg(frame, ARG_COUNT), wt_arg(frame, ARG_TYPE));
}

/* requests.c: outstanding requests, and messages that a probe has matched */

uint64_t wt_mpi_request_serial(void);
/* Enters the call's new request, and returns its id. */
uint32_t wt_mpi_request_add(const struct wt_mpi_frame *frame, uint64_t bytes, uint64_t time);
/* Returns the record's size. */
size_t wt_mpi_requests_list(const struct wt_mpi_frame *frame, struct wt_mpi_awaited *awaited);
/* Marks what the call did to the requests that it was given. */
void wt_mpi_requests_update(const struct wt_mpi_frame *frame, int error, uint64_t time);
void wt_mpi_message_add(const struct wt_mpi_frame *frame, const struct wt_mpi_outcome *outcome);
/* Fills in the frame's group and target. */
void wt_mpi_message_take(struct wt_mpi_frame *frame);

/* events.c: the channel */

struct wt_mpi_channel {
	struct wavetap_emitter *emitter; /* NULL outside a recording */
	__typeof__(wavetap_emitter_now) *now;
	__typeof__(wavetap_emitter_write) *write;
	__typeof__(wavetap_emitter_declare) *declare;
	__typeof__(wavetap_emitter_set) *set;
};

extern struct wt_mpi_channel wt_mpi_channel;

void wt_mpi_channel_open(void);
/* Also sets the call's record sizes. */
void wt_mpi_declare(struct wt_mpi_call *call);
void wt_mpi_set(const char *key, const char *format, ...) WT_PRINTF(2, 3);
void wt_mpi_mark(uint64_t time, enum wt_mpi_mark mark, const void *data, size_t size);

extern WT_THREAD_LOCAL uint64_t wt_mpi_last_time;

static inline uint64_t wt_mpi_now(void)
{
	return wt_mpi_channel.now(wt_mpi_channel.emitter);
}

/* A poll is written afterwards, when a call nested in it may have moved time on. */
static inline void wt_mpi_write(uint64_t time, uint32_t type, const void *data, size_t size)
{
	wt_mpi_last_time = MAX(wt_mpi_last_time, time);
	wt_mpi_channel.write(wt_mpi_channel.emitter, wt_mpi_last_time, type, data, size);
}

/* polls.c: runs of polls that find nothing */

enum wt_mpi_poll {
	POLL_ALONE,    /* write it whole */
	POLL_FOLDED,   /* write nothing, unless it finds something */
	POLL_SPINNING, /* write its PUSH, and leave that open unless it finds something */
};

extern WT_THREAD_LOCAL bool wt_mpi_in_run;

void wt_mpi_polls_start(void);
enum wt_mpi_poll wt_mpi_poll_begin(uint64_t time);
void wt_mpi_poll_was_empty(const struct wt_mpi_call *call, enum wt_mpi_poll poll, uint64_t begin,
			   uint64_t end);
void wt_mpi_run_write(void);
/* Writes what other threads still hold. They must have made their last call. */
void wt_mpi_runs_collect(void);

static inline void wt_mpi_run_end(void)
{
	if (unlikely(wt_mpi_in_run))
		wt_mpi_run_write();
}

#pragma GCC visibility pop

#endif
