/* SPDX-License-Identifier: MIT */
/* What the parts of the parser of umr's texts share. */
#ifndef WT_AMDGPU_UMR_PARSER_H
#define WT_AMDGPU_UMR_PARSER_H

#include <ctype.h>

#include "amdgpu/umr.h"

#define COLUMNS_MAX 32

struct word {
	const char *text;
	size_t size;
};

/* A wave whose registers are being collected. */
struct printed {
	const char *start;
	struct wavetap_wave_slot slot;
	uint32_t present, values[WT_REGISTERS];
	bool has_full_names; /* umr of 2023 and later, which prints exactly a record's registers */
};

struct parser {
	struct wavetap_input *input;
	const char *path;
	struct wt_umr_log *log;
	const char *start, *at, *end;
	const char *counted; /* lines are counted up to here */
	size_t line;

	uint8_t xcc;
	struct printed printed;
	uint8_t columns[COLUMNS_MAX]; /* of the table that older versions print */
	size_t column_count;

	struct wt_map places; /* from a slot to the end of its latest entry */
	size_t sample_start, step_back;
	struct wavetap_wave_slot last_slot;
	bool has_wgps;
};

static inline bool is_letter(char byte)
{
	return (unsigned char)((byte | 0x20) - 'a') < 26 || (unsigned char)(byte - '0') < 10 ||
	       byte == '_';
}

static inline int hex_digit(char byte)
{
	if ((unsigned char)(byte - '0') < 10)
		return byte - '0';
	return (unsigned char)((byte | 0x20) - 'a') < 6 ? (byte | 0x20) - 'a' + 10 : -1;
}

#define is(word, literal) \
	((word).size == sizeof(literal) - 1 && !memcmp((word).text, literal, sizeof(literal) - 1))

/* Skips to the next word, or to one of the two stops, at which the word is empty. */
static inline struct word next_word(struct parser *parser, char stop, char other_stop)
{
	const char *at = parser->at, *text;

	while (at < parser->end && !is_letter(*at) && *at != stop && *at != other_stop)
		at++;
	for (text = at; is_letter(*at);)
		at++;
	parser->at = at;
	return (struct word){ text, (size_t)(at - text) };
}

static inline bool to_hex(struct word word, size_t digits_max, uint64_t *value)
{
	if (word.size > 2 && word.text[0] == '0' && (word.text[1] | 0x20) == 'x')
		word = (struct word){ word.text + 2, word.size - 2 };
	*value = 0;
	for (size_t i = 0; i < word.size; i++) {
		if (hex_digit(word.text[i]) < 0)
			return false;
		*value = *value << 4 | (uint64_t)hex_digit(word.text[i]);
	}
	return word.size && word.size <= digits_max;
}

/* Takes a word that is @prefix and a small decimal number. */
static inline bool to_numbered(struct word word, const char *prefix, uint8_t *number)
{
	size_t length = strlen(prefix);

	if (word.size <= length || word.size > length + 2 || memcmp(word.text, prefix, length) != 0)
		return false;
	*number = 0;
	for (size_t i = length; i < word.size; i++) {
		if (!isdigit((unsigned char)word.text[i]))
			return false;
		*number = (uint8_t)(*number * 10 + word.text[i] - '0');
	}
	return true;
}

static inline bool has_prefix(struct word word, const char *prefix)
{
	return word.size > strlen(prefix) && !strncasecmp(word.text, prefix, strlen(prefix));
}

/* umr-parse.c */

void wt_umr_damage(struct parser *parser, const char *at, const char *what);
int wt_umr_begin_sample(struct parser *parser);
int wt_umr_add_slot(struct parser *parser, const struct wavetap_wave_entry *head,
		    const uint32_t *words);

/* The rest go on after a word that has just been read. Text that does not fit is no failure. */

/* umr-printed.c */

int wt_umr_finish_printed(struct parser *parser);
int wt_umr_read_cell(struct parser *parser, struct word name);
int wt_umr_read_label(struct parser *parser, uint8_t se);
void wt_umr_read_header(struct parser *parser);
int wt_umr_read_row(struct parser *parser, struct word first, uint8_t se);

/* umr-entries.c */

int wt_umr_read_entry(struct parser *parser, struct word word);
void wt_umr_read_config(struct parser *parser);
void wt_umr_read_discovery(struct parser *parser);
int wt_umr_read_comment(struct parser *parser);

#endif
