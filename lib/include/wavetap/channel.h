/* SPDX-License-Identifier: MIT */
/* Finding channels, and reading them. */
#ifndef WAVETAP_CHANNEL_H
#define WAVETAP_CHANNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <wavetap/uapi.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Counted per process, from any thread. The first init sets the library up and
 * the last shutdown takes it down, which ends every reader and provider. Init
 * fails with -EOVERFLOW at INT32_MAX, and shutdown with -EINVAL, "not
 * initialised", at 0. Reading files needs neither.
 */
int wavetap_init(void);
int wavetap_shutdown(void);

struct wavetap_channel_info {
	char device[WAVETAP_NAME_SIZE];
	struct wavetap_channel_desc desc;
};

/* A reader's hold on one channel, from its first batch to the one marked as the last. */
struct wavetap_subscription {
	struct wavetap_channel_info channel;
	uint32_t ring_count;
	uint32_t clock; /* enum wavetap_clock */
	void *user;	/* the consumer's to set; NULL at first */
};

/* Whole records from one ring, lent until the consumer returns. Any part may be empty. */
struct wavetap_batch {
	struct wavetap_subscription *subscription;
	uint32_t ring;
	int32_t cpu;		 /* or -1 */
	const void *definitions; /* those not yet seen, laid out like records */
	size_t definitions_size;
	uint64_t lost; /* records missing just before these */
	const struct wavetap_record *begin, *end;
	bool last; /* the channel was released, or its provider is gone */
};

static inline const void *wavetap_record_data(const struct wavetap_record *record)
{
	return record + 1;
}

static inline const struct wavetap_record *wavetap_record_next(const struct wavetap_record *record)
{
	return (const struct wavetap_record *)((const char *)record +
					       WAVETAP_RECORD_SPACE(record->size));
}

#define wavetap_for_each_record(record, batch)                                           \
	for (const struct wavetap_record *record = (batch)->begin, *end_ = (batch)->end; \
	     (record) < end_; (record) = wavetap_record_next(record))

/* A negative result stops the reading, and comes back unchanged. */
typedef int wavetap_consumer(const struct wavetap_batch *batch, void *context);

struct wavetap_reader_options {
	size_t size;
	uint32_t mode;	    /* enum wavetap_mode */
	uint32_t ring_size; /* bytes */
	uint32_t latency_ms;
	uint32_t rate_hz;    /* of sampled channels */
	uint32_t timeout_ms; /* for a provider to start or stop */
	bool monotonic;	     /* CLOCK_MONOTONIC even where the CPU's counter would do */
};

/* One thread at a time may use a reader. */
struct wavetap_reader;

int wavetap_reader_open(const struct wavetap_reader_options *options, wavetap_consumer *consumer,
			void *context, struct wavetap_reader **reader);
void wavetap_reader_close(struct wavetap_reader *reader);

/*
 * Takes a reference on each channel that @kind needs, on @device or, if that
 * is NULL, on all devices, those that appear later included. A NULL @kind is
 * every channel within reach that is not WAVETAP_CHANNEL_ON_REQUEST. Fails with
 * -ENOENT if a named kind or device has no channel. A failure changes nothing.
 */
int wavetap_enable(struct wavetap_reader *reader, const char *device, const char *kind);

/* Undoes one enable with the same arguments. The consumer gets a stopped channel's tail. */
int wavetap_disable(struct wavetap_reader *reader, const char *device, const char *kind);

/* Becomes readable when wavetap_read() has work. */
int wavetap_reader_fd(const struct wavetap_reader *reader);

/*
 * Hands what has arrived to the consumer, without waiting. Fails with -ENODEV
 * once every provider that the reader held is gone and its rings are drained.
 */
int wavetap_read(struct wavetap_reader *reader);

/* Returns once the consumer has had all that was produced before, or with -ETIMEDOUT. */
int wavetap_flush(struct wavetap_reader *reader, uint32_t timeout_ms);

#ifdef __cplusplus
}
#endif

#endif
