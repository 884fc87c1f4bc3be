// SPDX-License-Identifier: MIT
/*
 * vgem-fences MILLISECONDS...
 *
 * Makes a fence on vgem for each argument, and signals it after that long. For
 * each it prints the least and the most nanoseconds that the fence can have lived.
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include <libdrm/drm.h>

/* The kernel's vgem_drm.h is in no Debian package. */
struct vgem_attach {
	uint32_t handle, flags, fence, pad;
};

struct vgem_signal {
	uint32_t fence, flags;
};

#define VGEM_ATTACH DRM_IOWR(DRM_COMMAND_BASE + 1, struct vgem_attach)
#define VGEM_SIGNAL DRM_IOW(DRM_COMMAND_BASE + 2, struct vgem_signal)

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void make_fence(int fd, uint32_t buffer, long milliseconds)
{
	struct vgem_attach attach = { .handle = buffer };
	long long before = now(), made, due;

	if (ioctl(fd, VGEM_ATTACH, &attach))
		err(1, "attach a fence");
	made = now();
	usleep(milliseconds * 1000);
	due = now();
	if (ioctl(fd, VGEM_SIGNAL, &(struct vgem_signal){ .fence = attach.fence }))
		err(1, "signal a fence");
	printf("%lld %lld\n", due - made, now() - before);
}

int main(int argc, char **argv)
{
	struct drm_mode_create_dumb buffer = { .width = 1, .height = 1, .bpp = 32 };
	int fd = open("/dev/dri/by-path/platform-vgem-card", O_RDWR);

	if (fd < 0 || ioctl(fd, DRM_IOCTL_MODE_CREATE_DUMB, &buffer))
		err(1, "make a buffer on vgem");
	for (int i = 1; i < argc; i++)
		make_fence(fd, buffer.handle, strtol(argv[i], NULL, 10));
	return 0;
}
