// SPDX-License-Identifier: MIT
/*
 * Follows the channels of one kind, and prints a line for each record.
 *
 *   reader KIND [DEVICE]
 */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

#include <wavetap/wavetap.h>

static int print_batch(const struct wavetap_batch *batch, void *context)
{
	const struct wavetap_channel_info *channel = &batch->subscription->channel;

	if (batch->lost)
		printf("%s/%s lost %" PRIu64 "\n", channel->device, channel->desc.name,
		       batch->lost);
	wavetap_for_each_record(record, batch)
		printf("%s/%s time %llu type %u size %u\n", channel->device, channel->desc.name,
		       record->time, record->type, record->size);
	if (batch->last)
		printf("%s/%s %s\n", channel->device, channel->desc.name,
		       batch->error ? "failed" : "ended");
	return fflush(stdout) ? wavetap_fail(-errno, "cannot write: %m") : 0;
}

static int follow(struct wavetap_reader *reader, const char *device, const char *kind)
{
	struct pollfd ready = { wavetap_reader_fd(reader), POLLIN };
	int err = wavetap_enable(reader, device, kind);

	if (err)
		return err;
	while (!err && poll(&ready, 1, -1) >= 0)
		err = wavetap_read(reader);
	return err == -ENODEV ? 0 : err;
}

int main(int argc, char **argv)
{
	const struct wavetap_reader_options options = { .size = sizeof(options),
							.monotonic = true };
	struct wavetap_reader *reader = NULL;
	int err;

	if (argc < 2 || argc > 3) {
		fputs("Usage: reader KIND [DEVICE]\n", stderr);
		return 2;
	}
	err = wavetap_init() ?: wavetap_reader_open(&options, print_batch, NULL, &reader);
	err = err ?: follow(reader, argv[2], argv[1]);
	if (err)
		fprintf(stderr, "reader: %s\n", wavetap_error());
	wavetap_reader_close(reader);
	wavetap_shutdown();
	return err ? 1 : 0;
}
