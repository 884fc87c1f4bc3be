// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writes the same records to wavetap and to its peers. Reading a file in
 * debugfs does one run and gives its nanoseconds, with the loop's included.
 */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/relay.h>
#include <linux/ring_buffer.h>
#include <linux/sched/clock.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include <wavetap/driver.h>

#define RECORDS	  100000
#define RING_SIZE SZ_8M /* holds them all */

struct payload {
	u64 words[4];
};

struct stamped {
	u64 time;
	struct payload payload;
};

struct bare_ring {
	u64 head, tail;
	u8 *data;
};

static struct wavetap_channel channel = {
	.desc = { "write", "raw", "bench", WAVETAP_CHANNEL_PER_CPU | WAVETAP_CHANNEL_ON_REQUEST },
};
static struct wavetap_device *device;
static struct dentry *root;

/* The barrier makes every record start from memory, as one in a probe would. */
#define TIME_WRITES(payload, write)                 \
	({                                          \
		struct payload payload = {};        \
		u64 start = ktime_get_ns();         \
                                                    \
		for (u64 i = 0; i < RECORDS; i++) { \
			payload.words[0] = i;       \
			barrier_data(&payload);     \
			write;                      \
		}                                   \
		ktime_get_ns() - start;             \
	})

static int time_wavetap(void *unused, u64 *ns)
{
	*ns = TIME_WRITES(payload, wavetap_write(&channel, 1, &payload, sizeof(payload)));
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(wavetap_fops, time_wavetap, NULL, "%llu\n");

static __always_inline void write_bare(struct bare_ring *ring, const struct payload *payload)
{
	struct wavetap_record *record;
	unsigned long flags;
	u64 head;

	local_irq_save(flags);
	head = ring->head + WAVETAP_RECORD_SPACE(sizeof(*payload));
	if (head - smp_load_acquire(&ring->tail) <= RING_SIZE) {
		record = (void *)ring->data + ring->head % RING_SIZE;
		*record = (struct wavetap_record){ get_cycles(), 1, sizeof(*payload) };
		*(struct payload *)(record + 1) = *payload;
		smp_store_release(&ring->head, head);
	}
	local_irq_restore(flags);
}

static int time_bare(void *unused, u64 *ns)
{
	struct bare_ring ring = { .data = vmalloc(RING_SIZE) };

	if (!ring.data)
		return -ENOMEM;
	*ns = TIME_WRITES(payload, write_bare(&ring, &payload));
	vfree(ring.data);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(bare_fops, time_bare, NULL, "%llu\n");

static struct dentry *create_buf_file(const char *name, struct dentry *parent, umode_t mode,
				      struct rchan_buf *buffer, int *is_global)
{
	return debugfs_create_file(name, mode, parent, buffer, &relay_file_operations);
}

static int remove_buf_file(struct dentry *file)
{
	debugfs_remove(file);
	return 0;
}

static __always_inline void write_relay(struct rchan *relay, const struct payload *payload)
{
	struct stamped record = { local_clock(), *payload };

	relay_write(relay, &record, sizeof(record));
}

static int time_relay(void *unused, u64 *ns)
{
	static const struct rchan_callbacks callbacks = {
		.create_buf_file = create_buf_file,
		.remove_buf_file = remove_buf_file,
	};
	struct rchan *relay = relay_open("cpu", root, SZ_32K, RING_SIZE / SZ_32K, &callbacks, NULL);

	if (!relay)
		return -ENOMEM;
	*ns = TIME_WRITES(payload, write_relay(relay, &payload));
	relay_close(relay);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(relay_fops, time_relay, NULL, "%llu\n");

static int time_ftrace(void *unused, u64 *ns)
{
	struct trace_buffer *buffer = ring_buffer_alloc(RING_SIZE, 0);

	if (!buffer)
		return -ENOMEM;
	*ns = TIME_WRITES(payload, ring_buffer_write(buffer, sizeof(payload), &payload));
	ring_buffer_free(buffer);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(ftrace_fops, time_ftrace, NULL, "%llu\n");

static int __init bench_init(void)
{
	device = wavetap_register("bench", &channel, 1);
	if (IS_ERR(device))
		return PTR_ERR(device);
	root = debugfs_create_dir("wavetap_bench", NULL);
	debugfs_create_file_unsafe("wavetap", 0400, root, NULL, &wavetap_fops);
	debugfs_create_file_unsafe("bare", 0400, root, NULL, &bare_fops);
	debugfs_create_file_unsafe("relay", 0400, root, NULL, &relay_fops);
	debugfs_create_file_unsafe("ftrace", 0400, root, NULL, &ftrace_fops);
	return 0;
}
module_init(bench_init);

static void __exit bench_exit(void)
{
	debugfs_remove(root);
	wavetap_unregister(device);
}
module_exit(bench_exit);

MODULE_DESCRIPTION("The cost of a wavetap record, beside its peers");
MODULE_LICENSE("GPL");
