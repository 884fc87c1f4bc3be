#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# What holds for an input of any format: it is read whole, judged alike by all, and never harmed.
# shellcheck source=tests/ovni.sh
. "$(dirname "$0")/../ovni.sh"

STREAM=trace/loom.node/proc.10/thread.11/stream

record_to() {
	wavetap record -o "$1" -k app -- emitting pairs:1 2>record.log
}

test_a_folder_of_two_formats_is_refused() {
	events "OHx 0" OHe | thread node 10 11
	record_to trace/t.wavetap
	expect_status 1 wavetap report trace
	expect_text err 'trace holds both a wavetap trace and an ovni trace'
	expect_status 0 wavetap report trace/t.wavetap
	expect_status 0 wavetap report trace/loom.node
}

test_force_replaces_no_part_of_an_input() {
	events "OHx 0" OHe | thread node 10 11
	record_to run/
	record_to run/misnamed.csv
	record_to elsewhere
	ln -s ../elsewhere run/linked.wavetap
	ln -s $STREAM.obs link.csv
	cksum $STREAM.* run/* >before
	for pair in "trace $STREAM.obs" "trace $STREAM.json" "trace link.csv" "run $(echo run/2*)" \
		"run run/misnamed.csv" "run run/linked.wavetap" "run elsewhere"; do
		expect_status 1 wavetap export "${pair% *}" -f csv --force -o "${pair#* }"
		expect_text err "is part of the input ${pair% *}, which is never replaced"
	done
	cksum $STREAM.* run/* | cmp - before
}

test_an_export_within_its_input_can_be_replaced() {
	events "OHx 0" OHe | thread node 10 11
	for _ in new again; do
		expect_status 0 wavetap export trace --force -f paraver -o trace
		expect_status 0 wavetap export trace --force -o trace/t.pftrace
	done
}

test_dump_tells_of_damage_that_only_decoding_finds() {
	events "OHx 0" TLI OHe | thread node 10 11
	expect_status 3 wavetap report trace
	mv err expected
	for launcher in command on_one_cpu; do
		expect_status 3 "$launcher" wavetap dump --json trace
		expect_json out '.damaged and (.records | length) == 3'
		cmp err expected
	done
}

run_tests "$@"
