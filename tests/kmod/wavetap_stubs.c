// SPDX-License-Identifier: GPL-2.0-only
/* A driver as it is built without wavetap. It must load, and depend on nothing. */
#undef CONFIG_WAVETAP_MODULE

#include <linux/module.h>

#include <wavetap/driver.h>

static int __init stubs_init(void)
{
	static struct wavetap_channel channel = { .desc = { "none", "raw" } };
	struct wavetap_device *device = wavetap_register("stubs", &channel, 1);
	int err = PTR_ERR_OR_ZERO(device);

	err = err ?: wavetap_define(&channel, WAVETAP_DEFINE_PROPERTY, "a=b", 3);
	wavetap_write(&channel, 1, &err, sizeof(err));
	wavetap_lose(&channel, 1);
	wavetap_unregister(device);
	return err;
}
module_init(stubs_init);

static void __exit stubs_exit(void)
{
}
module_exit(stubs_exit);

MODULE_DESCRIPTION("A provider built without wavetap");
MODULE_LICENSE("GPL");
