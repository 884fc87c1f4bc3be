// SPDX-License-Identifier: MIT
/*
 * Being preloaded wins over any libovni.so.1 that is asked for by that name. A
 * program that opens "libovni.so", or a path, would still get the real one.
 *
 * dlopen() looks at its return address to find the caller's run path, so the
 * call to it must be a tail call: this file is always optimised, and never sanitized.
 */
#include <dlfcn.h>

#include "ovni/shim/shim.h"

static bool is_libovni(const char *path)
{
	const char *name = basename(path);
	size_t length = strlen(WT_SHIM_SONAME);

	return !strcmp(name, "libovni.so") ||
	       (!strncmp(name, WT_SHIM_SONAME, length) && (!name[length] || name[length] == '.'));
}

void *dlopen(const char *file, int mode)
{
	static __typeof__(dlopen) *found;
	__typeof__(dlopen) *next = __atomic_load_n(&found, __ATOMIC_RELAXED);

	if (!next) {
		next = dlsym(RTLD_NEXT, "dlopen");
		__atomic_store_n(&found, next, __ATOMIC_RELAXED);
	}
	return next(file && is_libovni(file) ? WT_SHIM_SONAME : file, mode);
}
