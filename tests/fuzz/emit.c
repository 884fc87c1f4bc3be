// SPDX-License-Identifier: MIT
/*
 * The recorder against a traced program that sends anything, and writes anything to its rings and
 * channel pages between drains. The trace that comes of it must be whole.
 */
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz/support/fuzz.h"
#include "fuzz/support/steps.h"
#include "record/private.h"
#include "trace/index.h"

#define MEMORY_SIZE  (20 << 10)
#define MEMORIES_MAX 16
#define TRACE	     "emit.wavetap"

struct rig {
	struct wt_session session;
	struct wt_listener listener;
	struct wt_programs programs;
	int memories[MEMORIES_MAX];
	size_t count;
};

static void scribble(int memory, struct bytes bytes, size_t offset)
{
	offset %= MEMORY_SIZE;
	require(pwrite(memory, bytes.data, MIN(bytes.size, MEMORY_SIZE - offset), (off_t)offset) >=
		0);
}

static void send_with(const struct rig *rig, struct wt_message *message, int memory)
{
	_Alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof(memory))] = { 0 };
	const struct msghdr packet = { .msg_iov = &(struct iovec){ message, sizeof(*message) },
				       .msg_iovlen = 1,
				       .msg_control = rights,
				       .msg_controllen = sizeof(rights) };
	struct cmsghdr *header = CMSG_FIRSTHDR(&packet);
	struct sockaddr_un address;
	socklen_t size = wt_session_address(&rig->session, &address);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	*header = (struct cmsghdr){ CMSG_LEN(sizeof(memory)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(header), &memory, sizeof(memory));
	require(!connect(fd, (struct sockaddr *)&address, size) && sendmsg(fd, &packet, 0) > 0);
	close(fd);
}

static void on_arrival(void *programs, const struct wt_arrival *arrival)
{
	wt_programs_accept(programs, arrival);
}

/* The recorder has checked the token by then, so here it stands for seals that are missing. */
static void share(struct rig *rig, struct bytes body)
{
	int memory = memfd_create("shared", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct wt_message message;

	take(&body, &message, sizeof(message));
	require(!ftruncate(memory, MEMORY_SIZE));
	require(!fcntl(memory, F_ADD_SEALS, ~message.token & (F_SEAL_SHRINK | F_SEAL_GROW)));
	scribble(memory, body, 0);
	rig->memories[rig->count++] = memory;
	send_with(rig, &message, memory);
	require(wt_listener_serve(&rig->listener, on_arrival, &rig->programs) == 1);
}

static void take_step(struct rig *rig, struct bytes body)
{
	struct wt_trace *writer = rig->programs.writer;
	struct write_step write;
	char step;

	take(&body, &step, 1);
	if (step == STEP_SEND && rig->count < MEMORIES_MAX) {
		share(rig, body);
	} else if (step == STEP_WRITE && rig->count) {
		take(&body, &write, sizeof(write));
		scribble(rig->memories[write.memory % rig->count], body, write.offset);
	} else if (step == STEP_PAUSE || step == STEP_RESUME) {
		wt_trace_set_paused(writer, step == STEP_PAUSE, wt_trace_now(writer));
	}
	wt_programs_drain(&rig->programs);
}

static void record(struct rig *rig, struct bytes input)
{
	static const char *const command[] = { "mpirun", NULL };
	struct wt_trace *writer = rig->programs.writer;

	while (input.size)
		take_step(rig, take_part(&input, PART_MARK));
	wt_programs_reap(&rig->programs, true);
	wt_census_tell(&rig->programs.census, writer, command);
	wt_array_free(&rig->programs.census.is_seen);
	/* No program may make the recording fail for the others. */
	require(!wt_trace_finish(writer));
}

static void check_trace(void)
{
	struct wt_trace_io io = { .zstd = ZSTD_createDCtx() };
	struct wt_trace_index index = { 0 };

	require(!wt_trace_index_build(&index, &io, TRACE) && !io.has_met_damage);
	wt_trace_index_release(&index);
	wt_trace_io_release(&io);
	read_input(NULL, TRACE, 0);
}

void fuzz_one(struct bytes input)
{
	const struct wt_trace_options options = { .path = TRACE, .replace = true };
	struct rig rig = { .session = { .pid = (uint64_t)getpid(), .nonce = fuzz_choice } };
	int epoll = epoll_create1(EPOLL_CLOEXEC);

	require(!wt_listener_open(&rig.listener, &rig.session, epoll));
	require(!wt_trace_open(&options, &rig.programs.writer));
	record(&rig, input);
	wt_trace_free(rig.programs.writer);
	wt_listener_close(&rig.listener);
	close(epoll);
	while (rig.count)
		close(rig.memories[--rig.count]);
	check_trace();
}
