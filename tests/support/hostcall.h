/* SPDX-License-Identifier: MIT */
/* The device's side of printf: messages, their slots, and a wave that sends packets. */
#ifndef TESTS_HOSTCALL_H
#define TESTS_HOSTCALL_H

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include <wavetap/hostcall.h>

#define DATA_WORDS    (WAVETAP_SLOT_WORDS - 1)
#define MESSAGE_WORDS 512

struct message {
	uint64_t words[MESSAGE_WORDS];
	bool starts_slot[MESSAGE_WORDS]; /* each argument has slots of its own */
	size_t count, sent;
};

static inline void add_word(struct message *message, uint64_t word)
{
	message->starts_slot[message->count] = true;
	message->words[message->count++] = word;
}

static inline void add_real(struct message *message, double value)
{
	uint64_t word;

	memcpy(&word, &value, sizeof(word));
	add_word(message, word);
}

static inline void add_string(struct message *message, const char *string)
{
	size_t size = strlen(string), count = size / 8 + 1;

	memset(&message->starts_slot[message->count], 0, count);
	message->starts_slot[message->count] = true;
	message->words[message->count + count - 1] = 0;
	memcpy(&message->words[message->count], string, size);
	message->count += count;
}

static inline void start_message(struct message *message, uint64_t control, const char *format)
{
	message->count = message->sent = 0;
	add_word(message, control);
	add_string(message, format);
}

static inline uint64_t descriptor(uint64_t flags, uint64_t count, uint64_t id)
{
	return flags | count << WAVETAP_SLOT_COUNT_SHIFT | id << WAVETAP_SLOT_ID_SHIFT;
}

/* Fills the message's next slot, with junk in the unused words. Returns whether it is the last. */
static inline bool next_slot(struct message *message, uint64_t id, uint64_t *words)
{
	size_t first = message->sent, count = 0;
	bool is_last;

	memset(words, 0xa5, WAVETAP_SLOT_WORDS * sizeof(*words));
	do
		words[++count] = message->words[message->sent++];
	while (count < DATA_WORDS && message->sent < message->count &&
	       !message->starts_slot[message->sent]);
	is_last = message->sent == message->count;
	words[0] = descriptor((first ? 0 : WAVETAP_SLOT_BEGIN) | (is_last ? WAVETAP_SLOT_END : 0),
			      count, first ? id : 0);
	return is_last;
}

/* The caller frees it. NULL: it cannot be read. */
static inline void *load_file(const char *path, size_t *size)
{
	FILE *file = fopen(path, "rb");
	char *data;

	if (!file)
		return NULL;
	fseek(file, 0, SEEK_END);
	*size = (size_t)ftell(file);
	rewind(file);
	data = malloc(*size + 1);
	*size = data ? fread(data, 1, *size, file) : 0;
	fclose(file);
	return data;
}

/* The buffer as a device knows it, apart from the server's own definitions. */
struct gpu_header {
	uint64_t next, active;
	uint32_t service, control;
};

struct gpu_buffer {
	struct gpu_header *headers;
	uint64_t (*payloads)[WAVETAP_LANES][WAVETAP_SLOT_WORDS];
	int64_t *doorbell;
	uint64_t free_top, ready_top, mask;
};

static inline struct gpu_header *gpu_header(const struct gpu_buffer *buffer, uint64_t pointer)
{
	return &buffer->headers[pointer & buffer->mask];
}

static inline uint64_t *gpu_slot(const struct gpu_buffer *buffer, uint64_t pointer, size_t lane)
{
	return buffer->payloads[pointer & buffer->mask][lane];
}

static inline uint64_t gpu_take(struct gpu_buffer *buffer)
{
	uint64_t top = __atomic_load_n(&buffer->free_top, __ATOMIC_ACQUIRE);

	while (!__atomic_compare_exchange_n(&buffer->free_top, &top,
					    __atomic_load_n(&gpu_header(buffer, top)->next,
							    __ATOMIC_RELAXED),
					    false, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE))
		;
	return top;
}

static inline void gpu_push(struct gpu_buffer *buffer, uint64_t *stack, uint64_t pointer)
{
	uint64_t top = __atomic_load_n(stack, __ATOMIC_RELAXED);

	do
		__atomic_store_n(&gpu_header(buffer, pointer)->next, top, __ATOMIC_RELAXED);
	while (!__atomic_compare_exchange_n(stack, &top, pointer, false, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED));
}

static inline void gpu_mark(struct gpu_buffer *buffer, uint64_t pointer, uint32_t service,
			    uint64_t active)
{
	gpu_header(buffer, pointer)->service = service;
	gpu_header(buffer, pointer)->active = active;
	__atomic_store_n(&gpu_header(buffer, pointer)->control, 1, __ATOMIC_RELAXED);
}

static inline void gpu_submit(struct gpu_buffer *buffer, uint64_t pointer, uint32_t service,
			      uint64_t active)
{
	gpu_mark(buffer, pointer, service, active);
	gpu_push(buffer, &buffer->ready_top, pointer);
	__atomic_fetch_add(buffer->doorbell, 1, __ATOMIC_RELEASE);
}

static inline bool gpu_has_reply(const struct gpu_buffer *buffer, uint64_t pointer)
{
	return !(__atomic_load_n(&gpu_header(buffer, pointer)->control, __ATOMIC_ACQUIRE) & 1);
}

static inline void gpu_give_back(struct gpu_buffer *buffer, uint64_t pointer)
{
	gpu_push(buffer, &buffer->free_top, (pointer + buffer->mask + 1) ?: buffer->mask + 1);
}

#endif
