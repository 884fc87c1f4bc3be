// SPDX-License-Identifier: MIT
/* Finding GPUs, learning what they are, and opening their files. */
#include "amdgpu/gpu.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#ifdef HAVE_LIBUDEV
#include <libudev.h>
#endif

#include "util/clock.h"
#include "util/error.h"

#define DEBUGFS	  "/sys/kernel/debug"
#define LOCKDOWN  "/sys/kernel/security/lockdown"
#define PATH_SIZE 160

#define GFXOFF_STATUS_ON 2

#ifdef HAVE_LIBUDEV

static int add_if_amdgpu(struct wt_gpus *gpus, struct udev_device *card)
{
	struct udev_device *parent = card ? udev_device_get_parent(card) : NULL;
	struct wt_gpu gpu = { 0 };

	/* Connectors and partitions are called card-something too, but have other parents. */
	if (!parent || strcmp(udev_device_get_driver(parent) ?: "", "amdgpu") != 0 ||
	    strcmp(udev_device_get_subsystem(parent) ?: "", "pci") != 0)
		return 0;
	gpu.minor = minor(udev_device_get_devnum(card));
	snprintf(gpu.name, sizeof(gpu.name), "amdgpu%u", gpu.minor);
	snprintf(gpu.address, sizeof(gpu.address), "%s", udev_device_get_sysname(parent));
	return wt_array_add(gpus, gpu);
}

int wt_gpus_find(struct wt_gpus *gpus)
{
	struct udev *udev = udev_new();
	struct udev_enumerate *cards = udev ? udev_enumerate_new(udev) : NULL;
	struct udev_list_entry *entry;
	int err = 0;

	if (!cards || udev_enumerate_add_match_subsystem(cards, "drm") < 0 ||
	    udev_enumerate_add_match_sysname(cards, "card[0-9]*") < 0)
		err = wt_no_memory();
	/* Without sysfs, as in some containers, there is simply nothing to find. */
	entry = err || udev_enumerate_scan_devices(cards) < 0 ?
			NULL :
			udev_enumerate_get_list_entry(cards);
	for (; !err && entry; entry = udev_list_entry_get_next(entry)) {
		struct udev_device *card =
			udev_device_new_from_syspath(udev, udev_list_entry_get_name(entry));

		err = add_if_amdgpu(gpus, card);
		udev_device_unref(card);
	}
	udev_enumerate_unref(cards);
	udev_unref(udev);
	return err;
}

#else /* HAVE_LIBUDEV */

int wt_gpus_find(struct wt_gpus *gpus)
{
	return wt_fail(-EOPNOTSUPP, "this wavetap was built without libudev, which finds AMD GPUs");
}

#endif /* HAVE_LIBUDEV */

static bool is_locked_down(void)
{
	char modes[64];

	return !wt_read_short_file(LOCKDOWN, modes, sizeof(modes)) && !strstr(modes, "[none]");
}

static const char *remedy(int error, bool is_in_debugfs)
{
	struct statfs mounted;

	if (is_in_debugfs && (statfs(DEBUGFS, &mounted) || mounted.f_type != DEBUGFS_MAGIC))
		return "debugfs is not mounted: as root, run `mount -t debugfs none " DEBUGFS "`";
	if (error == EACCES)
		return "this takes root: use sudo, or have root run `wavetap serve` and join the "
		       "group wavetap";
	if (error == EPERM || (error == ENOENT && is_locked_down()))
		return "kernel lockdown forbids this: turn Secure Boot off, or boot without lockdown=";
	if (error == ENOENT && is_in_debugfs)
		return "the driver did not make this file: it makes none under kernel lockdown (turn "
		       "Secure Boot off), and amdgpu_gprwave needs Linux 6.5";
	return "see the kernel log";
}

static int fail_to_open(const char *path)
{
	int err = wt_errno();
	const char *text = remedy(-err, !strncmp(path, DEBUGFS, strlen(DEBUGFS)));

	return wt_fail(err, "cannot open %s: %s; %s", path, strerror(-err), text);
}

/* Only files that are named here are opened: reading some of the others resets the GPU. */
static int open_debugfs(const struct wt_gpu *gpu, const char *name, int mode, int *fd)
{
	char path[PATH_SIZE];

	snprintf(path, sizeof(path), DEBUGFS "/dri/%u/%s", gpu->minor, name);
	*fd = open(path, mode | O_CLOEXEC);
	return *fd < 0 ? fail_to_open(path) : 0;
}

/* Gives the number of bytes. */
static ssize_t read_debugfs(const struct wt_gpu *gpu, const char *name, void *data, size_t size)
{
	int fd, err = open_debugfs(gpu, name, O_RDONLY, &fd);
	ssize_t count;

	if (err)
		return err;
	count = read(fd, data, size);
	if (count < 0)
		count = wt_fail_errno("cannot read %s of %s", name, gpu->name);
	close(fd);
	return count;
}

/* Reads the first @count numbers of a file of the PCI device. */
static bool read_numbers(const struct wt_gpu *gpu, const char *name, uint32_t *numbers,
			 size_t count)
{
	char path[PATH_SIZE], text[512], *at = text, *end;

	snprintf(path, sizeof(path), "/sys/bus/pci/devices/%s/%s", gpu->address, name);
	if (wt_read_short_file(path, text, sizeof(text)))
		return false;
	for (size_t i = 0; i < count; i++, at = end) {
		numbers[i] = (uint32_t)strtoul(at, &end, 0);
		if (end == at)
			return false;
	}
	return true;
}

static bool read_discovery(const struct wt_gpu *gpu, unsigned int instance, const char *name,
			   uint32_t *numbers, size_t count)
{
	char path[64];

	snprintf(path, sizeof(path), "ip_discovery/die/0/GC/%u/%s", instance, name);
	return read_numbers(gpu, path, numbers, count);
}

/* The driver numbers the XCCs that are not harvested from 0. */
static void discover(struct wt_gpu *gpu)
{
	struct wavetap_wave_chip *chip = &gpu->chip;
	uint32_t major, minor, revision, harvest;

	for (unsigned int i = 0; i < WT_XCCS_MAX; i++) {
		if (!read_discovery(gpu, i, "major", &major, 1) ||
		    !read_discovery(gpu, i, "minor", &minor, 1) ||
		    !read_discovery(gpu, i, "revision", &revision, 1))
			return;
		chip->major = (uint8_t)major;
		chip->minor = (uint8_t)minor;
		chip->revision = (uint8_t)revision;
		if (read_discovery(gpu, i, "harvest", &harvest, 1) && harvest)
			continue;
		read_discovery(gpu, i, "base_addr", gpu->bases[chip->xccs++], WT_SEGMENTS);
	}
}

static int identify(struct wt_gpu *gpu)
{
	const char *wanted = gpu->settings.gfx[0] ? gpu->settings.gfx : NULL;
	uint32_t config[WT_GCA_CONFIG_WORDS];
	ssize_t size = read_debugfs(gpu, "amdgpu_gca_config", config, sizeof(config));
	int generation;

	if (size < 0)
		return (int)size;
	gpu->chip = (struct wavetap_wave_chip){ 0 };
	memset(gpu->bases, 0, sizeof(gpu->bases));
	wt_chip_from_config(&gpu->chip, config, (size_t)size);
	discover(gpu);
	generation = wt_gfx_choose(wt_gfx_of_chip(&gpu->chip), wanted, gpu->name);
	if (generation < 0)
		return generation;
	wt_gfx_init(&gpu->gfx, (uint32_t)generation);
	/* So that readers need not be told again. */
	if (!gpu->chip.major && wanted) {
		gpu->chip.major = gpu->gfx.is->major;
		gpu->chip.minor = gpu->gfx.is->minor;
		gpu->chip.revision = gpu->gfx.is->revision;
	}
	gpu->chip.xccs = MAX(gpu->chip.xccs, 1);
	for (size_t i = 0; i < WT_SEGMENTS; i++)
		gpu->bases[0][i] = gpu->bases[0][i] ?: wt_gfx_usual_base(&gpu->gfx, i);
	if (!wt_gfx_unit_count(&gpu->gfx, &gpu->chip))
		return wt_fail(-EBADMSG, "amdgpu_gca_config of %s gives no usable topology",
			       gpu->name);
	return 0;
}

static int map_bar(struct wt_mmio *mmio)
{
	char path[PATH_SIZE];
	struct stat status;
	void *bar;
	int fd, err = 0;

	snprintf(path, sizeof(path), "/sys/bus/pci/devices/%s/resource%d", mmio->gpu->address,
		 mmio->gpu->gfx.bit == WT_GFX6 ? 2 : 5);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return fail_to_open(path);
	bar = fstat(fd, &status) ?
		      MAP_FAILED :
		      mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (bar == MAP_FAILED) {
		err = fail_to_open(path);
	} else {
		mmio->bar = bar;
		mmio->bar_size = (size_t)status.st_size;
	}
	close(fd);
	return err;
}

static int open_mmio(const struct wt_gpu *gpu, struct wt_mmio *mmio)
{
	return gpu->settings.no_kernel ? map_bar(mmio) :
					 open_debugfs(gpu, "amdgpu_regs2", O_RDWR, &mmio->fd);
}

static int open_wave_files(struct wt_gpu *gpu)
{
	int err = open_debugfs(gpu, "amdgpu_wave", O_RDONLY, &gpu->wave_fd);

	if (!err && gpu->chip.xccs > 1)
		err = open_debugfs(gpu, "amdgpu_gprwave", O_RDONLY, &gpu->gprwave_fd);
	if (!err && (gpu->settings.sgprs || gpu->settings.vgprs))
		err = open_debugfs(gpu, "amdgpu_gpr", O_RDONLY, &gpu->gpr_fd);
	return err;
}

static int open_files(struct wt_gpu *gpu)
{
	const struct wt_gpu_settings *settings = &gpu->settings;
	int err;

	if (settings->halt && gpu->gfx.bit == WT_GFX6)
		return wt_fail(-EOPNOTSUPP, "%s is gfx6, whose waves cannot be halted", gpu->name);
	if (settings->vgprs && gpu->gfx.bit < WT_GFX9)
		return wt_fail(-EOPNOTSUPP, "%s is gfx%s, and VGPRs can be read only from gfx9 on",
			       gpu->name, gpu->gfx.is->name);
	/* Where this is refused, scans check the power instead. A wedged driver would not answer. */
	if (gpu->gfx.bit >= WT_GFX9 && !settings->no_kernel)
		open_debugfs(gpu, "amdgpu_gfxoff", O_WRONLY, &gpu->gfxoff_fd);
	err = settings->registers || settings->no_kernel ? open_mmio(gpu, &gpu->mmio) :
							   open_wave_files(gpu);
	if (!err && (settings->halt || settings->no_kernel))
		err = open_mmio(gpu, &gpu->halter);
	return err;
}

int wt_gpu_open(struct wt_gpu *gpu)
{
	int err;

	gpu->wave_fd = gpu->gprwave_fd = gpu->gpr_fd = gpu->gfxoff_fd = -1;
	gpu->mmio = gpu->halter = (struct wt_mmio){ .gpu = gpu, .fd = -1 };
	gpu->keeper = (struct wt_keeper){ 0 };
	err = identify(gpu) ?: open_files(gpu);
	if (err)
		wt_gpu_close(gpu);
	return err;
}

void wt_gpu_close(struct wt_gpu *gpu)
{
	const int fds[] = { gpu->wave_fd,   gpu->gprwave_fd, gpu->gpr_fd,
			    gpu->gfxoff_fd, gpu->mmio.fd,    gpu->halter.fd };

	wt_keeper_stop(gpu);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
	if (gpu->mmio.bar)
		munmap((void *)gpu->mmio.bar, gpu->mmio.bar_size);
	if (gpu->halter.bar)
		munmap((void *)gpu->halter.bar, gpu->halter.bar_size);
}

bool wt_gpu_is_powered(const struct wt_gpu *gpu)
{
	uint32_t value;

	if (read_debugfs(gpu, "amdgpu_gfxoff_status", &value, sizeof(value)) == sizeof(value))
		return value == GFXOFF_STATUS_ON;
	/* Not every chip can say. It is on all the same if it may not power down, or is at work. */
	if (read_debugfs(gpu, "amdgpu_gfxoff", &value, sizeof(value)) == sizeof(value) && !value)
		return true;
	return read_numbers(gpu, "gpu_busy_percent", &value, 1) && value;
}
