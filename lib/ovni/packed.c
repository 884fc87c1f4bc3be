// SPDX-License-Identifier: MIT
#include "ovni/packed.h"

#include <stdlib.h>

#include "util/error.h"

#define PAGE_KEYS 512

/* Plane i holds bit i of each value. A page has as many as its largest value needs. */
struct wt_ovni_page {
	uint64_t number, plane_count;
	uint64_t planes[][PAGE_KEYS / 64];
};

static struct wt_ovni_page *find_page(struct wt_ovni_packed *map, uint64_t number)
{
	if (!map->latest || map->latest->number != number)
		map->latest = wt_map_get(&map->pages, &number, sizeof(number));
	return map->latest;
}

uint32_t wt_ovni_packed_get(struct wt_ovni_packed *map, uint64_t key)
{
	uint64_t number = key / PAGE_KEYS;
	const struct wt_ovni_page *page = find_page(map, number);
	uint32_t value = 0;

	for (size_t i = 0; page && i < page->plane_count; i++)
		value |= (uint32_t)(page->planes[i][key % PAGE_KEYS / 64] >> key % 64 & 1) << i;
	return value;
}

static struct wt_ovni_page *widen(struct wt_ovni_packed *map, uint64_t number,
				  struct wt_ovni_page *old, size_t plane_count)
{
	struct wt_ovni_page *page =
		calloc(1, sizeof(*page) + plane_count * sizeof(page->planes[0]));

	if (!page || wt_map_put(&map->pages, &number, sizeof(number), page)) {
		free(page);
		return NULL;
	}
	map->latest = page;
	page->number = number;
	page->plane_count = plane_count;
	if (old)
		memcpy(page->planes, old->planes, old->plane_count * sizeof(old->planes[0]));
	free(old);
	return page;
}

int wt_ovni_packed_set(struct wt_ovni_packed *map, uint64_t key, uint32_t value)
{
	uint64_t number = key / PAGE_KEYS, bit = UINT64_C(1) << key % 64;
	struct wt_ovni_page *page = find_page(map, number);
	size_t bits = 32 - (size_t)__builtin_clz(value | 1);

	if (!page || page->plane_count < bits)
		page = widen(map, number, page, bits);
	if (!page)
		return wt_no_memory();

	for (size_t i = 0; i < page->plane_count; i++) {
		uint64_t *word = &page->planes[i][key % PAGE_KEYS / 64];

		*word = value >> i & 1 ? *word | bit : *word & ~bit;
	}
	return 0;
}

void wt_ovni_packed_clear(struct wt_ovni_packed *map)
{
	wt_map_clear(&map->pages, free);
	map->latest = NULL;
}
