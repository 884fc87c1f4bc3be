// SPDX-License-Identifier: MIT
/* libhccl.so: every call is a copy and a wait, among four ranks. A communicator is its name. */
#include "cann.h"

int HcclGetRankSize(void *comm, uint32_t *count)
{
	*count = 4;
	return 0;
}

int HcclGetCommName(void *comm, char *name)
{
	snprintf(name, 128, "%s", (const char *)comm);
	return 0;
}

static int communicate(const char *name, uint64_t count, uint32_t type, void *comm,
		       struct stream *stream)
{
	static const struct task tasks[] = { { NULL, 5, 11, 300 }, { NULL, 14, 7, 700 } };
	uint64_t begin = now_ns(CLOCK_MONOTONIC_RAW);
	uint8_t info[64] = { 0 };

	for (size_t i = 0; i < 2; i++) {
		uint64_t inner = now_ns(CLOCK_MONOTONIC_RAW);

		stand_in_task(stream, &tasks[i]);
		if (stand_in_reports_hccl())
			stand_in_call(5500, 0x10001, inner, "step");
	}
	put(info, 25, 1, type);
	put(info, 26, 8, stand_in_hash("MESH-RING"));
	put(info, 34, 8, count);
	put(info, 42, 8, stand_in_hash(comm));
	if (stand_in_reports_hccl()) {
		stand_in_report(true, 10000, 10, begin + 1, info, 64);
		stand_in_call(10000, 5, begin, name);
	}
	return (int)knob("hccl-result");
}

#define DEFINE_HCCL(name, ...)                                                \
	int Hccl##name(__VA_ARGS__, void *comm, struct stream *stream)        \
	{                                                                     \
		return communicate("hcom_" #name, count, type, comm, stream); \
	}

HCCL_CALLS(DEFINE_HCCL)

int HcclAlltoAllV(void *from, const uint64_t *counts, const uint64_t *offsets, uint32_t type,
		  void *to, const uint64_t *to_counts, const uint64_t *to_offsets, uint32_t to_type,
		  void *comm, struct stream *stream)
{
	return communicate("hcom_AlltoAllV", counts[0], type, comm, stream);
}

int HcclBatchSendRecv(void *items, uint32_t count, void *comm, struct stream *stream)
{
	return communicate("hcom_BatchSendRecv", count, 0, comm, stream);
}
