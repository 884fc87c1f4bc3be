// SPDX-License-Identifier: MIT
/* What umr prints: a label and named cells for each wave or, in older versions, a table. */
#include "amdgpu/umr-parser.h"

#define PREFIX	    "ixSQ_WAVE_"
#define NO_REGISTER WT_REGISTERS

static uint32_t generations_of(const struct printed *wave)
{
	uint32_t set = WT_GFX_ANY;

	/* Older versions print every register that they know, with 0 for those that a chip lacks. */
	if (!wave->has_full_names && wave->present & WT_BIT(WT_HW_ID))
		return WT_GFX(6, 943);
	if (!wave->has_full_names)
		return wave->present & WT_BIT(WT_INST_DW0) ? WT_GFX(101, 1103) : WT_GFX(11, 1103);
	for (uint32_t reg = 0; wave->present >> reg > 1; reg++)
		set &= wave->present & WT_BIT(reg) ? wt_registers[reg].generations :
						     ~wt_registers[reg].generations;
	return set & wt_registers[31 - __builtin_clz(wave->present)].generations;
}

int wt_umr_finish_printed(struct parser *parser)
{
	const struct printed wave = parser->printed;
	struct wavetap_wave_entry head = { WT_WAVE_PRINTED, 0, wave.slot, 0, WT_PRINTED_HEAD };
	uint32_t words[WT_PRINTED_HEAD + WT_REGISTERS], needed = WT_BIT(WT_HW_ID) - 1;
	uint32_t last = wave.has_full_names ? WT_BIT(WT_MODE) : WT_BIT(WT_TRAPSTS);

	parser->printed = (struct printed){ .slot.se = WT_SLOT_UNKNOWN };
	if (!wave.start)
		return 0;
	needed |= wave.present & WT_BIT(WT_HW_ID) ?: WT_BIT(WT_HW_ID1) | WT_BIT(WT_HW_ID2);
	words[0] = (wave.present & needed) == needed ? generations_of(&wave) : 0;
	words[1] = wave.present;
	if (!words[0]) {
		wt_umr_damage(parser, wave.start,
			      "this wave lacks too many registers, and is left out");
		return 0;
	}
	if (words[0] == WT_GFX12)
		last = WT_BIT(WT_TRAP_CTRL);
	if (!(wave.present & last))
		wt_umr_damage(parser, wave.start, "this wave's registers are cut short");
	wt_for_each_bit(reg, wave.present)
		words[head.count++] = wave.values[reg];
	head.slot.xcc = parser->xcc;
	return wt_umr_add_slot(parser, &head, words);
}

/* Older versions say "wave_inst_dw0", "Wave_Status" and "GPRALLOC". */
static bool is_spelled(struct word word, const char *name)
{
	for (size_t i = 0; i < word.size; i++) {
		name += *name == '_' && word.text[i] != '_';
		if ((word.text[i] >= 'a' ? word.text[i] - 0x20 : word.text[i]) != *name++)
			return false;
	}
	return !*name;
}

static uint32_t find_register(struct word word)
{
	size_t skip = has_prefix(word, PREFIX) ? strlen(PREFIX) : has_prefix(word, "wave_") ? 5 : 0;
	uint32_t reg = 0;

	word = (struct word){ word.text + skip, word.size - skip };
	while (reg < WT_REGISTERS && !is_spelled(word, wt_registers[reg].name))
		reg++;
	return reg;
}

int wt_umr_read_cell(struct parser *parser, struct word name)
{
	struct printed *wave = &parser->printed;
	bool is_full_name = has_prefix(name, PREFIX), is_heading = *parser->at == '[';
	const char *after_name = parser->at;
	struct word digits;
	uint64_t value;
	uint32_t reg;
	int err = 0;

	/* The rest are the cells of fields, the headings over those, or other text. */
	if (is_full_name ? is_heading && wave->start : wave->has_full_names)
		return 0;
	reg = find_register(name);
	if (reg == NO_REGISTER)
		return 0;
	digits = next_word(parser, '|', '|');
	if (digits.size != 8 || !to_hex(digits, 8, &value)) {
		parser->at = after_name;
		return 0;
	}
	if (is_full_name && reg == WT_STATUS && wave->present)
		err = wt_umr_finish_printed(parser);
	if (!wave->start && (is_full_name ? reg == WT_STATUS : reg == WT_PC_HI))
		wave->start = name.text;
	if (wave->start && !(wave->present & WT_BIT(reg))) {
		wave->has_full_names |= is_full_name;
		wave->present |= WT_BIT(reg);
		wave->values[reg] = (uint32_t)value;
	}
	return err;
}

static bool take_numbered(struct parser *parser, const char *prefix, const char *other_prefix,
			  uint8_t *number)
{
	struct word word = next_word(parser, ';', ';');

	return to_numbered(word, prefix, number) || to_numbered(word, other_prefix, number);
}

int wt_umr_read_label(struct parser *parser, uint8_t se)
{
	struct wavetap_wave_slot slot = { .se = se };
	const char *after_se = parser->at;
	int err;

	if (!take_numbered(parser, "sh", "sa", &slot.sh) ||
	    !take_numbered(parser, "cu", "wgp", &slot.unit) ||
	    !take_numbered(parser, "simd", "simd", &slot.simd) ||
	    !take_numbered(parser, "wave", "wave", &slot.wave)) {
		parser->at = after_se;
		return 0;
	}
	err = wt_umr_finish_printed(parser);
	parser->printed.slot = slot;
	return err;
}

/* After "WAVE#", the last of the five columns that hold the slot. */
void wt_umr_read_header(struct parser *parser)
{
	for (parser->column_count = 0; parser->column_count < COLUMNS_MAX;) {
		const char *before = parser->at;
		uint32_t reg = find_register(next_word(parser, ';', ';'));

		if (reg == NO_REGISTER) {
			parser->at = before;
			return;
		}
		parser->columns[parser->column_count++] = (uint8_t)reg;
	}
}

int wt_umr_read_row(struct parser *parser, struct word first, uint8_t se)
{
	struct printed row = { first.text, .slot.se = se };
	const char *resume = parser->at;
	uint64_t value;
	int err;

	if (take_numbered(parser, "", "", &row.slot.sh) &&
	    take_numbered(parser, "", "", &row.slot.unit) &&
	    take_numbered(parser, "", "", &row.slot.simd) &&
	    take_numbered(parser, "", "", &row.slot.wave)) {
		for (size_t i = 0; i < parser->column_count; i++) {
			struct word word = next_word(parser, ';', ';');

			if (word.size != 8 || !to_hex(word, 8, &value))
				break;
			row.present |= WT_BIT(parser->columns[i]);
			row.values[parser->columns[i]] = (uint32_t)value;
			resume = parser->at;
		}
	}
	parser->at = resume;
	if (!row.present)
		return 0;
	err = wt_umr_finish_printed(parser);
	parser->printed = row;
	return err ?: wt_umr_finish_printed(parser);
}
