/* SPDX-License-Identifier: MIT */
/* One result, two looks: commands build a JSON object, and this prints it for people or programs. */
#ifndef WAVETAP_RENDER_H
#define WAVETAP_RENDER_H

#include <stdbool.h>
#include <stdio.h>

#include <json-c/json.h>

/*
 * Prints @object on standard output, and returns an exit status.
 *
 * As text, members come in their order, under their names: a plain value is a
 * line, an object is a paragraph, a list's leading objects are a table, and its
 * other items get a line each. Empty lists are left out. A number whose name
 * ends in "_ns" is shown as a duration, and in "_percent" with that sign.
 */
int render(struct json_object *object, bool as_json);

/* The text form, on any stream. Not 0: out of memory. */
int render_text(FILE *out, struct json_object *object);

#endif
