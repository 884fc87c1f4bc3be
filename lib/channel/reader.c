// SPDX-License-Identifier: MIT
/*
 * A reader keeps the enables that are in force, as wishes, and a hold on each
 * channel that some wish needs. There is no count to go wrong: a channel is
 * released when no wish is left for it.
 */
#include "channel/reader.h"

#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <wavetap/base.h>

#include "channel/devices.h"
#include "channel/provider.h"
#include "channel/subscription.h"
#include "ring/producer.h"
#include "util/clock.h"
#include "util/error.h"

#define DEFAULT_LATENCY_MS 100
#define DEFAULT_RATE_HZ	   10

/* An empty name stands for NULL. */
struct wish {
	char device[WAVETAP_NAME_SIZE];
	char kind[WAVETAP_KINDS_SIZE];
};

struct hold {
	struct wavetap_channel_info channel;
	bool is_embedded;
	uint64_t instance;
	/* NULL once it has ended: the hold stays, so that a rescan does not start it again. */
	struct wt_subscription *subscription;
};

struct wavetap_reader {
	struct wt_member member;
	struct wavetap_reader_options options;
	struct wt_sink sink;
	int epoll_fd;
	int nudge_fd;	   /* for work that no tap announces */
	bool needs_rescan; /* atomic */

	pthread_mutex_t lock; /* against a shutdown on another thread */
	bool has_ended;
	struct wt_udev_watch watch;
	WT_ARRAY(struct wish) wishes;
	WT_ARRAY(struct hold) holds;
	bool is_bereft; /* the last channel that it held went away */
	uint64_t owed;
};

static void nudge(struct wavetap_reader *reader)
{
	eventfd_write(reader->nudge_fd, 1);
}

static void ask_for_rescan(struct wavetap_reader *reader)
{
	/* Pairs with the exchange in look_for_channels(). */
	__atomic_store_n(&reader->needs_rescan, true, __ATOMIC_RELEASE);
	nudge(reader);
}

static bool needs(const struct wish *wish, const struct wavetap_channel_info *channel)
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

static bool is_same_channel(const struct hold *hold, const struct wt_entry *entry)
{
	return !strcmp(hold->channel.device, entry->status.channel.device) &&
	       !strcmp(hold->channel.desc.name, entry->status.channel.desc.name);
}

static bool is_reading(const struct wavetap_reader *reader, const struct wt_entry *entry)
{
	wt_array_for_each(hold, &reader->holds)
		if (hold->subscription && !hold->subscription->is_stopped &&
		    is_same_channel(hold, entry))
			return true;
	return false;
}

static bool has_read(const struct wavetap_reader *reader, const struct wt_entry *entry)
{
	wt_array_for_each(hold, &reader->holds)
		if (hold->instance == entry->instance &&
		    hold->is_embedded == entry->status.embedded && is_same_channel(hold, entry))
			return true;
	return false;
}

static void let_go(struct wavetap_reader *reader, struct hold *hold)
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

static int add_hold(struct wavetap_reader *reader, const struct wt_entry *entry,
		    struct wt_subscription *subscription)
{
	struct epoll_event event = { .events = EPOLLIN };
	struct hold hold = {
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
		let_go(reader, &hold);
	return err;
}

static int subscribe(struct wavetap_reader *reader, const struct wt_entry *entry)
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
static int pick_up(struct wavetap_reader *reader, const struct wt_entry *entry)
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

static int look_for_channels(struct wavetap_reader *reader)
{
	struct wt_directory directory = { 0 };
	bool has_changed = wt_udev_watch_drain(&reader->watch);
	int err;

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

static bool holds_any(const struct wavetap_reader *reader)
{
	wt_array_for_each(hold, &reader->holds)
		if (hold->subscription)
			return true;
	return false;
}

static int drain(struct wavetap_reader *reader)
{
	wt_array_for_each(hold, &reader->holds) {
		struct wt_subscription *subscription = hold->subscription;
		int err = subscription ? wt_subscription_drain(subscription) : 0;

		if (subscription && subscription->has_finished) {
			bool went_away = !subscription->is_stopped, had_started = subscription->tap;

			let_go(reader, hold);
			reader->is_bereft |= went_away && had_started;
			/* Its successor may have been passed over while it had the name. */
			if (went_away)
				ask_for_rescan(reader);
		}
		if (err) {
			nudge(reader);
			return err;
		}
	}
	if (holds_any(reader))
		reader->is_bereft = false;
	return 0;
}

static int lock_reader(struct wavetap_reader *reader)
{
	pthread_mutex_lock(&reader->lock);
	return reader->has_ended ? wt_not_initialised() : 0;
}

static int unlock_reader(struct wavetap_reader *reader, int err)
{
	pthread_mutex_unlock(&reader->lock);
	return err;
}

static int read_all(struct wavetap_reader *reader)
{
	eventfd_t nudges;
	int err;

	eventfd_read(reader->nudge_fd, &nudges);
	err = look_for_channels(reader) ?: drain(reader);
	if (!err && reader->is_bereft)
		return wt_fail(-ENODEV, "every channel that was being read is gone");
	return err;
}

int wavetap_read(struct wavetap_reader *reader)
{
	return unlock_reader(reader, lock_reader(reader) ?: read_all(reader));
}

/* The first of several failures, which later calls must not write over. */
struct failure {
	int error;
	char cause[WT_CAUSE_SIZE];
};

static void keep_first(struct failure *failure, int error)
{
	if (!error || failure->error)
		return;
	failure->error = error;
	snprintf(failure->cause, sizeof(failure->cause), "%s", wavetap_error());
}

static int report(const struct failure *failure)
{
	return failure->error ? wt_fail(failure->error, "%s", failure->cause) : 0;
}

static int flush(struct wavetap_reader *reader, uint32_t timeout_ms)
{
	int64_t deadline = wt_monotonic_ns() + timeout_ms * NS_PER_MS;
	struct failure failure = { 0 };
	/* Makes room for what the providers hold. */
	int err = drain(reader);

	reader->owed = 0;
	if (err)
		return err;
	wt_array_for_each(hold, &reader->holds) {
		/* A stuck provider must not use up the time of those after it. */
		int64_t share = timeout_ms / reader->holds.count + 1;
		int64_t left = (deadline - wt_monotonic_ns()) / NS_PER_MS;
		uint64_t owed;

		if (!hold->subscription)
			continue;
		keep_first(&failure, wt_subscription_flush(hold->subscription,
							   (uint32_t)MAX(left, share), &owed));
		reader->owed += owed;
	}
	return drain(reader) ?: report(&failure);
}

int wavetap_flush(struct wavetap_reader *reader, uint32_t timeout_ms)
{
	timeout_ms = timeout_ms ?: reader->options.timeout_ms;
	return unlock_reader(reader, lock_reader(reader) ?: flush(reader, timeout_ms));
}

uint64_t wavetap_reader_owed(const struct wavetap_reader *reader)
{
	return reader->owed;
}

/* A name that is too long for any channel becomes one that no channel can have. */
static void copy_name(char *to, size_t size, const char *name)
{
	if (name && (!*name || (size_t)snprintf(to, size, "%s", name) >= size))
		to[0] = '?';
}

static struct wish make_wish(const char *device, const char *kind)
{
	struct wish wish = { 0 };

	copy_name(wish.device, sizeof(wish.device), device);
	copy_name(wish.kind, sizeof(wish.kind), kind);
	return wish;
}

/* Returns how many of the channels that @wish needs are now being read. */
static int grant(struct wavetap_reader *reader, const struct wish *wish,
		 const struct wt_directory *directory)
{
	struct failure skipped = { 0 };
	int granted = 0;

	wt_array_for_each(entry, directory) {
		int err;

		if (!needs(wish, &entry->status.channel))
			continue;
		err = is_reading(reader, entry) ? 0 : subscribe(reader, entry);
		if (err && (wish->kind[0] || !is_out_of_reach(err)))
			return err;
		keep_first(&skipped, err);
		granted += !err;
	}
	return granted || !wish->device[0] ? granted : report(&skipped);
}

/* Waits for the stops, so that nothing is left of a failed enable when it returns. */
static int take_back(struct wavetap_reader *reader, size_t hold_count, int error)
{
	struct failure failure = { 0 };

	keep_first(&failure, error);
	while (reader->holds.count > hold_count) {
		struct hold *hold = &reader->holds.items[--reader->holds.count];

		wt_subscription_stop(hold->subscription, reader->options.timeout_ms);
		let_go(reader, hold);
	}
	return report(&failure);
}

static int enable(struct wavetap_reader *reader, const char *device, const char *kind)
{
	struct wish wish = make_wish(device, kind);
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
		nudge(reader); /* for the first batches */
	return 0;
}

int wavetap_enable(struct wavetap_reader *reader, const char *device, const char *kind)
{
	return unlock_reader(reader, lock_reader(reader) ?: enable(reader, device, kind));
}

static int remove_wish(struct wavetap_reader *reader, const char *device, const char *kind)
{
	struct wish unwanted = make_wish(device, kind);

	wt_array_for_each(wish, &reader->wishes) {
		if (!memcmp(wish, &unwanted, sizeof(*wish))) {
			*wish = reader->wishes.items[--reader->wishes.count];
			return 0;
		}
	}
	return wt_fail(-EINVAL, "%s is not enabled on %s", kind ?: "the default kind",
		       device ?: "all devices");
}

static int disable(struct wavetap_reader *reader, const char *device, const char *kind)
{
	struct failure failure = { 0 };
	int err = remove_wish(reader, device, kind);

	if (err)
		return err;
	wt_array_for_each(hold, &reader->holds) {
		struct wt_subscription *subscription = hold->subscription;

		if (!subscription || is_wanted(reader, &hold->channel))
			continue;
		/* Makes room for the tail. A consumer that fails gets the rest from later reads. */
		err = err ?: wt_subscription_drain(subscription);
		keep_first(&failure, err);
		keep_first(&failure,
			   wt_subscription_stop(subscription, reader->options.timeout_ms));
		err = err ?: wt_subscription_drain(subscription);
		keep_first(&failure, err);
		if (subscription->has_finished)
			let_go(reader, hold);
	}
	forget_holds(reader, NULL);
	reader->is_bereft &= reader->wishes.count > 0;
	if (err)
		nudge(reader);
	return report(&failure);
}

int wavetap_disable(struct wavetap_reader *reader, const char *device, const char *kind)
{
	return unlock_reader(reader, lock_reader(reader) ?: disable(reader, device, kind));
}

static int end_reader(struct wt_member *member, int64_t deadline)
{
	struct wavetap_reader *reader = container_of(member, struct wavetap_reader, member);

	pthread_mutex_lock(&reader->lock);
	reader->has_ended = true;
	wt_array_for_each(hold, &reader->holds)
		let_go(reader, hold);
	nudge(reader);
	return unlock_reader(reader, 0);
}

static void free_reader(struct wt_member *member)
{
	struct wavetap_reader *reader = container_of(member, struct wavetap_reader, member);

	wt_udev_watch_close(&reader->watch);
	if (reader->nudge_fd >= 0)
		close(reader->nudge_fd);
	if (reader->epoll_fd >= 0)
		close(reader->epoll_fd);
	wt_array_free(&reader->holds);
	wt_array_free(&reader->wishes);
	free(reader);
}

static const struct wt_member_ops reader_ops = { .end = end_reader, .free = free_reader };

static int notify(struct wt_member *member, void *context)
{
	ask_for_rescan(container_of(member, struct wavetap_reader, member));
	return 0;
}

void wt_readers_notify(void)
{
	wt_members_visit(&reader_ops, notify, NULL);
}

static int set_options(struct wavetap_reader_options *options,
		       const struct wavetap_reader_options *theirs)
{
	int err = wt_copy_options(options, sizeof(*options), theirs);

	if (err)
		return err;
	if (options->mode > WAVETAP_MODE_FLIGHT)
		return wt_fail(-EINVAL, "there is no ring mode %u", options->mode);
	if (options->ring_size > WT_RING_SIZE_MAX)
		return wt_fail(-EINVAL, "a ring holds at most %u MiB", WT_RING_SIZE_MAX >> 20);
	options->latency_ms = options->latency_ms ?: DEFAULT_LATENCY_MS;
	options->rate_hz = options->rate_hz ?: DEFAULT_RATE_HZ;
	options->timeout_ms = options->timeout_ms ?: WT_TIMEOUT_MS;
	return 0;
}

static int open_descriptors(struct wavetap_reader *reader)
{
	struct epoll_event event = { .events = EPOLLIN };

	reader->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	reader->nudge_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (reader->epoll_fd < 0 || reader->nudge_fd < 0 ||
	    epoll_ctl(reader->epoll_fd, EPOLL_CTL_ADD, reader->nudge_fd, &event))
		return wt_fail_errno("cannot make a reader's descriptors");
	wt_udev_watch_open(&reader->watch, reader->epoll_fd);
	return 0;
}

int wavetap_reader_open(const struct wavetap_reader_options *options, wavetap_consumer *consumer,
			void *context, struct wavetap_reader **reader)
{
	struct wavetap_reader *self;
	int err;

	*reader = NULL;
	if (!consumer)
		return wt_fail(-EINVAL, "a reader needs a consumer");
	self = malloc(sizeof(*self));
	if (!self)
		return wt_no_memory();
	*self = (struct wavetap_reader){
		.member = { .ops = &reader_ops, .references = 1 },
		.sink = { consumer, context },
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	err = open_descriptors(self) ?: set_options(&self->options, options);
	err = err ?: wt_member_join(&self->member);
	if (err) {
		free_reader(&self->member);
		return err;
	}
	*reader = self;
	return 0;
}

void wavetap_reader_close(struct wavetap_reader *reader)
{
	if (!reader)
		return;
	wt_member_leave(&reader->member);
	end_reader(&reader->member, 0);
	wt_member_put(&reader->member);
}

int wavetap_reader_fd(const struct wavetap_reader *reader)
{
	return reader->epoll_fd;
}
