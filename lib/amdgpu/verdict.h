/* SPDX-License-Identifier: MIT */
/* Waves in groups, by VMID and PC, and what each group is doing. */
#ifndef WT_AMDGPU_VERDICT_H
#define WT_AMDGPU_VERDICT_H

#include "amdgpu/survey.h"

struct json_object;

/* What tells most about a hang comes first. */
enum wt_verdict {
	WT_TRAPPED,
	WT_HALTED,
	WT_WAITING_ON_MEMORY,
	WT_NOT_MOVING,
	WT_AT_BARRIER, /* these wait for the others */
	WT_MOVING,
	WT_UNKNOWN,
	WT_TORN,
};

extern const char *const wt_verdict_names[];

struct wt_wave_group {
	const struct wt_wave *first;
	uint32_t count;
	enum wt_verdict verdict;
	char *evidence;
};

struct wt_judgement {
	WT_ARRAY(struct wt_wave_group) groups; /* by verdict, and then by size */
	char *summary;
};

/* It points into @survey, and needs freeing even after a failure. */
int wt_judge(const struct wt_survey *survey, struct wt_judgement *judgement);
void wt_judgement_free(struct wt_judgement *judgement);

/* Appends the summary to the member "verdict" of @object. */
int wt_add_verdict(const struct wt_survey *survey, const char *summary, bool names_device,
		   struct json_object *object);
/* Appends an object for each group to @list. */
int wt_groups_to_json(const struct wt_survey *survey, const struct wt_judgement *judgement,
		      struct json_object *list);

#endif
