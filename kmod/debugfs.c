// SPDX-License-Identifier: GPL-2.0-only
/* A file for each channel, with a line for each ring. */
#include <linux/debugfs.h>
#include <linux/seq_file.h>

#include "core.h"

struct dentry *wt_debugfs;

static void show_ring(struct seq_file *file, const struct wt_ring *ring)
{
	const struct wavetap_ring *shared = ring->writer.shared;
	const struct wt_reader *reader = ring->reader;

	seq_printf(file, "%d %s %d %s %s %u %llu %llu %llu %llu\n", pid_vnr(reader->pid),
		   reader->is_holding ? "started" : "stopped", shared->cpu,
		   shared->mode == WAVETAP_MODE_FLIGHT ? "flight" : "drop",
		   shared->clock == WAVETAP_CLOCK_COUNTER ? "counter" : "monotonic",
		   reader->settings.ring_size, wt_ring_head(ring), wt_ring_tail(ring),
		   READ_ONCE(shared->records), wt_ring_missed(ring));
}

static int rings_show(struct seq_file *file, void *unused)
{
	struct wavetap_node *node = file->private;
	struct wt_reader *reader;
	struct wt_ring *ring;

	seq_puts(file, "pid state cpu mode clock size head tail records lost\n");
	mutex_lock(&node->lock);
	list_for_each_entry(reader, &node->readers, link)
		wt_for_each_ring(ring, reader)
			show_ring(file, ring);
	mutex_unlock(&node->lock);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(rings);

void wt_debugfs_add(struct wavetap_node *node)
{
	node->debugfs =
		debugfs_create_file(dev_name(&node->dev), 0400, wt_debugfs, node, &rings_fops);
}
