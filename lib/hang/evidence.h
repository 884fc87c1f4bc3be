/* SPDX-License-Identifier: MIT */
/* What the machine knows about a hang, written to the catcher's channel. */
#ifndef WT_HANG_EVIDENCE_H
#define WT_HANG_EVIDENCE_H

#include <glob.h>

#include "hang/records.h"
#include "trace/writer.h"
#include "util/array.h"

struct wt_evidence {
	struct wt_trace *writer;
	struct wt_out_channel *channel;
	struct wt_out_stream *stream;
	struct wt_buffer record;

	int log; /* /dev/kmsg, or a negative errno */
	size_t log_lines;
	glob_t old_dumps;
};

void wt_evidence_open(struct wt_evidence *evidence, struct wt_trace *writer);
void wt_evidence_close(struct wt_evidence *evidence);

/* The incident, with the name of its process filled in; versions; and the log that leads up to it. */
void wt_evidence_begin(struct wt_evidence *evidence, struct wt_incident *incident);
/* The log's new lines. Those that tell of a timeout or a reset are marked in @incident. */
void wt_evidence_follow_log(struct wt_evidence *evidence, struct wt_incident *incident);
/* The devcoredump, and the incident as it ended. */
void wt_evidence_end(struct wt_evidence *evidence, const struct wt_incident *incident);

void wt_evidence_add(struct wt_evidence *evidence, enum wt_hang_type type, const void *data,
		     size_t size);
void wt_evidence_printf(struct wt_evidence *evidence, enum wt_hang_type type, const char *format,
			...) WT_PRINTF(3, 4);

#endif
