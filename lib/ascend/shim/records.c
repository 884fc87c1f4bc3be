// SPDX-License-Identifier: MIT
/* CANN's host records and names. These run on the workload's threads, for every launch. */
#include <stdlib.h>

#include "ascend/shim/shim.h"
#include "util/clock.h"

#define NAME_SLOTS	 (1 << 19)
#define NAME_PROBES	 64
#define MEASURE_EVERY_NS (100 * NS_PER_MS)
#define PLAUSIBLE_AGE_NS (3600 * NS_PER_S)

/* From CLOCK_MONOTONIC_RAW, which CANN's records are in, to the channels' CLOCK_MONOTONIC. */
static __thread struct {
	int64_t offset, target;
	int64_t measured_at, latest; /* in CANN's clock */
	bool is_foreign;	     /* CANN counts in some other way */
} own;

static WT_COLD void measure(int64_t time)
{
	int64_t narrowest = INT64_MAX;

	for (int attempt = 0; attempt < 3; attempt++) {
		int64_t before = wt_monotonic_ns(), raw = wt_clock_ns(CLOCK_MONOTONIC_RAW);
		int64_t width = wt_monotonic_ns() - before;

		if (width < narrowest)
			own.target = before + width / 2 - raw;
		narrowest = MIN(narrowest, width);
		own.is_foreign = time > raw || time < raw - PLAUSIBLE_AGE_NS;
	}
	if (!own.measured_at)
		own.offset = own.target;
	own.measured_at = time;
}

/*
 * The offset must hold still from a launch's begin to its end, or the launch
 * could lose its place before its tasks. It moves after one, and in a pause.
 */
static void adjust(int64_t time)
{
	int64_t most = MAX(time - own.latest, 0) / 2;

	own.offset += MAX(MIN(own.target - own.offset, most), -most);
}

static void write_record(const struct wt_cann_session *session, enum wt_cann_channel channel,
			 const struct wt_host_head *head, uint32_t type)
{
	int64_t time = (int64_t)(head->time & INT64_MAX);

	if (unlikely(time - own.measured_at > MEASURE_EVERY_NS))
		measure(time);
	if (unlikely(time - own.latest > MEASURE_EVERY_NS))
		adjust(time);
	own.latest = MAX(own.latest, time);
	/* Of records at one instant, the outer ones are to come first. */
	session->write(session->channels[channel],
		       own.is_foreign ? wt_monotonic_ns() : time + own.offset - channel, type, head,
		       wt_npu_least_size(type));
}

static void take(const struct wt_cann_session *session, enum wt_cann_channel channel,
		 const struct wt_host_head *head, enum wt_npu_record type, bool is_aging)
{
	uint32_t definition = type == WT_NPU_API ? WT_NPU_DEFINE_API : WT_NPU_DEFINE_COMPACT;

	/* A graph is built once, perhaps during a pause, and replayed for ever. */
	if (is_aging || session->define(session->channels[WT_CANN_LAUNCHES], definition, head,
					wt_npu_least_size(type)))
		write_record(session, channel, head, type | (is_aging ? 0 : WT_NPU_GRAPH));
}

int32_t wt_cann_take_api(uint32_t is_aging, const struct wt_host_api *record)
{
	const struct wt_cann_session *session = wt_host_encloses(record) ? wt_cann_session() : NULL;
	bool is_launch = record->head.level == WT_LEVEL_NODE;

	if (!session)
		return 0;
	take(session, is_launch ? WT_CANN_LAUNCHES : WT_CANN_HCCL_TASKS, &record->head, WT_NPU_API,
	     is_aging);
	if (is_launch)
		adjust((int64_t)(record->end & INT64_MAX));
	return 0;
}

int32_t wt_cann_take_compact(uint32_t is_aging, const struct wt_host_compact *record, uint32_t size)
{
	const struct wt_cann_session *session = size >= sizeof(*record) ? wt_cann_session() : NULL;

	if (!session)
		return 0;
	if (wt_host_is(&record->head, WT_LEVEL_RUNTIME, WT_RUNTIME_TRACK) ||
	    wt_host_is(&record->head, WT_LEVEL_NODE, WT_NODE_HCCL_INFO))
		take(session, WT_CANN_TASKS, &record->head, WT_NPU_COMPACT, is_aging);
	else if (wt_host_is(&record->head, WT_LEVEL_RUNTIME, WT_RUNTIME_STREAM_MODE) &&
		 record->is_expanded == 1)
		session->set(session->channels[WT_CANN_HCCL_TASKS], "stream_ids", "expanded");
	return 0;
}

static WT_COLD void define_word(uint32_t dictionary, uint64_t key, const char *text, size_t length)
{
	static bool is_full;
	const struct wt_cann_session *session = wt_cann_session();
	char *entry = session ? malloc(sizeof(key) + length) : NULL;

	if (!entry)
		return;
	memcpy(mempcpy(entry, &key, sizeof(key)), text, length);
	if (session->define(session->channels[WT_CANN_TASKS], dictionary, entry,
			    sizeof(key) + length) &&
	    !__atomic_exchange_n(&is_full, true, __ATOMIC_RELAXED))
		wt_cann_note(
			"a process has over %d MiB of names: kernels with later ones are named "
			"by their type",
			WAVETAP_DEFINITIONS_MAX >> 20);
	free(entry);
}

int32_t wt_cann_take_type(uint16_t level, uint32_t type, const char *name, size_t length)
{
	if (level == WT_LEVEL_RUNTIME && length)
		define_word(WT_NPU_DEFINE_TYPE, type, name, length);
	return 0;
}

/* A set without a lock. Only the pages that are used take memory. */
static bool is_new(uint64_t hash)
{
	static uint64_t seen[NAME_SLOTS];
	size_t slot = hash * UINT64_C(0x9e3779b97f4a7c15) >> 32;

	for (size_t i = 0; i < NAME_PROBES; i++) {
		uint64_t *at = &seen[(slot + i) % NAME_SLOTS];
		uint64_t held = __atomic_load_n(at, __ATOMIC_RELAXED);

		if (!held && __atomic_compare_exchange_n(at, &held, hash, false, __ATOMIC_RELAXED,
							 __ATOMIC_RELAXED))
			return true;
		if (held == hash)
			return false;
	}
	return true;
}

/* CANN's own hash, which it goes on to use whatever this returns. */
uint64_t wt_cann_take_name(const char *name, size_t length)
{
	uint32_t high = 0, low = 0;
	uint64_t hash;

	if (!length)
		return UINT64_MAX;
	for (size_t i = 0; i < length; i++) {
		high = high * 29 + name[i];
		low = low * 131 + name[i];
	}
	hash = (uint64_t)high << 32 | low;
	if (hash && is_new(hash))
		define_word(WT_NPU_DEFINE_NAME, hash, name, length);
	return hash;
}
