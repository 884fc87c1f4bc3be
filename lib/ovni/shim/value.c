// SPDX-License-Identifier: MIT
#include "ovni/shim/value.h"

#include <search.h>
#include <stdlib.h>

struct wt_attribute *wt_attribute_new(enum wt_attribute_kind kind)
{
	struct wt_attribute *value = calloc(1, sizeof(*value));

	if (value)
		value->kind = kind;
	return value;
}

struct wt_attribute *wt_attribute_number(double number)
{
	struct wt_attribute *value = wt_attribute_new(WT_ATTRIBUTE_NUMBER);

	if (value)
		value->number = number;
	return value;
}

struct wt_attribute *wt_attribute_text(const char *text)
{
	struct wt_attribute *value = wt_attribute_new(WT_ATTRIBUTE_TEXT);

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

void wt_attribute_free(struct wt_attribute *value)
{
	if (!value)
		return;
	tdestroy(value->index, keep);
	for (struct wt_attribute *item = value->first, *next; item; item = next) {
		next = item->next;
		wt_attribute_free(item);
	}
	free((char *)value->name);
	free(value->text);
	free(value);
}

void wt_attribute_append(struct wt_attribute *list, struct wt_attribute *item)
{
	*(list->last ? &list->last->next : &list->first) = item;
	list->last = item;
}

static int compare_names(const void *left, const void *right)
{
	const struct wt_attribute *a = left, *b = right;

	if (a->name_size != b->name_size)
		return a->name_size < b->name_size ? -1 : 1;
	return memcmp(a->name, b->name, a->name_size);
}

static struct wt_attribute *find_member(const struct wt_attribute *object, const char *name,
					size_t size)
{
	const struct wt_attribute wanted = { .name = name, .name_size = size };
	struct wt_attribute **found = object ? tfind(&wanted, &object->index, compare_names) : NULL;

	return found ? *found : NULL;
}

/* A member keeps its place, and its node: the two trade what they hold. */
static void replace(struct wt_attribute *member, struct wt_attribute *value)
{
	struct wt_attribute old = *member;

	*member = *value;
	member->name = old.name;
	member->name_size = old.name_size;
	member->next = old.next;
	*value = old;
	value->name = NULL;
	wt_attribute_free(value);
}

static bool add_new(struct wt_attribute *object, const char *name, size_t size,
		    struct wt_attribute *value)
{
	value->name = strndup(name, size);
	value->name_size = size;
	if (!value->name || !tsearch(value, &object->index, compare_names))
		return false;
	wt_attribute_append(object, value);
	return true;
}

bool wt_attribute_add(struct wt_attribute *object, const char *name, size_t size,
		      struct wt_attribute *value)
{
	struct wt_attribute *member = find_member(object, name, size);

	if (!member)
		return add_new(object, name, size, value);
	replace(member, value);
	return true;
}

const struct wt_attribute *wt_attribute_find(const struct wt_attribute *object, const char *key)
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
static struct wt_attribute *descend(struct wt_attribute *object, const char *name, size_t size)
{
	struct wt_attribute *member = find_member(object, name, size);

	if (member)
		return member->kind == WT_ATTRIBUTE_OBJECT ? member : NULL;
	member = wt_attribute_new(WT_ATTRIBUTE_OBJECT);
	if (member && add_new(object, name, size, member))
		return member;
	wt_attribute_free(member);
	return NULL;
}

bool wt_attribute_put(struct wt_attribute **object, const char *key, struct wt_attribute *value)
{
	struct wt_attribute *parent = *object = *object ?: wt_attribute_new(WT_ATTRIBUTE_OBJECT);

	for (int depth = 0; parent && depth < WT_ATTRIBUTE_DEPTH_MAX; depth++) {
		size_t size = strcspn(key, ".");

		if (!key[size])
			return wt_attribute_add(parent, key, size, value);
		parent = descend(parent, key, size);
		key += size + 1;
	}
	return false;
}
