// SPDX-License-Identifier: MIT
/* ovni folders: streams, metadata and clock offsets. */
#include "fuzz/support/fuzz.h"

void fuzz_one(struct bytes input)
{
	write_folder("trace", input, write_file);
	read_input(NULL, "trace", 0);
}
