/* SPDX-License-Identifier: MIT */
/* Sets of numbers as people write them: "0-3,7". */
#ifndef WT_RANGES_H
#define WT_RANGES_H

#include <stdio.h>

#include "util/util.h"

/* @numbers rise. After @limit ranges, the rest is only counted: "0-3,7 and 12 more". */
void wt_print_ranges(FILE *out, const int32_t *numbers, size_t count, size_t limit);
/* The same after "rank " or "ranks ". */
void wt_print_ranks(FILE *out, const int32_t *ranks, size_t count, size_t limit);

#endif
