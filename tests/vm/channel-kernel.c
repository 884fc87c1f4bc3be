// SPDX-License-Identifier: MIT
/* A kernel provider against the contract that all providers keep. */
#include <stdlib.h>

#include "support/rig.h"

int main(void)
{
	int failures;

	/* Hot-plug must work without udev's daemon. The served provider's test has it running. */
	assert_int_equal(system("udevadm control --stop-exec-queue"), 0);
	unload_mock_module();
	failures = run_contract(&kernel_rig);
	unload_mock_module();
	return system("udevadm control --start-exec-queue") || failures;
}
