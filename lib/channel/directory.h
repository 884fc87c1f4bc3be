/* SPDX-License-Identifier: MIT */
/* Which channels there are, and hearing that this has changed. */
#ifndef WT_CHANNEL_DIRECTORY_H
#define WT_CHANNEL_DIRECTORY_H

#include <poll.h>

#include <wavetap/channel.h>

#include "util/array.h"

#define WT_CLASS "wavetap"

struct wt_listing {
	struct wavetap_channel_status status;
	uint64_t instance;	   /* differs from that of an earlier channel of the same name */
	struct wavetap_feed *feed; /* embedded only; the entry holds its provider */
};

struct wt_directory {
	struct wt_listing *items;
	size_t count, capacity;
};

/* Fills an empty directory, in order of device and name. Free it even after a failure. */
int wt_directory_scan(struct wt_directory *directory);
void wt_directory_free(struct wt_directory *directory);

/* Fails with -ENOENT, and says what would provide @kind on @device. Either may be NULL. */
int wt_directory_miss(const struct wt_directory *directory, const char *device, const char *kind);

/* udev.c */

#define WT_NODE_PATH_SIZE (2 * WAVETAP_NAME_SIZE + 16)

void wt_node_path(char path[WT_NODE_PATH_SIZE], const struct wavetap_channel_info *channel);

/* Adds the module's channels. */
int wt_udev_scan(struct wt_directory *directory);

/* The kernel tells of a node at once, and udev, if it runs, once the node has its rights. */
struct wt_udev_watch {
	struct udev *udev;
	struct udev_monitor *monitors[2];
	struct pollfd fds[2];
};

/* Adds its descriptors to @epoll_fd. Where uevents are not to be had, it stays silent. */
void wt_udev_watch_open(struct wt_udev_watch *watch, int epoll_fd);
void wt_udev_watch_close(struct wt_udev_watch *watch);
/* Takes the events that have come, and says whether channels may have changed. */
bool wt_udev_watch_drain(struct wt_udev_watch *watch);

#endif
