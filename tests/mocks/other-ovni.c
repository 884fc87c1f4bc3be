// SPDX-License-Identifier: MIT
/* Stands for an installed libovni, which must never be reached, and for a runtime that links it. */
#include <stdlib.h>

#include "ovni/shim/api.h"

void ovni_proc_init(int app, const char *loom, int pid)
{
	abort();
}
