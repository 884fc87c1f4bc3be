// SPDX-License-Identifier: MIT
/* Bob Jenkins' lookup2 hash of 1996, with the seed and the range that ovniemu gives it. */
#include "ovni/decoder.h"

#define GOLDEN_RATIO 0x9e3779b9u
#define SEED	     0xfeedbeefu
#define BLOCK_SIZE   12

/* Each step takes the other two words from one, and folds the last of them in, shifted. */
static void absorb(uint32_t words[3], const uint8_t block[BLOCK_SIZE])
{
	static const int shifts[] = { 13, 8, 13, 12, 16, 5, 3, 10, 15 };

	for (size_t i = 0; i < 3; i++)
		words[i] += wt_load32(block + 4 * i);
	for (size_t i = 0; i < ARRAY_SIZE(shifts); i++) {
		uint32_t last = words[(i + 2) % 3];

		words[i % 3] -= words[(i + 1) % 3] + last;
		words[i % 3] ^= i % 3 == 1 ? last << shifts[i] : last >> shifts[i];
	}
}

uint32_t wt_ovni_label_hash(const char *label)
{
	uint32_t words[3] = { GOLDEN_RATIO, GOLDEN_RATIO, SEED }, hash;
	size_t length = strlen(label), left = length;
	uint8_t tail[BLOCK_SIZE] = { 0 };

	for (; left >= BLOCK_SIZE; left -= BLOCK_SIZE, label += BLOCK_SIZE)
		absorb(words, (const uint8_t *)label);

	/* The lowest byte of the third word is left to the length. */
	for (size_t i = 0; i < left; i++)
		tail[i + (i >= 8)] = (uint8_t)label[i];
	words[2] += (uint32_t)length;
	absorb(words, tail);

	hash = (words[2] + 666) & INT32_MAX;
	return hash < 1000 ? hash + 1000 : hash;
}
