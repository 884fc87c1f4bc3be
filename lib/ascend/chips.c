// SPDX-License-Identifier: MIT
#include "ascend/chips.h"

#include <inttypes.h>

#include "util/error.h"

static const struct wt_npu_chip chips[] = {
	{ 5, "910B", 50000 },  { 7, "310B", 48000 },	    { 8, "310B family" },
	{ 11, "310B family" }, { 15, "V6", .is_v6 = true }, { 16, "V6 family", .is_v6 = true },
};

static const char *const older_chips[] = {
	"Ascend 310",  "Ascend 910A", "of the Ascend 310P era", "of the Ascend 310P era",
	"Ascend 310P",
};

const struct wt_npu_chip *wt_npu_chip(uint64_t id)
{
	for (size_t i = 0; i < ARRAY_SIZE(chips); i++)
		if (chips[i].id == id)
			return &chips[i];
	if (id < ARRAY_SIZE(older_chips))
		wt_set_error("chip %" PRIu64 " (%s) writes the older HWTS log, which is not "
			     "supported; the 910B, 310B and V6 are",
			     id, older_chips[id]);
	else
		wt_set_error("chip %" PRIu64 " is unknown; the 910B, 310B and V6 are supported",
			     id);
	return NULL;
}

#define KERNEL(name)                        \
	{                                   \
		name, WAVETAP_ASCEND_KERNEL \
	}
#define WAIT(name)                        \
	{                                 \
		name, WAVETAP_ASCEND_WAIT \
	}
#define TASK(name)                        \
	{                                 \
		name, WAVETAP_ASCEND_TASK \
	}

static const struct wt_npu_entry_type tasks[WT_NPU_ENTRY_TYPES] = {
	[0] = KERNEL("AI_CORE"),     [1] = KERNEL("AI_CPU"),	 [2] = KERNEL("AI_VECTOR"),
	[3] = TASK("PLACE_HOLDER"),  [4] = TASK("EVENT_RECORD"), [5] = WAIT("EVENT_WAIT"),
	[6] = TASK("NOTIFY_RECORD"), [7] = WAIT("NOTIFY_WAIT"),	 [8] = TASK("WRITE_VALUE"),
	[11] = TASK("SDMA"),	     [12] = TASK("VPC"),	 [13] = TASK("JPEG_ENCODE"),
	[14] = TASK("JPEG_DECODE"),  [15] = KERNEL("DSA"),	 [16] = TASK("ROCE"),
	[17] = TASK("PCIE_DMA"),     [18] = TASK("HOST_CPU"),	 [19] = TASK("CDQM"),
	[20] = TASK("C_CORE"),
};

/* Where V6 differs. */
static const struct wt_npu_entry_type tasks_6[WT_NPU_ENTRY_TYPES] = {
	[1] = KERNEL("AI_VECTOR"), [2] = KERNEL("FUSION"), [4] = KERNEL("HOST_AI_CPU"),
	[5] = KERNEL("AI_CPU"),	   [9] = TASK("UB_DMA"),   [10] = TASK("ASYNC_DMA"),
	[15] = TASK("CACHE_OP"),   [16] = TASK("CCU"),	   [20] = TASK("CONDITION"),
	[21] = TASK("END"),
};

static const struct wt_npu_entry_type subtasks[WT_NPU_ENTRY_TYPES] = {
	[0] = KERNEL("AIC"),	     [1] = KERNEL("AIV"),	  [3] = WAIT("NOTIFY_WAIT"),
	[4] = TASK("NOTIFY_RECORD"), [5] = TASK("WRITE_VALUE"),	  [6] = KERNEL("MIX_AIC"),
	[7] = KERNEL("MIX_AIV"),     [8] = TASK("SDMA"),	  [9] = TASK("DATA_CONTEXT"),
	[10] = TASK("DATA_CONTEXT"), [11] = TASK("DATA_CONTEXT"), [12] = KERNEL("AI_CPU"),
	[13] = TASK("LOAD_CONTEXT"), [15] = KERNEL("DSA"),
};

static struct wt_npu_entry_type look_up(const struct wt_npu_entry_type *table, uint32_t index)
{
	static const struct wt_npu_entry_type unknown = TASK("UNKNOWN");

	return index < WT_NPU_ENTRY_TYPES && table[index].name ? table[index] : unknown;
}

struct wt_npu_entry_type wt_npu_task_type(bool is_v6, uint32_t entry)
{
	return look_up(is_v6 && tasks_6[entry].name ? tasks_6 : tasks, entry);
}

struct wt_npu_entry_type wt_npu_subtask_type(uint32_t type)
{
	return look_up(subtasks, type);
}
