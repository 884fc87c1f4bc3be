/* SPDX-License-Identifier: MIT */
/*
 * A tap is one reader's way to one channel: an open node (node.c), or a ring
 * that an embedded provider fills (embedded.c). Readers see no difference.
 */
#ifndef WT_CHANNEL_TAP_H
#define WT_CHANNEL_TAP_H

#include <wavetap/channel.h>

#include "ring/reader.h"

#define WT_NODE_FOLDER	"/dev/wavetap"
#define WT_CONTROL_NODE WT_NODE_FOLDER "/control"

/* A provider's causes travel as properties, because the module carries only errnos. */
#define WT_PROPERTY_ERROR   "error"   /* why the source failed; empty if it has not */
#define WT_PROPERTY_REFUSAL "refusal" /* the latest failed call's errno, a space, and its cause */
#define WT_CAUSE_SIZE	    768

/* Holds the 4 MiB that a device's driver may hand over at once, with the records' headers. */
#define WT_ORDERED_RING_SIZE (8u << 20)

struct wt_listing;
struct wt_tap;

/* The first four give a bare errno, and leave the words to their caller. */
struct wt_tap_ops {
	/* Sets the tap's rings. After a failure it can only be closed. */
	int (*start)(struct wt_tap *tap, const struct wavetap_reader_options *options);
	int (*stop)(struct wt_tap *tap, uint32_t timeout_ms);
	int (*flush)(struct wt_tap *tap, uint32_t timeout_ms, uint64_t *owed);
	/* Appends the definitions that follow those in @log. */
	int (*fetch)(struct wt_tap *tap, struct wt_buffer *log);
	/* Optional. Comes before each drain: what arrives after it makes the fd readable again. */
	void (*rearm)(struct wt_tap *tap);
	/* Gives the reference back, without waiting. */
	void (*close)(struct wt_tap *tap);
};

struct wt_tap {
	const struct wt_tap_ops *ops;
	int fd; /* to poll */
	uint32_t ring_count;
	struct wt_ring_reader *rings;
};

/* 0 or a bare errno. */
int wt_ioctl(int fd, unsigned long request, void *argument);

int wt_node_tap_open(const struct wt_listing *entry, struct wt_tap **tap);
int wt_embedded_tap_open(const struct wt_listing *entry, struct wt_tap **tap);

#endif
