// SPDX-License-Identifier: MIT
/* A user provider against the contract that all providers keep. */
#include "support/rig.h"

int main(void)
{
	unload_mock_module();
	assert_ok(wavetap_load_modules());
	return run_contract(&served_rig) + run_feed_contract(&served_rig);
}
