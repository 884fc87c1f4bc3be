/* SPDX-License-Identifier: MIT */
/* Watching every device within reach, live. */
#ifndef WAVETAP_MONITOR_H
#define WAVETAP_MONITOR_H

#ifdef __cplusplus
extern "C" {
#endif

/* One thread at a time may use a monitor. */
struct wavetap_monitor;

/*
 * Reads the default channels, and those of the kind "waves", of @device or, if
 * that is NULL, of all devices as they come and go. Needs wavetap_init().
 */
int wavetap_monitor_open(const char *device, struct wavetap_monitor **result);
void wavetap_monitor_close(struct wavetap_monitor *monitor);

/* Becomes readable when wavetap_monitor_read() has work. */
int wavetap_monitor_fd(const struct wavetap_monitor *monitor);
int wavetap_monitor_read(struct wavetap_monitor *monitor);

/*
 * What happened since the last call, as a JSON object that the caller frees:
 * "period_ns", "notes", "channels", "busiest" and "in_flight", and while waves are
 * read "verdict", "occupancy" and "hottest_pcs". It flushes the channels first.
 */
int wavetap_monitor_report(struct wavetap_monitor *monitor, char **json);

#ifdef __cplusplus
}
#endif

#endif
