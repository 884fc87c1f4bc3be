# SPDX-License-Identifier: GPL-2.0-only
subdir-ccflags-y := -I$(src)/kmod/include -DCONFIG_WAVETAP_MODULE $(if $(WAVETAP_WERROR),-Werror)

obj-m := kmod/ $(if $(WAVETAP_TESTS),tests/kmod/)
