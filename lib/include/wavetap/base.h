/* SPDX-License-Identifier: MIT */
/* What every part of libwavetap shares. */
#ifndef WAVETAP_BASE_H
#define WAVETAP_BASE_H

#ifdef __cplusplus
extern "C" {
#endif

const char *wavetap_version(void);

/* Why the calling thread's last failed call failed. It may quote a trace: see wavetap_escape(). */
const char *wavetap_error(void);

/*
 * A copy of @text that is safe to print on a terminal: control characters and
 * invalid UTF-8 become backslash escapes. The caller frees it. NULL: no memory.
 */
char *wavetap_escape(const char *text);

/* The same for JSON and its like: each byte that is invalid UTF-8 becomes U+FFFD. */
char *wavetap_utf8(const char *text);

#ifdef __cplusplus
}
#endif

#endif
