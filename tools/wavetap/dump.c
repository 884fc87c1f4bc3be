// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "reading.h"

static const char help[] =
	"Usage: wavetap dump [--json] INPUT\n"
	"\n"
	"Prints every record in time order: the seconds since the first record, its\n"
	"track and channel, its name and its fields. Gaps have lines of their own.\n"
	"\n"
	"      --json  print one JSON object, with a record on each line\n"
	"\n"
	"Examples:\n"
	"  wavetap dump solver.wavetap | less\n"
	"  wavetap dump --json solver.wavetap | jq '.records[] | select(.gap)'\n";

enum { OPTION_JSON = 256 };

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, OPTION_JSON },
		{ NULL },
	};
	struct wavetap_input *input;
	unsigned int flags = 0;
	int err;

	while (next_option(argc, argv, options, false) != -1)
		flags |= WAVETAP_DUMP_JSON;
	/* A pager or the records themselves may own the terminal. */
	input = open_input(input_argument(argc, argv), lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0);
	if (!input)
		return STATUS_FAILED;
	err = wavetap_dump(input, STDOUT_FILENO, flags);
	if (!err)
		explain_if_empty(input);
	return finish_reading(input, err);
}

const struct command dump_command = { "dump", "print every record in time order", help, run };
