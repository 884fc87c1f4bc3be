// SPDX-License-Identifier: MIT
/* Values from JSON text and back, whatever the program's locale. */
#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "ovni/shim/value.h"

#define ESCAPE_LETTERS "\"\\/bfnrt"
#define ESCAPED	       "\"\\/\b\f\n\r\t"

/* Parsing: each function moves *@at past what it takes, and gives NULL or false if it cannot. */

static bool take(const char **at, const char *word)
{
	*at += strspn(*at, " \t\r\n");
	if (strncmp(*at, word, strlen(word)) != 0)
		return false;
	*at += strlen(word);
	return true;
}

static bool take_unit(const char **at, uint32_t *unit)
{
	char digits[5] = "";

	if (strncmp(*at, "\\u", 2) != 0 || strspn(*at + 2, "0123456789abcdefABCDEF") < 4)
		return false;
	*unit = (uint32_t)strtoul(memcpy(digits, *at + 2, 4), NULL, 16);
	*at += 6;
	return true;
}

/* Writes the character of a \u escape, or of a pair of them, as UTF-8. */
static char *take_character(const char **at, char *out)
{
	uint32_t point, low;
	int more;

	if (!take_unit(at, &point) || !point || (point & 0xfc00) == 0xdc00)
		return NULL;
	if ((point & 0xfc00) == 0xd800) {
		if (!take_unit(at, &low) || (low & 0xfc00) != 0xdc00)
			return NULL;
		point = 0x10000 + ((point & 0x3ff) << 10 | (low & 0x3ff));
	}
	more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
	*out++ = (char)((more ? 0xff80 >> more : 0) | point >> 6 * more);
	while (more--)
		*out++ = (char)(0x80 | (point >> 6 * more & 0x3f));
	return out;
}

/* After the opening quote. The text is never longer than its JSON. */
static struct wt_attribute *take_text(const char **at)
{
	const char *end = *at, *letter;
	struct wt_attribute *value;
	char *out;

	while (*end && *end != '"')
		end += 1 + (*end == '\\' && end[1]);
	value = *end ? wt_attribute_new(WT_ATTRIBUTE_TEXT) : NULL;
	if (!value)
		return NULL;
	out = value->text = calloc(1, (size_t)(end - *at) + 1);

	while (out && *at < end) {
		if (**at != '\\') {
			*out++ = *(*at)++;
		} else if ((letter = strchr(ESCAPE_LETTERS, (*at)[1]))) {
			*out++ = ESCAPED[letter - ESCAPE_LETTERS];
			*at += 2;
		} else {
			out = take_character(at, out);
		}
	}
	*at = end + 1;
	if (out)
		return value;
	wt_attribute_free(value);
	return NULL;
}

static struct wt_attribute *take_number(const char **at)
{
	size_t length = strspn(*at, "+-.0123456789eE");
	char *end;
	double number = strtod(*at, &end);

	if (!isdigit((unsigned char)(*at)[**at == '-']) || end != *at + length || !isfinite(number))
		return NULL;
	*at = end;
	return wt_attribute_number(number);
}

static struct wt_attribute *take_value(const char **at, int depth);

static bool take_item(const char **at, int depth, struct wt_attribute *parent)
{
	struct wt_attribute *name = NULL, *item = NULL;
	bool is_taken;

	if (parent->kind == WT_ATTRIBUTE_LIST) {
		item = take_value(at, depth);
		if (item)
			wt_attribute_append(parent, item);
		return item;
	}
	is_taken = take(at, "\"") && (name = take_text(at)) && take(at, ":") &&
		   (item = take_value(at, depth)) &&
		   wt_attribute_add(parent, name->text, strlen(name->text), item);
	if (!is_taken)
		wt_attribute_free(item);
	wt_attribute_free(name);
	return is_taken;
}

static struct wt_attribute *take_items(const char **at, int depth, enum wt_attribute_kind kind,
				       const char *closer)
{
	struct wt_attribute *parent = depth < WT_ATTRIBUTE_DEPTH_MAX ? wt_attribute_new(kind) :
								       NULL;

	if (!parent || take(at, closer))
		return parent;
	while (take_item(at, depth + 1, parent)) {
		if (take(at, closer))
			return parent;
		if (!take(at, ","))
			break;
	}
	wt_attribute_free(parent);
	return NULL;
}

static struct wt_attribute *take_value(const char **at, int depth)
{
	struct wt_attribute *value;
	bool is_true;

	if (take(at, "{"))
		return take_items(at, depth, WT_ATTRIBUTE_OBJECT, "}");
	if (take(at, "["))
		return take_items(at, depth, WT_ATTRIBUTE_LIST, "]");
	if (take(at, "\""))
		return take_text(at);
	if (take(at, "null"))
		return wt_attribute_new(WT_ATTRIBUTE_NULL);
	is_true = take(at, "true");
	if (!is_true && !take(at, "false"))
		return take_number(at);
	value = wt_attribute_new(WT_ATTRIBUTE_BOOLEAN);
	if (value)
		value->number = is_true;
	return value;
}

/* Returns the thread's locale, for leave_plain_locale(). */
static locale_t enter_plain_locale(void)
{
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);

	return plain ? uselocale(plain) : NULL;
}

static void leave_plain_locale(locale_t old)
{
	if (old)
		freelocale(uselocale(old));
}

struct wt_attribute *wt_attribute_parse(const char *json)
{
	locale_t locale = enter_plain_locale();
	struct wt_attribute *value = take_value(&json, 0);

	leave_plain_locale(locale);
	if (take(&json, "") && !*json)
		return value;
	wt_attribute_free(value);
	return NULL;
}

/* Printing */

static void print_text(FILE *out, const char *text)
{
	putc('"', out);
	for (; *text; text++) {
		const char *escaped = strchr(ESCAPED, *text);

		if (escaped)
			fprintf(out, "\\%c", ESCAPE_LETTERS[escaped - ESCAPED]);
		else if ((unsigned char)*text < ' ')
			fprintf(out, "\\u%04x", *text);
		else
			putc(*text, out);
	}
	putc('"', out);
}

static void print_value(FILE *out, const struct wt_attribute *value);

static void print_items(FILE *out, const struct wt_attribute *parent, const char brackets[2])
{
	putc(brackets[0], out);
	for (const struct wt_attribute *item = parent->first; item; item = item->next) {
		if (item->name) {
			print_text(out, item->name);
			putc(':', out);
		}
		print_value(out, item);
		if (item->next)
			putc(',', out);
	}
	putc(brackets[1], out);
}

static void print_value(FILE *out, const struct wt_attribute *value)
{
	switch (value->kind) {
	case WT_ATTRIBUTE_NULL:
		fputs("null", out);
		break;
	case WT_ATTRIBUTE_BOOLEAN:
		fputs(value->number ? "true" : "false", out);
		break;
	case WT_ATTRIBUTE_NUMBER:
		fprintf(out, "%.17g", value->number);
		break;
	case WT_ATTRIBUTE_TEXT:
		print_text(out, value->text);
		break;
	case WT_ATTRIBUTE_LIST:
		print_items(out, value, "[]");
		break;
	case WT_ATTRIBUTE_OBJECT:
		print_items(out, value, "{}");
		break;
	}
}

char *wt_attribute_print(const struct wt_attribute *value)
{
	char *json = NULL;
	size_t size;
	FILE *out = open_memstream(&json, &size);
	locale_t locale;
	bool failed;

	if (!out)
		return NULL;
	locale = enter_plain_locale();
	print_value(out, value);
	leave_plain_locale(locale);

	failed = ferror(out);
	if (!fclose(out) && !failed)
		return json;
	free(json);
	return NULL;
}
