// SPDX-License-Identifier: MIT
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "bench/peer-emit-lttng.h"

#define begin_thread()
#define end_thread()
#define push(label) lttng_ust_tracepoint(peer, push, label)
#define pop(label)  lttng_ust_tracepoint(peer, pop, label)

#include "emit-loop.h"

int main(int argc, char **argv)
{
	return run_loop(argc, argv);
}
