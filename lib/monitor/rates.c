// SPDX-License-Identifier: MIT
/* Each channel's readers, rates and loss, from the difference between two listings. */
#include "monitor/private.h"
#include "util/error.h"
#include "util/json.h"

static const struct wavetap_channel_status *find(const struct wt_rates *rates,
						 const struct wavetap_channel_info *channel)
{
	for (size_t i = 0; i < rates->count; i++)
		if (!memcmp(&rates->channels[i].channel, channel, sizeof(*channel)))
			return &rates->channels[i];
	return NULL;
}

bool wt_rates_have(const struct wt_rates *rates, const struct wavetap_channel_info *channel)
{
	return find(rates, channel);
}

static struct wavetap_channel_status find_before(const struct wt_rates *rates,
						 const struct wavetap_channel_status *now)
{
	const struct wavetap_channel_status *old = find(rates, &now->channel);

	/* Fewer records than before: it is a new device under the old name. */
	return old && old->records <= now->records ? *old : (struct wavetap_channel_status){ 0 };
}

static int add_rate(struct json_object *row, const char *key, uint64_t count, int64_t ns)
{
	return wt_json_add_int(row, key, (int64_t)((double)count * NS_PER_S / (double)MAX(ns, 1)));
}

static int add_row(struct json_object *row, const struct wt_rates *rates,
		   const struct wavetap_channel_status *now, int64_t ns)
{
	const struct wavetap_channel_status before = find_before(rates, now);
	int err = wt_json_add_text(row, "device", now->channel.device);

	err = err ?: wt_json_add_text(row, "channel", now->channel.desc.name);
	err = err ?: wt_json_add_int(row, "readers", now->readers);
	err = err ?: add_rate(row, "records_a_second", now->records - before.records, ns);
	err = err ?: add_rate(row, "bytes_a_second", now->bytes - before.bytes, ns);
	err = err ?: wt_json_add_int(row, "lost", (int64_t)now->lost);
	return err ?: wt_json_add(row, "reachable", json_object_new_boolean(now->reachable));
}

int wt_report_rates(struct wt_rates *rates, const char *device, int64_t ns,
		    struct json_object *report)
{
	struct json_object *list = wt_json_add_list(report, "channels");
	struct wt_rates now;
	int err = wavetap_list(&now.channels, &now.count);

	if (err)
		return err;
	for (size_t i = 0; !err && i < now.count; i++)
		if (!device || !strcmp(device, now.channels[i].channel.device))
			err = add_row(wt_json_add_object(list, NULL), rates, &now.channels[i], ns);
	free(rates->channels);
	*rates = now;
	return err;
}
