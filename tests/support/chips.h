/* SPDX-License-Identifier: MIT */
/* A made-up system with the devices chip0 and chip1, for tests that replace the library's table. */
#ifndef TESTS_CHIPS_H
#define TESTS_CHIPS_H

#include "systems.h"

extern const struct wt_system chips_system;

extern struct chips {
	int count;	 /* to offer; a negative errno fails the probe */
	char volume[16]; /* the setting "chips.volume" that the probe saw */
	_Atomic int probes, starts, releases;
} chips;

#endif
