/* SPDX-License-Identifier: MIT */
#ifndef WT_HOSTCALL_PACKETS_H
#define WT_HOSTCALL_PACKETS_H

#include "hostcall/observer.h"

extern const struct wt_source wt_packet_source;

/* Describes an input's printf channel, but for the viewer, its context and the counts. */
struct wt_observer_desc wt_describe_printf_channel(const struct wt_channel *channel);

#endif
