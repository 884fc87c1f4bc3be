// SPDX-License-Identifier: MIT
/* The records of one period, from the reader to the input. */
#include "monitor/private.h"
#include "util/error.h"

#define BACKLOG_SIZE_MAX (64u << 20)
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

static int give(struct wt_backlog *backlog, enum wt_batch_kind kind, size_t count)
{
	backlog->stream.batch = kind;
	backlog->stream.next = backlog->batch;
	backlog->stream.end = backlog->batch + count;
	return 0;
}

static int refill(struct wt_stream *stream)
{
	struct wt_backlog *backlog = container_of(stream, struct wt_backlog, stream);
	size_t count = 0;

	while (count < WT_BACKLOG_BATCH && backlog->read < backlog->records.count) {
		const struct wavetap_record *record =
			(const void *)(backlog->records.items + backlog->read);

		if (record->type == TYPE_GAP && count)
			break;
		backlog->read += WAVETAP_RECORD_SPACE(record->size);
		backlog->time = MAX(backlog->time, (int64_t)record->time);
		if (record->type == TYPE_GAP) {
			backlog->gap = (struct wt_break){ WT_BREAK_LOST, wt_load64(record + 1) };
			backlog->batch[0] = (struct wt_record){ backlog->time, 0,
								sizeof(backlog->gap),
								&backlog->gap };
			return give(backlog, WT_BATCH_BREAK, 1);
		}
		backlog->batch[count++] =
			(struct wt_record){ backlog->time, record->type, record->size, record + 1 };
	}
	if (count)
		return give(backlog, WT_BATCH_RECORDS, count);
	backlog->batch[0] = (struct wt_record){ .time = MAX(backlog->time, backlog->until) };
	return give(backlog, WT_BATCH_END, 1);
}

static int present_ring(struct wt_backlog *backlog, struct wt_channel *channel, int64_t until)
{
	int err = mark_gap(backlog, backlog->overflow);

	backlog->overflow = 0;
	if (err || !backlog->records.count)
		return err;
	backlog->stream = (struct wt_stream){ .origin = channel->desc.device,
					      .cpu = backlog->stream.cpu,
					      .refill = refill };
	backlog->read = 0;
	backlog->time = 0;
	backlog->until = until;
	return wt_channel_add_stream(channel, &backlog->stream);
}

int wt_watched_present(struct wt_watched *watched, struct wavetap_input *input, int64_t until)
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
		err = present_ring(&watched->rings[i], channel, until);
	return err;
}

static void carry_over(struct wt_buffer *records, const struct wt_map *open)
{
	size_t kept = 0;

	for (size_t at = 0, size; open->count && at < records->count; at += size) {
		const struct wavetap_record *record = (const void *)(records->items + at);

		size = WAVETAP_RECORD_SPACE(record->size);
		if (wt_map_get(open, &record->time, sizeof(record->time))) {
			memmove(records->items + kept, record, size);
			kept += size;
		}
	}
	records->count = kept;
}

void wt_watched_carry_over(struct wt_watched *watched, const struct wt_map *open)
{
	for (size_t i = 0; i < watched->ring_count; i++)
		carry_over(&watched->rings[i].records, open);
}

void wt_watched_free(struct wt_watched *watched)
{
	for (size_t i = 0; i < watched->ring_count; i++)
		wt_array_free(&watched->rings[i].records);
	wt_array_free(&watched->definitions);
	free(watched);
}
