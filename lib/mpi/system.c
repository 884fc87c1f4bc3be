// SPDX-License-Identifier: MIT
/* The shim declares its records, so MPI needs no decoder. */
#include "mpi/records.h"
#include "systems.h"

const struct wt_system wt_mpi_system = {
	.shim = "libwavetap-mpi.so",
	.shim_kinds = WT_MPI_KIND,
};
