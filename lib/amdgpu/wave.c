// SPDX-License-Identifier: MIT
#include "amdgpu/wave.h"

#include <ctype.h>

#include "util/writer.h"
#include "util/error.h"

/* Those in which a live wave can have any value. Unused DVGPR words do read as WT_NO_WAVE. */
#define FREE_REGISTERS                                                                      \
	(WT_BIT(WT_PC_LO) | WT_BIT(WT_EXEC_LO) | WT_BIT(WT_EXEC_HI) | WT_BIT(WT_INST_DW0) | \
	 WT_BIT(WT_INST_DW1) | WT_BIT(WT_TBA_LO) | WT_BIT(WT_TMA_LO) | WT_BIT(WT_M0) |      \
	 WT_BIT(WT_DVGPR_ALLOC_LO) | WT_BIT(WT_DVGPR_ALLOC_HI))
/* With fewer bits left of it, a masked WT_NO_WAVE could be an honest value. */
#define MARKER_BITS_MIN 12

uint32_t wt_entry_generations(const struct wt_entry *entry)
{
	uint32_t first = wt_entry_word(entry, 0);

	if (entry->head.kind == WT_WAVE_PRINTED)
		return first & WT_GFX_ANY;
	return wt_gfx_of_record(first, entry->head.count);
}

static void load(const struct wt_gfx *gfx, const struct wt_entry *entry, struct wt_wave *wave)
{
	bool is_printed = entry->head.kind == WT_WAVE_PRINTED;
	size_t next = is_printed ? WT_PRINTED_HEAD : 1;

	*wave = (struct wt_wave){ .slot = entry->head.slot };
	wt_for_each_bit(reg, is_printed ? wt_entry_word(entry, 1) : gfx->registers) {
		if (next == entry->head.count)
			break;
		if (gfx->registers & WT_BIT(reg)) {
			wave->values[reg] = wt_entry_word(entry, next);
			wave->present |= WT_BIT(reg);
		}
		next++;
	}
}

static bool is_marker(const struct wt_gfx *gfx, const struct wt_wave *wave, uint32_t reg)
{
	uint32_t value = wave->values[reg], masked = WT_NO_WAVE & gfx->masks[reg];

	return value == WT_NO_WAVE || value == WT_NO_POWER ||
	       (value == masked && __builtin_popcount(masked) >= MARKER_BITS_MIN);
}

static bool is_torn(const struct wt_gfx *gfx, const struct wt_wave *wave)
{
	wt_for_each_bit(reg, wave->present & ~FREE_REGISTERS)
		if (is_marker(gfx, wave, reg))
			return true;
	/* Older records end with M0. */
	return wave->present >> WT_M0 == 1 && wave->values[WT_M0] == WT_NO_WAVE;
}

/* Junk repeats itself, or has only the digits 0 and f, and so can name the right slot by chance. */
static bool is_pattern(const struct wt_wave *wave)
{
	uint32_t mixed_digits = 0, differences = 0;

	wt_for_each_bit(reg, wave->present) {
		mixed_digits |= (wave->values[reg] ^ wave->values[reg] >> 1) & 0x77777777;
		differences |= wave->values[reg] ^ wave->values[WT_STATUS];
	}
	return !mixed_digits || !differences;
}

static bool is_in_its_slot(const struct wt_gfx *gfx, struct wt_wave *wave)
{
	const struct wavetap_wave_slot own = {
		.xcc = wave->slot.xcc,
		.se = wt_wave_role(gfx, wave, WT_ROLE_SE),
		.sh = wt_wave_role(gfx, wave, WT_ROLE_SH),
		.unit = wt_wave_role(gfx, wave, WT_ROLE_UNIT),
		.simd = wt_wave_role(gfx, wave, WT_ROLE_SIMD),
		.wave = wt_wave_role(gfx, wave, WT_ROLE_WAVE),
	};

	if (wave->slot.se == WT_SLOT_UNKNOWN)
		wave->slot = own;
	return wt_slot_key(own) == wt_slot_key(wave->slot) && own.wave < gfx->is->slots;
}

static void derive(const struct wt_gfx *gfx, struct wt_wave *wave)
{
	bool is_wave64 = !wt_gfx_has_wgps(gfx) || wt_wave_role(gfx, wave, WT_ROLE_WAVE64);

	wave->lanes = is_wave64 ? 64 : 32;
	wave->vmid = (uint8_t)wt_wave_role(gfx, wave, WT_ROLE_VMID);
	wave->pc = (uint64_t)(wave->values[WT_PC_HI] & 0xffff) << 32 | wave->values[WT_PC_LO];
	wave->exec = wave->values[WT_EXEC_LO];
	if (is_wave64)
		wave->exec |= (uint64_t)wave->values[WT_EXEC_HI] << 32;
}

enum wt_finding wt_wave_decode(const struct wt_gfx *gfx, const struct wt_entry *entry,
			       struct wt_wave *wave)
{
	uint32_t id = gfx->roles[WT_ROLE_SE].reg, status;
	uint32_t needed = gfx->registers & (WT_BIT(gfx->roles[WT_ROLE_VMID].reg + 1) - 1);

	load(gfx, entry, wave);
	status = wave->values[WT_STATUS];
	if (status == WT_NO_POWER)
		return WT_FOUND_NO_POWER;
	if (wt_status_is_empty(status))
		return WT_FOUND_NOTHING;
	if ((wave->present & needed) != needed || is_pattern(wave))
		return WT_FOUND_JUNK;
	if (!wt_wave_role(gfx, wave, WT_ROLE_VALID))
		return WT_FOUND_NOTHING;
	wave->is_torn = is_torn(gfx, wave);
	/* One that ended before it could say where it is leaves nothing to list. */
	if (!is_in_its_slot(gfx, wave))
		return is_marker(gfx, wave, id) ? WT_FOUND_NOTHING : WT_FOUND_JUNK;
	derive(gfx, wave);
	return WT_FOUND_WAVE;
}

bool wt_wave_is_halted(const struct wt_gfx *gfx, const struct wt_wave *wave)
{
	return wt_wave_role(gfx, wave, WT_ROLE_FATAL_HALT) ||
	       (wt_wave_role(gfx, wave, WT_ROLE_HALT) &&
		!is_marker(gfx, wave, gfx->roles[WT_ROLE_HALT].reg));
}

char *wt_put_label(char *at, const struct wt_gfx *gfx, struct wavetap_wave_slot slot)
{
	at = wt_put_uint(wt_put_literal(at, "se"), slot.se);
	at = wt_put_uint(stpcpy(at, wt_gfx_has_wgps(gfx) ? ".sa" : ".sh"), slot.sh);
	at = wt_put_uint(stpcpy(at, wt_gfx_has_wgps(gfx) ? ".wgp" : ".cu"), slot.unit);
	at = wt_put_uint(wt_put_literal(at, ".simd"), slot.simd);
	return wt_put_uint(wt_put_literal(at, ".wave"), slot.wave);
}

/* Whether @choice is "KEY=NUMBER". */
static bool has_number(const char *choice, const char *key, int base, uint64_t *number)
{
	size_t length = strlen(key);
	char *end;

	if (strncmp(choice, key, length) != 0 || !isxdigit((unsigned char)choice[length]))
		return false;
	*number = strtoull(choice + length, &end, base);
	return !*end;
}

int wt_check_chosen(const char *const *chosen)
{
	uint64_t number;

	for (; chosen && *chosen; chosen++)
		if (strncmp(*chosen, "se", 2) != 0 && strncmp(*chosen, "xcc", 3) != 0 &&
		    !has_number(*chosen, "vmid=", 10, &number) &&
		    !has_number(*chosen, "pc=", 16, &number))
			return wt_fail(-EINVAL,
				       "'%s' chooses no waves: give a label such as "
				       "se0.sh0.cu2.simd0.wave1 or its beginning, vmid=N or pc=HEX",
				       *chosen);
	return 0;
}

static bool matches(const struct wt_gfx *gfx, const struct wt_wave *wave, const char *choice)
{
	char label[2 * WT_LABEL_ROOM], *at = label;
	size_t length = strlen(choice);
	uint64_t number;

	if (has_number(choice, "vmid=", 10, &number))
		return wave->vmid == number;
	if (has_number(choice, "pc=", 16, &number))
		return wave->pc == number;
	if (choice[0] == 'x')
		at = stpcpy(wt_put_uint(wt_put_literal(at, "xcc"), wave->slot.xcc), ".");
	*wt_put_label(at, gfx, wave->slot) = '\0';
	return !strncmp(label, choice, length) && (!label[length] || label[length] == '.');
}

bool wt_wave_is_chosen(const struct wt_gfx *gfx, const struct wt_wave *wave,
		       const char *const *chosen)
{
	if (!chosen || !*chosen)
		return true;
	for (; *chosen; chosen++)
		if (matches(gfx, wave, *chosen))
			return true;
	return false;
}
