#!/bin/bash
# SPDX-License-Identifier: MIT
# report, dump and export, as a user runs them.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

# trace STEP...: records them into t.wavetap.
trace() {
	wavetap record -o t.wavetap -k app -- emitting "$@" 2>record.log
}

test_report_is_a_page_for_people() {
	trace push:outer pairs:3 labels:40 count:7
	expect_status 0 wavetap report t.wavetap
	expect_text out '^Records: 48$'
	expect_text out '^work +app +3 +[0-9.]+ [num]?s '
	expect_text out '^Unfinished:'
	expect_text out 'and 22 more; --all shows them'
	expect_text out '^level .* 7$'
	expect_status 0 wavetap report --all t.wavetap
	expect_equal "$(grep -c '^label ' out)" 40
	expect_status 0 wavetap report --json t.wavetap
	expect_json out '.records == 48 and .lost == 0 and (.states | length) == 42'
}

test_inputs_that_cannot_be_read_are_named() {
	touch empty
	mkdir folder
	mkfifo pipe
	echo 'some text' >text
	for command in report dump 'export -f csv -o out.csv'; do
		while read -r input cause; do
			# shellcheck disable=SC2086 # the command has several words
			expect_status 1 wavetap $command "$input"
			expect_text err "$cause"
		done <<-EOF
			missing cannot read missing: No such file
			empty empty is empty
			folder folder is an empty folder
			pipe pipe is not a file or a folder
			text text is of no known format: expected .*wavetap
		EOF
	done
	[ ! -e out.csv ]
}

test_wrong_usage() {
	while read -r -a words; do
		expect_status 2 wavetap "${words[@]}"
	done <<-EOF
		report
		dump a b
		export a -f csv
		export a -o b
		export a -o b -f svg
		export a -o b.csv --from 2s --to 1s
		export a -o b.csv --to 0
		export a -o b.csv --from soon
		export a -o - -f csv --json
	EOF
}

test_damage_gives_status_3_and_what_is_left() {
	trace pairs:10
	head -c -5 t.wavetap >cut.wavetap
	expect_status 3 wavetap report --json cut.wavetap
	expect_json out '.damaged and .records == 20 and (.problems | length) > 0'
	expect_text err 'cut.wavetap'
	expect_status 3 wavetap dump --json cut.wavetap
	expect_json out '.damaged and ([.records[] | select(.gap | not)] | length) == 20'
	expect_status 3 wavetap export cut.wavetap -o cut.csv --json
	expect_json out '.damaged and .format == "csv"'
	expect_equal "$(grep -c ,work, cut.csv)" 10
}

test_an_empty_trace_says_why() {
	wavetap record -o t.wavetap -k app -- true 2>record.log
	expect_status 0 wavetap report --json t.wavetap
	expect_json out '.records == 0 and (.notes | length) > 0'
	expect_status 0 wavetap dump --json t.wavetap
	expect_json out '.records == []'
	for format in csv perfetto paraver; do
		expect_status 0 wavetap export t.wavetap -f $format -o $format
		expect_text err 'holds no records'
	done
}

test_no_output_obeys_a_name() {
	local name=$'=a"\n\e[2J\xc2\x9b\xff'
	trace "push:$name" "pop:$name"
	wavetap export t.wavetap -f paraver -o paraver
	{
		wavetap report t.wavetap
		wavetap report --json t.wavetap | tee report.json
		wavetap dump t.wavetap
		wavetap dump --json t.wavetap | tee dump.json
		wavetap export t.wavetap -f csv -o -
		cat paraver/*.pcf
	} >all
	expect_equal "$(LC_ALL=C grep -c $'\e\\|\x9b\\|\xff' all)" 0
	expect_json report.json '.states[0].name == "=a\"\n\u001b[2J\u009b\ufffd"'
	expect_json dump.json '.records[0].name | endswith("=a\"\n\u001b[2J\u009b\ufffd")'
}

test_a_large_field_is_kept_whole() {
	trace message:3000000
	wavetap dump --json t.wavetap >dump.json
	expect_json dump.json '.records[0].fields.text | length == 3000000'
	wavetap export t.wavetap -o t.pftrace
	(($(stat -c %s t.pftrace) > 3000000))
}

test_only_force_replaces_a_file() {
	trace pairs:1
	mkdir paraver
	echo mine | tee out.csv paraver/cpu.row >/dev/null
	expect_status 1 wavetap export t.wavetap -o out.csv
	expect_text err 'out.csv exists; --force'
	expect_status 1 wavetap export t.wavetap -f paraver -o paraver
	expect_equal "$(cat out.csv paraver/*)" $'mine\nmine'
	expect_status 1 wavetap export t.wavetap -f csv -o t.wavetap --force
	expect_text err 'is the input'
	expect_status 1 wavetap export t.wavetap -f paraver -o out.csv --force
	expect_text err 'not a folder'
	chmod 600 out.csv
	ln -s out.csv link.csv
	expect_status 0 wavetap export t.wavetap -o link.csv --force
	expect_text out.csv '^track,name,start_ns,duration_ns'
	expect_equal "$(stat -c %a out.csv)" 600
	expect_status 0 wavetap export t.wavetap -f paraver -o paraver --force
	expect_text paraver/cpu.row '^LEVEL THREAD'
}

test_a_full_disk_leaves_no_export() {
	trace pairs:30000
	mkdir full
	for format in csv perfetto paraver; do
		(
			ulimit -f 100
			expect_status 1 wavetap export t.wavetap -f $format -o full/out
		)
		expect_text err '^wavetap: cannot write to full/out.*: File too large'
		expect_equal "$(ls -A full)" ''
	done
	expect_status 1 wavetap export t.wavetap -f csv -o /dev/full
	expect_text err 'No space left'
}

test_a_closed_pipe_ends_quietly_and_a_full_disk_does_not() {
	trace pairs:30000
	for command in dump 'export -f csv -o -'; do
		expect_status 141 env --default-signal=PIPE bash -o pipefail -c \
			"wavetap $command t.wavetap | head -n 1"
		expect_equal "$(cat err)" ''
	done
	expect_status 1 bash -c 'wavetap report t.wavetap >/dev/full'
	expect_text err 'No space left'
}

test_a_window_keeps_what_is_open_at_its_start() {
	trace push:outer mark:early sleep:20 pop:outer
	local early
	early=$(wavetap dump t.wavetap | awk '/early/ { print $1 }')
	wavetap export t.wavetap -o t.csv --from "${early}5s" --to "$(awk "BEGIN { print $early + 0.01 }")"
	expect_equal "$(csv_columns t.csv name ending)" 'outer clipped'
	expect_status 1 wavetap export t.wavetap -o late.csv --from 1h
	expect_text err 'after the end'
}

# `make check-exports` does this for every reference trace.
compare_with_perfetto() {
	wavetap export "$1" -o t.pftrace
	wavetap export "$1" -o t.csv
	"$ROOT/tests/check-perfetto" t.pftrace t.csv 'select count(*) from slice' >count
	expect_equal "$(cat count)" $(($(wc -l <t.csv) - 1))
}

test_perfetto_reads_the_intervals_of_the_csv() {
	need_perfetto
	trace push:outer threads:3 50 fork pairs:2 push:child end 'mark:=a,"b' count:7
	compare_with_perfetto t.wavetap
	# The comparison can fail.
	sed -i '0,/,work,/s//,rest,/' t.csv
	expect_status 1 "$ROOT/tests/check-perfetto" t.pftrace t.csv
}

run_tests "$@"
