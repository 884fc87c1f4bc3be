// SPDX-License-Identifier: MIT
/* The environment that leads a program, and the shims, to the recorder. */
#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "record/private.h"
#include "systems.h"
#include "trace/alignment.h"
#include "util/error.h"

#define SHIM_FOLDER "wavetap"

bool wt_is_program_kind(const char *kind)
{
	/* A shim only adds to what a device gives of a kind. */
	wt_for_each_system(system)
		if (system->shim_kinds && wt_list_has(system->shim_kinds, kind, strlen(kind)))
			return !wt_list_has(system->kinds ?: "", kind, strlen(kind));
	return !strcmp(kind, WT_APP_KIND);
}

/* The entry that sets @name, or else a new, empty one. */
static char **entry_for(struct wt_environment *environment, const char *name)
{
	size_t length = strlen(name);

	wt_array_for_each(entry, environment)
		if (!strncmp(*entry, name, length) && (*entry)[length] == '=')
			return entry;
	return wt_array_add(environment, NULL) ? NULL : &environment->items[environment->count - 1];
}

/* Sets @name to @value; with @keep, before a ':' and the value that it has. */
static int set(struct wt_environment *environment, const char *name, const char *value, bool keep)
{
	char **entry = entry_for(environment, name), *text;
	const char *old;

	if (!entry)
		return -ENOMEM;
	old = keep && *entry ? *entry + strlen(name) + 1 : "";
	if (asprintf(&text, "%s=%s%s%s", name, value, *old ? ":" : "", old) < 0)
		return wt_no_memory();
	free(*entry);
	*entry = text;
	return 0;
}

static int set_session(struct wt_environment *environment, const struct wt_session *session,
		       const char *kinds)
{
	char text[WT_SESSION_NUMBERS * sizeof("0123456789abcdef") + WT_KINDS_SIZE_MAX], *at = text;
	uint64_t numbers[WT_SESSION_NUMBERS];

	if (strlen(kinds) >= WT_KINDS_SIZE_MAX)
		return wt_fail(-E2BIG, "the list of kinds is over %d bytes long",
			       WT_KINDS_SIZE_MAX);
	memcpy(numbers, session, sizeof(numbers));
	for (size_t i = 0; i < WT_SESSION_NUMBERS; i++)
		at += sprintf(at, "%" PRIx64 ":", numbers[i]);
	memcpy(at, kinds, strlen(kinds) + 1);
	return set(environment, WT_SESSION_VARIABLE, text, false);
}

/* Beside this library, wherever that was put. */
static int find_shim_folder(char folder[PATH_MAX])
{
	char library[PATH_MAX];
	Dl_info info;

	if (!dladdr((void *)find_shim_folder, &info) || !realpath(info.dli_fname, library))
		return wt_fail_errno("cannot find the folder of libwavetap");
	snprintf(folder, PATH_MAX, "%s/" SHIM_FOLDER, dirname(library));
	return 0;
}

static int preload(struct wt_environment *environment, const char *folder, const char *shim)
{
	char path[PATH_MAX + NAME_MAX];
	int err;

	snprintf(path, sizeof(path), "%s/%s", folder, shim);
	if (access(path, R_OK))
		return 0; /* not installed */
	/* LD_PRELOAD is split at spaces, and LD_LIBRARY_PATH is not. */
	if (strchr(path, ' ')) {
		err = set(environment, "LD_LIBRARY_PATH", folder, true);
		return err ?: set(environment, "LD_PRELOAD", shim, true);
	}
	return set(environment, "LD_PRELOAD", path, true);
}

static int add_shims(struct wt_environment *environment, const char *kinds)
{
	char folder[PATH_MAX];
	int err = find_shim_folder(folder);

	wt_for_each_system(system)
		if (!err && system->shim && (!kinds || wt_lists_meet(kinds, system->shim_kinds)))
			err = preload(environment, folder, system->shim);
	/* Else a program built with AddressSanitizer will not start behind a preloaded library. */
	return err ?: set(environment, "ASAN_OPTIONS", "verify_asan_link_order=0", true);
}

static int set_job(struct wt_environment *environment, const char *folder)
{
	char path[PATH_MAX];
	int err = set(environment, WT_FOLDER_VARIABLE, realpath(folder, path) ?: folder, false);

	if (err || getenv(WT_SYNC_VARIABLE))
		return err;
	return set(environment, WT_SYNC_VARIABLE, WT_SYNC_ON, false);
}

int wt_environment_make(struct wt_environment *environment, const struct wt_session *session,
			const char *kinds, const char *job_folder)
{
	int err;

	for (char **entry = environ; entry && *entry; entry++) {
		char *copy = strdup(*entry);

		if (!copy || wt_array_add(environment, copy)) {
			free(copy);
			return wt_no_memory();
		}
	}
	err = set_session(environment, session, kinds ?: WT_ALL_KINDS);
	if (job_folder)
		err = err ?: set_job(environment, job_folder);
	err = err ?: add_shims(environment, kinds);
	return err ?: wt_array_add(environment, NULL);
}

void wt_environment_free(struct wt_environment *environment)
{
	wt_array_for_each(entry, environment)
		free(*entry);
	wt_array_free(environment);
}
