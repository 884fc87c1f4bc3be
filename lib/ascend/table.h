/* SPDX-License-Identifier: MIT */
/*
 * What the decoder's hot path needs and a wt_map lacks: entries that live in
 * their owners, several under one key in the order that they came, and a hash
 * that keeps consecutive task ids together.
 */
#ifndef WT_ASCEND_TABLE_H
#define WT_ASCEND_TABLE_H

#include "util/array.h"

struct wt_npu_entry {
	struct wt_npu_entry *next;
	uint64_t key;
};

struct wt_npu_bucket {
	struct wt_npu_entry *first, *last;
};

/* All zeros is an empty one. */
struct wt_npu_table {
	struct wt_npu_bucket *buckets;
	size_t count, capacity;
	size_t room; /* the count at which it grows */
};

static WT_INLINE struct wt_npu_bucket *wt_npu_bucket(const struct wt_npu_table *table, uint64_t key)
{
	uint64_t scatter = (key >> 16) * UINT64_C(0x9e3779b97f4a7c15) >> 40;

	return &table->buckets[(key + scatter) & (table->capacity - 1)];
}

/* The first entry with @key, from @entry on. */
static WT_INLINE void *wt_npu_find_from(struct wt_npu_entry *entry, uint64_t key)
{
	while (entry && entry->key != key)
		entry = entry->next;
	return entry;
}

static WT_INLINE void *wt_npu_find(const struct wt_npu_table *table, uint64_t key)
{
	return table->count ? wt_npu_find_from(wt_npu_bucket(table, key)->first, key) : NULL;
}

static WT_INLINE void wt_npu_append(struct wt_npu_table *table, struct wt_npu_entry *entry)
{
	struct wt_npu_bucket *bucket = wt_npu_bucket(table, entry->key);

	entry->next = NULL;
	*(bucket->first ? &bucket->last->next : &bucket->first) = entry;
	bucket->last = entry;
	table->count++;
}

/* The first two cache lines of an object, which may be NULL. */
static WT_INLINE void wt_npu_prefetch(const void *object)
{
	__builtin_prefetch(object);
	__builtin_prefetch((const void *)((uintptr_t)object + 64));
}

int wt_npu_table_grow(struct wt_npu_table *table);

static WT_INLINE bool wt_npu_has_room(const struct wt_npu_table *table)
{
	return table->count < table->room;
}

/* Makes room for one wt_npu_append(). */
static WT_INLINE int wt_npu_reserve(struct wt_npu_table *table)
{
	return likely(wt_npu_has_room(table)) ? 0 : wt_npu_table_grow(table);
}

static WT_INLINE void wt_npu_remove(struct wt_npu_table *table, struct wt_npu_entry *entry)
{
	struct wt_npu_bucket *bucket = wt_npu_bucket(table, entry->key);
	struct wt_npu_entry *before = bucket->first;

	table->count--;
	if (likely(before == entry)) {
		bucket->first = entry->next;
		return;
	}
	while (before->next != entry)
		before = before->next;
	before->next = entry->next;
	if (bucket->last == entry)
		bucket->last = before;
}

/* Objects of one size, each on cache lines of its own. Their memory lasts as long as the pool. */
struct wt_npu_pool {
	struct wt_npu_entry *spare;
	WT_ARRAY(void *) slabs;
};

int wt_npu_pool_grow(struct wt_npu_pool *pool, size_t size);
void wt_npu_pool_free(struct wt_npu_pool *pool);

/* Gives zeroed memory. */
static WT_INLINE void *wt_npu_pool_take(struct wt_npu_pool *pool, size_t size)
{
	struct wt_npu_entry *entry;

	if (unlikely(!pool->spare) && wt_npu_pool_grow(pool, size))
		return NULL;
	entry = pool->spare;
	pool->spare = entry->next;
	/* In pieces, or the compiler picks a string instruction that is slow to start. */
#pragma GCC unroll 8
	for (size_t at = 0; at < size; at += 64)
		memset((char *)entry + at, 0, MIN(size - at, 64));
	return entry;
}

static WT_INLINE void wt_npu_pool_put(struct wt_npu_pool *pool, struct wt_npu_entry *entry)
{
	entry->next = pool->spare;
	pool->spare = entry;
}

#endif
