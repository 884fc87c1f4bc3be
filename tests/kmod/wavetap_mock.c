// SPDX-License-Identifier: GPL-2.0-only
/* A provider that makes load, fails and stalls on request. docs/kernel.md lists its files. */
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include <asm/apic.h>
#include <asm/nmi.h>

#include <wavetap/driver.h>

#include "mock.h"

#define DEVICES_MAX  8
#define CHANNELS     3
#define DEFAULT_SIZE 32
#define BURST	     64

enum operation { START, STOP, FLUSH, RATE, OPERATIONS };

struct knobs {
	struct wavetap_channel *channel;
	struct mutex write_lock; /* of an ordered channel; interrupts write on its holder's behalf */
	atomic64_t sequence;
	atomic_t active, overlaps, stalled;
	u32 starts, stops, flushes, rate, running, held, greeting;
	u32 fail[OPERATIONS], stall[OPERATIONS];
	u64 owed;
};

struct mock {
	char name[WAVETAP_NAME_SIZE];
	struct wavetap_device *device;
	struct wavetap_ops ops; /* its own copy, by which a channel finds it */
	struct wavetap_channel channels[CHANNELS];
	struct knobs knobs[CHANNELS];
};

struct burst {
	struct knobs *knobs;
	struct mock_record *record;
	u32 count, size;
	struct irq_work hardirq, after_nmi;
	struct tasklet_struct softirq;
	struct completion done;
};

static unsigned int devices = 1;
module_param(devices, uint, 0444);
MODULE_PARM_DESC(devices, "How many devices to register");

static struct mock mocks[DEVICES_MAX];
static struct dentry *root;
static DEFINE_MUTEX(plug_lock);
/* Held for reading while load is made, so that the device is not unplugged under it. */
static DECLARE_RWSEM(load_lock);
static DEFINE_PER_CPU(struct burst *, nmi_burst);

static const struct wavetap_channel_desc descs[CHANNELS] = {
	{ "load", WAVETAP_FORMAT_DECLARED, "load,mock" },
	{ "percpu", WAVETAP_FORMAT_DECLARED, "percpu,mock", WAVETAP_CHANNEL_PER_CPU },
	{ "sampled", WAVETAP_FORMAT_DECLARED, "sampled",
	  WAVETAP_CHANNEL_SAMPLED | WAVETAP_CHANNEL_ON_REQUEST, 1000 },
};

static const struct wavetap_declaration tick = {
	.type = MOCK_TICK,
	.role = WAVETAP_ROLE_INSTANT,
	.name = "tick",
	.fields = { WAVETAP_FIELD(struct mock_record, sequence, UINT),
		    WAVETAP_FIELD(struct mock_record, context, UINT),
		    WAVETAP_FIELD(struct mock_record, cpu, UINT) },
};

/* Load */

static void write_burst(struct burst *burst)
{
	struct mock_record *record = burst->record;

	record->context = in_hardirq()	       ? MOCK_HARDIRQ :
			  in_serving_softirq() ? MOCK_SOFTIRQ :
						 MOCK_PROCESS;
	record->cpu = raw_smp_processor_id();
	for (u32 n = 0; n < burst->count; n++) {
		record->sequence = atomic64_fetch_inc(&burst->knobs->sequence);
		for (u32 i = 0; i < burst->size - sizeof(*record); i++)
			record->fill[i] = record->sequence + i;
		wavetap_write(burst->knobs->channel, MOCK_TICK, record, burst->size);
	}
	if (in_nmi())
		irq_work_queue(&burst->after_nmi);
	else
		complete(&burst->done);
}

static void after_nmi(struct irq_work *work)
{
	complete(&container_of(work, struct burst, after_nmi)->done);
}

static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	struct burst *burst = this_cpu_xchg(nmi_burst, NULL);

	if (!burst)
		return NMI_DONE;
	write_burst(burst);
	return NMI_HANDLED;
}

/* To another CPU if there is one, where it may interrupt a write. */
static void send_nmi(struct burst *burst)
{
	unsigned int cpu;

	preempt_disable();
	cpu = cpumask_any_but(cpu_online_mask, smp_processor_id());
	cpu = cpu < nr_cpu_ids ? cpu : smp_processor_id();
	while (cmpxchg(per_cpu_ptr(&nmi_burst, cpu), NULL, burst))
		cpu_relax();
	apic->send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
	while (READ_ONCE(per_cpu(nmi_burst, cpu)) == burst)
		cpu_relax();
	preempt_enable();
}

static void on_hardirq(struct irq_work *work)
{
	write_burst(container_of(work, struct burst, hardirq));
}

static void on_softirq(struct tasklet_struct *tasklet)
{
	write_burst(container_of(tasklet, struct burst, softirq));
}

static void run_burst(struct burst *burst, enum mock_context context)
{
	bool is_ordered = !(burst->knobs->channel->desc.flags & WAVETAP_CHANNEL_PER_CPU);

	if (is_ordered)
		mutex_lock(&burst->knobs->write_lock);
	migrate_disable();
	if (context == MOCK_HARDIRQ)
		irq_work_queue(&burst->hardirq);
	else if (context == MOCK_SOFTIRQ)
		tasklet_schedule(&burst->softirq);
	else if (context == MOCK_NMI)
		send_nmi(burst);
	else
		write_burst(burst);
	migrate_enable();
	wait_for_completion(&burst->done);
	if (is_ordered)
		mutex_unlock(&burst->knobs->write_lock);
}

static int emit(struct knobs *knobs, u32 count, u32 size, enum mock_context context)
{
	struct burst burst = { .knobs = knobs, .size = size };

	burst.record = kvmalloc(size, GFP_KERNEL);
	if (!burst.record)
		return -ENOMEM;
	burst.hardirq = IRQ_WORK_INIT_HARD(on_hardirq);
	burst.after_nmi = IRQ_WORK_INIT_HARD(after_nmi);
	tasklet_setup(&burst.softirq, on_softirq);
	init_completion(&burst.done);
	for (; count && !fatal_signal_pending(current); count -= burst.count) {
		burst.count = size > WAVETAP_RECORD_MAX ? 1 : min_t(u32, count, BURST);
		run_burst(&burst, context);
		cond_resched();
	}
	irq_work_sync(&burst.hardirq);
	irq_work_sync(&burst.after_nmi);
	tasklet_kill(&burst.softirq);
	kvfree(burst.record);
	return 0;
}

static struct mock *mock_of(struct wavetap_channel *channel)
{
	return container_of(channel->ops, struct mock, ops);
}

static ssize_t emit_write(struct file *file, const char __user *user, size_t length, loff_t *at)
{
	static const char *const contexts[] = { "process", "softirq", "hardirq", "nmi" };
	char text[64] = "", name[16] = "process";
	struct knobs *knobs = file->private_data;
	u32 count, size = DEFAULT_SIZE;
	int context, err = -ENODEV;

	if (length >= sizeof(text) || copy_from_user(text, user, length) ||
	    sscanf(text, "%u %u %15s", &count, &size, name) < 1)
		return -EINVAL;
	context = match_string(contexts, ARRAY_SIZE(contexts), name);
	if (context < 0 || size < sizeof(struct mock_record) || size > 2 * WAVETAP_MESSAGE_MAX)
		return -EINVAL;
	down_read(&load_lock);
	if (mock_of(knobs->channel)->device)
		err = emit(knobs, count, size, context);
	up_read(&load_lock);
	return err ?: length;
}

static const struct file_operations emit_fops = {
	.owner = THIS_MODULE,
	.open = simple_open,
	.write = emit_write,
};

/* Operations */

static struct knobs *knobs_of(struct wavetap_channel *channel)
{
	return &mock_of(channel)->knobs[channel - mock_of(channel)->channels];
}

/* Stalls and fails as the knobs say. Unless it fails, it writes @records records. */
static int operate(struct knobs *knobs, enum operation operation, u32 records)
{
	int err;

	if (atomic_inc_return(&knobs->active) > 1)
		atomic_inc(&knobs->overlaps);
	if (READ_ONCE(knobs->stall[operation])) {
		atomic_inc(&knobs->stalled);
		while (READ_ONCE(knobs->stall[operation]))
			msleep(5);
		atomic_dec(&knobs->stalled);
	}
	err = -(int)READ_ONCE(knobs->fail[operation]);
	if (!err)
		err = emit(knobs, records, DEFAULT_SIZE, MOCK_PROCESS);
	atomic_dec(&knobs->active);
	return err;
}

static int mock_start(struct wavetap_channel *channel, u32 rate_hz)
{
	struct knobs *knobs = knobs_of(channel);
	int err = operate(knobs, START, knobs->greeting);

	if (!err) {
		knobs->rate = rate_hz;
		knobs->running = 1;
		knobs->starts++;
	}
	return err;
}

static int give_held(struct knobs *knobs, enum operation operation)
{
	int err = operate(knobs, operation, knobs->held);

	if (!err)
		knobs->held = 0;
	return err;
}

static int mock_stop(struct wavetap_channel *channel)
{
	struct knobs *knobs = knobs_of(channel);
	int err = give_held(knobs, STOP);

	knobs->running = 0;
	knobs->stops++;
	return err;
}

static int mock_flush(struct wavetap_channel *channel, u32 timeout_ms, u64 *owed)
{
	struct knobs *knobs = knobs_of(channel);
	int err = give_held(knobs, FLUSH);

	if (err)
		*owed = knobs->owed;
	knobs->flushes++;
	return err;
}

static int mock_set_rate(struct wavetap_channel *channel, u32 rate_hz)
{
	struct knobs *knobs = knobs_of(channel);
	int err = operate(knobs, RATE, 0);

	if (!err)
		knobs->rate = rate_hz;
	return err;
}

/* Devices */

static int plug(void *data, u64 is_wanted)
{
	struct mock *mock = data;
	struct wavetap_device *device = NULL;

	mutex_lock(&plug_lock);
	if (is_wanted)
		device = mock->device ?: wavetap_register(mock->name, mock->channels, CHANNELS);
	if (!IS_ERR(device) && device != mock->device) {
		down_write(&load_lock);
		swap(mock->device, device);
		up_write(&load_lock);
		wavetap_unregister(device);
	}
	mutex_unlock(&plug_lock);
	return PTR_ERR_OR_ZERO(device);
}
DEFINE_DEBUGFS_ATTRIBUTE(plug_fops, NULL, plug, "%llu\n");

static int get_offered(void *data, u64 *value)
{
	*value = atomic64_read(data);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(offered_fops, get_offered, NULL, "%llu\n");

static void add_knobs(struct knobs *knobs, struct dentry *dir)
{
	static const char *const fails[] = { "fail_start", "fail_stop", "fail_flush", "fail_rate" };
	static const char *const stalls[] = { "stall_start", "stall_stop", "stall_flush",
					      "stall_rate" };

	debugfs_create_file("emit", 0200, dir, knobs, &emit_fops);
	debugfs_create_file_unsafe("offered", 0400, dir, &knobs->sequence, &offered_fops);
	debugfs_create_u32("starts", 0400, dir, &knobs->starts);
	debugfs_create_u32("stops", 0400, dir, &knobs->stops);
	debugfs_create_u32("flushes", 0400, dir, &knobs->flushes);
	debugfs_create_u32("rate", 0400, dir, &knobs->rate);
	debugfs_create_u32("running", 0400, dir, &knobs->running);
	debugfs_create_atomic_t("stalled", 0400, dir, &knobs->stalled);
	debugfs_create_atomic_t("overlaps", 0400, dir, &knobs->overlaps);
	debugfs_create_u32("held", 0600, dir, &knobs->held);
	debugfs_create_u32("greeting", 0600, dir, &knobs->greeting);
	debugfs_create_u64("owed", 0600, dir, &knobs->owed);
	for (int i = 0; i < OPERATIONS; i++) {
		debugfs_create_u32(fails[i], 0600, dir, &knobs->fail[i]);
		debugfs_create_u32(stalls[i], 0600, dir, &knobs->stall[i]);
	}
}

static int add_mock(struct mock *mock)
{
	struct dentry *dir;

	snprintf(mock->name, sizeof(mock->name), "mock%td", mock - mocks);
	mock->ops = (struct wavetap_ops){ mock_start, mock_stop, mock_flush, mock_set_rate };
	dir = debugfs_create_dir(mock->name, root);
	for (int i = 0; i < CHANNELS; i++) {
		mock->channels[i] = (struct wavetap_channel){ descs[i], &mock->ops, &tick, 1 };
		mock->knobs[i].channel = &mock->channels[i];
		mutex_init(&mock->knobs[i].write_lock);
		add_knobs(&mock->knobs[i], debugfs_create_dir(descs[i].name, dir));
	}
	debugfs_create_file_unsafe("plugged", 0200, dir, mock, &plug_fops);
	return plug(mock, true);
}

static void mock_exit(void)
{
	debugfs_remove(root);
	for (struct mock *mock = mocks; mock < mocks + devices; mock++) {
		for (int i = 0; i < CHANNELS; i++)
			memset(mock->knobs[i].stall, 0, sizeof(mock->knobs[i].stall));
		plug(mock, false);
	}
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
module_exit(mock_exit);

static int __init mock_init(void)
{
	int err;

	if (devices > DEVICES_MAX)
		return -EINVAL;
	err = register_nmi_handler(NMI_LOCAL, on_nmi, 0, KBUILD_MODNAME);
	if (err)
		return err;
	root = debugfs_create_dir("wavetap_mock", NULL);
	for (unsigned int i = 0; !err && i < devices; i++)
		err = add_mock(&mocks[i]);
	if (err)
		mock_exit();
	return err;
}
module_init(mock_init);

MODULE_DESCRIPTION("A wavetap provider for tests");
MODULE_LICENSE("GPL");
