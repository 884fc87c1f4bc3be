# SPDX-License-Identifier: MIT
#
# make modules [KERNEL_RELEASE=...]   the modules, into $(O)/kmod/RELEASE/
#
# Before Linux 6.13 kbuild writes beside the sources, so each release gets a tree of links to them.

KERNEL_RELEASE ?= $(shell uname -r)
# The series that are tested.
KERNELS ?= 6.1 6.12

KMOD_SOURCES := Kbuild $(shell find kmod -type f)
KMOD_TEST_SOURCES := $(wildcard tests/kmod/*)

# $(call kernel_tree,RELEASE): one that debug-kernel.mk has made, or else the installed one.
kernel_tree = $(or $(realpath $(O)/kernels/$(1)/source),/lib/modules/$(1)/build)

# $(call kbuild,RELEASE,TREE,SOURCES,ARGUMENTS). Our own variables, such as O, must not reach it.
define kbuild
	@test -d $(call kernel_tree,$(1)) || { echo "Linux $(1) has no headers here" >&2; exit 1; }
	$(Q)mkdir -p $(2) && find $(2) -xtype l -delete
	$(Q)for file in $(3); do mkdir -p $(2)/$${file%$${file##*/}} && \
		ln -sf '$(CURDIR)'/$$file $(2)/$$file; done
	+$(Q)MAKEFLAGS='$(filter -j% --jobserver%,$(MAKEFLAGS))' $(MAKE) $(if $(V),V=1,-s) \
		-C $(call kernel_tree,$(1)) M=$(abspath $(2)) CONFIG_DEBUG_INFO_BTF_MODULES= \
		$(4) modules
endef

.PHONY: modules lint-kmod

modules: $(O)/kmod/$(KERNEL_RELEASE)/.modules

$(O)/kmod/%/.modules: $(KMOD_SOURCES)
	$(call say,KBUILD)
	$(call kbuild,$*,$(O)/kbuild/$*,$^,$(if $(WERROR),WAVETAP_WERROR=1))
	$(Q)mkdir -p $(@D) && cp $(O)/kbuild/$*/kmod/*.ko $(@D) && touch $@

$(O)/kmod/%/.test-modules: $(KMOD_SOURCES) $(KMOD_TEST_SOURCES)
	$(call say,KBUILD)
	$(call kbuild,$*,$(O)/kbuild/$*,$^,WAVETAP_TESTS=1 $(if $(WERROR),WAVETAP_WERROR=1))
	$(Q)mkdir -p $(@D) && cp $(O)/kbuild/$*/kmod/*.ko $(O)/kbuild/$*/tests/kmod/*.ko $(@D)
	$(Q)touch $@

lint: lint-kmod
lint-kmod: $(KERNELS:%=$(O)/lint/kmod-%.ok)

$(O)/lint/kmod-%.ok: release = $(shell tests/vm/kernel release $*)
$(O)/lint/kmod-%.ok: $(KMOD_SOURCES) $(KMOD_TEST_SOURCES)
	$(call say,SPARSE)
	$(call kbuild,$(release),$(O)/lint/kbuild/$(release),$^, \
		WAVETAP_TESTS=1 WAVETAP_WERROR=1 W=1 C=1 CF=-Wsparse-error)
	$(Q)touch $@
