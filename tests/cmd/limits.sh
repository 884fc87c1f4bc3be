#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Those limits of docs/limits.md that the tests of their own part do not reach.
# shellcheck source=tests/ovni.sh
. "$(dirname "$0")/../ovni.sh"
# shellcheck source=tests/waves-lib.sh
. "$ROOT/tests/waves-lib.sh"

METADATA=trace/loom.node/proc.10/thread.11/stream.json

# repeat COUNT TEXT
repeat() {
	awk -v count="$1" -v text="$2" 'BEGIN { while (count--) printf "%s", text }'
}

one_thread() {
	events "OHx 0" "$@" OHe | thread node 10 11
}

# expect_problem STATUS INPUT PATTERN
expect_problem() {
	expect_status "$1" wavetap report --json "$2"
	expect_text err "$3"
}

test_sizes_of_texts() {
	wave 11 0 0 0 0 0 0x100 >log
	truncate -s 2049M log
	expect_problem 1 log 'log is larger than 2 GiB'

	one_thread
	truncate -s 65M $METADATA trace/clock-offsets.txt
	expect_problem 3 trace 'stream.json: larger than 64 MiB'
	expect_text err 'clock-offsets.txt: larger than 64 MiB'
	expect_json out '.records == 2'

	echo 'device 0 5 50; begin 1 0 1; end 1 0 3' | msprof-folder prof
	truncate -s 17M prof/device_0/info.json.0
	expect_problem 1 prof 'info.json.0 is not a file of up to 16777216 bytes'
}

test_words_of_a_umr_entry() {
	{ wave 11 0 0 0 0 0 0x100 && echo "SGPR@0x0 = { $(repeat 1024 '0x1, ')}"; } >log
	expect_status 0 wavetap waves log
	sed -i '2s/}/0x1 }/' log
	expect_problem 3 log 'line 2: this entry of registers is .* over 1,024 words long'
}

test_nesting_of_ovni_metadata() {
	events "OHx 0" OHe | thread node 10 11 ".deep = $(repeat 30 '[')$(repeat 30 ']')"
	expect_status 0 wavetap report trace
	repeat 100000 '[' >$METADATA
	expect_problem 3 trace 'stream.json: offset 32: invalid JSON: nesting too deep'
}

test_depth_of_ovni_folders() {
	one_thread
	mkdir -p "trace/$(repeat 16 d/)"
	expect_problem 0 trace "$(repeat 15 d/)d is not searched for streams: it is 16 folders deep"
}

test_a_folder_that_many_links_lead_to_is_searched_once() {
	local level link
	one_thread
	mv trace 10
	for level in {9..0}; do
		mkdir "$level"
		for link in {1..9}; do ln -s "../$((level + 1))" "$level/$link"; done
	done
	expect_status 0 wavetap report --json 0
	expect_json out '.records == 2'
}

test_values_open_in_an_ovni_channel() {
	# shellcheck disable=SC2046 # a list of words
	one_thread $(repeat 257 'MS[ MR[ ')
	expect_problem 3 trace 'stack overflow: more than 512 values are open'
}

test_numbers_of_ovni_marks_and_counters() {
	events "OHx 0" OHe | thread node 10 11 '.ovni.mark["100"] = {} | .nosv.hwc["800"] = {}'
	expect_problem 3 trace 'mark type 100 is not from 0 to 99'
	expect_text err 'counter 800 is not from 0 to 799'
}

test_a_long_label_is_cut() {
	wavetap record -o t -- emitting "mark:$(repeat 5000 x)"
	expect_status 0 wavetap report --json t
	expect_json out '.states[0].name | length == 4096'
}

test_a_message_past_the_limit_is_counted_as_lost() {
	wavetap record -o t -- emitting message:$((16 << 20 | 1)) mark:after
	expect_status 0 wavetap report --json t
	expect_json out '.lost == 1 and .records == 1'
}

test_options() {
	expect_status 2 wavetap record --ring-size 2G -- true
	expect_text err 'from 16K to 1024M'
	# shellcheck disable=SC2046 # lists of words
	{
		expect_status 2 wavetap waves $(repeat 257 '-w se0 ')
		expect_text err 'more than 256 waves'
		expect_status 2 wavetap serve $(repeat 65 '-s a=1 ')
		expect_text err 'more than 64 settings'
	}
	expect_status 2 wavetap record -k "$(repeat 300 app,)app" -- true
	expect_text err 'kinds is too long'
}

run_tests "$@"
