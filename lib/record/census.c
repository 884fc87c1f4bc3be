// SPDX-License-Identifier: MIT
/* A recorder around a launcher sees only this host's ranks. This says which others there were. */
#include <stdio.h>

#include "record/private.h"
#include "util/error.h"
#include "util/ranges.h"

#define RANKS_MAX  (1 << 24)
#define RANGES_MAX 16
#define PLAIN	   "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%"

void wt_census_take(struct wt_census *census, const char *program, const char *property,
		    size_t size)
{
	char text[32], *value;
	unsigned long number;

	snprintf(text, sizeof(text), "%.*s", (int)MIN(size, sizeof(text)), property);
	value = strchrnul(text, '=');
	if (!*value)
		return;
	*value++ = '\0';
	number = strtoul(value, NULL, 10);
	if (number >= RANKS_MAX)
		return;
	if (!strcmp(text, "ranks"))
		census->size = MAX(census->size, number);
	if (strcmp(text, "rank") != 0)
		return;
	snprintf(census->program, sizeof(census->program), "%s", program);
	while (census->is_seen.count <= number)
		if (wt_array_add(&census->is_seen, false))
			return;
	census->is_seen.items[number] = true;
}

static void print_word(FILE *out, const char *word)
{
	if (*word && !word[strspn(word, PLAIN)]) {
		fprintf(out, " %s", word);
		return;
	}
	fputs(" '", out);
	for (; *word; word++)
		if (*word == '\'')
			fputs("'\\''", out);
		else
			fputc(*word, out);
	fputc('\'', out);
}

static bool is_program(const struct wt_census *census, const char *word)
{
	return census->program[0] &&
	       !strncmp(basename(word), census->program, sizeof(census->program) - 1);
}

/* The user's own command, if the program can be told from the launcher's options. */
static void print_command(const struct wt_census *census, FILE *out, const char *const *command)
{
	const char *launcher = wt_is_launcher(command[0]) ? command[0] : NULL;
	bool awaits_program = true;
	size_t at = 1;

	while (command[at] && !is_program(census, command[at]))
		at++;
	if (!launcher || !command[at]) {
		print_word(out, launcher ?: "mpirun");
		fputs(" ... wavetap record -o DIR -- PROGRAM", out);
		return;
	}
	for (size_t i = 0; command[i]; i++) {
		if (awaits_program && is_program(census, command[i])) {
			fputs(" wavetap record -o DIR --", out);
			awaits_program = false;
		}
		awaits_program |= !strcmp(command[i], ":");
		print_word(out, command[i]);
	}
}

static bool print_unseen(const struct wt_census *census, FILE *out, const char *const *command)
{
	WT_ARRAY(int32_t) unseen = { 0 };
	bool has_any;

	if (!census->size) {
		fprintf(out, "no MPI rank was seen, and %s may have run them on other hosts",
			basename(command[0]));
		return wt_is_launcher(command[0]);
	}
	for (size_t rank = 0; rank < census->size; rank++)
		if ((rank >= census->is_seen.count || !census->is_seen.items[rank]) &&
		    wt_array_add(&unseen, (int32_t)rank))
			break;
	has_any = unseen.count;
	wt_print_ranks(out, unseen.items, unseen.count, RANGES_MAX);
	fprintf(out, " of %zu ran out of this recorder's sight, as on another host", census->size);
	wt_array_free(&unseen);
	return has_any;
}

void wt_census_tell(const struct wt_census *census, struct wt_trace *writer,
		    const char *const *command)
{
	char text[1024] = "";
	FILE *out = fmemopen(text, sizeof(text) - 1, "w");
	bool has_unseen;

	if (!out)
		return;
	has_unseen = print_unseen(census, out, command);
	fputs("; to record every rank, run:", out);
	print_command(census, out, command);
	fclose(out);
	if (has_unseen)
		wt_trace_note(writer, "%s", text);
}
