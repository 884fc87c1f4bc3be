// SPDX-License-Identifier: MIT
/* Opens LIBRARY, which only this program's run path leads to. With a second argument, emits through
 * it. */
#include <dlfcn.h>
#include <stdio.h>

#include "ovni/shim/api.h"

#define FIND(name) ((__typeof__(name) *)dlsym(library, #name))

int main(int argc, char **argv)
{
	void *library = dlopen(argv[1], RTLD_NOW);

	if (!library) {
		fprintf(stderr, "%s\n", dlerror());
		return 1;
	}
	if (argc > 2) {
		FIND(ovni_proc_init)(1, "node", 1);
		FIND(ovni_thread_init)(1);
		FIND(ovni_mark_set)(0, 1);
	}
	return 0;
}
