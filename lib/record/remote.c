// SPDX-License-Identifier: MIT
/* Pausing and resuming a recorder from another process. */
#include <stdio.h>
#include <unistd.h>

#include "record/private.h"
#include "util/error.h"

#define SOCKET_LIST	 "/proc/net/unix"
#define ANSWER_TIMEOUT_S 60

/* Connects to the recorder that this line of the list names, unless that is *@pid; sets that. */
static int connect_to_line(const char *line, int32_t wanted, int32_t *pid)
{
	const char *name = strstr(line, " @wavetap/");
	struct wt_session session;
	struct sockaddr_un address;
	struct ucred peer;
	socklen_t size, room = sizeof(peer);
	int connection;

	if (!name || sscanf(name, " @" WT_SOCKET_FORMAT, &session.pid, &session.nonce) != 2 ||
	    (wanted && session.pid != (uint64_t)wanted) || session.pid == (uint64_t)*pid)
		return -1;
	size = wt_session_address(&session, &address);
	connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (connection < 0)
		return -1;
	if (connect(connection, (struct sockaddr *)&address, size) ||
	    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &room) ||
	    (peer.uid != geteuid() && !wanted)) {
		close(connection);
		return -1;
	}
	*pid = (int32_t)session.pid;
	return connection;
}

/* Returns a connection. A recorder's name is listed again for each connection that it has. */
static int find_recorder(int32_t wanted)
{
	FILE *list = fopen(SOCKET_LIST, "re");
	int connection = -1, second = -1;
	int32_t pid = 0, first;
	char line[512];

	if (!list)
		return wt_fail_errno("cannot read " SOCKET_LIST);
	while (connection < 0 && fgets(line, sizeof(line), list))
		connection = connect_to_line(line, wanted, &pid);
	for (first = pid; second < 0 && fgets(line, sizeof(line), list);)
		second = connect_to_line(line, wanted, &pid);
	fclose(list);

	if (second >= 0) {
		close(connection);
		close(second);
		return wt_fail(-ENOTUNIQ,
			       "several recorders run, such as %d and %d: name one by its pid",
			       first, pid);
	}
	if (connection >= 0)
		return connection;
	return wanted ? wt_fail(-ESRCH, "process %d is no running recorder", wanted) :
			wt_fail(-ESRCH, "no recorder of yours is running");
}

int wavetap_recorder_control_remote(int32_t pid, enum wavetap_recorder_request request,
				    char *answer, size_t size)
{
	const struct wt_message message = { .kind = WT_MESSAGE_REQUEST, .index = request };
	const struct timeval timeout = { .tv_sec = ANSWER_TIMEOUT_S };
	int connection = find_recorder(pid);
	struct wt_answer reply;
	bool is_answered;

	if (connection < 0)
		return connection;
	is_answered = !setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) &&
		      send(connection, &message, sizeof(message), MSG_NOSIGNAL) >= 0 &&
		      recv(connection, &reply, sizeof(reply), 0) == sizeof(reply);
	close(connection);
	if (!is_answered)
		return wt_fail(-ETIMEDOUT, "the recorder has ended, or did not answer within %d s",
			       ANSWER_TIMEOUT_S);
	reply.text[sizeof(reply.text) - 1] = '\0';
	if (reply.result < 0)
		return wt_fail(reply.result, "%s", reply.text);
	snprintf(answer, size, "%s", reply.text);
	return 0;
}
