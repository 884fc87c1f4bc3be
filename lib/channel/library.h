/* SPDX-License-Identifier: MIT */
/* The count of wavetap_init(), and the readers and providers that the last shutdown ends. */
#ifndef WT_CHANNEL_LIBRARY_H
#define WT_CHANNEL_LIBRARY_H

#include <sys/queue.h>

#include "util/util.h"

/* How long a provider gets for anything, unless the reader says otherwise. */
#define WT_TIMEOUT_MS 5000

struct wt_member;

struct wt_member_ops {
	/* May be called again, and from two threads. Gives up at @deadline with -ETIMEDOUT. */
	int (*end)(struct wt_member *member, int64_t deadline);
	void (*free)(struct wt_member *member);
};

struct wt_member {
	const struct wt_member_ops *ops;
	const char *name; /* unique among the members, or NULL */
	unsigned int references;
	bool has_joined;
	LIST_ENTRY(wt_member) link;
};

/* Visible so that a test can start near the limit. */
extern int32_t wt_init_count;

/* Fails unless the library is initialised. */
int wt_library_check(void);
int wt_not_initialised(void);

void wt_member_get(struct wt_member *member);
void wt_member_put(struct wt_member *member);

/* The library holds a reference of its own from joining to leaving. */
int wt_member_join(struct wt_member *member);
void wt_member_leave(struct wt_member *member);

/* Calls @visit for the members that have @ops, until it fails. It must not join or leave. */
int wt_members_visit(const struct wt_member_ops *ops,
		     int (*visit)(struct wt_member *member, void *context), void *context);

#endif
