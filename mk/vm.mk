# SPDX-License-Identifier: MIT
#
# tests/vm/*.sh and tests/vm/*.c run in a guest, one after the other, in one boot for each kernel.
# The programs are linked like unit tests, and with tests/vm/support/.

VM_PROGRAMS := $(patsubst %.c,$(O)/%,$(wildcard tests/vm/*.c))
VM_TESTS := $(call only,$(VM_PROGRAMS) $(wildcard tests/vm/*.sh))
LIBVMSUPPORT := $(O)/obj/libvmsupport.a

.PHONY: check-vm vm-programs $(KERNELS:%=check-vm-%)

$(O)/obj/tests/vm/%.o: EXTRA_CPPFLAGS += $(PRIVATE_CPPFLAGS) -Itests

$(LIBVMSUPPORT): $(call objects,$(wildcard tests/vm/support/*.c))
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) crsT $@ $^

$(VM_PROGRAMS): private LIBS += $(LIB_LIBS) -lcmocka $(call rpath,../../lib)
$(VM_PROGRAMS): $(O)/%: $(O)/obj/%.o $(LIBVMSUPPORT) $(LIBSUPPORT) $(LIBINTERNAL) $(LIBEMIT)
	$(link)

$(O)/vm/%/initramfs: tests/vm/kernel tests/vm/init
	$(call say,UNPACK)
	$(Q)tests/vm/kernel unpack $* $(@D) $(O)/kernels/$*

# What tests/vm/run needs to boot a release.
vm-%: $(O)/vm/%/initramfs $(O)/kmod/%/.test-modules
	@:

vm-programs: all $(TEST_PROGRAMS) $(filter $(VM_PROGRAMS),$(VM_TESTS))

# A guest that warns or dies leaves no failed test behind, so that is counted here.
$(KERNELS:%=check-vm-%): check-vm-%:
	$(Q)$(TEST_ENV) KERNEL=$* TEST_LABEL=linux-$* TEST_JOBS=1 VM_TIMEOUT=$${VM_TIMEOUT:-1800} \
		tests/vm/run tests/run $(VM_TESTS) || \
	{ status=$$?; [ $$status = 1 ] || \
		echo "not ok - the guest's status is $$status" >'$(RESULTS)/linux-$*-guest.tap'; exit 1; }

CHECKS += check-vm
check-vm: vm-programs
	+$(Q)$(if $(VM_TESTS),MAKEFLAGS= $(SUBMAKE) -k -j $(words $(KERNELS)) O='$(O)' ONLY='$(ONLY)' \
		REFERENCE='$(REFERENCE)' KERNELS='$(KERNELS)' $(KERNELS:%=check-vm-%))
