/* SPDX-License-Identifier: MIT */
/*
 * Finds the earliest of many times, and among equal ones that of the lowest index.
 *
 * A key is one word: the time since `base` above the index. Each leaf of a tree
 * holds a key, and each node the smaller of its two children, so a change costs
 * a load and a conditional move for each level. Times too far ahead to fit all
 * get the last one that does; when one of those wins, the user moves the base.
 */
#ifndef WT_TOURNAMENT_H
#define WT_TOURNAMENT_H

#include "util/util.h"

struct wt_tournament {
	uint64_t *tree; /* 2 << bits keys, with the winner at 1 */
	unsigned int bits;
	int64_t base;
};

static WT_INLINE uint64_t wt_tournament_key(const struct wt_tournament *tournament, int64_t time,
					    size_t index)
{
	uint64_t since = (uint64_t)MAX(time, tournament->base) - (uint64_t)tournament->base;

	return MIN(since, UINT64_MAX >> tournament->bits) << tournament->bits | index;
}

static WT_INLINE size_t wt_tournament_index(const struct wt_tournament *tournament, uint64_t key)
{
	return key & ((UINT64_C(1) << tournament->bits) - 1);
}

static inline bool wt_tournament_is_far(const struct wt_tournament *tournament, uint64_t key)
{
	return key >> tournament->bits == UINT64_MAX >> tournament->bits;
}

/* Returns the key that wins now. */
static WT_INLINE uint64_t wt_tournament_set(const struct wt_tournament *tournament, size_t index,
					    int64_t time)
{
	uint64_t key = wt_tournament_key(tournament, time, index), *tree = tournament->tree;
	size_t at = ((size_t)1 << tournament->bits) + index;

	for (; at > 1; at /= 2) {
		tree[at] = key;
		key = MIN(key, tree[at ^ 1]);
	}
	return tree[1] = key;
}

/* The smallest key but that of @index. */
static inline uint64_t wt_tournament_rival(const struct wt_tournament *tournament, size_t index)
{
	uint64_t key = UINT64_MAX;

	for (size_t at = ((size_t)1 << tournament->bits) + index; at > 1; at /= 2)
		key = MIN(key, tournament->tree[at ^ 1]);
	return key;
}

#endif
