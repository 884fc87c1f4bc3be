/* SPDX-License-Identifier: MIT */
/* A GPU that amdgpu drives, and the ways to its waves. */
#ifndef WT_AMDGPU_GPU_H
#define WT_AMDGPU_GPU_H

#include <sys/types.h>

#include <wavetap/uapi.h>

#include "amdgpu/wave.h"

#define WT_NO_AMD_GPU "this machine has no GPU that the amdgpu driver runs"
#define WT_XCCS_MAX   16

/* Root's choices. All zeros only reads amdgpu_wave. */
struct wt_gpu_settings {
	bool halt, sgprs, vgprs, registers, no_kernel;
	char gfx[16];
	const char *const *chosen; /* whose SGPRs and VGPRs; NULL is everyone's */
	size_t sample_size_max;	   /* past it, they are left out */
};

/* The registers, through amdgpu_regs2 or through the PCI BAR. */
struct wt_mmio {
	const struct wt_gpu *gpu;
	int fd;
	volatile uint32_t *bar;
	size_t bar_size;
	uint8_t xcc; /* the selected one */
};

/* The process that owns holds and halts. */
struct wt_keeper {
	pid_t pid; /* or 0 */
	int socket;
	bool holds; /* for certain */
};

struct wt_gpu {
	char name[WAVETAP_NAME_SIZE];
	char address[WAVETAP_NAME_SIZE]; /* on the PCI bus */
	unsigned int minor;
	struct wt_gpu_settings settings;

	/* While it is open. Files that are not in use are -1. */
	struct wavetap_wave_chip chip;
	struct wt_gfx gfx;
	uint32_t bases[WT_XCCS_MAX][WT_SEGMENTS];
	int wave_fd, gprwave_fd, gpr_fd, gfxoff_fd;
	struct wt_mmio mmio;
	struct wt_mmio halter; /* the keeper's own, since a file keeps the bank that it selected */
	struct wt_keeper keeper;
};

struct wt_gpus {
	struct wt_gpu *items;
	size_t count, capacity;
};

/* gpu.c. None of these touches a register. */

int wt_gpus_find(struct wt_gpus *gpus);
/* Opens all that the settings need, or fails with the remedy. It must not move while it is open. */
int wt_gpu_open(struct wt_gpu *gpu);
void wt_gpu_close(struct wt_gpu *gpu);
/* Whether the driver vouches that the graphics block is on now. */
bool wt_gpu_is_powered(const struct wt_gpu *gpu);

/* scan.c */

/* Replaces @sample with a message of <wavetap/wave_status.h>. */
int wt_gpu_scan(struct wt_gpu *gpu, struct wt_buffer *sample);

/* mmio.c. These give a negative errno and no cause, so that the keeper can call them. */

/* Selects the CU or SIMD of @slot, for the next three. */
int wt_mmio_select(struct wt_mmio *mmio, struct wavetap_wave_slot slot);
/* The number of waves there, at least 1 if it is busy; -ENOLINK without power. */
int wt_mmio_wave_level(struct wt_mmio *mmio);
/* Reads a record, but only STATUS of a slot that holds nothing. Gives its words. */
int wt_mmio_read_record(struct wt_mmio *mmio, struct wavetap_wave_slot slot, uint32_t *words);
int wt_mmio_read_gprs(struct wt_mmio *mmio, const struct wavetap_wave_entry *gprs, uint32_t *words);
/* Leaves every bank selected, as the driver expects. */
void wt_mmio_deselect(struct wt_mmio *mmio);
int wt_mmio_set_halt(struct wt_mmio *mmio, bool halt);

/* keeper.c */

enum wt_keeper_request {
	WT_KEEPER_HOLD,	   /* GFXOFF off */
	WT_KEEPER_HALT,	   /* every wave */
	WT_KEEPER_RELEASE, /* both; -ETIME if the keeper had given up waiting for this */
};

/* Gives a negative errno and no cause; -ECHILD if the keeper is gone. */
int wt_keeper_ask(struct wt_gpu *gpu, enum wt_keeper_request request);
int wt_keeper_start(struct wt_gpu *gpu);
void wt_keeper_stop(struct wt_gpu *gpu);

/* provider.c */

struct wt_probe;

int wt_amdgpu_probe(struct wt_probe *probe);

#endif
