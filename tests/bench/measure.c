// SPDX-License-Identifier: MIT
/*
 * measure SECONDS COMMAND...: prints its CPU time in ms, its peak memory in MiB and its status.
 * Its output is dropped, and its messages go to the file `err`. It is killed after SECONDS of CPU
 * time.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* So that a run that has gone wrong does not fill the disk. */
#define FILE_MAX     ((rlim_t)2 << 30)
#define WALL_PER_CPU 10

static void limit(int resource, rlim_t most)
{
	if (setrlimit(resource, &(struct rlimit){ most, most }))
		err(126, "setrlimit");
}

static double ms_of(struct timeval time)
{
	return (double)time.tv_sec * 1e3 + (double)time.tv_usec / 1e3;
}

int main(int argc, char **argv)
{
	struct rusage usage;
	pid_t child;
	int status;

	if (argc < 3)
		errx(2, "usage: measure SECONDS COMMAND...");
	child = fork();
	if (!child) {
		unsigned int seconds = (unsigned int)strtoul(argv[1], NULL, 10);

		alarm(WALL_PER_CPU * seconds);
		limit(RLIMIT_CPU, seconds);
		limit(RLIMIT_FSIZE, FILE_MAX);
		if (freopen("/dev/null", "w", stdout) && freopen("err", "w", stderr))
			execvp(argv[2], argv + 2);
		err(127, "%s", argv[2]);
	}
	if (child < 0 || wait4(child, &status, 0, &usage) < 0)
		err(1, "cannot run %s", argv[2]);
	printf("%.1f %.1f %d\n", ms_of(usage.ru_utime) + ms_of(usage.ru_stime),
	       (double)usage.ru_maxrss / 1024,
	       WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
	return 0;
}
