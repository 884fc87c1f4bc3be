/* SPDX-License-Identifier: MIT */
/* Protobuf's wire format. Each function returns where the next field goes. */
#ifndef WT_PROTOBUF_H
#define WT_PROTOBUF_H

#include "util/util.h"

/* The most that a field needs besides its string, with what is written past its end. */
#define PB_FIELD_ROOM 16

enum pb_wire_type { PB_VARINT, PB_FIXED64, PB_LENGTH };

static inline char *pb_long_varint(char *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at = (char)value;
	return at + 1;
}

/* Up to two bytes without a branch, as the length of a time's delta cannot be predicted. */
static WT_INLINE char *pb_varint(char *at, uint64_t value)
{
	size_t is_long = value >= 0x80;

	if (unlikely(value >= 0x4000))
		return pb_long_varint(at, value);
	at[0] = (char)(value | is_long << 7);
	at[1] = (char)(value >> 7);
	return at + 1 + is_long;
}

static WT_INLINE char *pb_tag(char *at, unsigned int field, enum pb_wire_type type)
{
	return pb_varint(at, field << 3 | type);
}

static WT_INLINE char *pb_number(char *at, unsigned int field, uint64_t value)
{
	return pb_varint(pb_tag(at, field, PB_VARINT), value);
}

static inline char *pb_fixed64(char *at, unsigned int field, uint64_t value)
{
	return mempcpy(pb_tag(at, field, PB_FIXED64), &value, sizeof(value));
}

static inline char *pb_string(char *at, unsigned int field, const char *text)
{
	size_t size = strlen(text);

	return mempcpy(pb_varint(pb_tag(at, field, PB_LENGTH), size), text, size);
}

/* Starts a message or a string of unknown length. Its body goes where this returns. */
static WT_INLINE char *pb_open(char *at, unsigned int field)
{
	return pb_tag(at, field, PB_LENGTH) + 1;
}

static WT_COLD __attribute__((unused)) char *pb_close_long(char *body, size_t size)
{
	char length[PB_FIELD_ROOM];
	size_t used = pb_long_varint(length, size) - length;

	memmove(body - 1 + used, body, size);
	return (char *)mempcpy(body - 1, length, used) + size;
}

/* Ends the @body that pb_open() gave, which reaches to @at. */
static WT_INLINE char *pb_close(char *body, char *at)
{
	if (unlikely(at - body >= 0x80))
		return pb_close_long(body, at - body);
	body[-1] = (char)(at - body);
	return at;
}

#endif
