# SPDX-License-Identifier: MIT
# The outside libraries. HAVE_LIBUDEV= or HAVE_LIBKMOD= builds without one that is there.

PKG_CONFIG ?= pkg-config

# $(call have,PACKAGE)
have = $(shell $(PKG_CONFIG) --exists $(1) && echo 1)
# $(call package_flags,OPTION,PACKAGES)
package_flags = $(shell $(PKG_CONFIG) --silence-errors $(1) $(2))

NEEDED := libzstd libxxhash json-c smartcols
MISSING := $(strip $(foreach package,$(NEEDED),$(if $(call have,$(package)),,$(package))))
HAVE_LIBUDEV := $(call have,libudev)
HAVE_LIBKMOD := $(call have,libkmod)

FEATURES := $(if $(HAVE_LIBUDEV),-DHAVE_LIBUDEV) $(if $(HAVE_LIBKMOD),-DHAVE_LIBKMOD)
PUBLIC_CPPFLAGS += $(FEATURES) $(patsubst -I%,-isystem%,$(call package_flags,--cflags-only-I, \
	$(NEEDED) $(if $(HAVE_LIBUDEV),libudev) $(if $(HAVE_LIBKMOD),libkmod)))

# $(call without,HAVE,LIBRARY,CONSEQUENCE)
without = $(if $(1),,echo "Built without $(2), so $(strip $(3)).";)

# Every object depends on this, which changes when a library has come or gone.
$(O)/obj/features: FORCE
	@$(if $(MISSING),echo "$(PKG_CONFIG) cannot find $(MISSING): see docs/install.md" >&2; false)
	@mkdir -p $(@D); echo '$(FEATURES) $(HAVE_NCURSES)' | cmp -s - $@ || \
		echo '$(FEATURES) $(HAVE_NCURSES)' >$@

.PHONY: FORCE missing-features

all: missing-features
missing-features: $(O)/bin/wavetap
	@$(call without,$(HAVE_LIBUDEV),libudev,the module's channels and AMD GPUs are not found) \
	$(call without,$(HAVE_LIBKMOD),libkmod,modprobe must do the work of 'wavetap setup') \
	$(call without,$(HAVE_NCURSES),ncursesw,'wavetap top' prints plain lines) true
