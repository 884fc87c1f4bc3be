// SPDX-License-Identifier: MIT
#include "util/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int wt_read_short_file(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), err;
	ssize_t length;

	text[0] = '\0';
	if (fd < 0)
		return -errno;
	length = read(fd, text, size - 1);
	err = length < 0 ? -errno : 0;
	close(fd);
	if (length > 0)
		text[length - (text[length - 1] == '\n')] = '\0';
	return err;
}

bool wt_counter_is_clocksource(void)
{
	char name[32];

	wt_read_short_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", name,
			   sizeof(name));
	return !strcmp(name, WT_COUNTER_CLOCKSOURCE);
}

int64_t wt_time_namespace_offset(void)
{
	char text[128], *at;
	int64_t seconds;

	/* A kernel without time namespaces has no such file. */
	wt_read_short_file("/proc/self/timens_offsets", text, sizeof(text));
	at = strstr(text, "monotonic");
	if (!at)
		return 0;
	seconds = strtoll(at + strlen("monotonic"), &at, 10);
	return seconds * NS_PER_S + strtoll(at, NULL, 10);
}
