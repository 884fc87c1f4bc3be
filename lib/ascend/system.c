// SPDX-License-Identifier: MIT
#include "ascend/system.h"

#include "ascend/records.h"
#include "systems.h"

const struct wt_system wt_ascend_system = {
	.sources = (const struct wt_source *const[]){ &wt_npu_folder_source, NULL },
	.formats = (const struct wt_format *const[]){ &wt_npu_format, NULL },
	.shim = "libwavetap-ascend.so",
	.shim_kinds = WT_ASCEND_KINDS,
	.probe = wt_npu_probe,
	.kinds = WT_ASCEND_KINDS,
	.hint = "no Ascend NPU was found; libascend_hal.so must be in $ASCEND_HOME_PATH/lib64 or "
		"on the library path, as after CANN's set_env.sh",
};
