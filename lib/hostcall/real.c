// SPDX-License-Identifier: MIT
/* The conversions of a double: %f, %e, %g and %a. */
#include "util/writer.h"
#include "hostcall/decimal.h"
#include "hostcall/field.h"

#define FRACTION_BITS	  52
#define FRACTION_DIGITS	  (FRACTION_BITS / 4)
#define IMPLICIT_BIT	  (UINT64_C(1) << FRACTION_BITS)
#define EXPONENT_MASK	  0x7ff
#define EXPONENT_BIAS	  1023
#define DEFAULT_PRECISION 6

static int precision_of(const struct wt_spec *spec)
{
	return spec->precision < 0 ? DEFAULT_PRECISION : (int)spec->precision;
}

static char in_case(const struct wt_spec *spec, char letter)
{
	return (char)(wt_field_is_upper(spec) ? letter - 'a' + 'A' : letter);
}

/* Makes the last @places of the digits a fraction. */
static char *place_point(char *at, char *end, int places, const struct wt_spec *spec)
{
	ptrdiff_t missing = places + 1 - (end - at);

	if (!places) {
		*end = '.';
		return end + !!(spec->flags & WT_FLAG_ALTERNATE);
	}
	if (missing <= 0)
		return wt_field_insert(end - places, end, '.', 1);
	end = wt_field_insert(at, end, '0', missing + 1);
	at[1] = '.';
	return end;
}

static char *put_fixed(char *at, struct wt_binary value, const struct wt_spec *spec)
{
	int places = precision_of(spec);
	uint64_t scaled, unit;

	if (!places || places > 8 || !wt_scale_quickly(value, places, &scaled))
		return place_point(at, wt_put_scaled(at, value, places), places, spec);
	unit = wt_powers_of_five[places] << places;
	at = wt_put_uint(at, scaled / unit);
	*at = '.';
	return wt_put_digits(at + 1, wt_eight_digits(scaled % unit) >> 8 * (8 - places), places);
}

/* Writes exactly @count digits, and returns the power of ten of the first. */
static int put_significant(char *at, struct wt_binary value, int count)
{
	int power;

	if (!value.mantissa) {
		memset(at, '0', count);
		return 0;
	}
	/* 78913 / 2^18 is log10(2). This is right, or too small by one. */
	power = (value.exponent + 63 - __builtin_clzll(value.mantissa)) * 78913 >> 18;
	while (wt_put_scaled(at, value, count - 1 - power) - at > count)
		power++;
	return power;
}

static char *put_exponent(char *at, char letter, int power, bool has_two_digits)
{
	unsigned int size = power < 0 ? -power : power;

	at[0] = letter;
	at[1] = power < 0 ? '-' : '+';
	at[2] = '0';
	return wt_put_below_e8(at + 2 + (has_two_digits && size < 10), size);
}

static char *put_scientific(char *at, struct wt_binary value, const struct wt_spec *spec)
{
	int places = precision_of(spec);
	int power = put_significant(at + 1, value, places + 1);

	at[0] = at[1];
	at[1] = '.';
	at += places || spec->flags & WT_FLAG_ALTERNATE ? places + 2 : 1;
	return put_exponent(at, in_case(spec, 'e'), power, true);
}

/* For a value above 1, which has too few decimal places for 20 of them to round it up. */
static WT_COLD bool is_below_power_of_ten(struct wt_binary value, int power)
{
	char digits[WT_FIELD_ROOM];

	return wt_put_scaled(digits, value, 20) - digits <= power + 20;
}

static char *put_general(char *at, struct wt_binary value, const struct wt_spec *spec)
{
	int count = MAX(precision_of(spec), 1);
	int power = put_significant(at, value, count);
	bool has_exponent = power < -4 || power >= count;
	int places = count - 1 - (has_exponent ? 0 : power);
	char *end = at + count;

	/* Where only rounding brings on the exponent, glibc drops the zeros despite a '#'. */
	if (!(spec->flags & WT_FLAG_ALTERNATE) ||
	    (power == count && is_below_power_of_ten(value, power)))
		for (; places && end[-1] == '0'; end--)
			places--;
	end = place_point(at, end, places, spec);
	return has_exponent ? put_exponent(end, in_case(spec, 'e'), power, true) : end;
}

static char *put_hexadecimal(char *at, struct wt_binary value, const struct wt_spec *spec)
{
	int needed = FRACTION_DIGITS - __builtin_ctzll(value.mantissa | IMPLICIT_BIT) / 4;
	int places = spec->precision < 0 ? needed : (int)spec->precision;
	int shown = MIN(places, FRACTION_DIGITS), shift = 4 * (FRACTION_DIGITS - shown);
	uint64_t digits = value.mantissa;
	char *end;

	if (shift)
		digits = (digits + (UINT64_C(1) << (shift - 1)) - 1 + (digits >> shift & 1)) >>
			 shift;
	end = wt_field_digits(at, digits, 4, shown + 1, wt_field_is_upper(spec));
	memset(end, '0', places - shown);
	end = place_point(at, end + places - shown, places, spec);
	return put_exponent(end, in_case(spec, 'p'),
			    value.mantissa ? value.exponent + FRACTION_BITS : 0, false);
}

char *wt_field_real(char *start, const struct wt_spec *spec, uint64_t word)
{
	static const char names[2][2][4] = { { "inf", "INF" }, { "nan", "NAN" } };
	int biased = (int)(word >> FRACTION_BITS & EXPONENT_MASK);
	uint64_t fraction = word & (IMPLICIT_BIT - 1);
	const struct wt_binary value = { biased ? fraction | IMPLICIT_BIT : fraction,
					 MAX(biased, 1) - EXPONENT_BIAS - FRACTION_BITS };
	char *at = wt_field_sign(start, spec, word >> 63), *end;

	if (unlikely(biased == EXPONENT_MASK)) {
		end = mempcpy(at, names[fraction != 0][wt_field_is_upper(spec)], 3);
		return wt_field_pad(start, start, end, spec, false);
	}
	switch (spec->letter | ('a' - 'A')) {
	case 'f':
		end = put_fixed(at, value, spec);
		break;
	case 'e':
		end = put_scientific(at, value, spec);
		break;
	case 'g':
		end = put_general(at, value, spec);
		break;
	default:
		*at++ = '0';
		*at++ = in_case(spec, 'x');
		end = put_hexadecimal(at, value, spec);
	}
	return wt_field_pad(start, at, end, spec, true);
}
