// SPDX-License-Identifier: MIT
#include <signal.h>

#include "command.h"

enum { OPTION_REPLAY = 256, OPTION_FAST };

#define SETTINGS_MAX 64

struct order {
	const char *device, *input;
	const char *settings[SETTINGS_MAX + 1];
	bool fast;
};

static int publish(const struct order *order, struct wavetap_replay **replay)
{
	const struct wavetap_serve_options devices = { sizeof(devices), order->device,
						       order->settings };
	const struct wavetap_replay_options input = {
		.size = sizeof(input),
		.device = order->device,
		.served = true,
		.fast = order->fast,
	};

	return order->input ? wavetap_replay_open(order->input, &input, replay) :
			      wavetap_serve(&devices);
}

static int serve(const struct order *order)
{
	struct wavetap_replay *replay = NULL;
	int status = STATUS_DONE, number;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	if (wavetap_init())
		return library_failure();
	if (publish(order, &replay)) {
		status = library_failure();
	} else {
		say("serving until stopped; 'wavetap list' shows the channels");
		sigwait(&signals, &number);
	}
	if (wavetap_shutdown())
		return library_failure();
	wavetap_replay_close(replay);
	return status;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "device", required_argument, NULL, 'd' },
		{ "set", required_argument, NULL, 's' },
		{ "replay", required_argument, NULL, OPTION_REPLAY },
		{ "fast", no_argument, NULL, OPTION_FAST },
		{ 0 },
	};
	struct order order = { 0 };
	size_t count = 0;

	for (int option; (option = next_option(argc, argv, options, false)) != -1;) {
		if (option == 'd')
			order.device = optarg;
		else if (option == OPTION_REPLAY)
			order.input = optarg;
		else if (option == OPTION_FAST)
			order.fast = true;
		else if (count < SETTINGS_MAX)
			order.settings[count++] = optarg;
		else
			usage_error("there are more than %d settings", SETTINGS_MAX);
	}
	if (optind < argc)
		usage_error("serve takes no arguments; an input goes after --replay");
	if (order.input ? count : order.fast)
		usage_error(order.input ? "a replay has no settings" : "--fast is for --replay");
	return serve(&order);
}

const struct command serve_command = {
	.name = "serve",
	.summary = "publish this machine's devices through the module",
	.help = "Usage: wavetap serve [-d DEVICE] [-s KEY=VALUE]...\n"
		"       wavetap serve --replay INPUT [-d DEVICE] [--fast]\n"
		"\n"
		"Publishes devices until SIGTERM or SIGINT, so that readers share their channels and\n"
		"need no privileges of their own. It takes root, and the module: see 'wavetap setup'.\n"
		"A device is left alone while nobody reads it.\n"
		"\n"
		"  -d, --device DEVICE  serve only this one\n"
		"  -s, --set KEY=VALUE  a setting of a device's provider\n"
		"      --replay INPUT   play a file's channels instead, whenever they are read\n"
		"      --fast           as fast as the readers take it, not at the file's pace\n"
		"\n"
		"Examples:\n"
		"  sudo wavetap serve\n"
		"  sudo wavetap serve --replay job.wavetap    # then, beside it: wavetap record -k replay\n",
	.run = run,
};
