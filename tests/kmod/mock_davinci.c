// SPDX-License-Identifier: GPL-2.0-only
/* The node by which udev learns of an Ascend NPU. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>

static const struct file_operations operations = { .owner = THIS_MODULE };

static struct miscdevice davinci = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "davinci0",
	.fops = &operations,
};
module_misc_device(davinci);

MODULE_DESCRIPTION("A mock of an Ascend NPU's node");
MODULE_LICENSE("GPL");
