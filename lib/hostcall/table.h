/* SPDX-License-Identifier: MIT */
/* The messages that are open, within limits on their number and their bytes. */
#ifndef WT_HOSTCALL_TABLE_H
#define WT_HOSTCALL_TABLE_H

#include <wavetap/hostcall.h>

#include "util/array.h"

#define WT_DATA_WORDS (WAVETAP_SLOT_WORDS - 1)

/* An id is a place in the table, below a generation: the number of the first packet. */
#define WT_PLACE_BITS 20
#define WT_PLACE_MASK ((UINT32_C(1) << WT_PLACE_BITS) - 1)
#define WT_NO_ID      UINT64_MAX
#define WT_NO_PLACE   UINT32_MAX

_Static_assert(WAVETAP_HOSTCALL_OPEN_MAX <= WT_PLACE_MASK + 1, "a place must fit in an id");

/* It moves when another is opened. */
struct wt_partial {
	uint64_t id;	 /* WT_NO_ID while the place is free */
	uint64_t packet; /* its first */
	uint64_t *words;
	uint32_t count, capacity;
	uint32_t service, sender;
	uint32_t link;	 /* the next free place; while it is open, the owner's to use */
	bool is_dropped; /* it has had its error, and keeps no words */
};

struct wt_table {
	WT_ARRAY(struct wt_partial) places;
	uint32_t first_free, open, hand;
	size_t bytes, kept_max;
	struct wavetap_reassembler_options limits;
	/* Hears of a message just before it is closed to make room. The cause is set. */
	void (*give_way)(struct wt_table *table, struct wt_partial *partial);
};

int wt_table_init(struct wt_table *table, const struct wavetap_reassembler_options *limits,
		  void (*give_way)(struct wt_table *table, struct wt_partial *partial));
void wt_table_clear(struct wt_table *table);
/* Frees the message's words, and makes it ignore more. */
void wt_table_drop(struct wt_table *table, struct wt_partial *partial);

/* The slow halves of two functions below. */
int wt_table_add_place(struct wt_table *table);
int wt_table_append_slowly(struct wt_table *table, struct wt_partial *partial, const void *words,
			   uint32_t count);

/* Whether a message can be opened, and given a slot's words, with no call. */
static WT_INLINE bool wt_table_is_primed(const struct wt_table *table)
{
	return likely(table->first_free != WT_NO_PLACE) &&
	       likely(table->places.items[table->first_free].capacity >= WT_DATA_WORDS);
}

/* NULL: no memory. */
static WT_INLINE struct wt_partial *wt_table_open(struct wt_table *table, uint32_t service,
						  uint32_t sender, uint64_t packet)
{
	struct wt_partial *partial;
	uint32_t place;

	if (unlikely(table->first_free == WT_NO_PLACE) && wt_table_add_place(table))
		return NULL;
	place = table->first_free;
	partial = &table->places.items[place];
	table->first_free = partial->link;
	table->open++;
	partial->id = (packet << WT_PLACE_BITS | place) & WAVETAP_SLOT_ID(UINT64_MAX);
	partial->packet = packet;
	partial->count = 0;
	partial->service = service;
	partial->sender = sender;
	partial->is_dropped = false;
	return partial;
}

static WT_INLINE struct wt_partial *wt_table_find(const struct wt_table *table, uint64_t id)
{
	size_t place = id & WT_PLACE_MASK;

	if (unlikely(place >= table->places.count || table->places.items[place].id != id))
		return NULL;
	return &table->places.items[place];
}

static WT_INLINE bool wt_partial_has_room(const struct wt_partial *partial)
{
	return likely(partial->count + WT_DATA_WORDS <= partial->capacity);
}

/* Takes @count of the WT_DATA_WORDS at @words. Copying them all is faster than choosing. */
static WT_INLINE void wt_partial_put(struct wt_partial *partial, const void *words, uint32_t count)
{
	typedef uint64_t pair __attribute__((vector_size(16), aligned(1), may_alias));
	/* All loads come first: after a store they may have to wait for its address. */
	const pair *from = words, first = from[0], second = from[1], third = from[2];
	uint64_t last = wt_load64(from + 3);
	pair *to = (pair *)(partial->words + partial->count);

	partial->count += count;
	to[0] = first;
	to[1] = second;
	to[2] = third;
	memcpy(to + 3, &last, sizeof(last));
}

/* The same, with room made. A failure drops the message. */
static WT_INLINE int wt_table_append(struct wt_table *table, struct wt_partial *partial,
				     const void *words, uint32_t count)
{
	if (!wt_partial_has_room(partial))
		return wt_table_append_slowly(table, partial, words, count);
	wt_partial_put(partial, words, count);
	return 0;
}

static WT_INLINE void wt_table_close(struct wt_table *table, struct wt_partial *partial)
{
	partial->link = table->first_free;
	table->first_free = partial->id & WT_PLACE_MASK;
	partial->id = WT_NO_ID;
	table->open--;
	if (unlikely(table->bytes > table->kept_max))
		wt_table_drop(table, partial);
}

#endif
