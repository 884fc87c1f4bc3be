// SPDX-License-Identifier: MIT
/* wavetap top: a report on each period, on the screen or one after the other. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "command.h"
#include "render.h"
#include "screen.h"

#define NS_PER_S      1000000000
#define PERIOD_MIN_NS 10000000

static const char help[] =
	"Usage: wavetap top [OPTION]...\n"
	"\n"
	"Shows, for each period, the channels with their readers, rates and loss, the busiest\n"
	"kernels and jobs, what is in flight, and the waves' occupancy and hottest PCs. It is a\n"
	"reader itself, and picks up devices as they come. If the output is no terminal, the\n"
	"periods are printed one after the other.\n"
	"\n"
	"  -d, --device DEVICE  only this device\n"
	"  -p, --period TIME    between updates (default: 1s)\n"
	"  -n, --count N        print N periods, and exit\n"
	"      --json           print each period as a JSON object\n"
	"\n"
	"Examples:\n"
	"  wavetap top\n"
	"  wavetap top -n 1 --json | jq .in_flight\n";

enum { OPTION_JSON = 256 };

struct top {
	const char *device;
	int64_t period_ns;
	uint64_t remaining; /* periods; 0: no end */
	bool as_json, has_screen, is_over;
	struct wavetap_monitor *monitor;
};

static void parse(struct top *top, int argc, char **argv)
{
	static const struct option options[] = {
		{ "device", required_argument, NULL, 'd' },
		{ "period", required_argument, NULL, 'p' },
		{ "count", required_argument, NULL, 'n' },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ NULL },
	};

	for (int option; (option = next_option(argc, argv, options, false)) != -1;) {
		if (option == 'd')
			top->device = optarg;
		else if (option == 'p')
			top->period_ns = parse_duration("--period", optarg);
		else if (option == 'n')
			top->remaining = parse_count("--count", optarg, 1, INT64_MAX);
		else
			top->as_json = true;
	}
	if (top->period_ns < PERIOD_MIN_NS)
		usage_error("--period is 10ms at least");
	if (optind < argc)
		usage_error("top takes no arguments");
}

static void write_text(FILE *out, struct json_object *report)
{
	struct json_object *channels = json_object_get(json_object_object_get(report, "channels"));
	bool has_none = !json_object_array_length(channels);

	/* Last, since those of eight NPUs alone fill a screen. */
	json_object_object_del(report, "channels");
	if (json_object_object_add(report, "channels", channels))
		json_object_put(channels);
	render_text(out, report);
	if (has_none)
		fputs("No device has a channel yet. 'sudo wavetap setup' loads the modules.\n",
		      out);
}

static void show(struct top *top, struct json_object *report)
{
	char *text;
	size_t size;
	FILE *out;

	if (top->as_json) {
		render(report, true);
	} else if (!top->has_screen) {
		write_text(stdout, report);
		putchar('\n');
	} else if ((out = open_memstream(&text, &size))) {
		write_text(out, report);
		if (!fclose(out))
			screen_show(text);
	}
	top->is_over = fflush(stdout) || (top->remaining && !--top->remaining);
}

static int end_period(struct top *top)
{
	struct json_object *report;
	char *json;
	int err = wavetap_monitor_report(top->monitor, &json);

	if (err)
		return err;
	report = json_tokener_parse(json);
	if (report)
		show(top, report);
	json_object_put(report);
	free(json);
	return 0;
}

static int watch(struct top *top, int signals, int timer)
{
	enum { SIGNALS, TIMER, MONITOR, KEYS };
	struct pollfd fds[] = {
		[SIGNALS] = { signals, POLLIN },
		[TIMER] = { timer, POLLIN },
		[MONITOR] = { wavetap_monitor_fd(top->monitor), POLLIN },
		[KEYS] = { top->has_screen ? STDIN_FILENO : -1, POLLIN },
	};
	uint64_t periods;
	int err = 0;

	while (!err && !top->is_over) {
		/* A change of the terminal's size interrupts this, and then reads as a key. */
		poll(fds, ARRAY_SIZE(fds), -1);
		if (fds[SIGNALS].revents || fds[KEYS].revents & (POLLHUP | POLLERR) ||
		    (top->has_screen && !screen_handle_input()))
			break;
		if (fds[MONITOR].revents)
			err = wavetap_monitor_read(top->monitor);
		if (!err && fds[TIMER].revents && read(timer, &periods, sizeof(periods)) > 0)
			err = end_period(top);
	}
	return err;
}

/* Signals end the loop, so that the terminal is restored and embedded providers are stopped. */
static int open_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

static int run_monitor(struct top *top)
{
	const struct timespec period = { top->period_ns / NS_PER_S, top->period_ns % NS_PER_S };
	int signals = open_signals(), timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), err;

	if (signals < 0 ||
	    timerfd_settime(timer, 0, &(struct itimerspec){ period, period }, NULL)) {
		say("cannot set a timer: %m");
		return STATUS_FAILED;
	}
	top->has_screen = !top->as_json && !top->remaining && screen_open();
	err = top->has_screen ? end_period(top) : 0;
	err = err ?: watch(top, signals, timer);
	if (top->has_screen)
		screen_close();
	return err ? library_failure() : STATUS_DONE;
}

static int run(int argc, char **argv)
{
	struct top top = { .period_ns = NS_PER_S };
	int status;

	parse(&top, argc, argv);
	if (wavetap_init())
		return library_failure();
	status = wavetap_monitor_open(top.device, &top.monitor) ? library_failure() :
								  run_monitor(&top);
	wavetap_monitor_close(top.monitor);
	wavetap_shutdown();
	return status;
}

const struct command top_command = {
	.name = "top",
	.summary = "watch channels, kernels, fences and waves live",
	.help = help,
	.run = run,
};
