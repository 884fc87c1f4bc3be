// SPDX-License-Identifier: MIT
/*
 * Preloaded, this makes a process's clocks those of another host.
 *
 * SKEW="OFFSET_NS DRIFT_PPM EPOCH_NS": every clock gains DRIFT_PPM from the Unix
 * time EPOCH_NS on. Unix time and the CPU's counter also get the offset; for
 * monotonic time, that is a time namespace's job. Reading the counter is made to
 * trap, so the vDSO, which reads it too, must be avoided.
 */
#include <dlfcn.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define NS_PER_S     INT64_C(1000000000)
#define TICKS_PER_NS 3

static int64_t offset, drift_ppm, epoch;

static int64_t true_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	syscall(SYS_clock_gettime, clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* What the clock showed at the epoch. The least of a few trials has had no interruption. */
static int64_t at_epoch(clockid_t clock)
{
	int64_t lead = INT64_MAX;

	for (int trial = 0; trial < 100; trial++) {
		int64_t unix_time = true_ns(CLOCK_REALTIME),
			difference = true_ns(clock) - unix_time;

		lead = difference < lead ? difference : lead;
	}
	return epoch + lead;
}

static int64_t skewed_ns(clockid_t clock)
{
	static int64_t epochs[CLOCK_BOOTTIME + 1];
	int64_t now;

	if (clock < 0 || clock > CLOCK_BOOTTIME)
		return true_ns(clock);
	if (!epochs[clock])
		epochs[clock] = clock == CLOCK_REALTIME ? epoch : at_epoch(clock);
	now = true_ns(clock);
	return now + (now - epochs[clock]) / 1000 * drift_ppm / 1000 +
	       (clock == CLOCK_REALTIME ? offset : 0);
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	int64_t now = skewed_ns(clock_id);

	*tp = (struct timespec){ now / NS_PER_S, now % NS_PER_S };
	return 0;
}

int gettimeofday(struct timeval *tv, void *tz)
{
	int64_t now = skewed_ns(CLOCK_REALTIME);

	*tv = (struct timeval){ now / NS_PER_S, now % NS_PER_S / 1000 };
	return 0;
}

#ifdef __x86_64__
static void emulate_counter(int number, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	const void *code = (const void *)registers[REG_RIP];
	int length = !memcmp(code, "\x0f\x31", 2) ? 2 : !memcmp(code, "\x0f\x01\xf9", 3) ? 3 : 0;
	uint64_t ticks = (uint64_t)skewed_ns(CLOCK_REALTIME) * TICKS_PER_NS;

	if (!length) {
		signal(SIGSEGV, SIG_DFL);
		return;
	}
	registers[REG_RAX] = (uint32_t)ticks;
	registers[REG_RDX] = (greg_t)(ticks >> 32);
	registers[REG_RIP] += length;
}

static void trap_counter(int mode)
{
	const struct sigaction action = { .sa_sigaction = emulate_counter, .sa_flags = SA_SIGINFO };

	if (sigaction(SIGSEGV, &action, NULL) || prctl(PR_SET_TSC, mode))
		abort();
}

/* The loader reads the counter before a new program can have a handler. */
int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *file_actions,
		 const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
	__typeof__(posix_spawnp) *next = (__typeof__(next))dlsym(RTLD_NEXT, "posix_spawnp");
	int err;

	trap_counter(PR_TSC_ENABLE);
	err = next(pid, file, file_actions, attrp, argv, envp);
	trap_counter(PR_TSC_SIGSEGV);
	return err;
}
#endif

static __attribute__((constructor)) void start(void)
{
	char *text = getenv("SKEW");

	if (!text)
		abort();
	offset = strtoll(text, &text, 10);
	drift_ppm = strtoll(text, &text, 10);
	epoch = strtoll(text, &text, 10);
#ifdef __x86_64__
	trap_counter(PR_TSC_SIGSEGV);
#endif
}
