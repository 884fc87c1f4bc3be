/* SPDX-License-Identifier: MIT */
/*
 * libwavetap-emit: put a program's own events on the timeline.
 *
 * There is no set-up call, and outside `wavetap record` an event costs one
 * test of a variable. Any thread may emit, and so may a signal handler.
 */
#ifndef WAVETAP_EMIT_H
#define WAVETAP_EMIT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WAVETAP_LABELS_MAX     262143
#define WAVETAP_LABEL_SIZE_MAX 4096 /* bytes of text; the rest is cut off */

/*
 * The label for @text: the same for equal text, and valid in forked children.
 * Past the limits it is 0, whose events are kept under the name "(no label)".
 * This takes a lock: call it once, and not from a signal handler.
 */
uint32_t wavetap_label(const char *text);

/* For the inline functions below. */
enum { WAVETAP_PUSH, WAVETAP_POP, WAVETAP_MARK, WAVETAP_COUNTER };
#define WAVETAP_EVENT_TYPE(label, event) ((uint32_t)(label) << 2 | (event))
extern int wavetap_emit_enabled;
#if defined(__GNUC__) && !defined(__clang__)
#define WAVETAP_DIRECT __attribute__((noplt))
#else
#define WAVETAP_DIRECT
#endif
WAVETAP_DIRECT void wavetap_emit_event(uint32_t type);
WAVETAP_DIRECT void wavetap_emit_value(uint32_t type, int64_t value);

static inline int wavetap_is_recording(void)
{
	return (int)__builtin_expect(__atomic_load_n(&wavetap_emit_enabled, __ATOMIC_RELAXED), 0);
}

/* Enters a state. A thread's states nest. */
static inline void wavetap_push(uint32_t label)
{
	if (wavetap_is_recording())
		wavetap_emit_event(WAVETAP_EVENT_TYPE(label, WAVETAP_PUSH));
}

/* Leaves the innermost state, which must be @label. */
static inline void wavetap_pop(uint32_t label)
{
	if (wavetap_is_recording())
		wavetap_emit_event(WAVETAP_EVENT_TYPE(label, WAVETAP_POP));
}

/* Marks an instant. */
static inline void wavetap_mark(uint32_t label)
{
	if (wavetap_is_recording())
		wavetap_emit_event(WAVETAP_EVENT_TYPE(label, WAVETAP_MARK));
}

/* Sets this thread's counter @label. */
static inline void wavetap_counter(uint32_t label, int64_t value)
{
	if (wavetap_is_recording())
		wavetap_emit_value(WAVETAP_EVENT_TYPE(label, WAVETAP_COUNTER), value);
}

#ifdef __cplusplus
}
#endif

#endif
