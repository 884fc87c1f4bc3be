#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# wavetap top, on a pipe and on a terminal.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/ascend.sh
. "$ROOT/tests/ascend.sh"

terminal() {
	tmux -S "$PWD/socket" -f /dev/null "$@"
}

# line_is NUMBER PATTERN: of the screen.
line_is() {
	terminal capture-pane -p | sed -n "$1p" | grep -qE "$2"
}

test_prints_periods_when_there_is_no_terminal() {
	expect_status 0 wavetap top -n 2 -p 20ms --json
	expect_equal "$(jq '.period_ns > 0' out | xargs)" 'true true'
	expect_status 1 wavetap top -d no-such-device
	expect_text err no-such-device
	expect_status 2 wavetap top -p 0
}

# log_tasks SCRIPT: NPU 0 logs what msprof-folder makes of it.
log_tasks() {
	rm -rf prof
	echo "device 0 5 50; $1" | msprof-folder prof
	cat prof/device_0/data/stars_soc.data.0.slice_0 >>npus/npu0.50
}

# has_shown COUNT PATTERN
has_shown() {
	(($(grep -cE "$2" periods) >= $1))
}

test_a_hung_kernel_stays_in_flight_though_its_record_came_late() {
	npus 5
	echo 5000100000 >npus/counter
	# The device keeps these last bytes until it is flushed.
	echo 90 >npus/hold
	wavetap top -p 20ms >periods &
	wait_until grep -qs 'start 0 50' npus/calls
	log_tasks 'begin 1 0 1000; end 1 0 2000'
	wait_until has_shown 1 '^AI_CORE +1 .* npu0/stream 1$'
	log_tasks 'begin 2 0 1500'
	wait_until has_shown 5 '^AI_CORE +1 .* npu0/stream 2$'
	kill $!
	wait $!
	expect_text npus/calls 'stop 0 50'
}

test_survives_a_resize_and_a_narrow_terminal() {
	command -v tmux >/dev/null || skip "no tmux"
	ldd "$BUILD/bin/wavetap" >libraries
	grep -q ncurses libraries || skip "built without ncurses"
	terminal new-session -d -x 100 -y 20 'wavetap top -p 1h; echo $? >status'
	trap 'terminal kill-server' EXIT
	wait_until line_is 20 '^q quits'
	line_is 1 '^Period: [0-9]'
	terminal resize-window -x 4 -y 2
	wait_until line_is 2 '^q qu$'
	line_is 1 '^Peri$'
	terminal send-keys Right
	wait_until line_is 1 '^riod$'
	terminal resize-window -x 120 -y 40
	wait_until line_is 40 '^q quits, arrows scroll$'
	line_is 1 '^Period: [0-9]'
	terminal send-keys q
	wait_until test -s status
	trap - EXIT
	expect_equal "$(cat status)" 0
}

run_tests "$@"
