// SPDX-License-Identifier: MIT
#include "channel/devices.h"

#include <stdio.h>

#include <wavetap/base.h>

#include "channel/provider.h"
#include "channel/tap.h"
#include "systems.h"
#include "util/error.h"

struct wt_probe {
	struct wavetap_serve_options options;
	bool serves;
	unsigned int added;
};

struct probed {
	const struct wt_system *system;
	char failure[WT_CAUSE_SIZE];
};

static pthread_mutex_t probed_lock = PTHREAD_MUTEX_INITIALIZER;
static WT_ARRAY(struct probed) probed;

int wt_probe_add(struct wt_probe *probe, const struct wavetap_provider_options *options)
{
	struct wavetap_provider_options ours = *options;
	struct wavetap_provider *provider = NULL;
	int err = 0;

	ours.size = sizeof(ours);
	ours.served = probe->serves;
	if (!probe->options.device || !strcmp(probe->options.device, ours.device))
		err = wt_provider_open(&ours, true, &provider);
	if (provider) {
		probe->added++;
		wt_member_put(&provider->member); /* the library's reference remains */
	} else if (ours.ops && ours.ops->release) {
		ours.ops->release(ours.context);
	}
	/* The program has opened or served this device itself. */
	return err == -EEXIST && !probe->serves ? 0 : err;
}

const char *wt_probe_setting(const struct wt_probe *probe, const char *key)
{
	const char *value = NULL;

	for (const char *const *at = probe->options.settings; at && *at; at++) {
		size_t length = strcspn(*at, "=");

		if (length == strlen(key) && !memcmp(*at, key, length))
			value = *at + length + ((*at)[length] == '=');
	}
	return value;
}

static bool has_kind(const struct wt_system *system, const char *kind)
{
	return system->probe && (!kind || wt_list_has(system->kinds ?: "", kind, strlen(kind)));
}

static struct probed *find_probed(const struct wt_system *system)
{
	wt_array_for_each(entry, &probed)
		if (entry->system == system)
			return entry;
	return NULL;
}

/* One system's trouble must not keep a reader from the others: it is kept for who asks. */
void wt_systems_embed(const char *kind)
{
	pthread_mutex_lock(&probed_lock);
	wt_for_each_system(system) {
		struct probed entry = { .system = system };
		struct wt_probe probe = { 0 };

		if (!has_kind(system, kind) || find_probed(system) ||
		    wt_array_reserve(&probed, probed.count + 1))
			continue;
		if (system->probe(&probe))
			snprintf(entry.failure, sizeof(entry.failure), "%s", wavetap_error());
		probed.items[probed.count++] = entry;
	}
	pthread_mutex_unlock(&probed_lock);
}

void wt_systems_forget(void)
{
	pthread_mutex_lock(&probed_lock);
	wt_array_free(&probed);
	pthread_mutex_unlock(&probed_lock);
}

bool wt_systems_hint(const char *kind, char *text, size_t size)
{
	text[0] = '\0';
	pthread_mutex_lock(&probed_lock);
	wt_array_for_each(entry, &probed)
		if (has_kind(entry->system, kind))
			snprintf(text, size, "%s",
				 entry->failure[0] ? entry->failure : (entry->system->hint ?: ""));
	pthread_mutex_unlock(&probed_lock);
	return text[0];
}

static int check_setting(const char *setting)
{
	size_t length = strcspn(setting, "=");
	char known[WT_CAUSE_SIZE] = "";

	wt_for_each_system(system) {
		size_t used = strlen(known);

		if (!system->settings)
			continue;
		if (wt_list_has(system->settings, setting, length))
			return 0;
		snprintf(known + used, sizeof(known) - used, "%s%s", used ? "," : "",
			 system->settings);
	}
	return wt_fail(-EINVAL, "there is no setting '%.*s'%s%s", (int)length, setting,
		       known[0] ? "; there are " : "", known);
}

int wavetap_serve(const struct wavetap_serve_options *options)
{
	struct wt_probe probe = { .serves = true };
	int err = wt_library_check();

	err = err ?: wt_copy_options(&probe.options, sizeof(probe.options), options);
	for (const char *const *at = probe.options.settings; !err && at && *at; at++)
		err = check_setting(*at);
	if (err)
		return err;
	wt_for_each_system(system) {
		/* A system that fails may not be the one that has the device asked for. */
		if (system->probe && (probe.options.device ? !probe.added : !err))
			err = system->probe(&probe) ?: probe.added ? 0 : err;
	}
	if (err || probe.added)
		return err;
	if (probe.options.device)
		return wt_fail(-ENOENT, "there is no device '%s' to serve", probe.options.device);
	return wt_fail(-ENOENT, "this machine has no device that wavetap can serve");
}
