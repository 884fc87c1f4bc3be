// SPDX-License-Identifier: MIT
/* Asks through the channels, so that a served GPU is checked by the server that will read it. */
#include "amdgpu/check.h"

#include <stdlib.h>

#include <wavetap/channel.h>
#include <wavetap/wave_status.h>

#include "util/error.h"

static int discard(const struct wavetap_batch *batch, void *context)
{
	return 0;
}

static int run_check(const char *device)
{
	struct wavetap_reader *reader;
	int err = wavetap_reader_open(NULL, discard, NULL, &reader);

	if (err)
		return err;
	err = wavetap_enable(reader, device, WAVETAP_KIND_WAVES_CHECK);
	wavetap_reader_close(reader);
	return err;
}

int wt_check_waves(const char *device)
{
	struct wavetap_channel_status *channels = NULL;
	size_t count = 0;
	int gpus = 0, err = wavetap_list(&channels, &count);

	for (size_t i = 0; !err && i < count; i++) {
		const struct wavetap_channel_info *channel = &channels[i].channel;

		if (device && strcmp(channel->device, device) != 0)
			continue;
		if (wt_lists_meet(channel->desc.kinds, WAVETAP_KIND_WAVES_CHECK))
			err = run_check(channel->device);
		if (!wt_lists_meet(channel->desc.kinds, WAVETAP_KIND_WAVES))
			continue;
		gpus++;
		if (!err && !channels[i].reachable)
			err = wt_fail(-EACCES, "the waves of %s take root, or the group wavetap",
				      channel->device);
	}
	free(channels);
	return err ?: gpus;
}
