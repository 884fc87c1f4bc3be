// SPDX-License-Identifier: MIT
/* The recorder: one loop that moves programs' and devices' records to the writer. */
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "record/private.h"
#include "util/clock.h"
#include "util/error.h"

#define RING_SIZE_DEFAULT (4u << 20)
#define WAIT_MS_DEFAULT	  2000
#define FOREVER_NS	  (INT64_MAX / 2)

/* A record is in the file within two ticks and this age, unless the recorder is starved. */
#define TICK_NS	    (100 * NS_PER_MS)
#define SYNC_AGE_NS (400 * NS_PER_MS)

#define EVENTS_MAX 16
/* Enough to empty the socket's backlog, and few enough that a flood cannot hold the recorder. */
#define SERVINGS_MAX 64

struct wavetap_recorder {
	struct wt_trace *writer;
	struct wt_session session;
	struct wt_listener listener;
	struct wt_programs programs;
	struct wt_devices devices;
	struct wt_environment environment;
	struct wt_job job;
	const char *const *command;
	int epoll, timer;

	bool is_initialised, has_program, has_worked, has_finished;
	bool is_paused, has_run;
	bool needs_drain, has_unheard_program;
	int64_t next_tick;
	int64_t remaining_ns; /* of the duration, when the recording last resumed */
	int64_t resumed_at;
};

static int64_t deadline(const struct wavetap_recorder *recorder)
{
	return recorder->is_paused ? INT64_MAX : recorder->resumed_at + recorder->remaining_ns;
}

static int set_timer(const struct wavetap_recorder *recorder)
{
	int64_t at = recorder->needs_drain ? 1 : MIN(recorder->next_tick, deadline(recorder));
	const struct itimerspec time = { .it_value = { at / NS_PER_S, at % NS_PER_S } };

	if (timerfd_settime(recorder->timer, TFD_TIMER_ABSTIME, &time, NULL))
		return wt_fail_errno("cannot set the recorder's timer");
	return 0;
}

static int pause_recording(struct wavetap_recorder *recorder)
{
	struct wt_instant now = wt_trace_now(recorder->writer);

	if (recorder->is_paused)
		return 0;
	recorder->remaining_ns -= wt_monotonic_ns() - recorder->resumed_at;
	recorder->is_paused = true;
	wt_programs_drain(&recorder->programs);
	wt_devices_stop(&recorder->devices);
	wt_trace_set_paused(recorder->writer, true, now);
	return 0;
}

static int resume_recording(struct wavetap_recorder *recorder)
{
	struct wt_instant now = wt_trace_now(recorder->writer);

	if (recorder->is_paused) {
		wt_programs_drain(&recorder->programs);
		wt_trace_set_paused(recorder->writer, false, now);
		recorder->resumed_at = wt_monotonic_ns();
		recorder->is_paused = false;
		recorder->has_run = true;
	}
	return wt_devices_start(&recorder->devices);
}

void wt_recorder_flush(struct wavetap_recorder *recorder)
{
	wt_devices_flush(&recorder->devices);
	wt_programs_drain(&recorder->programs);
}

static int take_snapshot(struct wavetap_recorder *recorder, char *answer, size_t size)
{
	struct wt_instant now = wt_trace_now(recorder->writer);
	char *path;
	int err;

	wt_recorder_flush(recorder);
	err = wt_trace_snapshot(recorder->writer, now, &path);
	if (err)
		return err;
	snprintf(answer, size, "%s", path);
	free(path);
	return 0;
}

static int save(struct wavetap_recorder *recorder)
{
	wt_programs_drain(&recorder->programs);
	return wt_trace_deliver(recorder->writer);
}

static int obey(struct wavetap_recorder *recorder, uint32_t request, char *answer, size_t size)
{
	snprintf(answer, size, "%s", wt_trace_path(recorder->writer));
	if (recorder->has_finished)
		return wt_fail(-EINVAL, "the recording has ended");
	if (request == WAVETAP_RECORDER_PAUSE)
		return pause_recording(recorder);
	if (request == WAVETAP_RECORDER_RESUME)
		return resume_recording(recorder);
	if (request == WAVETAP_RECORDER_SNAPSHOT)
		return take_snapshot(recorder, answer, size);
	if (request == WAVETAP_RECORDER_SAVE)
		return save(recorder);
	return wt_fail(-EINVAL, "the recorder does not know request %u", request);
}

static void answer_request(struct wavetap_recorder *recorder, const struct wt_arrival *arrival)
{
	struct wt_answer answer = { 0 };

	if (arrival->sender.uid && arrival->sender.uid != recorder->session.uid)
		answer.result = wt_fail(-EPERM, "that recorder belongs to another user");
	else
		answer.result =
			obey(recorder, arrival->message.index, answer.text, sizeof(answer.text));
	if (answer.result)
		snprintf(answer.text, sizeof(answer.text), "%s", wavetap_error());
	send(arrival->connection, &answer, sizeof(answer), MSG_NOSIGNAL);
}

static void note_failure(struct wavetap_recorder *recorder, const struct wt_arrival *arrival)
{
	recorder->has_unheard_program = true;
	wt_trace_note(recorder->writer,
		      "process %d could not share memory with the recorder, so events may be "
		      "missing; check its limits: %s",
		      arrival->sender.pid, strerror((int)arrival->message.index));
}

static void handle_message(void *context, const struct wt_arrival *arrival)
{
	struct wavetap_recorder *recorder = context;
	bool has_token = arrival->message.token == recorder->session.token;
	uint32_t kind = arrival->message.kind;

	if (kind == WT_MESSAGE_REQUEST)
		answer_request(recorder, arrival);
	else if (has_token && kind == WT_MESSAGE_WAKE)
		recorder->needs_drain = true;
	else if (has_token && kind == WT_MESSAGE_FAILURE)
		note_failure(recorder, arrival);
	else if (has_token)
		wt_programs_accept(&recorder->programs, arrival);
}

/* True if the socket has been emptied. */
static bool serve_all(struct wavetap_recorder *recorder)
{
	for (int i = 0; i < SERVINGS_MAX; i++)
		if (!wt_listener_serve(&recorder->listener, handle_message, recorder))
			return true;
	return false;
}

int wavetap_recorder_control(struct wavetap_recorder *recorder,
			     enum wavetap_recorder_request request, char *answer, size_t size)
{
	serve_all(recorder);
	return obey(recorder, request, answer, size) ?: set_timer(recorder);
}

static void tick(struct wavetap_recorder *recorder)
{
	recorder->next_tick = wt_monotonic_ns() + TICK_NS;
	wt_programs_mark_ended(&recorder->programs);
	if (serve_all(recorder))
		wt_programs_reap(&recorder->programs, false);
	recorder->needs_drain = wt_programs_drain(&recorder->programs);
	wt_trace_sync(recorder->writer, SYNC_AGE_NS);
}

static bool is_over(const struct wavetap_recorder *recorder)
{
	return wt_monotonic_ns() >= deadline(recorder) ||
	       (!recorder->has_program && recorder->devices.are_gone);
}

int wavetap_recorder_work(struct wavetap_recorder *recorder)
{
	struct epoll_event events[EVENTS_MAX];
	bool has_messages = false;
	int count, err = 0;

	if (recorder->has_finished)
		return 1;
	recorder->has_worked = true;
	count = epoll_wait(recorder->epoll, events, EVENTS_MAX, 0);
	for (int i = 0; !err && i < count; i++) {
		has_messages |= events[i].data.fd == recorder->listener.fd;
		if (events[i].data.fd == wavetap_reader_fd(recorder->devices.reader))
			err = wt_devices_read(&recorder->devices);
	}
	if (has_messages)
		wt_listener_serve(&recorder->listener, handle_message, recorder);
	if (wt_monotonic_ns() >= recorder->next_tick)
		tick(recorder);
	else if (recorder->needs_drain)
		recorder->needs_drain = wt_programs_drain(&recorder->programs);
	return err ?: wt_trace_status(recorder->writer) ?: set_timer(recorder) ?: is_over(recorder);
}

static const char *why_empty(const struct wavetap_recorder *recorder)
{
	if (!recorder->has_run)
		return "it was paused from start to end; `wavetap resume` starts it";
	if (wt_trace_totals(recorder->writer).skipped)
		return "every record came while it was paused";
	if (!recorder->has_program && recorder->job.leaves_devices)
		return "another recorder of the job has this host's devices";
	if (!recorder->has_program)
		return "the channels were started, and gave nothing";
	if (wt_monotonic_ns() >= deadline(recorder))
		return "the program made no event before --duration was over";
	return "the program made no event of the kinds asked for; it must call libwavetap-emit, "
	       "or be linked dynamically with a runtime that wavetap knows, such as MPI";
}

static void explain_emptiness(const struct wavetap_recorder *recorder)
{
	struct wt_trace_totals totals = wt_trace_totals(recorder->writer);

	if (totals.records || totals.lost || recorder->has_unheard_program)
		return;
	wt_trace_note(recorder->writer, "the trace is empty: %s", why_empty(recorder));
	if (!recorder->has_run || !recorder->has_program || !recorder->devices.kinds.count)
		return;
	wt_trace_note(
		recorder->writer, "%s",
		recorder->devices.channels_seen ?
			"the device channels were started, and gave nothing" :
			"no device channel was within reach; `wavetap setup` loads the modules");
}

int wavetap_recorder_finish(struct wavetap_recorder *recorder)
{
	if (recorder->has_finished)
		return wt_trace_status(recorder->writer);
	recorder->has_finished = true;
	/* Refuses new messages, which tells programs to run on untraced, and keeps the old ones. */
	shutdown(recorder->listener.fd, SHUT_RD);
	serve_all(recorder);
	wt_listener_close(&recorder->listener);
	/* All is drained before any stream ends, or in flight mode one could push another out. */
	wt_programs_drain(&recorder->programs);
	wt_devices_stop(&recorder->devices);
	wt_programs_reap(&recorder->programs, true);
	explain_emptiness(recorder);
	if (recorder->command && !recorder->job.folder)
		wt_census_tell(&recorder->programs.census, recorder->writer, recorder->command);
	if (recorder->has_run)
		wt_devices_tell_of_silence(&recorder->devices);
	wt_devices_close(&recorder->devices);
	return wt_trace_finish(recorder->writer);
}

static int open_session(struct wavetap_recorder *recorder,
			const struct wavetap_recorder_options *options)
{
	bool has_counter = !options->monotonic && wt_counter_is_clocksource();
	struct wt_session *session = &recorder->session;
	uint64_t random[2];
	int err;

	if (getrandom(random, sizeof(random), 0) != sizeof(random))
		return wt_fail_errno("cannot get random numbers");
	*session = (struct wt_session){
		.version = WT_PROTOCOL_VERSION,
		.pid = (uint64_t)getpid(),
		.nonce = random[0],
		.token = random[1],
		.uid = geteuid(),
		.clock = has_counter ? WAVETAP_CLOCK_COUNTER : WAVETAP_CLOCK_MONOTONIC,
		.ring_size = options->ring_size ?: RING_SIZE_DEFAULT,
		.wait_ms = options->wait_ms ?: WAIT_MS_DEFAULT,
	};
	err = wt_listener_open(&recorder->listener, session, recorder->epoll);
	if (err)
		return err;
	return wt_environment_make(&recorder->environment, session, options->kinds,
				   recorder->job.folder);
}

static int watch(const struct wavetap_recorder *recorder, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	if (epoll_ctl(recorder->epoll, EPOLL_CTL_ADD, fd, &event))
		return wt_fail_errno("cannot set up the recorder's loop");
	return 0;
}

static int open_loop(struct wavetap_recorder *recorder)
{
	recorder->epoll = epoll_create1(EPOLL_CLOEXEC);
	recorder->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	return watch(recorder, recorder->timer);
}

/* Even a paused recording starts its channels once, so that what cannot work fails now. */
static int open_devices(struct wavetap_recorder *recorder,
			const struct wavetap_recorder_options *options)
{
	struct wt_devices *devices = &recorder->devices;
	int err;

	devices->writer = recorder->programs.writer = recorder->writer;
	devices->are_elsewhere = recorder->job.leaves_devices;
	wt_trace_set_paused(recorder->writer, options->paused, WT_AT_LAST_RECORD);
	err = wavetap_init();
	recorder->is_initialised = !err;
	err = err ?: wt_devices_open(devices, options);
	if (err)
		return err;
	if (!recorder->has_program && !devices->channels_seen && !devices->watcher.see &&
	    !devices->are_elsewhere)
		return wt_fail(-ENOENT,
			       "there is nothing to record: no -- COMMAND was given, and no "
			       "device channel is within reach; `wavetap setup` loads the modules");
	if (options->paused)
		wt_devices_stop(devices);
	return watch(recorder, wavetap_reader_fd(devices->reader));
}

static int start(struct wavetap_recorder *recorder, const struct wavetap_recorder_options *options)
{
	const struct wt_trace_options writing = {
		.path = recorder->job.folder ?: options->path,
		.name = recorder->job.folder ? recorder->job.name : NULL,
		.stage = options->stage,
		.replace = options->force,
		.flight_size = options->flight_size,
		.command = options->command,
		.patience = { options->keeps_waiting, options->context },
	};
	int err;

	recorder->has_program = options->command;
	/* Only for the census of ranks, which sees none unless their calls are recorded. */
	if (!options->kinds || wt_lists_meet(options->kinds, "mpi"))
		recorder->command = options->command;
	recorder->is_paused = options->paused;
	recorder->has_run = !options->paused;
	recorder->remaining_ns = MIN(options->duration_ns ?: FOREVER_NS, FOREVER_NS);
	err = open_loop(recorder);
	err = err ?: open_session(recorder, options);
	err = err ?: wt_trace_open(&writing, &recorder->writer);
	err = err ?: open_devices(recorder, options);
	recorder->resumed_at = wt_monotonic_ns();
	recorder->next_tick = recorder->resumed_at + TICK_NS;
	return err ?: set_timer(recorder);
}

int wt_recorder_open(const struct wavetap_recorder_options *options, struct wt_watcher watcher,
		     struct wavetap_recorder **result)
{
	struct wavetap_recorder_options ours;
	struct wavetap_recorder *recorder;
	int err = wt_copy_options(&ours, sizeof(ours), options);

	if (err)
		return err;
	if (ours.duration_ns < 0)
		return wt_fail(-EINVAL, "the duration is negative");
	recorder = calloc(1, sizeof(*recorder));
	if (!recorder)
		return wt_no_memory();
	recorder->listener.fd = recorder->job.claim = recorder->timer = recorder->epoll = -1;
	recorder->devices.watcher = watcher;
	/* A watcher keeps files of its own, wherever it was started. */
	err = watcher.see ? 0 : wt_job_join(&recorder->job, &ours);
	err = err ?: start(recorder, &ours);
	if (err)
		wavetap_recorder_close(recorder);
	else
		*result = recorder;
	return err;
}

int wavetap_recorder_open(const struct wavetap_recorder_options *options,
			  struct wavetap_recorder **result)
{
	return wt_recorder_open(options, (struct wt_watcher){ 0 }, result);
}

void wt_recorder_stop_watching(struct wavetap_recorder *recorder)
{
	recorder->devices.watcher.see = NULL;
}

struct wt_trace *wt_recorder_writer(const struct wavetap_recorder *recorder)
{
	return recorder->writer;
}

void wavetap_recorder_close(struct wavetap_recorder *recorder)
{
	if (!recorder)
		return;
	if (recorder->has_worked)
		wavetap_recorder_finish(recorder);
	if (recorder->writer && !recorder->has_finished) {
		wt_programs_reap(&recorder->programs, true);
		wt_devices_close(&recorder->devices);
		wt_trace_discard(recorder->writer);
	}
	wt_trace_free(recorder->writer);
	wt_listener_close(&recorder->listener);
	wt_environment_free(&recorder->environment);
	wt_array_free(&recorder->programs.census.is_seen);
	wt_job_leave(&recorder->job);
	close(recorder->timer);
	close(recorder->epoll);
	if (recorder->is_initialised)
		wavetap_shutdown();
	free(recorder);
}

char *const *wavetap_recorder_environment(const struct wavetap_recorder *recorder)
{
	return recorder->environment.items;
}

int wavetap_recorder_fd(const struct wavetap_recorder *recorder)
{
	return recorder->epoll;
}

const char *wavetap_recorder_path(const struct wavetap_recorder *recorder)
{
	return wt_trace_path(recorder->writer);
}

struct wavetap_recorder_totals wavetap_recorder_totals(const struct wavetap_recorder *recorder)
{
	struct wt_trace_totals totals = wt_trace_totals(recorder->writer);

	return (struct wavetap_recorder_totals){ totals.records, totals.lost, totals.bytes };
}

const char *wavetap_recorder_note(const struct wavetap_recorder *recorder, size_t index)
{
	return wt_trace_get_note(recorder->writer, index);
}
