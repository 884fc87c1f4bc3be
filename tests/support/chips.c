// SPDX-License-Identifier: MIT
#include "support/chips.h"

#include <stdio.h>

#include "channel/devices.h"

struct chips chips;

static int start(struct wavetap_call *call)
{
	chips.starts++;
	return 0;
}

static void release(void *context)
{
	chips.releases++;
}

static int find_chips(struct wt_probe *probe)
{
	static const struct wavetap_provider_ops ops = { .start = start, .release = release };
	static const struct wavetap_channel_desc channel = { "heat", "raw", "heat" };
	int err = 0;

	chips.probes++;
	snprintf(chips.volume, sizeof(chips.volume), "%s",
		 wt_probe_setting(probe, "chips.volume") ?: "unset");
	if (chips.count < 0)
		return wavetap_fail(chips.count, "the driver is too old");
	for (int i = 0; !err && i < chips.count; i++) {
		char name[WAVETAP_NAME_SIZE];
		const struct wavetap_provider_options options = {
			.device = name,
			.channels = &channel,
			.channel_count = 1,
			.ops = &ops,
		};

		snprintf(name, sizeof(name), "chip%d", i);
		err = wt_probe_add(probe, &options);
	}
	return err;
}

const struct wt_system chips_system = {
	.probe = find_chips,
	.kinds = "heat",
	.hint = "it takes a chip",
	.settings = "chips.volume",
};
