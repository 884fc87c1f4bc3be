/* SPDX-License-Identifier: MIT */
/* One of msprof's data files, which is stored as numbered slices. */
#ifndef WT_ASCEND_SLICES_H
#define WT_ASCEND_SLICES_H

#include "input/input.h"
#include "util/array.h"

struct wt_npu_slice {
	uint64_t number;
	uint64_t size;
	uint64_t missing; /* bytes that should follow it */
	bool is_cut;	  /* some are missing, even if nobody knows how many */
};

struct wt_npu_slices {
	char *pattern; /* their path, with '*' for the number */
	WT_ARRAY(struct wt_npu_slice) list;
};

/* Finds those of the file at @path, and tells the input of any that is cut short or missing. */
int wt_npu_slices_find(struct wt_npu_slices *slices, struct wavetap_input *input, const char *path);
void wt_npu_slices_free(struct wt_npu_slices *slices);

/* Appends a whole slice. One that cannot be read is damage, and no failure. */
int wt_npu_slice_load(const struct wt_npu_slices *slices, const struct wt_npu_slice *slice,
		      struct wavetap_input *input, struct wt_buffer *bytes);

void wt_npu_slice_path(const struct wt_npu_slices *slices, uint64_t number, char *path,
		       size_t size);
/* Gives a descriptor, or a negative errno. */
int wt_npu_slice_open(const struct wt_npu_slices *slices, const struct wt_npu_slice *slice);

#endif
