// SPDX-License-Identifier: MIT
#include <poll.h>
#include <stdio.h>

#include "support/rig.h"

static void take_definitions(struct tally *tally, struct tally_channel *channel,
			     const struct wavetap_batch *batch)
{
	const struct wavetap_batch entries = {
		.begin = batch->definitions,
		.end = (const void *)((const char *)batch->definitions + batch->definitions_size),
	};

	tally->definitions_size += batch->definitions_size;
	wavetap_for_each_record(entry, &entries)
		if (entry->type == WAVETAP_DEFINE_RECORD && wt_load32(entry + 1) == TICK_TYPE)
			channel->is_declared = true;
}

static void take_tick(struct tally *tally, struct tally_channel *channel,
		      const struct wavetap_record *record)
{
	const struct tick *tick = wavetap_record_data(record);

	tally->faults += !channel->is_declared || record->type != TICK_TYPE;
	for (size_t i = 0; i < record->size - sizeof(*tick); i++)
		tally->faults += tick->fill[i] != (uint8_t)(tick->sequence + i);
	if (channel->has_records && tick->sequence < channel->next)
		tally->faults++;
	else if (channel->has_records)
		tally->skipped += tick->sequence - channel->next;
	channel->has_records = true;
	channel->next = tick->sequence + 1;
	tally->delivered++;
	tally->bytes += record->size;
	tally->last_time = record->time;
}

static int consume(const struct wavetap_batch *batch, void *context)
{
	struct tally *tally = context;
	struct tally_channel *channel = batch->subscription->user;

	if (!channel) {
		channel = &tally->channels[tally->begun++ % ARRAY_SIZE(tally->channels)];
		*channel = (struct tally_channel){ 0 };
		batch->subscription->user = channel;
	}
	if (batch->definitions_size)
		take_definitions(tally, channel, batch);
	tally->faults += batch->ring >= batch->subscription->ring_count;
	tally->lost += batch->lost;
	channel->next += batch->lost;
	wavetap_for_each_record(record, batch)
		take_tick(tally, channel, record);
	tally->ended += batch->last;
	if (batch->error)
		snprintf(tally->error, sizeof(tally->error), "%s", batch->error);
	return tally->result;
}

void tally_open(struct tally *tally, const struct wavetap_reader_options *options)
{
	struct wavetap_reader_options ours = options ? *options :
						       (struct wavetap_reader_options){ 0 };

	ours.size = sizeof(ours);
	ours.timeout_ms = ours.timeout_ms ?: PATIENCE_MS;
	ours.latency_ms = ours.latency_ms ?: 5;
	ours.ring_size = ours.ring_size ?: 256 << 10;
	*tally = (struct tally){ 0 };
	assert_ok(wavetap_reader_open(&ours, consume, tally, &tally->reader));
}

void tally_close(struct tally *tally)
{
	wavetap_reader_close(tally->reader);
	assert_int_equal(tally->faults, 0);
}

bool tally_is_readable(const struct tally *tally, int timeout_ms)
{
	struct pollfd fd = { wavetap_reader_fd(tally->reader), POLLIN };

	return poll(&fd, 1, timeout_ms) > 0;
}

int tally_read(struct tally *tally)
{
	assert_true(tally_is_readable(tally, PATIENCE_MS));
	return wavetap_read(tally->reader);
}

int tally_read_to_the_end(struct tally *tally)
{
	int err;

	while (!(err = tally_read(tally)))
		;
	return err;
}
