# SPDX-License-Identifier: MIT
# `make freeze` keeps this version's traces and binary interface, for tests/cmd/frozen.sh.

MAKE_HANG := $(O)/tests/generators/make-hang

$(MAKE_HANG): private LIBS += $(LIB_LIBS) $(call rpath,../../lib)
$(MAKE_HANG): $(O)/%: $(O)/obj/%.o $(LIBINTERNAL) $(LIBEMIT)
	$(link)

test-programs: $(MAKE_HANG)

.PHONY: freeze
freeze: test-programs
	$(Q)$(TEST_ENV) tests/frozen/freeze tests/fixtures/frozen/$(VERSION)
