// SPDX-License-Identifier: MIT
#include "ascend/driver.h"

#include <stdarg.h>

#include "ascend/cann.h"
#include "util/error.h"

#define LIBRARY "libascend_hal.so"
#define PERIOD	20
#define ON	1

#define BIND(name) (hal->name = (__typeof__(hal->name))dlsym(library, #name))

int wt_hal_load(struct wt_hal *hal)
{
	void *library = wt_cann_open(LIBRARY);
	const char *cause;

	if (!library) {
		/* The loader names what it could not find: the library, or one that it needs. */
		cause = dlerror();
		return wt_fail(strncmp(cause, LIBRARY ":", strlen(LIBRARY ":")) ? -ELIBACC :
										  -ENOENT,
			       "cannot load the Ascend driver's library: %s", cause);
	}
	BIND(halProfDataFlush);
	if (BIND(drvGetDevNum) && BIND(drvGetDevIDs) && BIND(halGetDeviceInfo) &&
	    BIND(prof_drv_get_channels) && BIND(prof_drv_start) && BIND(prof_stop) &&
	    BIND(prof_channel_read) && BIND(prof_channel_poll))
		return 0;
	return wt_fail(-ELIBBAD, "the Ascend driver's library cannot profile: %s", dlerror());
}

static const struct meaning {
	int result, error;
	const char *text;
} meanings[] = {
	{ 1, -ENODEV, "no device" },
	{ 2, -ENODEV, "bad device" },
	{ 3, -EINVAL, "bad value" },
	{ WT_HAL_WRONG_STATE, -EBUSY, "wrong state" },
	{ 40, -ENOMEM, "no memory" },
	{ WT_HAL_UNSUPPORTED, -EOPNOTSUPP, "not supported" },
	{ -2, -ETIME, "timed out" },
	{ WT_HAL_STARTED, -EBUSY, "already started" },
	{ WT_HAL_STOPPED, -EPIPE, "already stopped" },
	{ -5, -EINTR, "interrupted" },
	{ -7, -EOPNOTSUPP, "not supported" },
	{ -10, -ENOSPC, "out of sub-channels" },
	{ -11, -ENOSPC, "out of sub-channels" },
};

int wt_hal_fail(int result, const char *format, ...)
{
	struct meaning meaning = { result, -EIO, "failure" };
	char action[256];
	va_list args;

	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (meanings[i].result == result)
			meaning = meanings[i];
	va_start(args, format);
	vsnprintf(action, sizeof(action), format, args);
	va_end(args);
	return wt_fail(meaning.error, "%s: the driver says %d (%s)", action, result, meaning.text);
}

int wt_hal_find_channel(const struct wt_hal *hal, uint32_t device, enum wt_hal_channel channel)
{
	struct wt_hal_channel_list list = { 0 };
	int result = hal->prof_drv_get_channels(device, &list);

	if (result)
		return wt_hal_fail(result, "cannot list the channels of NPU %u", device);
	if (!list.count || list.count > WT_HAL_CHANNELS_MAX)
		return wt_fail(-EPROTO, "the driver says that NPU %u has %u channels", device,
			       list.count);
	for (uint32_t i = 0; i < list.count; i++)
		if (list.channels[i].id == channel)
			return 0;
	return wt_fail(-ENXIO, "NPU %u has no channel %u", device, channel);
}

struct firmware_config {
	uint32_t period, task_track, cpu_usage, core_status, timeline, vector_status, keypoint,
		memcpy, block_dim;
};

struct stars_config {
	uint32_t task_log, pmu, cdqm, vpc, jpeg_decode, jpeg_encode, ffts_subtask, ffts_block, sdma,
		delay, block_shrink;
};

int wt_hal_start(const struct wt_hal *hal, uint32_t device, const struct wt_npu_chip *chip,
		 enum wt_hal_channel channel)
{
	struct firmware_config firmware = { .period = PERIOD, .keypoint = ON, .block_dim = ON };
	struct stars_config stars = { .task_log = ON, .ffts_subtask = ON };
	struct wt_hal_start start = {
		.period = chip->is_v6 ? 0 : PERIOD,
		.is_real_time = true,
		.config = channel == WT_HAL_STARS ? (void *)&stars : &firmware,
		.config_size = channel == WT_HAL_STARS ? sizeof(stars) : sizeof(firmware),
	};
	int err = wt_hal_find_channel(hal, device, channel), result;

	if (err)
		return err;
	result = hal->prof_drv_start(device, channel, &start);
	if (result == WT_HAL_WRONG_STATE || result == WT_HAL_STARTED)
		return wt_hal_fail(result,
				   "another profiler has channel %u of NPU %u; stop it, or let "
				   "`wavetap serve` share the channel between readers",
				   channel, device);
	return result ? wt_hal_fail(result, "cannot start channel %u of NPU %u", channel, device) :
			0;
}
