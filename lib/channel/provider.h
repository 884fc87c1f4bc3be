/* SPDX-License-Identifier: MIT */
/*
 * A provider's inside. A transport joins it to its readers: embedded.c to those
 * of this process, and control.c to the module's.
 *
 * Locks nest in this order: the provider's end_lock, a feed's call_lock, its
 * batch_lock, its hub's lock, the provider's threads_lock.
 */
#ifndef WT_CHANNEL_PROVIDER_H
#define WT_CHANNEL_PROVIDER_H

#include <pthread.h>

#include <wavetap/provider.h>

#include "channel/library.h"
#include "util/array.h"
#include "util/map.h"

struct wt_transport {
	/* close() and free() are called even after a failure. */
	int (*open)(struct wavetap_provider *provider);
	/* Makes each thread stop its channel and return. */
	void (*quit)(struct wavetap_provider *provider);
	/* After the threads have returned. */
	void (*close)(struct wavetap_provider *provider);
	void (*free)(struct wavetap_provider *provider);

	/* These are called with the feed's batch_lock held, and never after close(). */
	int (*define)(struct wavetap_feed *feed, const struct wt_buffer *definitions);
	int (*publish)(struct wavetap_feed *feed, const struct wt_buffer *records, uint64_t lost);
	int (*room)(struct wavetap_feed *feed, uint64_t *bytes);
	int (*end)(struct wavetap_feed *feed);
};

struct wavetap_feed {
	struct wavetap_provider *provider;
	struct wavetap_channel_desc desc;
	uint32_t index;
	struct wt_hub *hub; /* embedded only */

	pthread_mutex_t call_lock;
	bool is_running;

	pthread_mutex_t batch_lock;
	struct wt_buffer batch;
	struct wt_map defined; /* from what a definition is about to the latest one */
	bool is_closed;
	bool has_failed; /* atomic: the property "error" has a cause */

	pthread_t thread;
	bool has_thread;
};

enum wt_provider_state { WT_PROVIDER_OPEN, WT_PROVIDER_QUITTING, WT_PROVIDER_CLOSED };

struct wavetap_provider {
	struct wt_member member;
	char device[WAVETAP_NAME_SIZE];
	struct wavetap_provider_ops ops;
	void *context;
	const struct wt_transport *transport;
	struct wt_control *control; /* served only */
	uint64_t instance;	    /* tells it from an earlier device of the same name */
	int64_t time_offset;	    /* of this process's time namespace */
	bool is_builtin;	    /* a system's, which gives way to a served one of its name */

	pthread_mutex_t end_lock;
	bool is_opened;

	pthread_mutex_t threads_lock;
	pthread_cond_t thread_returned;
	unsigned int threads;
	enum wt_provider_state state;

	uint32_t feed_count;
	struct wavetap_feed feeds[];
};

extern const struct wt_transport wt_embedded_transport, wt_control_transport;
extern const struct wt_member_ops wt_provider_ops;

int wt_provider_open(const struct wavetap_provider_options *options, bool is_builtin,
		     struct wavetap_provider **provider);

/*
 * Makes sure that the feed has its one thread, which runs @work and then calls
 * wt_feed_retire(). Fails with -ENODEV once the provider is quitting.
 */
int wt_feed_need_thread(struct wavetap_feed *feed, void *(*work)(void *feed));
/* Stops the channel if it runs, as the last act of its thread. */
void wt_feed_retire(struct wavetap_feed *feed);

/* Runs one of the provider's operations. The cause of a failure is left for readers. */
int wt_feed_call(struct wavetap_feed *feed, const struct wavetap_request *request, uint64_t *owed);

/* Takes back what wavetap_feed_end() said. */
void wt_feed_clear_error(struct wavetap_feed *feed);

/* What a device, channel, format or kind may be named with. */
#define WT_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

/* A condition whose deadlines are wt_monotonic_ns() times. The wait is false once one is past. */
void wt_cond_init(pthread_cond_t *cond);
bool wt_cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t deadline);

#endif
