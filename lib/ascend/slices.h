/* SPDX-License-Identifier: MIT */
/* One of msprof's data files, which is stored as numbered slices. */
#ifndef WT_ASCEND_SLICES_H
#define WT_ASCEND_SLICES_H

#include "ascend/stamp.h"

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

/* What all files of an input share. */
struct wt_npu_budget {
	size_t bytes;	    /* that they may still take to mend their order */
	size_t descriptors; /* that they may still keep open between reads */
};

/* A file's records, as a stream. */
struct wt_npu_file {
	struct wt_stream stream;
	struct wt_npu_slices slices;
	struct wt_npu_stamper stamper;
	struct wt_npu_budget *budget;
	struct wt_npu_reading *reading;
	struct wt_record last;
};

/* Once the slices, the stamper and the budget are set. */
int wt_npu_file_add(struct wt_npu_file *file, struct wt_channel *channel);
void wt_npu_file_free(struct wt_npu_file *file);

/* For file.c */
void wt_npu_slice_path(const struct wt_npu_slices *slices, uint64_t number, char *path,
		       size_t size);
/* Gives a descriptor, or -1 after telling the input. */
int wt_npu_slice_open(const struct wt_npu_slices *slices, const struct wt_npu_slice *slice,
		      struct wavetap_input *input);

#endif
