/* SPDX-License-Identifier: MIT */
/* The text of a printf message: a control word, the format, and the arguments. */
#ifndef WT_HOSTCALL_FORMAT_H
#define WT_HOSTCALL_FORMAT_H

#include "util/array.h"

#define WT_CONTROL_STDERR 1

/* Appends the text, with a NUL after it that is not counted. A failure appends nothing. */
int wt_format_message(struct wt_buffer *text, const uint64_t *words, size_t count);

/* The same for the start of a message. From where it cannot go on, the format stays as it is. */
int wt_format_start(struct wt_buffer *text, const uint64_t *words, size_t count);

static inline bool wt_is_for_stderr(const uint64_t *words, size_t count)
{
	return count && words[0] == WT_CONTROL_STDERR;
}

#endif
