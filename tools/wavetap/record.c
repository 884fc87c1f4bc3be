// SPDX-License-Identifier: MIT
/* wavetap record: keeps the recorder working until a signal or the command ends it. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "child.h"
#include "record-options.h"
#include "render.h"

/* How long a pipe may take nothing once a signal has asked for the end. */
#define LAST_WAIT_NS INT64_C(2000000000)

struct recording {
	struct record_request request;
	struct wavetap_catcher *catcher;
	struct wavetap_recorder *recorder; /* NULL once the trace is finished */
	bool has_failed;
	int signals;
	sigset_t old_mask;
	struct child child;
	bool saw_ctrl_c;

	/* What signals have asked for. They may be taken while the recorder waits for a pipe. */
	bool wants_snapshot, wants_save, wants_end;
	bool is_hurried;
};

/* Opening a FIFO waits for its reader, and Ctrl-C must end that. Gives a descriptor, or -1. */
static int wait_for_reader(const char *path)
{
	struct stat status;

	if (!path || stat(path, &status) || !S_ISFIFO(status.st_mode))
		return -1;
	return open(path, O_WRONLY | O_CLOEXEC);
}

/* Blocked, SIGPIPE and SIGXFSZ become errors of write(), which the recorder reports. */
static int catch_signals(struct recording *recording)
{
	static const int caught[] = { SIGCHLD, SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM };
	struct sigaction hangup;
	sigset_t set, blocked;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		sigaddset(&set, caught[i]);
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN) /* as under nohup */
		sigaddset(&set, SIGHUP);
	blocked = set;
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &blocked, &recording->old_mask);
	recording->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return recording->signals < 0 ? -1 : 0;
}

static void print_totals(const struct wavetap_recorder *recorder)
{
	struct wavetap_recorder_totals totals = wavetap_recorder_totals(recorder);
	struct json_object *result = json_object_new_object();

	if (result) {
		json_object_object_add(result, "path",
				       json_object_new_string(wavetap_recorder_path(recorder)));
		json_object_object_add(result, "records", json_object_new_uint64(totals.records));
		json_object_object_add(result, "lost", json_object_new_uint64(totals.lost));
		json_object_object_add(result, "bytes", json_object_new_uint64(totals.bytes));
	}
	render(result, true);
	json_object_put(result);
}

static void summarise(const struct recording *recording)
{
	const struct wavetap_recorder *recorder = recording->recorder;
	struct wavetap_recorder_totals totals = wavetap_recorder_totals(recorder);
	const char *path = wavetap_recorder_path(recorder), *note;

	for (size_t i = 0; (note = wavetap_recorder_note(recorder, i)); i++)
		say("%s", note);
	if (recording->has_failed)
		say("the recording has stopped; %s keeps what was written before", path);
	else if (recording->request.as_json)
		print_totals(recorder);
	else if (recording->request.options.flight_size)
		say("wrote the latest of %" PRIu64 " records to %s (%" PRIu64 " bytes)",
		    totals.records, path, totals.bytes);
	else
		say("wrote %" PRIu64 " records to %s (%" PRIu64 " bytes)", totals.records, path,
		    totals.bytes);
	if (totals.lost)
		say("%" PRIu64 " records were lost; `wavetap report` shows where", totals.lost);
}

/* @err is what wavetap_recorder_work() gave last. */
static void finish(struct recording *recording, int err)
{
	if (!recording->recorder)
		return;
	if (err < 0)
		library_failure();
	wavetap_catcher_close(recording->catcher);
	recording->catcher = NULL;
	if (wavetap_recorder_finish(recording->recorder) && err >= 0)
		err = -library_failure();
	recording->has_failed = err < 0;
	if (!recording->request.on_hang)
		summarise(recording);
	wavetap_recorder_close(recording->recorder);
	recording->recorder = NULL;
}

static void take_snapshot(const struct recording *recording)
{
	char path[PATH_MAX];
	int err;

	if (recording->catcher)
		err = wavetap_catcher_fire(recording->catcher);
	else
		err = wavetap_recorder_control(recording->recorder, WAVETAP_RECORDER_SNAPSHOT, path,
					       sizeof(path));
	if (err)
		library_failure();
	else if (!recording->catcher)
		say("wrote a snapshot to %s", path);
}

/* SIGKILL may follow before the command has ended. */
static void save(struct wavetap_recorder *recorder)
{
	char path[PATH_MAX];

	if (wavetap_recorder_control(recorder, WAVETAP_RECORDER_SAVE, path, sizeof(path)))
		library_failure();
}

static void take_signal(struct recording *recording, const struct signalfd_siginfo *info)
{
	int number = (int)info->ssi_signo;
	bool is_ending = number != SIGCHLD && number != SIGUSR1 && number != SIGUSR2;

	recording->saw_ctrl_c |= number == SIGINT && info->ssi_code == SI_KERNEL;
	recording->is_hurried |= is_ending;
	if (number == SIGCHLD) {
		recording->wants_end |= reap_child(&recording->child);
	} else if (number == SIGUSR1 && recording->recorder &&
		   (recording->catcher || recording->request.options.flight_size)) {
		recording->wants_snapshot = true;
	} else if (recording->child.pid) {
		pass_signal_on(&recording->child, info);
		recording->wants_save |= number == SIGTERM;
	} else {
		recording->wants_end |= is_ending;
	}
}

static void take_signals(struct recording *recording)
{
	struct signalfd_siginfo info;

	while (read(recording->signals, &info, sizeof(info)) == sizeof(info))
		take_signal(recording, &info);
}

/* A pipe that nobody empties must not keep signals from the command, nor outlast it after one. */
static bool keeps_waiting(int64_t waited_ns, void *context)
{
	struct recording *recording = context;

	take_signals(recording);
	return !recording->is_hurried || recording->child.pid || waited_ns < LAST_WAIT_NS;
}

static void obey_signals(struct recording *recording)
{
	if (recording->wants_snapshot && recording->recorder)
		take_snapshot(recording);
	recording->wants_snapshot = false;
	if (recording->wants_save && recording->recorder && !recording->wants_end)
		save(recording->recorder);
	recording->wants_save = false;
	if (recording->wants_end)
		finish(recording, 0);
}

static void wait_and_work(struct recording *recording)
{
	struct pollfd fds[] = {
		{ recording->signals, POLLIN, 0 },
		{ recording->recorder ? wavetap_recorder_fd(recording->recorder) : -1, POLLIN, 0 },
	};

	poll(fds, ARRAY_SIZE(fds), -1);
	if (fds[1].revents) {
		int result = wavetap_recorder_work(recording->recorder);

		if (!result && recording->catcher)
			result = wavetap_catcher_work(recording->catcher);
		if (result)
			finish(recording, result);
		if (result && recording->child.pid)
			say("%s runs on untraced", recording->request.options.command[0]);
	}
	if (fds[0].revents)
		take_signals(recording);
	obey_signals(recording);
}

static void announce(const struct recording *recording)
{
	if (recording->request.options.paused)
		say("paused; `wavetap resume %d` starts the recording", getpid());
	else if (!recording->request.options.command && !recording->request.on_hang)
		say("recording to %s; Ctrl-C ends it", wavetap_recorder_path(recording->recorder));
}

static int open_recorder(struct recording *recording)
{
	if (!recording->request.on_hang)
		return wavetap_recorder_open(&recording->request.options, &recording->recorder);
	return wavetap_catcher_open(&recording->request.catching, &recording->request.options,
				    &recording->catcher, &recording->recorder);
}

/* A shell leaves its loop or script on Ctrl-C only if the command died of it. */
static void die_of_ctrl_c(const struct recording *recording)
{
	fflush(stdout);
	raise(SIGINT);
	sigprocmask(SIG_SETMASK, &recording->old_mask, NULL);
}

static int run(int argc, char **argv)
{
	struct recording recording = { 0 };
	struct wavetap_recorder_options *options = &recording.request.options;
	int status = STATUS_DONE, fifo;

	options->size = sizeof(*options);
	options->keeps_waiting = keeps_waiting;
	options->context = &recording;
	parse_record_request(&recording.request, argc, argv);
	fifo = wait_for_reader(options->path);
	if (catch_signals(&recording)) {
		say("cannot catch signals: %m");
		return STATUS_FAILED;
	}
	if (open_recorder(&recording))
		return library_failure();
	if (fifo >= 0)
		close(fifo);
	announce(&recording);
	if (options->command)
		status = start_child(&recording.child, options->command,
				     wavetap_recorder_environment(recording.recorder),
				     &recording.old_mask);
	if (status) {
		wavetap_catcher_close(recording.catcher);
		wavetap_recorder_close(recording.recorder);
		return status;
	}
	while (recording.recorder || recording.child.pid)
		wait_and_work(&recording);
	if (recording.saw_ctrl_c && recording.child.signal == SIGINT)
		die_of_ctrl_c(&recording);
	return recording.child.status ?: recording.has_failed ? STATUS_FAILED : STATUS_DONE;
}

const struct command record_command = {
	.name = "record",
	.summary = "record a program, devices or both into a trace",
	.help = record_help,
	.run = run,
};
