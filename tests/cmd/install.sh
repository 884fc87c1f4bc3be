#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# make install and uninstall, into scratch folders.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/installed.sh
. "$ROOT/tests/installed.sh"

# Installs what is built, and builds nothing: other tests are running it.
run_make() {
	[ -z "${SANITIZE:-}" ] || skip "a sanitized build is not for installing"
	MAKEFLAGS='' make -s -C "$ROOT" O="${BUILD#"$ROOT"/}" "$@"
}

test_an_install_works_wherever_it_is_put() {
	local prefix="$PWD/my home/.local"
	run_make install PREFIX="$prefix" LIBDIR="$prefix/lib64"
	PATH=$prefix/bin:$PATH PKG_CONFIG_PATH=$prefix/lib64/pkgconfig expect_working_install "$prefix"

	mv "$prefix" moved
	moved/bin/wavetap record -o moved.wavetap -- cat /proc/self/maps >maps
	expect_text maps "$PWD/moved/lib64/wavetap/libwavetap-mpi.so"
}

test_destdir_stages_everything_and_uninstall_takes_only_that() {
	local settings=(DESTDIR="$PWD/stage" PREFIX=/usr KERNEL_RELEASE=0.0-none) library
	(umask 077 && run_make install "${settings[@]}") >log
	expect_text log 'Linux 0.0-none has no headers here'
	expect_equal "$(ls stage; find stage ! -type l ! -perm -o=r ! -name stage)" usr
	expect_equal "$(grep -rlE "$PWD|@[A-Z_]+@" stage/usr/{lib,share/wavetap} -I)" ''
	expect_equal "$(ls stage/usr/lib/wavetap)" "$(ls "$BUILD/lib/wavetap")"
	expect_equal "$(ls stage/usr/include/wavetap)" "$(ls "$BUILD/include/wavetap")"
	expect_text stage/usr/lib/systemd/system/wavetap-serve@.service '^ExecStart="/usr/bin/wavetap" serve'
	for library in libwavetap libwavetap-emit; do
		readelf -d "stage/usr/lib/$library.so" >dynamic
		expect_text dynamic "soname: \[$library.so.0\]"
		expect_equal "$(nm -D --defined-only "stage/usr/lib/$library.so" |
			grep -vE ' (wavetap_\w+@@)?WAVETAP_[0-9.]+$')" ''
	done

	touch stage/usr/share/doc/wavetap/mine
	run_make uninstall "${settings[@]}"
	expect_equal "$(find stage ! -type d; find stage -name '*wavetap*')" \
		$'stage/usr/share/doc/wavetap/mine\nstage/usr/share/doc/wavetap'
}

test_a_missing_library_that_is_needed_is_named() {
	expect_status 2 env MAKEFLAGS= PKG_CONFIG_LIBDIR=/nonexistent make -C "$ROOT" O="$PWD/build"
	expect_text err 'cannot find .*libzstd'
}

run_tests "$@"
