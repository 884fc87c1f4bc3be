// SPDX-License-Identifier: MIT
/* Failing allocations and wrong arguments. */
#include <stdio.h>
#include <sys/ioctl.h>

#include "vm/support/actors.h"

struct tally *tally;
uint64_t actor_seed;

static int fail_nth = -1;

void invite_fault(void)
{
	char text[16];
	int length = snprintf(text, sizeof(text), "%u", 1 + below(1u << below(9)));

	if (below(4))
		return;
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	if (fail_nth >= 0)
		assert_int_equal(write(fail_nth, text, length), length);
}

void end_faults(void)
{
	char left = 0;

	if (fail_nth < 0)
		return;
	/* The fault may hit these calls themselves. */
	if (pread(fail_nth, &left, 1, 0) == 1 && left == '0')
		COUNT(faults, 1);
	while (write(fail_nth, "0", 1) != 1)
		;
	close(fail_nth);
	fail_nth = -1;
}

int risk_call(int fd, unsigned long command, void *argument)
{
	int err;

	invite_fault();
	err = call(fd, command, argument);
	end_faults();
	return err;
}

static uint64_t odd_word(void)
{
	static uint8_t memory[1 << 16];
	const uint64_t words[] = {
		1,
		below(64),
		1ull << below(64),
		UINT32_MAX,
		UINT64_MAX,
		-(1ull << below(64)),
		random_below(&actor_seed, UINT64_MAX),
		(uintptr_t)memory,
	};

	return below(2) ? 0 : PICK(words);
}

void call_badly(int fd, unsigned long command)
{
	uint64_t words[32];

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = odd_word();
	if (!below(8))
		command ^= 1ul << (_IOC_SIZESHIFT + below(_IOC_SIZEBITS + _IOC_DIRBITS));
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): a bad address is the point. */
	risk_call(fd, command, below(8) ? words : (void *)(uintptr_t)odd_word());
	COUNT(bad_calls, 1);
}
