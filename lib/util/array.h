/* SPDX-License-Identifier: MIT */
/* Arrays and byte buffers that grow. All zeros is an empty one. */
#ifndef WT_ARRAY_H
#define WT_ARRAY_H

#include <stdlib.h>

#include "util/util.h"

#define WT_ARRAY(type)                   \
	struct {                         \
		__typeof__(type) *items; \
		size_t count, capacity;  \
	}

/* @items is the address of the array's pointer. New room is not cleared. */
int wt_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* These two give 0 or -ENOMEM. */
#define wt_array_reserve(array, needed)                                 \
	((size_t)(needed) <= (array)->capacity ?                        \
		 0 :                                                    \
		 wt_grow(&(array)->items, &(array)->capacity, (needed), \
			 sizeof(__typeof__(*(array)->items))))

#define wt_array_add(array, ...)                        \
	(wt_array_reserve(array, (array)->count + 1) ?: \
		 ((array)->items[(array)->count++] = (__VA_ARGS__), 0))

/* Adds a zeroed object to an array of pointers, and gives it, or NULL. The array's owner frees it. */
#define wt_array_add_new(array) \
	wt_add_new(&(array)->items, &(array)->count, &(array)->capacity, sizeof(**(array)->items))
void *wt_add_new(void *items, size_t *count, size_t *capacity, size_t size);

#define wt_array_for_each(item, array)                           \
	for (__typeof__(&*(array)->items) item = (array)->items; \
	     (item) && (item) < (array)->items + (array)->count; (item)++)

#define wt_array_free(array) (free((array)->items), memset((array), 0, sizeof(*(array))))

struct wt_buffer {
	uint8_t *items;
	size_t count, capacity;
};

int wt_buffer_append(struct wt_buffer *buffer, const void *data, size_t size);

#endif
