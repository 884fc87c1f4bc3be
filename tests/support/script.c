// SPDX-License-Identifier: MIT
#include "support/script.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define KEYS 64

struct step {
	int64_t time, number;
	char verb[16];
	const char *argument;
	struct wt_break gap;
	enum wt_batch_kind batch;
};

struct stream {
	struct wt_stream stream;
	struct script *script;
	char *text;
	WT_ARRAY(struct step) steps;
	struct wt_record *records;
	size_t taken;
	struct wt_span *spans[KEYS];
};

struct source {
	WT_ARRAY(struct stream *) streams;
};

struct decoder {
	struct wt_timeline *timeline;
	const char *verdict;
	struct wt_arrow arrows[KEYS];
};

/* What one step acts on. */
struct act {
	struct decoder *decoder;
	struct stream *stream;
	struct wt_lane *lane;
	struct wt_layer *layer;
	const struct step *step;
	struct wt_details details;
};

enum { CALLS, JOBS, LEVEL, MODE, IDS };

static const struct wt_layer_desc layers[] = {
	[CALLS] = { "calls", WT_LAYER_STACK, WT_SHOW_RUNNING, 20 },
	[JOBS] = { "jobs", WT_LAYER_SPANS, WT_SHOW_ALWAYS, 21 },
	[LEVEL] = { "level", WT_LAYER_COUNTER, WT_SHOW_ACTIVE, 22 },
	[MODE] = { "mode", WT_LAYER_SINGLE, WT_SHOW_ALWAYS, 23, 9, WT_LAYER_BACKDROP },
	[IDS] = { "id", WT_LAYER_STACK, WT_SHOW_ALWAYS, 24, 0, WT_LAYER_NO_CPU_VIEW },
};

static const struct wavetap_field fields[] = {
	WAVETAP_FIELD(struct step, argument, STRING),
	WAVETAP_FIELD(struct step, number, INT),
};

static struct script *opening;

static struct wt_state *state_of(const struct act *act)
{
	return wt_layer_state(act->layer, act->step->argument);
}

static void push(const struct act *act)
{
	assert_ok(wt_push(act->lane, act->step->time, state_of(act), &act->details));
}

static void pop(const struct act *act)
{
	if (wt_pop(act->lane, act->step->time, state_of(act), 1, NULL))
		wt_stream_damage(&act->stream->stream, NULL, "bad pop at %" PRId64,
				 act->step->time);
}

static void fold(const struct act *act)
{
	assert_ok(wt_pop(act->lane, act->step->time, wt_lane_top(act->lane), act->step->number,
			 NULL));
}

static void drop(const struct act *act)
{
	wt_drop(act->lane, act->step->time, WT_UNFINISHED);
}

static void forget(const struct act *act)
{
	assert_ok(wt_mark_unknown(act->lane, act->step->time));
}

static void mark(const struct act *act)
{
	wt_instant(act->lane, act->step->time, state_of(act), &act->details);
}

static void begin(const struct act *act)
{
	act->stream->spans[act->step->number % KEYS] =
		wt_span_begin(act->lane, act->step->time, state_of(act), NULL);
}

static void done(const struct act *act)
{
	struct wt_span **span = &act->stream->spans[act->step->number % KEYS];

	if (*span)
		wt_span_end(*span, act->step->time, WT_ENDED, NULL);
	*span = NULL;
}

static void count(const struct act *act)
{
	wt_count(act->lane, act->step->time, act->step->number);
}

static void set(const struct act *act)
{
	assert_ok(wt_set(act->lane, act->step->time, state_of(act), NULL));
}

static void enter(const struct act *act)
{
	assert_ok(wt_push_value(act->lane, act->step->time, act->step->number));
}

static void leave(const struct act *act)
{
	assert_ok(wt_pop_value(act->lane, act->step->time, act->step->number));
}

static void run(const struct act *act)
{
	const struct wt_group_desc cpus = { WT_GROUP_CPUS, act->stream->stream.channel->desc.host };
	struct wt_group *group = wt_timeline_group(act->decoder->timeline, &cpus);

	wt_thread_place(act->stream->stream.track, act->step->time, WT_THREAD_RUNNING,
			wt_group_track(group, act->step->number, NULL));
}

static void cool(const struct act *act)
{
	wt_thread_place(act->stream->stream.track, act->step->time, WT_THREAD_ACTIVE, NULL);
}

static void send(const struct act *act)
{
	wt_arrow_start(act->lane, act->step->time, &act->decoder->arrows[act->step->number % KEYS]);
}

static void receive(const struct act *act)
{
	struct wt_arrow *arrow = &act->decoder->arrows[act->step->number % KEYS];

	arrow->bytes = 512;
	arrow->tag = act->step->number;
	wt_arrow_end(act->lane, act->step->time, arrow);
}

static const struct verb {
	const char *name;
	void (*act)(const struct act *act);
	int layer;
	bool needs_order;
} verbs[] = {
	{ "push", push },
	{ "context", push },
	{ "pop", pop },
	{ "fold", fold },
	{ "drop", drop },
	{ "forget", forget },
	{ "mark", mark },
	{ "begin", begin, JOBS },
	{ "done", done, JOBS },
	{ "count", count, LEVEL },
	{ "set", set, MODE },
	{ "enter", enter, IDS },
	{ "leave", leave, IDS },
	{ "run", run, CALLS, true },
	{ "cool", cool, CALLS, true },
	{ "send", send, CALLS, true },
	{ "receive", receive, CALLS, true },
};

/* The steps that are no plain records. */
static const struct {
	const char *verb;
	enum wt_batch_kind batch;
	enum wt_break_cause cause;
} batches[] = {
	{ "context", WT_BATCH_CONTEXT },
	{ "lost", WT_BATCH_BREAK, WT_BREAK_LOST },
	{ "damaged", WT_BATCH_BREAK, WT_BREAK_DAMAGED },
	{ "stall", WT_BATCH_BREAK, WT_BREAK_STALLED },
	{ "resume", WT_BATCH_BREAK_END },
	{ "end", WT_BATCH_END },
};

static const struct verb *verb_of(const struct wt_record *record)
{
	const struct verb *verb = verbs;

	while (strcmp(verb->name, ((const struct step *)record->data)->verb) != 0)
		assert_true(++verb < verbs + ARRAY_SIZE(verbs));
	return verb;
}

static int decode(struct wt_stream *stream, const struct wt_record *records, size_t count)
{
	struct act act = { stream->channel->decoder, (struct stream *)stream };

	for (size_t i = 0; i < count; i++) {
		const struct verb *verb = verb_of(&records[i]);

		act.step = records[i].data;
		act.details = (struct wt_details){ fields, 2, act.step, sizeof(*act.step) };
		act.layer = wt_timeline_layer(act.decoder->timeline, &layers[verb->layer]);
		act.lane = wt_track_lane(stream->track, act.layer);
		verb->act(&act);
	}
	return 0;
}

static ptrdiff_t decode_ahead(struct wt_stream *stream, const struct wt_record *records,
			      size_t count)
{
	size_t taken = 0;

	while (((struct stream *)stream)->script->order == SCRIPT_AHEAD && taken < count &&
	       !verb_of(&records[taken])->needs_order)
		taken++;
	return decode(stream, records, taken) ?: (ptrdiff_t)taken;
}

static bool is_independent(const struct wt_stream *stream)
{
	return ((const struct stream *)stream)->script->order == SCRIPT_INDEPENDENT;
}

static void describe(struct wt_stream *stream, const struct wt_record *record,
		     struct wt_description *description)
{
	const struct step *step = record->data;

	*description = (struct wt_description){ step->verb, { fields, 1, step, sizeof(*step) } };
}

static void cut_calls(struct wt_stream *stream, int64_t time, enum wt_ending ending)
{
	const struct decoder *decoder = stream->channel->decoder;

	wt_cut(wt_track_lane(stream->track, wt_timeline_layer(decoder->timeline, &layers[CALLS])),
	       time, ending);
}

static void gap(struct wt_stream *stream, int64_t time, const struct wt_break *what)
{
	cut_calls(stream, time, WT_END_LOST);
}

static void end_stream(struct wt_stream *stream, int64_t time)
{
	((struct stream *)stream)->script->open_streams--;
}

static int add_stream(struct wt_stream *stream)
{
	((struct decoder *)stream->channel->decoder)->verdict =
		((struct stream *)stream)->script->verdict;
	stream->track = wt_stream_track(stream);
	return 0;
}

static int open_decoder(struct wavetap_input *input, struct wt_timeline *timeline, void **result)
{
	struct decoder *decoder = calloc(1, sizeof(*decoder));

	assert_non_null(decoder);
	decoder->timeline = timeline;
	*result = decoder;
	return 0;
}

static int report(void *decoder, struct json_object *object)
{
	const char *verdict = ((struct decoder *)decoder)->verdict;

	return verdict ? wt_json_add_text(object, "verdict", verdict) : 0;
}

static const struct wt_format format = {
	.name = "script",
	.open = open_decoder,
	.close = free,
	.add_stream = add_stream,
	.is_independent = is_independent,
	.decode = decode,
	.decode_ahead = decode_ahead,
	.describe = describe,
	.gap = gap,
	.end_stream = end_stream,
	.report = report,
};

static int refill(struct wt_stream *base)
{
	struct stream *stream = (struct stream *)base;
	struct script *script = stream->script;
	const struct step *steps = stream->steps.items;
	size_t first = stream->taken++;

	assert_true(first < stream->steps.count);
	if (!first && ++script->open_streams > script->most_open_streams)
		script->most_open_streams++;
	base->batch = steps[first].batch;
	while (base->batch <= WT_BATCH_CONTEXT && steps[stream->taken].batch == base->batch &&
	       stream->taken - first != script->batch)
		stream->taken++;
	base->next = stream->records + first;
	base->end = stream->records + stream->taken;
	if (base->batch == WT_BATCH_BREAK && steps[first].gap.cause == WT_BREAK_DAMAGED)
		wt_stream_damage(base, base->next, "torn");
	return 0;
}

static struct step parse_step(char *text)
{
	struct step step = { 0 };
	int used = 0;

	assert_int_equal(sscanf(text, "%" SCNd64 " %15s %n", &step.time, step.verb, &used), 2);
	step.argument = text + used;
	step.number = strtoll(step.argument, NULL, 0);
	for (size_t i = 0; i < ARRAY_SIZE(batches); i++) {
		if (!strcmp(step.verb, batches[i].verb)) {
			step.batch = batches[i].batch;
			step.gap = (struct wt_break){ batches[i].cause, step.number };
		}
	}
	return step;
}

static void parse(struct stream *stream)
{
	struct step end = { .batch = WT_BATCH_END };
	char *rest;

	for (char *at = strtok_r(stream->text, ";", &rest); at; at = strtok_r(NULL, ";", &rest)) {
		struct step step = parse_step(at);

		assert_ok(wt_array_add(&stream->steps, step));
		end.time = step.time;
	}
	assert_ok(wt_array_add(&stream->steps, end));
	stream->records = calloc(stream->steps.count, sizeof(*stream->records));
	assert_non_null(stream->records);
	wt_array_for_each(step, &stream->steps)
		stream->records[step - stream->steps.items] =
			(struct wt_record){ step->time, .data = step->batch == WT_BATCH_BREAK ?
									(void *)&step->gap :
									step };
}

static void add(struct wavetap_input *input, struct stream *stream, int index)
{
	const struct script *script = stream->script;
	int rank = script->one_process ? 0 : index;
	char host[32], property[32];
	const struct wt_channel_desc desc = {
		"script", "steps", script->host_each ? host : NULL,
		NULL,	  "test",  script->host_each ? 100 : 100 + rank
	};
	struct wt_channel *channel;

	snprintf(host, sizeof(host), "host%d", index);
	snprintf(property, sizeof(property), "rank=%d", rank);
	parse(stream);
	stream->stream = (struct wt_stream){ .origin = "script",
					     .tid = 11 + index,
					     .cpu = -1,
					     .start = stream->records[0].time,
					     .refill = refill };
	assert_ok(wt_input_add_channel(input, &desc, &channel));
	wt_input_channel(channel)->format = &format;
	assert_ok(wt_channel_define(channel, WAVETAP_DEFINE_PROPERTY, property, strlen(property)));
	assert_ok(wt_channel_add_stream(channel, &stream->stream));
}

static int open_source(struct wavetap_input *input, const char *path, void **result)
{
	struct source *source = calloc(1, sizeof(*source));

	assert_non_null(source);
	*result = source;
	for (int i = 0; opening->streams[i]; i++) {
		struct stream *stream = calloc(1, sizeof(*stream));

		assert_non_null(stream);
		stream->script = opening;
		stream->text = strdup(opening->streams[i]);
		assert_ok(wt_array_add(&source->streams, stream));
		add(input, stream, i);
	}
	return 0;
}

static void close_source(void *state)
{
	struct source *source = state;

	wt_array_for_each(stream, &source->streams) {
		wt_array_free(&(*stream)->steps);
		free((*stream)->records);
		free((*stream)->text);
		free(*stream);
	}
	wt_array_free(&source->streams);
	free(source);
}

struct wavetap_input *script_open(struct script *script)
{
	static const struct wt_source source = { "a script", NULL, open_source, close_source };
	struct wavetap_input *input = NULL;

	opening = script;
	assert_ok(wt_input_open_with(&source, "script", &input));
	opening = NULL;
	return input;
}

struct json_object *script_report(struct script *script, unsigned int flags)
{
	struct wavetap_input *input = script_open(script);
	struct json_object *object;
	char *json = NULL;

	assert_ok(wavetap_report(input, flags, &json));
	wavetap_input_close(input);
	object = json_tokener_parse(json);
	free(json);
	assert_non_null(object);
	return object;
}

char *script_dump(struct script *script, unsigned int flags)
{
	struct wavetap_input *input = script_open(script);
	int fd = open("dump", O_WRONLY | O_CREAT | O_TRUNC, 0600);

	assert_ok(wavetap_dump(input, fd, flags));
	close(fd);
	wavetap_input_close(input);
	return read_text("dump");
}

void script_export(struct script *script, const char *name, const char *path, int64_t from,
		   int64_t to)
{
	struct wavetap_export_options options = { sizeof(options), WAVETAP_EXPORT_FORCE, from, to };
	struct wavetap_input *input = script_open(script);

	assert_ok(wavetap_export(input, name, path, &options));
	wavetap_input_close(input);
}

char *read_text(const char *path)
{
	FILE *file = fopen(path, "r");
	char *text = NULL;
	size_t size = 0;

	assert_non_null(file);
	if (getdelim(&text, &size, '\0', file) < 0)
		text[0] = '\0';
	fclose(file);
	return text;
}

const char *json_at(struct json_object *object, const char *pointer)
{
	struct json_object *value;

	if (json_pointer_get(object, pointer, &value))
		return "(missing)";
	return json_object_get_string(value) ?: "null";
}

int enter_scratch(void **state)
{
	static char path[] = P_tmpdir "/wavetap-test-XXXXXX";

	*state = path;
	return mkdtemp(path) ? chdir(path) : -1;
}

int leave_scratch(void **state)
{
	return remove_tree(*state);
}
