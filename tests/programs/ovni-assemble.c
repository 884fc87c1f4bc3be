// SPDX-License-Identifier: MIT
/* Turns a script of events on standard input into a stream's file on standard output. */
#include "ovni-file.h"
#include "ovni-script.h"

int main(void)
{
	struct scripted event;

	write_header(stdout);
	while (read_event(stdin, &event))
		write_event(stdout, event.code, event.clock, event.payload, event.size,
			    event.is_jumbo);
	return fclose(stdout) != 0;
}
