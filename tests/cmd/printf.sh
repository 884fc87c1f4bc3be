#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# `wavetap printf`, packet files as inputs, and the server in a recording.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

SLOT=72
BEGIN=1 END=2 ONE_WORD=32

two_streams() {
	packets out 0 $'thread %d value %f\n' 0xfffffff9 f:1.5
	packets err 65 $'%5.2s|%s\n' s:warning s:$'\033[31m\xff'
	packets out 0 $'nul%c\n' 0
}

# Sender 70 dies before its last argument.
dying() {
	packets out 70 $'step %d of %d\n' 3 9 | head -c $((3 * SLOT))
	packets out 1 $'alive\n'
}

on_terminal() {
	script -qec "$*" /dev/null </dev/null
}

test_text_goes_out_as_sent() {
	two_streams >two.pkts
	expect_status 0 wavetap printf two.pkts
	printf 'thread -7 value 1.500000\nnul\0\n' | cmp - out
	printf '   wa|\033[31m\xff\n' | cmp - err
	wavetap printf two.pkts 2>&1 | cut -c 1-3 >both
	printf 'thr\n   \nnul\n' | cmp - both
}

test_text_does_not_drive_a_terminal() {
	{ two_streams && packets out 2 $'\xc3\xa9\t\xc2\x9b\rover\r\n'; } >two.pkts
	on_terminal wavetap printf two.pkts | tr -d '\r' >seen
	printf '%s\n' 'thread -7 value 1.500000' '   wa|\x1b[31m\xff' 'nul\x00' \
		$'\xc3\xa9\t''\xc2\x9b\rover' | cmp - seen
}

test_json() {
	{ two_streams && dying; } >all.pkts
	expect_status 3 wavetap printf --json all.pkts
	expect_json out '.messages == 4 and .unfinished == 1 and .records == 16'
	expect_json out '.printouts[1] | .stream == "stderr" and .sender == 65 and
		.text == "   wa|\u001b[31m\ufffd\n"'
	expect_json out '.printouts[4] | .state == "unfinished" and .text == "step 3 of %d\n"'
}

test_unfinished_messages() {
	dying >dying.pkts
	expect_status 3 wavetap printf dying.pkts
	expect_equal "$(cat out err)" alive
	expect_status 3 on_terminal wavetap printf dying.pkts
	expect_text out '1 message unfinished.*--unfinished'
	expect_status 3 wavetap printf --unfinished dying.pkts
	expect_text err 'dying.pkts: packet 0, sender 70: unfinished: "step 3 of %d\\n"'
	expect_status 0 wavetap report --json dying.pkts
	expect_json out '.printf.unfinished == 1 and .printf.messages == 1 and .unfinished_count == 1'
	expect_json out '.unfinished[0].name == "unfinished: step %d of %d"'
}

test_joined_files_splice_nothing() {
	{ dying && packets out 70 $'new %d\n' 1; } >joined.pkts
	expect_status 3 wavetap printf -u joined.pkts
	expect_equal "$(cat out)" $'alive\nnew 1'
	expect_text err 'unfinished: "step 3 of'
}

# expect_error CAUSE COMMAND...: puts the command's packets inside another lane's message.
expect_error() {
	packets out 1 $'goes %s\n' s:on >good
	{ head -c $SLOT good && "${@:2}" && tail -c +$((SLOT + 1)) good; } >bad.pkts
	expect_status 3 wavetap printf bad.pkts
	expect_equal "$(cat out)" "goes on"
	expect_text err "bad.pkts: packet [0-9]+, sender 5: .*$1"
	expect_text err '^wavetap: 1 error$'
	wavetap report --json bad.pkts >report.json 2>/dev/null || true
	expect_json report.json '.printf.errors == 1 and .printf.messages >= 1'
}

test_bad_packets_are_named() {
	expect_error 'has ended or never began' packets slot 2 5 $((END | ONE_WORD | 9 << 8)) 1
	expect_text err 'packet 1,'
	expect_error 'service 99 is unknown' packets slot 99 5
	expect_error 'is empty' packets slot 2 5 $((BEGIN | END))
	expect_error 'no format' packets slot 2 5 $((BEGIN | END | ONE_WORD))
	expect_error 'no NUL' packets slot 2 5 $((BEGIN | END | 2 * ONE_WORD)) 0 -1
	expect_error 'control word' packets slot 2 5 $((BEGIN | END | 2 * ONE_WORD)) 2
	expect_error 'reserved bits' packets slot 2 5 $((BEGIN | END | 4 | 2 * ONE_WORD))
	expect_error 'no NUL' packets out 5 '%s' -1
	expect_error 'numbered' packets out 5 "%2\$d" 1 2
	expect_error "'m' is no conversion" packets out 5 '%m'
	expect_error 'width' packets out 5 '%*d' 200000000 1
	expect_error '\\x1b' packets out 5 $'\033%y'
}

endless() {
	packets slot 2 5 $((BEGIN | ONE_WORD))
	packets slot 2 5 $((7 * ONE_WORD)) >middle
	for _ in {1..19}; do
		cat middle middle >twice
		mv twice middle
	done
	cat middle
}

test_an_endless_message_is_one_error() {
	expect_error 'longer than 16777216 bytes' endless
}

test_other_services_are_not_honoured() {
	{ packets slot 1 0 0xdead && packets slot 3 0 0 64 && packets out 0 $'hi\n'; } >mixed.pkts
	expect_status 0 wavetap printf mixed.pkts
	expect_equal "$(cat out err)" hi
}

test_a_cut_file_names_the_place() {
	two_streams >cut.pkts
	truncate -s $((4 * SLOT + 30)) cut.pkts
	expect_status 3 wavetap printf cut.pkts
	expect_equal "$(cat out)" "thread -7 value 1.500000"
	expect_text err 'cut.pkts: offset 288: packet 4 is cut short, after 30 of its 72 bytes'
	head -c 40 cut.pkts >stub.pkts
	expect_status 1 wavetap printf stub.pkts
	expect_text err 'packet 0 is cut short'
}

test_other_files_are_not_claimed() {
	head -c $((100 * SLOT)) /dev/zero >zeros
	head -c $((100 * SLOT)) "$BUILD/bin/wavetap" >program
	printf '\2\0\0\0%.0s' {1..180} >twos
	seq 1000 >numbers
	for file in zeros program twos numbers; do
		expect_status 1 wavetap printf $file
		expect_text err 'no known format'
	done
}

test_many_lanes_and_formats() {
	packets lanes 50000 >lanes.pkts
	expect_status 0 wavetap printf lanes.pkts
	awk 'BEGIN { for (i = 0; i < 50000; i++) printf "%07d %d\n", i, i }' | cmp - out
	expect_status 0 wavetap report --json lanes.pkts
	expect_json out '(.states | length) == 1001 and ([.states[].count] | add) == 50000'
}

test_past_the_limit_the_other_lanes_go_on() {
	packets lanes $((1024 * 1024 + 10)) >lanes.pkts
	expect_status 3 wavetap printf lanes.pkts
	expect_equal "$(wc -l <out)" $((1024 * 1024))
	expect_text err 'packet 1048576, .*at most 1048576 messages may be open'
}

test_messages_are_instants() {
	two_streams >two.pkts
	expect_status 0 wavetap export two.pkts -f csv -o two.csv
	expect_equal "$(csv_columns two.csv name start_ns duration_ns | head -n 1)" \
		"thread %d value %f 3 0"
	expect_status 0 wavetap export two.pkts -f perfetto -o two.pftrace
	expect_text two.pftrace 'thread -7 value 1.500000'
	expect_status 0 wavetap dump two.pkts
	expect_text out 'printf begin +sender=65 descriptor=0x21 data=0100000000000000$'
}

test_the_server_reaches_a_recording() {
	{ two_streams && dying; } >all.pkts
	packets serve all.pkts >served.out 2>served.err
	expect_status 0 wavetap record -k printf -o all.wavetap -- packets serve all.pkts
	expect_status 3 wavetap printf all.wavetap
	cmp out served.out
	cmp err served.err
	expect_status 3 wavetap printf -u all.wavetap
	expect_text err 'unfinished: "step 3 of %d'
	expect_status 0 wavetap record -k app -o app.wavetap -- packets serve all.pkts
	expect_status 0 wavetap printf app.wavetap
	expect_text err 'holds no device printf'
}

test_the_example() {
	expect_status 0 wavetap record -o hello.wavetap -- hostcall-server
	expect_text out 'hello from lane 3'
	expect_status 0 wavetap printf hello.wavetap
	printf 'hello from lane %d\n' 0 1 2 3 | cmp - out
}

test_failures() {
	two_streams >two.pkts
	expect_status 1 sh -c 'wavetap printf two.pkts >/dev/full'
	expect_equal "$(grep -ac 'cannot write to standard output: No space' err)" 1
	expect_status 2 wavetap printf -d gpu two.pkts
	expect_status 1 wavetap printf -d no-such-device
	expect_text err no-such-device
}

test_streams_of_the_device_library() {
	need_reference data/hostcall/hello.pkts
	for file in "$REFERENCE"/data/hostcall/*.pkts; do
		local status=0
		[[ $file != */unfinished.pkts ]] || status=3
		expect_status $status wavetap printf "$file"
		cmp out "${file%.pkts}.stdout"
		cmp err "${file%.pkts}.stderr"
	done
	expect_status 0 wavetap report --json "$REFERENCE/data/hostcall/unfinished.pkts"
	expect_json out '.records == 408 and .printf.messages == 35 and .printf.unfinished == 23'
}

test_a_trace_with_nothing_usable_is_a_failure() {
	wavetap record -o whole -- true
	head -c 100 whole >stub
	expect_status 1 wavetap printf stub
	expect_text err 'nothing in stub is usable'
}

run_tests "$@"
