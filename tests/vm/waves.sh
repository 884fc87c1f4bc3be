#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The amdgpu provider against the mock of the driver.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/waves-lib.sh
. "$ROOT/tests/waves-lib.sh"

DATA=${REFERENCE:-}/data/waves

two_waves() {
	wave "$1" 0 0 1 2 3 0x7000 GPR_ALLOC=0x1000000
	wave "$1" 0 0 1 2 4 0x7000 STATUS=0
	wave "$1" 0 0 3 1 0 0x7000 IB_STS=0x401
}

# The lines of the waves in `wavetap waves --json ARGUMENT...`, since jq is slow to start here.
waves_of() {
	"${as[@]}" wavetap waves --json "$@" | grep '"wave":'
}

# expect_scan FILE GFX OPTION...: the mock's waves are those of that log.
expect_scan() {
	waves_of "$1" --gfx "$2" | sed "s/umr/$(gpu_name)/" >expected
	waves_of -n 1 "${@:3}" | diff - expected
	expect_gpu_left_alone
}

test_the_reference_waves() {
	need_reference data/waves
	cat "$DATA"/gfx9-cezanne{-junk,-raw,}.waves | gpu
	expect_scan "$DATA/gfx9-cezanne.waves" 9
	expect_scan "$DATA/gfx9-cezanne.waves" 9 --registers
	gpu gc=11,0,0 ses=4 shs=2 cus=8 <"$DATA/gfx11-navi31.waves"
	expect_scan "$DATA/gfx11-navi31.waves" 11
	gpu gc=12,0,1 ses=4 shs=2 cus=8 <"$DATA/gfx12-navi48.waves"
	expect_scan "$DATA/gfx12-navi48.waves" 12
	gpu gc=8,0,0 family=130 discovery=0 <"$DATA/gfx8-2018.waves"
	expect_scan "$DATA/gfx8-2018.waves" 8
}

test_defaults_take_one_call_a_slot_and_write_no_register() {
	two_waves 9 | gpu idle=1
	expect_status 0 wavetap waves
	expect_text out "^$(gpu_name): gfx9, 2 of 320 slots in use, 5 samples"
	expect_text out '2 +3 +0x000000007000 +waiting on memory .*2 unchanged in 5 samples'
	expect_equal "$(knob writes) $(knob unpowered_accesses)" "0 0"
	(($(knob accesses) % 320 == 0 && $(knob calls) * 100 < $(knob accesses) * 101))
	expect_gpu_left_alone
	knob moving 1
	expect_status 0 wavetap waves -n 2
	expect_text out ' moving  '
}

test_the_register_routes() {
	local chip
	for chip in 8:8,0,0 10.3:10,3,0 12:12,0,1; do
		two_waves "${chip%:*}" >log
		gpu gc="${chip#*:}" <log
		expect_scan log "${chip%:*}" --no-kernel
		expect_equal "$(knob calls)" 0
	done
	expect_status 0 wavetap waves --registers --halt -n 2
	expect_text out 'wave level 2, .*halted for each'
	expect_text out 'waiting on memory'
	expect_gpu_left_alone
}

test_further_xccs_and_gprs_by_every_route() {
	{ two_waves 9 && echo '; xcc 1' && wave 9 0 0 2 1 5 0x9000; } >log
	gpu gc=9,4,3 xccs=2 cus=4 <log
	expect_scan log 9.4.3
	waves_of -n 1 --halt --sgprs --vgprs >files
	expect_equal "$(grep -c '"halted": true' files)" 3
	expect_text files "\"xcc\": 1.*\"sgpr\", \"first\": 0, \"values\": \[ $((0x10950000)), "
	expect_text files "\"lane\": 63, \"first\": 0, \"values\": \[ $((0x8063fc00)), $((0x8063fc01)), "
	waves_of -n 1 --halt --sgprs --vgprs --registers | cmp - files
	waves_of -n 1 --halt --sgprs --vgprs --no-kernel | cmp - files
	expect_gpu_left_alone
}

test_each_obstacle_has_its_remedy() {
	two_waves 9 | gpu lockdown=1 idle=1
	expect_status 0 wavetap waves -n 1
	expect_text out 'powered down'
	expect_equal "$(knob accesses)" 0
	knob idle 0
	expect_status 0 wavetap waves -n 1
	expect_text out '2 of 320 slots'
	expect_status 1 wavetap waves --halt
	expect_text err 'amdgpu_regs2: .*lockdown.*Secure Boot'
	expect_status 1 as_nobody wavetap waves
	expect_text err 'takes root.*wavetap serve'
	expect_status 1 unshare -m sh -c 'umount /sys/kernel/debug && wavetap waves'
	expect_text err 'mount -t debugfs'
}

test_a_user_without_root_gets_the_same_waves_through_serve() {
	local as=(as_nobody) node
	if [ -d "$DATA" ]; then cat "$DATA/gfx9-cezanne.waves"; else two_waves 9; fi >log
	gpu <log
	node=/dev/wavetap/$(gpu_name)/waves
	modprobe wavetap
	wavetap serve &
	wait_until test -c "$node"
	udevadm settle
	chgrp 65534 "$node" && chmod 660 "$node" && chmod 777 . ..
	expect_equal "$(knob accesses)" 0
	waves_of log --gfx 9 | sed "s/umr/$(gpu_name)/" >expected
	waves_of -n 1 | diff - expected
	as_nobody wavetap record -k waves --rate 50 --duration 300ms -o waves.wavetap
	kill $!
	wait $!
	expect_gpu_left_alone
	waves_of -n 1 waves.wavetap | diff - expected
	expect_status 0 wavetap report waves.wavetap
	expect_text out "^$(gpu_name) +[0-9]+ +$(wc -l <expected).00 .* 320 "
}

# The scanner is stopped while it has the waves halted, so that SIGKILL finds it so.
stopped_while_halting() {
	kill -CONT "$1"
	wait_until knob_is halted 1
	kill -STOP "$1"
	wait_until grep -q '^State:.T' "/proc/$1/status"
	knob_is halted 1
}

test_sigkill_leaves_no_hold_and_no_halt() {
	local route
	two_waves 9 | gpu ses=4 cus=16
	for route in --sgprs --no-kernel; do
		setsid wavetap waves --halt "$route" -n 1000000 --rate 10000 &
		wait_until stopped_while_halting $!
		[ "$route" = --no-kernel ] || knob_is gfxoff_count 1
		expect_equal "$(tr -d '\0' <"/proc/$(tr -d ' ' <"/proc/$!/task/$!/children")/cmdline")" amdgpu-keeper
		kill -KILL -- -$!
		wait_until eval '! grep -qs "(amdgpu-keeper) [^Z]" /proc/[0-9]*/stat'
		expect_gpu_left_alone
	done
}

test_the_scanner_undoes_the_work_of_a_killed_keeper() {
	local keeper status=0
	two_waves 9 | gpu ses=4 cus=16
	wavetap waves --halt --sgprs -n 1000000 --rate 10000 2>err &
	wait_until knob_is halted 1
	keeper=$(tr -d ' ' <"/proc/$!/task/$!/children")
	wait_until eval "stopped_while_halting $! && grep -q '^State:.S' /proc/$keeper/status && knob_is halted 1"
	kill -KILL "$keeper"
	wait_until grep -q '^State:.Z' "/proc/$keeper/status"
	kill -CONT $!
	wait $! || status=$?
	expect_equal $status 1
	expect_text err 'its keeper process was killed'
	expect_gpu_left_alone
}

as=()
trap unload_mocks EXIT
run_tests "$@"
