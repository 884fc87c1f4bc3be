// SPDX-License-Identifier: GPL-2.0-only
/* A channel's char device. */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "core.h"
#include "features.h"

#ifndef HAVE_VM_FLAGS_MOD
static void vm_flags_mod(struct vm_area_struct *vma, vm_flags_t set, vm_flags_t clear)
{
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
}
#endif

union argument {
	struct wavetap_channel_desc desc;
	struct wavetap_start start;
	struct wavetap_stop stop;
	struct wavetap_flush flush;
	struct wavetap_definitions definitions;
};

static int channel_open(struct inode *inode, struct file *file)
{
	struct wavetap_node *node = container_of(inode->i_cdev, struct wavetap_node, cdev);
	struct wt_reader *reader = kzalloc(sizeof(*reader), GFP_KERNEL_ACCOUNT);

	if (!reader)
		return -ENOMEM;
	get_device(&node->dev);
	wt_reader_init(reader, node);
	file->private_data = reader;
	return nonseekable_open(inode, file);
}

/* A mapping holds the file, so this comes after the last unmap. */
static int channel_release(struct inode *inode, struct file *file)
{
	struct wt_reader *reader = file->private_data;

	wt_let_go(reader);
	wt_reader_free_rings(reader);
	put_device(&reader->node->dev);
	put_pid(reader->pid);
	kfree(reader);
	return 0;
}

static bool is_mappable(const struct wt_reader *reader)
{
	/* Pairs with the store in start(). */
	return smp_load_acquire(&reader->is_mappable);
}

static int start(struct wt_reader *reader, struct wavetap_start *wishes)
{
	u32 cap = reader->node->desc.max_rate_hz;
	int err = 0;

	if (wishes->flags || wishes->reserved || wishes->mode > WAVETAP_MODE_FLIGHT ||
	    wishes->clock > WAVETAP_CLOCK_COUNTER)
		return -EINVAL;
	if (READ_ONCE(reader->is_holding))
		return -EALREADY;
	if (!reader->is_mappable)
		err = wt_reader_make_rings(reader, wishes);
	reader->settings.rate_hz = min(wishes->rate_hz ?: cap, cap);
	reader->settings.timeout_ms = wishes->timeout_ms ?: WT_TIMEOUT_MS;
	err = err ?: wt_request_start(reader, wishes->timeout_ms);
	if (err) {
		if (!reader->is_mappable)
			wt_reader_free_rings(reader);
		return err;
	}
	/* Pairs with is_mappable(). */
	smp_store_release(&reader->is_mappable, true);
	/* A poll may have begun before there were rings to look at. */
	wake_up_interruptible(&reader->wait);
	*wishes = reader->settings;
	return 0;
}

static int flush(struct wt_reader *reader, struct wavetap_flush *request)
{
	u64 __user *heads = u64_to_user_ptr(request->heads);
	struct wt_ring *ring;
	int err;

	if (request->flags || !reader->is_mappable)
		return -EINVAL;
	err = wt_request_flush(reader, request->timeout_ms, &request->owed);
	wt_for_each_ring(ring, reader)
		if (heads && put_user(wt_ring_head(ring), heads++))
			return -EFAULT;
	return err;
}

static int run_request(struct wt_reader *reader, unsigned int command, union argument *argument)
{
	int err = mutex_lock_killable(&reader->ioctl_lock);

	if (err)
		return err;
	if (command == WAVETAP_IOC_START)
		err = start(reader, &argument->start);
	else if (command == WAVETAP_IOC_FLUSH)
		err = flush(reader, &argument->flush);
	else if (argument->stop.flags)
		err = -EINVAL;
	else
		err = wt_request_stop(reader, argument->stop.timeout_ms);
	mutex_unlock(&reader->ioctl_lock);
	return err;
}

static int dispatch(struct wt_reader *reader, unsigned int command, union argument *argument)
{
	switch (command) {
	case WAVETAP_IOC_DESCRIBE:
		argument->desc = reader->node->desc;
		return 0;
	case WAVETAP_IOC_DEFINITIONS:
		return wt_definitions_read(reader->node, &argument->definitions);
	case WAVETAP_IOC_START:
	case WAVETAP_IOC_STOP:
	case WAVETAP_IOC_FLUSH:
		return run_request(reader, command, argument);
	default:
		return -ENOTTY;
	}
}

static long channel_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	void __user *user = (void __user *)address;
	size_t size = _IOC_SIZE(command);
	union argument argument;
	int err;

	if (_IOC_TYPE(command) != WAVETAP_IOC_MAGIC || size > sizeof(argument))
		return -ENOTTY;
	if (command & IOC_IN && copy_from_user(&argument, user, size))
		return -EFAULT;
	err = dispatch(file->private_data, command, &argument);
	/* A flush that timed out still says what is owed. */
	if (command & IOC_OUT && (!err || err == -ETIMEDOUT) && copy_to_user(user, &argument, size))
		return -EFAULT;
	return err;
}

static int channel_mmap(struct file *file, struct vm_area_struct *vma)
{
	const struct wt_reader *reader = file->private_data;
	unsigned long size = vma->vm_end - vma->vm_start, stride, index, offset;
	bool is_reader_page;
	void *memory;
	int err = 0;

	if (!is_mappable(reader) || !(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	stride = reader->settings.ring_stride >> PAGE_SHIFT;
	index = vma->vm_pgoff / stride;
	offset = vma->vm_pgoff % stride << PAGE_SHIFT;
	if (index >= reader->settings.ring_count || size > reader->settings.ring_stride - offset)
		return -EINVAL;
	is_reader_page = offset == WT_RING_READER_OFFSET && size == PAGE_SIZE;
	if (vma->vm_flags & VM_WRITE && !is_reader_page)
		return -EPERM;

	/* Without VM_MAYWRITE, neither mprotect() nor a debugger can make it writable. */
	vm_flags_mod(vma, VM_DONTEXPAND | VM_DONTDUMP, is_reader_page ? 0 : VM_MAYWRITE);
	memory = (void *)reader->rings[index].writer.shared + offset;
	for (unsigned long at = 0; !err && at < size; at += PAGE_SIZE) {
		err = vm_insert_page(vma, vma->vm_start + at, vmalloc_to_page(memory + at));
		cond_resched();
	}
	return err;
}

static __poll_t channel_poll(struct file *file, poll_table *table)
{
	struct wt_reader *reader = file->private_data;
	__poll_t events = 0;

	poll_wait(file, &reader->wait, table);
	if (!is_mappable(reader)) {
		poll_wait(file, &reader->node->gone, table);
		return READ_ONCE(reader->node->channel) ? 0 : EPOLLHUP;
	}
	if (wt_reader_has_work(reader))
		events |= EPOLLIN | EPOLLRDNORM;
	/* The last ring to be marked. */
	if (READ_ONCE(reader->rings[reader->settings.ring_count - 1].writer.shared->flags))
		events |= EPOLLHUP;
	return events;
}

const struct file_operations wt_channel_fops = {
	.owner = THIS_MODULE,
	.open = channel_open,
	.release = channel_release,
	.unlocked_ioctl = channel_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = channel_mmap,
	.poll = channel_poll,
};
