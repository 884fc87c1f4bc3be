// SPDX-License-Identifier: MIT
#include <wavetap/emit.h>

static uint32_t labels[64];

#define begin_thread()
#define end_thread()
#define push(label) wavetap_push(labels[label])
#define pop(label)  wavetap_pop(labels[label])

#include "emit-loop.h"

int main(int argc, char **argv)
{
	for (int i = 0; i < LABELS; i++) {
		char text[16];

		snprintf(text, sizeof(text), "state %d", i);
		labels[i] = wavetap_label(text);
	}
	return run_loop(argc, argv);
}
