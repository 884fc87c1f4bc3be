// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "reading.h"
#include "render.h"

static const char help[] =
	"Usage: wavetap export [OPTION]... INPUT -f FORMAT -o PATH\n"
	"\n"
	"Writes the timeline of a trace for a viewer, or as a table.\n"
	"\n"
	"  -f, --format FORMAT  perfetto: one file, for ui.perfetto.dev\n"
	"                       paraver: a folder with two traces and ready-made views\n"
	"                       csv: a row for each interval\n"
	"                       (a PATH that ends in .pftrace or .csv needs none)\n"
	"  -o, --output PATH    where to write; - is standard output\n"
	"      --from TIME      start this long after the trace's start, such as 1.5s or 250ms\n"
	"      --to TIME        end this long after the trace's start\n"
	"      --force          replace files that exist\n"
	"      --json           print what was written, as JSON\n"
	"\n"
	"Examples:\n"
	"  wavetap export solver.wavetap -f perfetto -o solver.pftrace\n"
	"  wavetap export ovni/ -f paraver -o paraver/\n"
	"  wavetap export solver.wavetap -f csv -o - --from 2s --to 2.5s\n";

enum { OPTION_FROM = 256, OPTION_TO, OPTION_FORCE, OPTION_JSON };

struct request {
	const char *input, *format, *path;
	struct wavetap_export_options options;
	bool as_json;
};

static const struct {
	const char *name, *suffix;
	bool is_text;
} formats[] = { { "perfetto", ".pftrace" }, { "paraver", "" }, { "csv", ".csv", true } };

static void check_format(struct request *request)
{
	const char *suffix = strrchr(request->path, '.') ?: ".";
	bool is_piped = !strcmp(request->path, "-");

	if (is_piped && request->as_json)
		usage_error("--json and -o - would both write to standard output");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (request->format ? strcmp(request->format, formats[i].name) != 0 :
				      strcmp(suffix, formats[i].suffix) != 0)
			continue;
		if (is_piped && !formats[i].is_text && isatty(STDOUT_FILENO))
			usage_error("%s is not for a terminal: give -o a path", formats[i].name);
		request->format = formats[i].name;
		return;
	}
	if (request->format)
		usage_error("-f takes perfetto, paraver or csv, not '%s'", request->format);
	usage_error("which format? Give -f perfetto, -f paraver or -f csv");
}

static void parse(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{ "format", required_argument, NULL, 'f' },
		{ "output", required_argument, NULL, 'o' },
		{ "from", required_argument, NULL, OPTION_FROM },
		{ "to", required_argument, NULL, OPTION_TO },
		{ "force", no_argument, NULL, OPTION_FORCE },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ NULL },
	};
	int64_t to = -1;
	int option;

	while ((option = next_option(argc, argv, options, false)) != -1) {
		if (option == 'f')
			request->format = optarg;
		else if (option == 'o')
			request->path = optarg;
		else if (option == OPTION_FROM)
			request->options.from_ns = parse_duration("--from", optarg);
		else if (option == OPTION_TO)
			request->options.to_ns = to = parse_duration("--to", optarg);
		else if (option == OPTION_FORCE)
			request->options.flags |= WAVETAP_EXPORT_FORCE;
		else
			request->as_json = true;
	}
	request->input = input_argument(argc, argv);
	if (!request->path || !request->path[0])
		usage_error("where to? Give -o PATH");
	if (to >= 0 && to <= request->options.from_ns)
		usage_error("--to must be later than --from");
	check_format(request);
}

static int print_result(const struct request *request, const struct wavetap_input *input)
{
	struct json_object *result = json_object_new_object();
	int status;

	if (result) {
		json_object_object_add(result, "output", json_object_new_string(request->path));
		json_object_object_add(result, "format", json_object_new_string(request->format));
		json_object_object_add(result, "records",
				       json_object_new_uint64(wavetap_input_records(input)));
		json_object_object_add(result, "lost",
				       json_object_new_uint64(wavetap_input_lost(input)));
		json_object_object_add(result, "damaged",
				       json_object_new_boolean(wavetap_input_is_damaged(input)));
	}
	status = render(result, true);
	json_object_put(result);
	return status;
}

static int run(int argc, char **argv)
{
	struct request request = { .options.size = sizeof(request.options) };
	struct wavetap_input *input;
	int err, status = STATUS_DONE;

	parse(argc, argv, &request);
	input = open_input(request.input, strcmp(request.path, "-") != 0);
	if (!input)
		return STATUS_FAILED;
	/* So that files that are not whole get removed. */
	if (strcmp(request.path, "-") != 0)
		defer_interrupts();
	err = wavetap_export(input, request.format, request.path, &request.options);
	if (!err)
		explain_if_empty(input);
	if (!err && request.as_json)
		status = print_result(&request, input);
	return finish_reading(input, err) ?: status;
}

const struct command export_command = { "export",
					"write a timeline for Perfetto or Paraver, or as CSV", help,
					run };
