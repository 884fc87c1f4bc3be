// SPDX-License-Identifier: GPL-2.0-only
/* Loading and unloading the core. */
#include <linux/debugfs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "core.h"

dev_t wt_first_dev;

static int __init wt_init(void)
{
	int err;

	wt_debugfs = debugfs_create_dir("wavetap", NULL);
	err = alloc_chrdev_region(&wt_first_dev, 0, WT_MINORS, "wavetap");
	if (err)
		goto remove_debugfs;
	err = class_register(&wt_class);
	if (err)
		goto free_region;
	err = misc_register(&wt_control);
	if (err)
		goto unregister_class;
	return 0;

unregister_class:
	class_unregister(&wt_class);
free_region:
	unregister_chrdev_region(wt_first_dev, WT_MINORS);
remove_debugfs:
	debugfs_remove(wt_debugfs);
	return err;
}
module_init(wt_init);

static void __exit wt_exit(void)
{
	misc_deregister(&wt_control);
	class_unregister(&wt_class);
	unregister_chrdev_region(wt_first_dev, WT_MINORS);
	debugfs_remove(wt_debugfs);
}
module_exit(wt_exit);

MODULE_DESCRIPTION("Shared record channels for accelerators");
MODULE_LICENSE("GPL");
