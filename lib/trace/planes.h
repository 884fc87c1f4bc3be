/* SPDX-License-Identifier: MIT */
/*
 * Transposing between words and byte planes, sixteen words at a time.
 *
 * The 128 bytes form a matrix whose index is (word, byte) one way and (byte,
 * word) the other. Interleaving the two halves of the matrix rotates each
 * index left by one bit, so four rounds lead to planes and three lead back.
 */
#ifndef WT_TRACE_PLANES_H
#define WT_TRACE_PLANES_H

#include "trace/codec.h"

#define WT_TILE 16

typedef uint8_t wt_row __attribute__((vector_size(WT_TILE)));

#ifdef __clang__
#define WT_SHUFFLE __builtin_shufflevector
#else
#define WT_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (wt_row){ __VA_ARGS__ })
#endif

static WT_INLINE void wt_interleave(wt_row rows[WT_PLANES], unsigned int rounds)
{
#pragma GCC unroll 4
	for (unsigned int round = 0; round < rounds; round++) {
		wt_row mixed[WT_PLANES];

#pragma GCC unroll 4
		for (unsigned int i = 0; i < WT_PLANES / 2; i++) {
			wt_row a = rows[i], b = rows[i + WT_PLANES / 2];

			mixed[2 * i] = WT_SHUFFLE(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6,
						  22, 7, 23);
			mixed[2 * i + 1] = WT_SHUFFLE(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28,
						      13, 29, 14, 30, 15, 31);
		}
#pragma GCC unroll 8
		for (unsigned int i = 0; i < WT_PLANES; i++)
			rows[i] = mixed[i];
	}
}

/* Returns the OR of the words. */
static inline uint64_t wt_words_to_planes(const uint64_t *words, size_t count,
					  uint8_t planes[WT_PLANES][WT_CHUNK_RECORDS_MAX])
{
	uint64_t any[2];
	wt_row sum = { 0 };
	size_t at = 0;

	for (; at + WT_TILE <= count; at += WT_TILE) {
		wt_row rows[WT_PLANES];

#pragma GCC unroll 8
		for (unsigned int i = 0; i < WT_PLANES; i++) {
			memcpy(&rows[i], words + at + 2 * i, WT_TILE);
			sum |= rows[i];
		}
		wt_interleave(rows, 4);
#pragma GCC unroll 8
		for (unsigned int i = 0; i < WT_PLANES; i++)
			memcpy(planes[i] + at, &rows[i], WT_TILE);
	}
	memcpy(any, &sum, sizeof(any));
	for (; at < count; at++) {
		any[0] |= words[at];
		for (unsigned int i = 0; i < WT_PLANES; i++)
			planes[i][at] = (uint8_t)(words[at] >> 8 * i);
	}
	return any[0] | any[1];
}

/* Makes @count words from the planes' bytes at @first. */
static inline void wt_planes_to_words(const uint8_t *const planes[WT_PLANES], size_t first,
				      size_t count, uint64_t *words)
{
	size_t at = 0;

	for (; at + WT_TILE <= count; at += WT_TILE) {
		wt_row rows[WT_PLANES];

#pragma GCC unroll 8
		for (unsigned int i = 0; i < WT_PLANES; i++)
			memcpy(&rows[i], planes[i] + first + at, WT_TILE);
		wt_interleave(rows, 3);
		memcpy(words + at, rows, sizeof(rows));
	}
	for (; at < count; at++) {
		words[at] = 0;
		for (unsigned int i = 0; i < WT_PLANES; i++)
			words[at] |= (uint64_t)planes[i][first + at] << 8 * i;
	}
}

#endif
