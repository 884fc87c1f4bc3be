// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "reading.h"

#define ERRORS_SHOWN 100

static const char help[] =
	"Usage: wavetap printf [-u] [--json] [INPUT | -d DEVICE]\n"
	"\n"
	"Prints the text of device printf, on standard output and standard error as it\n"
	"was sent. INPUT is a trace or a hostcall packet file. Without one, it follows\n"
	"the live printf channels until they end, or until Ctrl-C.\n"
	"\n"
	"  -d, --device DEVICE  follow only this one\n"
	"  -u, --unfinished     show, on standard error, the messages that never ended or\n"
	"                       lie across a gap, as far as they came\n"
	"      --json           print one JSON object, with a message on each line\n"
	"\n"
	"The exit status is 3 if a message was unfinished, incomplete, lost or bad.\n"
	"A stock HIP process cannot be tapped: its runtime serves printf privately.\n"
	"\n"
	"Examples:\n"
	"  wavetap printf kernel.wavetap\n"
	"  wavetap printf --unfinished crash.pkts\n"
	"  wavetap printf | grep residual\n";

enum { OPTION_JSON = 256 };

struct view {
	bool shows_unfinished, is_json;
	uint64_t errors;
};

static int stop_fd;

static void notice(const struct wavetap_printout *printout, void *context)
{
	struct view *view = context;

	if (printout->state == WAVETAP_PRINTOUT_ERROR) {
		if (view->errors++ < ERRORS_SHOWN)
			say("%s: packet %" PRIu64 ", sender %" PRIu32 ": %s", printout->source,
			    printout->packet, printout->sender, printout->text);
	} else if (view->shows_unfinished) {
		say("%s: packet %" PRIu64 ", sender %" PRIu32 ": %s: \"%s\"", printout->source,
		    printout->packet, printout->sender,
		    printout->state == WAVETAP_PRINTOUT_UNFINISHED ? "unfinished" : "incomplete",
		    printout->text);
	}
}

static void say_count(uint64_t count, const char *noun, const char *rest, const char *advice)
{
	if (count)
		say("%" PRIu64 " %s%s%s%s", count, noun, count == 1 ? "" : "s", rest, advice);
}

/* Says what is missing from the text, and makes @status tell of it. */
static int sum_up(const struct view *view, const struct wavetap_printf_counts *counts, int status)
{
	const char *advice =
		view->shows_unfinished || view->is_json ? "" : "; --unfinished shows what came";

	say_count(counts->errors, "error", "",
		  counts->errors > ERRORS_SHOWN ? "; --json lists them all" : "");
	say_count(counts->lost, "packet", " lost", "");
	say_count(counts->incomplete, "message", " incomplete, with a part not seen", advice);
	/* The input is whole, so a file or a pipe gets what the device sent and no more. */
	if (view->shows_unfinished || isatty(STDERR_FILENO))
		say_count(counts->unfinished, "message", " unfinished, with no end sent", advice);
	if (status == STATUS_DONE &&
	    (counts->errors || counts->lost || counts->incomplete || counts->unfinished))
		return STATUS_DAMAGED;
	return status;
}

static int print_input(struct wavetap_printer *printer, const struct view *view, const char *path)
{
	struct wavetap_input *input = open_input(path, false);
	struct wavetap_printf_counts counts;
	int err;

	if (!input)
		return STATUS_FAILED;
	err = wavetap_printer_read(printer, input, &counts);
	if (!err && !counts.slots && !counts.lost)
		say("%s holds no device printf", path);
	return sum_up(view, &counts, finish_reading(input, err));
}

static void stop(int number)
{
	int saved_errno = errno;

	eventfd_write(stop_fd, 1);
	errno = saved_errno;
}

static int follow(struct wavetap_printer *printer, const struct view *view, const char *device)
{
	/* A second signal ends even a write to a pipe that nobody reads. */
	const struct sigaction action = { .sa_handler = stop,
					  .sa_flags = SA_RESETHAND | SA_RESTART };
	struct wavetap_printf_counts counts;
	int status = STATUS_DONE, err;

	stop_fd = eventfd(0, EFD_CLOEXEC);
	if (stop_fd < 0 || sigaction(SIGINT, &action, NULL) || sigaction(SIGTERM, &action, NULL)) {
		say("cannot wait for signals: %m");
		return STATUS_FAILED;
	}
	if (wavetap_init())
		return library_failure();
	err = wavetap_printer_follow(printer, device, stop_fd, &counts);
	if (err)
		status = library_failure();
	if (err == -ENOENT && !device)
		say("name a trace or a packet file to print that; a stock HIP process has no channel");
	if (wavetap_shutdown())
		status = library_failure();
	return sum_up(view, &counts, status);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "device", required_argument, NULL, 'd' },
		{ "unfinished", no_argument, NULL, 'u' },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ NULL },
	};
	struct view view = { 0 };
	struct wavetap_printer_options wanted = { .size = sizeof(wanted),
						  .notice = notice,
						  .context = &view };
	const char *device = NULL, *path = NULL;
	struct wavetap_printer *printer;
	int status;

	for (int option; (option = next_option(argc, argv, options, false)) != -1;) {
		if (option == 'd')
			device = optarg;
		else if (option == 'u')
			view.shows_unfinished = true;
		else
			wanted.json = view.is_json = true;
	}
	if (optind < argc)
		path = input_argument(argc, argv);
	if (path && device)
		usage_error("--device is for live channels, and does not go with '%s'", path);
	if (wavetap_printer_open(&wanted, &printer))
		return library_failure();
	status = path ? print_input(printer, &view, path) : follow(printer, &view, device);
	wavetap_printer_close(printer);
	clearerr(stdout); /* the printer has told of any failure */
	return status;
}

const struct command printf_command = { "printf", "print the text of device printf", help, run };
