// SPDX-License-Identifier: MIT
/* A reader's life, and reading from the channels that it holds. */
#include "channel/reader.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <wavetap/base.h>

#include "channel/failure.h"
#include "channel/provider.h"
#include "channel/wishes.h"
#include "ring/producer.h"
#include "util/clock.h"
#include "util/error.h"

#define DEFAULT_LATENCY_MS 100
#define DEFAULT_RATE_HZ	   10

static void ask_for_rescan(struct wavetap_reader *reader)
{
	/* Pairs with the exchange in wt_wishes_pick_up(). */
	__atomic_store_n(&reader->needs_rescan, true, __ATOMIC_RELEASE);
	wt_reader_nudge(reader);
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

			wt_hold_release(reader, hold);
			reader->is_bereft |= went_away && had_started;
			/* Its successor may have been passed over while it had the name. */
			if (went_away)
				ask_for_rescan(reader);
		}
		if (err) {
			wt_reader_nudge(reader);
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
	err = wt_wishes_pick_up(reader) ?: drain(reader);
	if (!err && reader->is_bereft)
		return wt_fail(-ENODEV, "every channel that was being read is gone");
	return err;
}

int wavetap_read(struct wavetap_reader *reader)
{
	return unlock_reader(reader, lock_reader(reader) ?: read_all(reader));
}

static int flush(struct wavetap_reader *reader, uint32_t timeout_ms)
{
	int64_t deadline = wt_monotonic_ns() + timeout_ms * NS_PER_MS;
	struct wt_failure failure = { 0 };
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
		wt_keep_first(&failure, wt_subscription_flush(hold->subscription,
							      (uint32_t)MAX(left, share), &owed));
		reader->owed += owed;
	}
	return drain(reader) ?: wt_report_first(&failure);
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

int wavetap_enable(struct wavetap_reader *reader, const char *device, const char *kind)
{
	return unlock_reader(reader, lock_reader(reader) ?: wt_wishes_add(reader, device, kind));
}

int wavetap_disable(struct wavetap_reader *reader, const char *device, const char *kind)
{
	return unlock_reader(reader, lock_reader(reader) ?: wt_wishes_remove(reader, device, kind));
}

static int end_reader(struct wt_member *member, int64_t deadline)
{
	struct wavetap_reader *reader = container_of(member, struct wavetap_reader, member);

	pthread_mutex_lock(&reader->lock);
	reader->has_ended = true;
	wt_array_for_each(hold, &reader->holds)
		wt_hold_release(reader, hold);
	wt_reader_nudge(reader);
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
