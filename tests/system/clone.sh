#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# A user with no root, no kernel headers and no optional library, from a clone to a report.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/installed.sh
. "$ROOT/tests/installed.sh"

test_a_clone_installs_into_a_home() {
	local home=$PWD/home become=()
	git clone -q "file://$ROOT" "$home/source"
	cat >"$home/pkg-config" <<-'END'
		#!/bin/sh
		case $* in *libudev* | *libkmod* | *ncurses*) exit 1 ;; esac
		exec pkg-config "$@"
	END
	chmod 755 "$home/pkg-config" ..
	if [ "$(id -u)" = 0 ]; then
		chown -R 65534 "$home"
		become=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	fi
	# shellcheck disable=SC2088 # as a shell that leaves it to make would pass it
	"${become[@]}" env -i PATH="$PATH" HOME="$home" make -C "$home/source" -j"$(nproc)" all install \
		PREFIX='~/.local' PKG_CONFIG="$home/pkg-config" CFLAGS=-O1 WERROR=1 >log
	expect_equal "$(grep -c '^Built without' log)" 3
	rm -rf "$home/source"

	export PATH=$home/.local/bin:$PATH PKG_CONFIG_PATH=$home/.local/lib/pkgconfig
	expect_equal "$(ldd "$home/.local/bin/wavetap" | grep -E 'udev|kmod|ncurses')" ''
	expect_working_install "$home/.local"
	expect_status 1 wavetap setup
	expect_text err 'built without libkmod'
	expect_status 1 wavetap record -k fence
	expect_text err 'built without libudev'
}

run_tests "$@"
