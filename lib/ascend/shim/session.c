// SPDX-License-Identifier: MIT
/* The way to the recorder, which is taken only by a process that CANN has something to say in. */
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>

#include "ascend/cann.h"
#include "ascend/shim/shim.h"

static struct wt_cann_session session;
static bool is_settled;

static const char *const channel_names[WT_CANN_CHANNELS] = {
	[WT_CANN_TASKS] = "ascend",
	[WT_CANN_HCCL_TASKS] = "ascend-hccl",
	[WT_CANN_LAUNCHES] = "ascend-launches",
};

static struct wavetap_emitter *open_channel(void *library, enum wt_cann_channel channel,
					    const char *kinds)
{
	__typeof__(wavetap_emitter_open) *open = dlsym(library, "wavetap_emitter_open");

	return open(channel_names[channel], WT_ASCEND_FORMAT, kinds, WAVETAP_EMITTER_MONOTONIC);
}

/* From the library beside the shim's folder, unless the program has loaded its own. */
static void *load_emit(void)
{
	void *library = dlopen(EMIT_SONAME, RTLD_NOW | RTLD_NOLOAD);
	const char *slash;
	char path[PATH_MAX];
	Dl_info info;

	if (library || !dladdr(&session, &info))
		return library;
	slash = strrchr(info.dli_fname, '/') ?: info.dli_fname;
	snprintf(path, sizeof(path), "%.*s/../" EMIT_SONAME, (int)(slash - info.dli_fname),
		 info.dli_fname);
	return dlopen(path, RTLD_NOW) ?: dlopen(EMIT_SONAME, RTLD_NOW);
}

/* All that needs the loader's lock, which must not be waited for with one of ours. */
static struct wt_cann_session find_session(void)
{
	struct wt_cann_session found = { 0 };
	void *library = load_emit();

	if (!library)
		return found;
	found.define = dlsym(library, "wavetap_emitter_define");
	found.set = dlsym(library, "wavetap_emitter_set");
	found.write = dlsym(library, "wavetap_emitter_write");
	for (size_t i = 0; i < WT_CANN_CHANNELS; i++)
		found.channels[i] = open_channel(library, i, WT_ASCEND_KINDS);
	found.wants_kernel = open_channel(library, WT_CANN_TASKS, "kernel");
	found.wants_marker = open_channel(library, WT_CANN_TASKS, "marker");
	found.wants_hccl = open_channel(library, WT_CANN_TASKS, "hccl");
	found.wants_communication = open_channel(library, WT_CANN_TASKS, "communication");
	return found;
}

static WT_COLD void settle(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	int saved_errno = errno;
	struct wt_cann_session found = find_session();

	pthread_mutex_lock(&lock);
	if (!is_settled) {
		session = found;
		for (size_t i = 0; i < WT_CANN_CHANNELS && session.channels[i]; i++) {
			session.set(session.channels[i], "kinds", WT_ASCEND_KINDS);
			session.set(session.channels[i], "counter_mhz", "1000");
		}
		/* Pairs with the acquire in wt_cann_session(). */
		__atomic_store_n(&is_settled, true, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&lock);
	errno = saved_errno;
}

const struct wt_cann_session *wt_cann_session(void)
{
	if (unlikely(!__atomic_load_n(&is_settled, __ATOMIC_ACQUIRE)))
		settle();
	return session.channels[WT_CANN_TASKS] ? &session : NULL;
}

void wt_cann_note(const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	/* This channel's definitions never fill up. */
	if (wt_cann_session())
		session.set(session.channels[WT_CANN_HCCL_TASKS], "note", text);
}

void wt_cann_give_up(void)
{
	if (wt_cann_session())
		session.set(session.channels[WT_CANN_HCCL_TASKS], "profiling", "failed");
}

void *wt_cann_function(void **cache, const char *library, const char *name)
{
	void *function = __atomic_load_n(cache, __ATOMIC_RELAXED), *handle;

	if (likely(function))
		return function;
	function = dlsym(RTLD_NEXT, name);
	if (!function) {
		/* A plug-in has loaded it, out of the program's sight. */
		handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD) ?: wt_cann_open(library);
		function = handle ? dlsym(handle, name) : NULL;
	}
	__atomic_store_n(cache, function, __ATOMIC_RELAXED);
	return function;
}
