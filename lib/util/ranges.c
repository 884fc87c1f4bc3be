// SPDX-License-Identifier: MIT
#include "util/ranges.h"

void wt_print_ranges(FILE *out, const int32_t *numbers, size_t count, size_t limit)
{
	size_t at = 0;

	for (; at < count && limit; at++, limit--) {
		size_t first = at;

		while (at + 1 < count && numbers[at + 1] == numbers[at] + 1)
			at++;
		fprintf(out, "%s%d", first ? "," : "", numbers[first]);
		if (at > first)
			fprintf(out, "-%d", numbers[at]);
	}
	if (at < count)
		fprintf(out, " and %zu more", count - at);
}

void wt_print_ranks(FILE *out, const int32_t *ranks, size_t count, size_t limit)
{
	fputs(count == 1 ? "rank " : "ranks ", out);
	wt_print_ranges(out, ranks, count, limit);
}
