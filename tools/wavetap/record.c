// SPDX-License-Identifier: MIT
/* wavetap record: runs the command, passes signals on to it, and keeps the recorder working. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"
#include "render.h"

/* As a shell reports them. */
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND  127
#define STATUS_SIGNALLED  128

/* How long a pipe may take nothing once a signal has asked for the end. */
#define LAST_WAIT_NS INT64_C(2000000000)

static const char help[] =
	"Usage: wavetap record [OPTION]... [-- COMMAND [ARGUMENT]...]\n"
	"\n"
	"Records until COMMAND ends, or until Ctrl-C, and exits with COMMAND's status.\n"
	"Started by mpirun or srun, it writes a file for each rank into the folder PATH.\n"
	"\n"
	"  -o, --output PATH       the trace file, or a folder for it (default: a new name here)\n"
	"      --force             replace the file if it exists\n"
	"      --stage DIR         write to this local folder, and move the trace at the end\n"
	"  -k, --kinds KIND,...    what to record (default: the program's own events and every\n"
	"                          job timeline within reach, but not waves or sched)\n"
	"  -d, --device DEVICE     only this device's channels\n"
	"      --paused            record nothing until `wavetap resume`\n"
	"      --duration TIME     stop recording after this long unpaused; COMMAND runs on\n"
	"      --flight            keep only the latest records, in memory, and write them at the\n"
	"                          end, on SIGUSR1 or on `wavetap snapshot`\n"
	"      --flight-size SIZE  the same, with this much memory (default: 64M)\n"
	"      --ring-size SIZE    of each ring (default: 4M for a thread)\n"
	"      --wait TIME         how long a thread waits for a blocked recorder (default: 2s)\n"
	"      --rate HZ           of sampled channels\n"
	"      --monotonic         use CLOCK_MONOTONIC instead of the CPU's counter\n"
	"      --json              at the end, print the path and the totals\n"
	"\n"
	"The hang catcher is a flight recording that writes a file only when a GPU job stalls, or\n"
	"on SIGUSR1. Each has the history, the job, its process, the waves and the kernel log.\n"
	"      --on-hang           arm it; -d and --rate are then those of the waves\n"
	"      --hang-after TIME   without progress (default: a quarter of the driver's timeout)\n"
	"      --poll-waves        also fire when waves stop moving, for ROCm, which has no fences\n"
	"      --no-waves          never read the waves\n"
	"      --keep COUNT        of files; then an earlier one gives way (default: 10)\n"
	"\n"
	"Examples:\n"
	"  wavetap record -- mpirun -n 2 ./solver\n"
	"  srun wavetap record -o run --stage /tmp -- ./solver   # on many hosts\n"
	"  sudo wavetap record -k fence,sched --duration 10s -o frames.wavetap\n"
	"  sudo wavetap record --flight --on-hang -o /var/log/wavetap/ &\n"
	"  wavetap record --paused --duration 30s -- ./server    # later: wavetap resume\n";

enum {
	FORCE = 256,
	STAGE,
	PAUSED,
	DURATION,
	FLIGHT,
	FLIGHT_SIZE,
	RING_SIZE,
	WAIT,
	RATE,
	MONOTONIC,
	JSON,
	ON_HANG,
	HANG_AFTER,
	POLL_WAVES,
	NO_WAVES,
	KEEP,
};

static const struct option options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "kinds", required_argument, NULL, 'k' },
	{ "device", required_argument, NULL, 'd' },
	{ "force", no_argument, NULL, FORCE },
	{ "stage", required_argument, NULL, STAGE },
	{ "paused", no_argument, NULL, PAUSED },
	{ "duration", required_argument, NULL, DURATION },
	{ "flight", no_argument, NULL, FLIGHT },
	{ "flight-size", required_argument, NULL, FLIGHT_SIZE },
	{ "ring-size", required_argument, NULL, RING_SIZE },
	{ "wait", required_argument, NULL, WAIT },
	{ "rate", required_argument, NULL, RATE },
	{ "monotonic", no_argument, NULL, MONOTONIC },
	{ "json", no_argument, NULL, JSON },
	{ "on-hang", no_argument, NULL, ON_HANG },
	{ "hang-after", required_argument, NULL, HANG_AFTER },
	{ "poll-waves", no_argument, NULL, POLL_WAVES },
	{ "no-waves", no_argument, NULL, NO_WAVES },
	{ "keep", required_argument, NULL, KEEP },
	{ NULL, 0, NULL, 0 },
};

struct recording {
	struct wavetap_recorder_options options;
	char kinds[1024];
	bool as_json, on_hang;
	struct wavetap_catcher_options catching;

	struct wavetap_catcher *catcher;
	struct wavetap_recorder *recorder; /* NULL once the trace is finished */
	bool has_failed;
	int signals;
	sigset_t old_mask;
	pid_t child; /* 0 if there is none, or no longer */
	int child_status;
	bool saw_ctrl_c, child_died_of_it;

	/* What signals have asked for. They may be taken while the recorder waits for a pipe. */
	bool wants_snapshot, wants_save, wants_end;
	bool is_hurried;
};

static void add_kinds(struct recording *recording, const char *kinds)
{
	size_t used = strlen(recording->kinds), room = sizeof(recording->kinds) - used;

	if (!kinds[strspn(kinds, ",")])
		usage_error("-k needs a kind, such as app, mpi, fence or sched");
	if ((size_t)snprintf(recording->kinds + used, room, "%s%s", used ? "," : "", kinds) >= room)
		usage_error("the list of kinds is too long");
	recording->options.kinds = recording->kinds;
}

static const char *parse_path(const char *text)
{
	if (!text[0] || !strcmp(text, "-"))
		usage_error(
			"-o takes a file, a folder or a FIFO; standard output is the command's");
	return text;
}

static int64_t parse_positive_duration(const char *option, const char *text)
{
	int64_t ns = parse_duration(option, text);

	if (!ns)
		usage_error("%s must be more than 0", option);
	return ns;
}

static uint32_t parse_milliseconds(const char *option, const char *text)
{
	int64_t ms = (parse_positive_duration(option, text) + 999999) / 1000000;

	return ms < UINT32_MAX ? (uint32_t)ms : UINT32_MAX;
}

static void tell(const char *news, void *context)
{
	say("%s", news);
}

static void parse_catcher_option(struct recording *recording, int option)
{
	struct wavetap_catcher_options *catching = &recording->catching;

	catching->size = sizeof(*catching);
	catching->tell = tell;
	recording->on_hang |= option == ON_HANG;
	catching->poll_waves |= option == POLL_WAVES;
	catching->no_waves |= option == NO_WAVES;
	if (option == HANG_AFTER)
		catching->threshold_ns = parse_positive_duration("--hang-after", optarg);
	if (option == KEEP)
		catching->keep = (uint32_t)parse_count("--keep", optarg, 1, 1000000);
}

static void check_catcher_options(const struct recording *recording)
{
	if (recording->catching.size && !recording->on_hang)
		usage_error("--hang-after, --poll-waves, --no-waves and --keep go with --on-hang");
	if (recording->catching.poll_waves && recording->catching.no_waves)
		usage_error("--poll-waves and --no-waves exclude each other");
	if (recording->on_hang && (recording->options.paused || recording->as_json))
		usage_error("--on-hang goes with neither --paused nor --json");
}

static void parse(struct recording *recording, int argc, char **argv)
{
	struct wavetap_recorder_options *wanted = &recording->options;

	for (int option; (option = next_option(argc, argv, options, true)) != -1;) {
		switch (option) {
		case 'o':
			wanted->path = parse_path(optarg);
			break;
		case 'k':
			add_kinds(recording, optarg);
			break;
		case 'd':
			wanted->device = optarg;
			break;
		case FORCE:
			wanted->force = true;
			break;
		case STAGE:
			wanted->stage = optarg;
			break;
		case PAUSED:
			wanted->paused = true;
			break;
		case DURATION:
			wanted->duration_ns = parse_positive_duration("--duration", optarg);
			break;
		case FLIGHT:
			wanted->flight_size = wanted->flight_size ?: WAVETAP_FLIGHT_SIZE_DEFAULT;
			break;
		case FLIGHT_SIZE:
			wanted->flight_size =
				parse_size("--flight-size", optarg, 64 << 10, UINT64_C(1) << 40);
			break;
		case RING_SIZE:
			wanted->ring_size =
				(uint32_t)parse_size("--ring-size", optarg, 16 << 10, 1 << 30);
			break;
		case WAIT:
			wanted->wait_ms = parse_milliseconds("--wait", optarg);
			break;
		case RATE:
			wanted->rate_hz = (uint32_t)parse_count("--rate", optarg, 1, 1000000);
			break;
		case MONOTONIC:
			wanted->monotonic = true;
			break;
		case JSON:
			recording->as_json = true;
			break;
		default:
			parse_catcher_option(recording, option);
		}
	}
	check_catcher_options(recording);
	if (optind < argc)
		wanted->command = (const char *const *)argv + optind;
}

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

static int spawn(struct recording *recording, char *const *command)
{
	posix_spawnattr_t attributes;
	int err;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &recording->old_mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	err = posix_spawnp(&recording->child, command[0], NULL, &attributes, command,
			   wavetap_recorder_environment(recording->recorder));
	posix_spawnattr_destroy(&attributes);
	return err;
}

/* A script with no "#!" line, which a shell or env would run as well. */
static int spawn_through_shell(struct recording *recording, char *const *command)
{
	static const char *const shell[] = { "/bin/sh", "-c", "exec \"$0\" \"$@\"" };
	size_t count = 0;
	char **words;
	int err;

	while (command[count])
		count++;
	words = calloc(ARRAY_SIZE(shell) + count + 1, sizeof(*words));
	if (!words)
		return ENOMEM;
	memcpy(mempcpy(words, shell, sizeof(shell)), command, count * sizeof(*words));
	err = spawn(recording, words);
	free(words);
	return err;
}

static int start_command(struct recording *recording)
{
	char *const *command = (char *const *)recording->options.command;
	int err = spawn(recording, command);

	if (err == ENOEXEC)
		err = spawn_through_shell(recording, command);
	if (!err)
		return STATUS_DONE;
	say("cannot run %s: %s", command[0], strerror(err));
	return err == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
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
	else if (recording->as_json)
		print_totals(recorder);
	else if (recording->options.flight_size)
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
	if (!recording->on_hang)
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

/* A terminal has sent its keys' signals to the whole foreground group already. */
static bool has_reached_child(const struct recording *recording,
			      const struct signalfd_siginfo *info)
{
	return info->ssi_code == SI_KERNEL && getpgid(recording->child) == getpgrp() &&
	       (info->ssi_signo == SIGINT || info->ssi_signo == SIGQUIT);
}

static void reap_child(struct recording *recording)
{
	int status;

	if (!recording->child || waitpid(recording->child, &status, WNOHANG) <= 0)
		return;
	recording->child = 0;
	recording->child_died_of_it = recording->saw_ctrl_c && WIFSIGNALED(status) &&
				      WTERMSIG(status) == SIGINT;
	recording->child_status = WIFEXITED(status) ? WEXITSTATUS(status) :
						      STATUS_SIGNALLED + WTERMSIG(status);
	recording->wants_end = true;
}

static void take_signal(struct recording *recording, const struct signalfd_siginfo *info)
{
	int number = (int)info->ssi_signo;
	bool is_ending = number != SIGCHLD && number != SIGUSR1 && number != SIGUSR2;

	recording->saw_ctrl_c |= number == SIGINT && info->ssi_code == SI_KERNEL;
	recording->is_hurried |= is_ending;
	if (number == SIGCHLD) {
		reap_child(recording);
	} else if (number == SIGUSR1 && recording->recorder &&
		   (recording->catcher || recording->options.flight_size)) {
		recording->wants_snapshot = true;
	} else if (recording->child) {
		if (!has_reached_child(recording, info))
			kill(recording->child, number);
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
	return !recording->is_hurried || recording->child || waited_ns < LAST_WAIT_NS;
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
		if (result && recording->child)
			say("%s runs on untraced", recording->options.command[0]);
	}
	if (fds[0].revents)
		take_signals(recording);
	obey_signals(recording);
}

static void announce(const struct recording *recording)
{
	if (recording->options.paused)
		say("paused; `wavetap resume %d` starts the recording", getpid());
	else if (!recording->options.command && !recording->on_hang)
		say("recording to %s; Ctrl-C ends it", wavetap_recorder_path(recording->recorder));
}

static int open_recorder(struct recording *recording)
{
	if (!recording->on_hang)
		return wavetap_recorder_open(&recording->options, &recording->recorder);
	return wavetap_catcher_open(&recording->catching, &recording->options, &recording->catcher,
				    &recording->recorder);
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
	struct recording recording = { .options = { .size = sizeof(recording.options),
						    .keeps_waiting = keeps_waiting,
						    .context = &recording } };
	int status = STATUS_DONE, fifo;

	parse(&recording, argc, argv);
	fifo = wait_for_reader(recording.options.path);
	if (catch_signals(&recording)) {
		say("cannot catch signals: %m");
		return STATUS_FAILED;
	}
	if (open_recorder(&recording))
		return library_failure();
	if (fifo >= 0)
		close(fifo);
	announce(&recording);
	if (recording.options.command)
		status = start_command(&recording);
	if (status) {
		wavetap_catcher_close(recording.catcher);
		wavetap_recorder_close(recording.recorder);
		return status;
	}
	while (recording.recorder || recording.child)
		wait_and_work(&recording);
	if (recording.child_died_of_it)
		die_of_ctrl_c(&recording);
	return recording.child_status ?: recording.has_failed ? STATUS_FAILED : STATUS_DONE;
}

const struct command record_command = {
	.name = "record",
	.summary = "record a program, devices or both into a trace",
	.help = help,
	.run = run,
};
