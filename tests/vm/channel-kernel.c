// SPDX-License-Identifier: MIT
/* A kernel provider against the contract that all providers keep. */
#include "support/rig.h"

int main(void)
{
	kernel_rig.unplug();
	return run_contract(&kernel_rig);
}
