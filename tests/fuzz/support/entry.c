// SPDX-License-Identifier: MIT
/* libFuzzer's entry points. Limits count CPU time, so that a busy machine finds no false hang. */
#include <fcntl.h>
#include <signal.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "fuzz/support/fuzz.h"

#define INPUT_SECONDS 5
#define FD_PROBES     8

static char *scratch;
static int home;

static void on_hang(int number)
{
	static const char text[] = "this input takes too long\n";

	(void)!write(STDERR_FILENO, text, sizeof(text) - 1);
	abort();
}

/* At this signal libFuzzer finishes the input, prints its totals and exits. */
static void stop_after(const char *seconds)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1 };
	const struct itimerspec limit = { .it_value.tv_sec = strtol(seconds, NULL, 10) };
	timer_t timer;

	require(!timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer));
	require(!timer_settime(timer, 0, &limit, NULL));
}

static void remove_scratch(void)
{
	remove_tree(scratch);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	require(asprintf(&scratch, "%s/wavetap-fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp") > 0);
	require(mkdtemp(scratch));
	atexit(remove_scratch);
	home = open(".", O_PATH | O_CLOEXEC);
	signal(SIGPROF, on_hang);
	stop_after(getenv("FUZZER_CPU_SECONDS") ?: "0");
	return 0;
}

/* A bit for each of the lowest descriptors that is open. */
static unsigned int open_descriptors(void)
{
	unsigned int mask = 0;

	for (int i = 0; i < FD_PROBES; i++)
		mask |= (unsigned int)(fcntl(home + i, F_GETFD) >= 0) << i;
	return mask;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct itimerval limit = { .it_value.tv_sec = INPUT_SECONDS }, off = { 0 };
	unsigned int descriptors = open_descriptors();

	fuzz_choice = XXH3_64bits(data, size);
	require(!chdir(scratch));
	setitimer(ITIMER_PROF, &limit, NULL);
	fuzz_one((struct bytes){ data, size });
	setitimer(ITIMER_PROF, &off, NULL);
	require(!fchdir(home));
	require(open_descriptors() == descriptors);
	return 0;
}
