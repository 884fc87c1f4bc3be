// SPDX-License-Identifier: MIT
/* wavetap pause, resume and snapshot: one request to a running recorder. */
#include <limits.h>

#include "command.h"

#define WHICH                                                                                    \
	"PID is that of `wavetap record`; it can be left out if you run only one. The command\n" \
	"returns once the recorder has done it.\n"

static int ask(int argc, char **argv, enum wavetap_recorder_request request, const char *done)
{
	static const struct option options[] = { { NULL, 0, NULL, 0 } };
	char path[PATH_MAX];
	int32_t pid = 0;

	next_option(argc, argv, options, false);
	if (argc - optind > 1)
		usage_error("too many arguments");
	if (optind < argc)
		pid = (int32_t)parse_count("PID", argv[optind], 1, INT32_MAX);
	if (wavetap_recorder_control_remote(pid, request, path, sizeof(path)))
		return library_failure();
	say("%s %s", done, path);
	return STATUS_DONE;
}

static int run_pause(int argc, char **argv)
{
	return ask(argc, argv, WAVETAP_RECORDER_PAUSE, "paused the recording to");
}

static int run_resume(int argc, char **argv)
{
	return ask(argc, argv, WAVETAP_RECORDER_RESUME, "recording to");
}

static int run_snapshot(int argc, char **argv)
{
	return ask(argc, argv, WAVETAP_RECORDER_SNAPSHOT, "wrote a snapshot to");
}

const struct command pause_command = {
	.name = "pause",
	.summary = "pause a running recording",
	.help = "Usage: wavetap pause [PID]\n\n"
		"Stops a recording's device channels, and leaves its programs' events out.\n" WHICH
		"\nExample:\n  wavetap pause\n",
	.run = run_pause,
};

const struct command resume_command = {
	.name = "resume",
	.summary = "go on with a paused recording",
	.help = "Usage: wavetap resume [PID]\n\n"
		"Goes on with a recording that is paused, or was started with --paused.\n" WHICH
		"\nExample:\n  wavetap resume; sleep 10; wavetap pause\n",
	.run = run_resume,
};

const struct command snapshot_command = {
	.name = "snapshot",
	.summary = "save what a flight recording holds now",
	.help = "Usage: wavetap snapshot [PID]\n\n"
		"Makes `wavetap record --flight` write what it holds to a new file, and go on.\n" WHICH
		"\nExample:\n  wavetap snapshot\n",
	.run = run_snapshot,
};
