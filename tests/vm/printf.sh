#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Packet files replayed through the module print what they print as files.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

NODE=/dev/wavetap/replay-hostcall/printf

start_replay() {
	wavetap setup
	wavetap serve --replay "$1" --fast &
	wait_until test -c $NODE
}

stop_replay() {
	kill $!
	wait $!
}

test_live_and_recorded() {
	{ packets lanes 3000 && packets err 7 $'%s %a\n' s:$'\033' f:0.1; } >made.pkts
	wavetap printf made.pkts >file.out 2>file.err
	start_replay made.pkts
	expect_status 0 wavetap printf
	cmp out file.out
	cmp err file.err
	wavetap record -k printf -o made.wavetap
	stop_replay
	expect_status 0 wavetap printf made.wavetap
	cmp out file.out
	cmp err file.err
}

test_a_signal_ends_the_following() {
	wavetap setup
	mkfifo slots
	packets provide <slots &
	exec 3>slots
	wait_until test -c /dev/wavetap/gpu/printf
	wavetap printf -u >out 2>err 3>&- &
	wait_until grep -q 1 /sys/class/wavetap/gpu:printf/readers
	{ packets slot 2 9 0x21 && packets out 0 $'live\n'; } >&3
	wait_until grep -q live out
	kill $!
	wait $! || local status=$?
	expect_equal "$status" 3
	expect_text err 'gpu/printf: packet 0, sender 9: unfinished'
	exec 3>&-
	wait
}

test_streams_of_the_device_library() {
	need_reference data/hostcall/hello.pkts
	local streams=("$REFERENCE"/data/hostcall/{waves64,stderr,services,strings,unfinished})
	cat "${streams[@]/%/.pkts}" >joined.pkts
	start_replay joined.pkts
	expect_status 3 wavetap printf
	stop_replay
	cat "${streams[@]/%/.stdout}" | cmp - out
	cat "${streams[@]/%/.stderr}" | cmp - err
}

run_tests "$@"
