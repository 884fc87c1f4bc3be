// SPDX-License-Identifier: MIT
/* Labels: a hash table over the definitions that hold their text. */
#include <errno.h>
#include <stdlib.h>

#include "emit/private.h"

#define FIRST_CAPACITY 256

static const struct wavetap_record **table;
static size_t capacity;
static uint32_t count;

static uint32_t label_of(const struct wavetap_record *entry)
{
	return wt_load32(entry + 1);
}

static const char *text_of(const struct wavetap_record *entry)
{
	return (const char *)(entry + 1) + sizeof(uint32_t);
}

static size_t size_of(const struct wavetap_record *entry)
{
	return entry->size - sizeof(uint32_t);
}

/* FNV-1a, since this library links nothing but libc. */
static size_t hash(const char *text, size_t size)
{
	uint64_t value = 0xcbf29ce484222325;

	for (size_t i = 0; i < size; i++)
		value = (value ^ (uint8_t)text[i]) * 0x100000001b3;
	return value ^ value >> 32;
}

/* The slot that has this text, or the free one where it belongs. */
static const struct wavetap_record **find(const char *text, size_t size)
{
	for (size_t i = hash(text, size);; i++) {
		const struct wavetap_record **slot = &table[i & (capacity - 1)];

		if (!*slot || (size_of(*slot) == size && !memcmp(text_of(*slot), text, size)))
			return slot;
	}
}

static bool grow(void)
{
	size_t old_capacity = capacity, grown = MAX(2 * capacity, FIRST_CAPACITY);
	const struct wavetap_record **old = table, **new = calloc(grown, sizeof(*new));

	if (!new)
		return false;
	table = new;
	capacity = grown;
	for (size_t i = 0; i < old_capacity; i++)
		if (old[i])
			*find(text_of(old[i]), size_of(old[i])) = old[i];
	free(old);
	return true;
}

static uint32_t find_or_add(const char *text, size_t size)
{
	const struct wavetap_record **slot;
	uint32_t label = count + 1;

	if (count >= capacity / 2 && !grow())
		return 0;
	slot = find(text, size);
	if (!*slot && count < WAVETAP_LABELS_MAX) {
		*slot = wt_emitter_append(&wt_emitters[0], WAVETAP_DEFINE_LABEL, &label,
					  sizeof(label), text, size);
		count += *slot != NULL;
	}
	return *slot ? label_of(*slot) : 0;
}

uint32_t wavetap_label(const char *text)
{
	int saved_errno = errno;
	uint32_t label;

	if (!text)
		return 0;
	wt_lock();
	label = find_or_add(text, strnlen(text, WAVETAP_LABEL_SIZE_MAX));
	wt_unlock();
	errno = saved_errno;
	return label;
}
