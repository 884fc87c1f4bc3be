/* SPDX-License-Identifier: MIT */
/* What an incident comes to, in a word and in a sentence. */
#ifndef WT_HANG_OUTCOME_H
#define WT_HANG_OUTCOME_H

#include "hang/records.h"
#include "util/util.h"

enum wt_outcome {
	WT_OUTCOME_HANG,
	WT_OUTCOME_SLOW,
	WT_OUTCOME_STALLED, /* and its end was not seen */
	WT_OUTCOME_ABANDONED,
	WT_OUTCOME_REQUESTED,
};

extern const char *const wt_outcome_names[];

#define WT_SENTENCE_SIZE 512

enum wt_outcome wt_outcome_of(const struct wt_incident *incident);
/* The strings of @incident are terminated. */
const char *wt_incident_sentence(const struct wt_incident *incident, char text[WT_SENTENCE_SIZE]);

#endif
