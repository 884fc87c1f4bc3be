// SPDX-License-Identifier: MIT
#include "hang/timeouts.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef HAVE_LIBKMOD
#include <libkmod.h>
#endif

#include "hang/records.h"
#include "util/clock.h"

#define MODULE	  "/sys/bus/pci/drivers/amdgpu/module"
#define PARAMETER "lockup_timeout"
#define TEXT_SIZE 1024

/* The shortest that any amdgpu has had, so that the waves are seen in time. */
#define AMDGPU_ASSUMED_NS (2 * NS_PER_S)
#define OTHERS_ASSUMED_NS (10 * NS_PER_S)
#define VGEM_NS		  (10 * NS_PER_S)
#define LONGEST_MS	  (24 * 3600 * 1000L)

static void set_known(struct wt_timeout *timeout, long ms)
{
	/* 0 keeps the default. So does "never", as a measure of what is too long. */
	if (ms > 0)
		*timeout = (struct wt_timeout){ MIN(ms, LONGEST_MS) * NS_PER_MS,
						WT_INCIDENT_TIMEOUT_KNOWN };
	else if (ms < 0)
		timeout->flags = 0;
}

/* "(default: for bare metal 10000 for non-compute jobs and 60000 for compute jobs; ..." */
static void parse_defaults(struct wt_timeouts *timeouts, const char *description)
{
	const char *all = strstr(description, "default"), *compute;

	if (!all)
		return;
	for (size_t i = 0; i < WT_ENGINES; i++)
		set_known(&timeouts->amdgpu[i], strtol(all + strcspn(all, "0123456789"), NULL, 10));
	compute = strstr(all, " for compute");
	while (compute && isdigit((unsigned char)compute[-1]))
		compute--;
	if (compute)
		set_known(&timeouts->amdgpu[WT_ENGINE_COMPUTE], strtol(compute, NULL, 10));
}

void wt_timeouts_parse(struct wt_timeouts *timeouts, const char *description, const char *value)
{
	bool is_single = !strchr(value, ','), spares_compute = strstr(description, "non-compute");

	for (size_t i = 0; i < WT_ENGINES; i++)
		timeouts->amdgpu[i] = (struct wt_timeout){ AMDGPU_ASSUMED_NS };
	parse_defaults(timeouts, description);
	for (size_t i = 0; i < WT_ENGINES; i++) {
		if (!is_single || !spares_compute || i != WT_ENGINE_COMPUTE)
			set_known(&timeouts->amdgpu[i], strtol(value, NULL, 0));
		if (!is_single)
			value = strchr(value, ',') ? strchr(value, ',') + 1 : "";
	}
}

#ifdef HAVE_LIBKMOD

static void read_description(const struct kmod_module *module, char *description)
{
	struct kmod_list *list = NULL, *item;

	kmod_module_get_info(module, &list);
	kmod_list_foreach(item, list) {
		const char *text = kmod_module_info_get_value(item);

		if (!strcmp(kmod_module_info_get_key(item), "parm") &&
		    !strncmp(text, PARAMETER ":", strlen(PARAMETER ":")))
			snprintf(description, TEXT_SIZE, "%s", text);
	}
	kmod_module_info_free_list(list);
}

/* The driver cuts its copy at the first comma. The whole is in modprobe.d or the command line. */
static void complete_value(const struct kmod_module *module, char *value)
{
	const char *options = kmod_module_get_options(module) ?: "";
	size_t length = strlen(value);

	while (length && (options = strstr(options, PARAMETER "="))) {
		options += strlen(PARAMETER "=");
		options += *options == '"';
		if (!strncmp(options, value, length) && options[length] == ',')
			snprintf(value, TEXT_SIZE, "%.*s", (int)strcspn(options, " \t\""), options);
	}
}

static void ask_libkmod(char *description, char *value)
{
	char path[PATH_MAX];
	struct kmod_ctx *kmod = realpath(MODULE, path) ? kmod_new(NULL, NULL) : NULL;
	struct kmod_module *module;

	if (kmod)
		kmod_set_log_priority(kmod, 0);
	if (kmod && !kmod_module_new_from_name(kmod, basename(path), &module)) {
		read_description(module, description);
		complete_value(module, value);
		kmod_module_unref(module);
	}
	kmod_unref(kmod);
}

#endif /* HAVE_LIBKMOD */

static void read_amdgpu(struct wt_timeouts *timeouts)
{
	char description[TEXT_SIZE] = "", value[TEXT_SIZE];

	if (wt_read_short_file(MODULE "/parameters/" PARAMETER, value, sizeof(value)))
		value[0] = '\0';
#ifdef HAVE_LIBKMOD
	ask_libkmod(description, value);
#endif
	wt_timeouts_parse(timeouts, description, value);
}

static enum wt_engine engine_of(const char *ring)
{
	static const struct {
		char prefix[8];
		enum wt_engine engine;
	} rings[] = {
		{ "gfx", WT_ENGINE_GFX },
		{ "comp", WT_ENGINE_COMPUTE },
		{ "sdma", WT_ENGINE_SDMA },
		{ "page", WT_ENGINE_SDMA },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rings); i++)
		if (!strncmp(ring, rings[i].prefix, strlen(rings[i].prefix)))
			return rings[i].engine;
	return WT_ENGINE_VIDEO;
}

struct wt_timeout wt_timeout_of(struct wt_timeouts *timeouts, const char *driver,
				const char *timeline)
{
	if (!strcmp(driver, "vgem"))
		return (struct wt_timeout){ VGEM_NS,
					    WT_INCIDENT_TIMEOUT_KNOWN | WT_INCIDENT_SELF_SIGNALS };
	if (strcmp(driver, "amdgpu") != 0)
		return (struct wt_timeout){ OTHERS_ASSUMED_NS };
	if (!timeouts->amdgpu[0].ns)
		read_amdgpu(timeouts);
	return timeouts->amdgpu[engine_of(timeline)];
}
