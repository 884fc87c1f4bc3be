// SPDX-License-Identifier: MIT
/* Short texts: the ovni drop-in's JSON and keys, and amdgpu's timeout parameter. */
#include "fuzz/support/fuzz.h"
#include "hang/timeouts.h"
#include "ovni/shim/value.h"

/* What is printed reads back as itself. */
static void check_printing(const struct wt_attribute *value)
{
	char *first = wt_attribute_print(value), *second;
	struct wt_attribute *again = wt_attribute_parse(first);

	require(again);
	second = wt_attribute_print(again);
	require(!strcmp(first, second));
	wt_attribute_free(again);
	free(second);
	free(first);
}

static char *take_line(struct bytes *input)
{
	struct bytes line = take_part(input, "\n");

	return strndup((const char *)line.data, line.size);
}

static void set_attribute(struct wt_attribute **attributes, const char *key, const char *json)
{
	struct wt_attribute *value = wt_attribute_parse(json);

	if (!value)
		return;
	check_printing(value);
	if (wt_attribute_put(attributes, key, value))
		require(wt_attribute_find(*attributes, key));
	else
		wt_attribute_free(value);
}

static void parse_timeouts(const char *description, const char *value)
{
	struct wt_timeouts timeouts;

	wt_timeouts_parse(&timeouts, description, value);
	for (size_t i = 0; i < WT_ENGINES; i++)
		require(timeouts.amdgpu[i].ns > 0);
}

/* Lines come in pairs: a key and its JSON, or a description and a value. */
void fuzz_one(struct bytes input)
{
	struct wt_attribute *attributes = NULL;

	while (input.size) {
		char *first = take_line(&input), *second = take_line(&input);

		set_attribute(&attributes, first, second);
		parse_timeouts(first, second);
		free(first);
		free(second);
	}
	if (attributes)
		free(wt_attribute_print(attributes));
	wt_attribute_free(attributes);
}
