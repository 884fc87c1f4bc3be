// SPDX-License-Identifier: MIT
#include "emit/protocol.h"

#include <stdio.h>

socklen_t wt_session_address(const struct wt_session *session, struct sockaddr_un *address)
{
	int length;

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	length = snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, WT_SOCKET_FORMAT,
			  session->pid, session->nonce);
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}
