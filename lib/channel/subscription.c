// SPDX-License-Identifier: MIT
#include "channel/subscription.h"

#include <inttypes.h>
#include <stdio.h>

#include <wavetap/base.h>

#include "util/error.h"

/* Copies the latest value of a property, or "". The provider's bytes are not trusted. */
static void find_property(const struct wt_buffer *log, const char *key, char value[WT_CAUSE_SIZE])
{
	size_t length = strlen(key);

	value[0] = '\0';
	for (size_t at = 0; at + sizeof(struct wavetap_record) <= log->count;) {
		const struct wavetap_record *entry = (const void *)(log->items + at);
		const char *text = wavetap_record_data(entry);

		at += WAVETAP_RECORD_SPACE(entry->size);
		if (at <= log->count && entry->type == WAVETAP_DEFINE_PROPERTY &&
		    entry->size > length && !memcmp(text, key, length) && text[length] == '=')
			snprintf(value, WT_CAUSE_SIZE, "%.*s", (int)(entry->size - length - 1),
				 text + length + 1);
	}
}

/* Puts @error in words: the provider's own, if it has left any. */
static int refused(struct wt_subscription *self, const char *action, int error)
{
	const struct wavetap_channel_info *channel = &self->public.channel;
	char refusal[WT_CAUSE_SIZE], *rest;
	const char *cause = strerror(-error);

	self->tap->ops->fetch(self->tap, &self->definitions);
	find_property(&self->definitions, WT_PROPERTY_REFUSAL, refusal);
	if (error == -ETIMEDOUT)
		cause = "its provider did not finish in time";
	else if (strtol(refusal, &rest, 10) == -error && rest[0] && rest[1])
		cause = rest + 1;
	else if (error == -ENOMEM)
		cause = "there is no memory for rings of this size";
	else if (error == -EUSERS)
		cause = "it has too many readers";
	/* -ENOENT would say that there is no such channel. */
	return wt_fail(error == -ENOENT ? -EIO : error, "cannot %s %s/%s: %s", action,
		       channel->device, channel->desc.name, cause);
}

static struct wt_subscription *new_subscription(const struct wt_listing *entry,
						const struct wt_sink *sink)
{
	struct wt_subscription *self = malloc(sizeof(*self));

	if (self)
		*self = (struct wt_subscription){
			.public = { .channel = entry->status.channel, .ring_count = 1 },
			.sink = *sink,
		};
	return self;
}

static int start(struct wt_subscription *self, const struct wavetap_reader_options *options)
{
	int err = self->tap->ops->start(self->tap, options);

	err = err ?: self->tap->ops->fetch(self->tap, &self->definitions);
	if (err)
		return refused(self, "start", err);
	self->public.ring_count = self->tap->ring_count;
	self->public.clock = self->tap->rings[0].ring->clock;
	return 0;
}

int wt_subscription_open(const struct wt_listing *entry,
			 const struct wavetap_reader_options *options, const struct wt_sink *sink,
			 struct wt_subscription **subscription)
{
	struct wt_subscription *self = new_subscription(entry, sink);
	int err;

	if (!self)
		return wt_no_memory();
	err = (entry->feed ? wt_embedded_tap_open : wt_node_tap_open)(entry, &self->tap);
	err = err ?: start(self, options);
	if (err) {
		wt_subscription_close(self);
		return err;
	}
	*subscription = self;
	return 0;
}

int wt_subscription_open_failed(const struct wt_listing *entry, const struct wt_sink *sink,
				struct wt_subscription **subscription)
{
	struct wt_subscription *self = new_subscription(entry, sink);

	if (self)
		self->failure = strdup(wavetap_error());
	if (!self || !self->failure) {
		free(self);
		return wt_no_memory();
	}
	*subscription = self;
	return 0;
}

void wt_subscription_close(struct wt_subscription *self)
{
	if (self->tap)
		self->tap->ops->close(self->tap);
	wt_array_free(&self->definitions);
	free(self->failure);
	free(self);
}

/* A provider that is gone has nothing more to give, whatever a call to it said. */
static bool is_live(const struct wt_subscription *self)
{
	return self->tap && !self->is_stopped && !wt_ring_has_ended(&self->tap->rings[0]);
}

int wt_subscription_stop(struct wt_subscription *self, uint32_t timeout_ms)
{
	int err = is_live(self) ? self->tap->ops->stop(self->tap, timeout_ms) : 0;

	err = err && is_live(self) ? refused(self, "stop", err) : 0;
	self->is_stopped = true;
	return err;
}

int wt_subscription_flush(struct wt_subscription *self, uint32_t timeout_ms, uint64_t *owed)
{
	uint64_t bytes = 0;
	int err = is_live(self) ? self->tap->ops->flush(self->tap, timeout_ms, &bytes) : 0;

	err = err && is_live(self) ? refused(self, "flush", err) : 0;
	*owed = err == -ETIMEDOUT ? bytes : 0;
	return *owed ? wt_fail(err, "%s, and owes %" PRIu64 " bytes", wavetap_error(), *owed) : err;
}

static int tell(struct wt_subscription *self, struct wavetap_batch *batch)
{
	batch->subscription = &self->public;
	batch->definitions_size = self->definitions.count - self->definitions_told;
	if (batch->definitions_size)
		batch->definitions = self->definitions.items + self->definitions_told;
	self->definitions_told = self->definitions.count;
	self->has_begun = true;
	self->has_finished = batch->last;
	return self->sink.consumer(batch, self->sink.context);
}

static int catch_up(struct wt_subscription *self, const struct wavetap_ring *ring)
{
	int err = 0;

	/* The drain's acquire of head makes this at least what its records need. */
	if (unlikely(__atomic_load_n(&ring->definitions, __ATOMIC_RELAXED) >
		     self->definitions.count))
		err = self->tap->ops->fetch(self->tap, &self->definitions);
	return err ? refused(self, "read the definitions of", err) : 0;
}

static int tell_run(void *context, uint64_t lost, const struct wavetap_record *begin,
		    const struct wavetap_record *end)
{
	struct wt_subscription *self = context;
	const struct wavetap_ring *ring = self->tap->rings[self->ring].ring;
	struct wavetap_batch batch = {
		.ring = self->ring,
		.cpu = ring->cpu,
		.lost = lost,
		.begin = begin,
		.end = end,
	};

	return catch_up(self, ring) ?: tell(self, &batch);
}

static int tell_last(struct wt_subscription *self)
{
	struct wavetap_batch batch = { .cpu = -1, .last = true, .error = self->failure };
	char error[WT_CAUSE_SIZE];

	/* Only an ended ring: otherwise the property may be about another reader's run. */
	if (self->tap && wt_ring_has_ended(&self->tap->rings[0])) {
		find_property(&self->definitions, WT_PROPERTY_ERROR, error);
		batch.error = error[0] ? error : NULL;
	}
	return tell(self, &batch);
}

int wt_subscription_drain(struct wt_subscription *self)
{
	struct wavetap_batch news = { .cpu = -1 };
	struct wt_tap *tap = self->tap;
	bool has_ended = true;
	int err = 0;

	if (self->has_finished)
		return 0;
	if (!tap)
		return tell_last(self);
	if (tap->ops->rearm)
		tap->ops->rearm(tap);
	for (self->ring = 0; !err && self->ring < tap->ring_count; self->ring++) {
		has_ended &= wt_ring_has_ended(&tap->rings[self->ring]);
		err = wt_ring_drain(&tap->rings[self->ring], tell_run, self);
	}
	err = err ?: catch_up(self, tap->rings[0].ring);
	if (err)
		return err;
	if (has_ended || self->is_stopped)
		return tell_last(self);
	if (!self->has_begun || self->definitions.count > self->definitions_told)
		return tell(self, &news);
	return 0;
}
