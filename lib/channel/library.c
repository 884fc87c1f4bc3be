// SPDX-License-Identifier: MIT
#include "channel/library.h"

#include <pthread.h>

#include <wavetap/channel.h>

#include "channel/devices.h"
#include "util/clock.h"
#include "util/error.h"

/* Held for the whole of a shutdown, so that an init never returns into a half-ended library. */
static pthread_mutex_t count_lock = PTHREAD_MUTEX_INITIALIZER;
int32_t wt_init_count;

static pthread_mutex_t members_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, wt_member) members;
static bool takes_members;

int wt_not_initialised(void)
{
	return wt_fail(-EINVAL, "the library is not initialised");
}

int wt_library_check(void)
{
	bool is_up;

	pthread_mutex_lock(&members_lock);
	is_up = takes_members;
	pthread_mutex_unlock(&members_lock);
	return is_up ? 0 : wt_not_initialised();
}

void wt_member_get(struct wt_member *member)
{
	__atomic_add_fetch(&member->references, 1, __ATOMIC_RELAXED);
}

void wt_member_put(struct wt_member *member)
{
	/* Pairs with itself: whoever frees has seen what every other holder did. */
	if (!__atomic_sub_fetch(&member->references, 1, __ATOMIC_ACQ_REL))
		member->ops->free(member);
}

static bool is_taken(const char *name)
{
	struct wt_member *member;

	LIST_FOREACH(member, &members, link)
		if (member->name && !strcmp(member->name, name))
			return true;
	return false;
}

int wt_member_join(struct wt_member *member)
{
	int err = 0;

	pthread_mutex_lock(&members_lock);
	if (!takes_members) {
		err = wt_not_initialised();
	} else if (member->name && is_taken(member->name)) {
		err = wt_fail(-EEXIST, "this process already provides a device %s", member->name);
	} else {
		wt_member_get(member);
		member->has_joined = true;
		LIST_INSERT_HEAD(&members, member, link);
	}
	pthread_mutex_unlock(&members_lock);
	return err;
}

static void unlink_member(struct wt_member *member)
{
	LIST_REMOVE(member, link);
	member->has_joined = false;
}

void wt_member_leave(struct wt_member *member)
{
	bool had_joined;

	pthread_mutex_lock(&members_lock);
	had_joined = member->has_joined;
	if (had_joined)
		unlink_member(member);
	pthread_mutex_unlock(&members_lock);
	if (had_joined)
		wt_member_put(member);
}

int wt_members_visit(const struct wt_member_ops *ops,
		     int (*visit)(struct wt_member *member, void *context), void *context)
{
	struct wt_member *member;
	int err = 0;

	pthread_mutex_lock(&members_lock);
	LIST_FOREACH(member, &members, link)
		if (!err && member->ops == ops)
			err = visit(member, context);
	pthread_mutex_unlock(&members_lock);
	return err;
}

static void take_members(bool takes)
{
	pthread_mutex_lock(&members_lock);
	takes_members = takes;
	pthread_mutex_unlock(&members_lock);
}

/* The library's reference goes to the caller. */
static struct wt_member *pop_member(void)
{
	struct wt_member *member;

	pthread_mutex_lock(&members_lock);
	member = LIST_FIRST(&members);
	if (member)
		unlink_member(member);
	pthread_mutex_unlock(&members_lock);
	return member;
}

static int take_down(void)
{
	struct wt_member *member;
	int err = 0;

	take_members(false);
	while ((member = pop_member())) {
		int64_t deadline = wt_monotonic_ns() + WT_TIMEOUT_MS * NS_PER_MS;

		err = member->ops->end(member, deadline) ?: err;
		wt_member_put(member);
	}
	wt_systems_forget();
	return err;
}

int wavetap_init(void)
{
	int err = 0;

	pthread_mutex_lock(&count_lock);
	if (wt_init_count == INT32_MAX)
		err = wt_fail(-EOVERFLOW, "the library is initialised %d times already", INT32_MAX);
	else if (!wt_init_count++)
		take_members(true);
	pthread_mutex_unlock(&count_lock);
	return err;
}

int wavetap_shutdown(void)
{
	int err = 0;

	pthread_mutex_lock(&count_lock);
	if (!wt_init_count)
		err = wt_not_initialised();
	else if (!--wt_init_count)
		err = take_down();
	pthread_mutex_unlock(&count_lock);
	return err;
}
