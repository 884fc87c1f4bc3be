// SPDX-License-Identifier: MIT
/* The mock module as a rig. Only for tests that run in the guest. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/rig.h"
#include "util/clock.h"

#define KNOBS "/sys/kernel/debug/wavetap_mock/" RIG_DEVICE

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

static uint64_t get(const char *channel, const char *knob)
{
	char path[128], text[32];

	snprintf(path, sizeof(path), KNOBS "/%s/%s", channel, knob);
	assert_int_equal(wt_read_short_file(path, text, sizeof(text)), 0);
	return strtoull(text, NULL, 10);
}

static void emit(const char *channel, uint64_t count, size_t size)
{
	char text[64];

	snprintf(text, sizeof(text), "%" PRIu64 " %zu", count, size);
	write_knob(channel, "emit", text);
}

static void plug(void)
{
	assert_int_equal(system("modprobe wavetap_mock"), 0);
}

static void unplug(void)
{
	assert_int_equal(system("! [ -d /sys/module/wavetap_mock ] || rmmod wavetap_mock"), 0);
}

const struct rig kernel_rig = { false, plug, unplug, set, get, emit };
