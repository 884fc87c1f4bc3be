// SPDX-License-Identifier: MIT
/* The records' way from an embedded provider to its readers' rings. */
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "channel/directory.h"
#include "channel/hub.h"
#include "util/error.h"

struct embedded_tap {
	struct wt_tap tap;
	struct wavetap_feed *feed;
	struct wt_outlet outlet;
	struct wt_ring_reader ring;
	void *memory;
	size_t memory_size;
};

/* 0 disarms it, and makes it unreadable. */
static void set_timer(struct wt_outlet *outlet, int64_t ns)
{
	struct itimerspec when = { .it_value = { ns / NS_PER_S, ns % NS_PER_S } };

	timerfd_settime(outlet->timer, 0, &when, NULL);
}

/* At most two system calls for each time that the reader drains. */
static void wake(struct wt_outlet *outlet, bool is_urgent)
{
	if (is_urgent && outlet->wake != WT_OUTLET_WOKEN) {
		set_timer(outlet, 1);
		outlet->wake = WT_OUTLET_WOKEN;
	} else if (outlet->wake == WT_OUTLET_IDLE) {
		set_timer(outlet, outlet->latency_ms * NS_PER_MS);
		outlet->wake = WT_OUTLET_TIMED;
	}
}

/* Of every hub->rate_hz samples it takes outlet->rate_hz, evenly and starting with the first. */
static bool wants_sample(const struct wt_hub *hub, struct wt_outlet *outlet)
{
	bool wants = outlet->phase < outlet->rate_hz;

	outlet->phase = (outlet->phase + outlet->rate_hz) % hub->rate_hz;
	return wants;
}

static void fill(struct wt_hub *hub, struct wt_outlet *outlet, const struct wavetap_batch *batch)
{
	struct wt_producer *producer = &outlet->producer;
	uint32_t block_count = producer->ring->block_count;
	bool skips = outlet->rate_hz < hub->rate_hz;

	if (batch->lost)
		wt_producer_lose(producer, batch->lost);
	wavetap_for_each_record(record, batch) {
		if (skips && !wants_sample(hub, outlet))
			continue;
		hub->lost += !wt_producer_write(producer, record->time, record->type,
						wavetap_record_data(record), record->size);
	}
	wake(outlet, wt_producer_free_blocks(producer) < block_count - block_count / 4);
}

static int publish(struct wavetap_feed *feed, const struct wt_buffer *records, uint64_t lost)
{
	struct wavetap_batch batch = { .lost = lost };
	struct wt_hub *hub = feed->hub;
	struct wt_outlet *outlet;

	if (records->count) {
		batch.begin = (const struct wavetap_record *)records->items;
		batch.end = (const struct wavetap_record *)(records->items + records->count);
	}
	pthread_mutex_lock(&hub->lock);
	hub->lost += lost;
	wavetap_for_each_record(record, &batch) {
		hub->records++;
		hub->bytes += record->size;
	}
	LIST_FOREACH(outlet, &hub->outlets, link)
		fill(hub, outlet, &batch);
	pthread_mutex_unlock(&hub->lock);
	return 0;
}

static int define(struct wavetap_feed *feed, const struct wt_buffer *definitions)
{
	struct wt_hub *hub = feed->hub;
	struct wt_outlet *outlet;
	int err = -ENOSPC;

	pthread_mutex_lock(&hub->lock);
	if (hub->definitions.count + definitions->count <= WAVETAP_DEFINITIONS_MAX)
		err = wt_buffer_append(&hub->definitions, definitions->items, definitions->count);
	/* The release of head, after the next record, orders this for the reader. */
	LIST_FOREACH(outlet, &hub->outlets, link)
		__atomic_store_n(&outlet->producer.ring->definitions, hub->definitions.count,
				 __ATOMIC_RELAXED);
	pthread_mutex_unlock(&hub->lock);
	return err;
}

static int room(struct wavetap_feed *feed, uint64_t *bytes)
{
	const struct wt_outlet *outlet;

	*bytes = UINT64_MAX;
	pthread_mutex_lock(&feed->hub->lock);
	LIST_FOREACH(outlet, &feed->hub->outlets, link) {
		const struct wt_producer *producer = &outlet->producer;
		uint64_t blocks = wt_producer_free_blocks(producer);

		if (producer->ring->mode == WAVETAP_MODE_DROP)
			*bytes = MIN(*bytes, blocks * producer->ring->block_size);
	}
	pthread_mutex_unlock(&feed->hub->lock);
	return 0;
}

static int end(struct wavetap_feed *feed)
{
	struct wt_hub *hub = feed->hub;
	struct wt_outlet *outlet;

	pthread_mutex_lock(&hub->lock);
	while ((outlet = LIST_FIRST(&hub->outlets))) {
		wt_producer_end(&outlet->producer);
		wake(outlet, true);
		wt_hub_detach(hub, outlet);
	}
	pthread_mutex_unlock(&hub->lock);
	return 0;
}

static int open_hubs(struct wavetap_provider *provider)
{
	for (uint32_t i = 0; i < provider->feed_count; i++) {
		struct wt_hub *hub = malloc(sizeof(*hub));

		if (!hub)
			return wt_no_memory();
		*hub = (struct wt_hub){ .lock = PTHREAD_MUTEX_INITIALIZER };
		wt_cond_init(&hub->changed);
		TAILQ_INIT(&hub->errands);
		provider->feeds[i].hub = hub;
	}
	return 0;
}

static void quit_hubs(struct wavetap_provider *provider)
{
	for (uint32_t i = 0; i < provider->feed_count && provider->feeds[i].hub; i++) {
		struct wt_hub *hub = provider->feeds[i].hub;

		pthread_mutex_lock(&hub->lock);
		hub->is_quitting = true;
		pthread_cond_broadcast(&hub->changed);
		pthread_mutex_unlock(&hub->lock);
	}
}

static void close_hubs(struct wavetap_provider *provider)
{
	for (uint32_t i = 0; i < provider->feed_count && provider->feeds[i].hub; i++)
		end(&provider->feeds[i]);
}

static void free_hubs(struct wavetap_provider *provider)
{
	for (uint32_t i = 0; i < provider->feed_count && provider->feeds[i].hub; i++) {
		wt_array_free(&provider->feeds[i].hub->definitions);
		free(provider->feeds[i].hub);
	}
}

const struct wt_transport wt_embedded_transport = {
	.open = open_hubs,
	.quit = quit_hubs,
	.close = close_hubs,
	.free = free_hubs,
	.define = define,
	.publish = publish,
	.room = room,
	.end = end,
};

static struct embedded_tap *to_embedded(struct wt_tap *tap)
{
	return container_of(tap, struct embedded_tap, tap);
}

static int start_tap(struct wt_tap *tap, const struct wavetap_reader_options *options)
{
	struct embedded_tap *self = to_embedded(tap);
	size_t ring_size = options->ring_size ?: WT_ORDERED_RING_SIZE;
	uint64_t owed;
	void *memory;
	int err;

	self->memory_size = wt_ring_memory_size(ring_size);
	memory = mmap(NULL, self->memory_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		      -1, 0);
	if (memory == MAP_FAILED)
		return wt_errno();
	self->memory = memory;
	wt_producer_init(&self->outlet.producer, memory, ring_size, options->mode,
			 WAVETAP_CLOCK_MONOTONIC);
	self->outlet.latency_ms = options->latency_ms;
	self->outlet.rate_hz = MIN(options->rate_hz, self->feed->desc.max_rate_hz);
	tap->rings = &self->ring;
	tap->ring_count = 1;
	err = wt_ring_reader_init(&self->ring, memory, self->memory_size, NULL);
	if (err)
		return err;
	return wt_hub_ask(self->feed, &self->outlet, WAVETAP_OP_START, options->timeout_ms, &owed);
}

static int stop_tap(struct wt_tap *tap, uint32_t timeout_ms)
{
	struct embedded_tap *self = to_embedded(tap);
	uint64_t owed;

	return wt_hub_ask(self->feed, &self->outlet, WAVETAP_OP_STOP, timeout_ms, &owed);
}

static int flush_tap(struct wt_tap *tap, uint32_t timeout_ms, uint64_t *owed)
{
	struct embedded_tap *self = to_embedded(tap);

	return wt_hub_ask(self->feed, &self->outlet, WAVETAP_OP_FLUSH, timeout_ms, owed);
}

static int fetch_definitions(struct wt_tap *tap, struct wt_buffer *log)
{
	struct wt_hub *hub = to_embedded(tap)->feed->hub;
	int err = 0;

	pthread_mutex_lock(&hub->lock);
	if (hub->definitions.count > log->count)
		err = wt_buffer_append(log, hub->definitions.items + log->count,
				       hub->definitions.count - log->count);
	pthread_mutex_unlock(&hub->lock);
	return err;
}

static void rearm_tap(struct wt_tap *tap)
{
	struct embedded_tap *self = to_embedded(tap);

	pthread_mutex_lock(&self->feed->hub->lock);
	if (self->outlet.wake != WT_OUTLET_IDLE)
		set_timer(&self->outlet, 0);
	self->outlet.wake = WT_OUTLET_IDLE;
	pthread_mutex_unlock(&self->feed->hub->lock);
}

static void close_tap(struct wt_tap *tap)
{
	struct embedded_tap *self = to_embedded(tap);
	struct wt_hub *hub = self->feed->hub;

	pthread_mutex_lock(&hub->lock);
	wt_hub_detach(hub, &self->outlet);
	pthread_mutex_unlock(&hub->lock);
	wt_member_put(&self->feed->provider->member);
	wt_ring_reader_release(&self->ring);
	if (self->memory)
		munmap(self->memory, self->memory_size);
	close(tap->fd);
	free(self);
}

static const struct wt_tap_ops tap_ops = {
	.start = start_tap,
	.stop = stop_tap,
	.flush = flush_tap,
	.fetch = fetch_definitions,
	.rearm = rearm_tap,
	.close = close_tap,
};

int wt_embedded_tap_open(const struct wt_listing *entry, struct wt_tap **tap)
{
	int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	struct embedded_tap *self;

	if (timer < 0)
		return wt_fail_errno("cannot make a timer");
	self = malloc(sizeof(*self));
	if (!self) {
		close(timer);
		return wt_no_memory();
	}
	*self = (struct embedded_tap){
		.tap = { .ops = &tap_ops, .fd = timer },
		.feed = entry->feed,
		.outlet.timer = timer,
	};
	wt_member_get(&entry->feed->provider->member);
	*tap = &self->tap;
	return 0;
}
