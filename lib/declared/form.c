// SPDX-License-Identifier: MIT
#include "declared/form.h"

#include "util/error.h"

static const char *const operand_names[] = {
	[WAVETAP_ROLE_POP] = "calls",
	[WAVETAP_ROLE_COUNTER] = "value",
	[WAVETAP_ROLE_SWITCH] = "tid",
	[WAVETAP_ROLE_NONE] = NULL,
};

#define TERMINATE(array) ((array)[sizeof(array) - 1] = '\0')

static bool is_integer(const struct wavetap_field *field)
{
	return field->kind <= WAVETAP_FIELD_HEX;
}

static int check_fields(struct wt_form *form)
{
	struct wavetap_field *field = form->declaration.fields;

	for (; form->field_count < WAVETAP_FIELDS_MAX && field->kind;
	     form->field_count++, field++) {
		TERMINATE(field->name);
		if (field->kind > WAVETAP_FIELD_BYTES)
			return wt_fail(-EBADMSG, "field '%s' is of unknown kind %u", field->name,
				       field->kind);
		if (is_integer(field) && (field->size > 8 || __builtin_popcount(field->size) != 1))
			return wt_fail(-EBADMSG, "field '%s' is an integer of %u bytes",
				       field->name, field->size);
	}
	return 0;
}

static int find_field(const struct wt_form *form, const char *name, size_t length)
{
	for (size_t i = 0; i < form->field_count; i++) {
		const char *candidate = form->declaration.fields[i].name;

		if (strlen(candidate) == length && !memcmp(candidate, name, length))
			return (int)i;
	}
	return -1;
}

static int compile(const struct wt_form *form, struct wt_template *template, const char *text)
{
	const char *at = text, *open, *close;

	template->text = text;
	while ((open = strchr(at, '{')) && (close = strchr(open, '}'))) {
		int length = (int)(close - open - 1), field = find_field(form, open + 1, length);

		if (field < 0 || !length)
			return wt_fail(-EBADMSG, "it has no field '%.*s' for \"%s\"", length,
				       open + 1, text);
		template->parts[template->count++] =
			(struct wt_template_part){ at - text, open - at, field };
		at = close + 1;
	}
	if (template->count)
		template->parts[template->count++] =
			(struct wt_template_part){ at - text, strlen(at), -1 };
	return 0;
}

static int find_operand(struct wt_form *form)
{
	uint32_t role = form->declaration.role;
	const char *name;
	int index;

	if (role >= ARRAY_SIZE(operand_names))
		return wt_fail(-EBADMSG, "its role, %u, is unknown", role);
	name = operand_names[role];
	index = name ? find_field(form, name, strlen(name)) : -1;
	if (index >= 0 && is_integer(&form->declaration.fields[index]))
		form->operand = &form->declaration.fields[index];
	if (name && !form->operand && role != WAVETAP_ROLE_POP)
		return wt_fail(-EBADMSG, "its role needs an integer field '%s'", name);
	return 0;
}

int wt_form_init(struct wt_form *form, const void *data, size_t size)
{
	struct wavetap_declaration *declaration = &form->declaration;
	int err;

	*form = (struct wt_form){ 0 };
	memcpy(declaration, data, MIN(size, sizeof(*declaration)));
	TERMINATE(declaration->name);
	TERMINATE(declaration->title);
	TERMINATE(declaration->track);
	TERMINATE(declaration->key);
	if (!declaration->title[0])
		form->title.text = declaration->name;
	err = check_fields(form);
	err = err ?: find_operand(form);
	err = err ?: compile(form, &form->track, declaration->track);
	err = err ?: compile(form, &form->key, declaration->key);
	return err ?: (declaration->title[0] ? compile(form, &form->title, declaration->title) : 0);
}

uint64_t wt_form_integer(const struct wavetap_field *field, const struct wt_record *record)
{
	const uint8_t *at = (const uint8_t *)record->data + field->offset;
	bool is_signed = field->kind == WAVETAP_FIELD_INT;

	if ((size_t)field->offset + field->size > record->size)
		return 0;
	if (field->size == 8)
		return wt_load64(at);
	if (field->size == 4)
		return is_signed ? (uint64_t)(int32_t)wt_load32(at) : wt_load32(at);
	if (field->size == 2)
		return is_signed ? (uint64_t)(int16_t)wt_load16(at) : wt_load16(at);
	return is_signed ? (uint64_t)(int8_t)*at : *at;
}

static char *put_text(char *out, const char *end, const char *text, size_t length)
{
	return mempcpy(out, text, MIN(length, (size_t)(end - out)));
}

static char *put_integer(char *out, const char *end, uint32_t kind, uint64_t value)
{
	char digits[24], *at = digits + sizeof(digits);
	bool is_negative = kind == WAVETAP_FIELD_INT && (int64_t)value < 0;

	if (is_negative)
		value = -value;
	do {
		*--at = "0123456789abcdef"[kind == WAVETAP_FIELD_HEX ? value % 16 : value % 10];
		value = kind == WAVETAP_FIELD_HEX ? value / 16 : value / 10;
	} while (value);
	out = put_text(out, end, is_negative ? "-" : "0x",
		       kind == WAVETAP_FIELD_HEX ? 2 : is_negative);
	return put_text(out, end, at, (size_t)(digits + sizeof(digits) - at));
}

static char *put_field(char *out, const char *end, const struct wavetap_field *field,
		       const struct wt_record *record)
{
	const char *bytes = (const char *)record->data + MIN(field->offset, record->size);
	size_t size = record->size - MIN(field->offset, record->size);

	if (is_integer(field))
		return put_integer(out, end, field->kind, wt_form_integer(field, record));
	size = MIN(size, field->size ?: size);
	if (field->kind == WAVETAP_FIELD_TEXT)
		return put_text(out, end, bytes, strnlen(bytes, size));
	for (size_t i = 0; i < size && out + 2 <= end; i++) {
		*out++ = "0123456789abcdef"[(uint8_t)bytes[i] / 16];
		*out++ = "0123456789abcdef"[(uint8_t)bytes[i] % 16];
	}
	return out;
}

const char *wt_form_expand(const struct wt_form *form, const struct wt_template *template,
			   const struct wt_record *record, char buffer[WT_EXPANSION_MAX])
{
	const char *end = buffer + WT_EXPANSION_MAX - 1;
	char *out = buffer;

	if (!template->count)
		return template->text;
	for (size_t i = 0; i < template->count; i++) {
		const struct wt_template_part *part = &template->parts[i];

		out = put_text(out, end, template->text + part->start, part->length);
		if (part->field >= 0)
			out = put_field(out, end, &form->declaration.fields[part->field], record);
	}
	*out = '\0';
	return buffer;
}
