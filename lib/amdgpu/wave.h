/* SPDX-License-Identifier: MIT */
/* One slot's record: whether it is a wave, and what its fields mean. */
#ifndef WT_AMDGPU_WAVE_H
#define WT_AMDGPU_WAVE_H

#include "amdgpu/sample.h"

enum wt_finding {
	WT_FOUND_WAVE,
	WT_FOUND_NOTHING, /* though the registers may keep the last wave's values */
	WT_FOUND_JUNK,
	WT_FOUND_NO_POWER,
	WT_FINDINGS
};

/* Since when a wave has done something, in samples and in time. */
struct wt_run {
	uint32_t samples;
	int64_t since;
};

struct wt_wave {
	struct wavetap_wave_slot slot;
	uint8_t vmid, lanes;
	bool is_torn; /* it ended while it was read: only the earlier registers are its own */
	uint32_t present;
	uint32_t values[WT_REGISTERS]; /* 0 unless present */
	uint64_t pc, exec;
	struct wt_entries gprs;

	/* From the samples before. */
	struct wt_run still;	/* nothing has changed */
	struct wt_run confined; /* the PC has kept between these two */
	uint64_t lowest_pc, highest_pc;
};

static inline uint32_t wt_wave_bits(const struct wt_wave *wave, struct wt_bits bits)
{
	return wave->values[bits.reg] >> bits.shift & bits.mask;
}

static inline uint32_t wt_wave_role(const struct wt_gfx *gfx, const struct wt_wave *wave,
				    enum wt_role role)
{
	return wt_wave_bits(wave, gfx->roles[role]);
}

/* The generations that a slot's entry may be of. */
uint32_t wt_entry_generations(const struct wt_entry *entry);

/* Fills in @wave, which means something only if a wave is found. */
enum wt_finding wt_wave_decode(const struct wt_gfx *gfx, const struct wt_entry *entry,
			       struct wt_wave *wave);

bool wt_wave_is_halted(const struct wt_gfx *gfx, const struct wt_wave *wave);

#define WT_LABEL_ROOM 64

/* Writes umr's label, unterminated, and returns its end. */
char *wt_put_label(char *at, const struct wt_gfx *gfx, struct wavetap_wave_slot slot);

/* @chosen is that of struct wavetap_waves_options. NULL chooses all. */
int wt_check_chosen(const char *const *chosen);
bool wt_wave_is_chosen(const struct wt_gfx *gfx, const struct wt_wave *wave,
		       const char *const *chosen);

#endif
