/* SPDX-License-Identifier: MIT */
/* clock-offsets.txt: what to add to each host's clock. */
#ifndef WT_OVNI_OFFSETS_H
#define WT_OVNI_OFFSETS_H

#include "input/input.h"
#include "util/map.h"

struct wt_ovni_offsets {
	char *path;
	struct wt_map hosts;
};

/* A folder need not have the file. Wrong lines are told to @input as damage, and left out. */
int wt_ovni_offsets_load(struct wt_ovni_offsets *offsets, struct wavetap_input *input,
			 const char *folder);
/* In nanoseconds; 0 for a host that is not listed. */
int64_t wt_ovni_offset_of(struct wt_ovni_offsets *offsets, const char *loom);
/* Tells @input of the hosts that were never asked for. */
void wt_ovni_offsets_check(const struct wt_ovni_offsets *offsets, struct wavetap_input *input);
void wt_ovni_offsets_release(struct wt_ovni_offsets *offsets);

#endif
