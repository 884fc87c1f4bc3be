#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# What the other tests take for granted about the guest.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

test_udev_is_running() {
	udevadm control --ping
}

test_there_is_no_network() {
	expect_equal "$(ls /sys/class/net)" lo
}

test_built_modules_are_found() {
	expect_equal "$(modinfo -F name wavetap)" wavetap
}

run_tests "$@"
