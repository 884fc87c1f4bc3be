/* SPDX-License-Identifier: MIT */
/* libascend_hal.so, which is loaded at run time. */
#ifndef WT_ASCEND_DRIVER_H
#define WT_ASCEND_DRIVER_H

#include "ascend/chips.h"

#define WT_HAL_DEVICES_MAX  64
#define WT_HAL_CHANNELS_MAX 160
#define WT_HAL_RING_SIZE    (4u << 20)

enum wt_hal_channel { WT_HAL_FIRMWARE = 44, WT_HAL_STARS = 50 };
enum wt_hal_item { WT_HAL_VERSION = 1, WT_HAL_COUNTER = 13, WT_HAL_COUNTER_KHZ = 25 };

enum wt_hal_result {
	WT_HAL_STARTED = -3,
	WT_HAL_STOPPED = -4,
	WT_HAL_WRONG_STATE = 30,
	WT_HAL_UNSUPPORTED = 0xfffe,
};

struct wt_hal_start {
	uint32_t type, period, is_real_time;
	const void *config;
	uint32_t config_size;
};

struct wt_hal_channel_list {
	uint32_t chip, count;
	struct {
		char name[32];
		uint32_t type, id;
	} channels[WT_HAL_CHANNELS_MAX];
};

struct wt_hal_poll_entry {
	uint32_t device, channel;
};

/* The members have the library's names. */
struct wt_hal {
	int (*drvGetDevNum)(uint32_t *count);
	int (*drvGetDevIDs)(uint32_t *ids, uint32_t capacity);
	int (*halGetDeviceInfo)(uint32_t device, int32_t module, int32_t item, int64_t *value);
	int (*prof_drv_get_channels)(uint32_t device, struct wt_hal_channel_list *list);
	int (*prof_drv_start)(uint32_t device, uint32_t channel, struct wt_hal_start *start);
	int (*prof_stop)(uint32_t device, uint32_t channel);
	int (*prof_channel_read)(uint32_t device, uint32_t channel, void *out, uint32_t capacity);
	int (*prof_channel_poll)(struct wt_hal_poll_entry *out, int capacity, int seconds);
	/* Older drivers lack this one. */
	int (*halProfDataFlush)(uint32_t device, uint32_t channel, uint32_t *pending);
};

/* Fails with -ENOENT if there is no library. It is never unloaded, as it has threads. */
int wt_hal_load(struct wt_hal *hal);

/* Fails with the errno for the driver's @result, and a cause that starts with the text. */
int wt_hal_fail(int result, const char *format, ...) WT_PRINTF(2, 3);

/* These check that the device has the channel; the second also starts it. */
int wt_hal_find_channel(const struct wt_hal *hal, uint32_t device, enum wt_hal_channel channel);
int wt_hal_start(const struct wt_hal *hal, uint32_t device, const struct wt_npu_chip *chip,
		 enum wt_hal_channel channel);

#endif
