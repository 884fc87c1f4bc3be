# SPDX-License-Identifier: MIT
# The example driver, which tests/vm/edu.sh loads. It is built as its user would: elsewhere, and
# from nothing but what was installed.

EDU_SOURCES := $(addprefix tools/examples/edu/,edu.c Kbuild Makefile)

$(O)/edu/%/edu.ko: $(EDU_SOURCES) $(O)/kmod/%/.test-modules
	$(call say,KBUILD)
	$(Q)install -D -m 644 -t $(@D) $(EDU_SOURCES)
	$(Q)install -C -D -m 644 -t $(@D)/include/wavetap $(HEADERS)
	$(Q)MAKEFLAGS= make -s -C $(@D) KERNEL_RELEASE=$* INCLUDE=$(abspath $(@D))/include \
		SYMBOLS=$(abspath $(O))/kbuild/$*/Module.symvers CONFIG_DEBUG_INFO_BTF_MODULES= \
		KERNEL_TREE=$(call kernel_tree,$*) KCFLAGS=$(if $(WERROR),-Werror)

check-vm-%: export VM_QEMU += -device edu

.PHONY: edu-modules
vm-programs: $(if $(call only,tests/vm/edu.sh),edu-modules)
edu-modules:
	+$(Q)$(SUBMAKE) -s $(foreach series,$(KERNELS), \
		$(O)/edu/$(shell tests/vm/kernel release $(series))/edu.ko)
