// SPDX-License-Identifier: GPL-2.0-only
/* Kbuild defines HAVE_X in features.h if this compiles with TRY_X. */

#ifdef TRY_CONST_DEVICE_CALLBACKS /* Linux 6.2 */
#include <linux/device.h>

static_assert(__same_type(((struct class *)0)->devnode,
			  char *(*)(const struct device *, umode_t *)));
#endif

#ifdef TRY_VM_FLAGS_MOD /* Linux 6.3 */
#include <linux/mm.h>

static_assert(sizeof(&vm_flags_mod));
#endif

#ifdef TRY_DMA_FENCE_NAMES /* about Linux 6.17 */
#include <linux/dma-fence.h>

static_assert(sizeof(&dma_fence_driver_name));
#endif
