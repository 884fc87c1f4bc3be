/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The "printf" channel format, for kernel and user providers.
 *
 * Each record is one lane's slot of a hostcall packet, as the device sent it.
 * Readers only observe, and join slots by their sender and not by their id.
 * A packet file is a run of the same structs, with no header.
 */
#ifndef _UAPI_WAVETAP_SLOT_H
#define _UAPI_WAVETAP_SLOT_H

#include <linux/types.h>

#define WAVETAP_FORMAT_PRINTF "printf"
#define WAVETAP_KIND_PRINTF   "printf"
#define WAVETAP_PRINTF_SLOT   1 /* the record type */

enum wavetap_service_id {
	WAVETAP_SERVICE_CALL = 1,
	WAVETAP_SERVICE_PRINTF,
	WAVETAP_SERVICE_HEAP,
	WAVETAP_SERVICE_SANITIZER,
};

#define WAVETAP_LANES	   64
#define WAVETAP_SLOT_WORDS 8

/* A sender has at most one message open, and all its slots go to one ring. */
struct wavetap_slot {
	__u32 service;
	__u32 sender; /* any number; by custom, wave * WAVETAP_LANES + lane */
	__u64 words[WAVETAP_SLOT_WORDS];
};

/* Word 0 of a slot that is part of a message: its descriptor. The data words follow. */
#define WAVETAP_SLOT_BEGIN	 0x01ull
#define WAVETAP_SLOT_END	 0x02ull
#define WAVETAP_SLOT_RESERVED	 0x1cull
#define WAVETAP_SLOT_COUNT_SHIFT 5
#define WAVETAP_SLOT_ID_SHIFT	 8

#define WAVETAP_SLOT_COUNT(descriptor) ((descriptor) >> WAVETAP_SLOT_COUNT_SHIFT & 7)
#define WAVETAP_SLOT_ID(descriptor)    ((descriptor) >> WAVETAP_SLOT_ID_SHIFT)

#endif /* _UAPI_WAVETAP_SLOT_H */
