// SPDX-License-Identifier: MIT
/* Drives an input through the outputs, and checks what must hold whatever is in it. */
#include <fcntl.h>
#include <json.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz/support/fuzz.h"
#include "input/reading.h"
#include "util/error.h"
#include "util/text.h"

/* Checking all of a long text would take most of the time. */
#define CHECKED_MAX (16 << 10)
#define NO_CAUSE    "no cause"

enum form { ANY, TEXT, JSON };

struct output {
	int (*write)(struct wavetap_input *input, const struct output *output, int fd);
	enum form form;
	unsigned int flags, needs;
	const char *format;
};

uint64_t fuzz_choice;
bool fuzz_every_output;

static int report(struct wavetap_input *input, const struct output *output, int fd)
{
	char *json;
	int err = wavetap_report(input, output->flags, &json);

	if (err)
		return err;
	require(write(fd, json, strlen(json)) >= 0);
	free(json);
	return 0;
}

static int dump(struct wavetap_input *input, const struct output *output, int fd)
{
	return wavetap_dump(input, fd, output->flags);
}

/* One time in four, through a window. */
static int export(struct wavetap_input *input, const struct output *output, int fd)
{
	struct wavetap_export_options options = { sizeof(options), WAVETAP_EXPORT_FORCE };
	bool is_folder = !strcmp(output->format, "paraver");
	int err;

	if (!(fuzz_choice >> 62)) {
		options.from_ns = INT64_C(1) << (fuzz_choice >> 32 & 31);
		options.to_ns = options.from_ns * 3;
	}
	err = wavetap_export(input, output->format, is_folder ? "exported" : "/dev/null", &options);
	remove_tree("exported");
	return err;
}

static int waves(struct wavetap_input *input, const struct output *output, int fd)
{
	static const char *const generations[] = { "6",	    "7",    "8",    "9",  "9.4.2",
						   "9.4.3", "10.1", "10.3", "11", "12" };
	static const char *const chosen[] = { "se0.sh0.cu0", "vmid=3", "pc=0x100", NULL };
	size_t pick = (fuzz_choice >> 32) % (2 * ARRAY_SIZE(generations));
	const struct wavetap_waves_options options = {
		.size = sizeof(options),
		.layout = output->flags,
		.gfx = pick < ARRAY_SIZE(generations) ? generations[pick] : NULL,
		.chosen = fuzz_choice >> 62 ? NULL : chosen,
	};

	return wavetap_waves(input, &options, fd);
}

static int print(struct wavetap_input *input, const struct output *output, int fd)
{
	FILE *out = fdopen(dup(fd), "w");
	const struct wavetap_printer_options options = { sizeof(options), out, out,
							 output->form == JSON };
	struct wavetap_printf_counts counts;
	struct wavetap_printer *printer;
	int err;

	require(out && !wavetap_printer_open(&options, &printer));
	err = wavetap_printer_read(printer, input, &counts);
	wavetap_printer_close(printer);
	fclose(out);
	return err;
}

static int check_activity(const struct wavetap_ascend_activity *activity, void *context)
{
	require(strlen(activity->name) <= WAVETAP_MESSAGE_MAX && activity->duration_ns >= 0);
	require(wavetap_ascend_status_text(activity->status));
	return 0;
}

static int activities(struct wavetap_input *input, const struct output *output, int fd)
{
	return wavetap_ascend_read(input, check_activity, NULL);
}

static const struct output outputs[] = {
	{ report, JSON },
	{ report, JSON, WAVETAP_REPORT_BRIEF },
	{ dump, TEXT },
	{ dump, JSON, WAVETAP_DUMP_JSON },
	{ export, .format = "perfetto" },
	{ export, .format = "csv" },
	{ export, .format = "paraver" },
	{ waves, TEXT, WAVETAP_WAVES_SUMMARY, WITH_WAVES },
	{ waves, TEXT, WAVETAP_WAVES_FIELDS, WITH_WAVES },
	{ waves, JSON, WAVETAP_WAVES_JSON, WITH_WAVES },
	{ waves, TEXT, WAVETAP_WAVES_UMR, WITH_WAVES },
	{ waves, TEXT, WAVETAP_WAVES_UMR_LOG, WITH_WAVES },
	{ activities, ANY, 0, WITH_ASCEND },
	{ print, ANY, 0, WITH_PRINTF },
	{ print, JSON, 0, WITH_PRINTF },
};

/* Valid UTF-8, with nothing that a terminal would obey. */
static bool is_text(const char *text, size_t size)
{
	for (size_t at = 0, length; at < size; at += length) {
		uint8_t byte = (uint8_t)text[at];

		length = byte < 0x80 ? 1 : wt_utf8_length(text + at, size - at);
		if (!length || (byte < ' ' && byte != '\n' && byte != '\t'))
			return false;
	}
	return true;
}

bool is_json(const char *text, size_t size)
{
	struct json_tokener *tokener = json_tokener_new_ex(64);
	bool is_valid;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	json_object_put(json_tokener_parse_ex(tokener, text, (int)size));
	is_valid = json_tokener_get_error(tokener) == json_tokener_success;
	json_tokener_free(tokener);
	return is_valid && is_text(text, size);
}

static void check_form(int fd, enum form form)
{
	static char text[CHECKED_MAX];
	size_t size = (size_t)pread(fd, text, sizeof(text), 0);

	if (form == ANY || size == sizeof(text) || (form == JSON ? is_json : is_text)(text, size))
		return;
	fwrite(text, 1, size, stderr);
	require(!"the output has its form");
}

/* Every failure and all damage have a cause, and no small input may use up memory. */
static void check_outcome(const struct wavetap_input *input, int err)
{
	require(err <= 0 && err != -ENOMEM);
	require(!err || strcmp(wavetap_error(), NO_CAUSE) != 0);
	require(!input || !wavetap_input_is_damaged(input) || wavetap_input_problem(input, 0));
}

static void read_once(const struct wt_source *source, const char *path, const struct output *output)
{
	int fd = memfd_create("output", MFD_CLOEXEC), err;
	struct wavetap_input *input = NULL;

	wt_set_error(NO_CAUSE);
	err = source ? wt_input_open_with(source, path, &input) : wavetap_input_open(path, &input);
	err = err ?: output->write(input, output, fd);
	check_outcome(input, err);
	if (!err)
		check_form(fd, output->form);
	wavetap_input_close(input);
	close(fd);
}

void read_input(const struct wt_source *source, const char *path, unsigned int with)
{
	const struct output *usable[ARRAY_SIZE(outputs)];
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++)
		if (!(outputs[i].needs & ~with))
			usable[count++] = &outputs[i];
	for (size_t i = 0; i < count; i++)
		if (fuzz_every_output || i == fuzz_choice % count)
			read_once(source, path, usable[i]);
}
