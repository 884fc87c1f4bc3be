// SPDX-License-Identifier: MIT
/* wavetap_waves(): takes samples from a file, a channel or the GPU itself, and shows them. */
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include <wavetap/base.h>
#include <wavetap/channel.h>

#include "amdgpu/gpu.h"
#include "amdgpu/show.h"
#include "amdgpu/umr.h"
#include "input/reading.h"
#include "util/clock.h"
#include "util/error.h"

#define SAMPLES_DEFAULT 5
#define RATE_DEFAULT	20
#define PATIENCE_MS	10000
/* Two samples of the largest chip, with what a served one may add. */
#define RING_SIZE (8u << 20)

struct session {
	struct wavetap_waves_options options;
	struct wt_surveys surveys;
	struct wt_writer out;
	int write_error;

	/* The first GPU that could not be read. */
	int error;
	char cause[1024];
};

static int add_sample(struct session *session, struct wt_survey *survey, int64_t time,
		      const void *data, size_t size)
{
	const struct wavetap_waves_options *options = &session->options;
	int err;

	if (options->samples && survey->samples >= options->samples)
		return 0;
	survey->wanted = options->gfx;
	err = wt_survey_add(survey, time, data, size);
	if (err || options->layout != WAVETAP_WAVES_UMR_LOG)
		return err;
	if (strcmp(survey->device, session->surveys.items[0]->device) != 0)
		return wt_fail(-EINVAL, "a umr log holds one GPU: choose %s or %s with --device",
			       session->surveys.items[0]->device, survey->device);
	return wt_umr_log(&session->out, survey, options->chosen);
}

static bool is_wanted(const struct session *session, const char *device)
{
	return !session->options.device || !strcmp(session->options.device, device);
}

static void note_failure(struct session *session, int err)
{
	if (!err || session->error)
		return;
	session->error = err;
	snprintf(session->cause, sizeof(session->cause), "%s", wavetap_error());
}

/* From a file */

static int read_records(struct wt_stream *stream, const struct wt_record *records, size_t count)
{
	const struct wt_channel_desc *desc = &stream->channel->desc;
	struct wt_survey *survey = stream->state;
	struct session *session = stream->output;
	int err = 0;

	if (!session)
		return 0;
	if (!survey)
		survey = stream->state =
			wt_surveys_add(&session->surveys, desc->host, desc->device);
	if (!survey)
		return wt_no_memory();
	survey->subject = stream->channel->input->path;
	for (const struct wt_record *record = records; !err && record < records + count; record++) {
		if (record->type == WAVETAP_WAVES_SAMPLE)
			err = add_sample(session, survey, record->time, record->data, record->size);
		if (err == -EBADMSG) {
			wt_stream_damage(stream, record, "%s", wavetap_error());
			err = 0;
		}
	}
	return err;
}

static int ignore_event(struct wt_stream *stream, enum wt_batch_kind kind,
			const struct wt_record *record)
{
	return 0;
}

static bool sleep_on(struct wt_consumer *consumer, int64_t time, int64_t *alarm)
{
	*alarm = INT64_MAX;
	return true;
}

static int read_input(struct session *session, struct wavetap_input *input)
{
	struct wt_consumer consumer = { read_records, ignore_event, sleep_on,
					&session->write_error };
	int err;

	wt_array_for_each(stream, &input->streams) {
		const struct wt_channel_desc *desc = &(*stream)->channel->desc;

		if (!strcmp(desc->format, WAVETAP_FORMAT_WAVES) && desc->device &&
		    is_wanted(session, desc->device))
			(*stream)->output = session;
	}
	err = wt_input_read(input, &consumer, false) ?: wt_input_check_usable(input);
	wt_surveys_keep_latest(&session->surveys);
	if (err || session->surveys.count)
		return err;
	if (session->options.device)
		return wt_fail(-ENODATA, "%s has no wave samples of a device '%s'", input->path,
			       session->options.device);
	return wt_fail(-ENODATA, "%s has no wave samples: record them with -k waves", input->path);
}

/* From channels */

struct following {
	struct session *session;
	struct wt_survey *survey;
	bool has_ended;
};

static int consume(const struct wavetap_batch *batch, void *context)
{
	struct following *following = context;
	int err = 0;

	wavetap_for_each_record(record, batch)
		if (!err && record->type == WAVETAP_WAVES_SAMPLE)
			err = add_sample(following->session, following->survey,
					 (int64_t)record->time, wavetap_record_data(record),
					 record->size);
	following->has_ended |= batch->last;
	return err ?: batch->error ? wt_fail(-EIO, "%s", batch->error) : 0;
}

static int await_samples(struct wavetap_reader *reader, const struct following *following)
{
	const struct wt_survey *survey = following->survey;
	struct pollfd wait = { wavetap_reader_fd(reader), POLLIN, 0 };
	int err = 0;

	while (!err && !following->has_ended &&
	       survey->samples < following->session->options.samples) {
		if (!poll(&wait, 1, PATIENCE_MS))
			return wt_fail(-ETIMEDOUT,
				       "%s gave no sample in %d s; if its driver is wedged, try "
				       "--no-kernel",
				       survey->device, PATIENCE_MS / 1000);
		err = wavetap_read(reader);
	}
	/* A replay ends by itself. */
	return err == -ENODEV && survey->samples ? 0 : err;
}

static int follow_channel(struct session *session, const char *device)
{
	const struct wavetap_reader_options options = {
		.size = sizeof(options),
		.ring_size = RING_SIZE,
		.latency_ms = 1,
		.rate_hz = session->options.rate_hz,
		.monotonic = true,
	};
	struct following following = { session, wt_surveys_add(&session->surveys, NULL, device) };
	struct wavetap_reader *reader;
	int err;

	if (!following.survey)
		return wt_no_memory();
	err = wavetap_reader_open(&options, consume, &following, &reader);
	if (err)
		return err;
	err = wavetap_enable(reader, device, WAVETAP_KIND_WAVES);
	err = err ?: await_samples(reader, &following);
	wavetap_reader_close(reader);
	return err;
}

static bool has_surveyed(const struct session *session, const char *device)
{
	wt_array_for_each(survey, &session->surveys)
		if (!strcmp((*survey)->device, device))
			return true;
	return false;
}

static int follow_channels(struct session *session)
{
	struct wavetap_channel_status *channels = NULL;
	size_t count = 0;
	int err = wavetap_init();

	if (err)
		return err;
	err = wavetap_list(&channels, &count);
	for (size_t i = 0; !err && i < count; i++) {
		const struct wavetap_channel_info *channel = &channels[i].channel;

		if (!strcmp(channel->desc.format, WAVETAP_FORMAT_WAVES) &&
		    is_wanted(session, channel->device) && !has_surveyed(session, channel->device))
			note_failure(session, follow_channel(session, channel->device));
	}
	free(channels);
	note_failure(session, err);
	wavetap_shutdown();
	return 0;
}

/* From the GPU itself */

static int scan_gpu(struct session *session, struct wt_gpu *gpu)
{
	struct wt_survey *survey = wt_surveys_add(&session->surveys, NULL, gpu->name);
	struct wt_buffer sample = { 0 };
	int err = survey ? wt_gpu_open(gpu) : wt_no_memory();

	if (err)
		return err;
	for (uint32_t i = 0; !err && i < session->options.samples; i++) {
		int64_t time;

		if (i)
			usleep(1000000 / session->options.rate_hz);
		time = wt_monotonic_ns();
		err = wt_gpu_scan(gpu, &sample);
		err = err ?: add_sample(session, survey, time, sample.items, sample.count);
	}
	wt_gpu_close(gpu);
	wt_array_free(&sample);
	return err;
}

static int scan_gpus(struct session *session)
{
	const struct wavetap_waves_options *options = &session->options;
	struct wt_gpu_settings settings = {
		.halt = options->halt,
		.sgprs = options->sgprs,
		.vgprs = options->vgprs,
		.registers = options->registers,
		.no_kernel = options->no_kernel,
		.chosen = options->chosen,
		.sample_size_max = WAVETAP_MESSAGE_MAX,
	};
	struct wt_gpus gpus = { 0 };
	int err = wt_gpus_find(&gpus);

	snprintf(settings.gfx, sizeof(settings.gfx), "%s", options->gfx ?: "");
	wt_array_for_each(gpu, &gpus) {
		gpu->settings = settings;
		if (!err && (is_wanted(session, gpu->name) || is_wanted(session, gpu->address)))
			note_failure(session, scan_gpu(session, gpu));
	}
	wt_array_free(&gpus);
	return err;
}

static bool needs_root(const struct wavetap_waves_options *options)
{
	return options->halt || options->sgprs || options->vgprs || options->registers ||
	       options->no_kernel;
}

static int sample_live(struct session *session)
{
	struct wavetap_waves_options *options = &session->options;
	/* Channels know neither a GPU's PCI address nor the user's word for its generation. */
	bool is_direct = needs_root(options) || strchr(options->device ?: "", ':') ||
			 (options->gfx && !geteuid());
	int err;

	options->samples = options->samples ?: SAMPLES_DEFAULT;
	options->rate_hz = options->rate_hz ?: RATE_DEFAULT;
	err = is_direct ? scan_gpus(session) : follow_channels(session);
	wt_surveys_keep_latest(&session->surveys);
	if (err || session->error || session->surveys.count)
		return err;
	if (options->device)
		return wt_fail(-ENOENT, "there is no AMD GPU '%s'; `wavetap list` names them",
			       options->device);
	return wt_fail(-ENOENT, WT_NO_AMD_GPU "; to read a umr log or a trace, name the file");
}

static int show(struct session *session)
{
	const struct wavetap_waves_options *options = &session->options;
	struct wt_writer *out = &session->out;
	size_t waves = 0, listed = 0;
	int err = 0;

	if (options->layout == WAVETAP_WAVES_JSON)
		return wt_show_json(out, &session->surveys, options->chosen);
	for (size_t i = 0; !err && i < session->surveys.count; i++) {
		const struct wt_survey *survey = session->surveys.items[i];

		if (options->layout == WAVETAP_WAVES_UMR) {
			wt_umr_print(out, survey, options->chosen);
		} else if (options->layout == WAVETAP_WAVES_FIELDS && survey->waves.count) {
			waves += survey->waves.count;
			listed += wt_show_fields(out, survey, options->chosen);
		} else if (options->layout != WAVETAP_WAVES_UMR_LOG) {
			wt_writer_printf(out, "%s", i ? "\n" : "");
			err = wt_show_summary(out, survey, options);
		}
	}
	if (!err && waves && !listed)
		return wt_fail(-ENOENT, "none of the %zu waves is among those chosen", waves);
	return err;
}

static int check_options(const struct wavetap_waves_options *options, bool is_live)
{
	if (options->layout > WAVETAP_WAVES_UMR_LOG)
		return wt_fail(-EINVAL, "there is no layout %u", options->layout);
	if (!is_live && (needs_root(options) || options->rate_hz))
		return wt_fail(-EINVAL, "--halt, --sgprs, --vgprs, --registers, --no-kernel and "
					"--rate are for a GPU, and not for a file");
	return wt_gfx_check(options->gfx) ?: wt_check_chosen(options->chosen);
}

int wavetap_waves(struct wavetap_input *input, const struct wavetap_waves_options *options, int fd)
{
	struct session session = { 0 };
	int err = wt_copy_options(&session.options, sizeof(session.options), options);

	err = err ?: check_options(&session.options, !input);
	err = err ?: wt_writer_init(&session.out, fd, "the output", &session.write_error);
	if (err)
		return err;
	err = input ? read_input(&session, input) : sample_live(&session);
	if (!err && session.surveys.count)
		err = show(&session) ?: wt_writer_flush(&session.out);
	wt_writer_free(&session.out);
	wt_surveys_free(&session.surveys);
	return err ?: session.error ? wt_fail(session.error, "%s", session.cause) : 0;
}
