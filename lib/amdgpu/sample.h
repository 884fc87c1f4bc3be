/* SPDX-License-Identifier: MIT */
/* Building and walking the messages of <wavetap/wave_status.h>. */
#ifndef WT_AMDGPU_SAMPLE_H
#define WT_AMDGPU_SAMPLE_H

#include "amdgpu/gfx.h"
#include "util/array.h"

/*
 * A wave from umr's printed output, which has names where a record has a type.
 * The words are the generations that it may be of, the set of its registers,
 * and then their values.
 */
#define WT_WAVE_PRINTED 128
#define WT_PRINTED_HEAD 2

/* As the `se` of a printed wave that had no label. */
#define WT_SLOT_UNKNOWN 0xff

struct wt_entry {
	struct wavetap_wave_entry head;
	const uint8_t *words;
};

struct wt_entries {
	const uint8_t *at, *end;
};

static inline uint32_t wt_entry_word(const struct wt_entry *entry, size_t index)
{
	return wt_load32(entry->words + 4 * index);
}

static inline bool wt_entry_is_slot(const struct wt_entry *entry)
{
	return (entry->head.kind == WAVETAP_WAVE_RECORD && entry->head.count) ||
	       (entry->head.kind == WT_WAVE_PRINTED && entry->head.count >= WT_PRINTED_HEAD);
}

/* False at the end, and at an entry that overruns it. */
static inline bool wt_next_entry(struct wt_entries *entries, struct wt_entry *entry)
{
	size_t left = (size_t)(entries->end - entries->at);

	if (left < sizeof(entry->head))
		return false;
	memcpy(&entry->head, entries->at, sizeof(entry->head));
	if (left - sizeof(entry->head) < 4ul * entry->head.count)
		return false;
	entry->words = entries->at + sizeof(entry->head);
	entries->at = entry->words + 4ul * entry->head.count;
	return true;
}

static inline int wt_add_entry(struct wt_buffer *sample, const struct wavetap_wave_entry *head,
			       const uint32_t *words)
{
	int err = wt_buffer_append(sample, head, sizeof(*head));

	return err ?: wt_buffer_append(sample, words, 4ul * head->count);
}

/* Grows in the order of a scan. */
static inline uint64_t wt_slot_key(struct wavetap_wave_slot slot)
{
	return (uint64_t)slot.xcc << 40 | (uint64_t)slot.se << 32 | (uint64_t)slot.sh << 24 |
	       (uint64_t)slot.unit << 16 | (uint64_t)slot.simd << 8 | slot.wave;
}

/* How the driver and the hardware address a slot: from gfx10 on, the SIMD is a part of `cu`. */
static inline struct wavetap_wave_slot wt_selectors(struct wavetap_wave_slot slot, bool has_wgps)
{
	if (has_wgps) {
		slot.unit = (uint8_t)(slot.unit * WT_SIMDS + slot.simd);
		slot.simd = 0;
	}
	return slot;
}

/* The offset in amdgpu_wave. */
static inline uint64_t wt_wave_offset(struct wavetap_wave_slot at)
{
	return (uint64_t)at.se << 7 | (uint64_t)at.sh << 15 | (uint64_t)at.unit << 23 |
	       (uint64_t)at.wave << 31 | (uint64_t)at.simd << 37;
}

/* The slot at that offset. */
static inline struct wavetap_wave_slot wt_slot_at(uint64_t offset, bool has_wgps)
{
	uint8_t cu = (uint8_t)(offset >> 23);

	return (struct wavetap_wave_slot){
		.se = (uint8_t)(offset >> 7),
		.sh = (uint8_t)(offset >> 15),
		.unit = has_wgps ? cu / WT_SIMDS : cu,
		.simd = has_wgps ? cu % WT_SIMDS : (uint8_t)(offset >> 37),
		.wave = offset >> 31 & 0x3f,
	};
}

#define WT_GPR_LANE_SHIFT 52
#define WT_GPR_BYTE_MASK  0xfff

/* The offset in amdgpu_gpr of what @gprs holds, in the slot with these selectors. */
static inline uint64_t wt_gpr_offset(struct wavetap_wave_slot at,
				     const struct wavetap_wave_entry *gprs)
{
	return 4ul * gprs->first | (uint64_t)at.se << 12 | (uint64_t)at.sh << 20 |
	       (uint64_t)at.unit << 28 | (uint64_t)at.wave << 36 | (uint64_t)at.simd << 44 |
	       (uint64_t)gprs->lane << WT_GPR_LANE_SHIFT |
	       (uint64_t)(gprs->kind == WAVETAP_WAVE_SGPRS) << 60;
}

#endif
