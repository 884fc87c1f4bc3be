// SPDX-License-Identifier: MIT
/* Serves a hostcall buffer. A device can write to all of it, so nothing in it is trusted. */
#include <inttypes.h>

#include <wavetap/base.h>
#include <wavetap/emitter.h>

#include "hostcall/buffer.h"
#include "hostcall/reassembler.h"
#include "util/clock.h"
#include "util/error.h"

/* How long a wave may take from marking its packet ready to pushing it. */
#define PUSH_TIME_NS (250 * NS_PER_MS)

enum mark { UNMARKED, SUSPECTED, TAKEN };

struct wavetap_server {
	struct wt_hostcall_buffer *buffer;
	struct wt_hostcall_buffer layout; /* a copy, out of the device's reach */
	struct wavetap_server_options options;
	struct wavetap_reassembler *reassembler;
	struct wavetap_printer *printer;
	struct wavetap_emitter *emitter;
	uint64_t errors;
	uint8_t *marks;	 /* enum mark, for each packet */
	uint32_t *taken; /* the packets that wait for their replies, newest first */
	size_t taken_count;
};

size_t wavetap_server_buffer_size(uint32_t packets)
{
	return sizeof(struct wt_hostcall_buffer) +
	       packets * (sizeof(struct wt_packet_header) + sizeof(struct wt_packet_payload));
}

static int check_options(const struct wavetap_server_options *options)
{
	size_t needed = wavetap_server_buffer_size(options->packets);

	if (options->packets < 2 || options->packets > WAVETAP_SERVER_PACKETS_MAX)
		return wt_fail(-EINVAL, "a hostcall buffer has 2 to %d packets, not %" PRIu32,
			       WAVETAP_SERVER_PACKETS_MAX, options->packets);
	if (!options->buffer || (uintptr_t)options->buffer % sizeof(uint64_t))
		return wt_fail(-EINVAL, "the hostcall buffer is missing or not aligned to 8 bytes");
	if (options->buffer_size < needed)
		return wt_fail(-EINVAL, "%" PRIu32 " packets need a buffer of %zu bytes, not %zu",
			       options->packets, needed, options->buffer_size);
	return 0;
}

static void lay_out(struct wavetap_server *server)
{
	struct wt_packet_header *headers = (void *)(server->buffer + 1);
	uint32_t packets = server->options.packets;

	server->layout = (struct wt_hostcall_buffer){
		.headers = headers,
		.payloads = (void *)(headers + packets),
		.doorbell = server->options.doorbell,
		.free_top = packets - 1,
		.index_mask = UINT32_MAX >> __builtin_clz(packets - 1),
	};
	*server->buffer = server->layout;
	for (uint32_t i = 0; i < packets; i++)
		headers[i] = (struct wt_packet_header){ .next = i ? i - 1 : 0 };
	/* Packet 0 needs a tag, or a pointer to it would mean none. */
	headers[1].next = server->layout.index_mask + 1;
}

static int set_up(struct wavetap_server *server)
{
	struct wavetap_service service = { WAVETAP_SERVICE_PRINTF, true, wavetap_printer_handle };
	int err = wavetap_reassembler_open(server->options.limits, &server->reassembler);

	server->printer = server->options.printer;
	if (!err && !server->printer)
		err = wavetap_printer_open(NULL, &server->printer);
	service.context = server->printer;
	err = err ?: wavetap_reassembler_register(server->reassembler, &service);
	if (err)
		return err;
	server->marks = calloc(server->options.packets, sizeof(*server->marks));
	server->taken = calloc(server->options.packets, sizeof(*server->taken));
	if (!server->marks || !server->taken)
		return wt_no_memory();
	server->emitter = wavetap_emitter_open(WAVETAP_KIND_PRINTF, WAVETAP_FORMAT_PRINTF,
					       WAVETAP_KIND_PRINTF, 0);
	server->buffer = server->options.buffer;
	lay_out(server);
	return 0;
}

int wavetap_server_open(const struct wavetap_server_options *options,
			struct wavetap_server **result)
{
	struct wavetap_server *server = calloc(1, sizeof(*server));
	int err;

	if (!server)
		return wt_no_memory();
	err = wt_copy_options(&server->options, sizeof(server->options), options);
	err = err ?: check_options(&server->options) ?: set_up(server);
	if (err)
		wavetap_server_close(server);
	else
		*result = server;
	return err;
}

void wavetap_server_close(struct wavetap_server *server)
{
	if (!server)
		return;
	if (!server->options.printer)
		wavetap_printer_close(server->printer);
	wavetap_reassembler_close(server->reassembler);
	free(server->marks);
	free(server->taken);
	free(server);
}

struct wavetap_reassembler *wavetap_server_reassembler(struct wavetap_server *server)
{
	return server->reassembler;
}

uint64_t wavetap_server_errors(const struct wavetap_server *server)
{
	return server->errors;
}

static WT_COLD void complain(struct wavetap_server *server)
{
	server->errors++;
	if (server->options.complain)
		server->options.complain(strdupa(wavetap_error()), server->options.context);
}

/* A packet names no wave, so in a recording each message of the process stands for one. */
static uint32_t new_sender(uint32_t lane)
{
	static uint32_t messages;

	return __atomic_fetch_add(&messages, 1, __ATOMIC_RELAXED) * WAVETAP_LANES + lane;
}

/* A stray slot gets a sender of its own, so that it joins no message in the recording either. */
static int serve_and_record(struct wavetap_server *server, uint32_t lane, uint64_t *words,
			    uint64_t time)
{
	struct wavetap_slot slot = { WAVETAP_SERVICE_PRINTF };
	struct wt_partial *message;
	bool begins;
	int err;

	memcpy(slot.words, words, sizeof(slot.words));
	begins = slot.words[0] & WAVETAP_SLOT_BEGIN;
	message = wt_reassembler_find(server->reassembler, slot.service, lane, slot.words[0]);
	slot.sender = message && !begins ? message->link : new_sender(lane);
	wavetap_emitter_write(server->emitter, time, WAVETAP_PRINTF_SLOT, &slot, sizeof(slot));
	err = wavetap_reassemble(server->reassembler, slot.service, lane, words);
	if (!begins || slot.words[0] & WAVETAP_SLOT_END)
		return err;
	message = wt_reassembler_find(server->reassembler, slot.service, lane, words[0]);
	if (message)
		message->link = slot.sender;
	return err;
}

static void serve_packet(struct wavetap_server *server, uint32_t index)
{
	const struct wt_packet_header header = server->layout.headers[index];
	bool is_recorded = server->emitter && header.service == WAVETAP_SERVICE_PRINTF;
	uint64_t time = is_recorded ? wavetap_emitter_now(server->emitter) : 0;

	for (uint64_t left = header.active; left; left &= left - 1) {
		uint32_t lane = __builtin_ctzll(left);
		uint64_t *words = server->layout.payloads[index].slots[lane];

		if (is_recorded ?
			    serve_and_record(server, lane, words, time) :
			    wavetap_reassemble(server->reassembler, header.service, lane, words))
			complain(server);
	}
}

/* A failed assert traps as soon as it has its reply, so the text goes out before any does. */
static size_t serve_taken(struct wavetap_server *server)
{
	size_t count = server->taken_count;

	for (size_t i = count; i--;)
		serve_packet(server, server->taken[i]);
	if (count && wavetap_printer_flush(server->printer))
		complain(server);
	for (size_t i = count; i--;) {
		server->marks[server->taken[i]] = UNMARKED;
		/* Pairs with the wave's acquire as it spins. */
		__atomic_store_n(&server->layout.headers[server->taken[i]].control, 0,
				 __ATOMIC_RELEASE);
	}
	server->taken_count = 0;
	return count;
}

static bool is_ready(const struct wavetap_server *server, uint32_t index)
{
	return __atomic_load_n(&server->layout.headers[index].control, __ATOMIC_RELAXED) &
	       WT_PACKET_READY;
}

static void take(struct wavetap_server *server, uint32_t index)
{
	server->marks[index] = TAKEN;
	server->taken[server->taken_count++] = index;
}

static const char *fault_of(const struct wavetap_server *server, uint32_t index)
{
	if (index >= server->options.packets)
		return "lies beyond the buffer";
	if (server->marks[index] == TAKEN)
		return "is in it twice";
	return is_ready(server, index) ? NULL : "is not ready";
}

/* Returns false if the list is broken. */
static bool take_ready_list(struct wavetap_server *server)
{
	/* Pairs with the release by which each wave pushed its packet. */
	uint64_t pointer = __atomic_exchange_n(&server->buffer->ready_top, 0, __ATOMIC_ACQUIRE);

	while (pointer) {
		uint32_t index = pointer & server->layout.index_mask;
		const char *fault = fault_of(server, index);

		if (fault) {
			wt_set_error("the ready list is broken: the buffer's packet %" PRIu32 " %s",
				     index, fault);
			complain(server);
			return false;
		}
		take(server, index);
		pointer = server->layout.headers[index].next;
	}
	return true;
}

static bool has_suspects(const struct wavetap_server *server)
{
	return memchr(server->marks, SUSPECTED, server->options.packets);
}

/*
 * The packets behind a break are in no list any more, and their waves spin. They
 * look like those that are still being filled, but those soon turn up in a list.
 * Clears *@is_whole if a list breaks again meanwhile.
 */
static WT_COLD size_t rescue(struct wavetap_server *server, bool *is_whole)
{
	const struct timespec nap = { .tv_nsec = NS_PER_MS };
	int64_t deadline = wt_monotonic_ns() + PUSH_TIME_NS;
	size_t served = 0;

	*is_whole = true;
	for (uint32_t i = 0; i < server->options.packets; i++)
		server->marks[i] = is_ready(server, i) ? SUSPECTED : UNMARKED;
	for (bool is_late = false; !is_late && has_suspects(server);) {
		nanosleep(&nap, NULL);
		is_late = wt_monotonic_ns() >= deadline;
		*is_whole &= take_ready_list(server);
		served += serve_taken(server);
	}
	for (uint32_t i = 0; i < server->options.packets; i++)
		if (server->marks[i] == SUSPECTED)
			take(server, i);
	return served + serve_taken(server);
}

size_t wavetap_server_serve(struct wavetap_server *server)
{
	bool is_whole = take_ready_list(server);
	size_t served = serve_taken(server);

	while (unlikely(!is_whole))
		served += rescue(server, &is_whole);
	return served;
}

void wavetap_server_run(struct wavetap_server *server, int64_t (*wait)(int64_t seen, void *context),
			void *context)
{
	/* The value is taken before the list, so a ring during the serving is not missed. */
	for (int64_t seen = 1; seen;) {
		seen = wait(seen, context);
		wavetap_server_serve(server);
	}
}
