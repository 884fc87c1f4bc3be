/* SPDX-License-Identifier: MIT */
/* What the files of the drop-in libovni share. It needs libc alone. */
#ifndef WT_OVNI_SHIM_H
#define WT_OVNI_SHIM_H

#include <wavetap/emitter.h>

#include "ovni/shim/api.h"
#include "ovni/shim/value.h"

#pragma GCC visibility push(hidden)

#define WT_SHIM_SONAME "libovni.so.1"
#define WT_SHIM_TLS    _Thread_local __attribute__((tls_model("initial-exec")))

/* A thread's times cannot go back within a ring, so late events get channels of their own. */
#define WT_SHIM_CHANNELS 4

struct wt_shim_thread {
	struct wavetap_emitter *emitter;   /* the first channel, while the thread is ready */
	uint64_t newest[WT_SHIM_CHANNELS]; /* clock in each */
	bool in_region;
	enum { WT_SHIM_NEW, WT_SHIM_READY, WT_SHIM_FREED } state;
	pid_t kernel_tid; /* at init; a forked child has another */
	struct wt_attribute *attributes;
};

extern WT_SHIM_TLS struct wt_shim_thread wt_shim_thread;

/* link.c */

extern __typeof__(wavetap_emitter_write) *wt_shim_write;
extern __typeof__(wavetap_emitter_restart) *wt_shim_restart;

/* NULL outside a recording. */
struct wavetap_emitter *wt_shim_channel(size_t index);
void wt_shim_set_property(const char *key, const char *value);
/* Puts a member of the metadata into the trace. */
void wt_shim_publish(pid_t kernel_tid, const char *key, const char *json);
void wt_shim_define_text(enum wt_ovni_definition type, const char *text);
void wt_shim_tell(bool *told, const char *function, const char *format, ...)
	WT_PRINTF(3, 4) WT_COLD;

/* Each place tells of its first misuse in the process. */
#define wt_misuse_in(function, ...)                         \
	({                                                  \
		static bool told;                           \
                                                            \
		wt_shim_tell(&told, function, __VA_ARGS__); \
	})
#define wt_misuse(...) wt_misuse_in(__func__, __VA_ARGS__)

/* Whether @condition holds. If not, that is a misuse. */
#define wt_expect(condition, ...) (likely(condition) || (wt_misuse(__VA_ARGS__), false))

#define wt_expect_ready()                                                         \
	((void)wt_expect(wt_shim_thread.state == WT_SHIM_READY, "%s",             \
			 wt_shim_thread.state == WT_SHIM_NEW ?                    \
				 "the thread has not called ovni_thread_init()" : \
				 "the thread has already called ovni_thread_free()"))

/* attributes.c */

/* The calling thread's attribute, or NULL. */
const struct wt_attribute *wt_shim_get(const char *key);
/* Sets and publishes it. Takes @value, which is NULL if there was no memory. */
void wt_shim_set(const char *key, struct wt_attribute *value);
/* The same without publishing. False: it was not set, and @value is freed. */
bool wt_shim_set_quietly(const char *key, struct wt_attribute *value);

#pragma GCC visibility pop

#endif
