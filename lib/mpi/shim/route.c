// SPDX-License-Identifier: MIT
/*
 * Finds the definition that a call would have reached without the shim. That
 * may be another interposer's, such as TAMPI's, which must not be skipped.
 */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "mpi/shim/shim.h"

/* What a call returns in a process that has no such function. Every MPI takes it for an error. */
#define ERROR_NO_MPI 16

struct route {
	wt_mpi_function *next;
	bool understood;
};

struct site {
	const void *caller;
	wt_word number;
};

struct nth_object {
	unsigned int skip;
	char path[PATH_MAX];
};

static struct wt_mpi_call calls[WT_MPI_CALL_COUNT];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for @routes, and declaring @calls */
static struct wt_map routes;				 /* by struct site */

static int copy_nth_path(struct dl_phdr_info *object, size_t size, void *data)
{
	struct nth_object *nth = data;

	if (nth->skip--)
		return 0;
	snprintf(nth->path, sizeof(nth->path), "%s", object->dlpi_name);
	return 1;
}

/* The first library that, with what it needs, defines @name. Number 0 is the program. */
static void *find_any_scope(const char *name)
{
	void *shim = wt_mpi_open_object(calls);

	for (unsigned int i = 1;; i++) {
		struct nth_object nth = { .skip = i };
		void *scope;

		if (!dl_iterate_phdr(copy_nth_path, &nth))
			return NULL;
		scope = dlopen(nth.path, RTLD_LAZY | RTLD_NOLOAD);
		if (!scope)
			continue;
		if (scope != shim && dlsym(scope, name))
			return scope;
		dlclose(scope);
	}
}

/*
 * MPI is outside the global scope if it came with dlopen(RTLD_LOCAL), and each
 * plug-in may then have its own. After a tail call, @caller is not the plug-in.
 */
static void *find_local_scope(const char *name, const void *caller)
{
	void *scope = wt_mpi_open_object(caller);

	return scope && dlsym(scope, name) ? scope : find_any_scope(name);
}

static void declare(struct wt_mpi_call *call, enum wt_mpi_call_number number)
{
	const struct wt_mpi_row *row = &wt_mpi_rows[number];

	call->number = number;
	call->kind = row->kind;
	call->large = !strcmp(row->name + strlen(row->name) - 2, "_c");
	call->is_simple = (row->kind == KIND_SEND || row->kind == KIND_RECEIVE) &&
			  !row->signature[strspn(row->signature, WT_MPI_SIMPLE_LETTERS)];
	for (uint8_t i = 0; row->signature[i]; i++)
		call->place[(uint8_t)row->signature[i]] = i + 1;
	wt_mpi_declare(call);
	call->declared = true;
}

static void start_recording(void)
{
	wt_mpi_channel_open();
	if (wt_mpi_channel.emitter)
		wt_mpi_polls_start();
}

static void remember(const struct site *site, const struct route *route)
{
	struct route *copy = malloc(sizeof(*copy));

	if (!copy)
		return;
	*copy = *route;
	if (wt_map_get(&routes, site, sizeof(*site)) ||
	    wt_map_put(&routes, site, sizeof(*site), copy))
		free(copy);
}

static struct route find_route(const struct site *site)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const char *name = wt_mpi_rows[site->number].name + (site->caller ? strlen("P") : 0);
	struct wt_mpi_call *call = &calls[site->number];
	bool global = dlsym(RTLD_NEXT, name);
	void *scope = global ? RTLD_NEXT : find_local_scope(name, site->caller);
	struct route route = { 0 };

	if (!scope)
		return route;
	pthread_once(&once, start_recording);
	route.next = (wt_mpi_function *)dlsym(scope, name);
	route.understood = wt_mpi_channel.emitter && wt_mpi_adopt(scope);

	pthread_mutex_lock(&lock);
	if (wt_mpi_channel.emitter && !call->declared)
		declare(call, site->number);
	/* Pairs with the acquire in wt_mpi_enter(). */
	if (global && route.understood)
		__atomic_store_n(&call->next[!site->caller], route.next, __ATOMIC_RELEASE);
	else
		remember(site, &route);
	pthread_mutex_unlock(&lock);
	return route;
}

static __attribute__((noinline)) int enter_by_site(const struct site site, wt_word *args)
{
	const struct route *known;
	struct route route;

	pthread_mutex_lock(&lock);
	known = wt_map_get(&routes, &site, sizeof(site));
	pthread_mutex_unlock(&lock);
	if (known) {
		route = *known;
	} else {
		route = find_route(&site);
		dlerror(); /* Failed look-ups are not the program's business. */
	}
	if (!route.next)
		return ERROR_NO_MPI;
	if (!wt_mpi_channel.emitter)
		return wt_mpi_forward(route.next, args);
	return wt_mpi_trace(&calls[site.number], route.next, args, route.understood);
}

int wt_mpi_enter(enum wt_mpi_call_number number, wt_word *args, const void *caller)
{
	/* Pairs with the release in find_route(). */
	wt_mpi_function *next = __atomic_load_n(&calls[number].next[!caller], __ATOMIC_ACQUIRE);

	if (unlikely(!next))
		return enter_by_site((struct site){ caller, number }, args);
	if (calls[number].is_simple && wt_mpi_is_known_to_run())
		return wt_mpi_trace_simple(&calls[number], next, args);
	return wt_mpi_trace(&calls[number], next, args, true);
}
