/* SPDX-License-Identifier: MIT */
/* For shims: loaded late, libwavetap-emit costs nothing to the processes that never emit. */
#ifndef WT_EMIT_LOAD_H
#define WT_EMIT_LOAD_H

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* @in_shim is the address of anything in the shim, whose parent folder has the library. */
static inline void *wt_load_emit_library(const void *in_shim)
{
	void *library = dlopen(EMIT_SONAME, RTLD_NOW | RTLD_NOLOAD);
	char path[PATH_MAX];
	const char *slash;
	Dl_info shim;

	if (library || !dladdr(in_shim, &shim))
		return library;
	slash = strrchr(shim.dli_fname, '/');
	snprintf(path, sizeof(path), "%.*s/../" EMIT_SONAME,
		 slash ? (int)(slash - shim.dli_fname) : 0, shim.dli_fname);
	return dlopen(path, RTLD_NOW) ?: dlopen(EMIT_SONAME, RTLD_NOW);
}

#endif
