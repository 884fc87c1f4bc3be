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
 * the last shutdown takes it down, which ends every reader and provider: all
 * that is left to do with one is to close it. Init fails with -EOVERFLOW at
 * INT32_MAX, and shutdown with -EINVAL, "not initialised", at 0. A shutdown that
 * had to leave a stuck provider behind counts, but gives -ETIMEDOUT. Reading
 * files needs neither.
 */
int wavetap_init(void);
int wavetap_shutdown(void);

struct wavetap_channel_info {
	char device[WAVETAP_NAME_SIZE];
	struct wavetap_channel_desc desc;
};

#define WAVETAP_LISTED_READERS_MAX 128

struct wavetap_channel_status {
	struct wavetap_channel_info channel;
	bool embedded;	/* its provider runs in this process; else it has a node */
	bool reachable; /* this process may read it */
	uint32_t readers;
	int32_t pids[WAVETAP_LISTED_READERS_MAX]; /* of the readers of a node; the rest are 0 */
	uint64_t records, bytes, lost;
};

/* Every channel, by device and name, in an array that the caller frees. It starts nothing. */
int wavetap_list(struct wavetap_channel_status **channels, size_t *count);

/*
 * Loads wavetap.ko and wavetap_host.ko, unless they are loaded, and waits for
 * their nodes. That takes root. The cause of a failure includes its remedy.
 */
int wavetap_load_modules(void);

/* A reader's hold on one channel, from its first batch to the one marked as the last. */
struct wavetap_subscription {
	struct wavetap_channel_info channel;
	uint32_t ring_count;
	uint32_t clock; /* enum wavetap_clock; monotonic is that of the initial time namespace */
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
	bool last;	   /* the channel was released, or its provider is gone */
	const char *error; /* with last: why the source failed or could not start, or NULL */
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

/*
 * A negative result stops the reading, and comes back unchanged. A consumer
 * must not use its own reader, or do the last wavetap_shutdown().
 */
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

/* Gives the references back without waiting for a provider, and calls the consumer no more. */
void wavetap_reader_close(struct wavetap_reader *reader);

/*
 * Takes a reference on each channel that @kind needs, on @device or, if that
 * is NULL, on all devices, those that appear later included. A NULL @kind is
 * every channel within reach that is not WAVETAP_CHANNEL_ON_REQUEST. Fails with
 * -ENOENT if, and only if, a named kind or device has no channel, with -EACCES
 * if it is out of reach, or with the provider's error. A failure changes nothing.
 */
int wavetap_enable(struct wavetap_reader *reader, const char *device, const char *kind);

/*
 * Undoes one enable with the same arguments, or fails with -EINVAL if there is
 * none. The consumer gets a stopped channel's tail. If a provider fails to stop
 * its error comes back, and the reference is gone all the same.
 */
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

/* The bytes that providers still held when the last flush timed out, as far as they know. */
uint64_t wavetap_reader_owed(const struct wavetap_reader *reader);

#ifdef __cplusplus
}
#endif

#endif
