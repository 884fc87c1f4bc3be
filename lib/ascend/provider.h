/* SPDX-License-Identifier: MIT */
/*
 * NPUs as providers. The library counts a channel's readers and makes one call
 * at a time for it. One thread polls for all channels, as the driver has one
 * queue for the process.
 */
#ifndef WT_ASCEND_PROVIDER_H
#define WT_ASCEND_PROVIDER_H

#include <pthread.h>

#include <wavetap/provider.h>

#include "ascend/driver.h"
#include "ascend/stamp.h"

#define WT_NPU_CHANNELS 2

struct wt_npu_port {
	struct wt_npu_device *device;
	enum wt_hal_channel number;
	int64_t settle_ms; /* after a flush */
	int stop_result;
	bool stop_failed; /* so the driver may still count it as started */

	uint64_t bytes_read; /* atomic */
	bool is_stopping;    /* atomic */

	pthread_mutex_t read_lock; /* for all below; never held across a start, stop or flush */
	struct wavetap_feed *feed; /* NULL unless it is being read */
	struct wt_npu_stamper stamper;
	uint8_t *bytes;
	size_t rest; /* of a record that the next read goes on with */
	struct wt_record *records;
};

struct wt_npu_device {
	struct wt_npu_driver *driver;
	uint32_t id;
	struct wt_npu_port ports[WT_NPU_CHANNELS];

	pthread_mutex_t clock_lock;
	struct wt_npu_clock clock;
	int64_t anchored_at;
};

struct wt_npu_driver {
	struct wt_hal hal;
	uint32_t count;
	struct wt_npu_device devices[WT_HAL_DEVICES_MAX];

	pthread_mutex_t lock; /* for all below */
	pthread_cond_t changed;
	unsigned int references, running;
	bool has_thread;
	pthread_t thread;
};

/* reading.c */

/* Takes a new anchor for a counter of @rate. */
int wt_npu_anchor(struct wt_npu_device *device, struct wt_npu_rate rate);
/* Between these two, the port's records reach @feed. */
int wt_npu_port_open(struct wt_npu_port *port, struct wavetap_feed *feed, uint32_t record_size);
void wt_npu_port_close(struct wt_npu_port *port);
/* Reads once, unless another thread is at it. False: there was nothing. */
bool wt_npu_port_read(struct wt_npu_port *port);

#endif
