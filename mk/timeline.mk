# SPDX-License-Identifier: MIT
# The slow check of the exports, which is no part of `make check`; and what their benchmark runs.

.PHONY: check-exports

check-exports: all
	$(Q)$(TEST_ENV) TEST_TIMEOUT=1800 tests/run tests/check-exports

bench-programs: $(O)/tests/programs/emitting
