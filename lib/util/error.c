// SPDX-License-Identifier: MIT
#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>

#include <wavetap/base.h>

static _Thread_local char cause[1024];

const char *wavetap_version(void)
{
	return WAVETAP_VERSION;
}

const char *wavetap_error(void)
{
	return cause;
}

void wt_set_error(const char *format, ...)
{
	char text[sizeof(cause)]; /* the arguments may point into the old cause */
	int saved = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	memcpy(cause, text, strlen(text) + 1);
	errno = saved;
}

int wt_copy_options(void *ours, size_t size, const void *theirs)
{
	const unsigned char *bytes = theirs;
	size_t their_size;

	memset(ours, 0, size);
	if (!theirs)
		return 0;
	memcpy(&their_size, theirs, sizeof(their_size));
	if (their_size < sizeof(their_size))
		return wt_fail(-EINVAL, "the options' size member is not set");
	for (size_t i = size; i < their_size; i++)
		if (bytes[i])
			return wt_fail(-EINVAL, "an option is newer than this library");
	memcpy(ours, theirs, MIN(size, their_size));
	return 0;
}
