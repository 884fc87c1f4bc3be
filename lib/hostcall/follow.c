// SPDX-License-Identifier: MIT
/* Prints live printf channels. */
#include <poll.h>

#include <wavetap/base.h>
#include <wavetap/channel.h>

#include "hostcall/printer.h"
#include "util/error.h"

/* Room for a burst of some 400,000 slots while a terminal catches up. */
#define RING_SIZE	 (32 << 20)
#define LATENCY_MS	 20
#define FLUSH_TIMEOUT_MS 2000

struct following {
	struct wavetap_printer *printer;
	struct wavetap_printf_counts *counts;
	WT_ARRAY(struct wt_observer *) observers; /* of the channels that have not ended */
	bool has_ended_any;
	char failure[1024]; /* why the first source to fail did so */
};

static int add_channel(struct following *following, struct wavetap_subscription *subscription)
{
	const struct wt_observer_desc desc = {
		.device = subscription->channel.device,
		.channel = subscription->channel.desc.name,
	};
	struct wt_observer *observer =
		wt_printer_observe(following->printer, desc, following->counts);

	if (!observer || wt_array_add(&following->observers, observer)) {
		wt_observer_free(observer);
		return wt_no_memory();
	}
	subscription->user = observer;
	return 0;
}

static int end_channel(struct following *following, const struct wavetap_batch *batch)
{
	const struct wavetap_channel_info *channel = &batch->subscription->channel;
	struct wt_observer *observer = batch->subscription->user;
	int err = wt_observe_end(observer, 0);

	if (batch->error && !following->failure[0])
		snprintf(following->failure, sizeof(following->failure),
			 "channel %s/%s ended early: %s", channel->device, channel->desc.name,
			 batch->error);
	wt_array_for_each(at, &following->observers)
		if (*at == observer)
			*at = following->observers.items[--following->observers.count];
	wt_observer_free(observer);
	batch->subscription->user = NULL;
	following->has_ended_any = true;
	return err;
}

static int consume(const struct wavetap_batch *batch, void *context)
{
	struct wavetap_subscription *subscription = batch->subscription;
	int err = 0;

	if (strcmp(subscription->channel.desc.format, WAVETAP_FORMAT_PRINTF) != 0)
		return 0;
	if (!subscription->user && add_channel(context, subscription))
		return -ENOMEM;
	if (batch->lost)
		wt_observe_gap(subscription->user, batch->lost);
	wavetap_for_each_record(record, batch) {
		const struct wt_record slot = { (int64_t)record->time, record->type, record->size,
						wavetap_record_data(record) };

		err = wt_observe(subscription->user, &slot, 1);
		if (err)
			return err;
	}
	return batch->last ? end_channel(context, batch) : 0;
}

static bool is_over(const struct following *following)
{
	return following->has_ended_any && !following->observers.count;
}

static int run(struct following *following, struct wavetap_reader *reader, const char *device,
	       int stop_fd)
{
	struct pollfd fds[] = { { wavetap_reader_fd(reader), POLLIN }, { stop_fd, POLLIN } };
	int err;

	while (!fds[1].revents) {
		err = wavetap_read(reader);
		if (err == -ENODEV || (!err && is_over(following)))
			return 0;
		err = err ?: wavetap_printer_flush(following->printer);
		if (err)
			return err;
		if (poll(fds, ARRAY_SIZE(fds), -1) < 0 && errno != EINTR)
			return wt_fail_errno("cannot wait for the channels");
	}
	/* Other readers may keep a channel running, and then no stop brings out its tail. */
	err = wavetap_flush(reader, FLUSH_TIMEOUT_MS);
	err = wavetap_disable(reader, device, WAVETAP_KIND_PRINTF) ?: err;
	return err == -ENODEV ? 0 : err;
}

int wavetap_printer_follow(struct wavetap_printer *printer, const char *device, int stop_fd,
			   struct wavetap_printf_counts *counts)
{
	static const struct wavetap_reader_options options = {
		.size = sizeof(options),
		.ring_size = RING_SIZE,
		.latency_ms = LATENCY_MS,
		.monotonic = true,
	};
	struct following following = { printer, counts };
	struct wavetap_reader *reader;
	int err = wavetap_reader_open(&options, consume, &following, &reader);

	*counts = (struct wavetap_printf_counts){ 0 };
	if (err)
		return err;
	err = wavetap_enable(reader, device, WAVETAP_KIND_PRINTF);
	if (!err) {
		err = wt_printer_begin(printer) ?: run(&following, reader, device, stop_fd);
		if (!err && following.failure[0])
			err = wt_fail(-EIO, "%s", following.failure);
		err = wt_printer_end(printer, counts, err);
	}
	wavetap_reader_close(reader);
	wt_array_for_each(observer, &following.observers)
		wt_observer_free(*observer);
	wt_array_free(&following.observers);
	return err;
}
