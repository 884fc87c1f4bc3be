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

int wt_buffer_append(struct wt_buffer *buffer, const void *data, size_t size)
{
	int err = wt_array_reserve(buffer, buffer->count + size);

	if (err || !size)
		return err;
	memcpy(buffer->items + buffer->count, data, size);
	buffer->count += size;
	return 0;
}
