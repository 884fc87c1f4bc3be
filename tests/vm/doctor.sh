#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# wavetap doctor, on a machine that each test spoils in a mount namespace of its own.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

# examine SCRIPT [WRAPPER...]: runs the shell script, and then doctor, into the file `checks`.
examine() {
	unshare -m sh -ec "$1"'; exec "$@" wavetap doctor --json' sh "${@:2}" >checks || [ $? = 1 ]
}

# expect_check NAME STATUS [PATTERN]: the pattern is for the remedy.
expect_check() {
	expect_json checks ".checks[] | select(.check == \"$1\") |
		.status == \"$2\" and (.remedy // \"\" | test(\"${3:-^$}\"))"
}

test_a_sound_machine_passes() {
	wavetap setup
	examine :
	expect_json checks '[.checks[] | select(.check |
		IN("module", "secure-boot", "lockdown", "debugfs", "clock")).status] == [range(5) | "ok"]'
}

# shellcheck disable=SC2016 # for the inner shell
test_a_locked_machine_without_modules_gets_remedies() {
	examine 'for dir in /sys/module /lib/modules /sys/firmware /sys/kernel/security \
			/sys/kernel/debug /sys/bus/pci/drivers; do mount -t tmpfs none $dir; done
		mkdir -p /sys/firmware/efi/efivars /sys/bus/pci/drivers/amdgpu/0000:03:00.0
		printf "\6\0\0\0\1" >/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c
		echo "none [integrity] confidentiality" >/sys/kernel/security/lockdown'
	expect_check module problem 'install.* && sudo wavetap setup'
	expect_check headers problem "apt install linux-headers-.*-amd64"
	expect_check secure-boot problem 'mokutil --import'
	expect_check lockdown problem 'mokutil --disable-validation'
	expect_check debugfs problem 'mount -t debugfs'
}

test_a_user_learns_what_is_left_to_do() {
	echo 'wavetap:x:999:' >group
	examine 'mount -t tmpfs none /sys/module; mount --bind group /etc/group
		cd /sys/devices/system/clocksource; mount -t tmpfs none clocksource0
		echo hpet >clocksource0/current_clocksource
		echo "tsc hpet " >clocksource0/available_clocksource
		mount -t tmpfs none /dev; touch /dev/davinci0' \
		"$ROOT/tests/vm/as-nobody"
	expect_check module problem '^sudo wavetap setup$'
	expect_check group problem 'usermod -aG wavetap'
	expect_check clock note '^echo tsc'
	expect_check ascend problem '^export LD_LIBRARY_PATH=/usr/local/Ascend'
}

run_tests "$@"
