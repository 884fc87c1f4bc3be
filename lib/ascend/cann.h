/* SPDX-License-Identifier: MIT */
/* Where CANN's libraries are, for the provider and the shim. */
#ifndef WT_ASCEND_CANN_H
#define WT_ASCEND_CANN_H

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* dlopen() of the one under $ASCEND_HOME_PATH if there is one, else by name. */
static inline void *wt_cann_open(const char *name)
{
	const char *home = secure_getenv("ASCEND_HOME_PATH");
	char path[PATH_MAX];

	if (home && *home && snprintf(path, sizeof(path), "%s/lib64/%s", home, name) < PATH_MAX &&
	    !access(path, R_OK))
		name = path;
	return dlopen(name, RTLD_LAZY);
}

#endif
