// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

MODULE_DESCRIPTION("wavetap");
MODULE_LICENSE("GPL");
