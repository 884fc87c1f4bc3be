// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "render.h"

enum { OPTION_JSON = 256 };

static struct json_object *split_kinds(const char *kinds)
{
	struct json_object *list = json_object_new_array();

	while (list && *kinds) {
		size_t length = strcspn(kinds, ",");

		json_object_array_add(list, json_object_new_string_len(kinds, (int)length));
		kinds += length + (kinds[length] == ',');
	}
	return list;
}

/* "wavetap(1234)", or just the number if the name is not ours to see. */
static struct json_object *name_process(int32_t pid)
{
	char text[64], name[32] = "";
	FILE *file;

	snprintf(text, sizeof(text), "/proc/%d/comm", pid);
	file = fopen(text, "re");
	if (file) {
		if (!fgets(name, sizeof(name), file))
			name[0] = '\0';
		fclose(file);
	}
	name[strcspn(name, "\n")] = '\0';
	/* The kernel cuts a name at any byte, and JSON must be UTF-8. */
	for (char *at = name; *at; at++)
		*at = *at & 0x80 ? '?' : *at;
	snprintf(text, sizeof(text), "%s(%d)", name, pid);
	return json_object_new_string(text);
}

static struct json_object *list_readers(const struct wavetap_channel_status *status, bool as_json)
{
	struct json_object *list = json_object_new_array();

	for (size_t i = 0; list && i < ARRAY_SIZE(status->pids) && status->pids[i]; i++)
		json_object_array_add(list, as_json ? json_object_new_int(status->pids[i]) :
						      name_process(status->pids[i]));
	return list;
}

static struct json_object *describe(const struct wavetap_channel_status *status, bool as_json)
{
	const struct wavetap_channel_desc *desc = &status->channel.desc;
	struct json_object *row = json_object_new_object();

	if (!row)
		return NULL;
	json_object_object_add(row, "device", json_object_new_string(status->channel.device));
	json_object_object_add(row, "channel", json_object_new_string(desc->name));
	json_object_object_add(row, "kinds", split_kinds(desc->kinds));
	json_object_object_add(row, "format", json_object_new_string(desc->format));
	json_object_object_add(row, "via",
			       json_object_new_string(status->embedded ? "library" : "module"));
	json_object_object_add(
		row, "default",
		json_object_new_boolean(!(desc->flags & WAVETAP_CHANNEL_ON_REQUEST)));
	json_object_object_add(row, "reachable", json_object_new_boolean(status->reachable));
	json_object_object_add(row, "records", json_object_new_uint64(status->records));
	json_object_object_add(row, "lost", json_object_new_uint64(status->lost));
	json_object_object_add(row, "readers", json_object_new_uint64(status->readers));
	json_object_object_add(row, "pids", list_readers(status, as_json));
	if (as_json) {
		json_object_object_add(row, "bytes", json_object_new_uint64(status->bytes));
		json_object_object_add(row, "max_rate_hz",
				       json_object_new_uint64(desc->max_rate_hz));
	}
	return row;
}

static void advise(const struct wavetap_channel_status *channels, size_t count)
{
	bool has_nodes = false, is_barred = false;

	for (size_t i = 0; i < count; i++) {
		has_nodes |= !channels[i].embedded;
		is_barred |= !channels[i].reachable;
	}
	if (!count)
		puts("No device has a channel. Programs can be traced without: 'wavetap record -- COMMAND'.");
	if (!has_nodes)
		puts("'sudo wavetap setup' loads the modules, for the kinds fence and sched.");
	if (is_barred)
		puts("\nChannels out of reach are root's, until a udev rule gives them to your group.");
}

static int print_channels(const struct wavetap_channel_status *channels, size_t count, bool as_json)
{
	struct json_object *result = json_object_new_object(), *rows = json_object_new_array();
	bool is_whole = result && rows && !json_object_object_add(result, "channels", rows);
	int status;

	for (size_t i = 0; is_whole && i < count; i++) {
		struct json_object *row = describe(&channels[i], as_json);

		is_whole = row && !json_object_array_add(rows, row);
	}
	status = render(is_whole ? result : NULL, as_json);
	json_object_put(result);
	if (!status && !as_json)
		advise(channels, count);
	return status;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = { { "json", no_argument, NULL, OPTION_JSON },
						 { 0 } };
	struct wavetap_channel_status *channels;
	bool as_json = false;
	size_t count;
	int status;

	while (next_option(argc, argv, options, false) != -1)
		as_json = true;
	if (optind < argc)
		usage_error("list takes no arguments");
	if (wavetap_init())
		return library_failure();
	status = wavetap_list(&channels, &count) ? library_failure() :
						   print_channels(channels, count, as_json);
	free(channels);
	wavetap_shutdown();
	return status;
}

const struct command list_command = {
	.name = "list",
	.summary = "show devices, channels, kinds, and who is reading",
	.help = "Usage: wavetap list [--json]\n"
		"\n"
		"Shows every channel, and starts none. KINDS are what 'wavetap record -k' takes, and\n"
		"DEFAULT says whether the channel is recorded without -k. A channel comes via the\n"
		"module, where readers share it, or via the library, inside each reader.\n"
		"\n"
		"  --json  print JSON\n"
		"\n"
		"Examples:\n"
		"  wavetap list\n"
		"  wavetap list --json | jq '.channels[] | select(.readers > 0)'\n",
	.run = run,
};
