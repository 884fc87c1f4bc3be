// SPDX-License-Identifier: MIT
/* The entries of umr's test log, and its comments. */
#include <endian.h>

#include "amdgpu/umr-parser.h"

#define WORDS_MAX 1024

static void skip_line(struct parser *parser)
{
	parser->at += strcspn(parser->at, "\r\n");
}

/* The next word between braces, past any comment. */
static struct word next_item(struct parser *parser)
{
	struct word word;

	while (!(word = next_word(parser, '}', ';')).size && *parser->at == ';')
		skip_line(parser);
	return word;
}

/* Reads "0x80 = { 0x1, 0x2}". If it is cut short, what follows is read again as text. */
static bool read_words(struct parser *parser, uint64_t *key, uint32_t *words, uint16_t *count)
{
	struct word word = next_word(parser, '\r', '\n');
	uint64_t value;

	*count = 0;
	if (!to_hex(word, 16, key))
		return false;
	for (;;) {
		word = next_item(parser);
		if (!word.size && *parser->at == '}')
			return *count;
		if (*count == WORDS_MAX || word.size < 3 || (word.text[1] | 0x20) != 'x' ||
		    !to_hex(word, 8, &value))
			break;
		words[(*count)++] = (uint32_t)value;
	}
	parser->at = word.text;
	return false;
}

static int read_record(struct parser *parser, struct word name)
{
	struct wavetap_wave_entry head = { WAVETAP_WAVE_RECORD };
	uint32_t words[WORDS_MAX];
	uint64_t key;

	if (!read_words(parser, &key, words, &head.count)) {
		wt_umr_damage(parser, name.text, "this WAVESTATUS entry is cut short or garbled");
		return 0;
	}
	if (!wt_is_whole_record(words[0], head.count)) {
		wt_umr_damage(
			parser, name.text,
			"this WAVESTATUS entry has a type and length of no generation from gfx6 to gfx12");
		return 0;
	}
	parser->has_wgps = wt_gfx_of_record(words[0], head.count) >= WT_GFX101;
	head.slot = wt_slot_at(key, parser->has_wgps);
	head.slot.xcc = parser->xcc;
	return wt_umr_finish_printed(parser) ?: wt_umr_add_slot(parser, &head, words);
}

static int read_gprs(struct parser *parser, struct word name, enum wavetap_wave_entry_kind kind)
{
	struct wavetap_wave_entry head = { kind, .slot = parser->last_slot };
	uint32_t words[WORDS_MAX];
	uint64_t key;

	if (!read_words(parser, &key, words, &head.count)) {
		wt_umr_damage(
			parser, name.text,
			"this entry of registers is cut short, garbled or over 1,024 words long");
		return 0;
	}
	head.first = (key & WT_GPR_BYTE_MASK) / 4;
	head.lane = (uint8_t)(key >> WT_GPR_LANE_SHIFT);
	/* Those of a wave that the excerpt lacks are of no use. */
	if (key != wt_gpr_offset(wt_selectors(head.slot, parser->has_wgps), &head))
		return 0;
	return wt_add_entry(&parser->log->entries, &head, words);
}

/* Reads the hex pairs of an entry, @size bytes at a time. Gives how many there were. */
static size_t read_bytes(struct parser *parser, void *bytes, size_t size)
{
	size_t digits = 0;

	memset(bytes, 0, size);
	for (; digits < 2 * size && parser->at < parser->end && *parser->at != '}'; parser->at++) {
		int digit = hex_digit(*parser->at);

		if (digit < 0 && is_letter(*parser->at))
			break;
		if (digit >= 0) {
			((uint8_t *)bytes)[digits / 2] |= digit << (digits % 2 ? 0 : 4);
			digits++;
		}
	}
	return digits / 2;
}

void wt_umr_read_config(struct parser *parser)
{
	uint32_t config[WT_GCA_CONFIG_WORDS];
	size_t size = read_bytes(parser, config, sizeof(config));

	if (size == sizeof(config) || (size && *parser->at == '}'))
		wt_chip_from_config(&parser->log->chip, config, size);
}

void wt_umr_read_discovery(struct parser *parser)
{
	struct wavetap_wave_chip *chip = &parser->log->chip;
	struct wt_umr_block block;

	while (read_bytes(parser, &block, sizeof(block)) == sizeof(block)) {
		block.name[sizeof(block.name) - 1] = '\0';
		if (strcmp(block.name, "gc") != 0 && strcmp(block.name, "gfx") != 0)
			continue;
		chip->major = (uint8_t)be16toh(block.major);
		chip->minor = (uint8_t)be16toh(block.minor);
		chip->revision = (uint8_t)be16toh(block.revision);
	}
}

/* umr names the register that it read after the GC version: "; gfx930.mmSQ_IND_DATA". */
static void read_version(struct parser *parser, const char *digits)
{
	struct wavetap_wave_chip *chip = &parser->log->chip;
	size_t count = strspn(digits, "0123456789");

	if (chip->major || count < 3 || count > 4 || digits[count] != '.' ||
	    (strncmp(digits + count + 1, "mm", 2) != 0 &&
	     strncmp(digits + count + 1, "reg", 3) != 0))
		return;
	to_numbered((struct word){ digits, count - 2 }, "", &chip->major);
	chip->minor = (uint8_t)(digits[count - 2] - '0');
	chip->revision = (uint8_t)(digits[count - 1] - '0');
}

int wt_umr_read_comment(struct parser *parser)
{
	struct word word, number;
	uint8_t xcc;
	int err = 0;

	/* Not the semicolon of prose, or of "&gt;". */
	if (++parser->at > parser->start + 1 && is_letter(parser->at[-2]))
		return 0;
	word = next_word(parser, '\r', '\n');
	number = next_word(parser, '\r', '\n');
	if (has_prefix(word, "gfx")) {
		read_version(parser, word.text + 3);
	} else if (is(word, WT_UMR_XCC) && to_numbered(number, "", &xcc)) {
		err = wt_umr_finish_printed(parser);
		parser->xcc = xcc;
		parser->log->chip.xccs = MAX(parser->log->chip.xccs, xcc + 1);
	} else if (is(word, WT_UMR_SAMPLE) && isdigit((unsigned char)*number.text)) {
		err = wt_umr_begin_sample(parser);
		parser->xcc = 0;
	}
	skip_line(parser);
	return err;
}

int wt_umr_read_entry(struct parser *parser, struct word word)
{
	if (is(word, "WAVESTATUS"))
		return read_record(parser, word);
	if (is(word, "SGPR") || is(word, "VGPR"))
		return read_gprs(parser, word,
				 *word.text == 'S' ? WAVETAP_WAVE_SGPRS : WAVETAP_WAVE_VGPRS);
	parser->log->has_scan |= is(word, "SQ") && parser->at[1] == '0' &&
				 !parser->log->entries.count;
	return 0;
}
