// SPDX-License-Identifier: MIT
#include "ascend/stamp.h"

#include <errno.h>

#define MOVES_PER_RECORD 16

void wt_npu_stamper_init(struct wt_npu_stamper *stamper, uint32_t type, uint32_t size,
			 const struct wt_npu_clock *clock)
{
	*stamper = (struct wt_npu_stamper){
		.type = type,
		.size = size,
		.clock = *clock,
		.previous = clock->time,
		.floor = -WT_NPU_TIME_MAX,
		.sequence = -1,
	};
}

static WT_INLINE bool has_magic(enum wt_npu_record record, const uint8_t *bytes)
{
	if (record == WT_NPU_STARS)
		return wt_load16(bytes + offsetof(struct wt_stars, magic)) == WT_STARS_MAGIC;
	if (record == WT_NPU_FIRMWARE)
		return wt_load16(bytes + offsetof(struct wt_firmware, size)) ==
		       sizeof(struct wt_firmware);
	return wt_load16(bytes) == WT_HOST_MAGIC;
}

bool wt_npu_has_magic(uint32_t type, const uint8_t *bytes)
{
	return has_magic(WT_NPU_RECORD(type), bytes);
}

/* False if the record has none, or none that is known to be one. */
static WT_INLINE bool find_counter(enum wt_npu_record record, const void *data, uint64_t *counter)
{
	const struct wt_firmware *firmware = data;
	const struct wt_stars *stars = data;
	const struct wt_host_api *api = data;

	if (record == WT_NPU_STARS) {
		uint32_t begin = WT_STARS_FUNCTION(stars) & ~WT_STARS_END;

		*counter = stars->counter;
		return has_magic(record, data) &&
		       (begin == WT_STARS_BEGIN || begin == WT_STARS_SUBTASK_BEGIN);
	}
	if (record == WT_NPU_FIRMWARE) {
		*counter = firmware->counter;
		return *counter && firmware->report >= WT_FIRMWARE_STEP &&
		       firmware->report <= WT_FIRMWARE_BLOCKS;
	}
	/* Calls are written as they return, which is the order to keep for those that may. */
	if (record == WT_NPU_API && api->end != UINT64_MAX && !wt_host_encloses(api))
		*counter = api->end;
	else
		*counter = api->head.time;
	return *counter && has_magic(record, data);
}

static WT_INLINE uint32_t follow_sequence(int *next, const struct wt_stars *stars)
{
	int sequence = WT_STARS_SEQUENCE(stars), expected = *next;

	if (unlikely(stars->magic != WT_STARS_MAGIC))
		return 0;
	*next = sequence + 1;
	return expected < 0 ? 0 : ((sequence - expected) & 0xf) << WT_NPU_JUMP_SHIFT;
}

static WT_INLINE bool stamp(struct wt_npu_stamper *stamper, enum wt_npu_record record,
			    const uint8_t *bytes, size_t count, struct wt_record *records)
{
	struct wt_npu_stamper own = *stamper; /* so that the loop keeps it in registers */
	bool is_sorted = true;

	for (size_t i = 0; i < count; i++, bytes += own.size) {
		uint32_t type = own.type;
		uint64_t counter;

		if (likely(find_counter(record, bytes, &counter))) {
			int64_t time = wt_npu_time(&own.clock, counter);

			is_sorted &= time >= own.previous;
			own.previous = time;
		}
		if (record == WT_NPU_STARS)
			type |= follow_sequence(&own.sequence, (const void *)bytes);
		records[i] = (struct wt_record){ own.previous, type, own.size, bytes };
	}
	*stamper = own;
	return is_sorted;
}

bool wt_npu_stamp(struct wt_npu_stamper *stamper, const uint8_t *bytes, size_t count,
		  struct wt_record *records)
{
	switch (WT_NPU_RECORD(stamper->type)) {
	case WT_NPU_STARS:
		return stamp(stamper, WT_NPU_STARS, bytes, count, records);
	case WT_NPU_FIRMWARE:
		return stamp(stamper, WT_NPU_FIRMWARE, bytes, count, records);
	case WT_NPU_API:
		return stamp(stamper, WT_NPU_API, bytes, count, records);
	default:
		return stamp(stamper, WT_NPU_COMPACT, bytes, count, records);
	}
}

/* Records of one time lie in memory in the order that they came. */
static int compare(const void *left, const void *right)
{
	const struct wt_record *a = left, *b = right;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return (a->data > b->data) - (a->data < b->data);
}

size_t wt_npu_sort(struct wt_record *records, size_t count)
{
	size_t moves = 0, farthest = 0;

	for (size_t i = 1; i < count; i++) {
		const struct wt_record record = records[i];
		size_t at = i;

		if (likely(records[i - 1].time <= record.time))
			continue;
		for (; at && records[at - 1].time > record.time; at--)
			records[at] = records[at - 1];
		records[at] = record;
		farthest = MAX(farthest, i - at);
		moves += i - at;
		if (moves > count * MOVES_PER_RECORD) {
			qsort(records, count, sizeof(*records), compare);
			return count;
		}
	}
	return farthest;
}

int wt_npu_give_out(struct wt_npu_stamper *stamper, struct wt_record *records, size_t count)
{
	uint32_t size = stamper->size + sizeof(int64_t);
	size_t late = 0;

	while (late < count && records[late].time < stamper->floor)
		late++;
	if (wt_array_reserve(&stamper->late, late * size))
		return -ENOMEM;
	for (size_t i = 0; i < late; i++) {
		uint8_t *copy = stamper->late.items + i * size;
		int64_t by = stamper->floor - records[i].time;

		memcpy(mempcpy(copy, records[i].data, stamper->size), &by, sizeof(by));
		records[i] = (struct wt_record){ stamper->floor, records[i].type | WT_NPU_LATE,
						 size, copy };
	}
	if (count)
		stamper->floor = records[count - 1].time;
	return 0;
}
