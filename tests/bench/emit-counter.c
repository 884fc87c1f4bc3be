// SPDX-License-Identifier: MIT
/* The physical limit of an event: one read of the CPU's counter. */
#include "util/clock.h"

#define begin_thread()
#define end_thread()
#define push(label) __asm__ volatile("" : : "r"(wt_counter()), "r"(label))
#define pop(label)  push(label)

#include "emit-loop.h"

int main(int argc, char **argv)
{
	return run_loop(argc, argv);
}
