/* SPDX-License-Identifier: MIT */
/* The texts of umr, AMD's register debugger: its test log, and what it prints. */
#ifndef WT_AMDGPU_UMR_H
#define WT_AMDGPU_UMR_H

#include "amdgpu/survey.h"
#include "util/writer.h"
#include "input/input.h"

/* A block of a DISCOVERY entry. Numbers are big-endian. */
struct wt_umr_block {
	char name[128];
	uint16_t die, instance, major, minor, revision, logical_instance;
	uint64_t bases[32];
} __attribute__((packed));

/* umr has no word for these two, so they travel in comments: "; xcc 1", "; sample 2". */
#define WT_UMR_XCC    "xcc"
#define WT_UMR_SAMPLE "sample"

/* The samples found in a text. */
struct wt_umr_log {
	struct wavetap_wave_chip chip;
	struct wt_buffer entries; /* of every sample */
	WT_ARRAY(size_t) starts;  /* of each sample but the first, in those */
	bool has_scan;		  /* there is a sample, even if it is empty */
};

/* @text ends with a NUL after its @size bytes, and is changed. Damage is told to @input. */
int wt_umr_parse(struct wavetap_input *input, const char *path, char *text, size_t size,
		 struct wt_umr_log *log);

extern const struct wt_source wt_umr_source;

/* The chosen waves of the sample that is shown, as umr prints them. */
void wt_umr_print(struct wt_writer *out, const struct wt_survey *survey, const char *const *chosen);
/* The chosen waves of the last sample, as a part of a test log. */
int wt_umr_log(struct wt_writer *out, const struct wt_survey *survey, const char *const *chosen);

#endif
