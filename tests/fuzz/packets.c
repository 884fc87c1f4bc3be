// SPDX-License-Identifier: MIT
/* Hostcall packet files: reassembly, and printf's formats. */
#include "fuzz/support/fuzz.h"

void fuzz_one(struct bytes input)
{
	write_file("packets", input);
	read_input(NULL, "packets", WITH_PRINTF);
}
