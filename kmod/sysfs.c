// SPDX-License-Identifier: GPL-2.0-only
/* The class: node names, uevents and attributes. */
#include <linux/pid.h>
#include <linux/pid_namespace.h>

#include "core.h"
#include "features.h"

#ifdef HAVE_CONST_DEVICE_CALLBACKS
#define CALLBACK_CONST const
#else
#define CALLBACK_CONST
#endif

#define to_node(pointer) container_of(pointer, struct wavetap_node, dev)

static const char *provider_of(const struct wavetap_node *node)
{
	return node->is_user ? "user" : "kernel";
}

static struct wavetap_lane total_of(const struct wavetap_node *node)
{
	struct wavetap_lane total = { .records = atomic64_read(&node->refused) };

	for (unsigned int i = 0; i < node->lane_count; i++) {
		total.records += READ_ONCE(node->lanes[i].records);
		total.bytes += READ_ONCE(node->lanes[i].bytes);
	}
	return total;
}

static unsigned int holders_of(struct wavetap_node *node)
{
	struct wt_reader *reader;
	unsigned int count = 0;

	mutex_lock(&node->lock);
	list_for_each_entry(reader, &node->readers, link)
		count += reader->is_holding;
	mutex_unlock(&node->lock);
	return count;
}

static u64 lost_by(struct wavetap_node *node)
{
	struct wt_reader *reader;
	u64 lost;

	mutex_lock(&node->lock);
	lost = node->past_lost;
	list_for_each_entry(reader, &node->readers, link)
		lost += wt_reader_lost(reader);
	mutex_unlock(&node->lock);
	return lost;
}

#define NODE_ATTR(name, format, value)                                                           \
	static ssize_t name##_show(struct device *dev, struct device_attribute *attr, char *buf) \
	{                                                                                        \
		struct wavetap_node *node = to_node(dev);                                        \
                                                                                                 \
		return sysfs_emit(buf, format "\n", value);                                      \
	}                                                                                        \
	static DEVICE_ATTR_RO(name)

NODE_ATTR(format, "%s", node->desc.format);
NODE_ATTR(kinds, "%s", node->desc.kinds);
NODE_ATTR(flags, "0x%x", node->desc.flags);
NODE_ATTR(max_rate_hz, "%u", node->desc.max_rate_hz);
NODE_ATTR(rate_hz, "%u", READ_ONCE(node->rate_hz));
NODE_ATTR(provider, "%s", provider_of(node));
NODE_ATTR(state, "%s", READ_ONCE(node->is_running) ? "running" : "stopped");
NODE_ATTR(readers, "%u", holders_of(node));
NODE_ATTR(records, "%llu", total_of(node).records);
NODE_ATTR(bytes, "%llu", total_of(node).bytes);
NODE_ATTR(lost, "%llu", lost_by(node));

static ssize_t pids_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct wavetap_node *node = to_node(dev);
	struct wt_reader *reader;
	int length = 0;

	mutex_lock(&node->lock);
	list_for_each_entry(reader, &node->readers, link)
		if (reader->is_holding && pid_vnr(reader->pid))
			length += sysfs_emit_at(buf, length, "%s%d", length ? " " : "",
						pid_vnr(reader->pid));
	mutex_unlock(&node->lock);
	return length + sysfs_emit_at(buf, length, "\n");
}
static DEVICE_ATTR_RO(pids);

static struct attribute *node_attrs[] = {
	&dev_attr_format.attr,
	&dev_attr_kinds.attr,
	&dev_attr_flags.attr,
	&dev_attr_max_rate_hz.attr,
	&dev_attr_rate_hz.attr,
	&dev_attr_provider.attr,
	&dev_attr_state.attr,
	&dev_attr_readers.attr,
	&dev_attr_pids.attr,
	&dev_attr_records.attr,
	&dev_attr_bytes.attr,
	&dev_attr_lost.attr,
	NULL,
};
ATTRIBUTE_GROUPS(node);

static int node_uevent(CALLBACK_CONST struct device *dev, struct kobj_uevent_env *env)
{
	const struct wavetap_node *node = to_node(dev);

	if (add_uevent_var(env, "WAVETAP_DEVICE=%s", node->device_name) ||
	    add_uevent_var(env, "WAVETAP_CHANNEL=%s", node->desc.name))
		return -ENOMEM;
	return add_uevent_var(env, "WAVETAP_PROVIDER=%s", provider_of(node));
}

/* No mode is given, which leaves the node to root. */
static char *node_devnode(CALLBACK_CONST struct device *dev, umode_t *mode)
{
	const struct wavetap_node *node = to_node(dev);

	return kasprintf(GFP_KERNEL, "wavetap/%s/%s", node->device_name, node->desc.name);
}

struct class wt_class = {
	.name = "wavetap",
	.dev_groups = node_groups,
	.dev_uevent = node_uevent,
	.devnode = node_devnode,
};
