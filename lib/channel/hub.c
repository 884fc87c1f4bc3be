// SPDX-License-Identifier: MIT
/*
 * Starting, stopping and flushing an embedded channel.
 *
 * The count of a channel is its list of outlets. Only the feed's thread calls
 * the provider, and a reader that tires of waiting for it just takes its outlet
 * away. The thread then brings the provider into line with the list, which is
 * all that a late start, a closed reader and an ended source need.
 */
#include "channel/hub.h"

#include "util/clock.h"
#include "util/error.h"

/* On the stack of the reader that waits for it. */
struct wt_errand {
	struct wt_outlet *outlet;
	struct wavetap_request request;
	bool is_done;
	int result;
	uint64_t owed;
	TAILQ_ENTRY(wt_errand) link;
};

void wt_hub_detach(struct wt_hub *hub, struct wt_outlet *outlet)
{
	if (!outlet->is_attached)
		return;
	LIST_REMOVE(outlet, link);
	outlet->is_attached = false;
	pthread_cond_broadcast(&hub->changed);
}

static uint32_t fastest_rate(const struct wt_hub *hub)
{
	const struct wt_outlet *outlet;
	uint32_t rate_hz = 0;

	LIST_FOREACH(outlet, &hub->outlets, link)
		rate_hz = MAX(rate_hz, outlet->rate_hz);
	return rate_hz;
}

/* Drops the hub's lock for the call, so that the provider can publish and readers can leave. */
static int call(struct wavetap_feed *feed, uint32_t operation, uint32_t timeout_ms, uint64_t *owed)
{
	struct wt_hub *hub = feed->hub;
	struct wavetap_request request = {
		.operation = operation,
		.rate_hz = fastest_rate(hub),
		.timeout_ms = timeout_ms,
	};
	int err;

	if (operation == WAVETAP_OP_START || operation == WAVETAP_OP_SET_RATE)
		hub->rate_hz = request.rate_hz;
	pthread_mutex_unlock(&hub->lock);
	err = wt_feed_call(feed, &request, owed);
	pthread_mutex_lock(&hub->lock);
	if (operation == WAVETAP_OP_START || operation == WAVETAP_OP_STOP)
		hub->is_running = operation == WAVETAP_OP_START && !err;
	return err;
}

/* The call that the provider needs to match the outlets, or 0. */
static uint32_t correction(const struct wt_hub *hub)
{
	if (LIST_EMPTY(&hub->outlets))
		return hub->is_running ? WAVETAP_OP_STOP : 0;
	if (!hub->is_running)
		return WAVETAP_OP_START;
	return fastest_rate(hub) != hub->rate_hz ? WAVETAP_OP_SET_RATE : 0;
}

/* Does the errand's part in the list, and gives the call that it takes, or 0. */
static uint32_t begin_errand(struct wt_hub *hub, const struct wt_errand *errand)
{
	struct wt_outlet *outlet = errand->outlet;

	/* Attached during a start and a stop, it gets all that they publish. */
	if (errand->request.operation == WAVETAP_OP_START) {
		LIST_INSERT_HEAD(&hub->outlets, outlet, link);
		outlet->is_attached = true;
		return correction(hub);
	}
	if (!outlet->is_attached)
		return 0;
	if (errand->request.operation == WAVETAP_OP_FLUSH)
		return WAVETAP_OP_FLUSH;
	return LIST_FIRST(&hub->outlets) == outlet && !LIST_NEXT(outlet, link) ? WAVETAP_OP_STOP :
										 0;
}

static void end_errand(struct wt_hub *hub, struct wt_errand *errand, int result)
{
	uint32_t operation = errand->request.operation;

	if (operation == WAVETAP_OP_STOP || (operation == WAVETAP_OP_START && result))
		wt_hub_detach(hub, errand->outlet);
	errand->result = result;
	errand->is_done = true;
	if (hub->current == errand)
		hub->current = NULL;
	else
		TAILQ_REMOVE(&hub->errands, errand, link);
	pthread_cond_broadcast(&hub->changed);
}

static void run_errand(struct wavetap_feed *feed, struct wt_errand *errand)
{
	struct wt_hub *hub = feed->hub;
	uint32_t operation = begin_errand(hub, errand);
	uint64_t owed = 0;
	int err;

	TAILQ_REMOVE(&hub->errands, errand, link);
	hub->current = errand;
	err = operation ? call(feed, operation, errand->request.timeout_ms, &owed) : 0;
	if (!hub->current)
		return;
	errand->owed = owed;
	end_errand(hub, errand, err);
}

static void *work(void *argument)
{
	struct wavetap_feed *feed = argument;
	struct wt_hub *hub = feed->hub;
	uint64_t owed;

	pthread_mutex_lock(&hub->lock);
	while (!hub->is_quitting) {
		if (correction(hub))
			call(feed, correction(hub), WT_TIMEOUT_MS, &owed);
		else if (!TAILQ_EMPTY(&hub->errands))
			run_errand(feed, TAILQ_FIRST(&hub->errands));
		else
			pthread_cond_wait(&hub->changed, &hub->lock);
	}
	while (!TAILQ_EMPTY(&hub->errands))
		end_errand(hub, TAILQ_FIRST(&hub->errands), -ENODEV);
	pthread_mutex_unlock(&hub->lock);
	wt_feed_retire(feed);
	return NULL;
}

int wt_hub_ask(struct wavetap_feed *feed, struct wt_outlet *outlet, uint32_t operation,
	       uint32_t timeout_ms, uint64_t *owed)
{
	int64_t deadline = wt_monotonic_ns() + timeout_ms * NS_PER_MS;
	struct wt_errand errand = {
		.outlet = outlet,
		.request = { .operation = operation, .timeout_ms = timeout_ms },
	};
	struct wt_hub *hub = feed->hub;
	int err;

	pthread_mutex_lock(&hub->lock);
	TAILQ_INSERT_TAIL(&hub->errands, &errand, link);
	pthread_cond_broadcast(&hub->changed);
	err = wt_feed_need_thread(feed, work);
	while (!err && !errand.is_done)
		if (!wt_cond_wait_until(&hub->changed, &hub->lock, deadline))
			err = -ETIMEDOUT;
	if (!errand.is_done)
		end_errand(hub, &errand, err);
	pthread_mutex_unlock(&hub->lock);
	*owed = errand.owed;
	return errand.result;
}
