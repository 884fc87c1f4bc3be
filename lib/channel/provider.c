// SPDX-License-Identifier: MIT
/* A provider's life, its threads, and the calls of its operations. */
#include "channel/provider.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

#include <wavetap/base.h>

#include "channel/reader.h"
#include "channel/tap.h"
#include "util/clock.h"
#include "util/error.h"

#define CHANNEL_FLAGS (WAVETAP_CHANNEL_SAMPLED | WAVETAP_CHANNEL_ON_REQUEST)
#define ERRNO_MAX     4095

int wavetap_fail(int error, const char *format, ...)
{
	char cause[WT_CAUSE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	return wt_fail(error, "%s", cause);
}

void wt_cond_init(pthread_cond_t *cond)
{
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(cond, &attributes);
	pthread_condattr_destroy(&attributes);
}

bool wt_cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t deadline)
{
	struct timespec when = { .tv_sec = deadline / NS_PER_S, .tv_nsec = deadline % NS_PER_S };

	return pthread_cond_timedwait(cond, mutex, &when) != ETIMEDOUT;
}

static int run_operation(struct wavetap_feed *feed, uint32_t operation, struct wavetap_call *call)
{
	const struct wavetap_provider_ops *ops = &feed->provider->ops;
	int (*const functions[])(struct wavetap_call *) = {
		[WAVETAP_OP_START] = ops->start,
		[WAVETAP_OP_STOP] = ops->stop,
		[WAVETAP_OP_FLUSH] = ops->flush,
		[WAVETAP_OP_SET_RATE] = ops->set_rate,
	};
	int err;

	if (operation >= ARRAY_SIZE(functions))
		return wt_fail(-EOPNOTSUPP, "operation %u is newer than this library", operation);
	wt_set_error("%s", "");
	err = functions[operation] ? functions[operation](call) : 0;
	return err > 0 || err < -ERRNO_MAX ? -EIO : err;
}

static void leave_refusal(struct wavetap_feed *feed, int error)
{
	char text[WT_CAUSE_SIZE];

	snprintf(text, sizeof(text), "%d %s", -error, wavetap_error());
	wavetap_feed_set(feed, WT_PROPERTY_REFUSAL, text);
}

int wt_feed_call(struct wavetap_feed *feed, const struct wavetap_request *request, uint64_t *owed)
{
	struct wavetap_call call = {
		.context = feed->provider->context,
		.feed = feed,
		.channel = feed->index,
		.rate_hz = request->rate_hz,
		/* Less than the reader waits, so that what is owed can still reach it. */
		.timeout_ms = request->timeout_ms - request->timeout_ms / 4,
	};
	bool is_start = request->operation == WAVETAP_OP_START;
	int err = 0;

	pthread_mutex_lock(&feed->call_lock);
	if (is_start != feed->is_running) {
		if (is_start)
			wt_feed_clear_error(feed);
		err = run_operation(feed, request->operation, &call);
		if (is_start || request->operation == WAVETAP_OP_STOP)
			feed->is_running = is_start && !err;
		if (err && err != -ETIMEDOUT)
			leave_refusal(feed, err);
		err = wavetap_feed_publish(feed) ?: err;
	}
	pthread_mutex_unlock(&feed->call_lock);
	*owed = call.owed;
	return err;
}

int wt_feed_need_thread(struct wavetap_feed *feed, void *(*work)(void *feed))
{
	struct wavetap_provider *provider = feed->provider;
	sigset_t all, saved;
	int err = 0;

	pthread_mutex_lock(&provider->threads_lock);
	if (provider->state != WT_PROVIDER_OPEN) {
		err = -ENODEV;
	} else if (!feed->has_thread) {
		/* The program's signals are none of our thread's business. */
		sigfillset(&all);
		pthread_sigmask(SIG_SETMASK, &all, &saved);
		err = -pthread_create(&feed->thread, NULL, work, feed);
		pthread_sigmask(SIG_SETMASK, &saved, NULL);
		feed->has_thread = !err;
		provider->threads += !err;
	}
	pthread_mutex_unlock(&provider->threads_lock);
	return err ? wt_fail(err, "%s cannot have a thread: %s", provider->device, strerror(-err)) :
		     0;
}

void wt_feed_retire(struct wavetap_feed *feed)
{
	struct wavetap_request stop = { .operation = WAVETAP_OP_STOP, .timeout_ms = WT_TIMEOUT_MS };
	struct wavetap_provider *provider = feed->provider;
	uint64_t owed;

	wt_feed_call(feed, &stop, &owed);
	pthread_mutex_lock(&provider->threads_lock);
	provider->threads--;
	pthread_cond_broadcast(&provider->thread_returned);
	pthread_mutex_unlock(&provider->threads_lock);
}

static void close_feed(struct wavetap_feed *feed)
{
	if (feed->has_thread)
		pthread_join(feed->thread, NULL);
	pthread_mutex_lock(&feed->batch_lock);
	feed->is_closed = true;
	pthread_mutex_unlock(&feed->batch_lock);
}

/* False if the provider has reached @state before. */
static bool move_on(struct wavetap_provider *provider, enum wt_provider_state state)
{
	bool is_first;

	pthread_mutex_lock(&provider->threads_lock);
	is_first = provider->state < state;
	if (is_first)
		provider->state = state;
	pthread_mutex_unlock(&provider->threads_lock);
	return is_first;
}

static bool threads_return(struct wavetap_provider *provider, int64_t deadline)
{
	bool have_returned;

	pthread_mutex_lock(&provider->threads_lock);
	while (provider->threads &&
	       wt_cond_wait_until(&provider->thread_returned, &provider->threads_lock, deadline))
		;
	have_returned = !provider->threads;
	pthread_mutex_unlock(&provider->threads_lock);
	return have_returned;
}

static int end_provider(struct wt_member *member, int64_t deadline)
{
	struct wavetap_provider *provider = container_of(member, struct wavetap_provider, member);

	pthread_mutex_lock(&provider->end_lock);
	if (move_on(provider, WT_PROVIDER_QUITTING))
		provider->transport->quit(provider);
	pthread_mutex_unlock(&provider->end_lock);

	if (!threads_return(provider, deadline))
		return wt_fail(-ETIMEDOUT, "the provider of %s is stuck", provider->device);

	pthread_mutex_lock(&provider->end_lock);
	if (move_on(provider, WT_PROVIDER_CLOSED)) {
		for (uint32_t i = 0; i < provider->feed_count; i++)
			close_feed(&provider->feeds[i]);
		provider->transport->close(provider);
		if (provider->is_opened && provider->ops.release)
			provider->ops.release(provider->context);
	}
	pthread_mutex_unlock(&provider->end_lock);
	return 0;
}

static void free_provider(struct wt_member *member)
{
	struct wavetap_provider *provider = container_of(member, struct wavetap_provider, member);

	/* A thread that is stuck in a call may yet come back to it. */
	if (provider->state != WT_PROVIDER_CLOSED)
		return;
	provider->transport->free(provider);
	for (uint32_t i = 0; i < provider->feed_count; i++) {
		wt_array_free(&provider->feeds[i].batch);
		wt_map_clear(&provider->feeds[i].defined, free);
	}
	free(provider);
}

const struct wt_member_ops wt_provider_ops = { .end = end_provider, .free = free_provider };

static int check_name(const char *what, const char *name)
{
	size_t length = strnlen(name, WAVETAP_NAME_SIZE);

	if (length && length < WAVETAP_NAME_SIZE && name[0] != '.' &&
	    strspn(name, WT_NAME_CHARACTERS) == length)
		return 0;
	return wt_fail(
		-EINVAL,
		"'%.*s' cannot name a %s: use 1 to %d letters, digits, '_', '-' and inner '.'",
		(int)length, name, what, WAVETAP_NAME_SIZE - 1);
}

static int check_channel(const struct wavetap_channel_desc *channels, uint32_t index)
{
	const struct wavetap_channel_desc *desc = &channels[index];
	int err = check_name("channel", desc->name) ?: check_name("format", desc->format);

	if (err)
		return err;
	if (!memchr(desc->kinds, 0, sizeof(desc->kinds)) ||
	    desc->kinds[strspn(desc->kinds, WT_NAME_CHARACTERS ",")])
		return wt_fail(-EINVAL, "the kinds of %s are not names joined by ','", desc->name);
	if (desc->flags & ~CHANNEL_FLAGS)
		return wt_fail(-EINVAL, "%s has a flag that is not for user providers", desc->name);
	if (!(desc->flags & WAVETAP_CHANNEL_SAMPLED) != !desc->max_rate_hz)
		return wt_fail(-EINVAL, "%s needs a max_rate_hz if, and only if, it is sampled",
			       desc->name);
	while (index--)
		if (!strcmp(channels[index].name, desc->name))
			return wt_fail(-EINVAL, "two channels are named %s", desc->name);
	return 0;
}

static int check_options(const struct wavetap_provider_options *options)
{
	int err = check_name("device", options->device ?: "");

	if (!err && !strcmp(options->device, "control"))
		return wt_fail(-EINVAL, "'control' cannot name a device: it is the module's node");
	if (!err && (!options->channels || !options->channel_count ||
		     options->channel_count > WAVETAP_CHANNELS_MAX))
		return wt_fail(-EINVAL, "a device has 1 to %d channels", WAVETAP_CHANNELS_MAX);
	for (uint32_t i = 0; !err && i < options->channel_count; i++)
		err = check_channel(options->channels, i);
	return err;
}

static struct wavetap_provider *new_provider(const struct wavetap_provider_options *options)
{
	static uint64_t instances;
	struct wavetap_provider *provider =
		calloc(1, sizeof(*provider) + options->channel_count * sizeof(provider->feeds[0]));

	if (!provider)
		return NULL;
	*provider = (struct wavetap_provider){
		.member = { .ops = &wt_provider_ops, .name = provider->device, .references = 1 },
		.context = options->context,
		.transport = options->served ? &wt_control_transport : &wt_embedded_transport,
		.instance = __atomic_add_fetch(&instances, 1, __ATOMIC_RELAXED),
		.time_offset = wt_time_namespace_offset(),
		.end_lock = PTHREAD_MUTEX_INITIALIZER,
		.threads_lock = PTHREAD_MUTEX_INITIALIZER,
		.feed_count = options->channel_count,
	};
	snprintf(provider->device, sizeof(provider->device), "%s", options->device);
	if (options->ops)
		provider->ops = *options->ops;
	wt_cond_init(&provider->thread_returned);
	for (uint32_t i = 0; i < provider->feed_count; i++)
		provider->feeds[i] = (struct wavetap_feed){
			.provider = provider,
			.desc = options->channels[i],
			.index = i,
			.call_lock = PTHREAD_MUTEX_INITIALIZER,
			.batch_lock = PTHREAD_MUTEX_INITIALIZER,
		};
	return provider;
}

int wt_provider_open(const struct wavetap_provider_options *options, bool is_builtin,
		     struct wavetap_provider **provider)
{
	struct wavetap_provider_options ours;
	struct wavetap_provider *self;
	int err;

	*provider = NULL;
	err = wt_library_check() ?: wt_copy_options(&ours, sizeof(ours), options);
	err = err ?: check_options(&ours);
	if (err)
		return err;
	self = new_provider(&ours);
	if (!self)
		return wt_no_memory();
	self->is_builtin = is_builtin;

	/* A shutdown on another thread must not end it before it knows whether to release. */
	pthread_mutex_lock(&self->end_lock);
	err = self->transport->open(self) ?: wt_member_join(&self->member);
	self->is_opened = !err;
	pthread_mutex_unlock(&self->end_lock);
	if (err) {
		wavetap_provider_close(self);
		return err;
	}
	*provider = self;
	return 0;
}

int wavetap_provider_open(const struct wavetap_provider_options *options,
			  struct wavetap_provider **provider)
{
	int err = wt_provider_open(options, false, provider);

	if (!err)
		wt_readers_notify();
	return err;
}

void wavetap_provider_close(struct wavetap_provider *provider)
{
	if (!provider)
		return;
	wt_member_leave(&provider->member);
	end_provider(&provider->member, INT64_MAX);
	wt_member_put(&provider->member);
}

struct wavetap_feed *wavetap_provider_feed(struct wavetap_provider *provider, uint32_t channel)
{
	return channel < provider->feed_count ? &provider->feeds[channel] : NULL;
}
