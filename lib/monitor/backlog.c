// SPDX-License-Identifier: MIT
/* The records of one period, from the reader to the input. */
#include "monitor/private.h"
#include "util/clock.h"
#include "util/error.h"

#define BACKLOG_SIZE_MAX (64u << 20)
#define DEFERRAL_MAX_NS	 NS_PER_S
#define TYPE_GAP	 WAVETAP_TYPE_RESERVED

struct gap_marker {
	struct wavetap_record header;
	uint64_t lost;
};

static int mark_gap(struct wt_backlog *backlog, uint64_t lost)
{
	const struct gap_marker marker = { { 0, TYPE_GAP, sizeof(lost) }, lost };

	return lost ? wt_buffer_append(&backlog->records, &marker, sizeof(marker)) : 0;
}

int wt_watched_take(struct wt_watched *watched, const struct wavetap_batch *batch)
{
	struct wt_backlog *backlog = &watched->rings[batch->ring];
	size_t size = (size_t)((const char *)batch->end - (const char *)batch->begin);
	int err = wt_buffer_append(&watched->definitions, batch->definitions,
				   batch->definitions_size);

	watched->has_ended = batch->last;
	if (!err && batch->error && !watched->error && !(watched->error = strdup(batch->error)))
		return wt_no_memory();
	if (err || (!size && !batch->lost))
		return err;
	backlog->stream.cpu = batch->cpu;
	if (backlog->records.count < BACKLOG_SIZE_MAX) {
		err = mark_gap(backlog, batch->lost);
		return err ?: wt_buffer_append(&backlog->records, batch->begin, size);
	}
	backlog->overflow += batch->lost;
	wavetap_for_each_record(record, batch)
		backlog->overflow++;
	return 0;
}

static struct wavetap_record *record_at(const struct wt_backlog *backlog, size_t offset)
{
	return (void *)(backlog->records.items + offset);
}

static int give(struct wt_backlog *backlog, enum wt_batch_kind kind, struct wt_record record)
{
	backlog->batch = record;
	backlog->stream.batch = kind;
	backlog->stream.next = &backlog->batch;
	backlog->stream.end = &backlog->batch + 1;
	return 0;
}

/* The merge refills a stream as soon as its record is decoded, so what has begun is its doing. */
static int put_down(struct wt_backlog *backlog)
{
	struct wavetap_record *record = backlog->in_hand;
	struct wt_period *period = backlog->period;
	bool is_moved = record && period->has_begun && period->begun != (int64_t)record->time;

	period->has_begun = false;
	backlog->in_hand = NULL;
	return is_moved ? wt_map_put(&period->moved, &period->begun, sizeof(int64_t), record) : 0;
}

static int refill(struct wt_stream *stream)
{
	struct wt_backlog *backlog = container_of(stream, struct wt_backlog, stream);
	struct wavetap_record *record;
	int err = put_down(backlog);

	if (err)
		return err;
	if (backlog->read == backlog->due)
		return give(backlog, WT_BATCH_END,
			    (struct wt_record){ MAX(backlog->time, backlog->period->until) });
	record = record_at(backlog, backlog->read);
	backlog->read += WAVETAP_RECORD_SPACE(record->size);
	backlog->time = MAX(backlog->time, (int64_t)record->time);
	if (record->type == TYPE_GAP) {
		backlog->gap = (struct wt_break){ WT_BREAK_LOST, wt_load64(record + 1) };
		return give(backlog, WT_BATCH_BREAK,
			    (struct wt_record){ backlog->time, 0, sizeof(backlog->gap),
						&backlog->gap });
	}
	backlog->in_hand = record;
	return give(backlog, WT_BATCH_RECORDS,
		    (struct wt_record){ backlog->time, record->type, record->size, record + 1 });
}

/*
 * The rings of CPUs are drained one after the other, so one may already have the end of what
 * another has yet to begin. Up to the period's end, which came before the draining, all are whole.
 */
static size_t size_until(const struct wt_backlog *backlog, int64_t until)
{
	for (size_t at = 0; at < backlog->records.count;) {
		const struct wavetap_record *record = record_at(backlog, at);

		/* A provider whose clock is far ahead is not waited for. */
		if (record->time > (uint64_t)until)
			return record->time - until < DEFERRAL_MAX_NS ? at : backlog->records.count;
		at += WAVETAP_RECORD_SPACE(record->size);
	}
	return backlog->records.count;
}

static int present_ring(struct wt_backlog *backlog, struct wt_channel *channel,
			struct wt_period *period, bool is_last)
{
	int err = mark_gap(backlog, backlog->overflow);

	backlog->overflow = 0;
	backlog->due = is_last ? backlog->records.count : size_until(backlog, period->until);
	if (err || !backlog->due)
		return err;
	backlog->stream = (struct wt_stream){ .origin = channel->desc.device,
					      .cpu = backlog->stream.cpu,
					      .refill = refill };
	backlog->period = period;
	backlog->read = 0;
	backlog->time = 0;
	backlog->in_hand = NULL;
	return wt_channel_add_stream(channel, &backlog->stream);
}

int wt_watched_present(struct wt_watched *watched, struct wavetap_input *input,
		       struct wt_period *period)
{
	const struct wt_channel_desc desc = {
		.format = watched->channel.desc.format,
		.name = watched->channel.desc.name,
		.device = watched->channel.device,
	};
	const struct wt_buffer *log = &watched->definitions;
	struct wt_channel *channel;
	int err = wt_input_add_channel(input, &desc, &channel);

	for (size_t at = 0; !err && at < log->count;) {
		const struct wavetap_record *entry = (const void *)(log->items + at);

		err = wt_channel_define(channel, entry->type, entry + 1, entry->size);
		at += WAVETAP_RECORD_SPACE(entry->size);
	}
	for (size_t i = 0; !err && i < watched->ring_count; i++)
		err = present_ring(&watched->rings[i], channel, period, watched->has_ended);
	return err;
}

static void carry_over(struct wt_backlog *backlog, const struct wt_map *open)
{
	size_t kept = 0, at = open->count ? 0 : backlog->due;

	for (size_t size; at < backlog->records.count; at += size) {
		const struct wavetap_record *record = record_at(backlog, at);

		size = WAVETAP_RECORD_SPACE(record->size);
		if (at >= backlog->due || wt_map_get(open, &record->time, sizeof(record->time))) {
			memmove(record_at(backlog, kept), record, size);
			kept += size;
		}
	}
	backlog->records.count = kept;
	backlog->due = 0;
}

void wt_watched_carry_over(struct wt_watched *watched, const struct wt_period *period)
{
	static const struct wt_map nothing;

	for (size_t i = 0; i < watched->ring_count; i++)
		carry_over(&watched->rings[i], watched->has_ended ? &nothing : &period->open);
}

void wt_watched_free(struct wt_watched *watched)
{
	for (size_t i = 0; i < watched->ring_count; i++)
		wt_array_free(&watched->rings[i].records);
	wt_array_free(&watched->definitions);
	free(watched->error);
	free(watched);
}
