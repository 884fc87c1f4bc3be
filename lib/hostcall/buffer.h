/* SPDX-License-Identifier: MIT */
/*
 * The hostcall buffer that ROCm's device library expects: this struct, a header
 * for each packet, and a payload for each.
 *
 * A wave takes a packet from the free stack, fills it, pushes it on the ready
 * stack, rings the doorbell, and spins until the host clears WT_PACKET_READY.
 * A stack's pointer is a packet's index, with a tag above the mask; 0 is none.
 */
#ifndef WT_HOSTCALL_BUFFER_H
#define WT_HOSTCALL_BUFFER_H

#include <stdint.h>

#include <wavetap/slot.h>

#define WT_PACKET_READY 1u

struct wt_packet_header {
	uint64_t next;
	uint64_t active; /* a bit for each lane whose slot is valid */
	uint32_t service;
	uint32_t control;
};

struct wt_packet_payload {
	uint64_t slots[WAVETAP_LANES][WAVETAP_SLOT_WORDS];
};

struct wt_hostcall_buffer {
	struct wt_packet_header *headers;
	struct wt_packet_payload *payloads;
	uint64_t doorbell;
	uint64_t free_top, ready_top;
	uint64_t index_mask;
	uint64_t unused; /* the host's own */
};

_Static_assert(sizeof(struct wt_hostcall_buffer) == 56 && sizeof(struct wt_packet_header) == 24,
	       "the device library has these sizes built in");

#endif
