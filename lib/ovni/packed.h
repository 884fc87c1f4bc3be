/* SPDX-License-Identifier: MIT */
/*
 * A map to small numbers, which takes a few bits for each of a run of keys. A
 * trace may create tens of millions of tasks, and any may run again at its end.
 * All zeros is an empty one, in which every key has the value 0.
 */
#ifndef WT_OVNI_PACKED_H
#define WT_OVNI_PACKED_H

#include "util/map.h"

struct wt_ovni_packed {
	struct wt_map pages;
	struct wt_ovni_page *recent[16]; /* by their number; threads work on several at once */
	uint32_t width;			 /* of the largest value so far */
};

uint32_t wt_ovni_packed_get(struct wt_ovni_packed *map, uint64_t key);
int wt_ovni_packed_set(struct wt_ovni_packed *map, uint64_t key, uint32_t value);
void wt_ovni_packed_clear(struct wt_ovni_packed *map);

#endif
