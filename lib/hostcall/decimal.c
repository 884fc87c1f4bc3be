// SPDX-License-Identifier: MIT
#include "hostcall/decimal.h"

#include "util/writer.h"

/* For a mantissa times 5^1074, which has 2547 bits. */
#define LIMBS_MAX 41

/* clang-format off */
const uint64_t wt_powers_of_five[WT_FIVES_MAX + 1] = {
	1, 5, 25, 125, 625, 3125, 15625, 78125, 390625, 1953125, 9765625, 48828125, 244140625,
	1220703125, 6103515625, 30517578125, 152587890625, 762939453125, 3814697265625,
	19073486328125, 95367431640625, 476837158203125, 2384185791015625, 11920928955078125,
	59604644775390625, 298023223876953125, 1490116119384765625, 7450580596923828125,
};
/* clang-format on */

/* A whole number, lowest limb first. */
struct big {
	size_t count;
	uint64_t limbs[LIMBS_MAX];
};

static void multiply_add(struct big *big, uint64_t factor, uint64_t carry)
{
	for (size_t i = 0; i < big->count; i++) {
		unsigned __int128 product = (unsigned __int128)big->limbs[i] * factor + carry;

		big->limbs[i] = (uint64_t)product;
		carry = (uint64_t)(product >> 64);
	}
	if (carry)
		big->limbs[big->count++] = carry;
}

static void trim(struct big *big)
{
	while (big->count > 1 && !big->limbs[big->count - 1])
		big->count--;
}

/* Returns the remainder. */
static uint64_t divide(struct big *big, uint64_t divisor)
{
	uint64_t rest = 0;

	for (size_t i = big->count; i--;) {
		unsigned __int128 dividend = (unsigned __int128)rest << 64 | big->limbs[i];

		big->limbs[i] = (uint64_t)(dividend / divisor);
		rest = (uint64_t)dividend - big->limbs[i] * divisor;
	}
	trim(big);
	return rest;
}

static uint64_t limb(const struct big *big, size_t index)
{
	return index < big->count ? big->limbs[index] : 0;
}

/* Returns whether a bit that was set is lost. */
static bool shift_down(struct big *big, size_t shift)
{
	size_t skipped = shift / 64, bits = shift % 64;
	size_t count = big->count > skipped ? big->count - skipped : 1;
	uint64_t lost = limb(big, skipped) & ((UINT64_C(1) << bits) - 1);

	for (size_t i = 0; i < skipped; i++)
		lost |= limb(big, i);
	for (size_t i = 0; i < count; i++) {
		unsigned __int128 high = limb(big, skipped + i + 1);

		big->limbs[i] = (uint64_t)((high << 64 | limb(big, skipped + i)) >> bits);
	}
	big->count = count;
	trim(big);
	return lost;
}

static char *put_big(char *at, struct big *big)
{
	uint64_t low;

	if (big->count == 1)
		return wt_put_uint(at, big->limbs[0]);
	low = divide(big, WT_E8 * WT_E8);
	at = wt_put_digits(put_big(at, big), wt_eight_digits(low / WT_E8), 8);
	return wt_put_digits(at, wt_eight_digits(low % WT_E8), 8);
}

/* Works out twice the number, rounded down: the last bit then tells of a half. */
static char *put_slowly(char *at, struct wt_binary value, int scale)
{
	int twos = value.exponent + scale + 1;
	bool is_inexact = false;
	struct big big;

	big.count = 1;
	big.limbs[0] = value.mantissa;
	for (int left = scale; left > 0; left -= WT_FIVES_MAX)
		multiply_add(&big, wt_powers_of_five[MIN(left, WT_FIVES_MAX)], 0);
	for (int left = twos; left > 0; left -= 63)
		multiply_add(&big, UINT64_C(1) << MIN(left, 63), 0);
	if (twos < 0)
		is_inexact = shift_down(&big, -twos);
	for (int left = -scale; left > 0; left -= WT_FIVES_MAX)
		is_inexact |= divide(&big, wt_powers_of_five[MIN(left, WT_FIVES_MAX)]) != 0;
	if (shift_down(&big, 1) && (is_inexact || big.limbs[0] & 1))
		multiply_add(&big, 1, 1);
	return put_big(at, &big);
}

char *wt_put_scaled(char *at, struct wt_binary value, int scale)
{
	/* A double has as many decimal places as binary ones, and only zeros follow. */
	int zeros = MAX(scale - MAX(-value.exponent, 0), 0);
	uint64_t whole = 0;

	if (!value.mantissa || wt_scale_quickly(value, scale, &whole))
		return wt_put_uint(at, whole);
	at = put_slowly(at, value, scale - zeros);
	return (char *)memset(at, '0', zeros) + zeros;
}
