# shellcheck shell=bash
# SPDX-License-Identifier: MIT
#
# An emulated compiler takes most of a minute for each of the kernel's files. So the guest's own
# compiler first runs natively, in a chroot, and leaves its objects to the guest in ccache.

export DEBIAN_KERNEL_USE_CCACHE=1 CCACHE_DIR=/var/cache/ccache CCACHE_NOSTATS=1
export CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime,locale,time_macros
CCACHE_SLOPPINESS+=,file_stat_matches,file_stat_matches_ctime

# build_edu RELEASE: always in one folder, since that is part of what ccache compares.
build_edu() {
	cp -r /usr/share/doc/wavetap/examples/edu /root
	make -C /root/edu KERNEL_RELEASE="$1"
}
