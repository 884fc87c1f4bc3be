# SPDX-License-Identifier: MIT
# The slow check of the exports, which takes minutes and so is no part of `make check`.

.PHONY: check-exports

check-exports: all
	$(Q)$(TEST_ENV) TEST_TIMEOUT=1800 tests/run tests/check-exports
