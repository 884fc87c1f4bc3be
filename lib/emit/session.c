// SPDX-License-Identifier: MIT
/* The link to the recorder. All but joining may run in a signal handler. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "emit/private.h"

#define WAIT_FACTOR_IF_RUNNABLE 30

int wavetap_emit_enabled;
struct wt_session wt_session;
bool wt_session_is_live;

static char kinds_wanted[WT_KINDS_SIZE_MAX];
static struct sockaddr_un address;
static socklen_t address_size;
static char status_path[sizeof("/proc/18446744073709551615/stat")];

void wt_session_join(void)
{
	char *text = secure_getenv(WT_SESSION_VARIABLE);
	uint64_t numbers[WT_SESSION_NUMBERS];

	if (!text)
		return;
	for (size_t i = 0; i < WT_SESSION_NUMBERS; i++) {
		numbers[i] = strtoull(text, &text, 16);
		if (*text++ != ':')
			return;
	}
	if (numbers[0] != WT_PROTOCOL_VERSION)
		return;
	memcpy(&wt_session, numbers, sizeof(wt_session));
	memcpy(kinds_wanted, text, strnlen(text, sizeof(kinds_wanted) - 1));
	address_size = wt_session_address(&wt_session, &address);
	snprintf(status_path, sizeof(status_path), "/proc/%" PRIu64 "/stat", wt_session.pid);
	wt_session_is_live = true;
}

bool wt_session_wants(const char *kinds)
{
	return wt_is_live() &&
	       (!strcmp(kinds_wanted, WT_ALL_KINDS) || wt_lists_meet(kinds, kinds_wanted));
}

static void run_on_untraced(void)
{
	__atomic_store_n(&wt_session_is_live, false, __ATOMIC_RELAXED);
	__atomic_store_n(&wavetap_emit_enabled, 0, __ATOMIC_RELAXED);
}

static int connect_to_recorder(int sock)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (connect(sock, (const struct sockaddr *)&address, address_size) ||
	    getsockopt(sock, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return -errno;
	/* In a user namespace of our own, the recorder's user has another number. */
	return peer.uid == wt_session.uid || peer.uid == geteuid() ? 0 : -ECONNREFUSED;
}

static int send_once(struct wt_message *message, int fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(fd))];
	} rights = { .bytes = { 0 } };
	struct iovec data = { message, sizeof(*message) };
	struct msghdr packet = { .msg_iov = &data, .msg_iovlen = 1 };
	int sock = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), err;

	if (sock < 0)
		return -errno;
	if (fd >= 0) {
		rights.header.cmsg_len = CMSG_LEN(sizeof(fd));
		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&rights.header), &fd, sizeof(fd));
		packet.msg_control = &rights;
		packet.msg_controllen = sizeof(rights);
	}
	message->token = wt_session.token;
	err = connect_to_recorder(sock);
	if (!err && sendmsg(sock, &packet, MSG_NOSIGNAL) < 0)
		err = -errno;
	close(sock);
	if (err == -ECONNREFUSED)
		run_on_untraced();
	return err;
}

int wt_session_tell(struct wt_message *message)
{
	return send_once(message, -1);
}

static bool recorder_is_runnable(void)
{
	char start[64]; /* "PID (NAME) STATE NUMBER..."; the name may hold anything */
	int fd = open(status_path, O_RDONLY | O_CLOEXEC);
	const char *name_end;
	ssize_t size;

	if (fd < 0)
		return false;
	size = read(fd, start, sizeof(start));
	close(fd);
	name_end = size == sizeof(start) ? memrchr(start, ')', sizeof(start) - 2) : NULL;
	return name_end && name_end[2] == 'R';
}

int64_t wt_session_patience(void)
{
	return (int64_t)wt_session.wait_ms * NS_PER_MS;
}

/*
 * With more busy threads than CPUs, the recorder takes seconds for one round of
 * their rings. Waiting is what gives it a CPU, and so uses up little patience.
 */
bool wt_session_charge_wait(int64_t *patience, int64_t since)
{
	bool is_runnable = recorder_is_runnable();

	*patience -= (wt_monotonic_ns() - since) / (is_runnable ? WAIT_FACTOR_IF_RUNNABLE : 1);
	return is_runnable;
}

int wt_session_hand_over(struct wt_message *message, int fd)
{
	static const struct timespec pause = { .tv_nsec = NS_PER_MS };
	/* If the last wait was in vain, the threads that have queued up do not each repeat it. */
	static bool is_busy;
	int64_t patience = is_busy ? 0 : wt_session_patience();

	for (;;) {
		int64_t start = wt_monotonic_ns();
		int err = send_once(message, fd);

		/* Its backlog is full, or too many of our descriptors are still in flight. */
		is_busy = err == -EAGAIN || err == -ETOOMANYREFS;
		if (!is_busy || patience <= 0)
			return err;
		nanosleep(&pause, NULL);
		wt_session_charge_wait(&patience, start);
	}
}

size_t wt_shared_size_max(void)
{
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };

	getrlimit(RLIMIT_FSIZE, &limit);
	return MIN(limit.rlim_cur, SIZE_MAX) & -(size_t)getpagesize();
}

int wt_map_shared(size_t size, void **memory)
{
	int fd, err;

	if (size > wt_shared_size_max())
		return -EFBIG;
	fd = memfd_create("wavetap", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0)
		return -errno;
	if (!ftruncate(fd, (off_t)size) &&
	    !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)) {
		*memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (*memory != MAP_FAILED)
			return fd;
	}
	err = -errno;
	close(fd);
	return err;
}

void *wt_map_unforked(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	if (!madvise(memory, size, MADV_WIPEONFORK))
		return memory;
	munmap(memory, size);
	return NULL;
}
