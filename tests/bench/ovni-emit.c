// SPDX-License-Identifier: MIT
/* Events as a runtime makes them. The same binary runs with libovni and with the drop-in. */
#include <unistd.h>

#include "ovni/shim/api.h"

static inline void emit(unsigned int label, char edge)
{
	const char code[] = { 'X', (char)('0' + label), edge, '\0' };
	struct wt_ovni_event event = { 0 };

	ovni_ev_set_clock(&event, ovni_clock_now());
	ovni_ev_set_mcv(&event, code);
	ovni_ev_emit(&event);
}

static bool as_marks;

#define begin_thread() (ovni_thread_init(gettid()), ovni_mark_type(0, WT_OVNI_MARK_STACK, "Label"))
#define end_thread()   (ovni_flush(), ovni_thread_free())
#define push(label)    (as_marks ? ovni_mark_push(0, (label) + 1) : emit(label, '['))
#define pop(label)     (as_marks ? ovni_mark_pop(0, (label) + 1) : emit(label, ']'))

#include "emit-loop.h"

int main(int argc, char **argv)
{
	as_marks = getenv("AS_MARKS");
	ovni_proc_init(1, "bench", getpid());
	if (run_loop(argc, argv))
		return 2;
	/* After the wall time of an event, its CPU time. */
	printf("%.2f\n", (double)clock() * (1e9 / CLOCKS_PER_SEC) / (double)events);
	return 0;
}
