// SPDX-License-Identifier: MIT
/* Integers, pointers and strings. */
#include "hostcall/field.h"

#include "util/writer.h"

char *wt_field_digits(char *at, uint64_t value, unsigned int bits, size_t count, bool is_upper)
{
	const char *digits = is_upper ? "0123456789ABCDEF" : "0123456789abcdef";

	for (size_t i = count; i--; value >>= bits)
		at[i] = digits[value & ((1u << bits) - 1)];
	return at + count;
}

static WT_INLINE char *put_power_of_two(char *at, uint64_t value, unsigned int bits, bool is_upper)
{
	size_t count = (63 - __builtin_clzll(value | 1)) / bits + 1;

	return wt_field_digits(at, value, bits, count, is_upper);
}

/* A precision sets the least number of digits, and overrides the flag for zeros. */
static WT_INLINE char *finish(char *start, char *digits, char *end, const struct wt_spec *spec)
{
	if (spec->precision < 0)
		return wt_field_pad(start, digits, end, spec, true);
	if (end - digits < spec->precision)
		end = wt_field_insert(digits, end, '0', spec->precision - (end - digits));
	return wt_field_pad(start, start, end, spec, false);
}

static char *put_unsigned(char *start, const struct wt_spec *spec, uint64_t value)
{
	bool is_alternate = spec->flags & WT_FLAG_ALTERNATE;
	char *at = start;

	if (!value) {
		*at = '0';
		return finish(at, at,
			      at + (spec->precision || (is_alternate && spec->letter == 'o')),
			      spec);
	}
	if (spec->letter == 'u')
		return finish(at, at, wt_put_uint(at, value), spec);
	if (spec->letter == 'o') {
		*at = '0';
		return finish(at, at, put_power_of_two(at + is_alternate, value, 3, false), spec);
	}
	if (is_alternate) {
		*at++ = '0';
		*at++ = spec->letter;
	}
	return finish(start, at, put_power_of_two(at, value, 4, wt_field_is_upper(spec)), spec);
}

char *wt_field_integer(char *start, const struct wt_spec *spec, uint64_t word)
{
	unsigned int unused = 64 - spec->bits;
	int64_t value = (int64_t)(word << unused) >> unused;
	uint64_t sign = (uint64_t)(value >> 63);
	char *at, *end;

	if (spec->letter != 'd' && spec->letter != 'i')
		return put_unsigned(start, spec, word << unused >> unused);
	at = wt_field_sign(start, spec, sign);
	end = wt_put_uint(at, ((uint64_t)value ^ sign) - sign);
	return finish(start, at, spec->precision || value ? end : at, spec);
}

char *wt_field_pointer(char *start, const struct wt_spec *spec, uint64_t word)
{
	char *at;

	if (!word)
		return wt_field_pad(start, start, wt_put_literal(start, "(nil)"), spec, false);
	at = wt_put_literal(wt_field_sign(start, spec, false), "0x");
	return finish(start, at, put_power_of_two(at, word, 4, false), spec);
}

char *wt_field_text(char *at, const struct wt_spec *spec, const char *text, size_t size)
{
	return wt_field_pad(at, at, mempcpy(at, text, size), spec, false);
}
