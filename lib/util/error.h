/* SPDX-License-Identifier: MIT */
/* Failing with a cause that wavetap_error() can give. */
#ifndef WT_ERROR_H
#define WT_ERROR_H

#include <errno.h>

#include "util/util.h"

/* The format may quote wavetap_error(), and "%m" is errno's text. errno is kept. */
void wt_set_error(const char *format, ...) WT_PRINTF(1, 2);

/* Never 0, so that a failure cannot turn into success. */
static inline int wt_errno(void)
{
	int error = -errno;

	return error < 0 ? error : -EIO;
}

/* Each is an expression whose value is the negative errno to return. */
#define wt_fail(error, ...)	   (wt_set_error(__VA_ARGS__), (error))
#define wt_fail_errno(format, ...) wt_fail(wt_errno(), format ": %m", ##__VA_ARGS__)
#define wt_no_memory()		   wt_fail(-ENOMEM, "out of memory")

/*
 * Copies the caller's options struct, which starts with its size and may be
 * NULL, into this version's. Members that this version lacks must be zero.
 */
int wt_copy_options(void *ours, size_t size, const void *theirs);

#endif
