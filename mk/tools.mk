# SPDX-License-Identifier: MIT
# The command and the examples. Both see only the public headers.

WAVETAP := $(O)/bin/wavetap
COMMAND_OBJECTS := $(call objects,$(wildcard tools/wavetap/*.c))
COMMAND_LIBS := $(call package_flags,--libs,json-c smartcols)

# Those named mpi-* are built in mpi.mk.
EXAMPLES := $(patsubst tools/%.c,$(O)/%, \
	$(filter-out tools/examples/mpi-%,$(wildcard tools/examples/*.c)))

all: $(WAVETAP) $(EXAMPLES)

$(WAVETAP): private LIBS = $(COMMAND_LIBS) $(call rpath,../lib)
$(WAVETAP): $(COMMAND_OBJECTS) $(LIBWAVETAP)
	$(link)

$(EXAMPLES): private LIBS += -lm $(call rpath,../lib)
$(EXAMPLES): $(O)/%: $(O)/obj/tools/%.o $(LIBWAVETAP) $(LIBEMIT)
	$(link)
