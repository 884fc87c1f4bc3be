// SPDX-License-Identifier: MIT
#include "ovni/packed.h"

#include <stdlib.h>

#include "util/error.h"

#define PAGE_KEYS 512

/* Values lie end to end, with room after the last for a whole word to be loaded. */
struct wt_ovni_page {
	uint64_t number;
	uint32_t width; /* of each, in bits */
	uint8_t bits[];
};

static WT_INLINE struct wt_ovni_page **recent_of(struct wt_ovni_packed *map, uint64_t number)
{
	return &map->recent[number % ARRAY_SIZE(map->recent)];
}

static WT_INLINE struct wt_ovni_page *find_page(struct wt_ovni_packed *map, uint64_t number)
{
	struct wt_ovni_page **recent = recent_of(map, number);

	if (unlikely(!*recent || (*recent)->number != number))
		*recent = wt_map_get(&map->pages, &number, sizeof(number));
	return *recent;
}

static WT_INLINE uint32_t load(const struct wt_ovni_page *page, size_t index)
{
	size_t bit = index * page->width;

	return wt_load64(page->bits + bit / 8) >> bit % 8 & ((UINT64_C(1) << page->width) - 1);
}

static WT_INLINE void store(struct wt_ovni_page *page, size_t index, uint32_t value)
{
	size_t bit = index * page->width;
	uint64_t change = load(page, index) ^ value;
	uint64_t word = wt_load64(page->bits + bit / 8) ^ change << bit % 8;

	memcpy(page->bits + bit / 8, &word, sizeof(word));
}

uint32_t wt_ovni_packed_get(struct wt_ovni_packed *map, uint64_t key)
{
	const struct wt_ovni_page *page = find_page(map, key / PAGE_KEYS);

	return page ? load(page, key % PAGE_KEYS) : 0;
}

/* A page that is wide enough for @value and every one before it, with what @old holds. */
static WT_COLD struct wt_ovni_page *widen(struct wt_ovni_packed *map, uint64_t number,
					  struct wt_ovni_page *old, uint32_t value)
{
	struct wt_ovni_page *page;

	map->width = MAX(map->width, 32 - (uint32_t)__builtin_clz(value | 1));
	page = calloc(1, sizeof(*page) + (size_t)map->width * PAGE_KEYS / 8 + sizeof(uint64_t));
	if (!page || wt_map_put(&map->pages, &number, sizeof(number), page)) {
		free(page);
		return NULL;
	}
	page->number = number;
	page->width = map->width;
	for (size_t i = 0; old && i < PAGE_KEYS; i++)
		store(page, i, load(old, i));
	free(old);
	return *recent_of(map, number) = page;
}

int wt_ovni_packed_set(struct wt_ovni_packed *map, uint64_t key, uint32_t value)
{
	struct wt_ovni_page *page = find_page(map, key / PAGE_KEYS);

	if (unlikely(!page || (uint64_t)value >> page->width))
		page = widen(map, key / PAGE_KEYS, page, value);
	if (unlikely(!page))
		return wt_no_memory();
	store(page, key % PAGE_KEYS, value);
	return 0;
}

void wt_ovni_packed_clear(struct wt_ovni_packed *map)
{
	wt_map_clear(&map->pages, free);
	*map = (struct wt_ovni_packed){ 0 };
}
