/* SPDX-License-Identifier: MIT */
/*
 * Joins a file's slices, and cuts them into whole records. It shares nothing
 * with the input, so any one thread at a time may use it.
 */
#ifndef WT_ASCEND_JOINER_H
#define WT_ASCEND_JOINER_H

#include "ascend/slices.h"
#include "ascend/stamp.h"

struct wt_npu_joiner {
	/* Set by the user, with an fd of -1 */
	const struct wt_npu_slices *slices;
	uint32_t type, size; /* of every record */
	bool keeps_fd;	     /* between reads */
	int fd;

	/* For the user, who clears the first and the last */
	bool is_at_gap, is_at_end;
	struct wt_break gap;
	struct wt_buffer damage; /* messages, each with its NUL */

	size_t next_slice;
	bool is_in_slice, was_cut;
	uint64_t offset; /* in the open slice */
	uint8_t rest[WT_NPU_RECORD_MAX];
	size_t rest_size; /* of a record that goes on in the next read */
	size_t phase;	  /* after a cut: the bytes of a broken record that are thought to follow */
	int error;
};

/* Reads up to @count records, as far as the next gap. Gives how many, or -ENOMEM. */
ssize_t wt_npu_join(struct wt_npu_joiner *joiner, uint8_t *to, size_t count);
void wt_npu_joiner_free(struct wt_npu_joiner *joiner);

#endif
