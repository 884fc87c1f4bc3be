// SPDX-License-Identifier: MIT
#include "hostcall/table.h"

#include <inttypes.h>

#include "util/error.h"

#define FIRST_CAPACITY 16
/* Closed messages leave their memory to the next ones, until the table holds this much. */
#define KEPT_MAX (16 << 20)
/* The oldest of so many gives way. Knowing the very oldest would cost every message. */
#define CANDIDATES 16

static int settle(uint32_t *limit, uint32_t max, const char *name)
{
	*limit = *limit ?: max;
	return *limit > max ? wt_fail(-EINVAL, "%s can be at most %" PRIu32, name, max) : 0;
}

int wt_table_init(struct wt_table *table, const struct wavetap_reassembler_options *limits,
		  void (*give_way)(struct wt_table *table, struct wt_partial *partial))
{
	struct wavetap_reassembler_options *own = &table->limits;
	int err;

	*table = (struct wt_table){ .first_free = WT_NO_PLACE, .give_way = give_way };
	err = wt_copy_options(own, sizeof(*own), limits);
	err = err ?: settle(&own->open_max, WAVETAP_HOSTCALL_OPEN_MAX, "open_max");
	err = err ?: settle(&own->bytes_max, WAVETAP_HOSTCALL_BYTES_MAX, "bytes_max");
	err = err ?: settle(&own->message_max, WAVETAP_HOSTCALL_MESSAGE_MAX, "message_max");
	table->kept_max = MIN(KEPT_MAX, own->bytes_max / 8);
	return err;
}

void wt_table_clear(struct wt_table *table)
{
	wt_array_for_each(partial, &table->places)
		free(partial->words);
	wt_array_free(&table->places);
	table->first_free = WT_NO_PLACE;
	table->open = table->hand = 0;
	table->bytes = 0;
}

void wt_table_drop(struct wt_table *table, struct wt_partial *partial)
{
	table->bytes -= partial->capacity * sizeof(uint64_t);
	free(partial->words);
	partial->words = NULL;
	partial->count = partial->capacity = 0;
	partial->is_dropped = true;
}

/* Closes an old message, though not @spared, and only one with memory if there is such a one. */
static bool make_way(struct wt_table *table, const struct wt_partial *spared, const char *limit,
		     uint32_t value)
{
	struct wt_partial *oldest = NULL;

	for (size_t step = 0, seen = 0; step < table->places.count && seen < CANDIDATES; step++) {
		struct wt_partial *partial = &table->places.items[table->hand];

		table->hand = (table->hand + 1) % table->places.count;
		if (partial->id == WT_NO_ID || partial == spared || (spared && !partial->capacity))
			continue;
		seen++;
		if (!oldest || partial->packet < oldest->packet)
			oldest = partial;
	}
	if (!oldest)
		return false;
	wt_set_error("the message that sender %" PRIu32 " began at packet %" PRIu64
		     " is given up: at most %" PRIu32 " %s may be open",
		     oldest->sender, oldest->packet, value, limit);
	table->give_way(table, oldest);
	wt_table_drop(table, oldest);
	wt_table_close(table, oldest);
	return true;
}

int wt_table_add_place(struct wt_table *table)
{
	int err;

	if (table->places.count == table->limits.open_max) {
		make_way(table, NULL, "messages", table->limits.open_max);
		return 0;
	}
	err = wt_array_add(&table->places,
			   (struct wt_partial){ .id = WT_NO_ID, .link = WT_NO_PLACE });
	if (!err)
		table->first_free = table->places.count - 1;
	return err;
}

static int grow(struct wt_table *table, struct wt_partial *partial, size_t capacity)
{
	size_t more = (capacity - partial->capacity) * sizeof(uint64_t);
	uint32_t bytes_max = table->limits.bytes_max;
	uint64_t *words;

	while (table->bytes + more > bytes_max)
		if (capacity * sizeof(uint64_t) > bytes_max ||
		    !make_way(table, partial, "bytes", bytes_max))
			return wt_fail(-ENOBUFS, "at most %" PRIu32 " bytes may be open",
				       bytes_max);
	words = realloc(partial->words, capacity * sizeof(uint64_t));
	if (!words)
		return wt_no_memory();
	partial->words = words;
	partial->capacity = capacity;
	table->bytes += more;
	return 0;
}

/* No capacity is above the limit, so a message that nears it comes this way. */
int wt_table_append_slowly(struct wt_table *table, struct wt_partial *partial, const void *words,
			   uint32_t count)
{
	size_t words_max = table->limits.message_max / sizeof(uint64_t);
	size_t capacity = MIN(MAX(2 * partial->capacity, FIRST_CAPACITY), words_max);
	int err = 0;

	if (partial->is_dropped)
		return 0;
	if (partial->count + count > words_max)
		err = wt_fail(-EMSGSIZE, "the message is longer than %" PRIu32 " bytes",
			      table->limits.message_max);
	else if (capacity > partial->capacity)
		err = grow(table, partial, capacity);
	if (err) {
		wt_table_drop(table, partial);
	} else if (count) {
		memcpy(partial->words + partial->count, words, count * sizeof(uint64_t));
		partial->count += count;
	}
	return err;
}
