// SPDX-License-Identifier: MIT
/*
 * The catcher's round: armed, watching a stall, lingering after it, and armed again.
 *
 * It has no thread and no timer, since the recorder calls for work every tenth
 * of a second. Fences and waves reach it as they pass on to the trace.
 */
#include <stdarg.h>
#include <stdio.h>

#include <wavetap/hang.h>

#include "amdgpu/check.h"
#include "amdgpu/survey.h"
#include "hang/evidence.h"
#include "hang/files.h"
#include "hang/jobs.h"
#include "hang/outcome.h"
#include "record/private.h"
#include "util/error.h"

#define KEEP_DEFAULT 10
#define RATE_HZ	     5
#define POLL_RATE_HZ 2
#define KIND_FENCE   "fence"

/* Queues without fences have no timeout to take a quarter of. */
#define WAVES_THRESHOLD_NS (5 * NS_PER_S)

/* How long a stall is watched, from its start or from the firing. */
#define PAST_TIMEOUT_NS	   (5 * NS_PER_S)
#define UNKNOWN_TIMEOUT_NS (60 * NS_PER_S)
#define RESET_NS	   (30 * NS_PER_S)
#define WAVES_WATCH_NS	   (5 * NS_PER_S)
#define REQUEST_WATCH_NS   NS_PER_S
/* The last lines of the log, and the devcoredump, come just after a job's end. */
#define LINGER_NS	(500 * NS_PER_MS)
#define PARTIAL_WAIT_NS NS_PER_S

enum phase { ARMED, WATCHING, LINGERING };

struct wavetap_catcher {
	struct wavetap_catcher_options options;
	struct wavetap_recorder *recorder;
	struct wt_trace *writer;
	struct wt_jobs jobs;
	struct wt_evidence evidence;
	struct wt_hang_files files;
	bool has_fences;

	struct wavetap_recorder_options wave_options;
	char *device;
	struct wt_devices waves; /* has a reader while the waves are sampled */
	struct wt_surveys surveys;
	bool has_fired_on_waves; /* and they have not moved since */

	enum phase phase;
	struct wt_incident incident;
	int64_t stalled_since, deadline, partial_due;
};

static WT_PRINTF(2, 3) void tell(const struct wavetap_catcher *catcher, const char *format, ...)
{
	char news[PATH_MAX + WT_SENTENCE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(news, sizeof(news), format, args);
	va_end(args);
	if (catcher->options.tell)
		catcher->options.tell(news, catcher->options.context);
}

static int64_t now(const struct wavetap_catcher *catcher)
{
	return wt_trace_now(catcher->writer).monotonic;
}

static int watch_fences(const struct wavetap_batch *batch, void *context)
{
	const struct wavetap_channel_info *channel = &batch->subscription->channel;
	struct wavetap_catcher *catcher = context;

	if (!wt_list_has(channel->desc.kinds, KIND_FENCE, strlen(KIND_FENCE)) ||
	    strcmp(channel->device, "host") != 0)
		return 0;
	catcher->has_fences = true;
	return wt_jobs_consume(&catcher->jobs, batch);
}

static int watch_waves(const struct wavetap_batch *batch, void *context)
{
	const char *device = batch->subscription->channel.device;
	struct wavetap_catcher *catcher = context;
	struct wt_survey *survey = NULL;

	wt_array_for_each(known, &catcher->surveys)
		if (!strcmp((*known)->device, device))
			survey = *known;
	survey = survey ?: wt_surveys_add(&catcher->surveys, NULL, device);
	if (!survey)
		return wt_no_memory();
	survey->needs_no_fields = true;
	/* A sample that makes no sense is recorded all the same. */
	wavetap_for_each_record(record, batch)
		if (record->type == WAVETAP_WAVES_SAMPLE)
			wt_survey_add(survey, (int64_t)record->time, wavetap_record_data(record),
				      record->size);
	if (batch->last)
		survey->last_count = 0;
	if (batch->error)
		tell(catcher, "the waves of %s are out of reach: %s", device, batch->error);
	return 0;
}

static void stop_waves(struct wavetap_catcher *catcher)
{
	if (catcher->waves.reader)
		wt_devices_stop(&catcher->waves);
	wt_devices_close(&catcher->waves);
	wt_surveys_free(&catcher->surveys);
}

static int start_waves(struct wavetap_catcher *catcher)
{
	int err;

	if (catcher->waves.reader || catcher->options.no_waves)
		return 0;
	catcher->waves = (struct wt_devices){ .writer = catcher->writer,
					      .watcher = { watch_waves, catcher } };
	err = wt_devices_open(&catcher->waves, &catcher->wave_options);
	if (err)
		wt_devices_close(&catcher->waves);
	return err;
}

/* For how long the waves have stalled, if that is long enough; else 0. */
static int64_t wave_stall(const struct wavetap_catcher *catcher)
{
	int64_t longest = 0;

	wt_array_for_each(survey, &catcher->surveys)
		longest = MAX(longest, wt_survey_confined_ns(*survey));
	return longest >= (catcher->options.threshold_ns ?: WAVES_THRESHOLD_NS) ? longest : 0;
}

static void fire(struct wavetap_catcher *catcher, int64_t stalled_since, int64_t deadline)
{
	struct wt_incident *incident = &catcher->incident;
	int64_t time = now(catcher), left = stalled_since + incident->timeout_ns - time;
	/* Before all else, since a reset destroys them. */
	int err = start_waves(catcher);
	char cause[WT_SENTENCE_SIZE];

	snprintf(cause, sizeof(cause), "%s", wavetap_error());
	catcher->phase = WATCHING;
	catcher->stalled_since = stalled_since;
	catcher->deadline = deadline;
	catcher->partial_due = time + (left > 0 ? MIN(PARTIAL_WAIT_NS, left / 2) : PARTIAL_WAIT_NS);
	incident->stalled_ns = time - stalled_since;
	wt_evidence_begin(&catcher->evidence, incident);
	if (err)
		wt_evidence_printf(&catcher->evidence, WT_HANG_NOTE, "there are no waves: %s",
				   cause);
}

static void look_for_stalls(struct wavetap_catcher *catcher)
{
	struct wt_incident *incident = &catcher->incident;
	int64_t time = now(catcher), stall = wave_stall(catcher);

	catcher->has_fired_on_waves &= stall != 0;
	/* The job's end may be on its way. */
	if (wt_jobs_have_stall(&catcher->jobs, time))
		wt_recorder_flush(catcher->recorder);
	if (wt_jobs_follow_stall(&catcher->jobs, time, incident)) {
		int64_t timeout = incident->flags & WT_INCIDENT_TIMEOUT_KNOWN ?
					  incident->timeout_ns :
					  UNKNOWN_TIMEOUT_NS;

		fire(catcher, catcher->jobs.stalled_since,
		     MAX(time, catcher->jobs.stalled_since + timeout) + PAST_TIMEOUT_NS);
		tell(catcher, "a job on %s/%s has stalled; gathering evidence", incident->driver,
		     incident->timeline);
	} else if (stall && !catcher->has_fired_on_waves) {
		*incident = (struct wt_incident){ .trigger = WT_TRIGGER_WAVES };
		fire(catcher, time - stall, time + WAVES_WATCH_NS);
		tell(catcher, "waves have stopped moving; gathering evidence");
	}
}

static void save_partial(struct wavetap_catcher *catcher)
{
	catcher->partial_due = INT64_MAX;
	wt_evidence_add(&catcher->evidence, WT_HANG_GOES_ON, &catcher->incident,
			sizeof(catcher->incident));
	wt_recorder_flush(catcher->recorder);
	if (wt_hang_files_save_partial(&catcher->files))
		tell(catcher, "cannot save yet: %s", wavetap_error());
}

static void save(struct wavetap_catcher *catcher)
{
	const struct wt_incident *incident = &catcher->incident;
	enum wt_outcome outcome = wt_outcome_of(incident);
	char sentence[WT_SENTENCE_SIZE];
	const char *path;

	wt_recorder_flush(catcher->recorder);
	wt_evidence_end(&catcher->evidence, incident);
	wt_incident_sentence(incident, sentence);
	if (wt_hang_files_save(&catcher->files, outcome != WT_OUTCOME_SLOW, &path))
		tell(catcher, "%s; not saved: %s", sentence, wavetap_error());
	else
		tell(catcher, "%s; saved as %s", sentence, path);
	wt_jobs_rearm(&catcher->jobs, now(catcher));
	catcher->has_fired_on_waves = wave_stall(catcher) != 0;
	catcher->phase = ARMED;
}

static void rest_waves(struct wavetap_catcher *catcher)
{
	if (!catcher->options.poll_waves)
		stop_waves(catcher);
}

static void update_incident(struct wavetap_catcher *catcher)
{
	struct wt_incident *incident = &catcher->incident;
	bool was_reset = incident->flags & WT_INCIDENT_LOGGED_RESET;
	bool has_end = incident->end == WT_JOB_SIGNALED || incident->end == WT_JOB_DROPPED;

	incident->stalled_ns =
		(has_end ? catcher->jobs.ended_at : now(catcher)) - catcher->stalled_since;
	if (incident->trigger == WT_TRIGGER_WAVES && !wave_stall(catcher))
		incident->end = WT_JOB_SIGNALED;
	wt_evidence_follow_log(&catcher->evidence, incident);
	/* The waves are gone, and a GPU is best left alone while it is being reset. */
	if (!was_reset && incident->flags & WT_INCIDENT_LOGGED_RESET) {
		rest_waves(catcher);
		catcher->deadline = MAX(catcher->deadline, now(catcher) + RESET_NS);
	}
}

static void watch(struct wavetap_catcher *catcher)
{
	struct wt_incident *incident = &catcher->incident;
	bool is_late = now(catcher) >= catcher->deadline;

	update_incident(catcher);
	if (incident->end == WT_JOB_PENDING && !is_late) {
		if (now(catcher) >= catcher->partial_due)
			save_partial(catcher);
		return;
	}
	incident->flags |= incident->end == WT_JOB_PENDING ? WT_INCIDENT_GAVE_UP : 0;
	catcher->jobs.followed = NULL;
	catcher->phase = LINGERING;
	catcher->deadline = now(catcher) + LINGER_NS;
	rest_waves(catcher);
}

int wavetap_catcher_work(struct wavetap_catcher *catcher)
{
	int err = catcher->waves.reader ? wt_devices_read(&catcher->waves) : 0;

	if (catcher->phase == ARMED) {
		look_for_stalls(catcher);
	} else if (catcher->phase == WATCHING) {
		watch(catcher);
	} else {
		wt_evidence_follow_log(&catcher->evidence, &catcher->incident);
		if (now(catcher) >= catcher->deadline)
			save(catcher);
	}
	return err;
}

int wavetap_catcher_fire(struct wavetap_catcher *catcher)
{
	if (catcher->phase != ARMED)
		return wt_fail(-EBUSY, "the hang catcher has fired already, and will save a file");
	catcher->incident = (struct wt_incident){ .trigger = WT_TRIGGER_REQUEST };
	fire(catcher, now(catcher),
	     now(catcher) + (catcher->options.no_waves ? 0 : REQUEST_WATCH_NS));
	catcher->partial_due = INT64_MAX;
	return 0;
}

static int arm(struct wavetap_catcher *catcher)
{
	struct wavetap_catcher_options *options = &catcher->options;
	int gpus = options->no_waves ? 0 : wt_check_waves(catcher->device);

	if (gpus < 0)
		return wt_fail(gpus, "%s. To do without the waves, add --no-waves",
			       wavetap_error());
	if (!gpus && catcher->device)
		return wt_fail(-ENOENT, "there is no device '%s' with waves", catcher->device);
	if (!gpus && options->poll_waves)
		return wt_fail(-ENOENT, "there are no waves to poll");
	if (!catcher->has_fences && !options->poll_waves)
		return wt_fail(-ENOENT,
			       "the hang catcher has no fences to watch: run `wavetap setup`, and "
			       "be root or in the group wavetap; or add --poll-waves");
	if (catcher->evidence.log < 0)
		tell(catcher, "without root, files will lack the kernel log and the devcoredump");
	if (!gpus && !options->no_waves)
		tell(catcher, "there is no AMD GPU, so files will have no waves");
	options->no_waves = !gpus;
	return options->poll_waves ? start_waves(catcher) : 0;
}

static int open_recorder(struct wavetap_catcher *catcher,
			 const struct wavetap_recorder_options *theirs)
{
	struct wavetap_recorder_options ours;
	char kinds[2048];
	int err = wt_copy_options(&ours, sizeof(ours), theirs);

	if (err)
		return err;
	if (ours.paused)
		return wt_fail(-EINVAL, "the hang catcher cannot start paused");
	catcher->device = ours.device ? strdup(ours.device) : NULL;
	if (ours.device && !catcher->device)
		return wt_no_memory();
	catcher->wave_options = (struct wavetap_recorder_options){
		.device = catcher->device,
		.kinds = WAVETAP_KIND_WAVES,
		.rate_hz = ours.rate_hz ?: (catcher->options.poll_waves ? POLL_RATE_HZ : RATE_HZ),
	};
	snprintf(kinds, sizeof(kinds), KIND_FENCE ",%s", ours.kinds ?: "");
	ours.kinds = ours.kinds && !wt_lists_meet(ours.kinds, KIND_FENCE) ? kinds : ours.kinds;
	ours.device = NULL;
	ours.flight_size = ours.flight_size ?: WAVETAP_FLIGHT_SIZE_DEFAULT;
	err = wt_recorder_open(&ours, (struct wt_watcher){ watch_fences, catcher },
			       &catcher->recorder);
	if (err)
		return err;
	catcher->writer = wt_recorder_writer(catcher->recorder);
	wt_evidence_open(&catcher->evidence, catcher->writer);
	return wt_hang_files_open(&catcher->files, catcher->writer, ours.path,
				  catcher->options.keep ?: KEEP_DEFAULT);
}

int wavetap_catcher_open(const struct wavetap_catcher_options *options,
			 const struct wavetap_recorder_options *recording,
			 struct wavetap_catcher **result, struct wavetap_recorder **recorder)
{
	struct wavetap_catcher *catcher = calloc(1, sizeof(*catcher));
	struct wavetap_recorder *opened;
	int err;

	if (!catcher)
		return wt_no_memory();
	err = wt_copy_options(&catcher->options, sizeof(catcher->options), options);
	if (!err && catcher->options.threshold_ns < 0)
		err = wt_fail(-EINVAL, "the threshold is negative");
	catcher->jobs.threshold_ns = catcher->options.threshold_ns;
	err = err ?: open_recorder(catcher, recording) ?: arm(catcher);
	opened = catcher->recorder;
	if (err) {
		wavetap_catcher_close(catcher);
		wavetap_recorder_close(opened);
		return err;
	}
	tell(catcher, "armed; hangs are saved %s %s",
	     strrchr(catcher->files.place, '\0')[-1] == '/' ? "in" : "as", catcher->files.place);
	*result = catcher;
	*recorder = opened;
	return 0;
}

void wavetap_catcher_close(struct wavetap_catcher *catcher)
{
	if (!catcher)
		return;
	if (catcher->phase == WATCHING) {
		wt_recorder_flush(catcher->recorder);
		update_incident(catcher);
	}
	stop_waves(catcher);
	if (catcher->phase != ARMED)
		save(catcher);
	if (catcher->recorder)
		wt_recorder_stop_watching(catcher->recorder);
	wt_evidence_close(&catcher->evidence);
	wt_hang_files_close(&catcher->files);
	wt_jobs_clear(&catcher->jobs);
	free(catcher->device);
	free(catcher);
}
