# SPDX-License-Identifier: GPL-2.0-only
subdir-ccflags-y := -I$(src)/kmod/include $(if $(WAVETAP_WERROR),-Werror)

obj-m := kmod/ $(if $(WAVETAP_TESTS),tests/kmod/)
