// SPDX-License-Identifier: MIT
#include "ovni/ovni.h"

#include <stdlib.h>

#include "systems.h"
#include "util/error.h"
#include "util/json.h"

int wt_ovni_parse_json(const char *text, size_t size, struct json_object **value)
{
	struct json_tokener *parser = json_tokener_new();
	enum json_tokener_error error;
	size_t offset;

	if (!parser)
		return wt_no_memory();
	*value = json_tokener_parse_ex(parser, text, (int)size);
	offset = json_tokener_get_parse_end(parser);
	/* A number could go on, until the parser sees the end. */
	if (json_tokener_get_error(parser) == json_tokener_continue)
		*value = json_tokener_parse_ex(parser, "", 1);
	error = json_tokener_get_error(parser);
	json_tokener_free(parser);
	if (error == json_tokener_success)
		return 0;
	return wt_fail(-EINVAL, "offset %zu: invalid JSON: %s", offset,
		       json_tokener_error_desc(error));
}

void *wt_ovni_find_or_add(struct wt_map *map, const void *key, size_t key_size, size_t size)
{
	void *value = wt_map_get(map, key, key_size);

	if (value)
		return value;
	value = calloc(1, size);
	if (value && !wt_map_put(map, key, key_size, value))
		return value;
	free(value);
	return NULL;
}

const struct wt_system wt_ovni_system = {
	.sources = (const struct wt_source *const[]){ &wt_ovni_source, NULL },
	.formats = (const struct wt_format *const[]){ &wt_ovni_format, NULL },
	.shim = "libovni.so.1",
	.shim_kinds = "app",
};
