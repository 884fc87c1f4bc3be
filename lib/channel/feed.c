// SPDX-License-Identifier: MIT
/* What a provider sends: batches of records, losses and definitions. */
#include <stdio.h>

#include "channel/provider.h"
#include "channel/tap.h"
#include "util/clock.h"
#include "util/error.h"

/* Large enough to make a system call cheap, and small enough to stay in the cache. */
#define BATCH_SIZE (64u << 10)

static int lock_batch(struct wavetap_feed *feed)
{
	pthread_mutex_lock(&feed->batch_lock);
	if (!feed->is_closed)
		return 0;
	return wt_fail(-ENODEV, "the provider of %s is closed", feed->provider->device);
}

static int unlock_batch(struct wavetap_feed *feed, int err)
{
	pthread_mutex_unlock(&feed->batch_lock);
	return err;
}

static int append(struct wt_buffer *buffer, uint64_t time, uint32_t type, const void *data,
		  size_t size)
{
	size_t end = buffer->count + WAVETAP_RECORD_SPACE(size);
	struct wavetap_record *record;

	if (wt_array_reserve(buffer, end) || !buffer->items)
		return wt_no_memory();
	record = (struct wavetap_record *)(buffer->items + buffer->count);
	memset(buffer->items + end - 8, 0, 8);
	*record = (struct wavetap_record){ .time = time, .type = type, .size = (uint32_t)size };
	if (size)
		memcpy(record + 1, data, size);
	buffer->count = end;
	return 0;
}

static int send_batch(struct wavetap_feed *feed)
{
	int err = feed->batch.count ? feed->provider->transport->publish(feed, &feed->batch, 0) : 0;

	feed->batch.count = 0;
	return err;
}

static int add(struct wavetap_feed *feed, uint64_t time, uint32_t type, const void *data,
	       size_t size)
{
	int err;

	if (size > WAVETAP_MESSAGE_MAX)
		return wt_fail(-EMSGSIZE, "a message of %zu bytes is over the limit of %d", size,
			       WAVETAP_MESSAGE_MAX);
	if (type >= WAVETAP_TYPE_RESERVED)
		return wt_fail(-EINVAL, "record type %#x is reserved", type);
	time = (time ?: (uint64_t)wt_monotonic_ns()) - (uint64_t)feed->provider->time_offset;
	err = append(&feed->batch, time, type, data, size);
	return err || feed->batch.count < BATCH_SIZE ? err : send_batch(feed);
}

int wavetap_feed_add(struct wavetap_feed *feed, uint64_t time, uint32_t type, const void *data,
		     size_t size)
{
	return unlock_batch(feed, lock_batch(feed) ?: add(feed, time, type, data, size));
}

int wavetap_feed_publish(struct wavetap_feed *feed)
{
	return unlock_batch(feed, lock_batch(feed) ?: send_batch(feed));
}

int wavetap_feed_lose(struct wavetap_feed *feed, uint64_t count)
{
	int err = lock_batch(feed) ?: send_batch(feed);

	if (!err && count)
		err = feed->provider->transport->publish(feed, &feed->batch, count);
	return unlock_batch(feed, err);
}

int wavetap_feed_room(struct wavetap_feed *feed, uint64_t *bytes)
{
	return unlock_batch(feed, lock_batch(feed) ?: feed->provider->transport->room(feed, bytes));
}

int wavetap_feed_end(struct wavetap_feed *feed, const char *cause)
{
	/* Readers must hear of the end even if its cause cannot be told. */
	int err = cause ? wavetap_feed_set(feed, WT_PROPERTY_ERROR, *cause ? cause : "it failed") :
			  0;
	int ended = lock_batch(feed);

	if (cause)
		__atomic_store_n(&feed->has_failed, true, __ATOMIC_RELAXED);
	if (!ended) {
		err = send_batch(feed) ?: err;
		ended = feed->provider->transport->end(feed);
	}
	return unlock_batch(feed, ended ?: err);
}

/*
 * How many bytes at the start of a definition say what it is about, so that a
 * later one replaces it. 0: only the channel's format knows.
 */
static size_t subject_size(uint32_t type, const char *data, size_t size)
{
	const char *equals;

	if (type == WAVETAP_DEFINE_RECORD || type == WAVETAP_DEFINE_LABEL)
		return MIN(size, sizeof(uint32_t));
	equals = type == WAVETAP_DEFINE_PROPERTY && size ? memchr(data, '=', size) : NULL;
	return equals ? (size_t)(equals - data) : 0;
}

/* Takes @entry's memory if it is worth remembering. */
static int define(struct wavetap_feed *feed, struct wt_buffer *entry, const struct wt_buffer *key)
{
	const struct wavetap_record *new = (const struct wavetap_record *)entry->items;
	struct wavetap_record *old = wt_map_get(&feed->defined, key->items, key->count);
	int err;

	if (old && old->size == new->size && !memcmp(old, new, entry->count))
		return 0;
	err = feed->provider->transport->define(feed, entry);
	if (err == -ENOSPC)
		return wt_fail(err, "the definitions of %s/%s are at their limit of %d MiB",
			       feed->provider->device, feed->desc.name,
			       WAVETAP_DEFINITIONS_MAX >> 20);
	if (err || key->count == sizeof(new->type))
		return err;
	free(wt_map_take(&feed->defined, key->items, key->count));
	err = wt_map_put(&feed->defined, key->items, key->count, entry->items);
	if (!err)
		entry->items = NULL;
	return err;
}

int wavetap_feed_define(struct wavetap_feed *feed, uint32_t type, const void *data, size_t size)
{
	struct wt_buffer entry = { 0 }, key = { 0 };
	int err;

	if (size > WAVETAP_DEFINITIONS_MAX - sizeof(struct wavetap_record))
		return wt_fail(-ENOSPC, "a definition of %zu bytes is over the limit", size);
	err = append(&entry, 0, type, data, size) ?: wt_buffer_append(&key, &type, sizeof(type));
	err = err ?: wt_buffer_append(&key, data, subject_size(type, data, size));
	if (!err)
		err = unlock_batch(feed, lock_batch(feed) ?: define(feed, &entry, &key));
	free(entry.items);
	free(key.items);
	return err;
}

int wavetap_feed_declare(struct wavetap_feed *feed, const struct wavetap_declaration *declaration)
{
	return wavetap_feed_define(feed, WAVETAP_DEFINE_RECORD, declaration, sizeof(*declaration));
}

int wavetap_feed_set(struct wavetap_feed *feed, const char *key, const char *value)
{
	char *text;
	int length, err;

	if (!*key || strchr(key, '='))
		return wt_fail(-EINVAL, "'%s' cannot name a property", key);
	length = asprintf(&text, "%s=%s", key, value);
	if (length < 0)
		return wt_no_memory();
	err = wavetap_feed_define(feed, WAVETAP_DEFINE_PROPERTY, text, (size_t)length);
	free(text);
	return err;
}

void wt_feed_clear_error(struct wavetap_feed *feed)
{
	if (__atomic_exchange_n(&feed->has_failed, false, __ATOMIC_RELAXED))
		wavetap_feed_set(feed, WT_PROPERTY_ERROR, "");
}
