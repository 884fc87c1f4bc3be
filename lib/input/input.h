/* SPDX-License-Identifier: MIT */
/*
 * The way from a file to the timeline.
 *
 * A source opens one kind of file and presents it as channels, each with
 * streams of records in time order. The input merges the streams, and hands
 * the records to the decoder of their channel's format, which draws them on
 * the timeline or describes them for `dump`.
 */
#ifndef WT_INPUT_H
#define WT_INPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <wavetap/input.h>

#include "timeline/timeline.h"

struct json_object;
struct wt_workers;

struct wt_record {
	int64_t time; /* nanoseconds, on the input's one time axis */
	uint32_t type;
	uint32_t size;
	const void *data; /* of any alignment */
};

/* Filled in by the source. The input copies the strings. */
struct wt_channel_desc {
	const char *format;
	const char *name;
	const char *host;    /* or NULL */
	const char *device;  /* NULL for a channel inside a process */
	const char *process; /* or NULL */
	int32_t pid;
};

struct wt_channel {
	struct wt_channel_desc desc;
	struct wavetap_input *input;
	/* Or NULL: an earlier channel of this name and format, with the same definitions but for
	 * properties. */
	const struct wt_channel *twin;
	void *decoder; /* what the format's open() made, shared by its channels */
	void *state;   /* the decoder's */
};

enum wt_batch_kind {
	WT_BATCH_RECORDS,
	WT_BATCH_CONTEXT, /* records that restate open states: decoded, but not counted or dumped */
	WT_BATCH_BREAK,	  /* one record, whose data is a struct wt_break */
	WT_BATCH_BREAK_END, /* one record, with only a time; outside a break, a good place to rest */
	WT_BATCH_END,	    /* one record, with only a time; nothing follows */
};

enum wt_break_cause {
	WT_BREAK_LOST,	  /* a ring was full */
	WT_BREAK_DAMAGED, /* a part of the file cannot be read */
	WT_BREAK_PAUSED,  /* the user paused the recording */
	WT_BREAK_STALLED, /* the thread waited for the recorder; nothing is missing */
};

struct wt_break {
	enum wt_break_cause cause;
	uint64_t lost;
};

/* Memory that lasts until the last of its holders lets go. Only the reading's own thread counts. */
struct wt_hold {
	size_t holders, size;
	void *data;
};

/* @hold may be NULL. */
void wt_hold_put(struct wt_hold *hold);

/* How the reading moves between the streams, which tells a source what to read ahead. */
enum wt_pace {
	WT_PACE_IN_TIME,
	WT_PACE_BY_CHUNK, /* up to its next rest, and then on to the following stream */
	WT_PACE_AT_ONCE,
};

/* A source embeds this in a struct of its own, which it frees in close(). */
struct wt_stream {
	/* The source sets these before wt_channel_add_stream(). */
	const char *origin; /* for messages: the file, and which of its streams */
	const char *thread; /* its name, or NULL */
	int32_t tid;	    /* or 0 */
	int32_t cpu;	    /* or -1 */
	int64_t start;	    /* no record is earlier; refill() is not called before it is due */
	bool starts_midway; /* earlier records may be missing, with no break to say so */
	uint8_t part;	    /* an output that needs no global order gets one part after another */

	/*
	 * Sets the next three to a batch of at least one record, valid until the
	 * next call. Times never go back. Damage is not a failure: it is told
	 * with wt_input_damage(), and gives a break or the end.
	 */
	int (*refill)(struct wt_stream *stream);
	enum wt_batch_kind batch;
	const struct wt_record *next, *end;
	struct wt_hold *hold; /* or NULL: where the data of the batch's records lie */

	/* Optional: the byte offset in the file of @record, of the current batch. */
	uint64_t (*offset)(const struct wt_stream *stream, const struct wt_record *record);

	struct wt_channel *channel;
	enum wt_pace pace;
	struct wt_track *track; /* set by the decoder: where the stream's breaks are drawn */
	void *state;		/* the decoder's */
	void *output;		/* the output's */
};

struct wt_source {
	const char *name; /* for the user: "an ovni trace" */
	bool (*recognises)(const char *path);
	/* Adds the channels, definitions and streams. close() is called even after a failure. */
	int (*open)(struct wavetap_input *input, const char *path, void **source);
	void (*close)(void *source);
};

/* What `dump` prints for a record. The decoder lends it until its next call. */
struct wt_description {
	const char *name;
	struct wt_details details;
};

/* The decoder of one format. Only name, open, close, decode and describe are required. */
struct wt_format {
	const char *name;
	bool only_warns; /* decode() never tells of damage, so `dump` need not run it */
	/* Once per input. The timeline is NULL if records will only be described. */
	int (*open)(struct wavetap_input *input, struct wt_timeline *timeline, void **decoder);
	void (*close)(void *decoder);

	/* Each channel, then its definitions, then its streams; all of them before any record. */
	int (*add_channel)(struct wt_channel *channel);
	int (*define)(struct wt_channel *channel, uint32_t type, const void *data, size_t size);
	int (*add_stream)(struct wt_stream *stream);
	/* After all of those, and before the first record. */
	int (*start)(void *decoder);

	/* Whether an output that needs no global order may get this stream's records unmerged. */
	bool (*is_independent)(const struct wt_stream *stream);

	int (*decode)(struct wt_stream *stream, const struct wt_record *records, size_t count);
	/*
	 * Optional, for streams that are not independent. An output that needs no
	 * global order offers records here before they are due. Decodes the leading
	 * ones that touch nothing but their own thread's lanes and state, and
	 * returns how many, or a negative errno. The next one waits for decode().
	 */
	ptrdiff_t (*decode_ahead)(struct wt_stream *stream, const struct wt_record *records,
				  size_t count);
	void (*describe)(struct wt_stream *stream, const struct wt_record *record,
			 struct wt_description *description);

	/* Records are missing from @time on: cut what is open, and expect ends without beginnings. */
	void (*gap)(struct wt_stream *stream, int64_t time, const struct wt_break *gap);
	void (*end_stream)(struct wt_stream *stream, int64_t time);
	/* After the last record of the input, which was at @time. */
	int (*finish)(void *decoder, int64_t time);
	/* Adds the format's own members to the object that `report` prints. */
	int (*report)(void *decoder, struct json_object *report);
};

/* For sources */

/* Says that times count from the Unix epoch. */
void wt_input_set_unix_time(struct wavetap_input *input);
/* Says that the folder holds nothing else, which saves looking for other formats in it. */
void wt_input_claim_folder(struct wavetap_input *input);
/* Counts records that are lost at no known place. */
void wt_input_add_lost(struct wavetap_input *input, uint64_t lost);
int wt_input_add_channel(struct wavetap_input *input, const struct wt_channel_desc *desc,
			 struct wt_channel **result);
/* Copies @data. Types are those of enum wavetap_definition_type. */
int wt_channel_define(struct wt_channel *channel, uint32_t type, const void *data, size_t size);
int wt_channel_add_stream(struct wt_channel *channel, struct wt_stream *stream);

/* For sources and decoders */

const char *wt_input_path(const struct wavetap_input *input);
/* The threads that all stages of a reading share. They stop before anything is closed. */
struct wt_workers *wt_input_workers(struct wavetap_input *input);
/* Whether the formats' report() will certainly not be called. */
bool wt_input_skips_report(const struct wavetap_input *input);

/* The latest WAVETAP_DEFINE_PROPERTY with this key, or NULL. */
const char *wt_channel_property(const struct wt_channel *channel, const char *key);
/* The channel's process, with its "rank" property, or its device. NULL: no memory. */
struct wt_group *wt_channel_group(struct wt_channel *channel);
/* The stream's thread or CPU, else a track named after its channel. NULL: no memory. */
struct wt_track *wt_stream_track(struct wt_stream *stream);

/* The input is damaged or cut short, which makes the exit status 3. */
void wt_input_damage(struct wavetap_input *input, const char *format, ...) WT_PRINTF(2, 3);
/* Something is wrong, but the input is whole. */
void wt_input_warn(struct wavetap_input *input, const char *format, ...) WT_PRINTF(2, 3);
/* Nothing is wrong, but the reader of a report should know. Repeats are dropped. */
void wt_input_note(struct wavetap_input *input, const char *format, ...) WT_PRINTF(2, 3);

/* The first two, led by the stream's origin and the place of @record, of the current batch. */
void wt_stream_damage(struct wt_stream *stream, const struct wt_record *record, const char *format,
		      ...) WT_PRINTF(3, 4);
void wt_stream_warn(struct wt_stream *stream, const struct wt_record *record, const char *format,
		    ...) WT_PRINTF(3, 4);

#endif
