// SPDX-License-Identifier: MIT
/* Indents JSON as text: as objects, a report of many names would take ten times the memory. */
#include "json.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* JSON leaves DEL and the C1 controls as they are, and a terminal may obey them. */
static const uint8_t *print_string(const uint8_t *at)
{
	putchar_unlocked(*at++);
	for (; *at != '"'; at++) {
		if (*at == '\\')
			putchar_unlocked(*at++);
		if (at[0] == 0xc2 && at[1] < 0xa0)
			printf("\\u%04x", *++at);
		else if (*at == 0x7f)
			fputs("\\u007f", stdout);
		else
			putchar_unlocked(*at);
	}
	return at;
}

static void start_line(int depth)
{
	putchar_unlocked('\n');
	for (int i = 0; i < 2 * depth; i++)
		putchar_unlocked(' ');
}

static bool closes(uint8_t byte)
{
	return byte == '}' || byte == ']';
}

void print_json(const char *json)
{
	int depth = 0;

	for (const uint8_t *at = (const uint8_t *)json; *at; at++) {
		if (*at == '"')
			at = print_string(at);
		else if (closes(*at))
			start_line(--depth);
		putchar_unlocked(*at);
		if (*at == ':')
			putchar_unlocked(' ');
		else if (*at == ',')
			start_line(depth);
		else if ((*at == '{' || *at == '[') && closes(at[1]))
			putchar_unlocked(*++at);
		else if (*at == '{' || *at == '[')
			start_line(++depth);
	}
	putchar('\n');
}
