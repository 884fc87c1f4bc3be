// SPDX-License-Identifier: MIT
/* The module's channels, as sysfs shows them. None of this needs udev's daemon. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef HAVE_LIBUDEV
#include <libudev.h>
#endif

#include "channel/directory.h"
#include "channel/tap.h"
#include "util/error.h"

void wt_node_path(char path[WT_NODE_PATH_SIZE], const struct wavetap_channel_info *channel)
{
	snprintf(path, WT_NODE_PATH_SIZE, WT_NODE_FOLDER "/%s/%s", channel->device,
		 channel->desc.name);
}

#ifdef HAVE_LIBUDEV

static uint64_t number(struct udev_device *device, const char *attribute)
{
	return strtoull(udev_device_get_sysattr_value(device, attribute) ?: "", NULL, 0);
}

static bool copy(char *to, size_t size, const char *text)
{
	return text && (size_t)snprintf(to, size, "%s", text) < size;
}

static void read_counts(struct udev_device *device, struct wavetap_channel_status *status)
{
	const char *pids = udev_device_get_sysattr_value(device, "pids") ?: "";
	char *rest;

	status->readers = (uint32_t)number(device, "readers");
	status->records = number(device, "records");
	status->bytes = number(device, "bytes");
	status->lost = number(device, "lost");
	for (size_t i = 0; *pids && i < ARRAY_SIZE(status->pids); i++, pids = rest)
		status->pids[i] = (int32_t)strtol(pids, &rest, 10);
}

/* False if the channel went away meanwhile, or is not yet whole. */
static bool describe(struct udev_device *device, struct wt_listing *entry)
{
	struct wavetap_channel_info *channel = &entry->status.channel;
	struct wavetap_channel_desc *desc = &channel->desc;
	char path[WT_NODE_PATH_SIZE];
	struct stat folder;

	if (stat(udev_device_get_syspath(device), &folder) ||
	    !copy(channel->device, sizeof(channel->device),
		  udev_device_get_property_value(device, "WAVETAP_DEVICE")) ||
	    !copy(desc->name, sizeof(desc->name),
		  udev_device_get_property_value(device, "WAVETAP_CHANNEL")))
		return false;
	/* Device numbers are used again, but sysfs's inode numbers are not. */
	entry->instance = folder.st_ino;
	desc->flags = (uint32_t)number(device, "flags");
	desc->max_rate_hz = (uint32_t)number(device, "max_rate_hz");
	read_counts(device, &entry->status);
	wt_node_path(path, channel);
	entry->status.reachable = !faccessat(AT_FDCWD, path, R_OK | W_OK, AT_EACCESS);
	return copy(desc->kinds, sizeof(desc->kinds),
		    udev_device_get_sysattr_value(device, "kinds")) &&
	       copy(desc->format, sizeof(desc->format),
		    udev_device_get_sysattr_value(device, "format"));
}

static int add_channels(struct udev_enumerate *enumerate, struct wt_directory *directory)
{
	struct udev *udev = udev_enumerate_get_udev(enumerate);
	struct udev_list_entry *item;
	int err = udev_enumerate_add_match_subsystem(enumerate, WT_CLASS);

	if (err >= 0)
		err = udev_enumerate_scan_devices(enumerate);
	if (err < 0)
		return wt_fail(err, "cannot list /sys/class/" WT_CLASS ": %s", strerror(-err));
	err = 0;
	udev_list_entry_foreach(item, udev_enumerate_get_list_entry(enumerate)) {
		struct udev_device *device =
			udev_device_new_from_syspath(udev, udev_list_entry_get_name(item));
		struct wt_listing entry = { 0 };

		if (!err && device && describe(device, &entry))
			err = wt_array_add(directory, entry);
		udev_device_unref(device);
	}
	return err;
}

int wt_udev_scan(struct wt_directory *directory)
{
	struct udev_enumerate *enumerate;
	struct udev *udev;
	int err;

	/* No module, or no /sys at all, as in a chroot: libudev would call that an error. */
	if (access("/sys/class/" WT_CLASS, F_OK))
		return 0;
	/* A libudev object belongs to one thread, so there is no context to share. */
	udev = udev_new();
	enumerate = udev ? udev_enumerate_new(udev) : NULL;
	err = enumerate ? add_channels(enumerate, directory) : wt_no_memory();
	udev_enumerate_unref(enumerate);
	udev_unref(udev);
	return err;
}

static struct udev_monitor *open_monitor(struct udev *udev, const char *source, int epoll_fd)
{
	struct udev_monitor *monitor = udev_monitor_new_from_netlink(udev, source);
	struct epoll_event event = { .events = EPOLLIN };

	if (monitor &&
	    (udev_monitor_filter_add_match_subsystem_devtype(monitor, WT_CLASS, NULL) < 0 ||
	     udev_monitor_enable_receiving(monitor) < 0 ||
	     epoll_ctl(epoll_fd, EPOLL_CTL_ADD, udev_monitor_get_fd(monitor), &event)))
		return udev_monitor_unref(monitor);
	return monitor;
}

void wt_udev_watch_open(struct wt_udev_watch *watch, int epoll_fd)
{
	static const char *const sources[ARRAY_SIZE(watch->monitors)] = { "kernel", "udev" };

	*watch = (struct wt_udev_watch){ .udev = udev_new() };
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		struct udev_monitor *monitor =
			watch->udev ? open_monitor(watch->udev, sources[i], epoll_fd) : NULL;

		watch->monitors[i] = monitor;
		watch->fds[i] =
			(struct pollfd){ monitor ? udev_monitor_get_fd(monitor) : -1, POLLIN };
	}
}

void wt_udev_watch_close(struct wt_udev_watch *watch)
{
	for (size_t i = 0; i < ARRAY_SIZE(watch->monitors); i++)
		udev_monitor_unref(watch->monitors[i]);
	udev_unref(watch->udev);
}

bool wt_udev_watch_drain(struct wt_udev_watch *watch)
{
	bool has_changed = false;

	/* Every read comes here, and to ask libudev costs as much as a hundred records. */
	if (poll(watch->fds, ARRAY_SIZE(watch->fds), 0) <= 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(watch->monitors); i++) {
		struct udev_device *device;

		if (!watch->fds[i].revents)
			continue;
		while ((device = udev_monitor_receive_device(watch->monitors[i]))) {
			has_changed = true;
			udev_device_unref(device);
		}
		/* The socket overflowed, and ours may be among the events that were dropped. */
		has_changed |= errno == ENOBUFS;
	}
	return has_changed;
}

#else /* HAVE_LIBUDEV */

int wt_udev_scan(struct wt_directory *directory)
{
	return 0;
}

void wt_udev_watch_open(struct wt_udev_watch *watch, int epoll_fd)
{
}

void wt_udev_watch_close(struct wt_udev_watch *watch)
{
}

bool wt_udev_watch_drain(struct wt_udev_watch *watch)
{
	return false;
}

#endif /* HAVE_LIBUDEV */
