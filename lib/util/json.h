/* SPDX-License-Identifier: MIT */
/* Building and reading json-c objects in one line a member. */
#ifndef WT_JSON_H
#define WT_JSON_H

#include <json-c/json.h>

#include "util/array.h"

/*
 * These add a member, or append to a list if @key is NULL. They give 0 or
 * -ENOMEM, also for a NULL @parent, so calls can be chained with `?:`.
 */
int wt_json_add(struct json_object *parent, const char *key, struct json_object *value);
int wt_json_add_int(struct json_object *parent, const char *key, int64_t value);
/* Invalid UTF-8 is replaced, and NULL gives null. */
int wt_json_add_text(struct json_object *parent, const char *key, const char *text);

/* The same for an empty object or list, which they return. NULL: no memory. */
struct json_object *wt_json_add_object(struct json_object *parent, const char *key);
struct json_object *wt_json_add_list(struct json_object *parent, const char *key);

/* The caller frees @text. */
int wt_json_to_text(struct json_object *object, char **text);
/* The same text, with no NUL, after what @text holds. */
int wt_json_append(struct wt_buffer *text, struct json_object *object);

/* A member's value. A missing one, or one of another type, gives NULL or @otherwise. */
const char *wt_json_text(const struct json_object *object, const char *key);
int64_t wt_json_int(const struct json_object *object, const char *key, int64_t otherwise);

#endif
