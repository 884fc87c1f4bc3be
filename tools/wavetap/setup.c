// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "command.h"

static int run(int argc, char **argv)
{
	static const struct option options[] = { { 0 } };

	next_option(argc, argv, options, false);
	if (optind < argc)
		usage_error("setup takes no arguments");
	if (wavetap_load_modules())
		return library_failure();
	puts("The modules are loaded. 'wavetap list' shows their channels.");
	return STATUS_DONE;
}

const struct command setup_command = {
	.name = "setup",
	.summary = "load the kernel modules",
	.help = "Usage: wavetap setup\n"
		"\n"
		"Loads wavetap.ko and wavetap_host.ko, unless they are loaded, and waits for their\n"
		"nodes. They add the kinds fence and sched, and let processes share a channel.\n"
		"Tracing a program needs neither.\n"
		"\n"
		"Example:\n"
		"  sudo wavetap setup && sudo wavetap record -k fence -- glxgears\n",
	.run = run,
};
