# SPDX-License-Identifier: MIT
#
# make deb            Debian packages, into $(O)/deb/
# make check-deb      lintian on them
# make check-system   their life in a guest with systemd. It takes root, and the emulated
#                     compiler takes a quarter of an hour or more.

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
SYSTEM_PACKAGES := systemd-sysv udev kmod dkms libc6-dev pkgconf jq libjson-c5 libncursesw6

# A new Debian, in which nothing is there by accident.
$(O)/system/%/.done:
	$(call say,DEBIAN)
	$(Q)rm -rf $(@D) && mkdir -p $(@D)
	$(Q)mmdebstrap --quiet --variant=apt --include='$(SYSTEM_PACKAGES) linux-headers-$*' \
		"$$(. /etc/os-release && echo "$$VERSION_CODENAME")" $(@D)/root
	$(Q)touch $@

check-system: check-deb test-programs
	+$(Q)$(SUBMAKE) $(O)/system/$(SYSTEM_RELEASE)/.done
	$(Q)$(TEST_ENV) TEST_TIMEOUT=3600 TEST_JOBS=1 tests/run tests/system/clone.sh tests/system/run
