/* SPDX-License-Identifier: MIT */
/*
 * Providing a device from user space.
 *
 * The same provider runs embedded, for the readers of its own process, or
 * served through the module, for those of every process. Neither carries over
 * into a forked child. All of this needs wavetap_init().
 */
#ifndef WAVETAP_PROVIDER_H
#define WAVETAP_PROVIDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <wavetap/uapi.h>

#ifdef __cplusplus
extern "C" {
#endif

struct wavetap_provider;

/* The provider's end of one channel. Any thread may use it, until the provider is released. */
struct wavetap_feed;

struct wavetap_call {
	void *context;
	struct wavetap_feed *feed;
	uint32_t channel;    /* the index in wavetap_provider_options.channels */
	uint32_t rate_hz;    /* of a sampled channel: the fastest that a reader asks for */
	uint32_t timeout_ms; /* return by then, or the reader gives up */
	uint64_t owed;	     /* out, from a flush that gives -ETIMEDOUT: bytes still held */
};

/*
 * Any of these may be NULL. They run on threads of the library, with signals
 * blocked, one at a time for each channel. What the feed gets meanwhile, from
 * any thread, reaches the reader that asked. They return 0 or a negative errno,
 * with the cause from wavetap_fail().
 */
struct wavetap_provider_ops {
	/* For the first reader. After a failure there is no stop, and the next one tries again. */
	int (*start)(struct wavetap_call *call);
	/* After the last reader. The channel counts as stopped even if this fails. */
	int (*stop)(struct wavetap_call *call);
	/* Adds everything that the source has produced so far. */
	int (*flush)(struct wavetap_call *call);
	int (*set_rate)(struct wavetap_call *call);
	/* Once, after every other call, and only if the provider was opened. */
	void (*release)(void *context);
};

struct wavetap_provider_options {
	size_t size;
	const char *device;
	const struct wavetap_channel_desc *channels; /* copied; none is WAVETAP_CHANNEL_PER_CPU */
	uint32_t channel_count;
	bool served; /* through /dev/wavetap/control, which is root's; else embedded */
	const struct wavetap_provider_ops *ops;
	void *context;
};

/* Calls may come before this returns. Fails with -EEXIST if the device's name is taken. */
int wavetap_provider_open(const struct wavetap_provider_options *options,
			  struct wavetap_provider **provider);

/*
 * Stops what runs and removes the device; its readers get what was published,
 * and then their last batch. This waits for calls in progress, never for
 * readers, so no call may do it.
 */
void wavetap_provider_close(struct wavetap_provider *provider);

/* NULL if there is no such channel. */
struct wavetap_feed *wavetap_provider_feed(struct wavetap_provider *provider, uint32_t channel);

/* Sets the calling thread's wavetap_error(), and returns @error. "%m" is errno's text. */
int wavetap_fail(int error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/*
 * Adds a message of up to WAVETAP_MESSAGE_MAX bytes to the feed's batch. @time
 * is this process's CLOCK_MONOTONIC in nanoseconds, or 0 for now, and must not
 * go back. The batch is published when it is large, and after each call.
 */
int wavetap_feed_add(struct wavetap_feed *feed, uint64_t time, uint32_t type, const void *data,
		     size_t size);

/* Hands the batch to the readers. It never waits: one that has no room loses records. */
int wavetap_feed_publish(struct wavetap_feed *feed);

/* Says that the source itself lost @count records at this place. */
int wavetap_feed_lose(struct wavetap_feed *feed, uint64_t count);

/*
 * For a source that can wait: the free bytes of the fullest ring that would
 * drop, or UINT64_MAX if there is none.
 */
int wavetap_feed_room(struct wavetap_feed *feed, uint64_t *bytes);

/*
 * Says that the source has ended or, if @cause is not NULL, failed. The present
 * readers get their last batch, stop is called, and a later reader starts anew.
 */
int wavetap_feed_end(struct wavetap_feed *feed, const char *cause);

/*
 * These add to the definitions, which every reader gets before the records that
 * follow. A declaration, label or property that changes nothing takes no room,
 * so each start may repeat them. They fail with -ENOSPC past
 * WAVETAP_DEFINITIONS_MAX. The properties "error" and "refusal" are the library's.
 */
int wavetap_feed_define(struct wavetap_feed *feed, uint32_t type, const void *data, size_t size);
int wavetap_feed_declare(struct wavetap_feed *feed, const struct wavetap_declaration *declaration);
int wavetap_feed_set(struct wavetap_feed *feed, const char *key, const char *value);

struct wavetap_serve_options {
	size_t size;
	const char *device;	     /* only this one */
	const char *const *settings; /* "key=value", up to a NULL: what root allows a device */
};

/*
 * Serves the devices that the library itself can provide, until the last
 * wavetap_shutdown(). Fails with -ENOENT if there is none.
 */
int wavetap_serve(const struct wavetap_serve_options *options);

struct wavetap_replay_options {
	size_t size;
	const char *device; /* only this one, by the name that it gets */
	bool served;
	bool fast; /* as fast as the readers take it; else at the pace of the input */
};

struct wavetap_replay;

/*
 * Provides the channels of any input as live ones, on devices named "replay-"
 * and their device or process. Each has the kind "replay" besides its own. It
 * plays from its beginning, with times moved to the present, whenever it is
 * started, waits for its slowest reader, and then ends.
 */
int wavetap_replay_open(const char *path, const struct wavetap_replay_options *options,
			struct wavetap_replay **replay);
void wavetap_replay_close(struct wavetap_replay *replay);

#ifdef __cplusplus
}
#endif

#endif
