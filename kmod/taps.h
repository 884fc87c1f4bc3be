/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of wavetap_host.ko share. */
#ifndef WAVETAP_TAPS_H
#define WAVETAP_TAPS_H

#include <wavetap/driver.h>
#include <wavetap/host.h>

/* A probe gets its own entry as its first argument. */
struct wt_probe {
	const char *tracepoint;
	void *function;
	u32 type; /* of the record that it writes */
};

/* A channel that is fed by tracepoints. */
struct wt_tap {
	struct wavetap_channel_desc desc;
	const struct wavetap_declaration *declarations;
	struct wt_probe *probes; /* one for each declaration */
	unsigned int count;
};

enum { WT_TAP_FENCE, WT_TAP_SCHED, WT_TAP_COUNT };

extern struct wavetap_channel wt_host_channels[WT_TAP_COUNT];
extern const struct wt_tap wt_fence_tap, wt_sched_tap;

void wt_fence_tap_init(void);

#endif
