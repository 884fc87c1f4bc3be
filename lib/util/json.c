// SPDX-License-Identifier: MIT
#include "util/json.h"

#include <stdlib.h>

#include "util/error.h"
#include "util/text.h"

static int attach(struct json_object *parent, const char *key, struct json_object *value)
{
	if (parent && !(key ? json_object_object_add(parent, key, value) :
			      json_object_array_add(parent, value)))
		return 0;
	json_object_put(value);
	return wt_no_memory();
}

int wt_json_add(struct json_object *parent, const char *key, struct json_object *value)
{
	return value ? attach(parent, key, value) : wt_no_memory();
}

int wt_json_add_int(struct json_object *parent, const char *key, int64_t value)
{
	return wt_json_add(parent, key, json_object_new_int64(value));
}

int wt_json_add_text(struct json_object *parent, const char *key, const char *text)
{
	char *valid;
	int err;

	if (!text)
		return attach(parent, key, NULL);
	valid = wt_utf8_copy(text, strlen(text));
	err = wt_json_add(parent, key, valid ? json_object_new_string(valid) : NULL);
	free(valid);
	return err;
}

struct json_object *wt_json_add_object(struct json_object *parent, const char *key)
{
	struct json_object *object = json_object_new_object();

	return wt_json_add(parent, key, object) ? NULL : object;
}

struct json_object *wt_json_add_list(struct json_object *parent, const char *key)
{
	struct json_object *list = json_object_new_array();

	return wt_json_add(parent, key, list) ? NULL : list;
}

static const char *text_of(struct json_object *object)
{
	return json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE);
}

int wt_json_append(struct wt_buffer *text, struct json_object *object)
{
	const char *own = text_of(object);

	return own ? wt_buffer_append(text, own, strlen(own)) : wt_no_memory();
}

int wt_json_to_text(struct json_object *object, char **text)
{
	const char *own = text_of(object);

	*text = own ? strdup(own) : NULL;
	return *text ? 0 : wt_no_memory();
}

const char *wt_json_text(const struct json_object *object, const char *key)
{
	struct json_object *value = json_object_object_get(object, key);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

int64_t wt_json_int(const struct json_object *object, const char *key, int64_t otherwise)
{
	const struct json_object *value = json_object_object_get(object, key);

	return json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : otherwise;
}
