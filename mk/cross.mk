# SPDX-License-Identifier: MIT
#
# make arm64         the command, the libraries and the examples, into $(O)/arm64/
# make check-arm64   the unit tests there, under qemu-user
#
# Debian's arm64 libraries are unpacked into a folder, and so need no change to this machine.

ARM64_ROOT ?= $(abspath $(O))/arm64-root
ARM64_CC ?= aarch64-linux-gnu-gcc
ARM64_LIBDIR = $(ARM64_ROOT)/usr/lib/aarch64-linux-gnu
ARM64_PACKAGES := libc6-dev libgcc-s1 libudev-dev libkmod-dev libzstd-dev libxxhash-dev \
	libjson-c-dev libsmartcols-dev libncurses-dev libcmocka-dev

# The folder's C library comes before the compiler's own, which may be of another version.
ARM64_MAKE = PKG_CONFIG_SYSROOT_DIR='$(ARM64_ROOT)' PKG_CONFIG_LIBDIR='$(ARM64_LIBDIR)/pkgconfig' \
	$(SUBMAKE) O=$(O)/arm64 CC='$(ARM64_CC) --sysroot=$(ARM64_ROOT)' MPICC=none \
	CPPFLAGS='-isystem $(ARM64_ROOT)/usr/include/aarch64-linux-gnu -isystem $(ARM64_ROOT)/usr/include' \
	LDFLAGS='-L$(ARM64_LIBDIR) -Wl,-rpath-link,$(ARM64_ROOT)/lib/aarch64-linux-gnu:$(ARM64_LIBDIR)'

.PHONY: arm64 check-arm64 check-unit

# Links that start at / would lead out of the folder.
$(ARM64_ROOT)/usr/include:
	$(call say,DEBIAN)
	$(Q)mmdebstrap --quiet --variant=extract --arch=arm64 --include='$(ARM64_PACKAGES)' \
		"$$(. /etc/os-release && echo "$$VERSION_CODENAME")" '$(ARM64_ROOT)'
	$(Q)find '$(ARM64_ROOT)' -lname '/*' -exec sh -c \
		'ln -sfn "$$0$$(readlink "$$1")" "$$1"' '$(ARM64_ROOT)' {} \;

arm64: | $(ARM64_ROOT)/usr/include
	+$(Q)$(ARM64_MAKE) all

check-arm64: arm64
	+$(Q)QEMU_LD_PREFIX='$(ARM64_ROOT)' TEST_EMULATOR=qemu-aarch64 TEST_LABEL=arm64 \
		$(ARM64_MAKE) check-unit

check-unit: all $(UNIT_TESTS)
	$(Q)$(TEST_ENV) tests/run $(call only,$(UNIT_TESTS))
