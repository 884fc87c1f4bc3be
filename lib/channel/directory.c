// SPDX-License-Identifier: MIT
#include "channel/directory.h"

#include "channel/devices.h"
#include "channel/hub.h"
#include "util/error.h"

#define HOST_KINDS "fence,sched"

static bool has_device(const struct wt_directory *directory, const char *device)
{
	wt_array_for_each(entry, directory)
		if (!strcmp(entry->status.channel.device, device))
			return true;
	return false;
}

static void remove_device(struct wt_directory *directory, const char *device)
{
	size_t kept = 0;

	wt_array_for_each(entry, directory)
		if (strcmp(entry->status.channel.device, device) != 0)
			directory->items[kept++] = *entry;
	directory->count = kept;
}

static struct wt_listing describe_feed(struct wavetap_feed *feed)
{
	struct wt_listing entry = {
		.status = { .channel.desc = feed->desc, .embedded = true, .reachable = true },
		.instance = feed->provider->instance,
		.feed = feed,
	};
	const struct wt_outlet *outlet;
	struct wt_hub *hub = feed->hub;

	memcpy(entry.status.channel.device, feed->provider->device, WAVETAP_NAME_SIZE);
	pthread_mutex_lock(&hub->lock);
	LIST_FOREACH(outlet, &hub->outlets, link)
		entry.status.readers++;
	entry.status.records = hub->records;
	entry.status.bytes = hub->bytes;
	entry.status.lost = hub->lost;
	pthread_mutex_unlock(&hub->lock);
	return entry;
}

/* Hardware has one owner, so a system's device gives way to a served one. A program's does not. */
static int add_embedded(struct wt_member *member, void *context)
{
	struct wavetap_provider *provider = container_of(member, struct wavetap_provider, member);
	struct wt_directory *directory = context;

	if (provider->transport != &wt_embedded_transport ||
	    (provider->is_builtin && has_device(directory, provider->device)))
		return 0;
	remove_device(directory, provider->device);
	for (uint32_t i = 0; i < provider->feed_count; i++) {
		int err = wt_array_add(directory, describe_feed(&provider->feeds[i]));

		if (err)
			return err;
		wt_member_get(member);
	}
	return 0;
}

static int compare_entries(const void *left, const void *right)
{
	const struct wavetap_channel_info *a = &((const struct wt_listing *)left)->status.channel;
	const struct wavetap_channel_info *b = &((const struct wt_listing *)right)->status.channel;

	return strverscmp(a->device, b->device) ?: strverscmp(a->desc.name, b->desc.name);
}

int wt_directory_scan(struct wt_directory *directory)
{
	int err = wt_udev_scan(directory);

	err = err ?: wt_members_visit(&wt_provider_ops, add_embedded, directory);
	if (directory->count)
		qsort(directory->items, directory->count, sizeof(*directory->items),
		      compare_entries);
	return err;
}

void wt_directory_free(struct wt_directory *directory)
{
	wt_array_for_each(entry, directory)
		if (entry->feed)
			wt_member_put(&entry->feed->provider->member);
	wt_array_free(directory);
}

int wt_directory_miss(const struct wt_directory *directory, const char *device, const char *kind)
{
	const char *look = "'wavetap list' shows what there is";
	char hint[WT_CAUSE_SIZE];

	if (kind && wt_list_has(HOST_KINDS, kind, strlen(kind)) && !has_device(directory, "host"))
		look = "it comes from the wavetap_host module, which 'sudo wavetap setup' loads";
	else if (kind && wt_systems_hint(kind, hint, sizeof(hint)))
		look = hint;
#ifndef HAVE_LIBUDEV
	if (look != hint)
		look = "this wavetap was built without libudev, and cannot find the module's channels";
#endif

	if (!device)
		return wt_fail(-ENOENT, "no channel has the kind '%s': %s", kind, look);
	if (!has_device(directory, device))
		return wt_fail(-ENOENT, "there is no device '%s': %s", device, look);
	if (!kind)
		return wt_fail(-ENOENT, "%s is read only for a kind that is named: %s", device,
			       look);
	return wt_fail(-ENOENT, "%s has no channel of the kind '%s': %s", device, kind, look);
}

int wavetap_list(struct wavetap_channel_status **channels, size_t *count)
{
	struct wt_directory directory = { 0 };
	int err = wt_library_check();

	*channels = NULL;
	*count = 0;
	if (err)
		return err;
	wt_systems_embed(NULL);
	err = wt_directory_scan(&directory);
	if (!err) {
		*channels = calloc(directory.count + 1, sizeof(**channels));
		err = *channels ? 0 : wt_no_memory();
	}
	for (; !err && *count < directory.count; ++*count)
		(*channels)[*count] = directory.items[*count].status;
	wt_directory_free(&directory);
	return err;
}
