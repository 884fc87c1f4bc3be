/* SPDX-License-Identifier: MIT */
/* The generations of AMD's graphics block, and the registers and fields of their waves. */
#ifndef WT_AMDGPU_GFX_H
#define WT_AMDGPU_GFX_H

#include <wavetap/wave_status.h>

#include "util/util.h"

/* A bit each, so that they make sets. */
enum {
	WT_GFX6 = 1 << 0,
	WT_GFX7 = 1 << 1,
	WT_GFX8 = 1 << 2,
	WT_GFX81 = 1 << 3,
	WT_GFX9 = 1 << 4,
	WT_GFX942 = 1 << 5,
	WT_GFX943 = 1 << 6,
	WT_GFX101 = 1 << 7,
	WT_GFX103 = 1 << 8,
	WT_GFX11 = 1 << 9,
	WT_GFX1103 = 1 << 10,
	WT_GFX12 = 1 << 11,
};

/* WT_GFX(6, 9) is the set from gfx6 to gfx9. */
#define WT_GFX(first, last) (2 * WT_GFX##last - WT_GFX##first)
#define WT_GFX_ANY	    WT_GFX(6, 12)

/* Every generation's record holds its registers in this order. */
enum wt_register {
	WT_STATUS,
	WT_PC_LO,
	WT_PC_HI,
	WT_EXEC_LO,
	WT_EXEC_HI,
	WT_HW_ID,
	WT_HW_ID1,
	WT_HW_ID2,
	WT_INST_DW0,
	WT_INST_DW1,
	WT_GPR_ALLOC,
	WT_LDS_ALLOC,
	WT_TRAPSTS,
	WT_IB_STS,
	WT_IB_STS2,
	WT_TBA_LO,
	WT_TBA_HI,
	WT_TMA_LO,
	WT_TMA_HI,
	WT_IB_DBG0,
	WT_IB_DBG1,
	WT_M0,
	WT_MODE,
	WT_STATE_PRIV,
	WT_EXCP_FLAG_PRIV,
	WT_EXCP_FLAG_USER,
	WT_TRAP_CTRL,
	WT_ACTIVE,
	WT_VALID_AND_IDLE,
	WT_DVGPR_ALLOC_LO,
	WT_DVGPR_ALLOC_HI,
	WT_SCHED_MODE,
	WT_REGISTERS
};

/* Registers make sets too. */
#define WT_BIT(number) (UINT32_C(1) << (number))

#define wt_for_each_bit(number, set)                                                           \
	for (uint32_t left_ = (set), number; left_ && ((number) = __builtin_ctz(left_), true); \
	     left_ &= left_ - 1)

/* What a register reads as where there is no wave, and where there is no power. */
#define WT_NO_WAVE  0xbebebeefu
#define WT_NO_POWER 0xffffffffu

static inline bool wt_status_is_empty(uint32_t status)
{
	return !status || status == WT_NO_WAVE;
}

#define WT_SIMDS 4 /* of a CU, and of a WGP */
#define WT_VMIDS 16

struct wt_register_desc {
	char name[16];
	uint16_t generations;
	uint16_t index[4]; /* for SQ_IND_INDEX: up to gfx9, on gfx10, on gfx11, on gfx12 */
};

struct wt_bits {
	uint8_t reg, shift;
	uint32_t mask; /* after the shift; 0 if the generation has no such field */
};

struct wt_field {
	char name[24];
	uint8_t name_size;
	uint16_t generations;
	struct wt_bits bits;
};

extern const struct wt_register_desc wt_registers[WT_REGISTERS];
/* By register, and then by bit. */
extern const struct wt_field wt_fields[];
extern const size_t wt_field_count;

struct wt_generation {
	char name[12];
	uint8_t major, minor, revision; /* of its first GC version */
	uint8_t type;			/* a record's first word */
	uint8_t slots, usable_slots;	/* of a SIMD */
	uint8_t vgpr_unit, sgpr_unit;	/* an SGPR unit of 0: their number is fixed */
};

/* The fields that say what a wave is doing, whatever a generation calls them. */
enum wt_role {
	WT_ROLE_VALID,
	WT_ROLE_HALT,
	WT_ROLE_FATAL_HALT,
	WT_ROLE_TRAP,
	WT_ROLE_BARRIER,
	WT_ROLE_WAVE64,
	WT_ROLE_SE,
	WT_ROLE_SH,
	WT_ROLE_UNIT,
	WT_ROLE_SIMD,
	WT_ROLE_WAVE,
	WT_ROLE_VMID,
	WT_ROLE_VGPR_SIZE,
	WT_ROLE_SGPR_SIZE,
	WT_ROLES
};

#define WT_GFX_FIELDS_MAX 160

/* The tables, narrowed to one generation. */
struct wt_gfx {
	const struct wt_generation *is;
	uint32_t bit;
	uint32_t registers;	      /* of a whole record */
	uint32_t masks[WT_REGISTERS]; /* the bits that lie in fields */
	struct wt_bits roles[WT_ROLES];
	const struct wt_field *fields[WT_GFX_FIELDS_MAX];
	size_t field_count;
};

/* @generation is a single bit. */
void wt_gfx_init(struct wt_gfx *gfx, uint32_t generation);
struct wt_bits wt_gfx_find(const struct wt_gfx *gfx, enum wt_register reg, const char *name);

static inline bool wt_gfx_has_wgps(const struct wt_gfx *gfx)
{
	return gfx->bit >= WT_GFX101;
}

#define WT_SEGMENTS 2

/* Where a segment of the GC block's registers begins, unless a discovery table says otherwise. */
static inline uint32_t wt_gfx_usual_base(const struct wt_gfx *gfx, size_t segment)
{
	if (gfx->bit < WT_GFX9)
		return 0;
	return segment ? 0xa000 : wt_gfx_has_wgps(gfx) ? 0x1260 : 0x2000;
}

/* The chip's CUs or WGPs, harvested ones included, and the first slot of each in scan order. */
uint32_t wt_gfx_unit_count(const struct wt_gfx *gfx, const struct wavetap_wave_chip *chip);
struct wavetap_wave_slot wt_gfx_unit(const struct wt_gfx *gfx, const struct wavetap_wave_chip *chip,
				     uint32_t index);
/* How many waves the chip could hold if nothing were harvested, or 0 if that is not known. */
uint32_t wt_gfx_capacity(const struct wt_gfx *gfx, const struct wavetap_wave_chip *chip);

/* The generations that each kind of evidence leaves open. */
uint32_t wt_gfx_of_chip(const struct wavetap_wave_chip *chip);
uint32_t wt_gfx_of_record(uint32_t type, size_t words);

/* Whether some driver gives records of this type with as few words. */
bool wt_is_whole_record(uint32_t type, size_t words);

/* The one generation that @candidates and the user's @wanted (or NULL) leave, or -EDOM. */
int wt_gfx_choose(uint32_t candidates, const char *wanted, const char *subject);
/* Fails with -EINVAL unless @wanted is NULL or names a generation. */
int wt_gfx_check(const char *wanted);

#define WT_GCA_CONFIG_WORDS 36

/* To and from the contents of amdgpu_gca_config. */
void wt_chip_from_config(struct wavetap_wave_chip *chip, const void *config, size_t size);
void wt_chip_to_config(const struct wavetap_wave_chip *chip, uint32_t config[WT_GCA_CONFIG_WORDS]);

#endif
