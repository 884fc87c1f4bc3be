# SPDX-License-Identifier: MIT
#
# make check-models   the ring, its wake-up and the start and stop protocol, with spin

.PHONY: check-models
check-models:
	$(Q)$(TEST_ENV) tests/run tests/models/check.sh
