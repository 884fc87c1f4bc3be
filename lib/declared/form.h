/* SPDX-License-Identifier: MIT */
/* A declaration, checked and made ready for use. */
#ifndef WT_DECLARED_FORM_H
#define WT_DECLARED_FORM_H

#include "input/input.h"

/* A template has at most this many "{field}"s, since each takes three characters. */
#define WT_TEMPLATE_PARTS 22
/* What it expands to is cut off here. */
#define WT_EXPANSION_MAX 512

struct wt_template {
	const char *text;
	size_t count; /* of parts; 0: the text is all there is */
	struct wt_template_part {
		uint8_t start, length; /* the text before the field */
		int8_t field;	       /* -1 in the last part */
	} parts[WT_TEMPLATE_PARTS];
};

struct wt_form {
	struct wavetap_declaration declaration;
	size_t field_count;
	struct wt_template title, track, key;
	/* The field that the role needs by name: "calls", "value" or "tid". Or NULL. */
	const struct wavetap_field *operand;
};

/* Fails with -EBADMSG, and what is wrong with the declaration. */
int wt_form_init(struct wt_form *form, const void *data, size_t size);

/* An integer field's value, sign-extended if it is signed; 0 if the record is too short. */
uint64_t wt_form_integer(const struct wavetap_field *field, const struct wt_record *record);

/* Returns the template's own text, or @buffer. */
const char *wt_form_expand(const struct wt_form *form, const struct wt_template *template,
			   const struct wt_record *record, char buffer[WT_EXPANSION_MAX]);

#endif
