// SPDX-License-Identifier: MIT
/*
 * The keeper: a process that holds GFXOFF off and halts waves on the scanner's
 * behalf, and undoes both when its socket closes.
 *
 * The driver ties neither to a file, so a scanner that did them itself and was
 * killed would leave the display frozen. The keeper is a copy of a process that
 * has threads: it takes no lock and allocates nothing.
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "amdgpu/gpu.h"
#include "util/error.h"

#define NAME "amdgpu-keeper"

/* A scanner that has been stopped, as by Ctrl-Z, keeps the waves halted no longer than this. */
#define HALT_LEASE_MS 5000

/* A halt reaches only the waves that have begun, so it is repeated until no more can. */
#define HALT_REPEATS  10
#define HALT_PAUSE_US 100

struct kept {
	struct wt_gpu *gpu;
	bool holds, halts, has_lapsed;
};

static int allow_gfxoff(const struct wt_gpu *gpu, uint32_t allow)
{
	return pwrite(gpu->gfxoff_fd, &allow, sizeof(allow), 0) < 0 ? wt_errno() : 0;
}

/* The count is shared with the driver, so each hold gets exactly one release. */
static int hold(struct kept *kept)
{
	int err = kept->holds ? 0 : allow_gfxoff(kept->gpu, false);

	kept->holds = !err;
	return err;
}

static int halt(struct kept *kept)
{
	int err = 0;

	kept->halts = true;
	for (int i = 0; !err && i < HALT_REPEATS; i++) {
		if (i)
			usleep(HALT_PAUSE_US);
		err = wt_mmio_set_halt(&kept->gpu->halter, true);
	}
	return err;
}

static int release(struct kept *kept)
{
	int resumed = kept->halts ? wt_mmio_set_halt(&kept->gpu->halter, false) : 0;
	int allowed = kept->holds ? allow_gfxoff(kept->gpu, true) : 0;
	int err = resumed ?: allowed ?: kept->has_lapsed ? -ETIME : 0;

	/* What failed is tried again by the next release. */
	*kept = (struct kept){ kept->gpu, .holds = allowed, .halts = resumed };
	return err;
}

static void close_between(unsigned int first, unsigned int end)
{
	struct rlimit limit;

	if (first >= end || !syscall(SYS_close_range, first, end - 1, 0))
		return;
	/* Linux before 5.9. */
	if (!getrlimit(RLIMIT_NOFILE, &limit))
		for (; first < end && first < limit.rlim_cur; first++)
			close((int)first);
}

/* Other descriptors would keep the parent's channels, pipes and keepers open after its death. */
static void close_all_but(const int *fds, size_t count)
{
	for (unsigned int first = 0, next = 0; next != UINT_MAX; first = next + 1) {
		next = UINT_MAX;
		for (size_t i = 0; i < count; i++)
			if (fds[i] >= 0 && (unsigned int)fds[i] >= first)
				next = MIN(next, (unsigned int)fds[i]);
		close_between(first, next);
	}
}

/* Tools pick processes by their command line too, which the kernel reads from this memory. */
static void take_own_name(void)
{
	enum { ARG_START = 48 }; /* the field of proc(5); arg_end is the next */
	char stat[1024] = "", *at, *start, *end;
	int fd = open("/proc/self/stat", O_RDONLY);

	prctl(PR_SET_NAME, NAME);
	at = read(fd, stat, sizeof(stat) - 1) > 0 ? strrchr(stat, ')') : NULL;
	close(fd);
	for (int field = 2; at && field < ARG_START; field++)
		at = strchr(at + 1, ' ');
	if (!at)
		return;
	start = (char *)strtoul(at, &at, 10);
	end = (char *)strtoul(at, NULL, 10);
	if (start && end > start)
		strncpy(memset(start, 0, (size_t)(end - start)), NAME, (size_t)(end - start) - 1);
}

/* What is aimed at wavetap, its process group or its memory use must miss the keeper. */
static void step_aside(const struct wt_gpu *gpu, int socket)
{
	static const char never[] = "-1000";
	const int own[] = { socket, gpu->gfxoff_fd, gpu->halter.fd };
	int fd;

	setsid();
	take_own_name();
	close_all_but(own, ARRAY_SIZE(own));
	fd = open("/proc/self/oom_score_adj", O_WRONLY);
	if (fd >= 0 && write(fd, never, strlen(never)) >= 0)
		close(fd);
}

static _Noreturn void keep(struct wt_gpu *gpu, int socket)
{
	static int (*const obey[])(struct kept * kept) = {
		[WT_KEEPER_HOLD] = hold,
		[WT_KEEPER_HALT] = halt,
		[WT_KEEPER_RELEASE] = release,
	};
	struct pollfd wait = { socket, POLLIN, 0 };
	struct kept kept = { gpu };
	int result = 0;
	uint8_t request;

	step_aside(gpu, socket);
	while (send(socket, &result, sizeof(result), MSG_NOSIGNAL) > 0) {
		if (kept.halts && !poll(&wait, 1, HALT_LEASE_MS)) {
			wt_mmio_set_halt(&gpu->halter, false);
			kept.has_lapsed = true;
		}
		if (TEMP_FAILURE_RETRY(recv(socket, &request, sizeof(request), 0)) <= 0)
			break;
		result = obey[request](&kept);
	}
	release(&kept);
	wt_mmio_deselect(&gpu->halter);
	syscall(SYS_exit_group, 0);
	__builtin_unreachable();
}

static int await(const struct wt_gpu *gpu)
{
	int result;

	if (TEMP_FAILURE_RETRY(recv(gpu->keeper.socket, &result, sizeof(result), 0)) !=
	    sizeof(result))
		return -ECHILD;
	return result;
}

int wt_keeper_start(struct wt_gpu *gpu)
{
	sigset_t all, old;
	int sockets[2], err;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return wt_fail_errno("cannot make a socket for the keeper of %s", gpu->name);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	/* Not fork(): the program's fork handlers, SIGCHLD and wait() are none of its business. */
	pid = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
	if (!pid)
		keep(gpu, sockets[1]);
	err = pid < 0 ? wt_fail_errno("cannot start the keeper of %s", gpu->name) : 0;
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	close(sockets[1]);
	if (err) {
		close(sockets[0]);
		return err;
	}
	gpu->keeper = (struct wt_keeper){ pid, sockets[0] };
	return await(gpu) ? wt_fail(-ECHILD, "the keeper of %s did not start", gpu->name) : 0;
}

int wt_keeper_ask(struct wt_gpu *gpu, enum wt_keeper_request request)
{
	struct wt_keeper *keeper = &gpu->keeper;
	uint8_t byte = (uint8_t)request;
	bool is_dead = TEMP_FAILURE_RETRY(send(keeper->socket, &byte, 1, MSG_NOSIGNAL)) < 0;
	int result = is_dead ? -ECHILD : await(gpu);

	/* One that died with the request in hand may have obeyed it, and two releases do harm. */
	if (request == WT_KEEPER_RELEASE && is_dead && keeper->holds && errno == EPIPE)
		allow_gfxoff(gpu, true);
	if (request != WT_KEEPER_HALT)
		keeper->holds = request == WT_KEEPER_HOLD && !result;
	return result;
}

void wt_keeper_stop(struct wt_gpu *gpu)
{
	if (!gpu->keeper.pid)
		return;
	/* Closing is not enough if a forked child has the descriptor too. */
	shutdown(gpu->keeper.socket, SHUT_RDWR);
	close(gpu->keeper.socket);
	TEMP_FAILURE_RETRY(waitpid(gpu->keeper.pid, NULL, __WALL));
	gpu->keeper.pid = 0;
}
