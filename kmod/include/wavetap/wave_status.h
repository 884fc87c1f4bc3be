/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The wave-status format of AMD GPUs, for kernel and user providers alike.
 *
 * The channel is WAVETAP_CHANNEL_SAMPLED and WAVETAP_CHANNEL_ON_REQUEST, of the
 * kind "waves". Each message is one scan of one GPU, and needs no definitions:
 *
 *   | wavetap_wave_sample | wavetap_wave_entry, words | entry, words | ... |
 *
 * Words are as the hardware gave them. Telling waves from junk is left to the
 * decoder; a provider only leaves out slots whose STATUS is 0 or 0xbebebeef.
 */
#ifndef _UAPI_WAVETAP_WAVE_STATUS_H
#define _UAPI_WAVETAP_WAVE_STATUS_H

#include <linux/types.h>

#define WAVETAP_FORMAT_WAVES "amdgpu-waves"
#define WAVETAP_KIND_WAVES   "waves"
/* Optional: a silent channel that starts if the waves can be read, and touches no register. */
#define WAVETAP_KIND_WAVES_CHECK "waves-check"

#define WAVETAP_WAVES_SAMPLE 1 /* the type of the message */

#define WAVETAP_WAVES_HALTED	(1u << 0) /* by the provider, for this scan */
#define WAVETAP_WAVES_UNPOWERED (1u << 1) /* the graphics block was not on, so the scan ended */
#define WAVETAP_WAVES_GPRS_CUT	(1u << 2) /* there was no room for every wave's registers */
#define WAVETAP_WAVES_HAS_LEVEL (1u << 3)
#define WAVETAP_WAVES_UNTIMED	(1u << 4) /* from a log: the message's time is made up */

/* Zero stands for unknown. */
struct wavetap_wave_chip {
	__u8 major, minor, revision; /* of the GC block */
	__u8 xccs;
	__u8 ses, shs_per_se, cus_per_sh; /* before harvesting; a WGP is two CUs */
	__u8 reserved;
	__u16 family, external_revision, pci_device; /* as in amdgpu_gca_config */
	__u16 reserved2;
};

struct wavetap_wave_sample {
	struct wavetap_wave_chip chip;
	__u32 flags;
	__u32 level; /* the sum of the busy test's WAVE_LEVEL */
};

/* Kinds from 128 up are the library's. A decoder skips those that it does not know. */
enum wavetap_wave_entry_kind {
	WAVETAP_WAVE_RECORD = 1, /* what amdgpu_wave gives, type word first */
	WAVETAP_WAVE_SGPRS,	 /* these two follow the record of their wave */
	WAVETAP_WAVE_VGPRS,
};

struct wavetap_wave_slot {
	__u8 xcc, se, sh;
	__u8 unit; /* the CU; from gfx10 on, the WGP */
	__u8 simd, wave;
};

struct wavetap_wave_entry {
	__u8 kind;
	__u8 lane; /* of VGPRs */
	struct wavetap_wave_slot slot;
	__u16 first; /* the number of the first SGPR or VGPR */
	__u16 count; /* of the __u32 words that follow */
};

#endif /* _UAPI_WAVETAP_WAVE_STATUS_H */
