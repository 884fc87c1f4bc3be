// SPDX-License-Identifier: MIT
#include "trace/cursor.h"

#include <inttypes.h>

#include "trace/codec.h"
#include "util/error.h"

#define TIME_MAX (INT64_C(1) << 62)

#define WORTH_A_THREAD 1024 /* records in a chunk */
#define STREAMS_AHEAD  16

/* What the next batch is taken from. */
enum phase { NEXT_CHUNK, BREAK_END, CONTEXT, RECORDS, STALL_END, END };

struct wt_reading {
	enum phase phase;
	struct wt_chunk header; /* of the last chunk that could be read */
	bool has_header;
	uint64_t records; /* of the stream, up to the current batch */
	struct wt_unpacker unpacker;

	struct wt_clock_line line;
	int64_t time; /* the latest so far */
	/* Of the last whole chunk. It holds only at a break or the end: records may be written
	 * late. */
	int64_t until;
	struct wt_break interruption;
	size_t stall, stall_count;
	struct wt_record single, batch[WT_UNPACK_MAX];
};

/* The result is not before @earliest, whatever the file says. */
static WT_INLINE int64_t convert(const struct wt_trace_cursor *cursor, struct wt_clock_line *line,
				 uint64_t raw, int64_t earliest)
{
	int64_t time;

	if (cursor->counts_ticks)
		raw = (uint64_t)wt_clocks_convert(&cursor->index->clocks, line, raw);
	time = (int64_t)(raw + (uint64_t)cursor->offset);
	if (cursor->drift.slope)
		time = wt_drift_correct(&cursor->drift, time);
	return MIN(MAX(time, earliest), TIME_MAX);
}

static int64_t advance(const struct wt_trace_cursor *cursor, uint64_t raw)
{
	struct wt_reading *reading = cursor->reading;

	reading->time = convert(cursor, &reading->line, raw, reading->time);
	return reading->time;
}

/* Like the other give_ functions, this returns 1: there is a batch. */
static int give_records(struct wt_trace_cursor *cursor, enum wt_batch_kind kind, size_t count)
{
	const struct wt_trace_cursor fixed = *cursor; /* so that the loop keeps it in registers */
	struct wt_reading *reading = cursor->reading;
	struct wt_clock_line line = reading->line;
	int64_t time = reading->time;

	for (size_t i = 0; i < count; i++) {
		time = convert(&fixed, &line, (uint64_t)reading->batch[i].time, time);
		reading->batch[i].time = time;
	}
	reading->line = line;
	reading->time = time;
	cursor->stream.batch = kind;
	cursor->stream.next = reading->batch;
	cursor->stream.end = reading->batch + count;
	return 1;
}

static int give_single(struct wt_trace_cursor *cursor, enum wt_batch_kind kind, int64_t time,
		       enum phase next)
{
	struct wt_reading *reading = cursor->reading;

	reading->single = (struct wt_record){ time, 0, sizeof(reading->interruption),
					      &reading->interruption };
	reading->phase = next;
	cursor->stream.batch = kind;
	cursor->stream.next = &reading->single;
	cursor->stream.end = &reading->single + 1;
	return 1;
}

static int give_break(struct wt_trace_cursor *cursor, enum wt_break_cause cause, uint64_t lost,
		      enum phase next)
{
	struct wt_reading *reading = cursor->reading;

	reading->interruption = (struct wt_break){ cause, lost };
	if (cause != WT_BREAK_STALLED)
		reading->time = MAX(reading->time, reading->until);
	return give_single(cursor, WT_BATCH_BREAK, reading->time, next);
}

/* Looks at what lies between the chunk before and this one. */
static int enter_chunk(struct wt_trace_cursor *cursor, const struct wt_chunk *header)
{
	struct wt_reading *reading = cursor->reading;
	bool is_first = !reading->has_header;
	uint64_t missing = header->first - reading->records;
	uint64_t lost = header->lost - reading->header.lost;

	reading->header = *header;
	reading->has_header = true;
	reading->records = header->first;
	reading->phase = is_first ? CONTEXT : RECORDS;
	if (cursor->holds_stalls || (is_first && cursor->index->host.is_flight && missing))
		return 0;
	if (missing)
		return give_break(cursor, WT_BREAK_DAMAGED, missing + lost, BREAK_END);
	if (lost)
		return give_break(cursor, WT_BREAK_LOST, lost, CONTEXT);
	if (header->flags & WT_CHUNK_RESUMED && !is_first)
		return give_break(cursor, WT_BREAK_PAUSED, 0, BREAK_END);
	return 0;
}

static int tell_of_contradiction(const struct wt_trace_cursor *cursor)
{
	wt_input_damage(cursor->io->input, "%s: the chunk at byte %" PRIu64 " contradicts itself",
			cursor->index->path, cursor->entry->chunks.items[cursor->next_chunk - 1]);
	cursor->reading->phase = NEXT_CHUNK;
	return 0;
}

/* Without an end marker, or in a snapshot, a stream simply stops. */
static int leave_last_chunk(struct wt_trace_cursor *cursor)
{
	struct wt_reading *reading = cursor->reading;
	bool is_whole = !cursor->index->end.is_known || cursor->index->host.is_flight ||
			cursor->holds_stalls || reading->header.flags & WT_CHUNK_LAST;

	reading->phase = END;
	return is_whole ? 0 : give_break(cursor, WT_BREAK_DAMAGED, 0, END);
}

static void fetch_next(struct wt_trace_cursor *cursor)
{
	if (!cursor->fetch && cursor->next_chunk < cursor->entry->chunks.count)
		cursor->fetch = wt_fetch_chunk(cursor->ahead, cursor->index,
					       cursor->entry->chunks.items[cursor->next_chunk]);
}

/* Streams begin in their order, and those that are taken by chunks also go on in it. */
static void fetch_following(struct wt_trace_cursor *cursor)
{
	struct wt_trace_cursor *other = cursor->following;

	for (int i = 0; i < STREAMS_AHEAD; i++, other = other->following)
		if ((cursor->next_chunk == 1 && !other->next_chunk) ||
		    (cursor->stream.pace == WT_PACE_BY_CHUNK &&
		     other->stream.pace == WT_PACE_BY_CHUNK))
			fetch_next(other);
}

static void fetch_in_time(struct wt_trace_cursor *cursor)
{
	const struct wt_unpacker *unpacker = &cursor->reading->unpacker;

	if (cursor->stream.pace == WT_PACE_AT_ONCE ||
	    (cursor->stream.pace == WT_PACE_IN_TIME &&
	     unpacker->count - unpacker->next <= cursor->lead))
		fetch_next(cursor);
}

static void drop_body(struct wt_trace_cursor *cursor)
{
	wt_hold_put(cursor->stream.hold);
	cursor->stream.hold = NULL;
}

/* The body is then the stream's hold. */
static int read_chunk(struct wt_trace_cursor *cursor, struct wt_chunk *header)
{
	uint64_t offset = cursor->entry->chunks.items[cursor->next_chunk++];
	struct wt_buffer body = { 0 };
	int err = 0;

	drop_body(cursor);
	if (!wt_fetch_take_chunk(cursor->fetch, header, &body))
		err = wt_trace_read_chunk(cursor->index, cursor->io, offset, header, &body);
	cursor->fetch = NULL;
	cursor->stream.hold = err ? NULL : malloc(sizeof(*cursor->stream.hold));
	if (!cursor->stream.hold) {
		wt_array_free(&body);
		return err ?: wt_no_memory();
	}
	*cursor->stream.hold = (struct wt_hold){ 1, body.capacity, body.items };
	if (cursor->ahead && header->count >= WORTH_A_THREAD)
		fetch_following(cursor);
	return 0;
}

static int next_chunk(struct wt_trace_cursor *cursor)
{
	struct wt_reading *reading = cursor->reading;
	struct wt_chunk header;
	int err;

	if (cursor->next_chunk == cursor->entry->chunks.count)
		return leave_last_chunk(cursor);
	err = read_chunk(cursor, &header);
	if (err)
		return err == -EBADMSG ? 0 : err;
	if (header.first < reading->records || header.lost < reading->header.lost ||
	    wt_unpacker_init(&reading->unpacker, &header, cursor->stream.hold->data))
		return tell_of_contradiction(cursor);
	return enter_chunk(cursor, &header);
}

static int end_break(struct wt_trace_cursor *cursor)
{
	return give_single(cursor, WT_BATCH_BREAK_END,
			   advance(cursor, cursor->reading->header.from), CONTEXT);
}

static int next_context(struct wt_trace_cursor *cursor)
{
	struct wt_reading *reading = cursor->reading;
	int count = wt_unpack_context(&reading->unpacker, reading->batch);

	if (count < 0)
		return tell_of_contradiction(cursor);
	advance(cursor, reading->header.from);
	if (count)
		return give_records(cursor, WT_BATCH_CONTEXT, (size_t)count);
	reading->phase = RECORDS;
	return 0;
}

/* A reader that takes streams a chunk at a time waits here, where a stream holds no memory. */
static int leave_chunk(struct wt_trace_cursor *cursor)
{
	struct wt_reading *reading = cursor->reading;

	reading->phase = NEXT_CHUNK;
	if (!reading->header.count || cursor->next_chunk == cursor->entry->chunks.count)
		return 0;
	drop_body(cursor);
	return give_single(cursor, WT_BATCH_BREAK_END, reading->time, NEXT_CHUNK);
}

static int next_records(struct wt_trace_cursor *cursor)
{
	struct wt_reading *reading = cursor->reading;
	int count;

	if (reading->stall < reading->stall_count) {
		advance(cursor, (uint64_t)reading->batch[reading->stall].time);
		return give_break(cursor, WT_BREAK_STALLED, 0, STALL_END);
	}
	count = wt_unpack(&reading->unpacker, reading->batch);
	if (count < 0)
		return tell_of_contradiction(cursor);
	reading->records += (uint64_t)count;
	if (cursor->ahead && reading->header.count >= WORTH_A_THREAD)
		fetch_in_time(cursor);
	if (!count) {
		reading->until =
			convert(cursor, &reading->line, reading->header.until, reading->time);
		return leave_chunk(cursor);
	}
	if (!cursor->holds_stalls)
		return give_records(cursor, WT_BATCH_RECORDS, (size_t)count);
	reading->stall = 0;
	reading->stall_count = (size_t)count;
	return 0;
}

static int end_stall(struct wt_trace_cursor *cursor)
{
	const struct wt_record *stall = &cursor->reading->batch[cursor->reading->stall++];
	uint64_t end = stall->size == sizeof(end) ? wt_load64(stall->data) : (uint64_t)stall->time;

	return give_single(cursor, WT_BATCH_BREAK_END, advance(cursor, end), RECORDS);
}

static int end_stream(struct wt_trace_cursor *cursor)
{
	cursor->end =
		(struct wt_record){ .time = MAX(cursor->reading->time, cursor->reading->until) };
	wt_trace_cursor_release(cursor);
	cursor->stream.batch = WT_BATCH_END;
	cursor->stream.next = &cursor->end;
	cursor->stream.end = &cursor->end + 1;
	return 1;
}

static int refill(struct wt_stream *stream)
{
	static int (*const steps[])(struct wt_trace_cursor *) = {
		[NEXT_CHUNK] = next_chunk, [BREAK_END] = end_break, [CONTEXT] = next_context,
		[RECORDS] = next_records,  [STALL_END] = end_stall, [END] = end_stream,
	};
	struct wt_trace_cursor *cursor = container_of(stream, struct wt_trace_cursor, stream);
	int result = 0;

	if (!cursor->reading) {
		cursor->reading = calloc(1, sizeof(*cursor->reading));
		if (!cursor->reading)
			return wt_no_memory();
		cursor->reading->time = cursor->reading->until = stream->start;
	}
	while (!result)
		result = steps[cursor->reading->phase](cursor);
	return MIN(result, 0);
}

void wt_trace_cursor_init(struct wt_trace_cursor *cursor)
{
	struct wt_clock_line line = { 0 };

	cursor->stream.start = convert(cursor, &line, cursor->entry->from, -TIME_MAX);
	cursor->stream.refill = refill;
}

void wt_trace_cursor_release(struct wt_trace_cursor *cursor)
{
	drop_body(cursor);
	free(cursor->reading);
	cursor->reading = NULL;
}
