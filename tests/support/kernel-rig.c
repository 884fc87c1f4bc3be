// SPDX-License-Identifier: MIT
/* The mock module as a rig. Only for tests that run in the guest. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/rig.h"
#include "util/clock.h"

#define KNOBS "/sys/kernel/debug/wavetap_mock/" RIG_DEVICE

static const char *const channels[] = { "load", "percpu", "sampled" };
static const char *const counts[] = { "offered", "starts", "stops", "flushes" };
static const char *const settings[] = { "stall_start", "stall_stop", "stall_flush",
					"fail_start",  "fail_stop",  "fail_flush",
					"held",	       "greeting",   "owed" };

static void write_knob(const char *channel, const char *knob, const char *text)
{
	char path[128];
	int fd;

	snprintf(path, sizeof(path), KNOBS "/%s/%s", channel, knob);
	fd = open(path, O_WRONLY | O_CLOEXEC);
	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	close(fd);
}

static void set(const char *channel, const char *knob, uint64_t value)
{
	char text[32];

	snprintf(text, sizeof(text), "%" PRIu64, value);
	write_knob(channel, knob, text);
}

static uint64_t read_knob(const char *channel, const char *knob)
{
	char path[128], text[32];

	snprintf(path, sizeof(path), KNOBS "/%s/%s", channel, knob);
	assert_int_equal(wt_read_short_file(path, text, sizeof(text)), 0);
	return strtoull(text, NULL, 10);
}

/* The module's counts run on from one plugging to the next. To load it again would take longer. */
static uint64_t counts_before[ARRAY_SIZE(channels)][ARRAY_SIZE(counts)];

static uint64_t get(const char *channel, const char *knob)
{
	for (size_t i = 0; i < ARRAY_SIZE(channels); i++)
		for (size_t j = 0; j < ARRAY_SIZE(counts); j++)
			if (!strcmp(channels[i], channel) && !strcmp(counts[j], knob))
				return read_knob(channel, knob) - counts_before[i][j];
	return read_knob(channel, knob);
}

static void emit(const char *channel, uint64_t count, size_t size)
{
	char text[64];

	snprintf(text, sizeof(text), "%" PRIu64 " %zu", count, size);
	write_knob(channel, "emit", text);
}

static void plug(void)
{
	if (access(KNOBS, F_OK))
		assert_int_equal(system("modprobe wavetap_mock"), 0);
	for (size_t i = 0; i < ARRAY_SIZE(channels); i++)
		for (size_t j = 0; j < ARRAY_SIZE(counts); j++)
			counts_before[i][j] = read_knob(channels[i], counts[j]);
	set(".", "plugged", 1);
}

static void unplug(void)
{
	if (access(KNOBS, F_OK))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(channels); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(settings); j++)
			set(channels[i], settings[j], 0);
		assert_int_equal(read_knob(channels[i], "overlaps"), 0);
	}
	set(".", "plugged", 0);
}

void unload_mock_module(void)
{
	assert_true(!syscall(SYS_delete_module, "wavetap_mock", O_NONBLOCK) || errno == ENOENT);
}

const struct rig kernel_rig = { false, plug, unplug, set, get, emit };
