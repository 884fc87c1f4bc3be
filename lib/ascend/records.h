/* SPDX-License-Identifier: MIT */
/*
 * The format "ascend": the vendor's records byte for byte, and the shim's.
 *
 * A device's channel has the properties "npu", "chip", "counter_mhz" and
 * "frequency" ("known" or "assumed"). One without "npu" carries host records.
 * Channels of one host with an equal "capture", or none, belong together.
 *
 * A record's time is what its counter converts to, so that each record is also
 * an anchor for the counter that it holds.
 */
#ifndef WT_ASCEND_RECORDS_H
#define WT_ASCEND_RECORDS_H

#include <wavetap/uapi.h>

#include "util/util.h"

#define WT_ASCEND_FORMAT "ascend"
#define WT_ASCEND_KINDS	 "marker,kernel,hccl,communication"

#define WT_PACKED __attribute__((packed, may_alias))

/* The low bits of a record's type. */
enum wt_npu_record {
	WT_NPU_STARS = 1,
	WT_NPU_FIRMWARE,
	WT_NPU_COMPACT,
	WT_NPU_API,
	WT_NPU_MARK,
	WT_NPU_RECORDS
};

#define WT_NPU_RECORD(type) ((type)&0xf)
/* An "unaging" host record, which names every replay of a graph. */
#define WT_NPU_GRAPH 0x10
/* It came too late for its place. An int64_t follows it: how much earlier it really was. */
#define WT_NPU_LATE 0x20
/* How far the sequence field jumped, in the order in which the device sent its records. */
#define WT_NPU_JUMP_SHIFT 8
#define WT_NPU_JUMP(type) ((type) >> WT_NPU_JUMP_SHIFT & 0xf)

enum wt_npu_definition {
	WT_NPU_DEFINE_NAME = WAVETAP_DEFINE_FORMAT, /* a uint64_t hash, then its text */
	WT_NPU_DEFINE_TYPE,			    /* a uint64_t task type, then its name */
	WT_NPU_DEFINE_OPENED,			    /* a uint32_t: the process uses this NPU */
	/* A graph's records, which must outlive a pause. */
	WT_NPU_DEFINE_COMPACT,
	WT_NPU_DEFINE_API,
};

/* The STARS log, channel 50 */

#define WT_STARS_MAGIC	0x6bd3
#define WT_STARS_SIZE	64
#define WT_STARS_SIZE_6 32

enum wt_stars_function {
	WT_STARS_BEGIN,
	WT_STARS_END,
	WT_STARS_SUBTASK_BEGIN = 34,
	WT_STARS_SUBTASK_END,
};

/* What both sizes start with. */
struct wt_stars {
	uint16_t head; /* 6 bits of function, 4 of sequence, 6 of queue-entry type */
	uint16_t magic;
	uint32_t ids;
	uint64_t counter;
	uint8_t subtask_type, reserved;
	uint16_t subtask, ffts_type, thread;
} WT_PACKED;

#define WT_STARS_FUNCTION(stars) ((stars)->head & 0x3f)
#define WT_STARS_SEQUENCE(stars) ((stars)->head >> 6 & 0xf)
#define WT_STARS_ENTRY(stars)	 ((stars)->head >> 10)

/* The TS firmware, channel 44 */

enum wt_firmware_report {
	WT_FIRMWARE_STEP = 10,
	WT_FIRMWARE_MEMCPY,
	WT_FIRMWARE_TASK_STATE,
	WT_FIRMWARE_FLIP = 14,
	WT_FIRMWARE_BLOCKS,
};

#define WT_FLIP_DESTROYED 0xffff
#define WT_TAG_MARKER	  11

enum wt_marker_flag { WT_MARKER_INSTANT = 8, WT_MARKER_START = 16, WT_MARKER_END = 32 };

struct wt_firmware {
	uint8_t mode, report;
	uint16_t size;
	uint32_t reserved;
	uint64_t counter;
	union {
		struct {
			uint64_t index, model;
			uint16_t stream, task, tag;
		} WT_PACKED step;
		struct {
			uint64_t index, model;
			uint16_t tag, stream;
			uint32_t task;
		} WT_PACKED step_6;
		struct {
			uint16_t stream, task;
			uint8_t state;
		} WT_PACKED copy;
		struct {
			uint16_t stream, task, type;
			uint8_t state;
		} WT_PACKED task;
		struct {
			uint16_t stream, count, reserved, task;
		} WT_PACKED flip;
		struct {
			uint32_t ids, count;
		} WT_PACKED blocks;
	};
} WT_PACKED;

/* Host records */

#define WT_HOST_MAGIC 0x5a5a

enum wt_host_level { WT_LEVEL_RUNTIME = 5000, WT_LEVEL_HCCL = 5500, WT_LEVEL_NODE = 10000 };

enum wt_host_type {
	WT_NODE_LAUNCH = 5,
	WT_NODE_HCCL_INFO = 10,
	WT_RUNTIME_TRACK = 802,
	WT_RUNTIME_STREAM_MODE = 804,
};

struct wt_host_head {
	uint16_t magic, level;
	uint32_t type, thread, length;
	uint64_t time;
} WT_PACKED;

struct wt_host_api {
	struct wt_host_head head;
	uint64_t end; /* all ones for a point event */
	uint64_t item;
} WT_PACKED;

struct wt_host_compact {
	struct wt_host_head head;
	union {
		struct {
			uint16_t device, stream;
			uint32_t task; /* before V6 its upper half is a batch number */
			uint64_t type, name;
		} WT_PACKED track;
		struct {
			uint8_t flags, data_type;
			uint64_t algorithm, count, group;
		} WT_PACKED hccl;
		uint8_t is_expanded;
		uint8_t body[40];
	};
} WT_PACKED;

static inline bool wt_host_is(const struct wt_host_head *head, uint16_t level, uint32_t type)
{
	return head->level == level && head->type == type;
}

/* Whether it says something about the records inside it, and so must come before them. */
static inline bool wt_host_encloses(const struct wt_host_api *api)
{
	return api->end != UINT64_MAX && (wt_host_is(&api->head, WT_LEVEL_NODE, WT_NODE_LAUNCH) ||
					  api->head.level == WT_LEVEL_HCCL);
}

/* The shim's: what a marker stands for. Two strings follow: its text, and its domain or group. */

enum wt_mark_place { WT_MARK_ON_HOST, WT_MARK_ON_DEVICE, WT_MARK_ROUND_HCCL };

struct wt_mark {
	uint64_t id, count, bytes;
	uint32_t thread;
	uint8_t flag, place, data_type, reserved;
} WT_PACKED;

/* How much of a record the decoder reads. */
static inline uint32_t wt_npu_least_size(uint32_t type)
{
	static const uint32_t sizes[WT_NPU_RECORD(~0u) + 1] = {
		[WT_NPU_STARS] = sizeof(struct wt_stars),
		[WT_NPU_FIRMWARE] = sizeof(struct wt_firmware),
		[WT_NPU_COMPACT] = sizeof(struct wt_host_compact),
		[WT_NPU_API] = sizeof(struct wt_host_api),
		[WT_NPU_MARK] = sizeof(struct wt_mark),
	};

	return sizes[WT_NPU_RECORD(type)];
}

#define WT_NO_DATA_TYPE 0xff

struct wt_data_type {
	const char *name;
	uint8_t size;
};

/* HCCL's. One that is not known has no name and no size. */
static inline struct wt_data_type wt_data_type(uint32_t number)
{
	static const struct wt_data_type types[] = {
		{ "int8", 1 },	{ "int16", 2 },	 { "int32", 4 },   { "fp16", 2 },   { "fp32", 4 },
		{ "int64", 8 }, { "uint64", 8 }, { "uint8", 1 },   { "uint16", 2 }, { "uint32", 4 },
		{ "fp64", 8 },	{ "bf16", 2 },	 { "int128", 16 },
	};

	return number < ARRAY_SIZE(types) ? types[number] : (struct wt_data_type){ 0 };
}

_Static_assert(sizeof(struct wt_firmware) == 40 && sizeof(struct wt_host_api) == 40 &&
		       sizeof(struct wt_host_compact) == 64,
	       "the vendor's sizes");

#endif
