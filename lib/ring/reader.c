// SPDX-License-Identifier: MIT
#include "ring/reader.h"

#include <inttypes.h>

#include "util/error.h"

#define BLOCK_SIZE_MAX (16u << 20)

/* One call of wt_ring_drain(). */
struct drain {
	struct wt_ring_reader *reader;
	wt_ring_consumer *consumer;
	void *context;
	uint64_t head;
};

static bool is_power_of_two(uint32_t value)
{
	return value && !(value & (value - 1));
}

static bool layout_fits(const struct wavetap_ring *ring, size_t size)
{
	return is_power_of_two(ring->block_size) && is_power_of_two(ring->block_count) &&
	       ring->block_size > WAVETAP_RECORD_MAX && ring->block_size <= BLOCK_SIZE_MAX &&
	       ring->mode <= WAVETAP_MODE_FLIGHT && ring->reader_offset % 8 == 0 &&
	       ring->data_offset % 8 == 0 &&
	       ring->reader_offset + sizeof(struct wavetap_ring_reader) <= size &&
	       ring->data_offset + (uint64_t)ring->block_size * ring->block_count <= size;
}

int wt_ring_reader_init(struct wt_ring_reader *reader, void *memory, size_t size,
			struct wavetap_ring_reader *shared)
{
	struct wavetap_ring ring = { 0 };

	*reader = (struct wt_ring_reader){ 0 };
	if (size >= sizeof(ring))
		memcpy(&ring, memory, offsetof(struct wavetap_ring, head));
	if (ring.magic != WAVETAP_RING_MAGIC)
		return wt_fail(-EBADMSG, "this is not a wavetap ring");
	if (ring.version != WAVETAP_ABI_VERSION)
		return wt_fail(-EPROTONOSUPPORT,
			       "the ring has version %u, and this library reads %u", ring.version,
			       WAVETAP_ABI_VERSION);
	if (!layout_fits(&ring, size))
		return wt_fail(-EBADMSG, "the ring's layout does not fit its memory");

	reader->ring = memory;
	reader->shared = shared ?: (void *)((uint8_t *)memory + ring.reader_offset);
	reader->data = (uint8_t *)memory + ring.data_offset;
	reader->block_size = ring.block_size;
	reader->block_count = ring.block_count;
	reader->mode = ring.mode;
	if (ring.mode != WAVETAP_MODE_FLIGHT)
		return 0;
	reader->copy = malloc(ring.block_size);
	return reader->copy ? 0 : wt_no_memory();
}

void wt_ring_reader_release(struct wt_ring_reader *reader)
{
	free(reader->copy);
	wt_array_free(&reader->message);
}

static int corrupt(const struct wt_ring_reader *reader, const char *what)
{
	return wt_fail(-EBADMSG, "the ring is corrupt at position %" PRIu64 ": %s",
		       reader->position, what);
}

/* Brings @seen up to the producer's @count of missing records. */
static void notice(struct wt_ring_reader *reader, uint64_t *seen, uint64_t count)
{
	if (count > *seen) {
		reader->untold += count - *seen;
		*seen = count;
	}
}

static int deliver(const struct drain *drain, const void *begin, const void *end)
{
	uint64_t lost = drain->reader->untold;

	if (begin == end && !lost)
		return 0;
	drain->reader->untold = 0;
	return drain->consumer(drain->context, lost, begin, end);
}

static int begin_message(struct wt_ring_reader *reader, uint64_t time,
			 const struct wavetap_fragment *first)
{
	struct wavetap_record header = { .time = time, .type = first->type, .size = first->length };

	reader->expected = *first;
	reader->message.count = 0;
	return wt_buffer_append(&reader->message, &header, sizeof(header));
}

static int deliver_message(const struct drain *drain)
{
	static const uint8_t padding[8];
	struct wt_buffer *message = &drain->reader->message;
	int err;

	err = wt_buffer_append(message, padding, -message->count % 8);
	return err ?: deliver(drain, message->items, message->items + message->count);
}

static int add_fragment(const struct drain *drain, const struct wavetap_record *header,
			const uint8_t *payload)
{
	struct wt_ring_reader *reader = drain->reader;
	struct wavetap_fragment fragment;
	uint32_t part = header->size - (uint32_t)sizeof(fragment);
	bool is_last;
	int err = 0;

	if (header->size <= sizeof(fragment))
		return corrupt(reader, "a fragment is empty");
	memcpy(&fragment, payload, sizeof(fragment));
	if (fragment.length > WAVETAP_MESSAGE_MAX ||
	    (uint64_t)fragment.offset + part > fragment.length)
		return corrupt(reader, "a fragment lies outside its message");
	is_last = fragment.offset + part == fragment.length;
	reader->records += is_last;

	if (!fragment.offset)
		err = begin_message(reader, header->time, &fragment);
	if (memcmp(&fragment, &reader->expected, sizeof(fragment)) != 0) {
		/* Its beginning was overwritten, and the producer counts it as written. */
		reader->untold += is_last;
		return 0;
	}
	err = err ?: wt_buffer_append(&reader->message, payload + sizeof(fragment), part);
	reader->expected.offset += part;
	return err || !is_last ? err : deliver_message(drain);
}

/* Walks the records, to count them and to take the fragments out from among them. */
static int sift(const struct drain *drain, const uint8_t *at, const uint8_t *end)
{
	struct wt_ring_reader *reader = drain->reader;
	const uint8_t *run = at;
	int err = 0;

	while (!err && at < end) {
		struct wavetap_record header;

		if ((size_t)(end - at) < sizeof(header))
			return corrupt(reader, "a record is cut short");
		memcpy(&header, at, sizeof(header));
		if (WAVETAP_RECORD_SPACE(header.size) > (size_t)(end - at))
			return corrupt(reader, "a record runs past its block");

		if (header.type == WAVETAP_TYPE_FRAGMENT && at > run) {
			err = deliver(drain, run, at);
			run = at;
			continue;
		}
		if (header.type == WAVETAP_TYPE_FRAGMENT) {
			err = add_fragment(drain, &header, at + sizeof(header));
			run += WAVETAP_RECORD_SPACE(header.size);
		} else {
			reader->records++;
		}
		at += WAVETAP_RECORD_SPACE(header.size);
		reader->position += WAVETAP_RECORD_SPACE(header.size);
	}
	return err || run == end ? err : deliver(drain, run, end);
}

/* The race with the producer is by design: a copy that it touched is thrown away. */
__attribute__((no_sanitize("thread"))) static bool
copy_block(struct wt_ring_reader *reader, const uint8_t *block, uint64_t number, size_t size)
{
	const volatile uint64_t *from = (const volatile uint64_t *)block;
	uint64_t *to = (uint64_t *)reader->copy;

	for (size_t i = 0; i < size / sizeof(*to); i++)
		to[i] = from[i];
	/* Pairs with the barrier in open_block(), here and in the kernel. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return from[offsetof(struct wavetap_block, number) / sizeof(*from)] == number;
}

static int read_records(const struct drain *drain, const uint8_t *memory, uint64_t start,
			size_t used)
{
	struct wt_ring_reader *reader = drain->reader;
	const struct wavetap_block *block = (const struct wavetap_block *)memory;
	size_t offset = reader->position - start;

	if (!offset) {
		notice(reader, &reader->lost, block->lost);
		if (reader->copy) {
			reader->untold += block->records - reader->records;
			reader->records = block->records;
		}
		offset = sizeof(*block);
		reader->position += offset;
	}
	if (used < offset || used > reader->block_size || used % 8)
		return corrupt(reader, "a block's size is impossible");
	if (reader->copy ||
	    __atomic_load_n(&block->flags, __ATOMIC_RELAXED) & WAVETAP_BLOCK_FRAGMENTS)
		return sift(drain, memory + offset, memory + used);
	reader->position = start + used;
	return used > offset ? deliver(drain, memory + offset, memory + used) : 0;
}

/* Reads what there is of the block at the reader's position. */
static int read_block(const struct drain *drain)
{
	struct wt_ring_reader *reader = drain->reader;
	uint64_t number = reader->position / reader->block_size;
	uint64_t start = number * reader->block_size;
	const uint8_t *memory =
		reader->data + (number & (reader->block_count - 1)) * reader->block_size;
	bool is_closed = drain->head - start > reader->block_size;
	size_t used = is_closed ? reader->block_size : drain->head - start;
	int err;

	if (reader->copy) {
		if (!copy_block(reader, memory, number, used)) {
			reader->position = start + reader->block_size;
			return 0;
		}
		memory = reader->copy;
	}
	if (is_closed)
		used = ((const volatile struct wavetap_block *)memory)->used;
	err = read_records(drain, memory, start, used);
	if (!err && is_closed)
		reader->position = start + reader->block_size;
	return err;
}

static void release(struct wt_ring_reader *reader)
{
	/* Pairs with the load in wt_producer_free_blocks(), or the kernel's wt_ring_tail(). */
	__atomic_store_n(&reader->shared->tail, reader->position, __ATOMIC_RELEASE);
}

int wt_ring_drain(struct wt_ring_reader *reader, wt_ring_consumer *consumer, void *context)
{
	struct drain drain = { .reader = reader, .consumer = consumer, .context = context };
	uint64_t size = (uint64_t)reader->block_size * reader->block_count;
	/*
	 * Pairs with wt_producer_lose(), or the kernel's wt_ring_lose(). Loaded before
	 * head, so every record that came before these losses is within head.
	 */
	uint64_t lost = __atomic_load_n(&reader->ring->lost, __ATOMIC_ACQUIRE);
	int err = 0;

	/* Pairs with wt_producer_commit(), or the kernel's wavetap_commit(). */
	drain.head = __atomic_load_n(&reader->ring->head, __ATOMIC_ACQUIRE);
	if (drain.head > INT64_MAX)
		return corrupt(reader, "the producer's position is impossible");
	if (drain.head > reader->position + size) {
		if (!reader->copy)
			return corrupt(reader, "the producer has overtaken the reader");
		reader->position = (drain.head - size) & -(uint64_t)reader->block_size;
	}
	while (!err && reader->position < drain.head) {
		err = read_block(&drain);
		release(reader);
	}
	if (err)
		return err;
	notice(reader, &reader->lost, lost);
	notice(reader, &reader->refused, __atomic_load_n(&reader->ring->refused, __ATOMIC_RELAXED));
	__atomic_store_n(&reader->shared->missed, reader->lost + reader->refused, __ATOMIC_RELAXED);
	return deliver(&drain, NULL, NULL);
}
