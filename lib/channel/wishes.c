// SPDX-License-Identifier: MIT
/* Which channels a reader holds. */
#include "channel/wishes.h"

#include <stdio.h>
#include <sys/epoll.h>

#include "channel/devices.h"
#include "channel/failure.h"
#include "channel/provider.h"
#include "util/error.h"

static bool needs(const struct wt_wish *wish, const struct wavetap_channel_info *channel)
{
	if (wish->device[0] && strcmp(wish->device, channel->device) != 0)
		return false;
	if (wish->kind[0])
		return wt_list_has(channel->desc.kinds, wish->kind, strlen(wish->kind));
	return !(channel->desc.flags & WAVETAP_CHANNEL_ON_REQUEST);
}

static bool is_wanted(const struct wavetap_reader *reader,
		      const struct wavetap_channel_info *channel)
{
	wt_array_for_each(wish, &reader->wishes)
		if (needs(wish, channel))
			return true;
	return false;
}

static bool is_same_channel(const struct wt_hold *hold, const struct wt_listing *entry)
{
	return !strcmp(hold->channel.device, entry->status.channel.device) &&
	       !strcmp(hold->channel.desc.name, entry->status.channel.desc.name);
}

static bool is_reading(const struct wavetap_reader *reader, const struct wt_listing *entry)
{
	wt_array_for_each(hold, &reader->holds)
		if (hold->subscription && !hold->subscription->is_stopped &&
		    is_same_channel(hold, entry))
			return true;
	return false;
}

static bool has_read(const struct wavetap_reader *reader, const struct wt_listing *entry)
{
	wt_array_for_each(hold, &reader->holds)
		if (hold->instance == entry->instance &&
		    hold->is_embedded == entry->status.embedded && is_same_channel(hold, entry))
			return true;
	return false;
}

void wt_hold_release(struct wavetap_reader *reader, struct wt_hold *hold)
{
	struct wt_subscription *subscription = hold->subscription;

	if (!subscription)
		return;
	/* Closing is not enough if a forked child has the descriptor too. */
	if (subscription->tap)
		epoll_ctl(reader->epoll_fd, EPOLL_CTL_DEL, subscription->tap->fd, NULL);
	wt_subscription_close(subscription);
	hold->subscription = NULL;
}

static int add_hold(struct wavetap_reader *reader, const struct wt_listing *entry,
		    struct wt_subscription *subscription)
{
	struct epoll_event event = { .events = EPOLLIN };
	struct wt_hold hold = {
		.channel = entry->status.channel,
		.is_embedded = entry->status.embedded,
		.instance = entry->instance,
		.subscription = subscription,
	};
	int err = 0;

	if (subscription->tap &&
	    epoll_ctl(reader->epoll_fd, EPOLL_CTL_ADD, subscription->tap->fd, &event))
		err = wt_fail_errno("cannot poll %s", hold.channel.device);
	err = err ?: wt_array_add(&reader->holds, hold);
	if (err)
		wt_hold_release(reader, &hold);
	return err;
}

static int subscribe(struct wavetap_reader *reader, const struct wt_listing *entry)
{
	struct wt_subscription *subscription;
	int err = wt_subscription_open(entry, &reader->options, &reader->sink, &subscription);

	return err ?: add_hold(reader, entry, subscription);
}

static bool is_out_of_reach(int error)
{
	return error == -EACCES || error == -EPERM || error == -ENODEV;
}

/* Nobody waits for this start, so the consumer is the one to hear of a failure. */
static int pick_up(struct wavetap_reader *reader, const struct wt_listing *entry)
{
	struct wt_subscription *subscription;
	int err;

	/* A system's device is not new: it only shows because its server has gone. */
	if (!entry->status.reachable || (entry->feed && entry->feed->provider->is_builtin) ||
	    !is_wanted(reader, &entry->status.channel) || is_reading(reader, entry) ||
	    has_read(reader, entry))
		return 0;
	err = subscribe(reader, entry);
	if (!err || err == -ENODEV)
		return 0;
	err = wt_subscription_open_failed(entry, &reader->sink, &subscription);
	return err ?: add_hold(reader, entry, subscription);
}

/* Drops the ended holds that no rescan could start again. @directory may be NULL. */
static void forget_holds(struct wavetap_reader *reader, const struct wt_directory *directory)
{
	size_t kept = 0;

	wt_array_for_each(hold, &reader->holds) {
		bool is_listed = !directory;

		for (size_t i = 0; !is_listed && i < directory->count; i++)
			is_listed = directory->items[i].instance == hold->instance;
		if (hold->subscription || (is_listed && is_wanted(reader, &hold->channel)))
			reader->holds.items[kept++] = *hold;
	}
	reader->holds.count = kept;
}

int wt_wishes_pick_up(struct wavetap_reader *reader)
{
	struct wt_directory directory = { 0 };
	bool has_changed = wt_udev_watch_drain(&reader->watch);
	int err;

	/* Pairs with the store in ask_for_rescan(). */
	has_changed |= __atomic_exchange_n(&reader->needs_rescan, false, __ATOMIC_ACQUIRE);
	if (!has_changed || !reader->wishes.count)
		return 0;
	err = wt_directory_scan(&directory);
	if (!err)
		forget_holds(reader, &directory);
	wt_array_for_each(entry, &directory)
		err = err ?: pick_up(reader, entry);
	wt_directory_free(&directory);
	return err;
}

/* A name that is too long for any channel becomes one that no channel can have. */
static void copy_name(char *to, size_t size, const char *name)
{
	if (name && (!*name || (size_t)snprintf(to, size, "%s", name) >= size))
		to[0] = '?';
}

static struct wt_wish make_wish(const char *device, const char *kind)
{
	struct wt_wish wish = { 0 };

	copy_name(wish.device, sizeof(wish.device), device);
	copy_name(wish.kind, sizeof(wish.kind), kind);
	return wish;
}

/* Returns how many of the channels that @wish needs are now being read. */
static int grant(struct wavetap_reader *reader, const struct wt_wish *wish,
		 const struct wt_directory *directory)
{
	struct wt_failure skipped = { 0 };
	int granted = 0;

	wt_array_for_each(entry, directory) {
		int err;

		if (!needs(wish, &entry->status.channel))
			continue;
		err = is_reading(reader, entry) ? 0 : subscribe(reader, entry);
		if (err && (wish->kind[0] || !is_out_of_reach(err)))
			return err;
		wt_keep_first(&skipped, err);
		granted += !err;
	}
	return granted || !wish->device[0] ? granted : wt_report_first(&skipped);
}

/* Waits for the stops, so that nothing is left of a failed enable when it returns. */
static int take_back(struct wavetap_reader *reader, size_t hold_count, int error)
{
	struct wt_failure failure = { 0 };

	wt_keep_first(&failure, error);
	while (reader->holds.count > hold_count) {
		struct wt_hold *hold = &reader->holds.items[--reader->holds.count];

		wt_subscription_stop(hold->subscription, reader->options.timeout_ms);
		wt_hold_release(reader, hold);
	}
	return wt_report_first(&failure);
}

int wt_wishes_add(struct wavetap_reader *reader, const char *device, const char *kind)
{
	struct wt_wish wish = make_wish(device, kind);
	size_t hold_count = reader->holds.count;
	struct wt_directory directory = { 0 };
	int result;

	wt_systems_embed(kind);
	result = wt_directory_scan(&directory) ?: grant(reader, &wish, &directory);
	if (!result && (device || kind))
		result = wt_directory_miss(&directory, device, kind);
	wt_directory_free(&directory);
	if (result >= 0)
		result = wt_array_add(&reader->wishes, wish);
	if (result)
		return take_back(reader, hold_count, result);
	if (reader->holds.count > hold_count)
		wt_reader_nudge(reader); /* for the first batches */
	return 0;
}

static int remove_wish(struct wavetap_reader *reader, const char *device, const char *kind)
{
	struct wt_wish unwanted = make_wish(device, kind);

	wt_array_for_each(wish, &reader->wishes) {
		if (!memcmp(wish, &unwanted, sizeof(*wish))) {
			*wish = reader->wishes.items[--reader->wishes.count];
			return 0;
		}
	}
	return wt_fail(-EINVAL, "%s is not enabled on %s", kind ?: "the default kind",
		       device ?: "all devices");
}

int wt_wishes_remove(struct wavetap_reader *reader, const char *device, const char *kind)
{
	struct wt_failure failure = { 0 };
	int err = remove_wish(reader, device, kind);

	if (err)
		return err;
	wt_array_for_each(hold, &reader->holds) {
		struct wt_subscription *subscription = hold->subscription;

		if (!subscription || is_wanted(reader, &hold->channel))
			continue;
		/* Makes room for the tail. A consumer that fails gets the rest from later reads. */
		err = err ?: wt_subscription_drain(subscription);
		wt_keep_first(&failure, err);
		wt_keep_first(&failure,
			      wt_subscription_stop(subscription, reader->options.timeout_ms));
		err = err ?: wt_subscription_drain(subscription);
		wt_keep_first(&failure, err);
		if (subscription->has_finished)
			wt_hold_release(reader, hold);
	}
	forget_holds(reader, NULL);
	reader->is_bereft &= reader->wishes.count > 0;
	if (err)
		wt_reader_nudge(reader);
	return wt_report_first(&failure);
}
