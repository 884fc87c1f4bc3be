/* SPDX-License-Identifier: MIT */
/*
 * Events written as text, one a line: CODE CLOCK [FIELD...]
 *
 * A field is a 32-bit number, a 64-bit number that ends in L, or "text with its
 * NUL, to the end of the line. A payload with text, or over 16 bytes, is a jumbo.
 */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct scripted {
	char code[4];
	uint64_t clock;
	uint8_t payload[8192];
	uint32_t size;
	bool is_jumbo;
};

static void add_bytes(struct scripted *event, const void *data, size_t size)
{
	memcpy(event->payload + event->size, data, size);
	event->size += (uint32_t)size;
}

static bool read_event(FILE *script, struct scripted *event)
{
	char line[2048], *at, *end;

	do {
		if (!fgets(line, sizeof(line), script))
			return false;
		line[strcspn(line, "\n")] = '\0';
		at = line + strspn(line, " \t");
	} while (strlen(at) < 3);

	*event = (struct scripted){ .code = { at[0], at[1], at[2] } };
	event->clock = strtoull(at + 3, &at, 10);
	for (;; at = end + (*end == 'L')) {
		int64_t number = strtoll(at, &end, 10);

		if (end == at)
			break;
		add_bytes(event, &number, *end == 'L' ? sizeof(int64_t) : sizeof(int32_t));
	}
	at = strchr(at, '"');
	if (at)
		add_bytes(event, at + 1, strlen(at));
	event->is_jumbo = at || event->size > 16 || !strcmp(event->code, "VWC");
	return true;
}
