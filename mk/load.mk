# SPDX-License-Identifier: MIT
# tests/cmd/load.sh at its full size, which is no part of `make check`; and the inputs of many shapes.

.PHONY: check-load

check-load: all $(O)/tests/programs/emit-load
	$(Q)$(TEST_ENV) FULL_LOAD=1 tests/cmd/load.sh

# What tests/shapes.sh runs. make-shape writes traces itself, and so is linked like a unit test.
MAKE_SHAPE := $(O)/tests/generators/make-shape
SHAPE_MAKERS := $(MAKE_SHAPE) $(O)/tests/generators/make-job \
	$(addprefix $(O)/tests/programs/,emitting emit-load ovni-calls \
		ovni-assemble ovni-generate msprof-folder packets)

test-programs bench-programs: $(SHAPE_MAKERS) $(O)/tests/bench/library-read

$(MAKE_SHAPE): private LIBS += $(LIB_LIBS) $(call rpath,../../lib)
$(MAKE_SHAPE): $(call objects,$(wildcard tests/generators/*shape*.c)) $(LIBINTERNAL) $(LIBEMIT)
	$(link)
