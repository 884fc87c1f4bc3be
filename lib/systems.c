// SPDX-License-Identifier: MIT
#include "systems.h"

/* X(name) stands for `const struct wt_system wt_name_system`, defined in lib/name. */
/* clang-format off */
#define SYSTEMS(X) \
	X(trace) \
	X(declared) \
	X(mpi) \
	X(ovni) \
	X(ascend) \
	X(amdgpu) \
	X(hang) \
	X(hostcall) /* the last: its files have no magic number */ \
	/* end */
/* clang-format on */

#define DECLARE(name) extern const struct wt_system wt_##name##_system;
#define ADDRESS(name) &wt_##name##_system,

SYSTEMS(DECLARE)

const struct wt_system *const wt_systems[] = { SYSTEMS(ADDRESS) NULL };
