/* SPDX-License-Identifier: MIT */
/*
 * libwavetap-emit for runtimes and shims: a channel of one's own inside a
 * traced program, with a ring per thread.
 *
 * A channel in WAVETAP_FORMAT_DECLARED numbers its types with
 * WAVETAP_EVENT_TYPE(): that is how the recorder tells, without decoding, which
 * states are open when a window begins. So does one whose format's name starts
 * with that one's.
 */
#ifndef WAVETAP_EMITTER_H
#define WAVETAP_EMITTER_H

#include <stddef.h>
#include <stdint.h>

#include <wavetap/emit.h>
#include <wavetap/uapi.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WAVETAP_EMITTERS_MAX 8 /* in one process, that of <wavetap/emit.h> included */

/* Times are this process's CLOCK_MONOTONIC, even where the CPU's counter would do. */
#define WAVETAP_EMITTER_MONOTONIC (1u << 0)

struct wavetap_emitter;

/*
 * The process's channel @name, which lasts as long as the process and is
 * inherited, with its definitions, by a forked child. NULL if none of @kinds
 * (joined by ',') is being recorded. The other functions do nothing with NULL.
 */
struct wavetap_emitter *wavetap_emitter_open(const char *name, const char *format,
					     const char *kinds, uint32_t flags);

/* Adds to the definitions. Takes a lock. Fails with -ENOSPC past WAVETAP_DEFINITIONS_MAX. */
int wavetap_emitter_define(struct wavetap_emitter *emitter, uint32_t type, const void *data,
			   size_t size);
int wavetap_emitter_declare(struct wavetap_emitter *emitter,
			    const struct wavetap_declaration *declaration);

/*
 * Sets a property. `report` prints "note" to the user, and takes "rank" and
 * "ranks" as the process's rank in its job and the size of that.
 */
int wavetap_emitter_set(struct wavetap_emitter *emitter, const char *key, const char *value);

/* The channel's clock. */
uint64_t wavetap_emitter_now(const struct wavetap_emitter *emitter);

/* Writes a message of up to WAVETAP_MESSAGE_MAX bytes. A thread's times must not go back. */
void wavetap_emitter_write(struct wavetap_emitter *emitter, uint64_t time, uint32_t type,
			   const void *data, size_t size);

/* Ends the calling thread's ring. Its next write starts another, whose times may begin earlier. */
void wavetap_emitter_restart(struct wavetap_emitter *emitter);

#ifdef __cplusplus
}
#endif

#endif
