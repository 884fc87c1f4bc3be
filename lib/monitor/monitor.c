// SPDX-License-Identifier: MIT
/* The monitor's reader, and its periods. */
#include <wavetap/base.h>
#include <wavetap/monitor.h>

#include "monitor/private.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/json.h"

#define WAVES_KIND "waves"
/* A provider that is stuck holds each period up by so much. */
#define FLUSH_MS 250

struct wavetap_monitor {
	struct wavetap_reader *reader;
	char *device;
	bool reads_waves;
	WT_ARRAY(struct wt_watched *) watched;
	struct wt_rates rates;
	int64_t namespace_offset, period_start;
};

static int64_t ring_time(const struct wavetap_monitor *monitor)
{
	return wt_monotonic_ns() - monitor->namespace_offset;
}

/* Once a channel is read again, why it failed before is of no interest. */
static void forget_failure(struct wavetap_monitor *monitor,
			   const struct wavetap_channel_info *channel)
{
	wt_array_for_each(watched, &monitor->watched) {
		if (memcmp(&(*watched)->channel, channel, sizeof(*channel)) != 0)
			continue;
		free((*watched)->error);
		(*watched)->error = NULL;
	}
}

static int consume(const struct wavetap_batch *batch, void *context)
{
	struct wavetap_subscription *subscription = batch->subscription;
	struct wavetap_monitor *monitor = context;
	struct wt_watched *watched = subscription->user;

	if (!watched) {
		forget_failure(monitor, &subscription->channel);
		watched = calloc(1, offsetof(struct wt_watched, rings[subscription->ring_count]));
		if (!watched || wt_array_add(&monitor->watched, watched)) {
			free(watched);
			return wt_no_memory();
		}
		watched->channel = subscription->channel;
		watched->ring_count = subscription->ring_count;
		subscription->user = watched;
	}
	return wt_watched_take(watched, batch);
}

/* A kind can be enabled only once it has a channel, and a GPU may come at any time. */
static int look_for_waves(struct wavetap_monitor *monitor)
{
	int err = 0;

	if (!monitor->reads_waves)
		err = wavetap_enable(monitor->reader, monitor->device, WAVES_KIND);
	monitor->reads_waves = !err;
	return err;
}

int wavetap_monitor_fd(const struct wavetap_monitor *monitor)
{
	return wavetap_reader_fd(monitor->reader);
}

int wavetap_monitor_read(struct wavetap_monitor *monitor)
{
	int err = wavetap_read(monitor->reader);

	return err == -ENODEV ? 0 : err;
}

static int open_nothing(struct wavetap_input *input, const char *path, void **source)
{
	return 0;
}

static void close_nothing(void *source)
{
}

/* A channel that has failed is kept, for its note, as long as it is there. */
static void start_next_period(struct wavetap_monitor *monitor, const struct wt_period *period)
{
	size_t kept = 0;

	wt_array_for_each(watched, &monitor->watched) {
		if ((*watched)->has_ended &&
		    !((*watched)->error && wt_rates_have(&monitor->rates, &(*watched)->channel))) {
			wt_watched_free(*watched);
			continue;
		}
		wt_watched_carry_over(*watched, period);
		monitor->watched.items[kept++] = *watched;
	}
	monitor->watched.count = kept;
	monitor->period_start = period->until;
}

static int report_period(struct wavetap_monitor *monitor, int64_t until, struct json_object *report)
{
	static const struct wt_source memory = { .open = open_nothing, .close = close_nothing };
	struct wt_period period = { monitor->period_start, until };
	struct wavetap_input *input = NULL;
	int err = wt_input_open_with(&memory, "the live records", &input);

	wt_array_for_each(watched, &monitor->watched)
		err = err ?: wt_watched_present(*watched, input, &period);
	err = err ?: wt_report_activity(input, &period, report);
	wavetap_input_close(input);
	start_next_period(monitor, &period);
	wt_map_clear(&period.moved, NULL);
	wt_map_clear(&period.open, NULL);
	return err;
}

/* A device keeps its last records until it is asked, and without them work seems to be in flight. */
static int collect(struct wavetap_monitor *monitor, struct json_object *notes)
{
	int err = wavetap_flush(monitor->reader, FLUSH_MS);

	if (err && err != -ENODEV && wt_json_add_text(notes, NULL, wavetap_error()))
		return -ENOMEM;
	return wavetap_monitor_read(monitor);
}

static int add_failures(struct wavetap_monitor *monitor, struct json_object *notes)
{
	int err = look_for_waves(monitor);

	err = err && err != -ENOENT ? wt_json_add_text(notes, NULL, wavetap_error()) : 0;
	wt_array_for_each(watched, &monitor->watched)
		if (!err && (*watched)->error)
			err = wt_json_add_text(notes, NULL, (*watched)->error);
	return err;
}

static int fill_report(struct wavetap_monitor *monitor, struct json_object *report)
{
	int64_t until = ring_time(monitor), ns = until - monitor->period_start;
	int err = wt_json_add_int(report, "period_ns", ns);
	struct json_object *notes = wt_json_add_list(report, "notes");

	err = err ?: collect(monitor, notes);
	err = err ?: wt_report_rates(&monitor->rates, monitor->device, ns, report);
	err = err ?: add_failures(monitor, notes);
	return err ?: report_period(monitor, until, report);
}

int wavetap_monitor_report(struct wavetap_monitor *monitor, char **json)
{
	struct json_object *report = json_object_new_object();
	int err = fill_report(monitor, report);

	err = err ?: wt_json_to_text(report, json);
	json_object_put(report);
	return err;
}

static int start(struct wavetap_monitor *monitor, const char *device)
{
	const struct wavetap_reader_options options = { .size = sizeof(options),
							.monotonic = true };
	int err, waves_err;

	monitor->device = device ? strdup(device) : NULL;
	if (device && !monitor->device)
		return wt_no_memory();
	monitor->namespace_offset = wt_time_namespace_offset();
	monitor->period_start = ring_time(monitor);
	err = wavetap_list(&monitor->rates.channels, &monitor->rates.count);
	err = err ?: wavetap_reader_open(&options, consume, monitor, &monitor->reader);
	if (err)
		return err;
	/* Each period tries again, and tells of a failure. */
	waves_err = look_for_waves(monitor);
	err = wavetap_enable(monitor->reader, device, NULL);
	/* A GPU has no channel but its waves. */
	return err == -ENOENT && waves_err != -ENOENT ? look_for_waves(monitor) : err;
}

int wavetap_monitor_open(const char *device, struct wavetap_monitor **result)
{
	struct wavetap_monitor *monitor = calloc(1, sizeof(*monitor));
	int err = monitor ? start(monitor, device) : wt_no_memory();

	if (err)
		wavetap_monitor_close(monitor);
	else
		*result = monitor;
	return err;
}

void wavetap_monitor_close(struct wavetap_monitor *monitor)
{
	if (!monitor)
		return;
	wavetap_reader_close(monitor->reader);
	wt_array_for_each(watched, &monitor->watched)
		wt_watched_free(*watched);
	wt_array_free(&monitor->watched);
	free(monitor->rates.channels);
	free(monitor->device);
	free(monitor);
}
