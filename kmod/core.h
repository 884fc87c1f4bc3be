/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the files of wavetap.ko share.
 *
 * A node is the core's side of a provider's channel, and outlives it while files
 * are open. A reader is an open file, with a ring on each of the node's lanes.
 *
 * Locks nest as reader->ioctl_lock, then node->lock. The second is never held
 * across a provider's operation or an access to user memory.
 */
#ifndef WAVETAP_CORE_H
#define WAVETAP_CORE_H

#include <linux/cdev.h>
#include <linux/completion.h>
#include <linux/device.h>
#include <linux/irq_work.h>
#include <linux/mutex.h>
#include <linux/poll.h>
#include <linux/workqueue.h>

#include <wavetap/driver.h>

#define WT_MINORS 4096

struct wt_ring {
	struct wavetap_writer writer;
	struct wt_reader *reader;
	struct wavetap_block *block; /* the open one, or NULL */
	u64 next_number;
	u64 message;			  /* the one of which it has taken every fragment so far */
	s32 sample_debt;		  /* see wants_sample() */
	u64 woken_for;			  /* see wavetap_nudge() */
	u64 overdue_head, overdue_missed; /* all up to these has waited long enough */
} ____cacheline_aligned;

/* What a reader waits for. */
struct wt_request {
	struct list_head link; /* in node->requests */
	enum wavetap_operation operation;
	u32 timeout_ms;
	int result;
	u64 owed;
	struct completion done;
};

struct wt_reader {
	struct wavetap_node *node;
	struct mutex ioctl_lock; /* one start, stop or flush at a time */
	struct wavetap_start settings;
	struct wt_ring *rings;
	bool is_mappable; /* a start has succeeded, so rings and their layout stay */

	/* Under node->lock. */
	struct list_head link; /* in node->readers, while it has rings */
	struct wt_request request;
	struct pid *pid;  /* of the process that last started it */
	bool is_attached; /* writers see its rings */
	bool is_holding;  /* it keeps the provider running */
	bool has_ended;

	wait_queue_head_t wait;
	struct irq_work nudge;
	struct work_struct wake;
	struct delayed_work latency;
};

struct wavetap_node {
	struct device dev;
	struct cdev cdev;
	struct dentry *debugfs;
	char device_name[WAVETAP_NAME_SIZE];
	struct wavetap_channel_desc desc;
	bool is_user;

	struct wavetap_lane *lanes;
	unsigned int lane_count;
	u64 messages; /* fragmented so far; the provider's own serialisation guards it */
	atomic64_t refused;
	struct workqueue_struct *workqueue; /* its device's */
	wait_queue_head_t gone;		    /* for polls of readers that have no rings yet */

	struct mutex lock;		 /* all below */
	struct wavetap_channel *channel; /* NULL once it is gone */
	bool is_in_service;		 /* its provider may be called */
	bool is_running;
	u32 rate_hz;
	int stop_result;
	u64 past_lost; /* by readers that have left */
	struct list_head readers;
	struct list_head requests;
	struct wt_reader *serving; /* whose request is with the provider, while it still waits */
	u32 timeout_ms;		   /* of that request */
	struct work_struct work;

	u8 *definitions;
	size_t definitions_size, definitions_room;
};

#define wt_for_each_ring(ring, reader) \
	for (ring = (reader)->rings; ring < (reader)->rings + (reader)->node->lane_count; ring++)

#define WT_TIMEOUT_MS 10000

/* main.c */
extern dev_t wt_first_dev;

/* device.c */
struct wavetap_device *wt_register(const char *name, struct wavetap_channel *channels,
				   unsigned int count, bool is_user);

/* sysfs.c */
extern struct class wt_class;

/* debugfs.c */
extern struct dentry *wt_debugfs;
void wt_debugfs_add(struct wavetap_node *node);

/* definitions.c */
int wt_definitions_append(struct wavetap_node *node, const void *entries, size_t size);
int wt_definitions_read(struct wavetap_node *node, struct wavetap_definitions *range);

/* request.c */
void wt_serve_requests(struct work_struct *work);
int wt_request_start(struct wt_reader *reader, u32 timeout_ms);
int wt_request_stop(struct wt_reader *reader, u32 timeout_ms);
int wt_request_flush(struct wt_reader *reader, u32 timeout_ms, u64 *owed);
void wt_let_go(struct wt_reader *reader);
void wt_end_readers(struct wavetap_node *node);
void wt_put_in_service(struct wavetap_node *node);
void wt_retire(struct wavetap_node *node);

/* file.c */
extern const struct file_operations wt_channel_fops;

/* reader.c */
void wt_reader_init(struct wt_reader *reader, struct wavetap_node *node);
int wt_reader_make_rings(struct wt_reader *reader, const struct wavetap_start *wishes);
void wt_reader_free_rings(struct wt_reader *reader);
void wt_reader_attach(struct wt_reader *reader);
bool wt_reader_detach(struct wt_reader *reader);
void wt_reader_end(struct wt_reader *reader);
u64 wt_reader_lost(const struct wt_reader *reader);

/* wake.c */
void wt_waking_init(struct wt_reader *reader);
void wt_waking_cancel(struct wt_reader *reader);
bool wt_reader_has_work(const struct wt_reader *reader);

/* ring.c */
#define WT_RING_READER_OFFSET PAGE_SIZE
#define WT_RING_DATA_OFFSET   (2 * PAGE_SIZE)

int wt_ring_init(struct wt_ring *ring, struct wt_reader *reader, int cpu);
u64 wt_ring_head(const struct wt_ring *ring);
u64 wt_ring_tail(const struct wt_ring *ring);
u64 wt_ring_missed(const struct wt_ring *ring);
bool wt_ring_is_overdue(const struct wt_ring *ring);
u64 wt_ring_unread(const struct wt_ring *ring);
u32 wt_ring_free_blocks(const struct wt_ring *ring);
bool wt_ring_make_room(struct wt_ring *ring, size_t size);
void wt_ring_lose(struct wt_ring *ring, u64 count);
void wt_ring_refuse(struct wt_ring *ring, u64 count);

/* write.c */
void wt_write(struct wavetap_channel *channel, u64 time, u32 type, const void *data, size_t size,
	      bool may_sleep);

/* control.c */
extern struct miscdevice wt_control;

/* Pairs with the writers' sections with interrupts off, which RCU waits for. */
static inline void wt_wait_for_writers(void)
{
	synchronize_rcu_expedited();
}

#endif
