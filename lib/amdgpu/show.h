/* SPDX-License-Identifier: MIT */
/* The layouts of `wavetap waves` that are wavetap's own. */
#ifndef WT_AMDGPU_SHOW_H
#define WT_AMDGPU_SHOW_H

#include <wavetap/waves.h>

#include "amdgpu/survey.h"
#include "util/writer.h"

int wt_show_summary(struct wt_writer *out, const struct wt_survey *survey,
		    const struct wavetap_waves_options *options);
/* Gives how many waves were chosen. */
size_t wt_show_fields(struct wt_writer *out, const struct wt_survey *survey,
		      const char *const *chosen);
int wt_show_json(struct wt_writer *out, const struct wt_surveys *surveys,
		 const char *const *chosen);

#endif
