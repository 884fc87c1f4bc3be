// SPDX-License-Identifier: MIT
/* The recorder's end of emit/protocol.h. */
#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "record/private.h"
#include "util/error.h"

/* Leaves the recorder descriptors of its own, whoever connects and says nothing. */
#define WAITING_MAX 512
/* So that a flood of messages cannot keep the recorder from the rings. */
#define ACCEPTS_MAX 256

static int watch(const struct wt_listener *listener, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = listener->fd };

	return epoll_ctl(listener->epoll, EPOLL_CTL_ADD, fd, &event);
}

int wt_listener_open(struct wt_listener *listener, const struct wt_session *session, int epoll)
{
	struct sockaddr_un address;
	socklen_t size = wt_session_address(session, &address);

	listener->epoll = epoll;
	listener->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (listener->fd < 0 || bind(listener->fd, (const struct sockaddr *)&address, size) ||
	    listen(listener->fd, SOMAXCONN) || watch(listener, listener->fd))
		return wt_fail_errno("cannot listen for traced programs");
	return 0;
}

static int receive(struct wt_arrival *arrival)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} rights = { .bytes = { 0 } };
	struct iovec data = { &arrival->message, sizeof(arrival->message) };
	struct msghdr packet = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = CMSG_LEN(sizeof(int)), /* the kernel closes any further ones */
	};
	ssize_t size = recvmsg(arrival->connection, &packet, MSG_CMSG_CLOEXEC);
	socklen_t room = sizeof(arrival->sender);

	if (size < 0)
		return -errno;
	if (packet.msg_controllen && rights.header.cmsg_type == SCM_RIGHTS &&
	    rights.header.cmsg_len == CMSG_LEN(sizeof(int)))
		memcpy(&arrival->fd, CMSG_DATA(&rights.header), sizeof(int));
	if (size != sizeof(arrival->message) ||
	    getsockopt(arrival->connection, SOL_SOCKET, SO_PEERCRED, &arrival->sender, &room))
		return -EBADMSG;
	arrival->message.thread[sizeof(arrival->message.thread) - 1] = '\0';
	return 0;
}

static void accept_some(struct wt_listener *listener)
{
	/* Held back for the memfd of a message, which is gone for good if it finds none free. */
	int spare = fcntl(listener->fd, F_DUPFD_CLOEXEC, 0);

	if (spare < 0)
		return;
	for (int i = 0; i < ACCEPTS_MAX; i++) {
		int connection = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

		if (connection < 0)
			break;
		if (wt_array_add(&listener->waiting, connection))
			close(connection);
	}
	close(spare);
}

/*
 * A process sends a channel before it connects for one of its rings. So by the
 * time the later connection is accepted, the earlier one has its message.
 */
int wt_listener_serve(struct wt_listener *listener, wt_arrival_handler *handle, void *context)
{
	size_t old = listener->waiting.count, kept = 0, count;

	accept_some(listener);
	count = listener->waiting.count;
	for (size_t i = 0; i < count; i++) {
		struct wt_arrival arrival = { .connection = listener->waiting.items[i], .fd = -1 };
		int err = receive(&arrival);

		if (err == -EAGAIN && count - i <= WAITING_MAX &&
		    (i < old || !watch(listener, arrival.connection))) {
			listener->waiting.items[kept++] = arrival.connection;
			continue;
		}
		if (!err)
			handle(context, &arrival);
		if (arrival.fd >= 0)
			close(arrival.fd);
		close(arrival.connection);
	}
	listener->waiting.count = kept;
	return (int)(count - kept);
}

void wt_listener_close(struct wt_listener *listener)
{
	wt_array_for_each(connection, &listener->waiting)
		close(*connection);
	wt_array_free(&listener->waiting);
	if (listener->fd >= 0)
		close(listener->fd);
	listener->fd = -1;
}
