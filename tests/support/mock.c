// SPDX-License-Identifier: MIT
/* The mock module's device again, on the user-space provider interface. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/rig.h"

/* clang-format off */
#define KNOBS(X) \
	X(offered) X(starts) X(stops) X(flushes) X(rate) X(running) X(stalled) \
	X(fail_start) X(fail_stop) X(fail_flush) X(fail_rate) \
	X(stall_start) X(stall_stop) X(stall_flush) X(stall_rate) \
	X(held) X(owed) X(greeting)
/* clang-format on */

#define MEMBER(name) _Atomic uint64_t name;
#define OFFSET(name) { #name, offsetof(struct channel, name) },

struct channel {
	KNOBS(MEMBER)
	_Atomic int calls; /* in progress */
};

static const struct {
	const char *name;
	size_t offset;
} knobs[] = { KNOBS(OFFSET) };

static const struct wavetap_channel_desc descs[] = {
	{ "load", WAVETAP_FORMAT_DECLARED, "load,mock" },
	{ "percpu", WAVETAP_FORMAT_DECLARED, "percpu,mock" },
	{ "sampled", WAVETAP_FORMAT_DECLARED, "sampled",
	  WAVETAP_CHANNEL_SAMPLED | WAVETAP_CHANNEL_ON_REQUEST, 1000 },
};

static const struct wavetap_declaration tick_declaration = {
	.type = TICK_TYPE,
	.name = "tick",
	.fields = { WAVETAP_FIELD(struct tick, sequence, UINT) },
};

static struct channel channels[ARRAY_SIZE(descs)];
static struct wavetap_provider *provider;

static void add_ticks(struct wavetap_feed *feed, struct channel *channel, uint64_t count,
		      size_t size)
{
	struct tick *tick = calloc(1, size);

	while (tick && count--) {
		tick->sequence = channel->offered++;
		for (size_t i = 0; i < size - sizeof(*tick); i++)
			tick->fill[i] = (uint8_t)(tick->sequence + i);
		wavetap_feed_add(feed, 0, TICK_TYPE, tick, size);
	}
	free(tick);
}

static void *add_held(void *argument)
{
	struct wavetap_call *call = argument;
	struct channel *channel = &channels[call->channel];

	add_ticks(call->feed, channel, atomic_exchange(&channel->held, 0), 32);
	wavetap_feed_publish(call->feed);
	return NULL;
}

/* As a driver does whose stop waits for another thread to empty its buffer. */
static void hand_over(struct wavetap_call *call)
{
	pthread_t thread;

	if (!pthread_create(&thread, NULL, add_held, call))
		pthread_join(thread, NULL);
}

static int obey(struct channel *channel, const _Atomic uint64_t *stall,
		const _Atomic uint64_t *fail)
{
	if (channel->calls++)
		abort(); /* two calls overlap, on threads where no assertion can be made */
	if (*stall) {
		channel->stalled++;
		while (*stall)
			usleep(1000);
		channel->stalled--;
	}
	channel->calls--;
	return *fail ? wavetap_fail(-(int)*fail, "the mock refuses") : 0;
}

static int start(struct wavetap_call *call)
{
	struct channel *channel = &channels[call->channel];
	int err = obey(channel, &channel->stall_start, &channel->fail_start);

	err = err ?: wavetap_feed_declare(call->feed, &tick_declaration);
	if (err)
		return err;
	add_ticks(call->feed, channel, channel->greeting, 32);
	channel->rate = call->rate_hz;
	channel->running = 1;
	channel->starts++;
	return 0;
}

static int stop(struct wavetap_call *call)
{
	struct channel *channel = &channels[call->channel];
	int err = obey(channel, &channel->stall_stop, &channel->fail_stop);

	hand_over(call);
	channel->running = 0;
	channel->stops++;
	return err;
}

static int flush(struct wavetap_call *call)
{
	struct channel *channel = &channels[call->channel];
	int err = obey(channel, &channel->stall_flush, &channel->fail_flush);

	if (err)
		call->owed = channel->owed;
	else
		hand_over(call);
	channel->flushes++;
	return err;
}

static int set_rate(struct wavetap_call *call)
{
	struct channel *channel = &channels[call->channel];
	int err = obey(channel, &channel->stall_rate, &channel->fail_rate);

	if (!err)
		channel->rate = call->rate_hz;
	return err;
}

static void plug(bool served)
{
	static const struct wavetap_provider_ops ops = { start, stop, flush, set_rate };
	const struct wavetap_provider_options options = {
		.size = sizeof(options),
		.device = RIG_DEVICE,
		.channels = descs,
		.channel_count = ARRAY_SIZE(descs),
		.served = served,
		.ops = &ops,
	};

	memset(channels, 0, sizeof(channels));
	assert_ok(wavetap_provider_open(&options, &provider));
}

static void plug_embedded(void)
{
	plug(false);
}

static void plug_served(void)
{
	plug(true);
}

static void unplug(void)
{
	wavetap_provider_close(provider);
	provider = NULL;
}

static uint32_t index_of(const char *channel)
{
	uint32_t index = 0;

	while (strcmp(descs[index].name, channel) != 0)
		assert_true(++index < ARRAY_SIZE(descs));
	return index;
}

static _Atomic uint64_t *find_knob(const char *channel, const char *knob)
{
	size_t index = 0;

	while (strcmp(knobs[index].name, knob) != 0)
		assert_true(++index < ARRAY_SIZE(knobs));
	return (void *)((char *)&channels[index_of(channel)] + knobs[index].offset);
}

static void set(const char *channel, const char *knob, uint64_t value)
{
	*find_knob(channel, knob) = value;
}

static uint64_t get(const char *channel, const char *knob)
{
	return *find_knob(channel, knob);
}

struct wavetap_feed *mock_feed(const char *channel)
{
	return wavetap_provider_feed(provider, index_of(channel));
}

static void emit(const char *channel, uint64_t count, size_t size)
{
	add_ticks(mock_feed(channel), &channels[index_of(channel)], count, size);
	wavetap_feed_publish(mock_feed(channel));
}

const struct rig embedded_rig = { true, plug_embedded, unplug, set, get, emit };
const struct rig served_rig = { true, plug_served, unplug, set, get, emit };
