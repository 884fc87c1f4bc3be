/* SPDX-License-Identifier: MIT */
/* How the chips differ. */
#ifndef WT_ASCEND_CHIPS_H
#define WT_ASCEND_CHIPS_H

#include <wavetap/ascend.h>

#include "ascend/records.h"

struct wt_npu_chip {
	uint32_t id;
	const char *name;
	uint32_t usual_khz; /* of its counter, or 0 */
	bool is_v6;
};

/* NULL, with the cause in wavetap_error(), for a chip that has no STARS log or is unknown. */
const struct wt_npu_chip *wt_npu_chip(uint64_t id);

static inline uint32_t wt_stars_size(const struct wt_npu_chip *chip)
{
	return chip->is_v6 ? WT_STARS_SIZE_6 : WT_STARS_SIZE;
}

/* What the device itself says of a task. */
struct wt_npu_entry_type {
	const char *name;
	enum wavetap_ascend_kind kind;
};

#define WT_NPU_ENTRY_TYPES 64

struct wt_npu_entry_type wt_npu_task_type(bool is_v6, uint32_t entry);
struct wt_npu_entry_type wt_npu_subtask_type(uint32_t type);

struct wt_npu_ids {
	uint32_t stream, task;
};

#define WT_ENTRY_PLACEHOLDER  3
#define WT_ENTRY_EVENT_RECORD 4

/* Before V6. @ids has the raw stream in its low half, and the raw task in the other. */
static WT_INLINE struct wt_npu_ids wt_npu_unpack(uint32_t ids, bool is_expanded, uint32_t entry)
{
	uint32_t s = ids & 0xffff, t = ids >> 16;

	if (is_expanded) {
		if (s & 0x8000 && entry != WT_ENTRY_PLACEHOLDER && entry != WT_ENTRY_EVENT_RECORD)
			return (struct wt_npu_ids){ t & 0x7fff, (s & 0x7fff) | (t & 0x8000) };
		return (struct wt_npu_ids){ s & 0x7fff, t };
	}
	if (s & 0x1000)
		return (struct wt_npu_ids){ s & 0x7ff, (t & 0x1fff) | (s & 0xe000) };
	if (s & 0x2000)
		return (struct wt_npu_ids){ t & 0x7ff, (s & 0xfff) | (t & 0xf000) };
	return (struct wt_npu_ids){ s & 0x7ff, t };
}

#endif
