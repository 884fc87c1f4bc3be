/* SPDX-License-Identifier: MIT */
/*
 * JSON values, for attributes. A JSON library would be loaded into every
 * recorded process, and its symbols could clash with the program's.
 */
#ifndef WT_OVNI_SHIM_VALUE_H
#define WT_OVNI_SHIM_VALUE_H

#include "util/util.h"

#define WT_VALUE_DEPTH_MAX 30 /* of a key, and of a parsed text */

enum wt_value_kind {
	WT_VALUE_NULL,
	WT_VALUE_BOOLEAN,
	WT_VALUE_NUMBER,
	WT_VALUE_TEXT,
	WT_VALUE_LIST,
	WT_VALUE_OBJECT,
};

struct wt_value {
	enum wt_value_kind kind;
	double number; /* or boolean */
	char *text;

	struct wt_value *first, *last; /* of a list's items, or an object's members */
	void *index;		       /* the members, as a tsearch() tree */

	const char *name; /* in its object; not terminated in one that is searched for */
	size_t name_size;
	struct wt_value *next;
};

/* These give NULL if there is no memory. */
struct wt_value *wt_value_new(enum wt_value_kind kind);
struct wt_value *wt_value_number(double number);
struct wt_value *wt_value_text(const char *text);
/* NULL also for invalid JSON. */
struct wt_value *wt_value_parse(const char *json);
/* The caller frees it. */
char *wt_value_print(const struct wt_value *value);
void wt_value_free(struct wt_value *value);

void wt_value_append(struct wt_value *list, struct wt_value *item);
/* Adds or replaces a member. This and wt_value_put() take @value only if they return true. */
bool wt_value_add(struct wt_value *object, const char *name, size_t size, struct wt_value *value);

/* Keys are names joined by dots. A NULL @object has no members, and a NULL *@object is made. */
const struct wt_value *wt_value_find(const struct wt_value *object, const char *key);
bool wt_value_put(struct wt_value **object, const char *key, struct wt_value *value);

#endif
