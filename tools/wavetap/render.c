// SPDX-License-Identifier: MIT
#include "render.h"

#include <ctype.h>
#include <inttypes.h>
#include <langinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <libsmartcols/libsmartcols.h>

#include "command.h"
#include "json.h"

#define DURATION_SUFFIX "_ns"
#define PERCENT_SUFFIX	"_percent"

static bool has_suffix(const char *key, const char *suffix)
{
	return !strcmp(strrchr(key, '_') ?: "", suffix);
}

/* "total_ns" gives "Total", and "longest_intervals" "Longest intervals". */
static void make_title(char *title, size_t size, const char *key)
{
	bool has_unit = has_suffix(key, DURATION_SUFFIX) || has_suffix(key, PERCENT_SUFFIX);
	size_t length = has_unit ? (size_t)(strrchr(key, '_') - key) : strlen(key);

	snprintf(title, size, "%.*s", (int)length, key);
	for (char *at = title; (at = strchr(at, '_'));)
		*at = ' ';
	title[0] = (char)toupper((unsigned char)title[0]);
}

static void format_duration(char *text, size_t size, int64_t ns)
{
	static const char *const units[] = { "us", "ms", "s" };
	double value = (double)ns / 1000;
	size_t unit = 0;

	if (ns > -1000 && ns < 1000) {
		snprintf(text, size, "%" PRId64 " ns", ns);
		return;
	}
	for (; (value >= 1000 || value <= -1000) && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1000;
	snprintf(text, size, "%.3f %s", value, units[unit]);
}

static void write_value(FILE *out, const char *key, struct json_object *value)
{
	char text[32], *safe;

	if (json_object_is_type(value, json_type_array)) {
		for (size_t i = 0; i < json_object_array_length(value); i++) {
			fputs(i ? ", " : "", out);
			write_value(out, key, json_object_array_get_idx(value, i));
		}
	} else if (json_object_is_type(value, json_type_int) && has_suffix(key, DURATION_SUFFIX)) {
		format_duration(text, sizeof(text), json_object_get_int64(value));
		fputs(text, out);
	} else if (value && has_suffix(key, PERCENT_SUFFIX)) {
		fprintf(out, "%.1f%%", json_object_get_double(value));
	} else if (json_object_is_type(value, json_type_double)) {
		fprintf(out, "%.2f", json_object_get_double(value));
	} else if (json_object_is_type(value, json_type_boolean)) {
		fputs(json_object_get_boolean(value) ? "yes" : "no", out);
	} else {
		safe = wavetap_escape(json_object_get_string(value) ?: "-");
		fputs(safe ?: "?", out);
		free(safe);
	}
}

static bool is_number(struct json_object *value)
{
	return json_object_is_type(value, json_type_int) ||
	       json_object_is_type(value, json_type_double);
}

struct table {
	struct libscols_table *table;
	struct json_object *columns; /* their indexes, by key */
	FILE *cell;		     /* a stream into the next two, for one cell after another */
	char *text;
	size_t size;
};

/* A column is made by the first row that has its member. */
static int set_cell(struct table *table, struct libscols_line *line, const char *key,
		    struct json_object *value)
{
	struct json_object *index = json_object_object_get(table->columns, key);
	char title[64];

	if (!index) {
		make_title(title, sizeof(title), key);
		for (char *at = title; *at; at++)
			*at = (char)toupper((unsigned char)*at);
		index = json_object_new_uint64(scols_table_get_ncols(table->table));
		if (json_object_object_add(table->columns, key, index) ||
		    !scols_table_new_column(table->table, title, 0, 0))
			return -1;
	}
	if (is_number(value))
		scols_column_set_flags(scols_table_get_column(table->table,
							      json_object_get_uint64(index)),
				       SCOLS_FL_RIGHT);
	rewind(table->cell);
	write_value(table->cell, key, value);
	fputc('\0', table->cell);
	return fflush(table->cell) ?:
		       scols_line_set_data(line, json_object_get_uint64(index), table->text);
}

static int print_cells(FILE *out, struct libscols_table *table)
{
	/* Escaped already. But libsmartcols loops for ever on a byte that the locale lacks. */
	scols_table_enable_noencoding(table, !strcmp(nl_langinfo(CODESET), "UTF-8"));
	/* Nothing may be cut to fit a terminal. */
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_set_column_separator(table, "  ");
	scols_table_set_stream(table, out);
	return scols_table_get_ncols(table) ? scols_print_table(table) : 0;
}

static int print_table(FILE *out, struct json_object *rows, size_t count)
{
	struct table table = { scols_new_table(), json_object_new_object() };
	int err;

	table.cell = open_memstream(&table.text, &table.size);
	err = !table.table || !table.columns || !table.cell;
	for (size_t i = 0; !err && i < count; i++) {
		struct libscols_line *line = scols_table_new_line(table.table, NULL);
		struct json_object *row = json_object_array_get_idx(rows, i);

		json_object_object_foreach(row, key, value)
			err = err || !line || set_cell(&table, line, key, value);
	}
	err = err ?: print_cells(out, table.table);
	if (table.cell)
		fclose(table.cell);
	free(table.text);
	json_object_put(table.columns);
	scols_unref_table(table.table);
	return err;
}

static int print_list(FILE *out, const char *key, struct json_object *list)
{
	size_t rows = 0;

	while (json_object_is_type(json_object_array_get_idx(list, rows), json_type_object))
		rows++;
	if (rows && print_table(out, list, rows))
		return -1;
	for (size_t i = rows; i < json_object_array_length(list); i++) {
		fputs("  ", out);
		write_value(out, key, json_object_array_get_idx(list, i));
		fputc('\n', out);
	}
	return 0;
}

static int print_object(FILE *out, struct json_object *object, int indent)
{
	bool is_first = true, follows_block = false;
	char title[64];
	int err = 0;

	json_object_object_foreach(object, key, value) {
		bool is_list = json_object_is_type(value, json_type_array);
		bool is_block = is_list || json_object_is_type(value, json_type_object);

		if (err || (is_list && !json_object_array_length(value)))
			continue;
		if (!is_first && (is_block || follows_block))
			fputc('\n', out);
		make_title(title, sizeof(title), key);
		fprintf(out, "%*s%s:%c", indent, "", title, is_block ? '\n' : ' ');
		if (is_block) {
			err = is_list ? print_list(out, key, value) :
					print_object(out, value, indent + 2);
		} else {
			write_value(out, key, value);
			fputc('\n', out);
		}
		is_first = false;
		follows_block = is_block;
	}
	return err;
}

int render_text(FILE *out, struct json_object *object)
{
	return print_object(out, object, 0);
}

static int out_of_memory(void)
{
	say("out of memory");
	return STATUS_FAILED;
}

int render(struct json_object *object, bool as_json)
{
	const char *text;
	char *valid;

	if (!object)
		return out_of_memory();
	if (!as_json)
		return render_text(stdout, object) ? out_of_memory() : STATUS_DONE;
	text = json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE);
	valid = text ? wavetap_utf8(text) : NULL;
	if (!valid)
		return out_of_memory();
	print_json(valid);
	free(valid);
	return STATUS_DONE;
}
