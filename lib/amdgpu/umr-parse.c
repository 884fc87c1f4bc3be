// SPDX-License-Identifier: MIT
/*
 * Finds waves in text that has been through bug trackers and mail.
 *
 * The text is taken as words with anything between them, so that indentation,
 * quoting, line ends and wrapping do not matter. A word and the character after
 * it say what follows: "WAVESTATUS@", "se0.", "ixSQ_WAVE_M0:", "HW_ID[".
 */
#include "amdgpu/umr-parser.h"

void wt_umr_damage(struct parser *parser, const char *at, const char *what)
{
	for (; parser->counted < at; parser->counted++)
		parser->line += *parser->counted == '\n';
	for (; parser->counted > at; parser->counted--)
		parser->line -= parser->counted[-1] == '\n';
	wt_input_damage(parser->input, "%s, line %zu: %s", parser->path, parser->line + 1, what);
}

/* @at is an offset in the log's entries. */
static int split(struct parser *parser, size_t at)
{
	bool is_first = !parser->log->has_scan;

	parser->log->has_scan = true;
	parser->sample_start = at;
	return is_first ? 0 : wt_array_add(&parser->log->starts, at);
}

int wt_umr_begin_sample(struct parser *parser)
{
	return wt_umr_finish_printed(parser) ?: split(parser, parser->log->entries.count);
}

/* A slot that comes again belongs to another run, which began where the order last went back. */
int wt_umr_add_slot(struct parser *parser, const struct wavetap_wave_entry *head,
		    const uint32_t *words)
{
	struct wt_buffer *entries = &parser->log->entries;
	uintptr_t place = (uintptr_t)wt_map_get(&parser->places, &head->slot, sizeof(head->slot));
	int err = 0;

	if (wt_slot_key(head->slot) < wt_slot_key(parser->last_slot))
		parser->step_back = entries->count;
	if (place > parser->sample_start && head->slot.se != WT_SLOT_UNKNOWN)
		err = split(parser,
			    parser->step_back >= place ? parser->step_back : entries->count);
	parser->log->has_scan = true;
	parser->last_slot = head->slot;
	err = err ?: wt_add_entry(entries, head, words);
	place = entries->count;
	return err ?: wt_map_put(&parser->places, &head->slot, sizeof(head->slot), (void *)place);
}

static bool is_followed_by(const struct parser *parser, const char *text)
{
	return !strncmp(parser->at + strspn(parser->at, " \t"), text, strlen(text));
}

static int read_word(struct parser *parser, struct word word)
{
	uint8_t number;

	if (*parser->at == '@')
		return wt_umr_read_entry(parser, word);
	if (*parser->at == ':' || *parser->at == '[')
		return wt_umr_read_cell(parser, word);
	if (*parser->at == '.' && to_numbered(word, "se", &number))
		return wt_umr_read_label(parser, number);
	if (parser->column_count && to_numbered(word, "", &number))
		return wt_umr_read_row(parser, word, number);
	if (is(word, "Main") && is_followed_by(parser, "Registers") && parser->printed.start)
		return wt_umr_finish_printed(parser);
	if (is(word, "No") && is_followed_by(parser, "active waves!"))
		return wt_umr_begin_sample(parser);
	if (is(word, "WAVE") && *parser->at == '#')
		wt_umr_read_header(parser);
	else if (is(word, "GCACONFIG") && is_followed_by(parser, "="))
		wt_umr_read_config(parser);
	else if (is(word, "DISCOVERY") && is_followed_by(parser, "="))
		wt_umr_read_discovery(parser);
	return 0;
}

/* The length of a colour code's escape character, however it is spelled, just before @end. */
static size_t escape_size(const char *start, const char *end)
{
	static const char *const spellings[] = { "\033",    "^[",   "\\033", "\\e",    "\\x1b",
						 "\\u001b", "#033", "ESC",   "\uFFFD", "\u241B" };

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		size_t size = strlen(spellings[i]);

		if (size <= (size_t)(end - start) && !memcmp(end - size, spellings[i], size))
			return size;
	}
	return 0;
}

/* Returns the new end. */
static char *strip_colours(char *text, const char *end)
{
	const char *from = text, *bracket;
	char *to = text;

	while ((bracket = memchr(from, '[', (size_t)(end - from)))) {
		const char *after = bracket + 1 + strspn(bracket + 1, "0123456789;");
		bool is_code = *after == 'm' || *after == 'K';
		size_t kept = (size_t)(bracket - from) + !is_code;

		to = (char *)memmove(to, from, kept) + kept;
		to -= is_code ? escape_size(text, to) : 0;
		from = is_code ? after + 1 : bracket + 1;
	}
	return (char *)memmove(to, from, (size_t)(end - from) + 1) + (end - from);
}

int wt_umr_parse(struct wavetap_input *input, const char *path, char *text, size_t size,
		 struct wt_umr_log *log)
{
	struct parser parser = {
		.input = input,
		.path = path,
		.log = log,
		.start = text,
		.at = text,
		.counted = text,
		.end = strip_colours(text, text + size),
		.printed.slot.se = WT_SLOT_UNKNOWN,
	};
	int err = 0;

	while (!err && parser.at < parser.end) {
		struct word word = next_word(&parser, ';', ';');

		if (word.size)
			err = read_word(&parser, word);
		else if (*parser.at == ';')
			err = wt_umr_read_comment(&parser);
	}
	err = err ?: wt_umr_finish_printed(&parser);
	wt_map_clear(&parser.places, NULL);
	return err;
}
