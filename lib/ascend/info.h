/* SPDX-License-Identifier: MIT */
/* What the side files of a host/ or device_N/ folder say. */
#ifndef WT_ASCEND_INFO_H
#define WT_ASCEND_INFO_H

#include "ascend/chips.h"
#include "ascend/clock.h"

#define WT_NPU_MHZ_SIZE 32

struct wt_npu_info {
	char host[256], process[256];
	int32_t pid;
	const struct wt_npu_chip *chip; /* of a device */
	char mhz[WT_NPU_MHZ_SIZE];	/* of the clock */
	bool is_assumed;		/* that frequency */
	struct wt_npu_clock clock;	/* of the folder's records, to Unix time */
	struct wt_npu_clock host_clock; /* the same for host records */
	char host_mhz[WT_NPU_MHZ_SIZE];
};

/*
 * Fails with -EMEDIUMTYPE for a chip that is not supported. With -ENODATA the
 * clocks lack their anchor, but all else is known.
 */
int wt_npu_info_of_device(struct wt_npu_info *info, const char *folder, uint32_t id);
/* Changes nothing if it fails. */
int wt_npu_info_of_host(struct wt_npu_info *info, const char *folder);

/* Skips a byte-order mark. */
const char *wt_npu_text_start(const char *text);

#endif
