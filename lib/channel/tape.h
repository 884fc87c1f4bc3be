/* SPDX-License-Identifier: MIT */
/* An input that the players of a round share. Opening it for each would take quadratic time. */
#ifndef WT_CHANNEL_TAPE_H
#define WT_CHANNEL_TAPE_H

#include <pthread.h>

#include "input/reading.h"

struct wt_tape {
	unsigned int references; /* atomic */
	pthread_mutex_t lock;	 /* the input is for one thread at a time */
	struct wavetap_input *input;
	bool opened_damaged;
};

/* One player's use of a tape. */
struct wt_tape_head {
	struct wt_tape *tape;
	uint64_t damage_count; /* the input's, when this took the lock */
	const char *damage;    /* the first that concerns this player, or NULL */
};

/* With one reference, and no input yet. NULL: no memory. */
struct wt_tape *wt_tape_new(void);
struct wt_tape *wt_tape_get(struct wt_tape *tape);
void wt_tape_put(struct wt_tape *tape);

/* The rest needs the lock, apart from a stream's present batch. */
void wt_tape_lock(struct wt_tape_head *head);
void wt_tape_unlock(struct wt_tape_head *head);
/* Opens the input unless another player has. */
int wt_tape_load(struct wt_tape_head *head, const char *path);

#endif
