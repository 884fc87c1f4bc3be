# SPDX-License-Identifier: MIT
# The drop-in libovni, and the programs that use it. Objects in unsanitized/ are built by mpi.mk.

OVNI_SHIM := $(SHIM_DIR)/libovni.so.1
OVNI_SHIM_SOURCES := $(wildcard lib/ovni/shim/*.c) lib/util/clock.c
OVNI_SHIM_LIBS = $(call shared,$(@F),lib/ovni/shim/shim.map) -Wl,-z,nodelete -ldl

all: $(OVNI_SHIM)

# Its dlopen() must end in a tail call.
$(O)/obj/%/shim/dlopen.o: EXTRA_CFLAGS += -O2 -fno-sanitize=all
$(filter $(O)/lint/lib/ovni/shim/%,$(TIDY_STAMPS)): TIDY_CPPFLAGS = $(MPI_SHIM_CPPFLAGS)

$(OVNI_SHIM): SANITIZE_FLAGS :=
$(OVNI_SHIM): private LIBS = $(OVNI_SHIM_LIBS)
$(OVNI_SHIM): $(call objects,$(addprefix unsanitized/,$(OVNI_SHIM_SOURCES))) lib/ovni/shim/shim.map
	$(link)

# The tests preload this copy instead.
ifneq ($(SANITIZE),)
OVNI_SANITIZED_SHIM := $(O)/lib/sanitized/$(notdir $(OVNI_SHIM))
test-programs: $(OVNI_SANITIZED_SHIM)
$(O)/obj/lib/ovni/shim/%.o: EXTRA_CPPFLAGS += $(MPI_SHIM_CPPFLAGS)
$(OVNI_SANITIZED_SHIM): private LIBS = $(OVNI_SHIM_LIBS)
$(OVNI_SANITIZED_SHIM): $(call objects,$(OVNI_SHIM_SOURCES)) lib/ovni/shim/shim.map
	$(link)
endif

# These have no run path to a libovni, so that they start only if they are given one.
OVNI_CLIENTS := $(O)/tests/programs/ovni-calls $(O)/tests/bench/ovni-emit
OVNI_LINK := -Wl,--no-as-needed $(OVNI_SHIM)
OVNI_MOCKS := $(O)/tests/mocks/ovni
OVNI_WITH_RPATH := $(O)/tests/programs/ovni-calls-with-rpath

test-programs: $(OVNI_WITH_RPATH) $(addprefix $(OVNI_MOCKS)/,libovni.so libovni.so.1 libnosv.so)
bench-programs: $(O)/tests/programs/ovni-generate
export OVNI

$(O)/obj/tests/programs/ovni-%.o $(O)/obj/tests/bench/ovni-%.o $(O)/obj/tests/mocks/other-ovni.o: \
	EXTRA_CPPFLAGS += $(PRIVATE_CPPFLAGS)

$(OVNI_CLIENTS) $(OVNI_WITH_RPATH) $(OVNI_MOCKS)/libnosv.so: $(OVNI_SHIM)
$(OVNI_CLIENTS): private LIBS += $(OVNI_LINK)
$(O)/tests/programs/ovni-dlopen: private LIBS += $(call rpath,../mocks/ovni)

$(OVNI_WITH_RPATH): private LIBS = $(OVNI_LINK) -Wl,--disable-new-dtags $(call rpath,../mocks/ovni)
$(OVNI_WITH_RPATH): $(O)/obj/tests/programs/ovni-calls.o
	$(link)

$(OVNI_MOCKS)/libovni.so.1: private LIBS = -shared -Wl,-soname,$(@F)
$(OVNI_MOCKS)/libnosv.so: private LIBS = -shared $(OVNI_LINK)
$(OVNI_MOCKS)/libovni.so.1 $(OVNI_MOCKS)/libnosv.so: $(call objects,tests/mocks/other-ovni.c)
	$(link)

$(OVNI_MOCKS)/libovni.so: $(OVNI_MOCKS)/libovni.so.1
	$(Q)ln -sf $(<F) $@
