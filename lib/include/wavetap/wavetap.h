/* SPDX-License-Identifier: MIT */
/*
 * libwavetap: read channels, provide them, record them, and read traces.
 *
 * Functions return 0 or a negative errno unless they say otherwise, and
 * wavetap_error() then has the cause. An options struct starts with its own
 * size; zero picks the default of every other member, and NULL of all.
 */
#ifndef WAVETAP_WAVETAP_H
#define WAVETAP_WAVETAP_H

#include <wavetap/ascend.h>
#include <wavetap/base.h>
#include <wavetap/channel.h>
#include <wavetap/hang.h>
#include <wavetap/hostcall.h>
#include <wavetap/input.h>
#include <wavetap/monitor.h>
#include <wavetap/provider.h>
#include <wavetap/recorder.h>
#include <wavetap/waves.h>

#endif
