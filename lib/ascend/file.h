/* SPDX-License-Identifier: MIT */
/* One of msprof's data files, as a stream of the input. */
#ifndef WT_ASCEND_FILE_H
#define WT_ASCEND_FILE_H

#include "ascend/slices.h"
#include "ascend/stamp.h"

#define WT_NPU_BUDGET_BYTES (48 << 20)

/* What all files of an input share. */
struct wt_npu_budget {
	size_t bytes;	    /* that they may still take to read ahead and to mend their order */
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

/* Once the slices, the stamper, the budget and the stream's part are set. */
int wt_npu_file_add(struct wt_npu_file *file, struct wt_channel *channel);
void wt_npu_file_free(struct wt_npu_file *file);

#endif
