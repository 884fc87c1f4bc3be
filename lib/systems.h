/* SPDX-License-Identifier: MIT */
/* The one table through which the stages reach the outside systems. */
#ifndef WT_SYSTEMS_H
#define WT_SYSTEMS_H

#include <stddef.h>

struct wt_format;
struct wt_probe;
struct wt_source;

/* Any member may be NULL. Lists end with NULL. */
struct wt_system {
	const struct wt_source *const *sources;
	const struct wt_format *const *formats;
	const char *shim;	/* a library in <libdir>/wavetap that `record` preloads */
	const char *shim_kinds; /* when one of these is recorded; joined by ',' */

	/*
	 * Finds the system's devices, for wt_probe_add() of channel/devices.h. It
	 * runs once, when one of @kinds is first wanted, and touches no hardware:
	 * that is for a channel's start. Finding nothing is no failure.
	 */
	int (*probe)(struct wt_probe *probe);
	const char *kinds;    /* of those devices; joined by ',' */
	const char *hint;     /* what would provide them, for a user who has none */
	const char *settings; /* the keys for wt_probe_setting(); joined by ',' */
};

/* Sources are asked in this order whether they recognise an input. */
extern const struct wt_system *const wt_systems[];

#define wt_for_each_system(system) \
	for (const struct wt_system *const *at_ = wt_systems, *system; ((system) = *at_); at_++)

#endif
