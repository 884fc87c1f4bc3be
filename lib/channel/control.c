// SPDX-License-Identifier: MIT
/*
 * Serving a provider through the module, which keeps the counts and the rings.
 *
 * There are as many threads as channels, and whichever is free takes the next
 * request. The module has one open for each channel at most, so a call that is
 * stuck never holds up another channel.
 */
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "channel/provider.h"
#include "channel/tap.h"
#include "util/error.h"

struct wt_control {
	int fd;
	int quit_fd;
};

static void answer(struct wavetap_provider *provider, const struct wavetap_request *request)
{
	struct wavetap_feed *feed = wavetap_provider_feed(provider, request->channel);
	struct wavetap_reply reply = { .id = request->id, .result = -EINVAL };
	uint64_t owed = 0;

	if (feed)
		reply.result = wt_feed_call(feed, request, &owed);
	reply.owed = owed;
	wt_ioctl(provider->control->fd, WAVETAP_IOC_REPLY, &reply);
}

static void *work(void *argument)
{
	struct wavetap_feed *feed = argument;
	const struct wt_control *control = feed->provider->control;
	struct pollfd fds[] = { { control->quit_fd, POLLIN }, { control->fd, POLLIN } };
	struct wavetap_request request;

	while (poll(fds, ARRAY_SIZE(fds), -1) < 0 || !fds[0].revents)
		if (read(control->fd, &request, sizeof(request)) == sizeof(request))
			answer(feed->provider, &request);
	wt_feed_retire(feed);
	return NULL;
}

static int explain_open(void)
{
	if (errno == ENOENT || errno == ENODEV || errno == ENXIO)
		return wt_fail(-ENXIO,
			       "serving needs the wavetap module: 'sudo wavetap setup' loads it");
	if (errno == EACCES || errno == EPERM)
		return wt_fail(-EACCES,
			       "no permission to open " WT_CONTROL_NODE ": serving takes root");
	return wt_fail_errno("cannot open " WT_CONTROL_NODE);
}

static int register_device(const struct wavetap_provider *provider)
{
	struct wavetap_channel_desc channels[WAVETAP_CHANNELS_MAX];
	struct wavetap_register request = {
		.channel_count = provider->feed_count,
		.channels = (uintptr_t)channels,
	};
	int err;

	memcpy(request.device, provider->device, sizeof(request.device));
	for (uint32_t i = 0; i < provider->feed_count; i++)
		channels[i] = provider->feeds[i].desc;
	err = wt_ioctl(provider->control->fd, WAVETAP_IOC_REGISTER, &request);
	if (err == -EEXIST)
		return wt_fail(err, "a device %s is being served already", provider->device);
	return err ? wt_fail(err, "cannot register %s: %s", provider->device, strerror(-err)) : 0;
}

static int open_control(struct wavetap_provider *provider)
{
	struct wt_control *control = malloc(sizeof(*control));
	int err;

	if (!control)
		return wt_no_memory();
	provider->control = control;
	control->quit_fd = -1;
	control->fd = open(WT_CONTROL_NODE, O_RDWR | O_CLOEXEC | O_NONBLOCK);
	if (control->fd < 0)
		return explain_open();
	control->quit_fd = eventfd(0, EFD_CLOEXEC);
	if (control->quit_fd < 0)
		return wt_fail_errno("cannot make an eventfd");
	err = register_device(provider);
	for (uint32_t i = 0; !err && i < provider->feed_count; i++)
		err = wt_feed_need_thread(&provider->feeds[i], work);
	return err;
}

static void quit(struct wavetap_provider *provider)
{
	if (provider->control && provider->control->quit_fd >= 0)
		eventfd_write(provider->control->quit_fd, 1);
}

static void close_control(struct wavetap_provider *provider)
{
	if (provider->control && provider->control->quit_fd >= 0)
		close(provider->control->quit_fd);
	if (provider->control && provider->control->fd >= 0)
		close(provider->control->fd);
}

static void free_control(struct wavetap_provider *provider)
{
	free(provider->control);
}

static int tell_module(struct wavetap_feed *feed, unsigned long request, void *argument)
{
	int err = wt_ioctl(feed->provider->control->fd, request, argument);

	return err ? wt_fail(err, "cannot publish on %s/%s: %s", feed->provider->device,
			     feed->desc.name, strerror(-err)) :
		     0;
}

static struct wavetap_publish run_of(const struct wavetap_feed *feed, const struct wt_buffer *bytes)
{
	return (struct wavetap_publish){
		.channel = feed->index,
		.data = (uintptr_t)bytes->items,
		.size = bytes->count,
	};
}

static int define(struct wavetap_feed *feed, const struct wt_buffer *definitions)
{
	struct wavetap_publish run = run_of(feed, definitions);

	return tell_module(feed, WAVETAP_IOC_DEFINE, &run);
}

static int publish(struct wavetap_feed *feed, const struct wt_buffer *records, uint64_t lost)
{
	struct wavetap_publish run = run_of(feed, records);

	run.lost = lost;
	return tell_module(feed, WAVETAP_IOC_PUBLISH, &run);
}

static int end(struct wavetap_feed *feed)
{
	struct wavetap_publish run = { .channel = feed->index, .flags = WAVETAP_PUBLISH_END };

	return tell_module(feed, WAVETAP_IOC_PUBLISH, &run);
}

static int room(struct wavetap_feed *feed, uint64_t *bytes)
{
	struct wavetap_room request = { .channel = feed->index };
	int err = tell_module(feed, WAVETAP_IOC_ROOM, &request);

	*bytes = request.bytes;
	return err;
}

const struct wt_transport wt_control_transport = {
	.open = open_control,
	.quit = quit,
	.close = close_control,
	.free = free_control,
	.define = define,
	.publish = publish,
	.room = room,
	.end = end,
};
