// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "json.h"
#include "reading.h"
#include "render.h"

static const char help[] =
	"Usage: wavetap report [OPTION]... INPUT\n"
	"\n"
	"Says where the time went, and what was lost or never finished.\n"
	"INPUT is a wavetap trace, a folder of them, or another tool's trace.\n"
	"\n"
	"  -a, --all   show every row of the tables\n"
	"      --json  print everything, as JSON\n"
	"\n"
	"Examples:\n"
	"  wavetap report solver.wavetap\n"
	"  wavetap report --json ovni/ | jq '.states[] | select(.name == \"MPI_Wait\")'\n";

enum { OPTION_JSON = 256 };

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "all", no_argument, NULL, 'a' },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ NULL },
	};
	unsigned int flags = WAVETAP_REPORT_BRIEF;
	struct wavetap_input *input;
	struct json_object *report;
	bool as_json = false;
	char *json = NULL;
	int option, status;

	while ((option = next_option(argc, argv, options, false)) != -1) {
		if (option == 'a')
			flags |= WAVETAP_REPORT_ALL_ROWS;
		else
			as_json = true;
	}
	input = open_input(input_argument(argc, argv), true);
	if (!input)
		return STATUS_FAILED;
	status = finish_reading(input, wavetap_report(input, as_json ? 0 : flags, &json));
	if (!json)
		return status;
	if (as_json) {
		print_json(json);
		free(json);
		return status;
	}
	report = json_tokener_parse(json);
	free(json);
	status = render(report, false) ?: status;
	json_object_put(report);
	return status;
}

const struct command report_command = {
	"report", "say where the time went, and what was lost or never finished", help, run
};
