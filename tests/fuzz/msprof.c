// SPDX-License-Identifier: MIT
/* msprof folders: slices, host records and info files. */
#include "fuzz/support/fuzz.h"

void fuzz_one(struct bytes input)
{
	write_folder("prof", input, write_file);
	read_input(NULL, "prof", WITH_ASCEND);
}
