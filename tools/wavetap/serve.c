// SPDX-License-Identifier: MIT
#include <signal.h>
#include <stdlib.h>

#include "command.h"

static int serve(const struct wavetap_serve_options *options)
{
	int status = STATUS_DONE, number;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	if (wavetap_init())
		return library_failure();
	if (wavetap_serve(options)) {
		status = library_failure();
	} else {
		say("serving until stopped; 'wavetap list' shows the channels");
		sigwait(&signals, &number);
	}
	return wavetap_shutdown() ? library_failure() : status;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "device", required_argument, NULL, 'd' },
		{ "set", required_argument, NULL, 's' },
		{ 0 },
	};
	struct wavetap_serve_options wanted = { .size = sizeof(wanted) };
	const char *settings[64] = { 0 };
	size_t count = 0;

	for (int option; (option = next_option(argc, argv, options, false)) != -1;) {
		if (option == 'd')
			wanted.device = optarg;
		else if (count + 1 < ARRAY_SIZE(settings))
			settings[count++] = optarg;
		else
			usage_error("there are more than %zu settings", count);
	}
	if (optind < argc)
		usage_error("serve takes no arguments");
	wanted.settings = settings;
	return serve(&wanted);
}

const struct command serve_command = {
	.name = "serve",
	.summary = "publish this machine's devices through the module",
	.help = "Usage: wavetap serve [-d DEVICE] [-s KEY=VALUE]...\n"
		"\n"
		"Publishes devices until SIGTERM or SIGINT, so that readers share their channels and\n"
		"need no privileges of their own. It takes root, and the module: see 'wavetap setup'.\n"
		"A device is left alone while nobody reads it.\n"
		"\n"
		"  -d, --device DEVICE  serve only this one\n"
		"  -s, --set KEY=VALUE  a setting of a device's provider\n"
		"\n"
		"Example:\n"
		"  sudo wavetap serve\n",
	.run = run,
};
