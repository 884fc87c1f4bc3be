/* SPDX-License-Identifier: MIT */
/* Showing the waves of AMD GPUs, live or from a file. */
#ifndef WAVETAP_WAVES_H
#define WAVETAP_WAVES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <wavetap/input.h>
#include <wavetap/wave_status.h>

#ifdef __cplusplus
extern "C" {
#endif

enum wavetap_waves_layout {
	WAVETAP_WAVES_SUMMARY, /* groups by VMID and PC, each with a verdict */
	WAVETAP_WAVES_FIELDS,  /* every field of each chosen wave */
	WAVETAP_WAVES_JSON,    /* both of those */
	WAVETAP_WAVES_UMR,     /* as umr prints waves, and Mesa parses them */
	WAVETAP_WAVES_UMR_LOG, /* every sample of one GPU, as umr's test log */
};

struct wavetap_waves_options {
	size_t size;
	uint32_t layout;    /* enum wavetap_waves_layout */
	const char *device; /* only this one */
	const char *gfx;    /* the generation, such as "9.4.2" or "gfx1030", if it cannot be told */
	/* The waves to list, up to a NULL: labels or their beginnings, "vmid=6" or "pc=0x9dc". */
	const char *const *chosen;
	bool all_groups; /* in a summary; else only the first few */
	/* Live: how many to take, by default 5. From an input: read only the first so many. */
	uint32_t samples;

	/* Live only. */
	uint32_t rate_hz; /* by default 20 */
	/* Any of these takes root, and scans the GPU from this process even if it is served. */
	bool sgprs, vgprs;
	bool halt;	/* halt the waves during each scan */
	bool registers; /* through amdgpu_regs2, skipping idle units */
	bool no_kernel; /* the same through the PCI BAR, for a driver that is wedged */
};

/*
 * Writes to @fd the waves of each GPU in @input, or of this machine if that is
 * NULL. They are those of the last sample that has any, judged by the samples
 * before it. Fails with -EINVAL for a wrong option, and with -EDOM if the
 * generation cannot be told or is not options->gfx. If only some of the GPUs
 * can be read, those are written before the failure is returned.
 */
int wavetap_waves(struct wavetap_input *input, const struct wavetap_waves_options *options, int fd);

#ifdef __cplusplus
}
#endif

#endif
