/* SPDX-License-Identifier: MIT */
/*
 * The processes of the stress test. Each does seeded random things until it is
 * killed, and aborts if the module breaks a promise.
 */
#ifndef TESTS_VM_ACTORS_H
#define TESTS_VM_ACTORS_H

#include "vm/support/client.h"

/* Device mock0 is sabotaged. mock1 is only written to, so that its totals can be checked. */
#define MOCKS "/sys/kernel/debug/wavetap_mock/"

/* What all actors have done, in memory that they share. */
struct tally {
	uint64_t starts, audits, delivered, lost, bad_calls, faults, unplugs, hotplugs;
};

extern struct tally *tally;
extern uint64_t actor_seed;

#define COUNT(member, count) __atomic_fetch_add(&tally->member, count, __ATOMIC_RELAXED)
#define PICK(array)	     (array)[below(ARRAY_SIZE(array))]

static inline uint32_t below(uint64_t limit)
{
	return (uint32_t)random_below(&actor_seed, limit);
}

static inline void nap(uint32_t most_ms)
{
	usleep(below(most_ms * 1000ull));
}

/* This also unloads the providers that other tests have left. */
void prepare_for_faults(void);

/* Makes the @nth allocation or copy of /proc/@task fail. Gives -1 if the kernel cannot. */
int arm_fault(const char *task, uint32_t nth);
/* Takes what arm_fault() gave. Gives how far the count was from its end: 0 after the fault. */
uint32_t disarm_fault(int fd);

/*
 * On a kernel with fault injection, one of the allocations or copies between
 * these two sometimes fails.
 */
void invite_fault(void);
void end_faults(void);

/* An ioctl during which a fault is invited. */
int risk_call(int fd, unsigned long command, void *argument);

/* One of the module's commands, or nearly, with a random argument. */
void call_badly(int fd, unsigned long command);

void act_as_reader(void);
void act_as_producer(void);
void act_as_user_provider(void);
void act_as_saboteur(void);
void act_as_plugger(void);

/* Undoes what a killed saboteur has left. */
void mend_mock(void);

#endif
