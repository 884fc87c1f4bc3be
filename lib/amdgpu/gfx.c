// SPDX-License-Identifier: MIT
/* Telling the generation, and narrowing the tables to it. */
#include "amdgpu/gfx.h"

#include <fnmatch.h>
#include <stdio.h>

#include "util/error.h"

/* They differ from their neighbours by a field or two, and are chosen only when named. */
#define VARIANTS (WT_GFX81 | WT_GFX1103)

/* Ten times the largest chip: a topology beyond it is nonsense. */
#define UNITS_MAX 4096

/* In the order of their bits. */
static const struct wt_generation generations[] = {
	{ "6", 6, 0, 0, .type = 0, .slots = 10, 10, .vgpr_unit = 4, 8 },
	{ "7", 7, 2, 0, .type = 0, .slots = 10, 10, .vgpr_unit = 4, 8 },
	{ "8", 8, 0, 0, .type = 0, .slots = 10, 10, .vgpr_unit = 4, 16 },
	{ "8.1", 8, 1, 0, .type = 0, .slots = 10, 10, .vgpr_unit = 4, 16 },
	{ "9", 9, 0, 1, .type = 1, .slots = 10, 10, .vgpr_unit = 4, 16 },
	{ "9.4.2", 9, 4, 2, .type = 1, .slots = 10, 8, .vgpr_unit = 8, 16 },
	{ "9.4.3", 9, 4, 3, .type = 1, .slots = 10, 8, .vgpr_unit = 8, 16 },
	{ "10.1", 10, 1, 0, .type = 2, .slots = 20, 20, .vgpr_unit = 4, 0 },
	{ "10.3", 10, 3, 0, .type = 2, .slots = 16, 16, .vgpr_unit = 4, 0 },
	{ "11", 11, 0, 0, .type = 3, .slots = 16, 16, .vgpr_unit = 4, 0 },
	{ "11.0.3", 11, 0, 3, .type = 3, .slots = 16, 16, .vgpr_unit = 4, 0 },
	{ "12", 12, 0, 0, .type = 4, .slots = 16, 16, .vgpr_unit = 4, 0 },
};

/* GC versions, and then the compiler's target names, which count otherwise. The first match holds. */
static const struct {
	char pattern[16];
	uint16_t generations;
} names[] = {
	{ "6.*", WT_GFX6 },	      { "7.*", WT_GFX7 },
	{ "8.1.*", WT_GFX81 },	      { "8.*", WT_GFX8 },
	{ "9.4.2.", WT_GFX942 },      { "9.4.[3-9].", WT_GFX943 },
	{ "9.5.*", WT_GFX943 },	      { "9.4.", WT_GFX(9, 943) },
	{ "9.[0-4].*", WT_GFX9 },     { "9.", WT_GFX(9, 943) },
	{ "10.1.*", WT_GFX101 },      { "10.3.*", WT_GFX103 },
	{ "10.", WT_GFX(101, 103) },  { "11.0.3.", WT_GFX1103 },
	{ "11.*", WT_GFX(11, 1103) }, { "12.*", WT_GFX12 },

	{ "60?.", WT_GFX6 },	      { "70?.", WT_GFX7 },
	{ "80?.", WT_GFX8 },	      { "810.", WT_GFX81 },
	{ "90a.", WT_GFX942 },	      { "90?.", WT_GFX9 },
	{ "9[45]?.", WT_GFX943 },     { "101?.", WT_GFX101 },
	{ "103?.", WT_GFX103 },	      { "11??.", WT_GFX(11, 1103) },
	{ "12??.", WT_GFX12 },
};

/*
 * For chips without a discovery table. The first match holds. The kernel's soc15.c and nv.c give
 * each chip its run of external revisions, and 0xff to one that they do not know.
 */
static const struct {
	uint16_t family, last_revision, generations;
} families[] = {
	{ 110, UINT16_MAX, WT_GFX6 },	    { 120, UINT16_MAX, WT_GFX7 },
	{ 125, UINT16_MAX, WT_GFX7 },	    { 130, UINT16_MAX, WT_GFX8 },
	{ 135, UINT16_MAX, WT_GFX(8, 81) }, { 141, 0x3b, WT_GFX9 }, /* Vega and Arcturus */
	{ 141, 0x45, WT_GFX942 },	    { 141, 0xfe, WT_GFX943 },
	{ 142, UINT16_MAX, WT_GFX9 },	    { 143, 0x27, WT_GFX101 }, /* Navi 1x */
	{ 143, 0x81, WT_GFX103 },	    { 143, 0xfe, WT_GFX101 }, /* Cyan Skillfish */
	{ 144, UINT16_MAX, WT_GFX103 },	    { 145, UINT16_MAX, WT_GFX(11, 1103) },
	{ 146, UINT16_MAX, WT_GFX103 },	    { 148, UINT16_MAX, WT_GFX11 },
	{ 149, UINT16_MAX, WT_GFX103 },	    { 150, UINT16_MAX, WT_GFX11 },
	{ 151, UINT16_MAX, WT_GFX103 },	    { 152, UINT16_MAX, WT_GFX12 },
};

static const struct {
	uint8_t role, reg;
	char name[12];
} role_fields[] = {
	{ WT_ROLE_VALID, WT_STATUS, "VALID" },
	{ WT_ROLE_HALT, WT_STATUS, "HALT" },
	{ WT_ROLE_HALT, WT_STATE_PRIV, "HALT" },
	{ WT_ROLE_FATAL_HALT, WT_STATUS, "FATAL_HALT" },
	{ WT_ROLE_TRAP, WT_STATUS, "TRAP" },
	{ WT_ROLE_BARRIER, WT_STATUS, "IN_BARRIER" },
	{ WT_ROLE_WAVE64, WT_STATUS, "WAVE64" },
	{ WT_ROLE_WAVE64, WT_IB_STS2, "WAVE64" },
	{ WT_ROLE_SE, WT_HW_ID, "SE_ID" },
	{ WT_ROLE_SE, WT_HW_ID1, "SE_ID" },
	{ WT_ROLE_SH, WT_HW_ID, "SH_ID" },
	{ WT_ROLE_SH, WT_HW_ID1, "SA_ID" },
	{ WT_ROLE_UNIT, WT_HW_ID, "CU_ID" },
	{ WT_ROLE_UNIT, WT_HW_ID1, "WGP_ID" },
	{ WT_ROLE_SIMD, WT_HW_ID, "SIMD_ID" },
	{ WT_ROLE_SIMD, WT_HW_ID1, "SIMD_ID" },
	{ WT_ROLE_WAVE, WT_HW_ID, "WAVE_ID" },
	{ WT_ROLE_WAVE, WT_HW_ID1, "WAVE_ID" },
	{ WT_ROLE_VMID, WT_HW_ID, "VM_ID" },
	{ WT_ROLE_VMID, WT_HW_ID2, "VM_ID" },
	{ WT_ROLE_VGPR_SIZE, WT_GPR_ALLOC, "VGPR_SIZE" },
	{ WT_ROLE_SGPR_SIZE, WT_GPR_ALLOC, "SGPR_SIZE" },
};

/* The words of amdgpu_gca_config. */
enum {
	CONFIG_VERSION = 0,
	CONFIG_SES = 1,
	CONFIG_CUS = 3,
	CONFIG_SHS = 4,
	CONFIG_FAMILY = 27,
	CONFIG_REVISION = 28,
	CONFIG_DEVICE = 29,
};

struct wt_bits wt_gfx_find(const struct wt_gfx *gfx, enum wt_register reg, const char *name)
{
	for (size_t i = 0; i < gfx->field_count; i++)
		if (gfx->fields[i]->bits.reg == reg && !strcmp(gfx->fields[i]->name, name))
			return gfx->fields[i]->bits;
	return (struct wt_bits){ 0 };
}

void wt_gfx_init(struct wt_gfx *gfx, uint32_t generation)
{
	*gfx = (struct wt_gfx){ &generations[__builtin_ctz(generation)], generation };
	for (const struct wt_field *field = wt_fields; field < wt_fields + wt_field_count;
	     field++) {
		if (!(field->generations & generation))
			continue;
		gfx->fields[gfx->field_count++] = field;
		gfx->registers |= WT_BIT(field->bits.reg);
		gfx->masks[field->bits.reg] |= field->bits.mask << field->bits.shift;
	}
	for (size_t i = 0; i < ARRAY_SIZE(role_fields); i++) {
		struct wt_bits *role = &gfx->roles[role_fields[i].role];

		if (!role->mask)
			*role = wt_gfx_find(gfx, role_fields[i].reg, role_fields[i].name);
	}
}

static uint32_t units_per_sh(const struct wt_gfx *gfx, const struct wavetap_wave_chip *chip)
{
	return wt_gfx_has_wgps(gfx) ? (chip->cus_per_sh + 1) / 2 : chip->cus_per_sh;
}

uint32_t wt_gfx_unit_count(const struct wt_gfx *gfx, const struct wavetap_wave_chip *chip)
{
	uint32_t count = (uint32_t)MAX(chip->xccs, 1) * chip->ses * chip->shs_per_se *
			 units_per_sh(gfx, chip);

	return count <= UNITS_MAX ? count : 0;
}

struct wavetap_wave_slot wt_gfx_unit(const struct wt_gfx *gfx, const struct wavetap_wave_chip *chip,
				     uint32_t index)
{
	uint32_t sh = index / units_per_sh(gfx, chip), se = sh / chip->shs_per_se;

	return (struct wavetap_wave_slot){ se / chip->ses, se % chip->ses, sh % chip->shs_per_se,
					   index % units_per_sh(gfx, chip) };
}

uint32_t wt_gfx_capacity(const struct wt_gfx *gfx, const struct wavetap_wave_chip *chip)
{
	return gfx->is ? wt_gfx_unit_count(gfx, chip) * WT_SIMDS * gfx->is->usable_slots : 0;
}

/* With a dot after it, a number cannot be taken for the beginning of a longer one. */
static uint32_t named(const char *name)
{
	char dotted[32];

	snprintf(dotted, sizeof(dotted), "%s.", name + (strncasecmp(name, "gfx", 3) ? 0 : 3));
	if (dotted[strspn(dotted, "0123456789abcdef.")])
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!fnmatch(names[i].pattern, dotted, 0))
			return names[i].generations;
	return 0;
}

uint32_t wt_gfx_of_chip(const struct wavetap_wave_chip *chip)
{
	char version[16];

	if (chip->major) {
		snprintf(version, sizeof(version), "%u.%u.%u", chip->major, chip->minor,
			 chip->revision);
		return named(version);
	}
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		if (families[i].family == chip->family &&
		    chip->external_revision <= families[i].last_revision)
			return families[i].generations;
	return WT_GFX_ANY;
}

uint32_t wt_gfx_of_record(uint32_t type, size_t words)
{
	/* Drivers before 2023 gave gfx11's 16 words the type of gfx10. */
	uint32_t set = type == 2 && words <= 16 ? WT_GFX(11, 1103) : 0;

	for (size_t i = 0; i < ARRAY_SIZE(generations); i++)
		if (generations[i].type == type)
			set |= WT_BIT(i);
	return set;
}

bool wt_is_whole_record(uint32_t type, size_t words)
{
	/* Drivers before mid-2021 left MODE out. */
	static const uint8_t shortest[] = { 19, 15, 16, 16, 24 };

	return type < ARRAY_SIZE(shortest) && words >= shortest[type];
}

static uint32_t without_variants(uint32_t set)
{
	return set & ~VARIANTS ?: set;
}

static const char *list(uint32_t set, char text[static 96])
{
	char *at = text;

	set = without_variants(set);
	wt_for_each_bit(i, set) {
		if (at > text)
			at = stpcpy(at, set >> (i + 1) ? ", " : " or ");
		at = stpcpy(at, generations[i].name);
	}
	return text;
}

int wt_gfx_check(const char *wanted)
{
	char text[96];

	if (!wanted || named(wanted))
		return 0;
	return wt_fail(-EINVAL, "'%s' is no generation: give %s, or a target such as gfx90a",
		       wanted, list(WT_GFX_ANY, text));
}

int wt_gfx_choose(uint32_t candidates, const char *wanted, const char *subject)
{
	uint32_t asked = wanted ? named(wanted) : WT_GFX_ANY;
	uint32_t left = without_variants(candidates & asked);
	char text[96];

	if (!candidates)
		return wt_fail(-EDOM, "%s is of no one generation from gfx6 to gfx12", subject);
	if (!left)
		return wt_fail(-EDOM, "%s is gfx%s, and not --gfx %s", subject,
			       list(candidates, text), wanted);
	/* "9" agrees with an input that knows better, and else is the plain one. */
	if (wanted && left & WT_GFX9 && !strchr(wanted, '.'))
		return WT_GFX9;
	if (left & (left - 1))
		return wt_fail(-EDOM, "%s does not tell its generation: add --gfx %s", subject,
			       list(left, text));
	return (int)left;
}

void wt_chip_from_config(struct wavetap_wave_chip *chip, const void *config, size_t size)
{
	uint32_t words[WT_GCA_CONFIG_WORDS] = { 0 };

	/* Older versions are shorter. */
	memcpy(words, config, MIN(size, sizeof(words)));
	chip->ses = (uint8_t)words[CONFIG_SES];
	chip->shs_per_se = (uint8_t)words[CONFIG_SHS];
	chip->cus_per_sh = (uint8_t)words[CONFIG_CUS];
	chip->family = (uint16_t)words[CONFIG_FAMILY];
	chip->external_revision = (uint16_t)words[CONFIG_REVISION];
	chip->pci_device = (uint16_t)words[CONFIG_DEVICE];
}

void wt_chip_to_config(const struct wavetap_wave_chip *chip, uint32_t config[WT_GCA_CONFIG_WORDS])
{
	const uint32_t words[WT_GCA_CONFIG_WORDS] = {
		[CONFIG_VERSION] = 5,
		[CONFIG_SES] = chip->ses,
		[CONFIG_SHS] = chip->shs_per_se,
		[CONFIG_CUS] = chip->cus_per_sh,
		[CONFIG_FAMILY] = chip->family,
		[CONFIG_REVISION] = chip->external_revision,
		[CONFIG_DEVICE] = chip->pci_device,
	};

	memcpy(config, words, sizeof(words));
}
