// SPDX-License-Identifier: MIT
/* libovni's smallest event: 12 bytes, with the label in its code. */
#include <stdint.h>
#include <unistd.h>

/* Declared here, so that the static checks need no ovni. */
struct __attribute__((packed)) ovni_ev {
	uint8_t flags, model, category, value;
	uint64_t clock;
	uint8_t payload[16];
};

void ovni_proc_init(int app, const char *loom, int pid);
void ovni_thread_init(pid_t tid);
void ovni_thread_free(void);
void ovni_flush(void);
uint64_t ovni_clock_now(void);
void ovni_ev_emit(struct ovni_ev *event);

#define begin_thread() ovni_thread_init(gettid())
#define end_thread()   (ovni_flush(), ovni_thread_free())

#define emit(label, edge) \
	ovni_ev_emit(&(struct ovni_ev){ 0, 'X', (uint8_t)('0' + (label)), edge, ovni_clock_now() })
#define push(label) emit(label, '[')
#define pop(label)  emit(label, ']')

#include "emit-loop.h"

int main(int argc, char **argv)
{
	ovni_proc_init(1, "bench", getpid());
	return run_loop(argc, argv);
}
