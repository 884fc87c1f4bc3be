// SPDX-License-Identifier: MIT
/* Writes waves as umr would: printed, for Mesa and for people, and as a log that umr can replay. */
#include <endian.h>

#include "amdgpu/umr.h"
#include "util/error.h"

#define RULE	       "\n------------------------------------------------------\n"
#define NAME_WIDTH     20
#define CELLS_PER_LINE 4
#define BUSY_TEST      "SQ@0x80000 = { "

static void note_xcc(struct wt_writer *out, uint8_t *current, uint8_t xcc)
{
	if (xcc != *current)
		wt_writer_printf(out, "; " WT_UMR_XCC " %u\n", xcc);
	*current = xcc;
}

static char *put_word(char *at, uint32_t word)
{
	word = htobe32(word);
	return wt_put_hex_bytes(at, (const char *)&word, sizeof(word));
}

static char *put_cell(char *at, uint32_t reg, uint32_t value)
{
	size_t length = strlen("ixSQ_WAVE_") + strlen(wt_registers[reg].name);

	memset(at, ' ', NAME_WIDTH);
	at = wt_put_literal(at + NAME_WIDTH - MIN(length, NAME_WIDTH), "ixSQ_WAVE_");
	at = wt_put_literal(stpcpy(at, wt_registers[reg].name), ": ");
	return wt_put_literal(put_word(at, value), " | ");
}

static void print_sgprs(struct wt_writer *out, const struct wt_wave *wave)
{
	struct wt_entries entries = wave->gprs;
	struct wt_entry entry;

	while (wt_next_entry(&entries, &entry))
		for (uint32_t i = 0;
		     entry.head.kind == WAVETAP_WAVE_SGPRS && i + 4 <= entry.head.count; i += 4)
			wt_writer_printf(out, ">SGPRS[%u..%u] = { %08x, %08x, %08x, %08x }\n",
					 entry.head.first + i, entry.head.first + i + 3,
					 wt_entry_word(&entry, i), wt_entry_word(&entry, i + 1),
					 wt_entry_word(&entry, i + 2),
					 wt_entry_word(&entry, i + 3));
}

static void print_wave(struct wt_writer *out, const struct wt_gfx *gfx, const struct wt_wave *wave)
{
	char *at = wt_reserve(out, WT_WRITER_SMALL);
	size_t cells = 0;

	at = wt_put_label(wt_put_literal(at, RULE), gfx, wave->slot);
	at = wt_put_literal(at, "\n\n\nMain Registers:");
	wt_for_each_bit(reg, wave->present) {
		if (cells++ % CELLS_PER_LINE == 0)
			at = wt_put_literal(at, "\n\t");
		at = put_cell(at, reg, wave->values[reg]);
	}
	wt_commit(out, wt_put_literal(at, "\n\n"));
	print_sgprs(out, wave);
}

void wt_umr_print(struct wt_writer *out, const struct wt_survey *survey, const char *const *chosen)
{
	uint8_t xcc = 0;

	if (!survey->waves.count)
		wt_writer_printf(out, "No active waves!\n");
	wt_array_for_each(wave, &survey->waves) {
		if (!wt_wave_is_chosen(&survey->gfx, wave, chosen))
			continue;
		note_xcc(out, &xcc, wave->slot.xcc);
		print_wave(out, &survey->gfx, wave);
	}
}

/* A walk over the chip's slots beside the sample's waves, both in the order of a scan. */
struct log {
	struct wt_writer *out;
	const struct wt_gfx *gfx;
	const struct wt_wave **next, **end;
	uint8_t xcc;
};

static void log_words(struct wt_writer *out, const char *name, uint64_t key, const void *words,
		      size_t count)
{
	char *at = wt_reserve(out, 2 * WT_NUMBER_ROOM + count * sizeof(", 0x12345678") + 32);

	if (!at)
		return;
	at = wt_put_literal(wt_put_hex(stpcpy(at, name), key), " = {");
	for (size_t i = 0; i < count; i++)
		at = wt_put_hex(stpcpy(at, i ? ", " : " "), wt_load32((const char *)words + 4 * i));
	wt_commit(out, wt_put_literal(at, "}\n"));
}

static void log_wave(struct log *log, const struct wt_wave *wave)
{
	struct wavetap_wave_slot at = wt_selectors(wave->slot, wt_gfx_has_wgps(log->gfx));
	uint32_t words[1 + WT_REGISTERS] = { log->gfx->is->type };
	struct wt_entries entries = wave->gprs;
	struct wt_entry entry;
	size_t count = 1;

	wt_for_each_bit(reg, log->gfx->registers)
		if (wave->present >> reg)
			words[count++] = wave->values[reg];
	note_xcc(log->out, &log->xcc, wave->slot.xcc);
	log_words(log->out, "WAVESTATUS@", wt_wave_offset(at), words, count);
	while (wt_next_entry(&entries, &entry))
		log_words(log->out, entry.head.kind == WAVETAP_WAVE_SGPRS ? "SGPR@" : "VGPR@",
			  wt_gpr_offset(at, &entry.head), entry.words, entry.head.count);
}

/* Gives whether the last of them was in that slot. */
static bool log_waves_up_to(struct log *log, uint64_t key)
{
	bool was_there = false;

	for (; log->next < log->end && wt_slot_key((*log->next)->slot) <= key; log->next++) {
		was_there = wt_slot_key((*log->next)->slot) == key;
		log_wave(log, *log->next);
	}
	return was_there;
}

/* umr asks whether some SIMDs are busy, and if so wants a record for each of their slots. */
static void log_simds(struct log *log, struct wavetap_wave_slot first, uint8_t simds)
{
	struct wt_wave empty = { .slot = first, .present = log->gfx->registers };
	struct wavetap_wave_slot after = first;
	size_t level = 0;

	after.simd += simds;
	while (log->next + level < log->end &&
	       wt_slot_key(log->next[level]->slot) < wt_slot_key(after))
		level++;
	note_xcc(log->out, &log->xcc, first.xcc);
	wt_writer_printf(log->out, BUSY_TEST "0x%zx }\n", level << 4 | !!level);
	for (; level && empty.slot.simd < after.simd; empty.slot.simd++)
		for (empty.slot.wave = 0; empty.slot.wave < log->gfx->is->slots; empty.slot.wave++)
			if (!log_waves_up_to(log, wt_slot_key(empty.slot)))
				log_wave(log, &empty);
}

static void log_bytes(struct wt_writer *out, const char *name, const void *bytes, size_t size)
{
	char *at = wt_put_literal(stpcpy(wt_reserve(out, WT_WRITER_SMALL), name), " = { ");

	wt_commit(out, wt_put_literal(wt_put_hex_bytes(at, bytes, size), " }\n"));
}

static void log_chip(struct wt_writer *out, const struct wt_gfx *gfx,
		     const struct wavetap_wave_chip *chip)
{
	/* umr's list ends with an empty block. */
	struct wt_umr_block blocks[2] = { { .name = "gc" } };
	uint32_t config[WT_GCA_CONFIG_WORDS];

	blocks[0].major = htobe16(chip->major ?: gfx->is->major);
	blocks[0].minor = htobe16(chip->major ? chip->minor : gfx->is->minor);
	blocks[0].revision = htobe16(chip->major ? chip->revision : gfx->is->revision);
	for (size_t i = 0; i < WT_SEGMENTS; i++)
		blocks[0].bases[i] = htobe64(wt_gfx_usual_base(gfx, i));
	wt_chip_to_config(chip, config);
	if (chip->ses)
		log_bytes(out, "GCACONFIG", config, sizeof(config));
	log_bytes(out, "DISCOVERY", blocks, sizeof(blocks));
}

static int compare_slots(const void *left, const void *right)
{
	uint64_t a = wt_slot_key((*(const struct wt_wave *const *)left)->slot);
	uint64_t b = wt_slot_key((*(const struct wt_wave *const *)right)->slot);

	return (a > b) - (a < b);
}

int wt_umr_log(struct wt_writer *out, const struct wt_survey *survey, const char *const *chosen)
{
	const struct wt_wave **waves = calloc(survey->last_count + 1, sizeof(*waves));
	const struct wavetap_wave_chip *chip = &survey->last.chip;
	const struct wt_gfx *gfx = &survey->gfx;
	struct log log = { out, gfx, waves, waves };
	uint8_t simds = wt_gfx_has_wgps(gfx) ? 1 : WT_SIMDS;

	if (!waves)
		return wt_no_memory();
	for (size_t i = 0; i < survey->last_count; i++)
		if (wt_wave_is_chosen(gfx, &survey->waves.items[i], chosen))
			*log.end++ = &survey->waves.items[i];
	qsort(waves, (size_t)(log.end - waves), sizeof(*waves), compare_slots);
	if (survey->samples == 1 && gfx->is)
		log_chip(out, gfx, chip);
	wt_writer_printf(out, "; " WT_UMR_SAMPLE " %u\n", survey->samples);
	if (!wt_gfx_unit_count(gfx, chip) && log.end == waves)
		wt_writer_printf(out, BUSY_TEST "0x0 }\n");
	for (uint32_t unit = 0; gfx->is && unit < wt_gfx_unit_count(gfx, chip); unit++)
		for (struct wavetap_wave_slot slot = wt_gfx_unit(gfx, chip, unit);
		     slot.simd < WT_SIMDS; slot.simd += simds)
			log_simds(&log, slot, simds);
	log_waves_up_to(&log, UINT64_MAX);
	free(waves);
	return 0;
}
