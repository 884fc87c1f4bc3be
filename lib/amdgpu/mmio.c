// SPDX-License-Identifier: MIT
/* The register route: select a bank, write SQ_IND_INDEX, read SQ_IND_DATA. */
#include <sys/ioctl.h>
#include <unistd.h>

#include "amdgpu/gpu.h"
#include "util/error.h"

#define REGS2_SET_STATE	   0xc0282000
#define REGS2_SET_STATE_V2 0xc02c2001 /* Linux 6.5; reads the XCC too */
#define REGS2_BROADCAST	   0xffffffffu

struct regs2_state {
	uint32_t use_srbm, use_grbm, pg_lock;
	uint32_t se, sh, instance;
	uint32_t me, pipe, queue, vmid;
	uint32_t xcc;
};

#define GRBM_BROADCAST 0xe0000000u

#define INDEX_DEBUG_STS_LOCAL 0x8
#define INDEX_SGPRS	      0x200
#define INDEX_VGPRS	      0x400

enum address { GRBM_GFX_INDEX, SQ_IND_INDEX, SQ_IND_DATA, SQ_CMD };

static const struct layout {
	uint16_t generations;
	uint16_t offsets[4]; /* in words; the first in segment 1, the rest in segment 0 */
	uint8_t lane_shift;
	uint16_t auto_increment, force_read;
	uint16_t halt, resume; /* for all waves */
} layouts[] = {
	{ WT_GFX6, { 0x200b, 0x2378, 0x2379 }, 6, 1 << 12, 1 << 13 },
	{ WT_GFX7, { 0xc200, 0x2378, 0x2379, 0x237b }, 6, 1 << 12, 1 << 13, 0x11, 0x12 },
	{ WT_GFX(8, 81), { 0xc200, 0x2378, 0x2379, 0x237b }, 6, 1 << 12, 1 << 13, 0x111, 0x11 },
	{ WT_GFX(9, 943), { 0x2200, 0x378, 0x379, 0x37b }, 6, 1 << 12, 1 << 13, 0x111, 0x11 },
	{ WT_GFX(101, 12), { 0x2200, 0x1118, 0x1119, 0x111b }, 5, 1 << 11, 0, 0x111, 0x11 },
};

static const struct layout *layout_of(const struct wt_mmio *mmio)
{
	const struct layout *layout = layouts;

	while (!(layout->generations & mmio->gpu->gfx.bit))
		layout++;
	return layout;
}

static size_t byte_offset(const struct wt_mmio *mmio, enum address address)
{
	uint32_t base = mmio->gpu->bases[mmio->xcc][address == GRBM_GFX_INDEX];

	return 4 * ((size_t)base + layout_of(mmio)->offsets[address]);
}

static int whole_word(ssize_t count)
{
	return count == sizeof(uint32_t) ? 0 : count < 0 ? wt_errno() : -EIO;
}

static int put(const struct wt_mmio *mmio, enum address address, uint32_t value)
{
	size_t offset = byte_offset(mmio, address);

	if (!mmio->bar)
		return whole_word(pwrite(mmio->fd, &value, sizeof(value), (off_t)offset));
	if (offset >= mmio->bar_size)
		return -ERANGE;
	mmio->bar[offset / 4] = value;
	return 0;
}

static int get(const struct wt_mmio *mmio, enum address address, uint32_t *value)
{
	size_t offset = byte_offset(mmio, address);

	if (!mmio->bar)
		return whole_word(pread(mmio->fd, value, sizeof(*value), (off_t)offset));
	if (offset >= mmio->bar_size)
		return -ERANGE;
	*value = mmio->bar[offset / 4];
	return 0;
}

static int select_bank(struct wt_mmio *mmio, uint8_t xcc, uint32_t se, uint32_t sh,
		       uint32_t instance)
{
	struct regs2_state state = {
		.use_grbm = 1, .se = se, .sh = sh, .instance = instance, .xcc = xcc
	};

	mmio->xcc = xcc;
	if (mmio->bar)
		return put(mmio, GRBM_GFX_INDEX,
			   se == REGS2_BROADCAST ? GRBM_BROADCAST : se << 16 | sh << 8 | instance);
	if (ioctl(mmio->fd, mmio->gpu->chip.xccs > 1 ? REGS2_SET_STATE_V2 : REGS2_SET_STATE,
		  &state))
		return wt_errno();
	return 0;
}

static int select_all(struct wt_mmio *mmio, uint8_t xcc)
{
	return select_bank(mmio, xcc, REGS2_BROADCAST, REGS2_BROADCAST, REGS2_BROADCAST);
}

static struct wavetap_wave_slot selectors(const struct wt_mmio *mmio, struct wavetap_wave_slot slot)
{
	return wt_selectors(slot, wt_gfx_has_wgps(&mmio->gpu->gfx));
}

int wt_mmio_select(struct wt_mmio *mmio, struct wavetap_wave_slot slot)
{
	return select_bank(mmio, slot.xcc, slot.se, slot.sh, selectors(mmio, slot).unit);
}

void wt_mmio_deselect(struct wt_mmio *mmio)
{
	/* amdgpu_regs2 does it by itself, after each access. */
	for (uint8_t xcc = 0; mmio->bar && xcc < mmio->gpu->chip.xccs; xcc++)
		select_all(mmio, xcc);
}

int wt_mmio_wave_level(struct wt_mmio *mmio)
{
	uint32_t value = 0;
	int err = put(mmio, SQ_IND_INDEX, INDEX_DEBUG_STS_LOCAL << 16);

	err = err ?: get(mmio, SQ_IND_DATA, &value);
	if (err || value == WT_NO_POWER)
		return err ?: -ENOLINK;
	return value == WT_NO_WAVE || !(value & 1) ? 0 : (int)MAX(value >> 4 & 0x3f, 1);
}

static int point_at(const struct wt_mmio *mmio, struct wavetap_wave_slot slot, uint32_t index,
		    uint32_t more)
{
	return put(mmio, SQ_IND_INDEX,
		   index << 16 | layout_of(mmio)->force_read | more |
			   (uint32_t)selectors(mmio, slot).simd << 4 | slot.wave);
}

int wt_mmio_read_record(struct wt_mmio *mmio, struct wavetap_wave_slot slot, uint32_t *words)
{
	const struct wt_gfx *gfx = &mmio->gpu->gfx;
	size_t column = MAX(gfx->is->major, 9) - 9;
	int count = 1;

	words[0] = gfx->is->type;
	wt_for_each_bit(reg, gfx->registers) {
		int err = point_at(mmio, slot, wt_registers[reg].index[column], 0);

		err = err ?: get(mmio, SQ_IND_DATA, &words[count++]);
		if (err)
			return err;
		if (wt_status_is_empty(words[1]))
			break;
	}
	return count;
}

int wt_mmio_read_gprs(struct wt_mmio *mmio, const struct wavetap_wave_entry *gprs, uint32_t *words)
{
	const struct layout *layout = layout_of(mmio);
	int err = point_at(mmio, gprs->slot,
			   gprs->kind == WAVETAP_WAVE_SGPRS ? INDEX_SGPRS : INDEX_VGPRS,
			   layout->auto_increment | (uint32_t)gprs->lane << layout->lane_shift);

	for (size_t i = 0; !err && i < gprs->count; i++)
		err = get(mmio, SQ_IND_DATA, &words[i]);
	return err;
}

int wt_mmio_set_halt(struct wt_mmio *mmio, bool halt)
{
	uint32_t command = halt ? layout_of(mmio)->halt : layout_of(mmio)->resume;
	int first_error = 0;

	/* One XCC that fails must not leave the others halted. */
	for (uint8_t xcc = 0; xcc < mmio->gpu->chip.xccs; xcc++) {
		int err = select_all(mmio, xcc) ?: put(mmio, SQ_CMD, command);

		first_error = first_error ?: err;
	}
	return first_error;
}
