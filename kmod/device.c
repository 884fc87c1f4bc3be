// SPDX-License-Identifier: GPL-2.0-only
/* Registering devices, and the life of their nodes. */
#include <linux/ctype.h>
#include <linux/debugfs.h>
#include <linux/idr.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "core.h"

#define CHANNEL_FLAGS \
	(WAVETAP_CHANNEL_PER_CPU | WAVETAP_CHANNEL_SAMPLED | WAVETAP_CHANNEL_ON_REQUEST)
#define RATE_MAX_HZ 1000000000

struct wavetap_device {
	struct list_head link;
	char name[WAVETAP_NAME_SIZE];
	bool is_user;
	/* Its own, as stalled operations would use up the workers of a shared one. */
	struct workqueue_struct *workqueue;
	unsigned int node_count;
	struct wavetap_node *nodes[WAVETAP_CHANNELS_MAX];
};

static DEFINE_MUTEX(devices_lock);
static LIST_HEAD(devices);
static DEFINE_IDA(minors);

static bool is_word(const char *text, size_t size, const char *punctuation)
{
	size_t length = strnlen(text, size);

	for (size_t i = 0; i < length; i++)
		if (!(isascii(text[i]) && isalnum(text[i])) && !strchr(punctuation, text[i]))
			return false;
	return length < size;
}

/* Names become parts of paths and of uevents. */
static bool is_name(const char *name)
{
	return name[0] && name[0] != '.' && is_word(name, WAVETAP_NAME_SIZE, "_-.");
}

static bool is_valid(const struct wavetap_channel_desc *desc)
{
	if (desc->flags & WAVETAP_CHANNEL_SAMPLED &&
	    (!desc->max_rate_hz || desc->max_rate_hz > RATE_MAX_HZ))
		return false;
	return is_name(desc->name) && is_name(desc->format) &&
	       is_word(desc->kinds, sizeof(desc->kinds), "_-.,") && !(desc->flags & ~CHANNEL_FLAGS);
}

static bool are_valid(const struct wavetap_channel *channels, unsigned int count)
{
	if (!count || count > WAVETAP_CHANNELS_MAX)
		return false;
	for (unsigned int i = 0; i < count; i++) {
		if (!is_valid(&channels[i].desc))
			return false;
		for (unsigned int j = 0; j < i; j++)
			if (!strcmp(channels[i].desc.name, channels[j].desc.name))
				return false;
	}
	return true;
}

static void release_node(struct device *dev)
{
	struct wavetap_node *node = container_of(dev, struct wavetap_node, dev);

	if (dev->devt)
		ida_free(&minors, MINOR(dev->devt));
	kvfree(node->definitions);
	kfree(node->lanes);
	kfree(node);
}

static void init_node(struct wavetap_node *node, const struct wavetap_device *device,
		      struct wavetap_channel *channel)
{
	const struct wavetap_channel_desc *desc = &channel->desc;

	device_initialize(&node->dev);
	node->dev.class = &wt_class;
	node->dev.release = release_node;
	cdev_init(&node->cdev, &wt_channel_fops);
	node->cdev.owner = THIS_MODULE;
	mutex_init(&node->lock);
	INIT_LIST_HEAD(&node->readers);
	INIT_LIST_HEAD(&node->requests);
	INIT_WORK(&node->work, wt_serve_requests);
	init_waitqueue_head(&node->gone);
	node->workqueue = device->workqueue;

	/* Readers get these whole, so nothing may follow a string's end. */
	strscpy_pad(node->desc.name, desc->name, sizeof(desc->name));
	strscpy_pad(node->desc.format, desc->format, sizeof(desc->format));
	strscpy_pad(node->desc.kinds, desc->kinds, sizeof(desc->kinds));
	node->desc.flags = desc->flags;
	node->desc.max_rate_hz = desc->flags & WAVETAP_CHANNEL_SAMPLED ? desc->max_rate_hz : 0;
	strscpy(node->device_name, device->name, sizeof(node->device_name));
	node->is_user = device->is_user;
	node->lane_count = desc->flags & WAVETAP_CHANNEL_PER_CPU ? nr_cpu_ids : 1;
	node->channel = channel;
}

static int publish_node(struct wavetap_node *node)
{
	struct wavetap_channel *channel = node->channel;
	int minor, err;

	node->lanes = kcalloc(node->lane_count, sizeof(*node->lanes), GFP_KERNEL);
	if (!node->lanes)
		return -ENOMEM;
	channel->node = node;
	channel->lanes = node->lanes;
	channel->lane_mask = node->desc.flags & WAVETAP_CHANNEL_PER_CPU ? UINT_MAX : 0;

	for (unsigned int i = 0; i < channel->declaration_count; i++) {
		err = wavetap_define(channel, WAVETAP_DEFINE_RECORD, &channel->declarations[i],
				     sizeof(channel->declarations[i]));
		if (err)
			return err;
	}
	minor = ida_alloc_max(&minors, WT_MINORS - 1, GFP_KERNEL);
	if (minor < 0)
		return minor;
	node->dev.devt = MKDEV(MAJOR(wt_first_dev), minor);
	err = dev_set_name(&node->dev, "%s:%s", node->device_name, node->desc.name);
	return err ?: cdev_device_add(&node->cdev, &node->dev);
}

static int add_node(struct wavetap_device *device, struct wavetap_channel *channel)
{
	struct wavetap_node *node = kzalloc(sizeof(*node), GFP_KERNEL);
	int err;

	if (!node)
		return -ENOMEM;
	init_node(node, device, channel);
	err = publish_node(node);
	if (err) {
		/* The char device may have been opened before the rest failed. */
		wt_retire(node);
		put_device(&node->dev);
		return err;
	}
	wt_debugfs_add(node);
	device->nodes[device->node_count++] = node;
	return 0;
}

static int claim_name(struct wavetap_device *device)
{
	struct wavetap_device *other;
	int err = 0;

	mutex_lock(&devices_lock);
	list_for_each_entry(other, &devices, link)
		if (!strcmp(other->name, device->name))
			err = -EEXIST;
	if (!err)
		list_add(&device->link, &devices);
	mutex_unlock(&devices_lock);
	return err;
}

struct wavetap_device *wt_register(const char *name, struct wavetap_channel *channels,
				   unsigned int count, bool is_user)
{
	struct wavetap_device *device;
	int err;

	if (!is_name(name) || !strcmp(name, "control") || !are_valid(channels, count))
		return ERR_PTR(-EINVAL);
	device = kzalloc(sizeof(*device), GFP_KERNEL);
	if (!device)
		return ERR_PTR(-ENOMEM);
	INIT_LIST_HEAD(&device->link);
	strscpy(device->name, name, sizeof(device->name));
	device->is_user = is_user;

	device->workqueue = alloc_workqueue("wavetap", WQ_UNBOUND, 0);
	err = device->workqueue ? claim_name(device) : -ENOMEM;
	for (unsigned int i = 0; !err && i < count; i++)
		err = add_node(device, &channels[i]);
	if (err) {
		wavetap_unregister(device);
		return ERR_PTR(err);
	}
	/* Only now: undoing the above would wait for operations, which may wait for our caller. */
	for (unsigned int i = 0; i < count; i++)
		wt_put_in_service(device->nodes[i]);
	return device;
}

struct wavetap_device *wavetap_register(const char *name, struct wavetap_channel *channels,
					unsigned int count)
{
	return wt_register(name, channels, count, false);
}
EXPORT_SYMBOL_GPL(wavetap_register);

void wavetap_unregister(struct wavetap_device *device)
{
	if (!device)
		return;
	/* All stop before any is freed, as one interrupt may write to several channels. */
	for (unsigned int i = 0; i < device->node_count; i++) {
		struct wavetap_node *node = device->nodes[i];

		cdev_device_del(&node->cdev, &node->dev);
		debugfs_remove(node->debugfs);
		wt_retire(node);
	}
	for (unsigned int i = 0; i < device->node_count; i++)
		put_device(&device->nodes[i]->dev);
	if (device->workqueue)
		destroy_workqueue(device->workqueue);

	mutex_lock(&devices_lock);
	list_del(&device->link);
	mutex_unlock(&devices_lock);
	kfree(device);
}
EXPORT_SYMBOL_GPL(wavetap_unregister);
