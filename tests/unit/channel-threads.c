// SPDX-License-Identifier: MIT
/* An embedded provider against the contract that all providers keep. */
#include "support/rig.h"

int main(void)
{
	return run_contract(&embedded_rig) + run_feed_contract(&embedded_rig);
}
