/* SPDX-License-Identifier: MIT */
/* A hub does for an embedded channel what the module does for one with a node. */
#ifndef WT_CHANNEL_HUB_H
#define WT_CHANNEL_HUB_H

#include "channel/provider.h"
#include "channel/tap.h"
#include "ring/producer.h"

/* The ring that a hub fills for one reader. The hub's lock guards it. */
struct wt_outlet {
	struct wt_producer producer;
	bool is_attached;
	LIST_ENTRY(wt_outlet) link;

	uint32_t rate_hz;
	uint64_t phase; /* see wants_sample() */

	int timer; /* expires when the reader should wake */
	uint32_t latency_ms;
	enum { WT_OUTLET_IDLE, WT_OUTLET_TIMED, WT_OUTLET_WOKEN } wake;
};

struct wt_errand;

struct wt_hub {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	LIST_HEAD(, wt_outlet) outlets;
	TAILQ_HEAD(, wt_errand) errands;
	struct wt_errand *current; /* NULL once its reader has given up */
	bool is_running, is_quitting;
	uint32_t rate_hz;

	struct wt_buffer definitions;
	uint64_t records, bytes, lost;
};

/*
 * Has the feed's thread start, stop or flush for @outlet, and waits for it. A
 * failed start and any stop leave the outlet detached.
 */
int wt_hub_ask(struct wavetap_feed *feed, struct wt_outlet *outlet, uint32_t operation,
	       uint32_t timeout_ms, uint64_t *owed);

/* With the hub's lock held. The feed's thread stops a channel that has no outlet left. */
void wt_hub_detach(struct wt_hub *hub, struct wt_outlet *outlet);

#endif
