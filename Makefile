# SPDX-License-Identifier: MIT
#
# make          the command, the libraries and the examples
# make install  into PREFIX; see docs/install.md
# make check    every test
# make lint     formatting and static checks
# make bench    benchmarks beside their peers
#
# Each part of the build has a file in mk/.

VERSION := 0.1.0
SOVERSION := 0

# Where output goes, and the sanitizers to build it with.
O ?= build
SANITIZE ?=
# 1 turns warnings into errors.
WERROR ?= $(if $(CI),1)
# Outside reference data and checkers. Tests that need them skip without them.
REFERENCE ?= $(abspath ../shared)

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wundef -Wvla \
	-Wformat=2 -Wwrite-strings -Wno-unused-parameter -Wno-missing-field-initializers \
	$(if $(WERROR),-Werror)
SANITIZE_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -Wno-tsan)

PUBLIC_CPPFLAGS := -D_GNU_SOURCE -Ilib/include -Ikmod/include
PRIVATE_CPPFLAGS := -Ilib -DWAVETAP_VERSION='"$(VERSION)"'
ALL_CPPFLAGS = $(PUBLIC_CPPFLAGS) $(EXTRA_CPPFLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 -pthread -fPIC -fno-semantic-interposition $(WARNINGS) \
	$(SANITIZE_FLAGS) $(CFLAGS) $(EXTRA_CFLAGS)

# $(call objects,SOURCES)
objects = $(patsubst %.c,$(O)/obj/%.o,$(1))
# $(call rpath,DIR): the linker flag to find libraries in DIR, relative to the output. A package
# whose libraries are in the system's own folder builds with RPATH empty.
RPATH ?= 1
rpath = $(if $(RPATH),-Xlinker -rpath='$$ORIGIN/$(1)')
ifeq ($(RPATH),)
export LD_LIBRARY_PATH := $(abspath $(O))/lib$(addprefix :,$(LD_LIBRARY_PATH))
endif

Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-6s %s\n' $(1) $@)

# Links the prerequisites that are objects and libraries, with LIBS.
define link
	$(call say,LINK)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $(filter %.o %.a %.so,$^) -Wl,--as-needed $(LIBS)
endef

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:
all:

$(O)/obj/%.o: %.c $(O)/obj/features
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

clean:
	rm -rf $(O)

FIRST := mk/needs.mk mk/lib.mk mk/tools.mk mk/test.mk
include $(FIRST) $(filter-out $(FIRST),$(sort $(wildcard mk/*.mk)))
-include $(shell find $(O)/obj -name '*.d' 2>/dev/null)
