// SPDX-License-Identifier: MIT
/* The wave channel over a recording: occupancy counters, the PC histogram, and the last verdict. */
#include <inttypes.h>
#include <stdio.h>

#include <wavetap/base.h>

#include "amdgpu/gpu.h"
#include "amdgpu/umr.h"
#include "amdgpu/verdict.h"
#include "systems.h"
#include "util/error.h"
#include "util/json.h"

struct hot_pc {
	const struct device *device;
	uint64_t pc;
	uint64_t vmid;
	uint64_t count; /* the members before it are the key */
};

/* What a GPU's channels add up to. */
struct device {
	const struct wt_group *group;
	char *name;
	uint64_t samples, waves, whole_waves;
	uint32_t peak, capacity;
	struct wt_track *track;
	uint32_t vmids; /* those that have a counter */
};

struct channel {
	struct wt_survey *survey;
	struct device *device;
};

struct description {
	uint32_t waves, flags;
	uint64_t junk;
	const char *at;
};

struct decoder {
	struct wt_timeline *timeline;
	struct wt_surveys surveys;
	WT_ARRAY(struct channel *) channels;
	WT_ARRAY(struct device *) devices;
	struct wt_map hot_pcs;
	struct description description;
	struct wt_buffer text;
};

static int open_decoder(struct wavetap_input *input, struct wt_timeline *timeline, void **result)
{
	struct decoder *decoder = *result = calloc(1, sizeof(*decoder));

	if (!decoder)
		return wt_no_memory();
	decoder->timeline = timeline;
	return 0;
}

static void close_decoder(void *context)
{
	struct decoder *decoder = context;

	wt_array_for_each(channel, &decoder->channels)
		free(*channel);
	wt_array_for_each(device, &decoder->devices) {
		free((*device)->name);
		free(*device);
	}
	wt_array_free(&decoder->channels);
	wt_array_free(&decoder->devices);
	wt_array_free(&decoder->text);
	wt_map_clear(&decoder->hot_pcs, free);
	wt_surveys_free(&decoder->surveys);
	free(decoder);
}

static int add_channel(struct wt_channel *channel)
{
	struct decoder *decoder = channel->decoder;
	struct channel *own = channel->state = wt_array_add_new(&decoder->channels);

	if (!own)
		return wt_no_memory();
	own->survey = wt_surveys_add(&decoder->surveys, channel->desc.host,
				     channel->desc.device ?: channel->desc.name);
	if (!own->survey)
		return wt_no_memory();
	own->survey->needs_no_fields = true;
	return 0;
}

static int add_stream(struct wt_stream *stream)
{
	struct decoder *decoder = stream->channel->decoder;
	struct channel *channel = stream->channel->state;
	const struct wt_group *group;
	struct device *device;

	if (!decoder->timeline)
		return 0;
	group = wt_channel_group(stream->channel);
	stream->track = wt_stream_track(stream);
	if (!stream->track)
		return wt_no_memory();
	wt_array_for_each(known, &decoder->devices)
		if ((*known)->group == group)
			channel->device = *known;
	if (channel->device)
		return 0;
	device = channel->device = wt_array_add_new(&decoder->devices);
	if (!device)
		return wt_no_memory();
	*device = (struct device){ group, strdup(channel->survey->device), .track = stream->track };
	return device->name ? 0 : wt_no_memory();
}

static int count(struct decoder *decoder, const struct device *device, const char *name,
		 int64_t time, int64_t value)
{
	const struct wt_layer_desc desc = { .name = name, .kind = WT_LAYER_COUNTER };
	struct wt_layer *layer = wt_timeline_layer(decoder->timeline, &desc);
	struct wt_lane *lane = layer ? wt_track_lane(device->track, layer) : NULL;

	if (!lane)
		return wt_no_memory();
	wt_count(lane, time, value);
	return 0;
}

static int draw_counters(struct decoder *decoder, struct device *device,
			 const struct wt_survey *survey)
{
	uint32_t in_vmid[WT_VMIDS] = { 0 };
	int64_t time = survey->last_time;
	int err = count(decoder, device, "Waves", time, survey->last_count);

	if (!err && device->capacity)
		err = count(decoder, device, "Occupancy (%)", time,
			    (100 * (int64_t)survey->last_count + device->capacity / 2) /
				    device->capacity);
	for (size_t i = 0; i < survey->last_count; i++) {
		const struct wt_wave *wave = &survey->waves.items[i];

		in_vmid[wave->vmid] += !wave->is_torn;
		device->vmids |= wave->is_torn ? 0 : WT_BIT(wave->vmid);
	}
	wt_for_each_bit(vmid, device->vmids) {
		char name[32];

		snprintf(name, sizeof(name), "Waves of VMID %u", vmid);
		err = err ?: count(decoder, device, name, time, in_vmid[vmid]);
	}
	return err;
}

static int tally_pc(struct decoder *decoder, struct device *device, const struct wt_wave *wave)
{
	const struct hot_pc key = { device, wave->pc, wave->vmid };
	size_t size = offsetof(struct hot_pc, count);
	struct hot_pc *hot = wt_map_get(&decoder->hot_pcs, &key, size);

	if (!hot) {
		hot = malloc(sizeof(*hot));
		if (!hot || wt_map_put(&decoder->hot_pcs, &key, size, hot)) {
			free(hot);
			return wt_no_memory();
		}
		*hot = key;
	}
	hot->count++;
	device->whole_waves++;
	return 0;
}

static int tally(struct decoder *decoder, struct device *device, const struct wt_survey *survey)
{
	int err = 0;

	device->samples++;
	device->waves += survey->last_count;
	device->peak = MAX(device->peak, survey->last_count);
	if (survey->is_gfx_certain)
		device->capacity = wt_gfx_capacity(&survey->gfx, &survey->last.chip);
	for (size_t i = 0; !err && i < survey->last_count; i++)
		if (!survey->waves.items[i].is_torn)
			err = tally_pc(decoder, device, &survey->waves.items[i]);
	return err ?: draw_counters(decoder, device, survey);
}

/* 1 if the record is a sample that could be used. */
static int take(struct wt_stream *stream, const struct wt_record *record)
{
	const struct channel *channel = stream->channel->state;
	int err;

	if (record->type != WAVETAP_WAVES_SAMPLE)
		return 0;
	err = wt_survey_add(channel->survey, record->time, record->data, record->size);
	if (err != -EBADMSG && err != -EDOM)
		return err ?: 1;
	wt_stream_damage(stream, record, "%s", wavetap_error());
	return 0;
}

static int decode(struct wt_stream *stream, const struct wt_record *records, size_t count)
{
	const struct channel *channel = stream->channel->state;
	int result = 0;

	for (size_t i = 0; result >= 0 && i < count; i++) {
		result = take(stream, &records[i]);
		if (result > 0)
			result = tally(stream->channel->decoder, channel->device, channel->survey);
	}
	return MIN(result, 0);
}

static const char *list_waves(struct wt_buffer *text, const struct wt_survey *survey)
{
	char *at;

	if (wt_array_reserve(text, (survey->last_count + 1ul) * 2 * WT_LABEL_ROOM))
		return "(out of memory)";
	at = (char *)text->items;
	for (size_t i = 0; i < survey->last_count; i++) {
		const struct wt_wave *wave = &survey->waves.items[i];

		if (wave->slot.xcc)
			at = stpcpy(wt_put_uint(wt_put_literal(at, "xcc"), wave->slot.xcc), ".");
		at = wt_put_label(at, &survey->gfx, wave->slot);
		at = wt_put_uint(wt_put_literal(at, ":"), wave->vmid);
		at = wt_put_hex(wt_put_literal(at, "@"), wave->pc);
		at = stpcpy(at, wave->is_torn ? "(torn) " : " ");
	}
	at[survey->last_count ? -1 : 0] = '\0';
	return (const char *)text->items;
}

static void describe(struct wt_stream *stream, const struct wt_record *record,
		     struct wt_description *description)
{
	static const struct wavetap_field fields[] = {
		WAVETAP_FIELD(struct description, waves, UINT),
		WAVETAP_FIELD(struct description, junk, UINT),
		WAVETAP_FIELD(struct description, flags, HEX),
		WAVETAP_FIELD(struct description, at, STRING),
	};
	const struct wt_survey *survey = ((const struct channel *)stream->channel->state)->survey;
	struct decoder *decoder = stream->channel->decoder;
	uint64_t junk = survey->junk;

	*description = (struct wt_description){ "unreadable wave sample" };
	if (take(stream, record) <= 0)
		return;
	decoder->description = (struct description){ survey->last_count, survey->last.flags,
						     survey->junk - junk,
						     list_waves(&decoder->text, survey) };
	*description = (struct wt_description){
		"wave sample",
		{ fields, ARRAY_SIZE(fields), &decoder->description, sizeof(decoder->description) },
	};
}

static int add_ratio(struct json_object *row, const char *key, double part, double whole)
{
	return wt_json_add(row, key, json_object_new_double(part / whole));
}

static int report_occupancy(const struct device *device, struct json_object *row)
{
	double mean = (double)device->waves / device->samples;
	int err = wt_json_add_text(row, "device", device->name);

	err = err ?: wt_json_add_int(row, "samples", (int64_t)device->samples);
	err = err ?: wt_json_add(row, "mean_waves", json_object_new_double(mean));
	err = err ?: wt_json_add_int(row, "peak_waves", device->peak);
	if (err || !device->capacity)
		return err;
	err = wt_json_add_int(row, "slots", device->capacity);
	return err ?: add_ratio(row, "occupancy_percent", 100 * mean, device->capacity);
}

static int compare_hot_pcs(const void *left, const void *right)
{
	const struct hot_pc *a = left, *b = right;

	if (a->count != b->count)
		return a->count < b->count ? 1 : -1;
	if (a->pc != b->pc)
		return a->pc < b->pc ? -1 : 1;
	return (int)a->vmid - (int)b->vmid ?: strcmp(a->device->name, b->device->name);
}

static int report_hot_pc(const struct hot_pc *hot, struct json_object *row)
{
	int err = wt_json_add_text(row, "device", hot->device->name);
	char pc[WT_NUMBER_ROOM];

	*wt_put_hex(pc, hot->pc) = '\0';
	err = err ?: wt_json_add_int(row, "vmid", (int64_t)hot->vmid);
	err = err ?: wt_json_add_text(row, "pc", pc);
	err = err ?: wt_json_add_int(row, "count", (int64_t)hot->count);
	return err ?: add_ratio(row, "share_percent", 100.0 * hot->count, hot->device->whole_waves);
}

static int report_histogram(const struct decoder *decoder, struct json_object *list)
{
	struct hot_pc *sorted = calloc(decoder->hot_pcs.count + 1, sizeof(*sorted));
	size_t count = 0, cursor = 0;
	const struct hot_pc *hot;
	int err = 0;

	if (!sorted)
		return wt_no_memory();
	while ((hot = wt_map_next(&decoder->hot_pcs, &cursor)))
		sorted[count++] = *hot;
	qsort(sorted, count, sizeof(*sorted), compare_hot_pcs);
	for (size_t i = 0; !err && i < count; i++)
		err = report_hot_pc(&sorted[i], wt_json_add_object(list, NULL));
	free(sorted);
	return err;
}

static int report_verdict(const struct wt_survey *survey, struct json_object *object,
			  struct json_object *groups)
{
	struct wt_judgement judgement;
	int err;

	if (!survey->is_gfx_certain && survey->waves.count)
		return wt_add_verdict(survey,
				      "waves of a generation that the input does not tell; "
				      "`wavetap waves --gfx N` gives their verdict",
				      true, object);
	err = wt_judge(survey, &judgement);
	err = err ?: wt_add_verdict(survey, judgement.summary, true, object);
	err = err ?: wt_groups_to_json(survey, &judgement, groups);
	wt_judgement_free(&judgement);
	return err;
}

static int report(void *context, struct json_object *object)
{
	struct json_object *groups = wt_json_add_list(object, "wave_groups");
	struct json_object *occupancy = wt_json_add_list(object, "occupancy");
	struct decoder *decoder = context;
	int err = 0;

	wt_array_for_each(device, &decoder->devices)
		if (!err && (*device)->samples)
			err = report_occupancy(*device, wt_json_add_object(occupancy, NULL));
	wt_surveys_keep_latest(&decoder->surveys);
	wt_array_for_each(survey, &decoder->surveys)
		err = err ?: report_verdict(*survey, object, groups);
	return err ?: report_histogram(decoder, wt_json_add_list(object, "pc_histogram"));
}

static const struct wt_format waves_format = {
	.name = WAVETAP_FORMAT_WAVES,
	.open = open_decoder,
	.close = close_decoder,
	.add_channel = add_channel,
	.add_stream = add_stream,
	.decode = decode,
	.describe = describe,
	.report = report,
};

const struct wt_system wt_amdgpu_system = {
	.sources = (const struct wt_source *const[]){ &wt_umr_source, NULL },
	.formats = (const struct wt_format *const[]){ &waves_format, NULL },
	.probe = wt_amdgpu_probe,
	.kinds = WAVETAP_KIND_WAVES "," WAVETAP_KIND_WAVES_CHECK,
	.hint = WT_NO_AMD_GPU,
	.settings = "halt,sgprs,vgprs,registers,no-kernel,gfx,max-rate",
};
