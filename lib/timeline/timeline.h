/* SPDX-License-Identifier: MIT */
/*
 * The timeline, as decoders see it.
 *
 * A group (a process, a host's CPUs, a device) has tracks. A layer is one kind
 * of thing that happens on tracks, such as MPI calls, and has named states. A
 * lane is one layer of one track, and holds what is open there now.
 *
 * Nothing is stored: each change goes straight to the output, so changes must
 * come in time order. Functions that find or make an object copy its strings,
 * and return NULL if there is no memory. Objects last as long as the timeline.
 *
 * The timeline begins at the input's first record or break, and what was drawn
 * before that is open from there. It ends at the latest time of any stream.
 */
#ifndef WT_TIMELINE_H
#define WT_TIMELINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <wavetap/uapi.h>

#include "util/util.h"

struct wt_timeline;
struct wt_group;
struct wt_track;
struct wt_layer;
struct wt_state;
struct wt_lane;

/* A field that is a `const char *`. Only decoders' own tables may hold one. */
#define WAVETAP_FIELD_STRING 0x100

/* Named values, which cost nothing unless the output wants them. NULL stands for none. */
struct wt_details {
	const struct wavetap_field *fields; /* last as long as the timeline, unchanged */
	size_t count;
	const void *data;
	size_t size; /* fields that lie beyond it are left out */
};

enum wt_group_kind { WT_GROUP_PROCESS, WT_GROUP_CPUS, WT_GROUP_DEVICE };

/* A process is known by host and pid, CPUs by their host, a device by host and name. */
struct wt_group_desc {
	enum wt_group_kind kind;
	const char *host;
	const char *name;
	int32_t pid;
	int32_t rank; /* or -1 */
};

struct wt_group *wt_timeline_group(struct wt_timeline *timeline, const struct wt_group_desc *desc);

/* A thread is known by its tid, a CPU by its number; with an @id of -1, by its name. */
struct wt_track *wt_group_track(struct wt_group *group, int64_t id, const char *name);

/*
 * For outputs with numbered rows. Tracks that are given a row before the first
 * record come first, in the order of these calls, and CPUs are numbered apart
 * from the rest, from 1. Gives 0 or -ENOMEM.
 */
int wt_track_set_row(struct wt_track *track, const char *name);

enum wt_layer_kind {
	WT_LAYER_STACK,	  /* wt_push(), wt_pop() */
	WT_LAYER_SINGLE,  /* wt_set() */
	WT_LAYER_SPANS,	  /* wt_span_begin(): intervals that may overlap */
	WT_LAYER_COUNTER, /* wt_count() */
};

/* When a thread shows a layer. A CPU shows what its one running thread has. */
enum wt_visibility { WT_SHOW_ALWAYS, WT_SHOW_ACTIVE, WT_SHOW_RUNNING };

/* Bookkeeping, such as a thread's id: rows show its values, but it has no intervals. */
#define WT_LAYER_HIDDEN (1u << 0)
/* False once it is certain that the output ignores such layers, so that they need not be set. */
bool wt_timeline_shows_hidden(const struct wt_timeline *timeline);
/* A CPU does not show it for its running thread. */
#define WT_LAYER_NO_CPU_VIEW (1u << 1)
/* It tells a track's condition (running, idle) and not its work, so it makes none look busy. */
#define WT_LAYER_BACKDROP (1u << 2)

/*
 * A layer is known by its name and number. The timeline itself draws numbers
 * 1, 2 and 3 on CPUs: the pid and tid of the one running thread, and how many
 * are running. It takes free numbers from 10000 up.
 */
struct wt_layer_desc {
	const char *name;
	enum wt_layer_kind kind;
	enum wt_visibility visibility;
	uint32_t number;  /* for outputs that number layers; 0: any free one */
	int64_t cpu_idle; /* the value that a CPU shows while it has no thread */
	uint32_t flags;
	const char *title;     /* beside its number; NULL: the name */
	const char *cpu_title; /* the same in the CPU view; NULL: the title */
};

struct wt_layer *wt_timeline_layer(struct wt_timeline *timeline, const struct wt_layer_desc *desc);

/* The state with this name, under the next free value. */
struct wt_state *wt_layer_state(struct wt_layer *layer, const char *name);
/* The state with this value; 0 only labels "none". @name is used only if it is new. */
struct wt_state *wt_layer_state_at(struct wt_layer *layer, int64_t value, const char *name);
const char *wt_state_name(const struct wt_state *state);

struct wt_lane *wt_track_lane(struct wt_track *track, struct wt_layer *layer);
/* The innermost open state, or NULL. */
const struct wt_state *wt_lane_top(const struct wt_lane *lane);
/* Its value, or 0. */
int64_t wt_lane_value(const struct wt_lane *lane);
size_t wt_lane_depth(const struct wt_lane *lane);
/* Whether a state with this value is open. After very many misses, it looks only near the top. */
bool wt_lane_holds(const struct wt_lane *lane, int64_t value);

enum wt_ending {
	WT_ENDED,
	WT_UNFINISHED, /* still open when its stream ended, or given up */
	WT_END_LOST,   /* its end lies in a gap */
	/* Only the timeline gives these. */
	WT_ABANDONED, /* given up inside a state that went on */
	WT_CLIPPED,   /* still open at the end of the window */
};

#define WT_STACK_MAX 65536

/* Fails with -E2BIG past WT_STACK_MAX, or with -ENOMEM. */
int wt_push(struct wt_lane *lane, int64_t time, struct wt_state *state,
	    const struct wt_details *details);
/*
 * Ends the innermost state, which stands for @calls intervals. Fails with
 * -ENOENT, and changes nothing, unless that is @state.
 */
int wt_pop(struct wt_lane *lane, int64_t time, const struct wt_state *state, uint64_t calls,
	   const struct wt_details *details);
/* Ends the innermost state in another way. For all of them use wt_cut(), and not a loop. */
void wt_drop(struct wt_lane *lane, int64_t time, enum wt_ending ending);
/*
 * Ends all that is open, spans included. The timeline's own end does this with
 * WT_UNFINISHED, but takes the last state of a single or backdrop lane as ended.
 */
void wt_cut(struct wt_lane *lane, int64_t time, enum wt_ending ending);
/*
 * Cuts a stack or single lane with WT_END_LOST, and shows it as unknown until
 * its next push, set or cut. Meanwhile it has no top, and every pop fails.
 */
int wt_mark_unknown(struct wt_lane *lane, int64_t time);

/* Replaces the lane's state; NULL leaves none. */
int wt_set(struct wt_lane *lane, int64_t time, struct wt_state *state,
	   const struct wt_details *details);

/*
 * The same three by value, for ids and other numbers that need no state, and
 * take no memory. A value that has a state stands for it. Setting 0 leaves none.
 */
int wt_push_value(struct wt_lane *lane, int64_t time, int64_t value);
int wt_pop_value(struct wt_lane *lane, int64_t time, int64_t value);
int wt_set_value(struct wt_lane *lane, int64_t time, int64_t value);

void wt_count(struct wt_lane *lane, int64_t time, int64_t value);
/* On any lane but a counter's. */
void wt_instant(struct wt_lane *lane, int64_t time, struct wt_state *state,
		const struct wt_details *details);

/* Valid until it is ended or its lane is cut. */
struct wt_span;

struct wt_span *wt_span_begin(struct wt_lane *lane, int64_t time, struct wt_state *state,
			      const struct wt_details *details);
void wt_span_end(struct wt_span *span, int64_t time, enum wt_ending ending,
		 const struct wt_details *details);

/* An arrow from one interval to another. The decoder keeps it between the two calls. */
struct wt_arrow {
	uint64_t id;
	struct wt_track *from;
	int64_t time;
	uint64_t bytes; /* the decoder sets these two for a message, before its end */
	int64_t tag;
	bool is_reversed; /* a message that, by two hosts' clocks, arrived before it was sent */
};

/* False while arrows would be thrown away. */
bool wt_timeline_takes_arrows(const struct wt_timeline *timeline);
/* Call each just before the beginning, end or instant on @lane that the arrow is to touch. */
void wt_arrow_start(struct wt_lane *lane, int64_t time, struct wt_arrow *arrow);
void wt_arrow_end(struct wt_lane *lane, int64_t time, const struct wt_arrow *arrow);

/* Which thread runs where. A thread that is never told is taken as running, on no CPU. */
enum wt_run_state { WT_THREAD_OFF, WT_THREAD_ACTIVE, WT_THREAD_RUNNING };

/* @cpu may be NULL. */
void wt_thread_place(struct wt_track *thread, int64_t time, enum wt_run_state state,
		     struct wt_track *cpu);
/* The thread's track, if any decoder has made one. */
struct wt_track *wt_timeline_find_thread(struct wt_timeline *timeline, const char *host,
					 int32_t tid);

#endif
