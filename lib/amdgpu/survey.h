/* SPDX-License-Identifier: MIT */
/* One GPU's samples, taken together: its latest waves, and how each has moved. */
#ifndef WT_AMDGPU_SURVEY_H
#define WT_AMDGPU_SURVEY_H

#include "amdgpu/wave.h"
#include "util/map.h"

struct wt_survey {
	char *host;
	char *device;	     /* safe to print */
	const char *subject; /* for messages; the device, unless the caller sets it */
	const char *wanted;  /* the user's generation, if the caller sets it */
	/* Set by a caller that uses only slots, PCs and VMIDs, on which all candidates agree. */
	bool needs_no_fields;

	uint32_t candidates; /* generations */
	bool is_gfx_certain;
	struct wt_gfx gfx; /* `is` is NULL until a sample needs it */

	uint32_t samples;
	struct wavetap_wave_sample last;
	uint32_t last_count; /* of waves */
	int64_t first_time, last_time;
	uint64_t junk, unpowered_samples;

	/* The latest sample that had a wave. */
	WT_ARRAY(struct wt_wave) waves;
	struct wavetap_wave_sample shown;
	uint32_t shown_number; /* from 1 */
	int64_t shown_time;

	struct wt_buffer gprs; /* what those waves' point into */
	struct wt_map histories;
};

/* A survey for each time that a GPU's channel was started. All zeros is none. */
struct wt_surveys {
	struct wt_survey **items;
	size_t count, capacity;
};

/* NULL: no memory. @host may be NULL. */
struct wt_survey *wt_surveys_add(struct wt_surveys *surveys, const char *host, const char *device);
/* Frees those that have no sample, or whose GPU has a later one. */
void wt_surveys_keep_latest(struct wt_surveys *surveys);
void wt_surveys_free(struct wt_surveys *surveys);

/* Fails with -EBADMSG for a message that is no sample, and changes nothing; or with -EDOM. */
int wt_survey_add(struct wt_survey *survey, int64_t time, const void *data, size_t size);

/* How long every wave of some VMID has kept to a few instructions, as of the last sample. */
int64_t wt_survey_confined_ns(const struct wt_survey *survey);

#endif
