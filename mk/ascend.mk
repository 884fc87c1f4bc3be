# SPDX-License-Identifier: MIT
# The Ascend shim, which builds without CANN, and the stand-ins for CANN's libraries.

# These are loaded into every recorded program, and those have no sanitizer's runtime.
unsanitized = $(call objects,$(addprefix unsanitized/,$(1)))

ASCEND_SHIM := $(SHIM_DIR)/libwavetap-ascend.so

all: $(ASCEND_SHIM)

$(ASCEND_SHIM): SANITIZE_FLAGS :=
$(ASCEND_SHIM): private LIBS = $(call shared,$(@F),lib/ascend/shim/shim.map) -ldl
$(ASCEND_SHIM): $(call unsanitized,$(wildcard lib/ascend/shim/*.c) lib/util/map.c lib/util/error.c) \
	lib/ascend/shim/shim.map
	$(link)

$(O)/lint/lib/ascend/shim/%: TIDY_CPPFLAGS = $(MPI_SHIM_CPPFLAGS)
