// SPDX-License-Identifier: MIT
/*
 * Every decoder, with whatever channels, definitions and records a trace can hold. No file lies
 * between, and each payload has an allocation of its own, so that a read past it is seen.
 */
#include "ascend/records.h"
#include "fuzz/support/fuzz.h"
#include "fuzz/support/steps.h"

#define TIME_MAX (INT64_C(1) << 62) /* a trace's reader gives none beyond */

struct stream {
	struct wt_stream stream;
	WT_ARRAY(struct wt_record) records;
	WT_ARRAY(enum wt_batch_kind) kinds;
	size_t next;
	int64_t time;
};

struct source {
	struct wavetap_input *input;
	struct wt_channel *channel;
	WT_ARRAY(struct stream *) streams;
	WT_ARRAY(void *) copies;
};

static struct bytes steps;

static void *keep(struct source *source, void *copy)
{
	require(copy && !wt_array_add(&source->copies, copy));
	return copy;
}

static const char *take_line(struct source *source, struct bytes *body)
{
	struct bytes line = take_part(body, "\n");

	return line.size ? keep(source, strndup((const char *)line.data, line.size)) : NULL;
}

static void add_channel(struct source *source, struct bytes body)
{
	struct wt_channel_desc desc;

	take(&body, &desc.pid, sizeof(desc.pid));
	desc.format = take_line(source, &body) ?: "";
	desc.name = take_line(source, &body) ?: "";
	desc.host = take_line(source, &body);
	desc.device = take_line(source, &body);
	desc.process = take_line(source, &body);
	require(!wt_input_add_channel(source->input, &desc, &source->channel));
}

static void add_definition(struct source *source, struct bytes body)
{
	uint32_t type;

	take(&body, &type, sizeof(type));
	require(!wt_channel_define(source->channel, type, body.data, body.size));
}

static int refill(struct wt_stream *base)
{
	struct stream *stream = container_of(base, struct stream, stream);

	base->batch = stream->kinds.items[stream->next];
	base->next = &stream->records.items[stream->next++];
	while (base->batch <= WT_BATCH_CONTEXT && stream->kinds.items[stream->next] == base->batch)
		stream->next++;
	base->end = &stream->records.items[stream->next];
	return 0;
}

static void add_stream(struct source *source, struct bytes body)
{
	struct stream *stream = keep(source, calloc(1, sizeof(*stream)));
	struct stream_step step;

	take(&body, &step, sizeof(step));
	stream->time = MIN(MAX(step.start, -TIME_MAX), TIME_MAX);
	stream->stream = (struct wt_stream){ .origin = "records",
					     .thread = take_line(source, &body),
					     .tid = step.tid,
					     .cpu = step.cpu,
					     .start = stream->time,
					     .starts_midway = step.starts_midway,
					     .refill = refill };
	require(!wt_array_add(&source->streams, stream));
	require(!wt_channel_add_stream(source->channel, &stream->stream));
}

static void append(struct stream *stream, enum wt_batch_kind kind, struct wt_record record)
{
	record.time = stream->time;
	require(!wt_array_add(&stream->records, record) && !wt_array_add(&stream->kinds, kind));
}

static void add_record(struct source *source, enum wt_batch_kind kind, struct bytes body)
{
	struct stream *stream = source->streams.items[source->streams.count - 1];
	struct record_step step;
	struct wt_break gap;
	void *payload;

	take(&body, &step, sizeof(step));
	stream->time += (int64_t)step.delay << step.scale % 30;
	stream->time = MIN(stream->time, TIME_MAX);
	gap = (struct wt_break){ step.type % 4, step.type / 4 };
	if (kind == WT_BATCH_BREAK)
		body = (struct bytes){ (const uint8_t *)&gap, sizeof(gap) };
	payload = memcpy(keep(source, malloc(body.size)), body.data, body.size);
	append(stream, kind, (struct wt_record){ 0, step.type, (uint32_t)body.size, payload });
}

static void take_step(struct source *source, struct bytes body)
{
	static const char record_steps[] = {
		[WT_BATCH_RECORDS] = STEP_RECORD,
		[WT_BATCH_CONTEXT] = STEP_CONTEXT,
		[WT_BATCH_BREAK] = STEP_BREAK,
		[WT_BATCH_BREAK_END] = STEP_BREAK_END,
	};
	const char *kind;
	char step;

	take(&body, &step, 1);
	kind = memchr(record_steps, step, sizeof(record_steps));
	if (step == STEP_CHANNEL)
		add_channel(source, body);
	else if (step == STEP_DEFINITION && source->channel)
		add_definition(source, body);
	else if (step == STEP_STREAM && source->channel)
		add_stream(source, body);
	else if (kind && source->streams.count)
		add_record(source, (enum wt_batch_kind)(kind - record_steps), body);
}

static int open_source(struct wavetap_input *input, const char *path, void **result)
{
	struct source *source = *result = calloc(1, sizeof(*source));

	require(source);
	source->input = input;
	for (struct bytes left = steps; left.size;)
		take_step(source, take_part(&left, PART_MARK));
	wt_array_for_each(stream, &source->streams)
		append(*stream, WT_BATCH_END, (struct wt_record){ 0 });
	return 0;
}

static void close_source(void *context)
{
	struct source *source = context;

	wt_array_for_each(stream, &source->streams) {
		wt_array_free(&(*stream)->records);
		wt_array_free(&(*stream)->kinds);
	}
	wt_array_for_each(copy, &source->copies)
		free(*copy);
	wt_array_free(&source->copies);
	wt_array_free(&source->streams);
	free(source);
}

static bool mentions(const char *format)
{
	return memmem(steps.data, steps.size, format, strlen(format));
}

void fuzz_one(struct bytes input)
{
	static const struct wt_source source = { .open = open_source, .close = close_source };

	steps = input;
	read_input(&source, "records",
		   mentions(WAVETAP_FORMAT_WAVES) * WITH_WAVES |
			   mentions(WAVETAP_FORMAT_PRINTF) * WITH_PRINTF |
			   mentions(WT_ASCEND_FORMAT) * WITH_ASCEND);
}
