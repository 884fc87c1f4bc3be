// SPDX-License-Identifier: MIT
#include "ovni/shim/value.h"

#include <search.h>
#include <stdlib.h>

struct wt_value *wt_value_new(enum wt_value_kind kind)
{
	struct wt_value *value = calloc(1, sizeof(*value));

	if (value)
		value->kind = kind;
	return value;
}

struct wt_value *wt_value_number(double number)
{
	struct wt_value *value = wt_value_new(WT_VALUE_NUMBER);

	if (value)
		value->number = number;
	return value;
}

struct wt_value *wt_value_text(const char *text)
{
	struct wt_value *value = wt_value_new(WT_VALUE_TEXT);

	if (!value)
		return NULL;
	value->text = strdup(text);
	if (value->text)
		return value;
	free(value);
	return NULL;
}

static void keep(void *member)
{
}

void wt_value_free(struct wt_value *value)
{
	if (!value)
		return;
	tdestroy(value->index, keep);
	for (struct wt_value *item = value->first, *next; item; item = next) {
		next = item->next;
		wt_value_free(item);
	}
	free((char *)value->name);
	free(value->text);
	free(value);
}

void wt_value_append(struct wt_value *list, struct wt_value *item)
{
	*(list->last ? &list->last->next : &list->first) = item;
	list->last = item;
}

static int compare_names(const void *left, const void *right)
{
	const struct wt_value *a = left, *b = right;

	if (a->name_size != b->name_size)
		return a->name_size < b->name_size ? -1 : 1;
	return memcmp(a->name, b->name, a->name_size);
}

static struct wt_value *find_member(const struct wt_value *object, const char *name, size_t size)
{
	const struct wt_value wanted = { .name = name, .name_size = size };
	struct wt_value **found = object ? tfind(&wanted, &object->index, compare_names) : NULL;

	return found ? *found : NULL;
}

/* A member keeps its place, and its node: the two trade what they hold. */
static void replace(struct wt_value *member, struct wt_value *value)
{
	struct wt_value old = *member;

	*member = *value;
	member->name = old.name;
	member->name_size = old.name_size;
	member->next = old.next;
	*value = old;
	value->name = NULL;
	wt_value_free(value);
}

static bool add_new(struct wt_value *object, const char *name, size_t size, struct wt_value *value)
{
	value->name = strndup(name, size);
	value->name_size = size;
	if (!value->name || !tsearch(value, &object->index, compare_names))
		return false;
	wt_value_append(object, value);
	return true;
}

bool wt_value_add(struct wt_value *object, const char *name, size_t size, struct wt_value *value)
{
	struct wt_value *member = find_member(object, name, size);

	if (!member)
		return add_new(object, name, size, value);
	replace(member, value);
	return true;
}

const struct wt_value *wt_value_find(const struct wt_value *object, const char *key)
{
	for (;;) {
		size_t size = strcspn(key, ".");

		object = find_member(object, key, size);
		if (!key[size])
			return object;
		key += size + 1;
	}
}

/* The object that is the member with this name, or NULL. It is made if it is missing. */
static struct wt_value *descend(struct wt_value *object, const char *name, size_t size)
{
	struct wt_value *member = find_member(object, name, size);

	if (member)
		return member->kind == WT_VALUE_OBJECT ? member : NULL;
	member = wt_value_new(WT_VALUE_OBJECT);
	if (member && add_new(object, name, size, member))
		return member;
	wt_value_free(member);
	return NULL;
}

bool wt_value_put(struct wt_value **object, const char *key, struct wt_value *value)
{
	struct wt_value *parent = *object = *object ?: wt_value_new(WT_VALUE_OBJECT);

	for (int depth = 0; parent && depth < WT_VALUE_DEPTH_MAX; depth++) {
		size_t size = strcspn(key, ".");

		if (!key[size])
			return wt_value_add(parent, key, size, value);
		parent = descend(parent, key, size);
		key += size + 1;
	}
	return false;
}
