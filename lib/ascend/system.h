/* SPDX-License-Identifier: MIT */
/* The parts of the Ascend system, and the names that they share. */
#ifndef WT_ASCEND_SYSTEM_H
#define WT_ASCEND_SYSTEM_H

#define WT_NPU_DEVICE_NAME	"npu%u"
#define WT_NPU_STARS_CHANNEL	"stars"
#define WT_NPU_FIRMWARE_CHANNEL "tsfw"
#define WT_NPU_HOST_CHANNEL	"host"

#define WT_NPU_STARS_KINDS    "kernel,communication"
#define WT_NPU_FIRMWARE_KINDS "marker,hccl,communication"

struct wt_probe;

extern const struct wt_source wt_npu_folder_source;
extern const struct wt_format wt_npu_format;

int wt_npu_probe(struct wt_probe *probe);

#endif
