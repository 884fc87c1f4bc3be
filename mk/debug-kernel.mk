# SPDX-License-Identifier: MIT
#
# make check-kernel   the VM tests and a long stress, on a debug kernel and on PREEMPT_RT
#
# Both kernels are kept in $(O)/kernels/. Once they are there, tests/vm/run takes their names too.

DEBUG_SERIES := 6.1
RT_SERIES := 6.12
CHECKED_KERNELS ?= $(DEBUG_SERIES)-debug $(RT_SERIES)-rt
# On each kernel.
STRESS_SECONDS ?= 600
STRESS_SEED ?= 1

DEBUG_KERNEL := $(O)/kernels/$(DEBUG_SERIES)-debug

.PHONY: check-kernel $(CHECKED_KERNELS:%=kernel-%)

$(DEBUG_KERNEL)/bzImage: tests/vm/debug-kernel tests/vm/debug.config
	$(call say,KERNEL)
	$(Q)rm -rf $(addsuffix /$(notdir $(@D)),$(O)/vm $(O)/kmod)
	$(Q)tests/vm/debug-kernel $(DEBUG_SERIES) $(@D)

kernel-$(DEBUG_SERIES)-debug: $(DEBUG_KERNEL)/bzImage

kernel-$(RT_SERIES)-rt:
	$(Q)release=$$(tests/vm/kernel release $(RT_SERIES)-rt) && \
		tests/vm/kernel headers $$release $(O)/kernels/$$release

# One guest at a time: each keeps two CPUs busy, and the stress runs by the clock.
check-kernel: $(CHECKED_KERNELS:%=kernel-%)
	+$(Q)status=0; for kernel in $(CHECKED_KERNELS); do \
		TEST_STRESS_SECONDS=$(STRESS_SECONDS) TEST_STRESS_SEED=$(STRESS_SEED) \
		TEST_TIMEOUT=$$((2 * $(STRESS_SECONDS) + 1800)) VM_TIMEOUT=$$((2 * $(STRESS_SECONDS) + 14400)) \
		$(SUBMAKE) check-vm KERNELS=$$kernel || status=1; \
	done; exit $$status
