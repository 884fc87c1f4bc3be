// SPDX-License-Identifier: MIT
/* Reads through wavetap_read(). A node's rings are walked by the same code as these. */
#include <wavetap/wavetap.h>

#include "channel-read.h"

static struct wavetap_feed *feed;
static struct wavetap_reader *reader;

static void offer(uint64_t value)
{
	const uint64_t payload[PAYLOAD_SIZE / 8] = { value };

	wavetap_feed_add(feed, 0, 1, payload, sizeof(payload));
	wavetap_feed_publish(feed);
}

static int consume(const struct wavetap_batch *batch, void *context)
{
	wavetap_for_each_record(record, batch)
		sum += *(const uint64_t *)wavetap_record_data(record);
	return 0;
}

__attribute__((noinline)) int measured(void)
{
	return wavetap_read(reader);
}

int main(int argc, char **argv)
{
	static const struct wavetap_channel_desc channel = { "load", "raw", "load" };
	const struct wavetap_provider_options device = { sizeof(device), "bench", &channel, 1 };
	const struct wavetap_reader_options options = { sizeof(options), .ring_size = RING_SIZE };
	struct wavetap_provider *provider;

	if (wavetap_init() || wavetap_provider_open(&device, &provider) ||
	    wavetap_reader_open(&options, consume, NULL, &reader) ||
	    wavetap_enable(reader, "bench", NULL)) {
		fprintf(stderr, "%s\n", wavetap_error());
		return 1;
	}
	feed = wavetap_provider_feed(provider, 0);
	return run(argc, argv);
}
