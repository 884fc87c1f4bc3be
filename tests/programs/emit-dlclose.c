// SPDX-License-Identifier: MIT
/* Loads libwavetap-emit, and unloads it while a thread that has emitted is still alive. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

#include <wavetap/emit.h>

static void *emit_and_unload(void *path)
{
	void *library = dlopen(path, RTLD_NOW);
	__typeof__(wavetap_label) *label;
	__typeof__(wavetap_emit_event) *event;

	if (!library)
		_exit(1);
	label = dlsym(library, "wavetap_label");
	event = dlsym(library, "wavetap_emit_event");
	event(WAVETAP_EVENT_TYPE(label("loaded"), WAVETAP_MARK));
	dlclose(library);
	return NULL;
}

int main(int argc, char **argv)
{
	int status = 1;

	for (int i = 0; i < 3; i++) {
		pthread_t thread;

		pthread_create(&thread, NULL, emit_and_unload, argv[1]);
		pthread_join(thread, NULL);
	}
	if (!fork())
		_exit(0);
	wait(&status);
	return status != 0;
}
