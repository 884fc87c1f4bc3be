// SPDX-License-Identifier: GPL-2.0-only
/*
 * An AMD GPU, as far as wavetap can see one: a PCI device on a bus of its own,
 * bound to a driver named amdgpu, with a DRM card, ip_discovery, the driver's
 * debugfs files and a register BAR.
 *
 * Writing umr's WAVESTATUS lines to mock_amdgpu_slots in debugfs fills its
 * slots. The module's parameters are its chip, its knobs and its counters.
 */
#include <drm/drm_device.h>
#include <drm/drm_drv.h>
#include <drm/drm_file.h>
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include "mock_amdgpu_chip.h"

#define DOMAIN	    0xa
#define BAR_SIZE    (512 << 10)
#define BROADCAST   0xffffffff
#define FILE_ACCESS 0400

static char *lockup_timeout = "";
module_param(lockup_timeout, charp, 0444);

static bool discovery = true;
module_param(discovery, bool, 0444);
/* Opens for writing, and of files with an ioctl, get EPERM. */
static bool lockdown;
module_param(lockdown, bool, 0644);
/* System calls on the wave and register files; and reads of the file that resets a real GPU. */
static uint calls, resets;
module_param(calls, uint, 0644);
module_param(resets, uint, 0444);

static DEFINE_MUTEX(lock);

/* What an ioctl has selected: the argument of amdgpu_gprwave's, or of amdgpu_regs2's. */
union state {
	struct {
		u32 reads_gprs, se, sh, cu, wave, simd, xcc, lane, reads_vgprs;
	} wave;
	struct {
		u32 use_srbm, use_grbm, pg_lock, se, sh, instance, me, pipe, queue, vmid, xcc;
	} regs;
};

static int enter(size_t size, loff_t position)
{
	if (size & 3 || position & 3 || size > PAGE_SIZE)
		return -EINVAL;
	mutex_lock(&lock);
	calls++;
	return 0;
}

static ssize_t copy_record(char __user *to, size_t size, size_t offset, struct place place)
{
	u32 words[RECORD_WORDS];
	size_t length = 4 * read_record(place, words);

	mutex_unlock(&lock);
	size = offset < length ? min(size, length - offset) : 0;
	return size && copy_to_user(to, (char *)words + offset, size) ? -EFAULT : size;
}

static ssize_t copy_gprs(char __user *to, size_t size, struct place place, bool are_vgprs, u32 lane,
			 u32 first)
{
	mutex_unlock(&lock);
	for (size_t i = 0; i < size / 4; i++)
		if (put_user(read_gpr(place, are_vgprs, lane, first + i), (u32 __user *)to + i))
			return -EFAULT;
	return size;
}

static u8 byte_at(u64 position, int shift)
{
	return position >> shift;
}

/* The position never advances. */
static ssize_t wave_read(struct file *file, char __user *to, size_t size, loff_t *at)
{
	int err = enter(size, *at);

	if (err)
		return err;
	return copy_record(to, size, *at & 0x7f, place_at(*at, 0));
}

static ssize_t gpr_read(struct file *file, char __user *to, size_t size, loff_t *at)
{
	struct place place = { .se = byte_at(*at, 12),
			       .sh = byte_at(*at, 20),
			       .cu = byte_at(*at, 28),
			       .wave = byte_at(*at, 36),
			       .simd = byte_at(*at, 44) };
	int err = enter(size, *at);

	if (err)
		return err;
	return copy_gprs(to, size, place, !(*at >> 60 & 3), byte_at(*at, 52), (*at & 0xfff) / 4);
}

static ssize_t gprwave_read(struct file *file, char __user *to, size_t size, loff_t *at)
{
	const union state *state = file->private_data;
	struct place place = { state->wave.xcc, state->wave.se,	  state->wave.sh,
			       state->wave.cu,	state->wave.simd, state->wave.wave };
	ssize_t count = enter(size, *at);

	if (count)
		return count;
	/* The driver takes the position for both the first register and an offset in the result. */
	if (state->wave.reads_gprs)
		count = copy_gprs(to, size, place, state->wave.reads_vgprs, state->wave.lane,
				  *at + *at / 4);
	else
		count = copy_record(to, size, *at, place);
	*at += max_t(ssize_t, count, 0);
	return count;
}

static long set_state(struct file *file, unsigned int command, unsigned long argument)
{
	bool is_gprwave = !strcmp(file->f_path.dentry->d_name.name, "amdgpu_gprwave");

	if (is_gprwave ? command != 0xc0242000 : command != 0xc0282000 && command != 0xc02c2001)
		return -EINVAL;
	calls++;
	memset(file->private_data, 0, sizeof(union state));
	return copy_from_user(file->private_data, (void __user *)argument, _IOC_SIZE(command)) ?
		       -EFAULT :
		       0;
}

static int access_regs2(struct file *file, size_t size, loff_t at, u32 *value, bool writes)
{
	const union state *state = file->private_data;
	u32 index = GRBM_BROADCAST;

	if (size != 4 || state->regs.xcc >= xccs)
		return -EINVAL;
	if (state->regs.use_grbm && state->regs.se != BROADCAST) {
		if (state->regs.se >= ses || state->regs.sh >= shs)
			return -EINVAL;
		index = state->regs.se << 16 | state->regs.sh << 8 | state->regs.instance;
	}
	if (enter(size, at))
		return -EINVAL;
	banks[state->regs.xcc] = index;
	access_register(at / 4, value, writes);
	banks[state->regs.xcc] = GRBM_BROADCAST;
	mutex_unlock(&lock);
	return 0;
}

static ssize_t regs2_read(struct file *file, char __user *to, size_t size, loff_t *at)
{
	u32 value = 0;
	int err = access_regs2(file, size, *at, &value, false);

	return err ?: put_user(value, (u32 __user *)to) ?: 4;
}

static ssize_t regs2_write(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	u32 value;
	int err = get_user(value, (u32 __user *)from);

	return err ?: access_regs2(file, size, *at, &value, true) ?: 4;
}

static ssize_t config_read(struct file *file, char __user *to, size_t size, loff_t *at)
{
	const u32 words[36] = { 5, ses, 4, cus, shs, [27] = family, [29] = 0x1638 };

	return simple_read_from_buffer(to, size, at, words, sizeof(words));
}

/* Like the driver's, these two never reach an end. */
static ssize_t gfxoff_read(struct file *file, char __user *to, size_t size, loff_t *at)
{
	return size & 3 ? -EINVAL : put_user(!gfxoff_count, (u32 __user *)to) ?: 4;
}

static ssize_t status_read(struct file *file, char __user *to, size_t size, loff_t *at)
{
	return size & 3 ? -EINVAL : put_user(is_powered() ? 2 : 0, (u32 __user *)to) ?: 4;
}

/* One count for the device, which closing the file does not undo. */
static ssize_t gfxoff_write(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	u32 allows;

	if (size != 4 || get_user(allows, (u32 __user *)from) || enter(size, *at))
		return -EINVAL;
	if (!WARN_ON(allows && !gfxoff_count))
		gfxoff_count += allows ? -1 : 1;
	mutex_unlock(&lock);
	return 4;
}

static ssize_t recover_read(struct file *file, char __user *to, size_t size, loff_t *at)
{
	resets++;
	return 0;
}

static int file_open(struct inode *inode, struct file *file)
{
	const struct file_operations *operations = inode->i_private;

	if (lockdown && (file->f_mode & FMODE_WRITE || operations->unlocked_ioctl))
		return -EPERM;
	file->private_data = kzalloc(sizeof(union state), GFP_KERNEL);
	return file->private_data ? 0 : -ENOMEM;
}

static int file_release(struct inode *inode, struct file *file)
{
	kfree(file->private_data);
	return 0;
}

#define FILE_OF(file_name, ...)                                                           \
	{                                                                                 \
		file_name,                                                                \
		{                                                                         \
			.owner = THIS_MODULE, .open = file_open, .release = file_release, \
			.llseek = default_llseek, __VA_ARGS__                             \
		}                                                                         \
	}

static const struct {
	const char *name;
	struct file_operations operations;
} files[] = {
	FILE_OF("amdgpu_wave", .read = wave_read),
	FILE_OF("amdgpu_gpr", .read = gpr_read),
	FILE_OF("amdgpu_gprwave", .read = gprwave_read, .unlocked_ioctl = set_state),
	FILE_OF("amdgpu_regs2", .read = regs2_read, .write = regs2_write,
		.unlocked_ioctl = set_state),
	FILE_OF("amdgpu_gca_config", .read = config_read),
	FILE_OF("amdgpu_gfxoff", .read = gfxoff_read, .write = gfxoff_write),
	FILE_OF("amdgpu_gfxoff_status", .read = status_read),
	FILE_OF("amdgpu_gpu_recover", .read = recover_read),
};

/* Each write replaces every slot, and must hold whole lines. */
static ssize_t slots_write(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	char *text = memdup_user_nul(from, size);
	int err;

	if (IS_ERR(text))
		return PTR_ERR(text);
	mutex_lock(&lock);
	err = load_slots(text);
	mutex_unlock(&lock);
	kfree(text);
	return err ?: size;
}

static const struct file_operations slots_operations = { .owner = THIS_MODULE,
							 .write = slots_write };

/* The BAR has no pages. Every access faults, and the fault does what the x86 "mov" would have. */

static u8 fetch(unsigned long *ip)
{
	u8 byte = 0;

	copy_from_user_nofault(&byte, (void __user *)(*ip)++, 1);
	return byte;
}

static unsigned long *decode_operands(struct pt_regs *regs, unsigned long *ip, u8 rex)
{
	unsigned long *const numbered[] = {
		&regs->ax,  &regs->cx,	&regs->dx,  &regs->bx,	&regs->sp,  &regs->bp,
		&regs->si,  &regs->di,	&regs->r8,  &regs->r9,	&regs->r10, &regs->r11,
		&regs->r12, &regs->r13, &regs->r14, &regs->r15,
	};
	u8 modrm = fetch(ip), mode = modrm >> 6;
	u8 base = (modrm & 7) == 4 ? fetch(ip) & 7 : modrm & 7;

	*ip += mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
	return numbered[(modrm >> 3 & 7) | (rex & 4) << 1];
}

static vm_fault_t bar_fault(struct vm_fault *fault)
{
	enum { STORE = 0x89, LOAD = 0x8b, STORE_CONSTANT = 0xc7 };
	struct pt_regs *regs = task_pt_regs(current);
	unsigned long ip = regs->ip, *operand;
	u8 opcode = fetch(&ip), rex = (opcode & 0xf8) == 0x40 ? opcode : 0;
	u32 value;

	opcode = rex ? fetch(&ip) : opcode;
	if (opcode != STORE && opcode != LOAD && opcode != STORE_CONSTANT)
		return VM_FAULT_SIGBUS;
	operand = decode_operands(regs, &ip, rex);
	value = *operand;
	for (int i = 0; opcode == STORE_CONSTANT && i < 4; i++)
		value = value >> 8 | (u32)fetch(&ip) << 24;
	mutex_lock(&lock);
	access_register((fault->real_address - fault->vma->vm_start) / 4, &value, opcode != LOAD);
	mutex_unlock(&lock);
	if (opcode == LOAD)
		*operand = value;
	regs->ip = ip;
	return VM_FAULT_NOPAGE;
}

static int bar_mmap(struct file *file, struct kobject *object, struct bin_attribute *attribute,
		    struct vm_area_struct *area)
{
	static const struct vm_operations_struct operations = { .fault = bar_fault };

	area->vm_ops = &operations;
	return lockdown ? -EPERM : 0;
}

static struct bin_attribute bar = { .attr = { "resource5", 0600 },
				    .size = BAR_SIZE,
				    .mmap = bar_mmap };

/* ip_discovery/die/0/GC/N */

static ssize_t show_discovery(struct kobject *object, struct kobj_attribute *attribute, char *text)
{
	const char *name = attribute->attr.name;
	u32 xcc = kobject_name(object)[0] - '0';

	if (!strcmp(name, "base_addr"))
		return sysfs_emit(text, "0x%08X\n0x%08X\n", base_of(xcc, 0), base_of(xcc, 1));
	if (!strcmp(name, "harvest"))
		return sysfs_emit(text, "0x0\n");
	return sysfs_emit(text, "%u\n",
			  gc[!strcmp(name, "major") ? 0 :
			     !strcmp(name, "minor") ? 1 :
						      2]);
}

static struct kobj_attribute discovery_files[] = {
	{ { "major", 0444 }, show_discovery },	   { { "minor", 0444 }, show_discovery },
	{ { "revision", 0444 }, show_discovery },  { { "harvest", 0444 }, show_discovery },
	{ { "base_addr", 0444 }, show_discovery },
};

static struct kobject *folders[4 + XCCS_MAX];

static int add_discovery(struct kobject *parent)
{
	static const char *const path[] = { "ip_discovery", "die", "0", "GC" };

	for (size_t i = 0; i < ARRAY_SIZE(path) + xccs; i++) {
		const char number[] = { '0' + i - ARRAY_SIZE(path), 0 };

		folders[i] =
			kobject_create_and_add(i < ARRAY_SIZE(path) ? path[i] : number, parent);
		if (!folders[i])
			return -ENOMEM;
		if (i < ARRAY_SIZE(path))
			parent = folders[i];
		for (size_t j = 0; i >= ARRAY_SIZE(path) && j < ARRAY_SIZE(discovery_files); j++)
			if (sysfs_create_file(folders[i], &discovery_files[j].attr))
				return -ENOMEM;
	}
	return 0;
}

static void remove(struct pci_dev *pci)
{
	struct drm_device *drm = pci_get_drvdata(pci);

	for (size_t i = ARRAY_SIZE(folders); i--;)
		kobject_put(folders[i]);
	sysfs_remove_bin_file(&pci->dev.kobj, &bar);
	drm_dev_unregister(drm);
	drm_dev_put(drm);
}

static int probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	static const struct file_operations node = { .owner = THIS_MODULE };
	static const struct drm_driver driver = {
		.name = "amdgpu", .desc = "mock", .date = "0", .fops = &node
	};
	struct drm_device *drm = drm_dev_alloc(&driver, &pci->dev);
	int err = PTR_ERR_OR_ZERO(drm);

	if (err)
		return err;
	err = drm_dev_register(drm, 0);
	if (err) {
		drm_dev_put(drm);
		return err;
	}
	pci_set_drvdata(pci, drm);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		debugfs_create_file(files[i].name, FILE_ACCESS, drm->primary->debugfs_root,
				    (void *)&files[i].operations, &files[i].operations);
	err = sysfs_create_bin_file(&pci->dev.kobj, &bar);
	err = err ?: (discovery ? add_discovery(&pci->dev.kobj) : 0);
	if (err)
		remove(pci);
	return err;
}

static int read_config(struct pci_bus *bus, unsigned int function, int where, int size, u32 *value)
{
	static const u32 header[] = { 0x1638 << 16 | PCI_VENDOR_ID_ATI, 0,
				      PCI_CLASS_DISPLAY_OTHER << 16 };

	*value = function ? ~0 : 0;
	if (!function && where < sizeof(header))
		memcpy(value, (const char *)header + where, size);
	return PCIBIOS_SUCCESSFUL;
}

static int write_config(struct pci_bus *bus, unsigned int function, int where, int size, u32 value)
{
	return PCIBIOS_SUCCESSFUL;
}

static const struct pci_device_id ids[] = { { PCI_DEVICE(PCI_VENDOR_ID_ATI, 0x1638) }, {} };
static struct pci_driver pci_driver = {
	.name = "amdgpu", .id_table = ids, .probe = probe, .remove = remove
};
static struct pci_bus *root;
static struct dentry *slots_file;

static int __init mock_init(void)
{
	static struct pci_ops operations = { .read = read_config, .write = write_config };
	static struct pci_sysdata system = { .domain = DOMAIN, .node = NUMA_NO_NODE };
	static struct resource numbers = { .flags = IORESOURCE_BUS };
	LIST_HEAD(resources);
	int err = !xccs || xccs > XCCS_MAX ? -EINVAL : pci_register_driver(&pci_driver);

	if (err)
		return err;
	memset32(banks, GRBM_BROADCAST, ARRAY_SIZE(banks));
	pci_add_resource(&resources, &numbers);
	root = pci_scan_root_bus(NULL, 0, &operations, &system, &resources);
	if (!root) {
		pci_unregister_driver(&pci_driver);
		return -ENODEV;
	}
	pci_bus_add_devices(root);
	slots_file = debugfs_create_file("mock_amdgpu_slots", 0200, NULL, NULL, &slots_operations);
	return 0;
}

static void __exit mock_exit(void)
{
	debugfs_remove(slots_file);
	pci_stop_root_bus(root);
	pci_remove_root_bus(root);
	pci_unregister_driver(&pci_driver);
	clear_slots();
}

module_init(mock_init);
module_exit(mock_exit);
MODULE_DESCRIPTION("A mock of an AMD GPU's wave files, for wavetap's tests");
MODULE_LICENSE("GPL");
