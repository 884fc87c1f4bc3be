// SPDX-License-Identifier: MIT
/* The way to the recorder. Metadata goes there at once, so that a killed program has lost none. */
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "emit/load.h"
#include "ovni/shim/shim.h"

/* Of the room for definitions. A program's own attributes must leave some for ovni's. */
#define OWN_ATTRIBUTES_MAX (WAVETAP_DEFINITIONS_MAX / 4)
#define METADATA_MAX	   (WAVETAP_DEFINITIONS_MAX / 16 * 15)

__typeof__(wavetap_emitter_write) *wt_shim_write;
__typeof__(wavetap_emitter_restart) *wt_shim_restart;
static __typeof__(wavetap_emitter_open) *open_emitter;
static __typeof__(wavetap_emitter_define) *define;
static __typeof__(wavetap_emitter_set) *set_property;

static void load(void)
{
	void *library = wt_load_emit_library(&wt_shim_write);

	if (!library)
		return;
	wt_shim_write = dlsym(library, "wavetap_emitter_write");
	wt_shim_restart = dlsym(library, "wavetap_emitter_restart");
	define = dlsym(library, "wavetap_emitter_define");
	set_property = dlsym(library, "wavetap_emitter_set");
	if (wt_shim_write && wt_shim_restart && define && set_property)
		open_emitter = dlsym(library, "wavetap_emitter_open");
}

struct wavetap_emitter *wt_shim_channel(size_t index)
{
	static const char *const names[WT_SHIM_CHANNELS] = { "ovni", "ovni-late-1", "ovni-late-2",
							     "ovni-late-3" };
	static struct wavetap_emitter *channels[WT_SHIM_CHANNELS];
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct wavetap_emitter *channel = __atomic_load_n(&channels[index], __ATOMIC_ACQUIRE);
	int saved_errno = errno;

	if (channel)
		return channel;
	pthread_once(&once, load);
	if (open_emitter)
		channel = open_emitter(names[index], WT_OVNI_FORMAT, "app",
				       WAVETAP_EMITTER_MONOTONIC);
	/* Pairs with the load above. Threads that race here all get the same channel. */
	__atomic_store_n(&channels[index], channel, __ATOMIC_RELEASE);
	errno = saved_errno;
	return channel;
}

void wt_shim_set_property(const char *key, const char *value)
{
	struct wavetap_emitter *channel = wt_shim_channel(0);

	if (channel)
		set_property(channel, key, value);
}

void wt_shim_define_text(enum wt_ovni_definition type, const char *text)
{
	struct wavetap_emitter *channel = wt_shim_channel(0);

	if (channel)
		define(channel, type, text, strlen(text));
}

static bool has_room(const char *key, size_t size)
{
	static size_t own, all;
	size_t space = WAVETAP_RECORD_SPACE(size);

	if (!wt_list_has("ovni,nosv", key, strcspn(key, ".")) &&
	    __atomic_add_fetch(&own, space, __ATOMIC_RELAXED) > OWN_ATTRIBUTES_MAX) {
		wt_misuse_in(
			"ovni_attr_set",
			"over %d MiB of attributes were set: from \"%s\" on they are not recorded",
			OWN_ATTRIBUTES_MAX >> 20, key);
		return false;
	}
	if (__atomic_add_fetch(&all, space, __ATOMIC_RELAXED) <= METADATA_MAX)
		return true;
	wt_misuse_in("ovni_attr_set", "over %d MiB of metadata: from \"%s\" on it is not recorded",
		     METADATA_MAX >> 20, key);
	return false;
}

void wt_shim_publish(pid_t kernel_tid, const char *key, const char *json)
{
	struct wavetap_emitter *channel = wt_shim_channel(0);
	size_t size = sizeof(int32_t) + strlen(key) + 1 + strlen(json);
	char *definition = channel && has_room(key, size) ? malloc(size + 1) : NULL;
	int32_t tid = kernel_tid;

	if (!definition)
		return;
	stpcpy(stpcpy(mempcpy(definition, &tid, sizeof(tid)), key) + 1, json);
	define(channel, WT_OVNI_DEFINE_METADATA, definition, size);
	free(definition);
}

void wt_shim_tell(bool *told, const char *function, const char *format, ...)
{
	int saved_errno = errno, used;
	va_list arguments;
	char text[512];

	if (__atomic_load_n(told, __ATOMIC_RELAXED) ||
	    __atomic_exchange_n(told, true, __ATOMIC_RELAXED))
		return;
	used = snprintf(text, sizeof(text), "thread %d: %s(): ", gettid(), function);
	va_start(arguments, format);
	vsnprintf(text + used, sizeof(text) - (size_t)used, format, arguments);
	va_end(arguments);
	wt_shim_define_text(WT_OVNI_DEFINE_MISUSE, text);
	errno = saved_errno;
}
