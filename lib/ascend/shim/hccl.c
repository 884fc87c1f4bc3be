// SPDX-License-Identifier: MIT
/* HCCL's calls, each between two markers on its stream. */
#include "ascend/shim/shim.h"

#define LIBRARY		"libhccl.so"
#define HCCL_E_INTERNAL 4
#define GROUP_SIZE	128

struct item {
	uint32_t is_receive;
	void *buffer;
	uint64_t count;
	uint32_t type, peer;
};

/* HCCL may make one call out of others, which are then part of it. */
static __thread bool is_in_call;

static bool is_wanted(void)
{
	const struct wt_cann_session *session = wt_cann_is_attached ? wt_cann_session() : NULL;

	return session && session->wants_hccl && !is_in_call;
}

static uint32_t ranks(void *comm)
{
	static void *cache;
	int (*get)(void *comm, uint32_t *count) =
		wt_cann_function(&cache, LIBRARY, "HcclGetRankSize");
	uint32_t count = 0;

	return get && comm && !get(comm, &count) ? count : 0;
}

static struct wt_mark elements(uint64_t count, uint32_t type, uint32_t times)
{
	return (struct wt_mark){ .count = count,
				 .bytes = count * wt_data_type(type).size * times,
				 .data_type = MIN(type, WT_NO_DATA_TYPE) };
}

static struct wt_mark sum(const uint64_t *counts, uint32_t type, void *comm)
{
	uint64_t total = 0;

	for (uint32_t i = counts ? ranks(comm) : 0; i--;)
		total += counts[i];
	return elements(total, type, 1);
}

static struct wt_mark larger(struct wt_mark a, struct wt_mark b)
{
	return a.bytes >= b.bytes ? a : b;
}

static struct wt_mark batch(const struct item *items, uint32_t count)
{
	struct wt_mark total = { .data_type = WT_NO_DATA_TYPE };

	for (uint32_t i = 0; items && i < count; i++) {
		total.count += items[i].count;
		total.bytes += elements(items[i].count, items[i].type, 1).bytes;
	}
	return total;
}

/* Gives the range's id, or 0. */
static uint64_t begin(const char *name, struct wt_mark mark, void *comm, void *stream)
{
	static void *cache;
	int (*get_name)(void *comm, char *name) =
		wt_cann_function(&cache, LIBRARY, "HcclGetCommName");
	char group[GROUP_SIZE + 1] = "";

	if (!get_name || !comm || get_name(comm, group))
		group[0] = '\0';
	mark.id = wt_cann_new_id();
	mark.flag = WT_MARKER_START;
	mark.place = WT_MARK_ROUND_HCCL;
	wt_cann_write_mark(&mark, name, group);
	is_in_call = wt_cann_send_marker(mark.id, WT_MARKER_START, stream);
	return is_in_call ? mark.id : 0;
}

static int end(uint64_t id, void *stream, int result)
{
	if (id) {
		wt_cann_send_marker(id, WT_MARKER_END, stream);
		is_in_call = false;
	}
	return result;
}

#define LIST(...) __VA_ARGS__

/* Every call ends in a communicator and a stream. */
#define WRAP(name, parameters, arguments, size)                                    \
	int name(LIST parameters, void *comm, void *stream);                       \
	int name(LIST parameters, void *comm, void *stream)                        \
	{                                                                          \
		static void *cache;                                                \
		__typeof__(name) *real = wt_cann_function(&cache, LIBRARY, #name); \
		uint64_t id;                                                       \
                                                                                   \
		if (!real)                                                         \
			return HCCL_E_INTERNAL;                                    \
		id = is_wanted() ? begin(#name, size, comm, stream) : 0;           \
		return end(id, stream, real(LIST arguments, comm, stream));        \
	}

/* clang-format off */
WRAP(HcclAllReduce, (void *from, void *to, uint64_t count, uint32_t type, uint32_t op),
     (from, to, count, type, op), elements(count, type, 1))
WRAP(HcclReduce, (void *from, void *to, uint64_t count, uint32_t type, uint32_t op, uint32_t root),
     (from, to, count, type, op, root), elements(count, type, 1))
WRAP(HcclBroadcast, (void *buffer, uint64_t count, uint32_t type, uint32_t root),
     (buffer, count, type, root), elements(count, type, 1))
WRAP(HcclSend, (void *buffer, uint64_t count, uint32_t type, uint32_t peer),
     (buffer, count, type, peer), elements(count, type, 1))
WRAP(HcclRecv, (void *buffer, uint64_t count, uint32_t type, uint32_t peer),
     (buffer, count, type, peer), elements(count, type, 1))
WRAP(HcclAllGather, (void *from, void *to, uint64_t count, uint32_t type),
     (from, to, count, type), elements(count, type, ranks(comm)))
WRAP(HcclReduceScatter, (void *from, void *to, uint64_t count, uint32_t type, uint32_t op),
     (from, to, count, type, op), elements(count, type, ranks(comm)))
WRAP(HcclScatter, (void *from, void *to, uint64_t count, uint32_t type, uint32_t root),
     (from, to, count, type, root), elements(count, type, ranks(comm)))
WRAP(HcclAlltoAll,
     (void *from, uint64_t count, uint32_t type, void *to, uint64_t to_count, uint32_t to_type),
     (from, count, type, to, to_count, to_type), elements(count, type, ranks(comm)))
WRAP(HcclAlltoAllV,
     (void *from, const uint64_t *counts, const uint64_t *offsets, uint32_t type,
      void *to, const uint64_t *to_counts, const uint64_t *to_offsets, uint32_t to_type),
     (from, counts, offsets, type, to, to_counts, to_offsets, to_type),
     larger(sum(counts, type, comm), sum(to_counts, to_type, comm)))
WRAP(HcclBatchSendRecv, (struct item *items, uint32_t count), (items, count), batch(items, count))
/* clang-format on */
