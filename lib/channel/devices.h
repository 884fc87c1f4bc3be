/* SPDX-License-Identifier: MIT */
/* The devices that the systems provide: embedded when a reader looks for them, or served. */
#ifndef WT_CHANNEL_DEVICES_H
#define WT_CHANNEL_DEVICES_H

#include <wavetap/provider.h>

struct wt_probe;

/*
 * For a system's probe(): offers a device, and leaves options->served to the
 * library. The device lasts until the last shutdown. Its release() is always
 * called: at once if the device is not wanted, or if this fails.
 */
int wt_probe_add(struct wt_probe *probe, const struct wavetap_provider_options *options);

/* The value of one of the system's settings, "" if it has none, or NULL. It is lent to probe(). */
const char *wt_probe_setting(const struct wt_probe *probe, const char *key);

/* Probes the systems that have @kind, or all for NULL, unless that was done. */
void wt_systems_embed(const char *kind);
void wt_systems_forget(void);

/* Why the system that has @kind offers no device. False: none has it, or it does not say. */
bool wt_systems_hint(const char *kind, char *text, size_t size);

#endif
