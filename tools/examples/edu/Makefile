# SPDX-License-Identifier: MIT
# Builds edu.ko against an installed wavetap. With SYMBOLS empty, its calls are stubs.

KERNEL_RELEASE ?= $(shell uname -r)
KERNEL_TREE ?= /lib/modules/$(KERNEL_RELEASE)/build
INCLUDE ?= $(shell pkg-config --variable=includedir wavetap)
# From `make install`, or from DKMS.
SYMBOLS ?= $(firstword $(wildcard /lib/modules/$(KERNEL_RELEASE)/updates/wavetap/Module.symvers \
	/var/lib/dkms/wavetap/kernel-$(KERNEL_RELEASE)-*/module/Module.symvers))

modules modules_install clean:
	@$(if $(SYMBOLS),,echo "No wavetap module for Linux $(KERNEL_RELEASE): edu publishes nothing.")
	$(MAKE) -C $(KERNEL_TREE) M=$(CURDIR) WAVETAP_INCLUDE=$(INCLUDE) \
		KBUILD_EXTRA_SYMBOLS=$(SYMBOLS) $@
