// SPDX-License-Identifier: MIT
#include "hostcall/observer.h"

#include <inttypes.h>

#include <wavetap/base.h>

#include "hostcall/format.h"
#include "hostcall/reassembler.h"
#include "util/clock.h"
#include "util/error.h"

#define FIRST_BUCKETS	    256
#define BUCKETS_PER_MESSAGE 4
#define GOLDEN_RATIO	    UINT64_C(0x9e3779b97f4a7c15)

struct wt_observer {
	struct wt_table table;
	/* Chains of the open messages' places, by sender, through wt_partial.link. */
	uint32_t *buckets;
	uint32_t bucket_count;
	uint64_t salt;	  /* so that no file can be made to fill one chain */
	uint64_t packet;  /* the present one */
	uint64_t gap_end; /* a message that began before this packet is incomplete */
	int64_t time;
	int error; /* the viewer's, or no memory */
	struct wt_buffer text;
	struct wt_observer_desc desc;
	char source[];
};

/* The lanes of a wave come together, and so get neighbouring buckets. */
static WT_INLINE uint32_t *bucket_of(const struct wt_observer *observer, uint32_t sender)
{
	uint32_t scatter = (sender / WAVETAP_LANES ^ observer->salt) * GOLDEN_RATIO >> 40;

	return &observer->buckets[(scatter + sender) & (observer->bucket_count - 1)];
}

static WT_INLINE struct wt_partial *find(const struct wt_observer *observer, uint32_t sender)
{
	struct wt_partial *places = observer->table.places.items;

	for (uint32_t at = *bucket_of(observer, sender); at != WT_NO_PLACE; at = places[at].link)
		if (likely(places[at].sender == sender))
			return &places[at];
	return NULL;
}

static WT_INLINE void chain(struct wt_observer *observer, struct wt_partial *message)
{
	uint32_t *bucket = bucket_of(observer, message->sender);

	message->link = *bucket;
	*bucket = message->id & WT_PLACE_MASK;
}

static WT_INLINE void unchain(struct wt_observer *observer, const struct wt_partial *message)
{
	uint32_t *link = bucket_of(observer, message->sender);

	while (*link != (message->id & WT_PLACE_MASK))
		link = &observer->table.places.items[*link].link;
	*link = message->link;
}

static int set_buckets(struct wt_observer *observer, uint32_t count)
{
	uint32_t *buckets = realloc(observer->buckets, count * sizeof(*buckets));

	if (!buckets)
		return wt_no_memory();
	observer->buckets = memset(buckets, 0xff, count * sizeof(*buckets));
	observer->bucket_count = count;
	wt_array_for_each(message, &observer->table.places)
		if (message->id != WT_NO_ID)
			chain(observer, message);
	return 0;
}

/* Shows wavetap_error(). */
static void show_error(struct wt_observer *observer, uint32_t sender,
		       const struct wt_partial *message)
{
	char *cause = strdupa(wavetap_error());
	const struct wavetap_printout printout = {
		.state = WAVETAP_PRINTOUT_ERROR,
		.sender = sender,
		.packet = observer->packet,
		.time = observer->time,
		.source = observer->source,
		.text = cause,
		.size = strlen(cause),
	};

	observer->desc.counts->errors++;
	if (!observer->error)
		observer->error = observer->desc.viewer(&printout, message, observer->desc.context);
}

/* Shows what @text holds from @start on. */
static WT_INLINE void show_text(struct wt_observer *observer, const struct wt_partial *message,
				enum wavetap_printout_state state, const struct wt_buffer *text,
				size_t start)
{
	const struct wavetap_printout printout = {
		.state = state,
		.is_stderr = wt_is_for_stderr(message->words, message->count),
		.sender = message->sender,
		.packet = message->packet,
		.time = observer->time,
		.source = observer->source,
		.text = (const char *)text->items + start,
		.size = text->count - start,
	};

	observer->text.count = 0;
	if (likely(!observer->error))
		observer->error = observer->desc.viewer(&printout, message, observer->desc.context);
}

/* Shows a message that will never be whole as far as it came, and ignores the rest of it. */
static void give_up(struct wt_observer *observer, struct wt_partial *message, bool is_incomplete)
{
	struct wavetap_printf_counts *counts = observer->desc.counts;

	if (message->is_dropped)
		return;
	is_incomplete |= message->packet < observer->gap_end;
	++*(is_incomplete ? &counts->incomplete : &counts->unfinished);
	if (!observer->error)
		observer->error = wt_format_start(&observer->text, message->words, message->count);
	show_text(observer, message,
		  is_incomplete ? WAVETAP_PRINTOUT_INCOMPLETE : WAVETAP_PRINTOUT_UNFINISHED,
		  &observer->text, 0);
	wt_table_drop(&observer->table, message);
}

static void give_way(struct wt_table *table, struct wt_partial *message)
{
	struct wt_observer *observer = container_of(table, struct wt_observer, table);

	if (!message->is_dropped)
		show_error(observer, message->sender, message);
	unchain(observer, message);
}

struct wt_observer *wt_observer_new(const struct wt_observer_desc *desc)
{
	const char *device = desc->device ?: "";
	struct wt_observer *observer =
		calloc(1, sizeof(*observer) + strlen(device) + sizeof("/") + strlen(desc->channel));

	if (!observer || wt_table_init(&observer->table, NULL, give_way) ||
	    set_buckets(observer, FIRST_BUCKETS)) {
		free(observer);
		return NULL;
	}
	observer->desc = *desc;
	observer->salt = (uint64_t)wt_monotonic_ns();
	sprintf(observer->source, "%s%s%s", device, *device ? "/" : "", desc->channel);
	return observer;
}

void wt_observer_free(struct wt_observer *observer)
{
	if (!observer)
		return;
	wt_table_clear(&observer->table);
	wt_array_free(&observer->text);
	free(observer->buckets);
	free(observer);
}

static WT_INLINE void close_message(struct wt_observer *observer, struct wt_partial *message)
{
	unchain(observer, message);
	wt_table_close(&observer->table, message);
}

static WT_INLINE struct wt_partial *open_message(struct wt_observer *observer, uint32_t sender)
{
	struct wt_partial *message = NULL;

	if (likely(observer->table.open * BUCKETS_PER_MESSAGE <= observer->bucket_count) ||
	    !set_buckets(observer, 2 * observer->bucket_count))
		message = wt_table_open(&observer->table, WAVETAP_SERVICE_PRINTF, sender,
					observer->packet);
	if (likely(message))
		chain(observer, message);
	else
		observer->error = -ENOMEM;
	return message;
}

static void lack_beginning(struct wt_observer *observer, uint32_t sender)
{
	struct wt_partial nothing = { .packet = observer->packet, .sender = sender };

	if (observer->desc.has_start) {
		wt_set_error("it continues a message that has ended or never began");
		show_error(observer, sender, NULL);
	} else {
		give_up(observer, &nothing, true);
	}
}

/* So that the rest of the message is passed over in silence; but no good one gives way to that. */
static void expect_rest(struct wt_observer *observer, uint32_t sender)
{
	struct wt_table *table = &observer->table;
	struct wt_partial *message =
		table->open < table->limits.open_max ? open_message(observer, sender) : NULL;

	if (message)
		wt_table_drop(table, message);
}

static WT_INLINE void end_message(struct wt_observer *observer, struct wt_partial *message)
{
	bool is_for_stderr = wt_is_for_stderr(message->words, message->count);
	struct wt_buffer *text = observer->desc.texts[is_for_stderr] ?: &observer->text;
	size_t start = text->count;

	if (unlikely(message->is_dropped))
		return;
	if (unlikely(wt_format_message(text, message->words, message->count))) {
		show_error(observer, message->sender, message);
		return;
	}
	observer->desc.counts->messages++;
	if (text->count >= observer->desc.unseen_max)
		show_text(observer, message, WAVETAP_PRINTOUT_WHOLE, text, start);
}

/* Deals with all that is out of order. Returns the message that the slot is part of, if any. */
static __attribute__((noinline)) struct wt_partial *sort_out(struct wt_observer *observer,
							     struct wt_partial *message,
							     uint32_t sender, uint64_t descriptor)
{
	bool begins = descriptor & WAVETAP_SLOT_BEGIN;

	if (wt_check_descriptor(descriptor))
		show_error(observer, sender, NULL);
	if (message && (begins || message->packet < observer->gap_end))
		give_up(observer, message, false);
	if (begins) {
		if (message)
			close_message(observer, message);
		return open_message(observer, sender);
	}
	if (!message) {
		lack_beginning(observer, sender);
		if (!(descriptor & WAVETAP_SLOT_END))
			expect_rest(observer, sender);
	}
	return message;
}

static WT_INLINE void take_printf(struct wt_observer *observer, uint32_t sender,
				  const uint8_t *words)
{
	uint64_t descriptor = wt_load64(words);
	uint64_t flags = descriptor & (WAVETAP_SLOT_BEGIN | WAVETAP_SLOT_RESERVED);
	struct wt_partial *message = find(observer, sender);

	if (!message && likely(flags == WAVETAP_SLOT_BEGIN))
		message = open_message(observer, sender);
	else if (unlikely(!message || flags || message->packet < observer->gap_end))
		message = sort_out(observer, message, sender, descriptor);
	if (unlikely(!message))
		return;
	if (unlikely(wt_table_append(&observer->table, message, words + sizeof(descriptor),
				     WAVETAP_SLOT_COUNT(descriptor))))
		show_error(observer, sender, message);
	if (descriptor & WAVETAP_SLOT_END) {
		end_message(observer, message);
		close_message(observer, message);
	}
}

static bool is_slot(const struct wt_record *record)
{
	return record->type == WAVETAP_PRINTF_SLOT && record->size == sizeof(struct wavetap_slot);
}

static bool is_printf(const struct wt_record *record)
{
	return likely(is_slot(record) && wt_load32(record->data) == WAVETAP_SERVICE_PRINTF);
}

static uint32_t sender_of(const struct wt_record *record)
{
	return wt_load32((const uint8_t *)record->data + offsetof(struct wavetap_slot, sender));
}

static const uint8_t *words_of(const struct wt_record *record)
{
	return (const uint8_t *)record->data + offsetof(struct wavetap_slot, words);
}

/* The other known services are the business of whoever replies. */
static void take_other(struct wt_observer *observer, const struct wt_record *record)
{
	struct wavetap_slot slot = { 0 };

	if (is_slot(record)) {
		memcpy(&slot, record->data, sizeof(slot));
		if (slot.service >= WAVETAP_SERVICE_CALL &&
		    slot.service <= WAVETAP_SERVICE_SANITIZER)
			return;
		wt_set_error("service %" PRIu32 " is unknown", slot.service);
	} else {
		wt_set_error("a record of type %" PRIu32 " and %" PRIu32 " bytes is no slot",
			     record->type, record->size);
		observer->gap_end = observer->packet;
	}
	show_error(observer, slot.sender, NULL);
}

int wt_observe(struct wt_observer *observer, const struct wt_record *records, size_t count)
{
	observer->desc.counts->slots += count;
	for (const struct wt_record *record = records; record < records + count && !observer->error;
	     record++) {
		observer->time = record->time;
		if (unlikely(!is_printf(record)))
			take_other(observer, record);
		else
			take_printf(observer, sender_of(record), words_of(record));
		observer->packet++;
	}
	return observer->error;
}

void wt_observe_gap(struct wt_observer *observer, uint64_t lost)
{
	struct wavetap_printf_counts *counts = observer->desc.counts;

	observer->gap_end = observer->packet;
	counts->lost += MIN(lost, INT64_MAX - counts->lost);
	counts->gaps++;
}

static int compare_ages(const void *left, const void *right)
{
	const struct wt_partial *a = left, *b = right;

	return (a->packet > b->packet) - (a->packet < b->packet);
}

int wt_observe_end(struct wt_observer *observer, int64_t time)
{
	struct wt_table *table = &observer->table;

	observer->time = MAX(observer->time, time);
	if (table->open)
		qsort(table->places.items, table->places.count, sizeof(*table->places.items),
		      compare_ages);
	wt_array_for_each(message, &table->places)
		if (message->id != WT_NO_ID)
			give_up(observer, message, false);
	return observer->error;
}
