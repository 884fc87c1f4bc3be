/* SPDX-License-Identifier: MIT */
/* Text that comes from a trace, and may hold any bytes. */
#ifndef WT_TEXT_H
#define WT_TEXT_H

#include "util/util.h"

/* The length of the valid UTF-8 character that starts the @size bytes at @text, or 0. */
size_t wt_utf8_length(const char *text, size_t size);

/* A terminated copy in which each invalid byte, and each NUL, has become U+FFFD. */
char *wt_utf8_copy(const char *text, size_t size);

/* Writes what wavetap_escape() would, unterminated, in at most 4 * @size bytes; returns its end. */
char *wt_escape(char *out, const char *text, size_t size);

#endif
