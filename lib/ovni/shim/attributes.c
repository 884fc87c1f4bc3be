// SPDX-License-Identifier: MIT
/* A thread's attributes, and the marks' definitions, which are some of them. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "ovni/shim/shim.h"

#define KEY_SIZE 64

const struct wt_attribute *wt_shim_get(const char *key)
{
	return key ? wt_attribute_find(wt_shim_thread.attributes, key) : NULL;
}

bool wt_shim_set_quietly(const char *key, struct wt_attribute *value)
{
	if (value && key && *key && wt_attribute_put(&wt_shim_thread.attributes, key, value))
		return true;
	wt_misuse_in("ovni_attr_set", "cannot set \"%s\"", key ?: "NULL");
	wt_attribute_free(value);
	return false;
}

void wt_shim_set(const char *key, struct wt_attribute *value)
{
	const struct wt_attribute *old = wt_shim_get(key);
	char *before = old ? wt_attribute_print(old) : NULL;
	char *json = value ? wt_attribute_print(value) : NULL;

	if (wt_shim_set_quietly(key, value) && json && (!before || strcmp(before, json) != 0))
		wt_shim_publish(gettid(), key, json);
	free(before);
	free(json);
}

static const struct wt_attribute *get_as(const char *function, const char *key,
					 enum wt_attribute_kind kind)
{
	const struct wt_attribute *value = wt_shim_get(key);

	if (!value)
		wt_misuse_in(function, "there is no attribute \"%s\"", key ?: "NULL");
	else if (value->kind != kind)
		wt_misuse_in(function, "the attribute \"%s\" has another type", key);
	return value && value->kind == kind ? value : NULL;
}

int ovni_attr_has(const char *key)
{
	wt_expect_ready();
	return wt_shim_get(key) != NULL;
}

void ovni_attr_set_double(const char *key, double number)
{
	wt_expect_ready();
	if (wt_expect(isfinite(number), "JSON has no number %f", number))
		wt_shim_set(key, wt_attribute_number(number));
}

void ovni_attr_set_boolean(const char *key, int value)
{
	wt_expect_ready();
	wt_shim_set(key, wt_attribute_parse(value ? "true" : "false"));
}

void ovni_attr_set_str(const char *key, const char *text)
{
	wt_expect_ready();
	if (wt_expect(text, "the text is NULL"))
		wt_shim_set(key, wt_attribute_text(text));
}

void ovni_attr_set_json(const char *key, const char *json)
{
	struct wt_attribute *value = json ? wt_attribute_parse(json) : NULL;

	wt_expect_ready();
	if (wt_expect(value, "invalid JSON: %s", json ?: "NULL"))
		wt_shim_set(key, value);
}

double ovni_attr_get_double(const char *key)
{
	const struct wt_attribute *value = get_as(__func__, key, WT_ATTRIBUTE_NUMBER);

	return value ? value->number : 0;
}

int ovni_attr_get_boolean(const char *key)
{
	const struct wt_attribute *value = get_as(__func__, key, WT_ATTRIBUTE_BOOLEAN);

	return value && value->number;
}

const char *ovni_attr_get_str(const char *key)
{
	const struct wt_attribute *value = get_as(__func__, key, WT_ATTRIBUTE_TEXT);

	return value ? value->text : "";
}

char *ovni_attr_get_json(const char *key)
{
	const struct wt_attribute *value = wt_shim_get(key);

	if (wt_expect(value, "there is no attribute \"%s\"", key ?: "NULL"))
		return wt_attribute_print(value);
	return strdup("null");
}

/* Each attribute is in the trace once it is set. */
void ovni_attr_flush(void)
{
	wt_expect_ready();
}

void ovni_mark_type(int32_t type, long flags, const char *title)
{
	struct wt_attribute *mark, *text;
	char key[KEY_SIZE];

	wt_expect_ready();
	snprintf(key, sizeof(key), "ovni.mark.%" PRId32, type);
	if (!wt_expect(type >= 0 && type < WT_OVNI_MARK_TYPES, "type %d is not from 0 to %d", type,
		       WT_OVNI_MARK_TYPES - 1) ||
	    !wt_expect(title && *title, "type %d has no title", type) ||
	    !wt_expect(!wt_shim_get(key), "type %d is already defined", type))
		return;

	mark = wt_attribute_parse(flags & WT_OVNI_MARK_STACK ? "{\"chan_type\":\"stack\"}" :
							       "{\"chan_type\":\"single\"}");
	text = wt_attribute_text(title);
	if (text && !wt_attribute_put(&mark, "title", text))
		wt_attribute_free(text);
	wt_shim_set(key, mark);
}

void ovni_mark_label(int32_t type, int64_t value, const char *label)
{
	char key[KEY_SIZE];
	int length = snprintf(key, sizeof(key), "ovni.mark.%" PRId32, type);

	wt_expect_ready();
	if (!wt_expect(wt_shim_get(key), "type %d is not defined in this thread", type) ||
	    !wt_expect(value > 0, "value %" PRId64 " is not above 0", value) ||
	    !wt_expect(label && *label, "value %" PRId64 " has no label", value))
		return;
	snprintf(key + length, sizeof(key) - (size_t)length, ".labels.%" PRId64, value);
	if (wt_expect(!wt_shim_get(key), "value %" PRId64 " of type %d already has a label", value,
		      type))
		wt_shim_set(key, wt_attribute_text(label));
}
