#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Inputs with many of one thing. Their times are for tests/bench/scaling.sh.
# shellcheck source=tests/shapes.sh
. "$(dirname "$0")/../shapes.sh"

test_a_replay_of_many_streams_gives_every_record() {
	for shape in app/threads app/processes ovni/threads; do
		make_input $shape 40
		wavetap report --json trace >r.json
		expect_equal "$(library-read replay trace)" "$(jq .records r.json)"
	done
}

test_a_replay_refuses_too_many_channels() {
	make_input app/processes 2049
	expect_status 1 library-read replay trace
	expect_text err 'gives 2049 channels, and a replay has at most 2048; choose a device'
}

run_tests "$@"
