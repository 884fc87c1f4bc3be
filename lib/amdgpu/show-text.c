// SPDX-License-Identifier: MIT
/* Waves for people: the groups with their verdicts, and the fields of single waves. */
#include <inttypes.h>
#include <stdio.h>

#include "amdgpu/show.h"
#include "amdgpu/verdict.h"

#define BRIEF_GROUPS  20
#define LINE_WIDTH    100
#define NAME_WIDTH    15
#define INDENT	      (2 + NAME_WIDTH + 8 + 1)
#define GPRS_PER_LINE 8

static void show_heading(struct wt_writer *out, const struct wt_survey *survey)
{
	uint32_t capacity = wt_gfx_capacity(&survey->gfx, &survey->last.chip);

	wt_writer_printf(out, "%s: ", survey->device);
	if (survey->gfx.is)
		wt_writer_printf(out, "gfx%s, ", survey->gfx.is->name);
	if (capacity)
		wt_writer_printf(out, "%zu of %u slots in use, ", survey->waves.count, capacity);
	if (survey->shown.flags & WAVETAP_WAVES_HAS_LEVEL)
		wt_writer_printf(out, "wave level %u, ", survey->shown.level);
	wt_writer_printf(out, "%u sample%s", survey->samples, survey->samples == 1 ? "" : "s");
	if (survey->samples > 1 && !(survey->last.flags & WAVETAP_WAVES_UNTIMED))
		wt_writer_printf(out, " over %.2f s",
				 (double)(survey->last_time - survey->first_time) / NS_PER_S);
	if (survey->last.flags & WAVETAP_WAVES_HALTED)
		wt_writer_printf(out, ", halted for each");
	if (survey->shown.flags & WAVETAP_WAVES_GPRS_CUT)
		wt_writer_printf(out, ", without room for every wave's SGPRs and VGPRs");
	wt_writer_printf(out, "\n");
}

static void show_group(struct wt_writer *out, const struct wt_gfx *gfx,
		       const struct wt_wave_group *group)
{
	char label[WT_LABEL_ROOM];

	*wt_put_label(label, gfx, group->first->slot) = '\0';
	wt_writer_printf(out, "%5u  %4u  0x%012" PRIx64 "  %-17s  %-26s  %s\n", group->count,
			 group->first->vmid, group->first->pc, wt_verdict_names[group->verdict],
			 label, group->evidence);
}

int wt_show_summary(struct wt_writer *out, const struct wt_survey *survey,
		    const struct wavetap_waves_options *options)
{
	struct wt_judgement judgement;
	int err = wt_judge(survey, &judgement);
	size_t count = judgement.groups.count;
	size_t rows = options->all_groups ? count : MIN(count, BRIEF_GROUPS);

	if (!err) {
		show_heading(out, survey);
		wt_writer_printf(out, "Verdict: %s\n", judgement.summary);
		if (rows)
			wt_writer_printf(out, "\nWAVES  VMID  %-14s  %-17s  %-26s  EVIDENCE\n",
					 "PC", "VERDICT", "FIRST WAVE");
		for (size_t i = 0; i < rows; i++)
			show_group(out, &survey->gfx, &judgement.groups.items[i]);
		if (rows < count)
			wt_writer_printf(out, "... and %zu more groups, which --all shows\n",
					 count - rows);
	}
	wt_judgement_free(&judgement);
	return err;
}

static char *put_padded(char *at, const char *text, size_t width)
{
	char *end = stpcpy(at, text);

	while (end < at + width)
		*end++ = ' ';
	return end;
}

/* Writes the register of *@field with all its fields, and moves on to the next one's. */
static void show_register(struct wt_writer *out, const struct wt_gfx *gfx,
			  const struct wt_wave *wave, size_t *field)
{
	uint8_t reg = gfx->fields[*field]->bits.reg;
	uint32_t word = __builtin_bswap32(wave->values[reg]);
	char *line = wt_reserve(out, WT_WRITER_SMALL), *at;

	at = put_padded(wt_put_literal(line, "  "), wt_registers[reg].name, NAME_WIDTH);
	at = wt_put_literal(wt_put_hex_bytes(at, (const char *)&word, sizeof(word)), " ");
	for (; *field < gfx->field_count && gfx->fields[*field]->bits.reg == reg; ++*field) {
		const struct wt_field *own = gfx->fields[*field];
		uint32_t value = wt_wave_bits(wave, own->bits);

		if (at - line + own->name_size + sizeof(" =0xffff") > LINE_WIDTH) {
			line = wt_put_literal(at, "\n");
			at = put_padded(line, "", INDENT);
		}
		*at++ = ' ';
		memcpy(at, own->name, sizeof(own->name));
		at = wt_put_literal(at + own->name_size, "=");
		at = own->bits.mask > 0x1ff ? wt_put_hex(at, value) : wt_put_uint(at, value);
	}
	if (wave->present & WT_BIT(reg))
		wt_commit(out, wt_put_literal(at, "\n"));
}

static void show_gprs(struct wt_writer *out, const struct wt_entry *entry)
{
	for (uint32_t i = 0; i < entry->head.count; i++) {
		bool ends_line = (i + 1) % GPRS_PER_LINE == 0 || i + 1 == entry->head.count;

		if (i % GPRS_PER_LINE == 0 && entry->head.kind == WAVETAP_WAVE_SGPRS)
			wt_writer_printf(out, "  s%-13u", entry->head.first + i);
		else if (i % GPRS_PER_LINE == 0)
			wt_writer_printf(out, "  lane %-2u v%-5u", entry->head.lane,
					 entry->head.first + i);
		wt_writer_printf(out, " %08x%s", wt_entry_word(entry, i), ends_line ? "\n" : "");
	}
}

static void show_wave(struct wt_writer *out, const struct wt_survey *survey,
		      const struct wt_wave *wave)
{
	const struct wt_gfx *gfx = &survey->gfx;
	struct wt_entries entries = wave->gprs;
	char label[WT_LABEL_ROOM];
	struct wt_entry entry;

	*wt_put_label(label, gfx, wave->slot) = '\0';
	wt_writer_printf(out,
			 "%s on %s, XCC %u: PC 0x%" PRIx64 ", EXEC 0x%" PRIx64
			 ", VMID %u, wave%u%s%s\n",
			 label, survey->device, wave->slot.xcc, wave->pc, wave->exec, wave->vmid,
			 wave->lanes, wt_wave_is_halted(gfx, wave) ? ", halted" : "",
			 wave->is_torn ? ", torn: it ended while being read" : "");
	for (size_t field = 0; field < gfx->field_count;)
		show_register(out, gfx, wave, &field);
	while (wt_next_entry(&entries, &entry))
		show_gprs(out, &entry);
	wt_commit(out, wt_put_literal(wt_reserve(out, 1), "\n"));
}

size_t wt_show_fields(struct wt_writer *out, const struct wt_survey *survey,
		      const char *const *chosen)
{
	size_t count = 0;

	wt_array_for_each(wave, &survey->waves) {
		if (wt_wave_is_chosen(&survey->gfx, wave, chosen)) {
			show_wave(out, survey, wave);
			count++;
		}
	}
	return count;
}
