// SPDX-License-Identifier: MIT
/*
 * without-mpi [PLUGIN...]: fails if it finds MPI in the ways that programs look
 * for it. Then it loads every plug-in privately, and runs each.
 */
#include <dlfcn.h>
#include <stdio.h>

#define PLUGINS_MAX 4

extern int MPI_Init(int *argc, char ***argv) __attribute__((weak));

static int fail(const char *why)
{
	fprintf(stderr, "without-mpi: %s\n", why);
	return 1;
}

int main(int argc, char **argv)
{
	void *plugins[PLUGINS_MAX];
	int count = argc - 1;

	if (dlerror())
		return fail("dlerror() has a message left over");
	if (MPI_Init)
		return fail("a weak reference has found MPI_Init");
	if (dlsym(RTLD_DEFAULT, "MPI_Init") || !dlerror())
		return fail("dlsym() has found MPI_Init");
	if (count > PLUGINS_MAX)
		return fail("too many plug-ins");
	for (int i = 0; i < count; i++) {
		plugins[i] = dlopen(argv[i + 1], RTLD_NOW | RTLD_LOCAL);
		if (!plugins[i])
			return fail(dlerror());
	}
	for (int i = 0; i < count; i++)
		if (((int (*)(void))dlsym(plugins[i], "run_plugin"))())
			return fail(argv[i + 1]);
	return 0;
}
