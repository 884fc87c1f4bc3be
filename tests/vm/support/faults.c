// SPDX-License-Identifier: MIT
/* Failing allocations and wrong arguments. */
#include <glob.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "vm/support/actors.h"

struct tally *tally;
uint64_t actor_seed;

static int fail_nth = -1;

void prepare_for_faults(void)
{
	glob_t found = { 0 };

	/* Faults are to be silent, and to spare no kind of allocation. */
	glob("/sys/kernel/debug/fail*/{verbose,ignore-*,min-order}", GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		put(found.gl_pathv[i], "0");
	globfree(&found);

	found = (glob_t){ 0 };
	glob("/sys/module/wavetap/holders/*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		unload_module(strrchr(found.gl_pathv[i], '/') + 1);
	globfree(&found);
}

int arm_fault(const char *task, uint32_t nth)
{
	char path[64], text[16];
	int length = snprintf(text, sizeof(text), "%u", nth), fd;

	snprintf(path, sizeof(path), "/proc/%s/fail-nth", task);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd >= 0 && write(fd, text, length) != length)
		assert_int_equal(errno, ESRCH);
	return fd;
}

uint32_t disarm_fault(int fd)
{
	char text[16] = "";
	/* The fault may hit these calls themselves. */
	uint32_t left = pread(fd, text, sizeof(text) - 1, 0) > 0 ? strtoul(text, NULL, 10) : 1;

	while (write(fd, "0", 1) != 1 && errno == EFAULT)
		;
	close(fd);
	return left;
}

void invite_fault(void)
{
	if (!below(4))
		fail_nth = arm_fault("thread-self", 1 + below(1u << below(9)));
}

void end_faults(void)
{
	if (fail_nth >= 0 && !disarm_fault(fail_nth))
		COUNT(faults, 1);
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
