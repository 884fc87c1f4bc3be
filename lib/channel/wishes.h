/* SPDX-License-Identifier: MIT */
/*
 * A reader keeps the enables that are in force, as wishes, and a hold on each
 * channel that some wish needs. There is no count to go wrong: a channel is
 * released when no wish is left for it.
 */
#ifndef WT_CHANNEL_WISHES_H
#define WT_CHANNEL_WISHES_H

#include <pthread.h>
#include <sys/eventfd.h>

#include "channel/library.h"
#include "channel/subscription.h"

/* An empty name stands for NULL. */
struct wt_wish {
	char device[WAVETAP_NAME_SIZE];
	char kind[WAVETAP_KINDS_SIZE];
};

struct wt_hold {
	struct wavetap_channel_info channel;
	bool is_embedded;
	uint64_t instance;
	/* NULL once it has ended: the hold stays, so that a rescan does not start it again. */
	struct wt_subscription *subscription;
};

struct wavetap_reader {
	struct wt_member member;
	struct wavetap_reader_options options;
	struct wt_sink sink;
	int epoll_fd;
	int nudge_fd;	   /* for work that no tap announces */
	bool needs_rescan; /* atomic */

	pthread_mutex_t lock; /* against a shutdown on another thread */
	bool has_ended;
	struct wt_udev_watch watch;
	WT_ARRAY(struct wt_wish) wishes;
	WT_ARRAY(struct wt_hold) holds;
	bool is_bereft; /* the last channel that it held went away */
	uint64_t owed;
};

static inline void wt_reader_nudge(struct wavetap_reader *reader)
{
	eventfd_write(reader->nudge_fd, 1);
}

/* All of these need the reader's lock. */

/* As wavetap_enable() and wavetap_disable(). */
int wt_wishes_add(struct wavetap_reader *reader, const char *device, const char *kind);
int wt_wishes_remove(struct wavetap_reader *reader, const char *device, const char *kind);

/* Starts the channels that have appeared and that a wish needs. */
int wt_wishes_pick_up(struct wavetap_reader *reader);

/* Closes the hold's subscription, without waiting for the provider. */
void wt_hold_release(struct wavetap_reader *reader, struct wt_hold *hold);

#endif
