// SPDX-License-Identifier: MIT
#include "ascend/table.h"

#include "util/error.h"

#define FIRST_BUCKETS 512
/* A sparse table mispredicts less, which is worth its room only while that is small. */
#define SPARSE_BUCKETS_MAX 131072
#define SLAB_OBJECTS	   64

int wt_npu_table_grow(struct wt_npu_table *table)
{
	struct wt_npu_table grown = { .capacity = MAX(2 * table->capacity, FIRST_BUCKETS) };

	grown.room = grown.capacity < SPARSE_BUCKETS_MAX ? grown.capacity / 8 : grown.capacity;
	grown.buckets = calloc(grown.capacity, sizeof(*grown.buckets));
	if (!grown.buckets)
		return wt_no_memory();
	for (size_t i = 0; i < table->capacity; i++) {
		for (struct wt_npu_entry *entry = table->buckets[i].first, *next; entry;
		     entry = next) {
			next = entry->next;
			wt_npu_append(&grown, entry);
		}
	}
	free(table->buckets);
	*table = grown;
	return 0;
}

int wt_npu_pool_grow(struct wt_npu_pool *pool, size_t size)
{
	size_t step = roundup(size, WT_CACHE_LINE);
	char *slab = aligned_alloc(WT_CACHE_LINE, SLAB_OBJECTS * step);

	if (!slab || wt_array_add(&pool->slabs, slab)) {
		free(slab);
		return wt_no_memory();
	}
	for (size_t i = SLAB_OBJECTS; i--;)
		wt_npu_pool_put(pool, (struct wt_npu_entry *)(slab + i * step));
	return 0;
}

void wt_npu_pool_free(struct wt_npu_pool *pool)
{
	wt_array_for_each(slab, &pool->slabs)
		free(*slab);
	wt_array_free(&pool->slabs);
}
