/* SPDX-License-Identifier: MIT */
/* From the vendor's bytes to records in time order, for files and the driver alike. */
#ifndef WT_ASCEND_STAMP_H
#define WT_ASCEND_STAMP_H

#include "ascend/clock.h"
#include "ascend/records.h"
#include "input/input.h"
#include "util/array.h"

#define WT_NPU_RECORD_MAX 64

struct wt_npu_stamper {
	uint32_t type, size; /* of every record */
	struct wt_npu_clock clock;
	int64_t previous; /* a record with no time of its own gets this */
	int64_t floor;	  /* the last time that was given out */
	int sequence;	  /* what comes next, or -1 */
	struct wt_buffer late;
};

void wt_npu_stamper_init(struct wt_npu_stamper *stamper, uint32_t type, uint32_t size,
			 const struct wt_npu_clock *clock);

/* Whether the first four bytes at @bytes could start such a record. */
bool wt_npu_has_magic(uint32_t type, const uint8_t *bytes);

/* Fills @records for @count whole ones at @bytes. False: their times go back somewhere. */
bool wt_npu_stamp(struct wt_npu_stamper *stamper, const uint8_t *bytes, size_t count,
		  struct wt_record *records);

/* A stable sort, quick if little is out of place. Gives how far a record may have moved. */
size_t wt_npu_sort(struct wt_record *records, size_t count);

/* Makes sorted records fit to follow the last ones. Late ones are copied, until the next call. */
int wt_npu_give_out(struct wt_npu_stamper *stamper, struct wt_record *records, size_t count);

#endif
