// SPDX-License-Identifier: MIT
#include "support/test.h"

#include <ftw.h>
#include <stdio.h>

void check_ok(int result, const char *call, const char *file, int line)
{
	if (result) {
		print_error("# %s gave %d: %s\n", call, result, wavetap_error());
		_fail(file, line);
	}
}

void check_fails(int result, int error, const char *cause, const char *file, int line)
{
	if (result != error || !strstr(wavetap_error(), cause)) {
		print_error("# got %d \"%s\", expected %d \"%s\"\n", result, wavetap_error(), error,
			    cause);
		_fail(file, line);
	}
}

/* SplitMix64, by Sebastiano Vigna's constants. */
uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	uint64_t value = *seed += 0x9e3779b97f4a7c15;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return (value ^ value >> 31) % limit;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

int remove_tree(const char *path)
{
	return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
