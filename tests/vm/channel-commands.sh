#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# list, setup, serve and the examples, with the modules.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

MOCK=/sys/kernel/debug/wavetap_mock/mock0

has_reader() {
	[ "$(<"/sys/class/wavetap/$1/readers")" = 1 ]
}

test_setup_loads_the_modules() {
	# Other tests' modules may be using ours.
	for holder in /sys/module/wavetap/holders/*; do
		[ ! -e "$holder" ] || rmmod "${holder##*/}"
	done
	[ ! -e /sys/module/wavetap ] || rmmod wavetap
	expect_status 1 provider
	expect_text err "needs the wavetap module"
	expect_status 1 as_nobody wavetap setup
	expect_text err "takes root"
	expect_status 0 wavetap setup
	test -c /dev/wavetap/control -a -c /dev/wavetap/host/fence -a -c /dev/wavetap/host/sched
	expect_status 0 wavetap setup
}

test_list_shows_who_is_reading() {
	[ ! -e /sys/module/wavetap_mock ] || rmmod wavetap_mock
	modprobe wavetap_mock
	reader load >records &
	wait_until has_reader mock0:load
	echo 5 >$MOCK/load/emit
	expect_status 0 as_nobody wavetap list --json
	expect_json out ".channels[] | select(.device == \"mock0\" and .channel == \"load\") |
		.kinds == [\"load\", \"mock\"] and .pids == [$!] and .records == 5 and (.reachable | not)"
	expect_status 0 wavetap list
	expect_text out "^mock0 +load +load, mock +declared +module +yes +yes +5 +0 +1 +reader\($!\)"
	rmmod wavetap_mock
	wait $!
	expect_equal "$(grep -c 'mock0/load time .* type 1 size 32' records)" 5
	expect_text records 'mock0/load ended'
}

test_a_replayed_program_keeps_its_states() {
	modprobe wavetap
	wavetap record -o first.wavetap -k app -- emitting push:main push:inner pop:inner pop:main
	wavetap serve --replay first.wavetap --fast &
	wait_until compgen -G '/dev/wavetap/replay-*/app.*'
	wavetap record -k replay -o again.wavetap
	kill -TERM $!
	wait $!
	expect_status 0 wavetap report --json again.wavetap
	expect_json out '[.states[].name] == ["main", "inner"] and .problems == []'
}

test_a_served_recording_replays_whole() {
	modprobe wavetap
	provider &
	local provider=$! server
	wait_until test -c /dev/wavetap/example/tasks
	wavetap record -o first.wavetap -k tasks -- sleep 0.3
	kill $provider
	wait $provider

	wavetap serve --replay first.wavetap --fast &
	server=$!
	wait_until test -c /dev/wavetap/replay-example/tasks
	wavetap record -o second.wavetap -k tasks
	kill $server
	wait $server
	test ! -e /dev/wavetap/replay-example/tasks

	for name in first second; do
		wavetap dump $name.wavetap | grep -o 'value=[0-9]*' >$name.values
	done
	cmp first.values second.values
}

run_tests "$@"
