// SPDX-License-Identifier: GPL-2.0-only
/* A channel's log of definitions. */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "core.h"

static int make_room(struct wavetap_node *node, size_t size)
{
	size_t room;
	u8 *log;

	if (size > WAVETAP_DEFINITIONS_MAX - node->definitions_size)
		return -ENOSPC;
	if (node->definitions_size + size <= node->definitions_room)
		return 0;
	room = roundup_pow_of_two(node->definitions_size + size);
	log = kvmalloc(room, GFP_KERNEL_ACCOUNT);
	if (!log)
		return -ENOMEM;
	memcpy(log, node->definitions, node->definitions_size);
	kvfree(node->definitions);
	node->definitions = log;
	node->definitions_room = room;
	return 0;
}

int wt_definitions_append(struct wavetap_node *node, const void *entries, size_t size)
{
	struct wt_reader *reader;
	struct wt_ring *ring;
	int err;

	mutex_lock(&node->lock);
	err = make_room(node, size);
	if (!err) {
		memcpy(node->definitions + node->definitions_size, entries, size);
		node->definitions_size += size;
		list_for_each_entry(reader, &node->readers, link)
			wt_for_each_ring(ring, reader)
				WRITE_ONCE(ring->writer.shared->definitions,
					   node->definitions_size);
	}
	mutex_unlock(&node->lock);
	return err;
}

int wavetap_define(struct wavetap_channel *channel, u32 type, const void *data, size_t size)
{
	struct wavetap_record *entry;
	int err;

	if (size > WAVETAP_DEFINITIONS_MAX)
		return -ENOSPC;
	entry = kvzalloc(WAVETAP_RECORD_SPACE(size), GFP_KERNEL);
	if (!entry)
		return -ENOMEM;
	entry->type = type;
	entry->size = size;
	memcpy(entry + 1, data, size);
	err = wt_definitions_append(channel->node, entry, WAVETAP_RECORD_SPACE(size));
	kvfree(entry);
	return err;
}
EXPORT_SYMBOL_GPL(wavetap_define);

/*
 * By way of a copy, because a reader can make a fault on its memory last for
 * ever. Its cgroup can hold up the allocation too, so that is outside the lock.
 */
int wt_definitions_read(struct wavetap_node *node, struct wavetap_definitions *range)
{
	void *copy;
	int err = 0;

	mutex_lock(&node->lock);
	range->offset = min_t(u64, range->offset, node->definitions_size);
	range->size = min_t(u64, range->size, node->definitions_size - range->offset);
	mutex_unlock(&node->lock);
	copy = kvmalloc(range->size, GFP_KERNEL_ACCOUNT);
	if (!copy)
		return -ENOMEM;

	mutex_lock(&node->lock);
	memcpy(copy, node->definitions + range->offset, range->size);
	mutex_unlock(&node->lock);
	if (copy_to_user(u64_to_user_ptr(range->data), copy, range->size))
		err = -EFAULT;
	kvfree(copy);
	return err;
}
