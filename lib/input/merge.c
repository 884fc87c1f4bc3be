// SPDX-License-Identifier: MIT
/* Merges the streams by time, and by their order where times are equal. */
#include "input/reading.h"
#include "input/tournament.h"
#include "util/error.h"

/* Times within this bound can be added to and subtracted from each other. */
#define TIME_LIMIT (INT64_C(1) << 62)
#define FINISHED   INT64_MAX

/* The records by which all streams together may be ahead, if the output sorts. */
#define SORTED_RECORDS	 (256 << 10)
#define TURN_RECORDS_MAX 1024

/* A sweep ends at this many streams in a row that it cannot take. */
#define SWEEP_MISSES_MAX 8

struct feed {
	const struct wt_record *next;
	const struct wt_record *plain_end; /* those before it need nothing but consume() */
	const struct wt_record *end;
	struct wt_stream *stream;
	const void *state; /* what consume() will want from memory */
	int (*consume)(struct wt_stream *stream, const struct wt_record *records, size_t count);
	ptrdiff_t (*consume_ahead)(struct wt_stream *stream, const struct wt_record *records,
				   size_t count);
	int64_t last_time; /* of the batch; before the first, the start; after the last, FINISHED */
	bool is_independent, is_in_break;
};

struct merge {
	struct wavetap_input *input;
	struct wt_consumer *consumer;
	struct feed *feeds;
	size_t feed_count;
	size_t turn; /* the records after which a stream that runs ahead gives way */
	struct wt_tournament tournament;
	int64_t alarm;
	bool has_origin;
	unsigned int part, last_part; /* streams of later parts are left waiting */
};

static void set_time(struct merge *merge, const struct feed *feed, int64_t time)
{
	wt_tournament_set(&merge->tournament, feed - merge->feeds, time);
}

static int64_t time_of(const struct merge *merge, const struct feed *feed)
{
	if (merge->last_part && feed->stream->part > merge->part)
		return FINISHED;
	return feed->next ? feed->next->time : feed->last_time;
}

/* Makes the earliest stream's time the base. False if all have finished. */
static bool rebase(struct merge *merge)
{
	const struct feed *end = merge->feeds + merge->feed_count;
	int64_t base = FINISHED;

	for (;; merge->part++) {
		for (const struct feed *feed = merge->feeds; feed < end; feed++)
			base = MIN(base, time_of(merge, feed));
		if (base != FINISHED)
			break;
		if (merge->part >= merge->last_part)
			return false;
	}
	merge->tournament.base = base;
	memset(merge->tournament.tree, 0xff, sizeof(uint64_t) * 2 << merge->tournament.bits);
	for (const struct feed *feed = merge->feeds; feed < end; feed++)
		if (time_of(merge, feed) != FINISHED)
			set_time(merge, feed, time_of(merge, feed));
	return true;
}

/* Once the origin is known, which takes all parts. */
static bool part_ways(struct merge *merge)
{
	wt_array_for_each(stream, &merge->input->streams)
		merge->last_part = MAX(merge->last_part, (*stream)->part);
	return !merge->last_part || rebase(merge);
}

static uint64_t alarm_key(const struct merge *merge)
{
	return wt_tournament_key(&merge->tournament, merge->alarm, 0);
}

static bool is_all_due(const struct merge *merge, const struct feed *feed)
{
	size_t index = feed - merge->feeds;

	return wt_tournament_key(&merge->tournament, feed->last_time, index) <
	       MIN(alarm_key(merge), wt_tournament_rival(&merge->tournament, index));
}

static bool is_decoded(const struct wt_stream *stream)
{
	return stream->batch == WT_BATCH_RECORDS || stream->batch == WT_BATCH_CONTEXT;
}

static bool is_sane(int64_t time)
{
	return time > -TIME_LIMIT && time < TIME_LIMIT;
}

static int send_event(struct merge *merge, struct feed *feed, enum wt_batch_kind kind, int64_t time)
{
	const struct wt_record record = { time };

	return merge->consumer->event(feed->stream, kind, &record);
}

static int end_break(struct merge *merge, struct feed *feed, int64_t time)
{
	if (!feed->is_in_break)
		return 0;
	feed->is_in_break = false;
	return send_event(merge, feed, WT_BATCH_BREAK_END, time);
}

static int finish(struct merge *merge, struct feed *feed, int64_t time)
{
	feed->next = feed->plain_end = feed->end = NULL;
	feed->last_time = FINISHED;
	set_time(merge, feed, FINISHED);
	return end_break(merge, feed, time) ?: send_event(merge, feed, WT_BATCH_END, time);
}

static int check_in(struct merge *merge)
{
	struct wavetap_input *input = merge->input;
	int err = *merge->consumer->error ?: input->timeline->error;

	if (err || !input->progress)
		return err;
	err = input->progress(input, input->progress_context);
	return err < 0 ? wt_fail(err, "the reading of %s was stopped", input->path) : 0;
}

/* Leaves feed->next NULL if the stream had to be given up. */
static int refill(struct merge *merge, struct feed *feed)
{
	struct wt_stream *stream = feed->stream;
	int err = check_in(merge) ?: stream->refill(stream);

	if (err)
		return err;
	if (!is_sane(stream->next->time) || !is_sane(stream->end[-1].time)) {
		wt_stream_damage(stream,
				 is_sane(stream->next->time) ? stream->end - 1 : stream->next,
				 "the time is out of range, so the rest of the stream is skipped");
		return finish(merge, feed, feed->last_time);
	}
	feed->next = feed->plain_end = stream->next;
	feed->end = stream->end;
	feed->last_time = stream->end[-1].time;
	if (stream->batch == WT_BATCH_RECORDS)
		merge->input->records += stream->end - stream->next;
	return 0;
}

static void pass_time(struct merge *merge, int64_t time)
{
	if (merge->has_origin)
		merge->input->end = MAX(merge->input->end, time);
}

/* Its next batch is made only when that is due, or it would be out of the cache by then. */
static int give_way(struct merge *merge, struct feed *feed)
{
	feed->next = feed->plain_end = feed->end = NULL;
	set_time(merge, feed, feed->last_time);
	return 0;
}

/* Takes what need not wait, and queues the stream under the time of what must. */
static int advance(struct merge *merge, struct feed *feed)
{
	for (size_t ahead = 0;;) {
		int err = feed->next == feed->end ? refill(merge, feed) : 0;
		ptrdiff_t taken;

		if (err || !feed->next)
			return err;
		if (!feed->consume_ahead || !merge->has_origin || feed->is_in_break ||
		    !is_decoded(feed->stream))
			break;
		taken = feed->consume_ahead(feed->stream, feed->next, feed->end - feed->next);
		if (taken < 0)
			return (int)taken;
		feed->plain_end = feed->next += taken;
		if (feed->next < feed->end)
			break;
		pass_time(merge, feed->last_time);
		ahead += taken;
		if (ahead >= merge->turn)
			return give_way(merge, feed);
	}
	/* An independent stream stays the winner until it ends. */
	if (!feed->is_independent || !merge->has_origin)
		set_time(merge, feed, feed->next->time);
	return 0;
}

static int take_records(struct merge *merge, struct feed *feed)
{
	const struct wt_record *records = feed->next;
	size_t count = 1;

	if (feed->stream->batch == WT_BATCH_CONTEXT && merge->consumer->records) {
		feed->next = feed->end;
		return 0;
	}
	if (feed->is_independent || is_all_due(merge, feed))
		count = feed->end - records;
	else if (!feed->consume_ahead)
		feed->plain_end = feed->end - 1;
	feed->next += count;
	pass_time(merge, records[count - 1].time);
	return feed->consume(feed->stream, records, count);
}

static int take_break(struct merge *merge, struct feed *feed)
{
	const struct wt_record *record = feed->next;
	struct wt_break what;

	feed->next = feed->end;
	if (feed->stream->batch == WT_BATCH_BREAK_END)
		return 0;
	memcpy(&what, record->data, sizeof(what));
	wt_input_add_lost(merge->input, what.lost);
	feed->is_in_break = true;
	return merge->consumer->event(feed->stream, WT_BATCH_BREAK, record);
}

static bool is_resting(const struct feed *feed)
{
	return feed->consume_ahead && feed->next && !feed->is_in_break &&
	       feed->stream->batch == WT_BATCH_BREAK_END;
}

/*
 * @leader has run on from a rest, and so do the streams that it has overtaken, in
 * their order. That is the order in which a source can read ahead, and in which
 * neighbours' messages wait least for each other.
 */
static int sweep(struct merge *merge, const struct feed *leader)
{
	const size_t count = merge->feed_count, first = leader - merge->feeds;
	int err = 0;

	for (size_t i = 1, misses = 0; !err && i < count && misses < SWEEP_MISSES_MAX; i++) {
		struct feed *feed = &merge->feeds[(first + i) % count];

		misses++;
		if (!is_resting(feed) || time_of(merge, feed) >= time_of(merge, leader))
			continue;
		misses = 0;
		feed->next = feed->end;
		err = advance(merge, feed);
	}
	return err;
}

static int end_rest(struct merge *merge, struct feed *feed)
{
	int err;

	feed->next = feed->end;
	err = advance(merge, feed);
	return err || feed->stream->pace != WT_PACE_BY_CHUNK ? err : sweep(merge, feed);
}

/* All that is rare: the ends of a batch, breaks and alarms. Gives 1 to end the reading. */
static int step(struct merge *merge, struct feed *feed)
{
	const struct wt_stream *stream = feed->stream;
	int64_t time = time_of(merge, feed);
	int err;

	merge->input->settled = time;
	if (!feed->next)
		return advance(merge, feed);
	if (!merge->has_origin && stream->batch != WT_BATCH_END) {
		merge->has_origin = true;
		merge->input->origin = merge->input->end = time;
	}
	if (merge->has_origin && time >= merge->alarm &&
	    !merge->consumer->wake(merge->consumer, time, &merge->alarm))
		return 1;
	pass_time(merge, time);
	if (stream->batch == WT_BATCH_END)
		return finish(merge, feed, time);
	if (is_resting(feed))
		return end_rest(merge, feed);
	err = end_break(merge, feed, time);
	if (!err)
		err = is_decoded(stream) ? take_records(merge, feed) : take_break(merge, feed);
	return err ?: advance(merge, feed);
}

/* Takes the plain records that are due, which is nearly all of them. */
static int take_plain(struct merge *merge)
{
	const struct wt_tournament tournament = merge->tournament;
	const uint64_t limit = alarm_key(merge);
	struct feed *const feeds = merge->feeds;
	int err = 0;

	for (uint64_t key = tournament.tree[1]; !err && key < limit;) {
		size_t index = wt_tournament_index(&tournament, key);
		struct feed *feed = &feeds[index];
		const struct wt_record *record = feed->next;
		const struct feed *following;

		if (record >= feed->plain_end)
			break;
		/* This comes first, to overlap with the decoder's misses and mispredictions. */
		key = wt_tournament_set(&tournament, index, record[1].time);
		feed->next = record + 1;
		following = &feeds[wt_tournament_index(&tournament, key)];
		__builtin_prefetch((const char *)record + 3 * sizeof(*record));
		__builtin_prefetch(following->next);
		__builtin_prefetch(following->state);
		err = feed->consume(feed->stream, record, 1);
	}
	return err;
}

static int run(struct merge *merge)
{
	const struct wt_tournament *tournament = &merge->tournament;
	int err = 0;

	for (bool has_more = rebase(merge); has_more && !err;) {
		bool had_origin = merge->has_origin;
		uint64_t key;

		err = take_plain(merge);
		key = tournament->tree[1];
		if (wt_tournament_is_far(tournament, key))
			has_more = rebase(merge);
		else if (!err)
			err = step(merge, &merge->feeds[wt_tournament_index(tournament, key)]);
		if (!err && merge->has_origin != had_origin && merge->input->order == WT_ANY_ORDER)
			has_more = part_ways(merge);
	}
	return MIN(err, 0);
}

static ptrdiff_t decode_all(struct wt_stream *stream, const struct wt_record *records, size_t count)
{
	return wt_input_channel(stream->channel)->format->decode(stream, records, count) ?:
		       (ptrdiff_t)count;
}

static void let_run_ahead(struct feed *feed, const struct wt_format *format, enum wt_order order)
{
	bool is_independent = format->is_independent && format->is_independent(feed->stream);

	if (is_independent && order == WT_ANY_ORDER) {
		feed->is_independent = true;
		feed->stream->pace = WT_PACE_AT_ONCE;
		return;
	}
	feed->consume_ahead = is_independent ? decode_all : format->decode_ahead;
	if (feed->consume_ahead && order != WT_BY_BATCH)
		feed->stream->pace = WT_PACE_BY_CHUNK;
}

static void add_feed(struct merge *merge, struct wt_stream *stream)
{
	const struct wt_format *format = wt_input_channel(stream->channel)->format;
	struct feed *feed = &merge->feeds[merge->feed_count++];

	feed->stream = stream;
	feed->state = merge->consumer->records ? stream->output : stream->state;
	feed->consume = merge->consumer->records ?: format->decode;
	feed->last_time = MAX(MIN(stream->start, TIME_LIMIT), -TIME_LIMIT);
	if (merge->input->order != WT_IN_TIME && !merge->consumer->records)
		let_run_ahead(feed, format, merge->input->order);
}

int wt_input_merge_some(struct wavetap_input *input, struct wt_stream *const *streams, size_t count,
			struct wt_consumer *consumer)
{
	/* With two bits or more, FINISHED is far from every base. */
	struct merge merge = { input, consumer, .tournament.bits = 2 };
	int err;

	merge.turn = input->order == WT_BY_BATCH ?
			     MIN(SORTED_RECORDS / count + 1, TURN_RECORDS_MAX) :
			     SIZE_MAX;
	merge.alarm = consumer->wake ? INT64_MIN : INT64_MAX;
	while ((size_t)1 << merge.tournament.bits < count)
		merge.tournament.bits++;
	merge.feeds = calloc((size_t)1 << merge.tournament.bits, sizeof(*merge.feeds));
	merge.tournament.tree = calloc((size_t)2 << merge.tournament.bits, sizeof(uint64_t));
	if (merge.feeds && merge.tournament.tree) {
		for (size_t i = 0; i < count; i++)
			add_feed(&merge, streams[i]);
		err = run(&merge);
	} else {
		err = wt_no_memory();
	}
	free(merge.feeds);
	free(merge.tournament.tree);
	return err;
}

int wt_input_merge(struct wavetap_input *input, struct wt_consumer *consumer)
{
	return wt_input_merge_some(input, input->streams.items, input->streams.count, consumer);
}
