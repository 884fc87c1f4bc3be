/* SPDX-License-Identifier: GPL-2.0-only */
/* The hardware of mock_amdgpu.c: slots, registers, halting and power. The caller serialises. */
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#define XCCS_MAX       8
#define RECORD_WORDS   32
#define GRBM_BROADCAST 0xe0000000
#define STATUS_VALID   BIT(16)

/* The chip; a Cezanne by default. */
static uint gc[3] = { 9, 3, 0 }, family = 142, xccs = 1, ses = 1, shs = 1, cus = 8;
module_param_array(gc, uint, NULL, 0444);
module_param(family, uint, 0444);
module_param(xccs, uint, 0444);
module_param(ses, uint, 0444);
module_param(shs, uint, 0444);
module_param(cus, uint, 0444);

/* An idle block powers down unless it is held. Each read of a moving wave finds a later PC. */
static bool idle, moving;
module_param(idle, bool, 0644);
module_param(moving, bool, 0644);

/* `halted` has a bit for each XCC. `banks` is each one's GRBM_GFX_INDEX. */
static uint gfxoff_count, halted, accesses, unpowered_accesses, writes_seen, banks[XCCS_MAX];
module_param(gfxoff_count, uint, 0444);
module_param(halted, uint, 0444);
module_param(accesses, uint, 0644);
module_param(unpowered_accesses, uint, 0444);
module_param_named(writes, writes_seen, uint, 0644);
module_param_array(banks, uint, NULL, 0444);

/* As the hardware selects: from gfx10 on, `cu` holds the SIMD too. */
struct place {
	u32 xcc, se, sh, cu, simd, wave;
};

struct slot {
	u32 count, words[RECORD_WORDS];
};

static DEFINE_XARRAY(slots);
static u32 indexes[XCCS_MAX]; /* SQ_IND_INDEX */

/* The indirect registers of each word of a record, after the type. */
static const u16 gfx8_order[] = { 0x12, 0x18, 0x19,  0x27e, 0x27f, 0x14,  0x1a, 0x1b,  0x15, 0x16,
				  0x13, 0x17, 0x26c, 0x26d, 0x26e, 0x26f, 0x1c, 0x27c, 0x11, 0 };
static const u16 gfx9_order[] = { 0x12, 0x18, 0x19, 0x27e, 0x27f, 0x14,	 0x1a, 0x1b,
				  0x15, 0x16, 0x13, 0x17,  0x1c,  0x27c, 0x11, 0 };
static const u16 gfx10_order[] = { 0x102, 0x108, 0x109, 0x27e, 0x27f, 0x117, 0x118, 0x10a, 0x105,
				   0x106, 0x103, 0x107, 0x11c, 0x10d, 0x27c, 0x101, 0 };
static const u16 gfx11_order[] = { 0x102, 0x108, 0x109, 0x27e, 0x27f, 0x117, 0x118, 0x105,
				   0x106, 0x103, 0x107, 0x11c, 0x10d, 0x27d, 0x101, 0 };
static const u16 gfx12_order[] = { 0x102, 0x140, 0x141, 0x27e, 0x27f, 0x117, 0x118, 0x105,
				   0x106, 0x107, 0x11c, 0x10d, 0x27d, 0x101, 0x104, 0x111,
				   0x112, 0x113, 0xa,	0xb,   0x11f, 0x120, 0x11a, 0 };
static const u16 *const orders[] = { gfx8_order, gfx9_order, gfx10_order, gfx11_order,
				     gfx12_order };

static u32 record_type(void)
{
	return clamp(gc[0], 8u, 12u) - 8;
}

static u32 base_of(u32 xcc, int segment)
{
	return gc[0] < 9 ? 0 : xcc * 0x4000 + (segment ? 0xa000 : gc[0] == 9 ? 0x2000 : 0x1260);
}

static bool is_powered(void)
{
	return !idle || gfxoff_count;
}

/* From an offset in amdgpu_wave. */
static struct place place_at(u64 at, u32 xcc)
{
	return (struct place){ xcc,
			       at >> 7 & 0xff,
			       at >> 15 & 0xff,
			       at >> 23 & 0xff,
			       at >> 37 & 0xff,
			       at >> 31 & 0x3f };
}

static unsigned long key_of(struct place at)
{
	return (((((u64)at.xcc << 8 | at.se) << 8 | at.sh) << 8 | at.cu) << 8 | at.simd) << 8 |
	       at.wave;
}

static void clear_slots(void)
{
	unsigned long key;
	struct slot *slot;

	xa_for_each(&slots, key, slot) kfree(slot);
	xa_destroy(&slots);
}

static int load_slot(char *line, u64 offset, u32 xcc)
{
	struct slot *slot = kzalloc(sizeof(*slot), GFP_KERNEL), *old;

	if (!slot)
		return -ENOMEM;
	strsep(&line, "{");
	while (line && slot->count < RECORD_WORDS &&
	       sscanf(strsep(&line, ","), " %x", &slot->words[slot->count]) == 1)
		slot->count++;
	old = xa_store(&slots, key_of(place_at(offset, xcc)), slot, GFP_KERNEL);
	kfree(xa_is_err(old) ? slot : old);
	return xa_err(old);
}

/* A line "; xcc 1" moves on to that XCC. */
static int load_slots(char *text)
{
	u32 xcc = 0;
	u64 offset;
	int err = 0;

	clear_slots();
	while (!err && text) {
		char *line = strsep(&text, "\n");

		if (sscanf(line, "; xcc %u", &xcc) != 1 &&
		    sscanf(line, "WAVESTATUS@%llx", &offset) == 1)
			err = load_slot(line, offset, xcc);
	}
	return err;
}

/* Gives the number of words. */
static size_t read_record(struct place place, u32 *words)
{
	struct slot *slot = xa_load(&slots, key_of(place));
	size_t count = 1;

	WARN_ON(gc[0] >= 10 && place.simd);
	accesses++;
	unpowered_accesses += !is_powered();
	while (orders[record_type()][count - 1])
		count++;
	memset32(words, is_powered() ? 0 : ~0, RECORD_WORDS);
	words[0] = record_type();
	if (!slot || !is_powered())
		return count;
	if (moving && slot->words[1] & STATUS_VALID)
		slot->words[2] += 0x400;
	memcpy(words, slot->words, sizeof(slot->words));
	if (halted & BIT(place.xcc) && words[1] & STATUS_VALID)
		words[gc[0] < 12 ? 1 : 15] |= gc[0] < 12 ? BIT(13) : BIT(14);
	return slot->count;
}

/* Each value tells where it is from. */
static u32 read_gpr(struct place place, bool is_vgpr, u32 lane, u32 number)
{
	return (is_vgpr ? 0x80000000 | lane << 10 : 0) | place.xcc << 28 | place.cu << 22 |
	       place.simd << 20 | place.wave << 16 | number;
}

static u32 busy_test(struct place place)
{
	u32 level = 0;

	for (place.simd = 0; place.simd < (gc[0] < 10 ? 4 : 1); place.simd++) {
		for (place.wave = 0; place.wave < 20; place.wave++) {
			const struct slot *slot = xa_load(&slots, key_of(place));

			level += slot && slot->words[1] & STATUS_VALID;
		}
	}
	return level ? level << 4 | 1 : 0;
}

static u32 read_indirect(u32 xcc)
{
	u32 index = indexes[xcc], number = index >> 16, bank = banks[xcc], words[RECORD_WORDS];
	struct place place = { xcc, bank >> 16 & 0xff, bank >> 8 & 0xff, bank & 0xff };
	const u16 *order = orders[record_type()];
	bool is_old = gc[0] < 10;

	place.simd = is_old ? index >> 4 & 3 : 0;
	place.wave = index & (is_old ? 0xf : 0x1f);
	if (index & BIT(is_old ? 12 : 11))
		indexes[xcc] += 1 << 16;
	if (bank == GRBM_BROADCAST || (is_old && number != 8 && !(index & BIT(13))))
		return 0xbebebeef;
	if (number == 8)
		return busy_test(place);
	if (index & BIT(is_old ? 12 : 11))
		return read_gpr(place, number >= 0x400, index >> (is_old ? 6 : 5) & 0x3f,
				number - (number >= 0x400 ? 0x400 : 0x200));
	read_record(place, words);
	for (size_t i = 0; order[i]; i++)
		if (order[i] == number)
			return words[1 + i];
	return 0xbebebeef;
}

static void command(u32 xcc, u32 value)
{
	WARN_ON(banks[xcc] != GRBM_BROADCAST || (value != 0x111 && value != 0x11));
	halted = value == 0x111 ? halted | BIT(xcc) : halted & ~BIT(xcc);
}

static void access_register(u32 address, u32 *value, bool writes)
{
	accesses++;
	writes_seen += writes;
	unpowered_accesses += !is_powered();
	if (!is_powered()) {
		*value = ~0;
		return;
	}
	for (u32 xcc = 0; xcc < xccs; xcc++) {
		u32 index = base_of(xcc, 0) + (gc[0] < 9 ? 0x2378 : gc[0] == 9 ? 0x378 : 0x1118);

		if (writes && address == base_of(xcc, 1) + (gc[0] < 9 ? 0xc200 : 0x2200))
			banks[xcc] = *value;
		else if (writes && address == index)
			indexes[xcc] = *value;
		else if (!writes && address == index + 1)
			*value = read_indirect(xcc);
		else if (writes && address == index + 3)
			command(xcc, *value);
		else
			continue;
		return;
	}
	WARN(true, "register %#x is none of the mock's", address);
}
