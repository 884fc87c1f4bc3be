/* SPDX-License-Identifier: MIT */
/*
 * The channel format "ovni", which trace folders and the drop-in libovni share.
 *
 * A record is one event. Its type is the event's three letters (model, category
 * and value) and its data the payload. Channels of one process share their
 * definitions, and streams with one tid belong to one thread.
 */
#ifndef WT_OVNI_FORMAT_H
#define WT_OVNI_FORMAT_H

#include <stdlib.h>

#include <wavetap/uapi.h>

#include "util/util.h"

#define WT_OVNI_FORMAT "ovni"

/* Letters are ASCII, and so the models in use fit in the 20 bits that a trace file packs best. */
#define WT_OVNI_CODE(model, category, value)                                           \
	((uint32_t)(uint8_t)((model) - ' ') << 14 | ((uint32_t)(category)&0x7f) << 7 | \
	 ((uint32_t)(value)&0x7f))
#define WT_OVNI_VALUE_MASK 0x7fu

enum wt_ovni_definition {
	/*
	 * A stream's tid as an int32_t (0 for the whole process), a dotted key with
	 * its NUL, and that member's JSON. The empty key stands for all of stream.json.
	 */
	WT_OVNI_DEFINE_METADATA = WAVETAP_DEFINE_FORMAT,
	WT_OVNI_DEFINE_FOLDER, /* a uint32_t enum wt_ovni_layout; a recording has none */
	WT_OVNI_DEFINE_ORIGIN, /* text: the file that the following metadata is from */
	WT_OVNI_DEFINE_MISUSE, /* text: a call that libovni would have aborted on */
	WT_OVNI_DEFINE_CLIENT, /* text: the path of a program or library that links libovni */
};

enum wt_ovni_layout {
	WT_OVNI_LAYOUT_2021, /* proc.PID/thread.TID, with the models of 2021: up to release 1.0 */
	WT_OVNI_LAYOUT_1,    /* proc.PID/thread.TID.obs */
	WT_OVNI_LAYOUT_2,    /* and thread.TID.json */
	WT_OVNI_LAYOUT_3,    /* stream.obs and stream.json, anywhere */
	WT_OVNI_RECORDED,
};

/* An event as libovni's callers build it, and as its files hold it. */
struct wt_ovni_event {
	uint8_t flags;
	char code[3];
	uint64_t clock;
	uint8_t payload[16]; /* of a jumbo: a uint32_t size, then that many bytes */
} __attribute__((packed));

#define WT_OVNI_HEADER_SIZE	  offsetof(struct wt_ovni_event, payload)
#define WT_OVNI_JUMBO_HEADER_SIZE (WT_OVNI_HEADER_SIZE + sizeof(uint32_t))
#define WT_OVNI_EVENT_SIZE_MAX	  (2u << 20)

#define WT_OVNI_SIZE_MASK 0x0f
#define WT_OVNI_JUMBO	  0x10

#define WT_OVNI_MARK_TYPES 100

/* The payload of OM[, OM] and OM=. */
struct wt_ovni_mark_payload {
	int64_t value;
	int32_t type;
} __attribute__((packed));

static inline uint32_t wt_ovni_code(const void *event)
{
	uint32_t word = wt_load32(event);

	return WT_OVNI_CODE(word >> 8, word >> 16, word >> 24);
}

static inline const char *wt_ovni_letters(uint32_t code, char letters[4])
{
	letters[0] = (char)((code >> 14) + ' ');
	letters[1] = (char)(code >> 7 & WT_OVNI_VALUE_MASK);
	letters[2] = (char)(code & WT_OVNI_VALUE_MASK);
	letters[3] = '\0';
	return letters;
}

static inline uint64_t wt_ovni_clock(const void *event)
{
	return wt_load64((const uint8_t *)event + offsetof(struct wt_ovni_event, clock));
}

/* Of an event that is no jumbo. */
static inline size_t wt_ovni_payload_size(uint8_t flags)
{
	size_t nibble = flags & WT_OVNI_SIZE_MASK;

	return nibble ? nibble + 1 : 0;
}

/* Whether @code is OU? and so opens or closes an unsorted region. */
static inline bool wt_ovni_is_region_marker(uint32_t code)
{
	return (code & ~WT_OVNI_VALUE_MASK) == WT_OVNI_CODE('O', 'U', 0);
}

/* Reads @count numbers joined by dots, such as a version. Anything may follow the third. */
static inline bool wt_ovni_parse_numbers(const char *text, int64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		char *end;

		numbers[i] = strtoll(text, &end, 10);
		if (end == text || (i < 2 && *end != (i + 1 < count ? '.' : '\0')))
			return false;
		text = end + 1;
	}
	return true;
}

#endif
