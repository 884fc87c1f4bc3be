/* SPDX-License-Identifier: MIT */
/* The input, as its own files and the outputs see it. */
#ifndef WT_READING_H
#define WT_READING_H

#include "input/input.h"
#include "timeline/output.h"
#include "util/workers.h"

/* The first so many, and a count of the rest. */
struct wt_messages {
	WT_ARRAY(char *) kept;
	uint64_t dropped;
	char more[64];
};

struct wt_definition {
	uint32_t type;
	bool is_borrowed; /* from an earlier channel */
	size_t size;
	char *data; /* with a NUL after it */
};

struct wt_input_channel {
	struct wt_channel channel;
	const struct wt_format *format;
	size_t index;
	WT_ARRAY(struct wt_definition) definitions;
	WT_ARRAY(const char *) properties; /* among those; each track looks some up */
	WT_ARRAY(struct wt_stream *) streams;
};

struct wt_decoder {
	const struct wt_format *format;
	void *state;
};

struct wt_gap {
	struct wt_track *track;
	struct wt_break what;
	int64_t start, end;
};

/* How far an output lets streams run ahead of each other. A lane's changes are always in order. */
enum wt_order {
	WT_IN_TIME,
	WT_BY_BATCH, /* the output sorts; all before the input's `settled` has been drawn */
	WT_BY_CHUNK, /* but breaks, and the ends of streams, wait for their turn */
	WT_ANY_ORDER,
};

struct wavetap_input {
	char *path;
	const struct wt_source *source;
	void *source_state;
	WT_ARRAY(struct wt_input_channel *) channels;
	WT_ARRAY(struct wt_stream *) streams;
	WT_ARRAY(struct wt_decoder) decoders;
	struct wt_timeline *timeline;
	struct wt_workers workers;

	int (*progress)(const struct wavetap_input *input, void *context);
	void *progress_context;

	enum wt_order order; /* from the first record on */
	int64_t settled;
	bool is_on_disk, is_claimed, skips_report, is_unix_time, was_read, is_damaged;
	uint64_t records, lost;
	int64_t origin, end; /* both 0 if there is no record or break */
	struct wt_messages damage, warnings, notes;
	WT_ARRAY(struct wt_gap) gaps; /* the first so many, without stalls */
	uint64_t gap_count, stall_count, stalled_ns;
};

static inline struct wt_input_channel *wt_input_channel(const struct wt_channel *channel)
{
	return container_of(channel, struct wt_input_channel, channel);
}

/* Once all definitions are there. */
const struct wt_channel *wt_channel_find_twin(const struct wt_input_channel *channel);

/* What the merge hands records and breaks to. */
struct wt_consumer {
	/* NULL: each stream's decoder. */
	int (*records)(struct wt_stream *stream, const struct wt_record *records, size_t count);
	/* Gets every batch but records; and a WT_BATCH_BREAK_END whenever a break is over. */
	int (*event)(struct wt_stream *stream, enum wt_batch_kind kind,
		     const struct wt_record *record);
	/*
	 * Optional. Called before the first record, and then before the first one
	 * from *@alarm on. It sets that, and returns false to end the reading.
	 */
	bool (*wake)(struct wt_consumer *consumer, int64_t time, int64_t *alarm);
	const int *error; /* the output's */
	enum wt_order order;
};

/* Opens the decoders, on the timeline if @draws, and runs the merge. */
int wt_input_read(struct wavetap_input *input, struct wt_consumer *consumer, bool draws);
int wt_input_merge(struct wavetap_input *input, struct wt_consumer *consumer);
/* The other streams are left unread, for further calls. */
int wt_input_merge_some(struct wavetap_input *input, struct wt_stream *const *streams, size_t count,
			struct wt_consumer *consumer);
/* Fails if the input is damaged and gave no record. */
int wt_input_check_usable(const struct wavetap_input *input);

/* Nanoseconds after the input's origin. A @to of 0 is the input's end. */
struct wt_window {
	int64_t from, to;
};

/* Reads the whole input, or a window of it, through the timeline into @output. */
int wt_input_draw(struct wavetap_input *input, struct wt_output *output,
		  const struct wt_window *window);
/* The same with no report to follow, in @order where the window and the streams allow that. */
int wt_input_export(struct wavetap_input *input, struct wt_output *output,
		    const struct wt_window *window, enum wt_order order);

/* "lost", "damaged", "paused" or "stalled". */
const char *wt_break_name(enum wt_break_cause cause);

/* wavetap_input_open() for a source that is known. */
int wt_input_open_with(const struct wt_source *source, const char *path,
		       struct wavetap_input **result);

/* For records of a format that no system decodes. */
extern const struct wt_format wt_raw_format;

/* Adds the damage that @other has found and @input has not. */
void wt_input_merge_damage(struct wavetap_input *input, const struct wavetap_input *other);
void wt_messages_free(struct wt_messages *messages);

#endif
