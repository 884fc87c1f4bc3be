# SPDX-License-Identifier: MIT
#
# make arm64           the command, the libraries and the examples, into $(O)/arm64/
# make arm64-modules   the modules for Debian's arm64 kernels, into $(O)/kmod/RELEASE/
# make check-arm64     both, and the unit tests under qemu-user
#
# Debian's arm64 libraries and headers are unpacked into folders, and so need no change to this
# machine.

override ARM64_ROOT := $(abspath $(O))/arm64-root
ARM64_CROSS ?= aarch64-linux-gnu-
ARM64_CC ?= $(ARM64_CROSS)gcc
ARM64_LIBDIR = $(ARM64_ROOT)/usr/lib/aarch64-linux-gnu
ARM64_PACKAGES := libc6-dev libgcc-s1 libudev-dev libkmod-dev libzstd-dev libxxhash-dev \
	libjson-c-dev libsmartcols-dev libncurses-dev libcmocka-dev

# The folder's C library comes before the compiler's own, which may be of another version.
ARM64_MAKE = PKG_CONFIG_SYSROOT_DIR='$(ARM64_ROOT)' PKG_CONFIG_LIBDIR='$(ARM64_LIBDIR)/pkgconfig' \
	$(SUBMAKE) O=$(O)/arm64 CC='$(ARM64_CC) --sysroot=$(ARM64_ROOT)' MPICC=none \
	CPPFLAGS='-isystem $(ARM64_ROOT)/usr/include/aarch64-linux-gnu -isystem $(ARM64_ROOT)/usr/include' \
	LDFLAGS='-L$(ARM64_LIBDIR) -Wl,-rpath-link,$(ARM64_ROOT)/lib/aarch64-linux-gnu:$(ARM64_LIBDIR)'

ARM64_RELEASES = $(foreach series,$(KERNELS), \
	$(patsubst %-amd64,%-arm64,$(shell tests/vm/kernel release $(series))))

# $(call unpack_arm64,PACKAGES,DIR). Nothing of the packages is run, so a user needs no chroot.
unpack_arm64 = rm -rf '$(2)' && mkdir -p '$(2)' && mmdebstrap --quiet --variant=extract \
	$(if $(filter 0,$(shell id -u)),,--mode=chrootless) --arch=arm64 --include='$(1)' \
	$(DEBIAN_SUITE) '$(2)'

.PHONY: arm64 arm64-modules check-arm64 check-unit

# Links that start at / would lead out of the folder.
$(ARM64_ROOT)/.done:
	$(call say,DEBIAN)
	$(Q)$(call unpack_arm64,$(ARM64_PACKAGES),$(ARM64_ROOT))
	$(Q)find '$(ARM64_ROOT)' -lname '/*' -exec sh -c \
		'ln -sfn "$$0$$(readlink "$$1")" "$$1"' '$(ARM64_ROOT)' {} \;
	$(Q)touch $@

# kbuild's own programs must run here, so they are those of this machine's headers of that release.
$(O)/kernels/%-arm64/source:
	$(call say,DEBIAN)
	$(Q)$(call unpack_arm64,linux-headers-$*-arm64,$(@D)/root)
	$(Q)ln -sfn -t $(@D)/root/usr/src/linux-headers-$*-arm64 \
		/lib/modules/$*-amd64/build/scripts /lib/modules/$*-amd64/build/tools
	$(Q)mv $(@D)/root/usr/src/linux-headers-$*-arm64 $@ && rm -rf $(@D)/root

arm64-modules:
	+$(Q)$(SUBMAKE) -s $(ARM64_RELEASES:%=$(O)/kernels/%/source)
	+$(Q)CROSS_COMPILE=$(ARM64_CROSS) $(SUBMAKE) $(ARM64_RELEASES:%=$(O)/kmod/%/.modules)

arm64: | $(ARM64_ROOT)/.done
	+$(Q)$(ARM64_MAKE) all

check-arm64: arm64 arm64-modules
	+$(Q)QEMU_LD_PREFIX='$(ARM64_ROOT)' TEST_EMULATOR=qemu-aarch64 TEST_LABEL=arm64 \
		$(ARM64_MAKE) check-unit

check-unit: all $(UNIT_TESTS)
	$(Q)$(TEST_ENV) tests/run $(call only,$(UNIT_TESTS))
