/* SPDX-License-Identifier: MIT */
/* What the files of libwavetap-emit share. */
#ifndef WT_EMIT_PRIVATE_H
#define WT_EMIT_PRIVATE_H

#include <wavetap/emitter.h>

#include "emit/protocol.h"
#include "util/clock.h"

#pragma GCC visibility push(hidden)

/* session.c: the link to the recorder */

extern struct wt_session wt_session;
extern bool wt_session_is_live;

static inline bool wt_is_live(void)
{
	return __atomic_load_n(&wt_session_is_live, __ATOMIC_RELAXED);
}

/* Reads the environment. */
void wt_session_join(void);
bool wt_session_wants(const char *kinds);
/* Sends @message, unless the recorder is busy. */
int wt_session_tell(struct wt_message *message);
/* With the lock. Sends @message and @fd, and waits for a busy recorder. */
int wt_session_hand_over(struct wt_message *message, int fd);

/* How long a thread may wait for the recorder, in nanoseconds. */
int64_t wt_session_patience(void);
/* Takes a wait that began at @since off that. False if the recorder is stopped or blocked. */
bool wt_session_charge_wait(int64_t *patience, int64_t since);

/* The largest memfd that can be made without a SIGXFSZ. */
size_t wt_shared_size_max(void);
/* Maps a new memfd whose size is sealed, and returns its descriptor or a negative errno. */
int wt_map_shared(size_t size, void **memory);
/* Memory that reads as zeros in a forked child, however it was forked; or NULL. */
void *wt_map_unforked(size_t size);

/* emitter.c: the process's channels */

struct wavetap_emitter {
	struct wt_channel_page *page; /* NULL until it is needed; its address never changes */
	size_t used, capacity;	      /* of the definitions */
	uint32_t index, flags;
	enum wavetap_clock clock;
	char name[WAVETAP_NAME_SIZE];
	char format[WAVETAP_NAME_SIZE];
};

/* The first is the channel of <wavetap/emit.h>. */
extern struct wavetap_emitter wt_emitters[WAVETAP_EMITTERS_MAX];

/* Guards emitters, labels and handing over. Its holder is busy, so no signal handler takes it. */
void wt_lock(void);
void wt_unlock(void);

/* Such a child shares its parent's memory, but what it sent would arrive under its own pid. */
bool wt_is_vfork_child(void);

/* With the lock. Adds a definition in two parts, and returns where it lies in the log, or NULL. */
const struct wavetap_record *wt_emitter_append(struct wavetap_emitter *emitter, uint32_t type,
					       const void *head, size_t head_size, const void *rest,
					       size_t rest_size);
/* With the lock. Hands the channel over unless this process has, and names it in @message. */
int wt_emitter_introduce(struct wavetap_emitter *emitter, struct wt_message *message);
/* Counts an event that reached no ring. Needs no lock. */
void wt_emitter_lose(struct wavetap_emitter *emitter);

/* thread.c: each thread's rings */

#define WT_FAST_TLS _Thread_local __attribute__((tls_model("initial-exec")))

/* Above zero while the thread is inside this library, where a signal handler must not follow. */
extern WT_FAST_TLS unsigned int wt_busy;

static WT_INLINE void wt_enter(void)
{
	wt_busy++;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static WT_INLINE void wt_leave(void)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	wt_busy--;
}

int wt_threads_init(void);

#pragma GCC visibility pop

#endif
