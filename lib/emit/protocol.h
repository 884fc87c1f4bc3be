/* SPDX-License-Identifier: MIT */
/*
 * How a traced program reaches its recorder.
 *
 * The recorder listens on an abstract SOCK_SEQPACKET socket that the
 * environment names. Each message travels on a connection of its own, so the
 * program keeps no descriptor that it could close, leak or confuse with its
 * own, and it never waits for an answer: a memfd in flight outlives its sender.
 */
#ifndef WT_EMIT_PROTOCOL_H
#define WT_EMIT_PROTOCOL_H

#include <inttypes.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <wavetap/uapi.h>

#include "util/util.h"

#define WT_PROTOCOL_VERSION 1

#define WT_SESSION_VARIABLE "WAVETAP_RECORDER"
#define WT_KINDS_SIZE_MAX   1024
#define WT_ALL_KINDS	    "*"
#define WT_APP_KIND	    "app"

/* The variable holds these numbers in hex, in order, each followed by ':', and then the kinds. */
struct wt_session {
	uint64_t version;
	uint64_t pid, nonce; /* make the socket's name */
	uint64_t token;	     /* anyone can connect; only who inherited this is heard */
	uint64_t uid;	     /* anyone can take a dead recorder's name; only its user is told */
	uint64_t clock;
	uint64_t ring_size;
	uint64_t wait_ms;
};

#define WT_SESSION_NUMBERS (sizeof(struct wt_session) / sizeof(uint64_t))

#define WT_SOCKET_FORMAT "wavetap/%" PRIu64 "/%" PRIx64

enum wt_message_kind {
	WT_MESSAGE_CHANNEL = 1, /* with the memfd of a struct wt_channel_page */
	WT_MESSAGE_RING,	/* with the memfd of a ring */
	WT_MESSAGE_WAKE,	/* a ring is filling up */
	WT_MESSAGE_REQUEST,	/* from the recorder's user, who waits for a struct wt_answer */
	WT_MESSAGE_FAILURE,	/* a channel could not be shared */
};

struct wt_message {
	uint32_t kind;
	uint32_t index; /* of the channel in its process; or the request, or an errno */
	uint64_t token;
	uint64_t image; /* tells a process from the one before it with that pid, or before exec */
	int32_t tid;
	char thread[20];
};

struct wt_answer {
	int32_t result;
	char text[1020];
};

/* The channel's definitions follow it. */
struct wt_channel_page {
	uint64_t size; /* of the definitions; stored with release */
	uint64_t lost; /* events that reached no ring */
	char name[WAVETAP_NAME_SIZE];
	char format[WAVETAP_NAME_SIZE];
	char process[64];
	uint32_t flags; /* WAVETAP_EMITTER_* */
	uint32_t clock;
	int64_t clock_offset; /* what the process's time namespace adds to CLOCK_MONOTONIC */
};

/* Fills @address in, and returns its length. */
socklen_t wt_session_address(const struct wt_session *session, struct sockaddr_un *address);

#endif
