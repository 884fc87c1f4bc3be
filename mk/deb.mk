# SPDX-License-Identifier: MIT
#
# make deb            Debian packages, into $(O)/deb/
# make check-deb      lintian on them
# make check-system   their life in a guest with systemd, and that of `make install`. It takes
#                     root.

DEBIAN_SUITE = $(shell . /etc/os-release && echo "$$VERSION_CODENAME")
DEB := $(O)/deb
DEB_TREE := $(DEB)/wavetap-$(VERSION)
DEB_SOURCES := Makefile Kbuild README.md CHANGELOG.md LICENSES debian docs kmod lib mk tests tools

.PHONY: deb check-deb check-system

# In a copy, because dpkg-buildpackage writes all over its tree. The version is the Makefile's.
deb:
	$(Q)rm -rf $(DEB) && mkdir -p $(DEB_TREE) && cp -a $(DEB_SOURCES) $(DEB_TREE)
	$(Q)printf 'wavetap (%s) unstable; urgency=medium\n\n  * %s\n\n -- %s  %s\n' $(VERSION) \
		'See CHANGELOG.md in the source.' "$$(sed -n 's/^Maintainer: //p' debian/control)" \
		"$$(git log -1 --format=%cD 2>/dev/null || date -R)" >$(DEB_TREE)/debian/changelog
	$(Q)cd $(DEB_TREE) && env -u MAKEFLAGS -u MAKELEVEL -u O DEB_BUILD_OPTIONS=noautodbgsym \
		dpkg-buildpackage --build=binary --no-sign >../log 2>&1 || { tail -n 40 ../log; exit 1; }
	$(Q)rm -rf $(DEB_TREE) && ls $(DEB)/*.deb

check-deb: deb
	$(Q)lintian --fail-on error $(DEB)/*.changes

SYSTEM_RELEASE = $(shell tests/vm/kernel release $(firstword $(KERNELS)))
SYSTEM_TESTS = $(call only,$(addprefix tests/system/,clone.sh top.sh source.sh packages.sh))
SYSTEM_ROOTS = $(patsubst tests/system/%.sh,$(O)/system/$(SYSTEM_RELEASE)/%/.done, \
	$(filter %/source.sh %/packages.sh,$(SYSTEM_TESTS)))
SYSTEM_PACKAGES := systemd-sysv udev kmod jq

$(O)/system/%/packages/.done: SYSTEM_PACKAGES += dkms ccache libc6-dev pkgconf libjson-c5 libncursesw6
$(O)/system/%/source/.done: SYSTEM_PACKAGES += $(shell cat tools/packages/build) scdoc sudo

# A new Debian, in which nothing is there by accident.
$(O)/system/%/.done:
	$(call say,DEBIAN)
	@[ "$$(id -u)" = 0 ] || { echo "make check-system takes root" >&2; exit 1; }
	$(Q)rm -rf --one-file-system $(@D) && mkdir -p $(@D)
	$(Q)mmdebstrap --quiet --variant=apt --include='$(SYSTEM_PACKAGES) linux-headers-$(*D)' \
		$(DEBIAN_SUITE) $(@D)/root
	$(Q)touch $@

SYSTEM_PROGRAMS := ascend-server emitting msprof-folder packets vgem-fences
FILL_CACHE = tests/system/fill-cache $(O)/system/$(SYSTEM_RELEASE)/packages/root $(SYSTEM_RELEASE) \
	$(DEB)/*.deb >$(DEB)/chroot.log 2>&1 || { tail -n 40 $(DEB)/chroot.log; exit 1; }
WITH_PACKAGES = $(filter %/packages.sh,$(SYSTEM_TESTS))

# The guest has no time to build what `make install` needs.
check-system: all $(if $(WITH_PACKAGES),check-deb) $(SYSTEM_PROGRAMS:%=$(O)/tests/programs/%) \
	$(CANN_DRIVER) $(CANN_WORKLOAD) man
	+$(Q)$(SUBMAKE) vm-$(SYSTEM_RELEASE) $(O)/edu/$(SYSTEM_RELEASE)/edu.ko $(SYSTEM_ROOTS)
	+$(Q)$(SUBMAKE) modules KERNEL_RELEASE=$(SYSTEM_RELEASE)
	$(Q)$(if $(WITH_PACKAGES),$(FILL_CACHE))
	$(Q)$(TEST_ENV) TEST_TIMEOUT=7200 TEST_JOBS=1 tests/run $(SYSTEM_TESTS)
