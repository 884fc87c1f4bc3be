// SPDX-License-Identifier: MIT
#include "util/array.h"

#include "util/error.h"

int wt_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t grown = MAX(needed, MAX(*capacity * 2, 4));
	void *memory;

	memcpy(&memory, items, sizeof(memory));
	memory = reallocarray(memory, grown, item_size);
	if (!memory)
		return wt_no_memory();
	memcpy(items, &memory, sizeof(memory));
	*capacity = grown;
	return 0;
}

void *wt_add_new(void *items, size_t *count, size_t *capacity, size_t size)
{
	void *object, **pointers;

	if (*count == *capacity && wt_grow(items, capacity, *count + 1, sizeof(object)))
		return NULL;
	object = calloc(1, size);
	if (!object) {
		(void)wt_no_memory();
		return NULL;
	}
	memcpy(&pointers, items, sizeof(pointers));
	memcpy(&pointers[(*count)++], &object, sizeof(object));
	return object;
}

int wt_buffer_append(struct wt_buffer *buffer, const void *data, size_t size)
{
	int err = wt_array_reserve(buffer, buffer->count + size);

	if (err || !size)
		return err;
	memcpy(buffer->items + buffer->count, data, size);
	buffer->count += size;
	return 0;
}
