/* SPDX-License-Identifier: MIT */
/* What the source and the decoder of ovni traces share. */
#ifndef WT_OVNI_OVNI_H
#define WT_OVNI_OVNI_H

#include "input/input.h"
#include "util/map.h"

extern const struct wt_source wt_ovni_source;
extern const struct wt_format wt_ovni_format;

/* Fails with -EINVAL, and the offset and cause. JSON's null gives NULL. */
int wt_ovni_parse_json(const char *text, size_t size, struct json_object **value);

/* The value for @key, which is @size bytes of zeros if it is new. NULL: no memory. */
void *wt_ovni_find_or_add(struct wt_map *map, const void *key, size_t key_size, size_t size);

#endif
