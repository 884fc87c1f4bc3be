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

# $(O)/tests/cann is what the tests give as ASCEND_HOME_PATH.
CANN := $(O)/tests/cann/lib64
CANN_WORKLOAD := $(addprefix $(CANN)/,libprofapi.so libascendcl.so libhccl.so libmodel.so)
CANN_DRIVER := $(CANN)/libascend_hal.so

test-programs vm-programs bench-programs: $(CANN_DRIVER) $(CANN_WORKLOAD)
check-threads check-unit: $(CANN_DRIVER)
bench-programs check-threads: $(O)/tests/programs/msprof-folder

$(CANN_DRIVER): $(call objects,tests/mocks/cann-hal.c)
$(CANN)/libprofapi.so: $(call unsanitized,tests/mocks/cann-profapi.c)
$(CANN)/libascendcl.so: $(call unsanitized,tests/mocks/cann-runtime.c) $(CANN)/libprofapi.so
$(CANN)/libhccl.so: $(call unsanitized,tests/mocks/cann-hccl.c) \
	$(addprefix $(CANN)/,libprofapi.so libascendcl.so)
$(CANN)/libmodel.so: $(call unsanitized,tests/mocks/cann-model.c) \
	$(addprefix $(CANN)/,libprofapi.so libascendcl.so libhccl.so)

$(CANN_WORKLOAD): SANITIZE_FLAGS :=
$(CANN_DRIVER) $(CANN_WORKLOAD): private LIBS = -shared -Wl,-soname,$(@F),-z,defs $(call rpath,.)
$(CANN_DRIVER) $(CANN_WORKLOAD):
	$(link)
