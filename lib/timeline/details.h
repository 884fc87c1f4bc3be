/* SPDX-License-Identifier: MIT */
/* Reading the details of a record, whose fields may be declared by the trace itself. */
#ifndef WT_DETAILS_H
#define WT_DETAILS_H

#include "timeline/timeline.h"

struct wt_value {
	const char *name;
	size_t name_size;
	enum wavetap_field_kind kind;
	uint64_t number;
	const char *bytes; /* of text too, which is not terminated */
	size_t size;
};

static inline bool wt_field_is_number(const struct wavetap_field *field)
{
	return field->kind >= WAVETAP_FIELD_UINT && field->kind <= WAVETAP_FIELD_HEX;
}

static WT_INLINE bool wt_value_load_number(struct wt_value *value)
{
	unsigned int unused_bits = 64 - 8 * value->size;
	uint64_t number;

	if (value->size == sizeof(uint32_t))
		number = wt_load32(value->bytes);
	else if (value->size == sizeof(uint64_t))
		number = wt_load64(value->bytes);
	else if (value->size == sizeof(uint16_t))
		number = wt_load16(value->bytes);
	else if (value->size == sizeof(uint8_t))
		number = (uint8_t)value->bytes[0];
	else
		return false;
	if (value->kind == WAVETAP_FIELD_INT)
		number = (int64_t)(number << unused_bits) >> unused_bits;
	value->number = number;
	return true;
}

static WT_INLINE bool wt_value_load_string(struct wt_value *value, size_t room)
{
	const char *string = NULL;

	if (room >= sizeof(string))
		memcpy(&string, value->bytes, sizeof(string));
	value->kind = WAVETAP_FIELD_TEXT;
	value->bytes = string;
	value->size = string ? strlen(string) : 0;
	return string;
}

/* False if the record does not hold that field. */
static WT_INLINE bool wt_details_get(const struct wt_details *details, size_t index,
				     struct wt_value *value)
{
	const struct wavetap_field *field = &details->fields[index];
	size_t room = details->size - field->offset;

	if (!details->data || field->offset > details->size || field->size > room)
		return false;
	*value = (struct wt_value){
		.name = field->name,
		.name_size = strnlen(field->name, sizeof(field->name)),
		.kind = field->kind,
		.bytes = (const char *)details->data + field->offset,
		.size = field->size ?: room,
	};
	if (wt_field_is_number(field))
		return wt_value_load_number(value);
	if (field->kind == WAVETAP_FIELD_STRING)
		return wt_value_load_string(value, room);
	if (field->kind == WAVETAP_FIELD_TEXT)
		value->size = strnlen(value->bytes, value->size);
	return field->kind == WAVETAP_FIELD_TEXT || field->kind == WAVETAP_FIELD_BYTES;
}

#endif
