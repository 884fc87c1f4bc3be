// SPDX-License-Identifier: MIT
#include "ovni/offsets.h"

#include <locale.h>
#include <stdio.h>

#include <wavetap/base.h>

#include "ovni/file.h"
#include "util/error.h"

#define BLANKS	   " \t\r"
#define OFFSET_MAX 2e18 /* enough for a clock that counts from 1970 */

enum column { RANK, HOST, MEDIAN, MEAN, DEVIATION, COLUMNS };

struct host {
	int64_t offset;
	size_t line;
	bool used;
	char name[];
};

/* Whatever the locale's decimal point. A fraction of a nanosecond is cut off. */
static bool parse_offset(const char *text, int64_t *offset)
{
	locale_t plain = newlocale(LC_NUMERIC_MASK, "C", NULL);
	char *end;
	double value;

	if (!plain)
		return false;
	value = strtod_l(text, &end, plain);
	freelocale(plain);
	if (*end || !(value > -OFFSET_MAX && value < OFFSET_MAX))
		return false;
	*offset = (int64_t)value;
	return true;
}

static int add_host(struct wt_ovni_offsets *offsets, const char *name, int64_t offset, size_t line)
{
	struct host *host = malloc(sizeof(*host) + strlen(name) + 1);

	if (!host || wt_map_put(&offsets->hosts, name, strlen(name), host)) {
		free(host);
		return wt_no_memory();
	}
	*host = (struct host){ .offset = offset, .line = line };
	memcpy(host->name, name, strlen(name) + 1);
	return 0;
}

static int parse_line(struct wt_ovni_offsets *offsets, struct wavetap_input *input, char *text,
		      size_t line, bool *seen_text)
{
	char *columns[COLUMNS], *rest;
	bool may_be_header = !*seen_text;
	size_t count = 0;
	int64_t offset;

	while (count < COLUMNS && (columns[count] = strtok_r(count ? NULL : text, BLANKS, &rest)))
		count++;
	if (!count)
		return 0;
	*seen_text = true;

	if (count < COLUMNS || !parse_offset(columns[MEDIAN], &offset)) {
		if (!may_be_header)
			wt_input_damage(
				input,
				"%s: line %zu: expected rank, host, median, mean and deviation",
				offsets->path, line);
		return 0;
	}
	if (wt_map_get(&offsets->hosts, columns[HOST], strlen(columns[HOST]))) {
		wt_input_damage(input, "%s: line %zu: host %s is listed twice", offsets->path, line,
				columns[HOST]);
		return 0;
	}
	return add_host(offsets, columns[HOST], offset, line);
}

int wt_ovni_offsets_load(struct wt_ovni_offsets *offsets, struct wavetap_input *input,
			 const char *folder)
{
	bool seen_text = false;
	const char *line_end;
	char *text, *rest;
	int err;

	if (asprintf(&offsets->path, "%s/clock-offsets.txt", folder) < 0) {
		offsets->path = NULL;
		return wt_no_memory();
	}
	err = wt_ovni_read_text(offsets->path, &text);
	if (err) {
		if (err != -ENOENT && err != -ENOTDIR)
			wt_input_damage(input, "%s", wavetap_error());
		return err == -ENOMEM ? err : 0;
	}

	rest = text;
	line_end = strchr(text, '\n') ? "\n" : "\r";
	for (size_t line = 1; rest && !err; line++)
		err = parse_line(offsets, input, strsep(&rest, line_end), line, &seen_text);
	free(text);
	if (!err && !offsets->hosts.count)
		wt_input_damage(input, "%s: lists no host", offsets->path);
	return err;
}

int64_t wt_ovni_offset_of(struct wt_ovni_offsets *offsets, const char *loom)
{
	struct host *host = wt_map_get(&offsets->hosts, loom, strcspn(loom, "."));

	if (!host)
		return 0;
	host->used = true;
	return host->offset;
}

void wt_ovni_offsets_check(const struct wt_ovni_offsets *offsets, struct wavetap_input *input)
{
	const struct host *host;

	for (size_t cursor = 0; (host = wt_map_next(&offsets->hosts, &cursor));)
		if (!host->used)
			wt_input_damage(input, "%s: line %zu: host %s matches no loom",
					offsets->path, host->line, host->name);
}

void wt_ovni_offsets_release(struct wt_ovni_offsets *offsets)
{
	wt_map_clear(&offsets->hosts, free);
	free(offsets->path);
}
