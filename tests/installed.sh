# shellcheck shell=bash
# SPDX-License-Identifier: MIT
# What any installed wavetap must do, for scripts that have sourced lib.sh.

# The checkout's own build must not stand in for the installed one.
PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

# build_with_pkg_config SOURCE PACKAGE
build_with_pkg_config() {
	pkg-config --cflags --libs "$2" | xargs cc -o "$(basename "$1" .c)" "$1"
}

# expect_working_install PREFIX: with that wavetap on PATH, and known to pkg-config.
expect_working_install() {
	local examples=$1/share/doc/wavetap/examples shim
	expect_equal "$(command -v wavetap)" "$1/bin/wavetap"
	build_with_pkg_config "$examples/annotate.c" wavetap-emit
	wavetap record -o primes.wavetap -- ./annotate
	wavetap report --json primes.wavetap >totals
	expect_equal "$(state totals block count)" 100

	wavetap record -o shims.wavetap -- cat /proc/self/maps >maps
	for shim in libwavetap-mpi.so libwavetap-ascend.so libovni.so.1; do
		expect_text maps " $1/.*/wavetap/$shim$"
	done

	build_with_pkg_config "$examples/reader.c" wavetap
	expect_status 1 ./reader no-such-kind
	expect_text err "no channel has the kind 'no-such-kind'"
}
