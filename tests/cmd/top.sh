#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# wavetap top, on a pipe and on a terminal.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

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
	terminal resize-window -x 120 -y 40
	wait_until line_is 40 '^q quits'
	terminal send-keys q
	wait_until test -s status
	trap - EXIT
	expect_equal "$(cat status)" 0
}

run_tests "$@"
