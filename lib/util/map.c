// SPDX-License-Identifier: MIT
#include "util/map.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "util/error.h"

static const uint8_t *key_of(const struct wt_map_entry *entry)
{
	return entry->size <= WT_MAP_SHORT_KEY ? entry->key.bytes : entry->key.copy;
}

static void free_key(struct wt_map_entry *entry)
{
	if (entry->size > WT_MAP_SHORT_KEY)
		free(entry->key.copy);
}

static uint32_t hash_of(const void *key, size_t size)
{
	return (uint32_t)XXH3_64bits(key, size);
}

/* The key's entry, or the free one where it belongs. */
static struct wt_map_entry *find(const struct wt_map *map, const void *key, size_t size,
				 uint32_t hash)
{
	for (size_t i = hash;; i++) {
		struct wt_map_entry *entry = &map->entries[i & (map->capacity - 1)];

		if (!entry->value || (entry->hash == hash && entry->size == size &&
				      !memcmp(key_of(entry), key, size)))
			return entry;
	}
}

static int grow(struct wt_map *map)
{
	struct wt_map grown = { .count = map->count, .capacity = MAX(map->capacity * 2, 8) };

	grown.entries = calloc(grown.capacity, sizeof(*grown.entries));
	if (!grown.entries)
		return wt_no_memory();
	for (size_t i = 0; i < map->capacity; i++) {
		const struct wt_map_entry *entry = &map->entries[i];

		if (entry->value)
			*find(&grown, key_of(entry), entry->size, entry->hash) = *entry;
	}
	free(map->entries);
	*map = grown;
	return 0;
}

void *wt_map_get(const struct wt_map *map, const void *key, size_t size)
{
	return map->count ? find(map, key, size, hash_of(key, size))->value : NULL;
}

int wt_map_put(struct wt_map *map, const void *key, size_t size, void *value)
{
	uint32_t hash = hash_of(key, size);
	struct wt_map_entry *entry;

	if (map->count >= map->capacity / 2 && grow(map))
		return -ENOMEM;
	entry = find(map, key, size, hash);
	if (!entry->value) {
		uint8_t *copy = entry->key.bytes;

		if (size > WT_MAP_SHORT_KEY)
			copy = entry->key.copy = malloc(size);
		if (!copy)
			return wt_no_memory();
		memcpy(copy, key, size);
		entry->hash = hash;
		entry->size = (uint32_t)size;
		map->count++;
	}
	entry->value = value;
	return 0;
}

/* Moves back the entries that a search would no longer reach across the hole. */
static void close_hole(struct wt_map *map, size_t hole)
{
	size_t mask = map->capacity - 1;

	for (size_t i = (hole + 1) & mask; map->entries[i].value; i = (i + 1) & mask) {
		if (((i - map->entries[i].hash) & mask) >= ((i - hole) & mask)) {
			map->entries[hole] = map->entries[i];
			hole = i;
		}
	}
	map->entries[hole].value = NULL;
}

void *wt_map_take(struct wt_map *map, const void *key, size_t size)
{
	struct wt_map_entry *entry;
	void *value;

	if (!map->count)
		return NULL;
	entry = find(map, key, size, hash_of(key, size));
	value = entry->value;
	if (value) {
		free_key(entry);
		close_hole(map, (size_t)(entry - map->entries));
		map->count--;
	}
	return value;
}

void *wt_map_next(const struct wt_map *map, size_t *cursor)
{
	while (*cursor < map->capacity) {
		void *value = map->entries[(*cursor)++].value;

		if (value)
			return value;
	}
	return NULL;
}

void wt_map_clear(struct wt_map *map, void (*free_value)(void *value))
{
	for (size_t i = 0; i < map->capacity; i++) {
		struct wt_map_entry *entry = &map->entries[i];

		if (!entry->value)
			continue;
		free_key(entry);
		if (free_value)
			free_value(entry->value);
	}
	free(map->entries);
	*map = (struct wt_map){ 0 };
}
