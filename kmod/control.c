// SPDX-License-Identifier: GPL-2.0-only
/* The control node: a provider whose operations are requests to a process. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "core.h"

enum call_state { CALL_IDLE, CALL_POSTED, CALL_TAKEN, CALL_ANSWERED };

/* The one request that a channel can have open. */
struct call {
	enum call_state state;
	struct wavetap_request request;
	struct wavetap_reply reply;
};

struct provider {
	struct mutex register_lock; /* the next two */
	struct wavetap_device *device;
	unsigned int channel_count;
	struct wavetap_channel channels[WAVETAP_CHANNELS_MAX];
	struct wavetap_ops ops; /* its own copy, by which a channel finds it */
	struct mutex write_locks[WAVETAP_CHANNELS_MAX];

	spinlock_t calls_lock; /* all below */
	struct call calls[WAVETAP_CHANNELS_MAX];
	u64 last_id;
	bool is_closed;
	wait_queue_head_t posted, answered;
};

/* Waits for as long as it takes: it is the readers that time out. */
static int call(struct wavetap_channel *channel, u32 operation, u32 rate_hz, u64 *owed)
{
	struct provider *provider = container_of(channel->ops, struct provider, ops);
	unsigned int index = channel - provider->channels;
	struct call *call = &provider->calls[index];
	int result = -ENODEV;

	spin_lock(&provider->calls_lock);
	call->request = (struct wavetap_request){
		.id = ++provider->last_id,
		.operation = operation,
		.channel = index,
		.rate_hz = rate_hz,
		.timeout_ms = channel->node->timeout_ms,
	};
	WRITE_ONCE(call->state, CALL_POSTED);
	spin_unlock(&provider->calls_lock);
	wake_up_interruptible_poll(&provider->posted, EPOLLIN | EPOLLRDNORM);

	wait_event_idle(provider->answered,
			READ_ONCE(call->state) == CALL_ANSWERED || READ_ONCE(provider->is_closed));

	spin_lock(&provider->calls_lock);
	if (call->state == CALL_ANSWERED) {
		result = call->reply.result;
		if (owed)
			*owed = call->reply.owed;
	}
	WRITE_ONCE(call->state, CALL_IDLE);
	spin_unlock(&provider->calls_lock);
	return result;
}

static int user_start(struct wavetap_channel *channel, u32 rate_hz)
{
	return call(channel, WAVETAP_OP_START, rate_hz, NULL);
}

static int user_stop(struct wavetap_channel *channel)
{
	return call(channel, WAVETAP_OP_STOP, 0, NULL);
}

static int user_flush(struct wavetap_channel *channel, u32 timeout_ms, u64 *owed)
{
	return call(channel, WAVETAP_OP_FLUSH, 0, owed);
}

static int user_set_rate(struct wavetap_channel *channel, u32 rate_hz)
{
	return call(channel, WAVETAP_OP_SET_RATE, rate_hz, NULL);
}

static int control_open(struct inode *inode, struct file *file)
{
	struct provider *provider;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	provider = kzalloc(sizeof(*provider), GFP_KERNEL_ACCOUNT);
	if (!provider)
		return -ENOMEM;
	provider->ops = (struct wavetap_ops){
		.start = user_start,
		.stop = user_stop,
		.flush = user_flush,
		.set_rate = user_set_rate,
	};
	mutex_init(&provider->register_lock);
	for (int i = 0; i < WAVETAP_CHANNELS_MAX; i++)
		mutex_init(&provider->write_locks[i]);
	spin_lock_init(&provider->calls_lock);
	init_waitqueue_head(&provider->posted);
	init_waitqueue_head(&provider->answered);
	file->private_data = provider;
	return nonseekable_open(inode, file);
}

static int control_release(struct inode *inode, struct file *file)
{
	struct provider *provider = file->private_data;

	WRITE_ONCE(provider->is_closed, true);
	wake_up(&provider->answered);
	wavetap_unregister(provider->device);
	kfree(provider);
	return 0;
}

/* The oldest, so that no channel starves another. */
static struct call *find_posted(struct provider *provider)
{
	struct call *oldest = NULL;

	for (struct call *call = provider->calls; call < provider->calls + WAVETAP_CHANNELS_MAX;
	     call++)
		if (call->state == CALL_POSTED &&
		    (!oldest || call->request.id < oldest->request.id))
			oldest = call;
	return oldest;
}

static struct call *take_request(struct provider *provider, struct wavetap_request *request)
{
	struct call *call;

	spin_lock(&provider->calls_lock);
	call = find_posted(provider);
	if (call) {
		WRITE_ONCE(call->state, CALL_TAKEN);
		*request = call->request;
	}
	spin_unlock(&provider->calls_lock);
	return call;
}

static ssize_t control_read(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	struct provider *provider = file->private_data;
	struct wavetap_request request;
	struct call *call;

	if (size < sizeof(request))
		return -EINVAL;
	call = take_request(provider, &request);
	if (!call && file->f_flags & O_NONBLOCK)
		return -EAGAIN;
	if (!call &&
	    wait_event_interruptible(provider->posted, (call = take_request(provider, &request))))
		return -ERESTARTSYS;
	if (!copy_to_user(buffer, &request, sizeof(request)))
		return sizeof(request);

	spin_lock(&provider->calls_lock);
	if (call->state == CALL_TAKEN && call->request.id == request.id)
		WRITE_ONCE(call->state, CALL_POSTED);
	spin_unlock(&provider->calls_lock);
	wake_up_interruptible_poll(&provider->posted, EPOLLIN | EPOLLRDNORM);
	return -EFAULT;
}

static __poll_t control_poll(struct file *file, poll_table *table)
{
	struct provider *provider = file->private_data;
	__poll_t events;

	poll_wait(file, &provider->posted, table);
	spin_lock(&provider->calls_lock);
	events = find_posted(provider) ? EPOLLIN | EPOLLRDNORM : 0;
	spin_unlock(&provider->calls_lock);
	return events;
}

static int take_reply(struct provider *provider, const void __user *user)
{
	struct wavetap_reply reply;
	int err = -ENOENT;

	if (copy_from_user(&reply, user, sizeof(reply)))
		return -EFAULT;
	/* From ERESTARTSYS up, the numbers mean something else to the kernel. */
	if (reply.reserved || reply.result > 0 || reply.result <= -ERESTARTSYS)
		return -EINVAL;
	spin_lock(&provider->calls_lock);
	for (int i = 0; i < WAVETAP_CHANNELS_MAX; i++) {
		struct call *call = &provider->calls[i];

		if (call->state == CALL_TAKEN && call->request.id == reply.id) {
			call->reply = reply;
			WRITE_ONCE(call->state, CALL_ANSWERED);
			err = 0;
		}
	}
	spin_unlock(&provider->calls_lock);
	wake_up(&provider->answered);
	return err;
}

static int add_device(struct provider *provider, const struct wavetap_register *request)
{
	const struct wavetap_channel_desc __user *descs = u64_to_user_ptr(request->channels);
	struct wavetap_device *device;

	if (provider->device)
		return -EBUSY;
	for (unsigned int i = 0; i < request->channel_count; i++) {
		struct wavetap_channel *channel = &provider->channels[i];

		if (copy_from_user(&channel->desc, &descs[i], sizeof(channel->desc)))
			return -EFAULT;
		if (channel->desc.flags & WAVETAP_CHANNEL_PER_CPU)
			return -EINVAL;
		channel->ops = &provider->ops;
	}
	device = wt_register(request->device, provider->channels, request->channel_count, true);
	if (IS_ERR(device))
		return PTR_ERR(device);
	provider->device = device;
	provider->channel_count = request->channel_count;
	return 0;
}

static int register_device(struct provider *provider, const void __user *user)
{
	struct wavetap_register request;
	int err;

	if (copy_from_user(&request, user, sizeof(request)))
		return -EFAULT;
	if (request.flags || request.channel_count > WAVETAP_CHANNELS_MAX)
		return -EINVAL;
	if (mutex_lock_killable(&provider->register_lock))
		return -EINTR;
	err = add_device(provider, &request);
	mutex_unlock(&provider->register_lock);
	return err;
}

static struct wavetap_channel *find_channel(struct provider *provider, u32 index)
{
	unsigned int count;

	/* A first request can be read, and acted on, before registering has returned. */
	if (mutex_lock_killable(&provider->register_lock))
		return NULL;
	count = provider->channel_count;
	mutex_unlock(&provider->register_lock);
	return index < count ? &provider->channels[index] : NULL;
}

/* Also clears the padding, which would carry the process's stale memory to readers. */
static bool check_run(void *run, size_t size)
{
	for (size_t at = 0; at < size;) {
		struct wavetap_record *record = run + at;

		if (size - at < sizeof(*record) || record->size > WAVETAP_MESSAGE_MAX ||
		    WAVETAP_RECORD_SPACE(record->size) > size - at ||
		    record->type >= WAVETAP_TYPE_RESERVED)
			return false;
		memset(run + at + sizeof(*record) + record->size, 0, -record->size % 8);
		at += WAVETAP_RECORD_SPACE(record->size);
	}
	return true;
}

static int write_run(struct provider *provider, const struct wavetap_publish *request,
		     const void *run)
{
	struct wavetap_channel *channel = &provider->channels[request->channel];
	struct mutex *lock = &provider->write_locks[request->channel];

	if (mutex_lock_killable(lock))
		return -EINTR;
	wavetap_lose(channel, request->lost);
	for (size_t at = 0; at < request->size;) {
		const struct wavetap_record *record = run + at;

		wt_write(channel, record->time, record->type, record + 1, record->size, true);
		at += WAVETAP_RECORD_SPACE(record->size);
		cond_resched();
	}
	if (request->flags & WAVETAP_PUBLISH_END)
		wt_end_readers(channel->node);
	mutex_unlock(lock);
	return 0;
}

static int publish(struct provider *provider, const void __user *user, bool are_definitions)
{
	struct wavetap_channel *channel;
	struct wavetap_publish request;
	void *run;
	int err;

	if (copy_from_user(&request, user, sizeof(request)))
		return -EFAULT;
	channel = find_channel(provider, request.channel);
	if (!channel || request.flags & ~WAVETAP_PUBLISH_END ||
	    (are_definitions && (request.flags || request.lost)))
		return -EINVAL;
	if (request.size > WAVETAP_PUBLISH_MAX)
		return -E2BIG;
	run = vmemdup_user(u64_to_user_ptr(request.data), request.size);
	if (IS_ERR(run))
		return PTR_ERR(run);

	if (!check_run(run, request.size))
		err = -EINVAL;
	else if (are_definitions)
		err = wt_definitions_append(channel->node, run, request.size);
	else
		err = write_run(provider, &request, run);
	kvfree(run);
	return err;
}

static int tell_room(struct provider *provider, struct wavetap_room __user *user)
{
	struct wavetap_channel *channel;
	struct wavetap_room room;
	struct wt_reader *reader;

	if (copy_from_user(&room, user, sizeof(room)))
		return -EFAULT;
	channel = find_channel(provider, room.channel);
	if (!channel || room.flags)
		return -EINVAL;
	room.bytes = U64_MAX;
	mutex_lock(&channel->node->lock);
	list_for_each_entry(reader, &channel->node->readers, link)
		if (reader->is_attached && reader->settings.mode == WAVETAP_MODE_DROP)
			room.bytes =
				min(room.bytes, (u64)wt_ring_free_blocks(reader->rings) *
							reader->rings->writer.shared->block_size);
	mutex_unlock(&channel->node->lock);
	return copy_to_user(user, &room, sizeof(room)) ? -EFAULT : 0;
}

static long control_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	struct provider *provider = file->private_data;
	void __user *user = (void __user *)address;

	switch (command) {
	case WAVETAP_IOC_REGISTER:
		return register_device(provider, user);
	case WAVETAP_IOC_REPLY:
		return take_reply(provider, user);
	case WAVETAP_IOC_DEFINE:
	case WAVETAP_IOC_PUBLISH:
		return publish(provider, user, command == WAVETAP_IOC_DEFINE);
	case WAVETAP_IOC_ROOM:
		return tell_room(provider, user);
	default:
		return -ENOTTY;
	}
}

static const struct file_operations control_fops = {
	.owner = THIS_MODULE,
	.open = control_open,
	.release = control_release,
	.read = control_read,
	.poll = control_poll,
	.unlocked_ioctl = control_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

struct miscdevice wt_control = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "wavetap",
	.nodename = "wavetap/control",
	.mode = 0600,
	.fops = &control_fops,
};
