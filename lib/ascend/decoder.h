/* SPDX-License-Identifier: MIT */
/*
 * The one decoder behind folders, traces and live activities.
 *
 *   host records --> host.c --> launches.c
 *                                  |
 *   device records --> queue.c --> tasks.c, firmware.c --> activity.c --> timeline
 *                                                                         report.c
 *                                                                         the caller
 */
#ifndef WT_ASCEND_DECODER_H
#define WT_ASCEND_DECODER_H

#include <sys/queue.h>

#include "ascend/chips.h"
#include "ascend/clock.h"
#include "ascend/cover.h"
#include "ascend/dictionary.h"
#include "ascend/table.h"
#include "input/input.h"
#include "util/map.h"

#define WT_NPU_KINDS (WAVETAP_ASCEND_COMMUNICATION + 1)

/* A layer for each kind of activity, and one more. */
enum { WT_NPU_LAUNCH_LAYER = WT_NPU_KINDS, WT_NPU_LAYERS };

/* The report's tables by name. */
enum wt_npu_list { WT_NPU_KERNELS, WT_NPU_WAITS, WT_NPU_COMMUNICATIONS, WT_NPU_LISTS };

struct wt_npu_sums {
	uint64_t count, total_ns, max_ns;
};

/* There is one for each text. */
struct wt_npu_name {
	struct wt_npu_sums sums[WT_NPU_LISTS];
	struct wt_state *states[WT_NPU_LAYERS];
	bool says_kernel, says_wait, says_compound; /* as the name of a task type */
	char text[];
};

struct wt_npu_lane {
	struct wt_lane *lane;
	int64_t drawn; /* the latest end on it */
};

/* A track of the timeline, made when it is first drawn on. */
struct wt_npu_row {
	uint32_t id;
	struct wt_npu_lane lanes[WT_NPU_LAYERS];
	struct wt_channel *channel; /* of a thread; else NULL */
};

struct wt_npu_stream {
	struct wt_npu_launch *first_in_line, *last_in_line;
	struct wt_npu_activity *latest; /* the task that began last, while it runs */
	uint64_t ended;			/* the highest serial of its tasks that have ended */
	uint64_t launched, taken;	/* the highest serials of its launches */
	uint16_t launched_task;
	bool is_nameless; /* waiting for its launches has been in vain */
	bool has_graph;
	uint32_t flips;
	struct wt_npu_row row;
	int64_t broken_at; /* when it was last destroyed */
};

/* A communication, from its launch until its last task is forgotten. */
struct wt_npu_operation {
	struct wt_npu_entry entry;
	uint32_t references;
	uint8_t data_type;
	uint64_t count;
	struct wt_npu_name *name, *group, *algorithm;
	uint64_t last_launch; /* the serial of its last task */
	uint32_t stream;      /* of its first */
	int64_t launched_at;  /* no task is added after this */
	struct wt_npu_stream *last_stream;
	uint32_t tasks, begun; /* how many it has, and how many of them have begun in this run */
	uint32_t stragglers;   /* those that are yet to begin, though its run is over */
	struct wt_npu_activity *running;
};

/* What the host has said of a task that is yet to run. */
struct wt_npu_launch {
	struct wt_npu_entry entry;
	uint64_t serial; /* 0 once it is forgotten */
	int64_t time;
	struct wt_npu_name *name, *op, *type;
	struct wt_npu_operation *operation;
	struct wt_npu_stream *stream;
	struct wt_npu_thread *thread; /* until the launch is drawn */
	uint32_t blocks;
	bool is_graph, is_in_line;
	uint64_t arrow;
	struct wt_track *arrow_from;
};

struct wt_npu_activity {
	struct wt_npu_entry entry;
	LIST_ENTRY(wt_npu_activity) link;
	struct wt_npu_table *table; /* or NULL */
	struct wavetap_ascend_activity shown;
	struct wt_npu_name *name;
	struct wt_npu_stream *stream;
	struct wt_npu_operation *operation;
	struct wt_span *span;
	int64_t shift; /* by which it is drawn late */
	uint64_t counter, serial, jumps;
	int64_t parts_end; /* of its sub-tasks */
	uint8_t list;	   /* enum wt_npu_list, or WT_NPU_LISTS for none */
	bool computes, communicates, has_parts, ends_operation;
};

struct wt_npu_counts {
	uint64_t records, tasks, launches, unnamed, unknown, unmatched_ends, jumps, late;
	uint64_t unnamed_in_a_row; /* up to now */
};

struct wt_npu {
	struct wt_npu_decoder *decoder;
	struct wt_npu_capture *capture;
	struct wt_channel *channel; /* its first, or NULL if only the host has named it */
	const struct wt_npu_chip *chip;
	struct wt_npu_rate rate;
	uint32_t id;
	bool is_v6, was_opened;
	bool was_heard[WT_NPU_RECORDS], was_started[WT_NPU_RECORDS];
	struct wt_npu_counts counts;

	WT_ARRAY(struct wt_npu_stream *) streams; /* by id; some are NULL */
	struct wt_npu_stream unknown_stream;
	struct wt_npu_row communication_row;
	struct wt_npu_table launches, tasks, ranges;
	LIST_HEAD(, wt_npu_activity) open;
	size_t open_count;
	uint64_t begun, ended; /* the highest serials */
	int64_t gap_at;
	int64_t broken_at; /* the latest of that, and of its streams' */
	struct wt_npu_name *task_types[WT_NPU_ENTRY_TYPES];
	uint8_t task_kinds[WT_NPU_ENTRY_TYPES];

	/* For the report. A period lasts until every channel has stopped. */
	struct wt_npu_cover compute, communication;
	struct wt_npu_cover busy; /* the union of those; empty until there is communication */
	size_t thin_at;
	int64_t first, last, span_ns;
	unsigned int open_streams;
};

struct wt_npu_interval {
	uint64_t begin, end; /* in the host's own unit */
};

struct wt_npu_thread {
	struct wt_npu_stream stream;
	struct wt_npu_interval launch, hccl;
	uint64_t op;	   /* the launch's item */
	int64_t launch_at; /* its begin, on the input's axis */
	struct wt_npu_operation *operation;
};

#define WT_NPU_CACHED_THREADS 16

struct wt_npu_kept {
	struct wt_npu_channel *channel;
	uint32_t record;
	size_t order;
	struct wt_host_compact bytes;
};

/* One msprof run, or all that was recorded on one host. */
struct wt_npu_capture {
	struct wt_npu_decoder *decoder;
	struct wt_map npus, threads;
	struct wt_npu *recent, *host; /* the latter has the markers of threads */
	bool is_expanded, is_folder, has_workload, has_failed, has_host_records;
	unsigned int host_streams; /* that have not ended */

	struct wt_npu_dictionary names, types;
	struct wt_map marks;

	WT_ARRAY(struct wt_npu_kept) kept; /* graphs' records from definitions, oldest last */
};

struct wt_npu_channel {
	struct wt_npu_decoder *decoder;
	struct wt_channel *channel;
	struct wt_npu_capture *capture;
	struct wt_npu *npu; /* NULL for the host's */
	enum wt_npu_record record;
	bool has_records; /* of a device, until its stream ends */
	unsigned int jump_warnings;
	struct wt_npu_rate rate;
	struct wt_npu_thread *recent[WT_NPU_CACHED_THREADS];
};

/* What a marker's id stands for. */
struct wt_npu_mark {
	struct wt_npu_name *text, *group;
	uint64_t count, bytes;
	uint8_t place, data_type;
};

/* Beyond enum wt_npu_record */
enum {
	WT_NPU_LAUNCH = WT_NPU_RECORDS,
	WT_NPU_HOST_MARK,
	WT_NPU_START,
	WT_NPU_JUMPED,
	WT_NPU_GAP,
	WT_NPU_STOP,
};

/* Something to draw, in its turn. */
struct wt_npu_event {
	int64_t time;
	struct wt_npu_channel *channel;
	uint32_t what;
	union {
		uint8_t bytes[sizeof(struct wt_firmware)];
		struct {
			struct wt_npu_launch *launch;
			uint64_t serial;
		};
	};
};

struct wt_npu_unfinished {
	struct wavetap_ascend_activity shown;
	const struct wt_npu *npu;
};

/* What `dump` may show of a record. */
struct wt_npu_described {
	uint32_t npu, stream, task, subtask, thread, sequence, level, tag, state;
	uint64_t counter, id, model, flag, count, number;
	int64_t duration_ns;
	const char *type, *name, *group;
	char title[16];
};

struct wt_npu_decoder {
	struct wavetap_input *input;
	struct wt_timeline *timeline; /* or NULL */
	struct wt_layer *layers[WT_NPU_LAYERS];
	struct wt_state *launch_state;
	wavetap_ascend_handler *handler;
	void *context;

	struct wt_map names, captures;
	WT_ARRAY(struct wt_npu *) npus;
	WT_ARRAY(struct wt_npu_channel *) channels;
	struct wt_npu_pool stream_pool, launch_pool, activity_pool, operation_pool;
	uint64_t launch_serial;
	size_t launches_waiting;

	int64_t now; /* the latest record's time */
	WT_ARRAY(struct wt_npu_event) queue;
	size_t queue_head;
	bool is_hurried; /* nothing may wait */

	WT_ARRAY(struct wt_npu_unfinished) unfinished; /* the first so many */
	uint64_t status_counts[WAVETAP_ASCEND_STUCK + 1];
	struct wt_npu_described described;
	int error; /* from a call that could not return it */
};

/* objects.c. NULL means no memory, unless a comment says more. */

struct wt_npu_name *wt_npu_intern(struct wt_npu_decoder *decoder, const char *text, size_t size);
struct wt_npu_name *wt_npu_use_word(struct wt_npu_decoder *decoder, struct wt_npu_word *word);
struct wt_npu_capture *wt_npu_capture(struct wt_npu_decoder *decoder, struct wt_channel *channel);
struct wt_npu *wt_npu_get(struct wt_npu_capture *capture, uint32_t id);
struct wt_npu_stream *wt_npu_add_stream(struct wt_npu *npu, uint32_t id);
struct wt_npu_thread *wt_npu_find_thread(struct wt_npu_channel *channel, uint32_t id);
void wt_npu_free_objects(struct wt_npu_decoder *decoder);

/* These three give NULL also for a word that the dictionary lacks. */
static WT_INLINE struct wt_npu_name *wt_npu_name_of(struct wt_npu_decoder *decoder,
						    struct wt_npu_word *word)
{
	return word ? word->name ?: wt_npu_use_word(decoder, word) : NULL;
}

static WT_INLINE struct wt_npu_name *wt_npu_hashed(struct wt_npu_capture *capture, uint64_t hash)
{
	return hash ? wt_npu_name_of(capture->decoder, wt_npu_look_up(&capture->names, hash)) :
		      NULL;
}

static WT_INLINE struct wt_npu_name *wt_npu_type(struct wt_npu_capture *capture, uint64_t type)
{
	return wt_npu_name_of(capture->decoder, wt_npu_look_up(&capture->types, type));
}

static WT_INLINE struct wt_npu_stream *wt_npu_stream(struct wt_npu *npu, uint32_t id)
{
	if (likely(id < npu->streams.count && npu->streams.items[id]))
		return npu->streams.items[id];
	return wt_npu_add_stream(npu, id);
}

static inline const char *wt_npu_text(const struct wt_npu_name *name)
{
	return name ? name->text : NULL;
}

static WT_INLINE struct wt_npu_ids wt_npu_stars_ids(const struct wt_npu *npu,
						    const struct wt_stars *stars)
{
	if (npu->is_v6)
		return (struct wt_npu_ids){ WAVETAP_ASCEND_NONE, stars->ids };
	return wt_npu_unpack(stars->ids, npu->capture->is_expanded, WT_STARS_ENTRY(stars));
}

static WT_INLINE struct wt_npu_ids wt_npu_track_ids(const struct wt_npu *npu,
						    const struct wt_host_compact *record)
{
	if (npu->is_v6)
		return (struct wt_npu_ids){ record->track.stream, record->track.task };
	return wt_npu_unpack(record->track.stream | record->track.task << 16,
			     npu->capture->is_expanded, 0);
}

/* On V6 the task id alone is the key. */
static WT_INLINE uint64_t wt_npu_key(const struct wt_npu *npu, struct wt_npu_ids ids)
{
	return npu->is_v6 ? ids.task : ids.stream << 16 | ids.task;
}

/* A handler of events gives this if the host may yet say what it needs. It changed nothing. */
#define WT_NPU_WAITING 1

/* queue.c */

/* Handles an event, of @size bytes at @data, now or in its turn. */
int wt_npu_submit(struct wt_npu_channel *channel, int64_t time, uint32_t what, const void *data,
		  size_t size);
/* Handles those that need wait no longer. */
int wt_npu_drain(struct wt_npu_decoder *decoder);
/* Queues a record that cannot be handled yet. */
int wt_npu_delay(struct wt_npu_channel *channel, int64_t time, const struct wt_stars *stars);
/* Whether an event of @time may still wait. */
bool wt_npu_may_wait(const struct wt_npu_capture *capture, int64_t time);

/* host.c */

int wt_npu_host_record(struct wt_npu_channel *channel, int64_t time, uint32_t type,
		       const void *data);
int wt_npu_keep(struct wt_npu_channel *channel, uint32_t record, const void *data, size_t size);
void wt_npu_sort_kept(struct wt_npu_capture *capture);
/* Reads the kept records up to @host_time. */
int wt_npu_read_kept(struct wt_npu_capture *capture, uint64_t host_time);

/* tasks.c */

int wt_npu_begin_task(struct wt_npu *npu, int64_t time, const struct wt_stars *stars);
int wt_npu_end_task(struct wt_npu *npu, const struct wt_stars *stars);
int wt_npu_other_stars(struct wt_npu *npu, int64_t time, const struct wt_stars *stars);

static WT_INLINE int wt_npu_stars(struct wt_npu *npu, int64_t time, const struct wt_stars *stars)
{
	uint32_t function = WT_STARS_FUNCTION(stars);

	if (unlikely(stars->magic != WT_STARS_MAGIC || function > WT_STARS_END))
		return wt_npu_other_stars(npu, time, stars);
	return function == WT_STARS_END ? wt_npu_end_task(npu, stars) :
					  wt_npu_begin_task(npu, time, stars);
}

/* firmware.c */

int wt_npu_firmware(struct wt_npu *npu, int64_t time, const struct wt_firmware *record);
int wt_npu_mark_record(struct wt_npu_channel *channel, int64_t time, const void *data, size_t size);
int wt_npu_host_mark(struct wt_npu_channel *channel, int64_t time, const struct wt_mark *mark);
struct wt_npu_ids wt_npu_firmware_ids(const struct wt_npu *npu, const struct wt_firmware *record);

/* describe.c */

void wt_npu_describe(struct wt_stream *stream, const struct wt_record *record,
		     struct wt_description *description);

/* report.c */

/* Notes and warnings on the whole input. */
void wt_npu_conclude(struct wt_npu_decoder *decoder);
int wt_npu_report(void *context, struct json_object *report);

#endif
