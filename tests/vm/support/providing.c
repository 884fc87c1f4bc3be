// SPDX-License-Identifier: MIT
/* The stress test's providers, and those who get in their way. */
#include <poll.h>
#include <stdio.h>

#include "vm/support/actors.h"

#define MESSAGE_MAX 9000

static const char *const channels[] = { "load", "percpu", "sampled" };
static const char *const operations[] = { "start", "stop", "flush", "rate" };

/* The file may be gone, and the write may fail. */
static bool try_put(const char *path, const char *text, bool is_risky)
{
	int fd = open(path, O_WRONLY);
	bool is_done;

	if (fd < 0)
		return false;
	if (is_risky)
		invite_fault();
	is_done = write(fd, text, strlen(text)) > 0;
	end_faults();
	close(fd);
	return is_done;
}

static uint32_t message_size(void)
{
	return sizeof(struct mock_record) + below(below(4) ? 100 : MESSAGE_MAX);
}

void act_as_producer(void)
{
	static const char *const contexts[] = { "process", "softirq", "hardirq", "nmi" };
	const char *channel = PICK(channels);
	uint32_t size = message_size();
	char path[128], order[64];

	/* What an NMI loses has no exact place, and the readers of "load" check the place. */
	snprintf(order, sizeof(order), "%u %u %s", 1 + below(30000 / size), size,
		 contexts[below(ARRAY_SIZE(contexts) - (channel == channels[0]))]);
	snprintf(path, sizeof(path), MOCKS "mock%u/%s/emit", below(2), channel);
	try_put(path, order, false);
	nap(10);
}

static void turn_knob(const char *channel, const char *knob, const char *operation, uint32_t value)
{
	char path[128], text[16];

	snprintf(path, sizeof(path), MOCKS "mock0/%s/%s%s", channel, knob, operation);
	snprintf(text, sizeof(text), "%u", value);
	try_put(path, text, false);
}

void mend_mock(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(channels) * ARRAY_SIZE(operations); i++) {
		const char *channel = channels[i % ARRAY_SIZE(channels)];

		turn_knob(channel, "stall_", operations[i / ARRAY_SIZE(channels)], 0);
		turn_knob(channel, "fail_", operations[i / ARRAY_SIZE(channels)], 0);
	}
}

static void look_at(const char *folder, const char *channel, const char *file)
{
	char path[128], text[4096];

	snprintf(path, sizeof(path), "%s/wavetap/mock0:%s%s", folder, channel, file);
	wt_read_short_file(path, text, sizeof(text));
}

void act_as_saboteur(void)
{
	static const char *const attributes[] = { "/pids", "/lost", "/records", "/readers" };
	const char *channel = PICK(channels), *operation = PICK(operations);
	const char *knob = below(2) ? "stall_" : "fail_";

	turn_knob(channel, below(2) ? "held" : "greeting", "", below(50));
	turn_knob(channel, knob, operation, 1 + below(ETIMEDOUT));
	nap(400);
	look_at("/sys/class", channel, PICK(attributes));
	look_at("/sys/kernel/debug", channel, "");
	turn_knob(channel, knob, operation, 0);
}

void act_as_plugger(void)
{
	bool is_cpu = !below(3);
	const char *path = is_cpu ? CPU1_ONLINE : MOCKS "mock0/plugged";

	if (try_put(path, "0", false)) {
		COUNT(hotplugs, is_cpu);
		COUNT(unplugs, !is_cpu);
	}
	nap(100);
	while (!try_put(path, "1", !is_cpu))
		nap(10);
	nap(1500);
}

/* On channel 0, a right record after some that it has lost itself. */
static void publish_tick(int fd, uint64_t *sequence)
{
	static uint64_t run[MESSAGE_MAX / 8 + 8];
	struct wavetap_record *record = (void *)run;
	struct mock_record *tick = (void *)(record + 1);
	struct wavetap_publish request = {
		.flags = below(500) ? 0 : WAVETAP_PUBLISH_END,
		.data = (uintptr_t)run,
		.lost = below(8) ? 0 : below(5),
	};

	*record = (struct wavetap_record){ .type = MOCK_TICK, .size = message_size() };
	*tick = (struct mock_record){ .sequence = *sequence + request.lost };
	for (size_t i = 0; i < record->size - sizeof(*tick); i++)
		tick->fill[i] = (uint8_t)(tick->sequence + i);
	request.size = WAVETAP_RECORD_SPACE(record->size);
	if (!risk_call(fd, WAVETAP_IOC_PUBLISH, &request))
		*sequence = tick->sequence + 1;
}

/* On channel 1, words that now and then happen to be records. */
static void publish_garbage(int fd)
{
	uint64_t run[16];
	struct wavetap_publish request = { .channel = 1, .data = (uintptr_t)run };

	for (size_t i = 0; i < ARRAY_SIZE(run); i++)
		run[i] = below(4) ? (uint64_t)below(24) << 32 :
				    random_below(&actor_seed, UINT64_MAX);
	request.size = below(2) ? below(sizeof(run)) : below(ARRAY_SIZE(run)) * 8;
	risk_call(fd, below(2) ? WAVETAP_IOC_PUBLISH : WAVETAP_IOC_DEFINE, &request);
}

static void answer(int fd)
{
	struct wavetap_request request;
	struct wavetap_reply reply = { .result = below(8) ? 0 : -(int)below(ETIMEDOUT + 1) };
	ssize_t size;

	invite_fault();
	size = read(fd, &request, sizeof(request));
	end_faults();
	if (size < 0)
		return;
	if (!below(16))
		nap(800);
	reply.id = request.id;
	/* A request that is never answered leaves its channel stuck until the device goes. */
	if (below(64))
		risk_call(fd, WAVETAP_IOC_REPLY, &reply);
}

void act_as_user_provider(void)
{
	static const unsigned long commands[] = { WAVETAP_IOC_REGISTER, WAVETAP_IOC_REPLY,
						  WAVETAP_IOC_DEFINE, WAVETAP_IOC_ROOM };
	int fd = open(NODES "control", O_RDWR | O_NONBLOCK), err;
	uint64_t sequence = 0;

	assert_true(fd >= 0);
	call_badly(fd, below(2) ? WAVETAP_IOC_PUBLISH : PICK(commands));
	invite_fault();
	err = try_register(fd, "user", 2);
	end_faults();
	for (uint32_t turns = err ? 0 : below(500); turns; turns--) {
		if (events_of(fd, (int)below(10)))
			answer(fd);
		publish_tick(fd, &sequence);
		if (below(2))
			publish_garbage(fd);
		else
			call_badly(fd, PICK(commands));
	}
	close(fd);
}
