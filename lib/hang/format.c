// SPDX-License-Identifier: MIT
/* The decoder of the catcher's channel: incidents on the timeline, and the report's verdict. */
#include <stdio.h>

#include "hang/outcome.h"
#include "input/input.h"
#include "systems.h"
#include "util/array.h"
#include "util/error.h"
#include "util/json.h"

#define LOG_LINES_SHOWN 20

/* Other lines of the kernel log are left to `dump`. */
static const char *const telling_words[] = {
	" timeout",
	"Process information",
	"GPU reset",
	"VRAM is lost",
	"GPU recovery",
	"Fence fallback timer",
	"failed to respond",
	"page fault",
	"in page starting at",
	"PROTECTION_FAULT_STATUS",
	"GPU fault detected",
	"GPU HANG",
};

struct texts {
	char **items;
	size_t count, capacity;
};

struct decoder {
	struct wavetap_input *input;
	struct wt_timeline *timeline;
	WT_ARRAY(struct wt_incident) incidents;
	bool is_open; /* the last of them */

	/* Of the last incident. */
	struct texts log, versions, notes;
	uint64_t log_lines, dump_bytes;
};

#define FIELD(member, kind) WAVETAP_FIELD(struct wt_incident, member, kind)

static const struct wavetap_field incident_fields[] = {
	FIELD(trigger, UINT),	FIELD(end, UINT),	FIELD(flags, HEX),   FIELD(error, INT),
	FIELD(stalled_ns, INT), FIELD(timeout_ns, INT), FIELD(driver, TEXT), FIELD(timeline, TEXT),
	FIELD(context, UINT),	FIELD(seqno, UINT),	FIELD(queued, UINT), FIELD(pid, UINT),
	FIELD(process, TEXT),	FIELD(tid, UINT),	FIELD(thread, TEXT),
};

static const char *const type_names[] = {
	[WT_HANG_FIRED] = "hang_fired", [WT_HANG_GOES_ON] = "hang_goes_on",
	[WT_HANG_ENDED] = "hang_ended", [WT_HANG_KERNEL_LOG] = "kernel_log",
	[WT_HANG_VERSION] = "version",	[WT_HANG_CORE_DUMP] = "devcoredump",
	[WT_HANG_NOTE] = "note",
};

static void free_texts(struct texts *texts)
{
	wt_array_for_each(text, texts)
		free(*text);
	wt_array_free(texts);
}

static void forget_evidence(struct decoder *decoder)
{
	free_texts(&decoder->log);
	free_texts(&decoder->versions);
	free_texts(&decoder->notes);
	decoder->log_lines = decoder->dump_bytes = 0;
}

static int open_decoder(struct wavetap_input *input, struct wt_timeline *timeline, void **result)
{
	struct decoder *decoder = *result = calloc(1, sizeof(*decoder));

	if (!decoder)
		return wt_no_memory();
	*decoder = (struct decoder){ input, timeline };
	return 0;
}

static void close_decoder(void *context)
{
	struct decoder *decoder = context;

	forget_evidence(decoder);
	wt_array_free(&decoder->incidents);
	free(decoder);
}

static bool holds_incident(uint32_t type)
{
	return type >= WT_HANG_FIRED && type <= WT_HANG_ENDED;
}

static void describe(struct wt_stream *stream, const struct wt_record *record,
		     struct wt_description *description)
{
	static const struct wavetap_field text = { "text", .kind = WAVETAP_FIELD_TEXT };
	static const struct wavetap_field bytes = { "bytes", .kind = WAVETAP_FIELD_BYTES };
	bool is_known = record->type < ARRAY_SIZE(type_names) && type_names[record->type];

	description->name = is_known ? type_names[record->type] : "unknown";
	description->details = (struct wt_details){ &text, 1, record->data, record->size };
	if (holds_incident(record->type))
		description->details = (struct wt_details){ incident_fields,
							    ARRAY_SIZE(incident_fields),
							    record->data, record->size };
	else if (record->size && memchr(record->data, 0, record->size))
		description->details.fields = &bytes;
}

static int draw(struct wt_stream *stream, const struct wt_record *record)
{
	static const struct wt_layer_desc desc = { .name = "Hang catcher",
						   .kind = WT_LAYER_SINGLE };
	struct decoder *decoder = stream->channel->decoder;
	struct wt_layer *layer = wt_timeline_layer(decoder->timeline, &desc);
	struct wt_track *track = layer ? wt_stream_track(stream) : NULL;
	struct wt_lane *lane = track ? wt_track_lane(track, layer) : NULL;
	struct wt_state *state = lane ? wt_layer_state(layer, "Watching a stall") : NULL;
	struct wt_description description;

	if (!state)
		return wt_no_memory();
	describe(stream, record, &description);
	return wt_set(lane, record->time, record->type == WT_HANG_FIRED ? state : NULL,
		      &description.details);
}

static int add_incident(struct wt_stream *stream, const struct wt_record *record)
{
	struct decoder *decoder = stream->channel->decoder;
	struct wt_incident incident;
	char *const strings[] = { &incident.process[sizeof(incident.process) - 1],
				  &incident.thread[sizeof(incident.thread) - 1],
				  &incident.driver[sizeof(incident.driver) - 1],
				  &incident.timeline[sizeof(incident.timeline) - 1] };

	if (record->size < sizeof(incident)) {
		wt_stream_damage(stream, record, "an incident has only %u bytes", record->size);
		return 0;
	}
	memcpy(&incident, record->data, sizeof(incident));
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		*strings[i] = '\0';
	if (record->type == WT_HANG_FIRED)
		forget_evidence(decoder);
	else if (decoder->is_open)
		decoder->incidents.count--;
	decoder->is_open = record->type != WT_HANG_ENDED;
	if (wt_array_add(&decoder->incidents, incident))
		return -ENOMEM;
	return record->type == WT_HANG_GOES_ON ? 0 : draw(stream, record);
}

static int keep_text(struct texts *texts, const struct wt_record *record)
{
	char *text = strndup(record->data, record->size);

	if (text && !wt_array_add(texts, text))
		return 0;
	free(text);
	return wt_no_memory();
}

static int add_log_line(struct decoder *decoder, const struct wt_record *record)
{
	struct texts *log = &decoder->log;
	size_t word = 0;

	decoder->log_lines++;
	while (word < ARRAY_SIZE(telling_words) &&
	       !memmem(record->data, record->size, telling_words[word],
		       strlen(telling_words[word])))
		word++;
	if (word == ARRAY_SIZE(telling_words))
		return 0;
	if (log->count == LOG_LINES_SHOWN) {
		free(log->items[0]);
		memmove(log->items, log->items + 1, --log->count * sizeof(*log->items));
	}
	return keep_text(log, record);
}

static int decode(struct wt_stream *stream, const struct wt_record *records, size_t count)
{
	struct decoder *decoder = stream->channel->decoder;
	int err = 0;

	for (const struct wt_record *record = records; !err && record < records + count; record++) {
		if (!record->size)
			continue;
		if (holds_incident(record->type))
			err = add_incident(stream, record);
		else if (record->type == WT_HANG_KERNEL_LOG)
			err = add_log_line(decoder, record);
		else if (record->type == WT_HANG_VERSION)
			err = keep_text(&decoder->versions, record);
		else if (record->type == WT_HANG_NOTE)
			err = keep_text(&decoder->notes, record);
		else if (record->type == WT_HANG_CORE_DUMP)
			decoder->dump_bytes += record->size;
	}
	return err;
}

static int add_texts(struct json_object *object, const char *key, const struct texts *texts)
{
	struct json_object *list = wt_json_add_list(object, key);
	int err = list ? 0 : -ENOMEM;

	wt_array_for_each(text, texts)
		err = err ?: wt_json_add_text(list, NULL, *text);
	return err;
}

static int report_incident(const struct wt_incident *incident, struct json_object *row)
{
	static const char *const triggers[] = { "fence", "waves", "request", "unknown" };
	const char *process = *incident->process ? incident->process : incident->thread;
	int err = wt_json_add_text(row, "outcome", wt_outcome_names[wt_outcome_of(incident)]);

	err = err ?: wt_json_add_text(row, "trigger", triggers[MIN(incident->trigger, 3)]);
	err = err ?: wt_json_add_text(row, "process", incident->pid ? process : "unknown");
	if (!err && incident->pid)
		err = wt_json_add_int(row, "pid", incident->pid);
	err = err ?: wt_json_add_int(row, "stalled_ns", incident->stalled_ns);
	if (err || incident->trigger != WT_TRIGGER_FENCE)
		return err;
	err = wt_json_add_text(row, "driver", incident->driver);
	err = err ?: wt_json_add_text(row, "ring", incident->timeline);
	err = err ?: wt_json_add(row, "context", json_object_new_uint64(incident->context));
	err = err ?: wt_json_add(row, "seqno", json_object_new_uint64(incident->seqno));
	err = err ?: wt_json_add_int(row, "queued_behind", incident->queued);
	err = err ?: wt_json_add_int(row, "error", incident->error);
	if (!err && incident->flags & WT_INCIDENT_TIMEOUT_KNOWN)
		err = wt_json_add_int(row, "timeout_ns", incident->timeout_ns);
	return err;
}

/* Before whatever the waves have to say. */
static int lead_verdict(const struct wt_incident *incident, struct json_object *object)
{
	const char *rest = wt_json_text(object, "verdict");
	char sentence[WT_SENTENCE_SIZE], *verdict;
	int err;

	if (asprintf(&verdict, "%s%s%s", wt_incident_sentence(incident, sentence), rest ? ". " : "",
		     rest ?: "") < 0)
		return wt_no_memory();
	err = wt_json_add_text(object, "verdict", verdict);
	free(verdict);
	return err;
}

static int report(void *context, struct json_object *object)
{
	const struct decoder *decoder = context;
	struct json_object *list;
	int err;

	if (!decoder->incidents.count)
		return 0;
	err = lead_verdict(&decoder->incidents.items[decoder->incidents.count - 1], object);
	list = wt_json_add_list(object, "incidents");
	for (size_t i = decoder->incidents.count; !err && i--;)
		err = report_incident(&decoder->incidents.items[i], wt_json_add_object(list, NULL));
	wt_array_for_each(note, &decoder->notes)
		wt_input_note(decoder->input, "%s", *note);
	err = err ?: add_texts(object, "kernel_log", &decoder->log);
	err = err ?: wt_json_add_int(object, "kernel_log_lines", (int64_t)decoder->log_lines);
	err = err ?: wt_json_add_int(object, "devcoredump_bytes", (int64_t)decoder->dump_bytes);
	return err ?: add_texts(object, "versions", &decoder->versions);
}

static const struct wt_format hang_format = {
	.name = WT_FORMAT_HANG,
	.open = open_decoder,
	.close = close_decoder,
	.decode = decode,
	.describe = describe,
	.report = report,
};

const struct wt_system wt_hang_system = {
	.formats = (const struct wt_format *const[]){ &hang_format, NULL },
};
