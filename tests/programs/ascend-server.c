// SPDX-License-Identifier: MIT
/*
 * ascend-server WORKERS STEP...
 *
 * An inference server's shape: a worker for each NPU, forked or executed, that
 * renumbers its NPU to 0 and only then loads CANN; and children that use no NPU.
 * Worker 0 gets the last NPU. The steps are those of tests/mocks/cann-model.c.
 */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int work(char **steps)
{
	char path[PATH_MAX];
	int (*run_model)(char **steps);
	void *plugin;

	snprintf(path, sizeof(path), "%s/lib64/libmodel.so", getenv("ASCEND_HOME_PATH"));
	plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	run_model = plugin ? dlsym(plugin, "run_model") : NULL;
	if (run_model)
		return run_model(steps);
	fprintf(stderr, "%s\n", dlerror());
	return 1;
}

static void set_number(const char *name, long number)
{
	char text[24];

	snprintf(text, sizeof(text), "%ld", number);
	setenv(name, text, 1);
}

int main(int argc, char **argv)
{
	long workers = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	int worst = 0;

	if (getenv("ASCEND_RT_VISIBLE_DEVICES"))
		return work(argv + 2);
	for (long rank = 0; rank < workers; rank++) {
		if (fork())
			continue;
		set_number("RANK", rank);
		set_number("ASCEND_RT_VISIBLE_DEVICES", workers - 1 - rank);
		_exit(rank % 2 ? execv("/proc/self/exe", argv) : work(argv + 2));
	}
	if (!fork())
		_exit(0);
	if (!fork())
		_exit(execlp("sh", "sh", "-c", "env true", (char *)NULL));
	for (int status; wait(&status) > 0;)
		worst |= WIFEXITED(status) ? WEXITSTATUS(status) : 128;
	return worst;
}
