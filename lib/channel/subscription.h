/* SPDX-License-Identifier: MIT */
/* One started tap, turned into batches for a consumer. */
#ifndef WT_CHANNEL_SUBSCRIPTION_H
#define WT_CHANNEL_SUBSCRIPTION_H

#include "channel/directory.h"
#include "channel/tap.h"

struct wt_sink {
	wavetap_consumer *consumer;
	void *context;
};

struct wt_subscription {
	struct wavetap_subscription public;
	struct wt_sink sink;
	struct wt_tap *tap; /* NULL if the channel could not be started */
	char *failure;	    /* then: why */

	struct wt_buffer definitions;
	size_t definitions_told;
	uint32_t ring;	   /* the one being drained */
	bool has_begun;	   /* the consumer has had a batch */
	bool is_stopped;   /* what the rings hold is all that will come */
	bool has_finished; /* the consumer has had the last batch */
};

/* Starts the channel. The consumer hears nothing before the first drain. */
int wt_subscription_open(const struct wt_listing *entry,
			 const struct wavetap_reader_options *options, const struct wt_sink *sink,
			 struct wt_subscription **subscription);
/* One whose only batch carries wavetap_error(). */
int wt_subscription_open_failed(const struct wt_listing *entry, const struct wt_sink *sink,
				struct wt_subscription **subscription);
void wt_subscription_close(struct wt_subscription *self);

/* Neither drains, and neither fails because the provider is gone. */
int wt_subscription_stop(struct wt_subscription *self, uint32_t timeout_ms);
int wt_subscription_flush(struct wt_subscription *self, uint32_t timeout_ms, uint64_t *owed);

int wt_subscription_drain(struct wt_subscription *self);

#endif
