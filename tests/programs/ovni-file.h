/* SPDX-License-Identifier: MIT */
/* Writing an ovni stream's file, with none of the code that reads one. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static void write_header(FILE *out)
{
	fwrite("ovni\1\0\0\0", 1, 8, out);
}

/* Returns the bytes written. */
static size_t write_event(FILE *out, const char *code, uint64_t clock, const void *payload,
			  uint32_t size, bool is_jumbo)
{
	uint8_t header[16] = { is_jumbo ? 0x13 : (uint8_t)(size - (size > 0)) };
	size_t header_size = is_jumbo ? 16 : 12;

	memcpy(header + 1, code, 3);
	memcpy(header + 4, &clock, sizeof(clock));
	memcpy(header + 12, &size, sizeof(size));
	fwrite_unlocked(header, 1, header_size, out);
	if (size)
		fwrite_unlocked(payload, 1, size, out);
	return header_size + size;
}
