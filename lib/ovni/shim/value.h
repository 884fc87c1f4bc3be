/* SPDX-License-Identifier: MIT */
/*
 * JSON values, for attributes. A JSON library would be loaded into every
 * recorded process, and its symbols could clash with the program's.
 */
#ifndef WT_OVNI_SHIM_VALUE_H
#define WT_OVNI_SHIM_VALUE_H

#include "util/util.h"

#define WT_ATTRIBUTE_DEPTH_MAX 30 /* of a key, and of a parsed text */

enum wt_attribute_kind {
	WT_ATTRIBUTE_NULL,
	WT_ATTRIBUTE_BOOLEAN,
	WT_ATTRIBUTE_NUMBER,
	WT_ATTRIBUTE_TEXT,
	WT_ATTRIBUTE_LIST,
	WT_ATTRIBUTE_OBJECT,
};

struct wt_attribute {
	enum wt_attribute_kind kind;
	double number; /* or boolean */
	char *text;

	struct wt_attribute *first, *last; /* of a list's items, or an object's members */
	void *index;			   /* the members, as a tsearch() tree */

	const char *name; /* in its object; not terminated in one that is searched for */
	size_t name_size;
	struct wt_attribute *next;
};

/* These give NULL if there is no memory. */
struct wt_attribute *wt_attribute_new(enum wt_attribute_kind kind);
struct wt_attribute *wt_attribute_number(double number);
struct wt_attribute *wt_attribute_text(const char *text);
/* NULL also for invalid JSON. */
struct wt_attribute *wt_attribute_parse(const char *json);
/* The caller frees it. */
char *wt_attribute_print(const struct wt_attribute *value);
void wt_attribute_free(struct wt_attribute *value);

void wt_attribute_append(struct wt_attribute *list, struct wt_attribute *item);
/* Adds or replaces a member. This and wt_attribute_put() take @value only if they return true. */
bool wt_attribute_add(struct wt_attribute *object, const char *name, size_t size,
		      struct wt_attribute *value);

/* Keys are names joined by dots. A NULL @object has no members, and a NULL *@object is made. */
const struct wt_attribute *wt_attribute_find(const struct wt_attribute *object, const char *key);
bool wt_attribute_put(struct wt_attribute **object, const char *key, struct wt_attribute *value);

#endif
