/* SPDX-License-Identifier: MIT */
/*
 * Blocks that the owner fills, and that workers consume one after the other.
 * The owner keeps WT_CONVEYOR_SLOTS of them. With no worker, it uses only the first.
 */
#ifndef WT_CONVEYOR_H
#define WT_CONVEYOR_H

#include "util/workers.h"

#define WT_CONVEYOR_SLOTS 8

/* The owner sets the first two, and the rest to zero. */
struct wt_conveyor {
	struct wt_workers *workers; /* or NULL */
	/* A result other than 0 is kept, and the blocks that follow are dropped. */
	int (*consume)(struct wt_conveyor *conveyor, size_t slot);

	struct wt_task task;
	size_t passed, consumed;
	int error;
};

/*
 * For the owner to call wherever it writes to a block. A worker has read what lies
 * ahead, and taking that back from its cache can stall each store for 100 ns.
 */
static WT_INLINE void wt_conveyor_claim_ahead(const void *at)
{
	const size_t distance = 2048;

#ifdef __x86_64__
	/* The built-in needs a compiler flag for this. Processors without it ignore it. */
	__asm__("prefetchw (%0)" : : "r"((uintptr_t)at + distance));
#else
	__builtin_prefetch((const void *)((uintptr_t)at + distance), 1);
#endif
}

/* The one that is the owner's to fill. */
static inline size_t wt_conveyor_slot(const struct wt_conveyor *conveyor)
{
	return conveyor->passed % WT_CONVEYOR_SLOTS;
}

/* Hands that over, and waits until the next is free. Gives the first failure so far. */
int wt_conveyor_pass(struct wt_conveyor *conveyor);
/* Waits until all that were passed have been consumed. It must come before anything is freed. */
int wt_conveyor_drain(struct wt_conveyor *conveyor);

#endif
