// SPDX-License-Identifier: MIT
/* umr's test logs and printed waves. */
#include "fuzz/support/fuzz.h"

void fuzz_one(struct bytes input)
{
	write_file("log", input);
	read_input(NULL, "log", WITH_WAVES);
}
