/* SPDX-License-Identifier: MIT */
/* A hash table from bytes to pointers. All zeros is an empty one. */
#ifndef WT_MAP_H
#define WT_MAP_H

#include "util/util.h"

#define WT_MAP_SHORT_KEY 16

struct wt_map_entry {
	void *value; /* NULL in a free slot */
	uint32_t hash;
	uint32_t size;
	union {
		uint8_t bytes[WT_MAP_SHORT_KEY];
		uint8_t *copy;
	} key;
};

struct wt_map {
	struct wt_map_entry *entries;
	size_t count, capacity;
};

void *wt_map_get(const struct wt_map *map, const void *key, size_t size);
/* Copies the key, and replaces its old value. @value is not NULL. */
int wt_map_put(struct wt_map *map, const void *key, size_t size, void *value);
/* Removes the key, and returns its value or NULL. */
void *wt_map_take(struct wt_map *map, const void *key, size_t size);
/* The next value, in no order, or NULL. Start with *@cursor at 0, and change nothing meanwhile. */
void *wt_map_next(const struct wt_map *map, size_t *cursor);
/* Leaves the map empty. @free_value may be NULL. */
void wt_map_clear(struct wt_map *map, void (*free_value)(void *value));

#endif
