#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# wavetap record: its command, its file, its windows, and what survives a kill.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

# has_records TRACE COUNT
has_records() {
	[ "$({ wavetap report --json "$1" 2>/dev/null || true; } | jq .records)" = "$2" ]
}

test_exits_with_the_status_of_the_command() {
	expect_status 7 wavetap record -o a -- sh -c 'echo hello; exit 7'
	expect_equal "$(cat out)" hello
	expect_status 127 wavetap record -o b -- ./no-such-program
	expect_text err 'cannot run ./no-such-program: No such file'
	[ ! -e b ] || fail "a trace of nothing was left"
}

test_never_replaces_a_file_unasked() {
	echo precious >t
	expect_status 1 wavetap record -o t -- touch ran
	expect_text err 't exists already; --force'
	expect_equal "$(cat t) $(echo r*n)" 'precious r*n'
	wavetap record -o t --force -- emitting pairs:1
	has_records t 2
}

test_picks_new_names_and_reads_a_folder_as_one_trace() {
	mkdir 'my traces'
	for _ in 1 2 3; do (cd 'my traces' && wavetap record -- emitting pairs:2); done
	wavetap record --json -o 'my traces' -- emitting pairs:1 >last.json
	has_records "$(jq -r .path last.json)" 2
	has_records 'my traces' 14
}

test_an_empty_recording_says_why() {
	expect_status 0 wavetap record -o t -- true
	expect_text err 'empty: the program made no event'
	wavetap report t >text 2>&1 || true
	expect_text text 'empty: the program made no event'
	expect_status 0 wavetap record --paused -o u -- emitting pairs:1
	expect_text err 'empty: it was paused from start to end'
	wavetap record --duration 1ms -o v -- emitting await:go pairs:1 2>log &
	wait_until grep -q 'runs on untraced' log
	touch go
	wait $!
	expect_text log 'empty: the program made no event before --duration'
}

test_kinds_choose_what_is_recorded() {
	expect_equal "$(wavetap record -k mpi -o t -- emitting pairs:5 state)" untraced
	expect_status 1 wavetap record -k app,nonsense -o u -- touch ran
	expect_text err nonsense
	expect_status 1 wavetap record -k app -o u
	expect_text err 'needs a program'
	expect_status 2 wavetap record --duration soon
	if [ -e u ] || [ -e ran ]; then fail "a failed start left something"; fi
}

test_signals_reach_the_command_and_the_rings_are_drained() {
	local status=0
	wavetap record -o t -- emitting push:serving pairs:1000 touch:ready await:never &
	wait_until test -e ready
	kill -TERM $!
	wait $! || status=$?
	expect_equal $status 143
	expect_status 0 wavetap report --json t
	expect_json out '.records == 2001'
	expect_equal "$(state out serving unfinished)" 1
}

test_a_killed_program_leaves_every_event() {
	expect_status 137 wavetap record -o t -- emitting pairs:1234567 push:last die
	expect_status 0 wavetap report --json t
	expect_json out '.records == 2469135 and .lost == 0'
}

test_a_killed_recorder_leaves_a_readable_trace_and_a_running_program() {
	wavetap record -o t -- emitting pairs:100000 push:open touch:ready await:go \
		pairs:3000000 state touch:done >printed &
	wait_until test -e ready
	wait_until has_records t 200001
	kill -KILL $!
	touch go
	wait_until test -e 'done'
	expect_equal "$(cat printed)" untraced
	expect_status 3 wavetap report --json t
	expect_text err 'cut short at byte'
	expect_equal "$(state out open unfinished) $(state out work count)" '1 100000'
}

expect_unharmed_by_a_full_disk() {
	expect_text err "cannot write to $1: $2"
	expect_equal "$(cat out)" untraced
	expect_status 3 wavetap report --json "$1"
	expect_json out '.records > 1000'
}

test_a_full_disk_harms_only_the_rest_of_the_trace() {
	mkdir small
	unshare -rm true || skip "no mount namespaces here"
	# shellcheck disable=SC2016 # for the inner shell
	expect_status 1 unshare -rm sh -c 'mount -t tmpfs -o size=1m none small &&
		wavetap record -o small/t -- emitting noise:2000000 state; s=$?; cp small/t t; exit $s'
	mv t small/t
	expect_unharmed_by_a_full_disk small/t 'No space left'
}

test_a_limit_on_file_size_kills_neither_process() {
	expect_status 1 bash -c 'ulimit -f 1000; wavetap record -o t -- emitting noise:2000000 state'
	expect_unharmed_by_a_full_disk t 'File too large'
}

test_a_window_has_its_events_and_the_states_open_at_its_start() {
	local recorder
	wavetap record --paused -o t -- emitting push:serving pairs:1000 touch:1 await:a pairs:7 touch:2 \
		await:b pairs:500 pop:serving push:closing touch:3 await:c pairs:3 pop:closing &
	recorder=$!
	wait_until test -e 1 && wavetap resume $recorder && touch a
	wait_until test -e 2 && wavetap pause $recorder && touch b
	wait_until test -e 3 && wavetap resume $recorder && touch c
	wait $recorder
	expect_status 0 wavetap report --json t
	expect_json out '.records == 21 and .lost == 0 and .problems == []'
	expect_equal "$(state out work count) $(state out serving count) $(state out closing count)" '10 1 1'
	expect_status 1 wavetap pause $recorder
	expect_text err 'no running recorder'
}

test_after_its_duration_the_trace_is_whole_and_the_program_runs_on() {
	wavetap record --paused --duration 100ms -o t -- emitting push:idle touch:ready await:go pairs:9 2>log &
	wait_until test -e ready
	wavetap resume $!
	wait_until grep -q 'runs on untraced' log
	expect_status 0 wavetap report --json t
	expect_json out '.states[0] | .name == "idle" and .total_ns >= 100000000'
	touch go
	wait $!
}

test_a_flight_recording_keeps_the_latest_and_the_quiet() {
	wavetap record --flight-size 256K -o t.wavetap -- emitting push:stuck mark:early fork push:main \
		noise:300000 mark:late touch:ready await:go noise:300000 mark:end end &
	wait_until test -e ready
	wavetap snapshot $!
	kill -USR1 $!
	wait_until test -e t-2.wavetap
	touch go
	wait $!
	expect_status 0 wavetap report --json t-1.wavetap
	expect_json out '.records < 100000 and .lost == 0'
	expect_equal "$(state out late count) $(state out main unfinished) $(state out stuck unfinished)" '1 1 1'
	expect_status 0 wavetap report --json t.wavetap
	expect_equal "$(state out late count)/$(state out end count) $(state out stuck unfinished)" '/1 1'
	(($(stat -c %s t.wavetap) < 600000)) || fail "the flight recording is not bounded"
}

test_works_from_a_folder_with_spaces() {
	mkdir 'my tools'
	cp -r "$BUILD/bin" "$BUILD/lib" 'my tools'
	expect_status 0 'my tools/bin/wavetap' record -o t -- emitting pairs:1
	expect_equal "$(grep -vc '^wavetap: wrote 2 records' err)" 0
}

test_a_recorder_with_few_descriptors_takes_every_ring() {
	prlimit --nofile=40: wavetap record -o t -- emitting descriptors:1024 touch:ready await:go \
		threads:100 1 touch:sent &
	wait_until test -e ready
	kill -STOP $!
	touch go
	wait_until test -e sent
	kill -CONT $!
	wait $!
	has_records t 200
}

test_a_flight_recording_keeps_the_losses_of_a_process_with_no_ring() {
	wavetap record --flight -o t -- emitting pairs:0 descriptors:3 pairs:50 descriptors:64
	expect_status 0 wavetap report --json t
	expect_json out '.records == 0 and .lost == 100'
}

test_a_folder_of_snapshots_counts_each_record_once() {
	wavetap record --flight -o traces/ -- emitting pairs:10 touch:1 await:a pairs:5 touch:2 await:b pairs:2 &
	wait_until test -e 1 && wavetap snapshot $! && touch a
	wait_until test -e 2 && wavetap snapshot $! && touch b
	wait $!
	expect_status 0 wavetap report --json traces
	expect_json out '.records == 34 and .lost == 0 and .problems == []'
	expect_equal "$(state out work count)" 17
}

test_a_start_that_fails_replaces_nothing() {
	mkdir d
	echo precious >d/t
	expect_status 127 wavetap record --force -o d/t -- ./no-such-program
	expect_status 1 wavetap record --force -o d/t -k nonsense -- true
	expect_equal "$(cat d/t) $(ls -A d)" 'precious t'
	wavetap record --force -o d/t -- emitting pairs:1
	expect_equal "$(ls -A d)" t
}

test_force_replaces_what_a_link_leads_to() {
	ln -s /proc/self/fd/1 stdout
	wavetap record --force -o stdout -- emitting pairs:1 >t
	[ -L stdout ] || fail "the link is gone"
	has_records t 2
	ln -s nowhere dangling
	expect_status 1 wavetap record --force -o dangling -- true
	expect_text err 'a link that leads nowhere'
	expect_status 1 sh -c 'exec >gone; rm gone; wavetap record --force -o stdout -- true'
	[ -L stdout ] || fail "the link to a deleted file is gone"
}

test_a_fifo_takes_a_trace_and_the_wait_for_its_reader_can_be_ended() {
	mkfifo fifo
	expect_status 124 timeout -k 20 0.3 wavetap record -o fifo -- true
	cat fifo >t &
	wavetap record -o fifo -- emitting pairs:3
	wait $!
	has_records t 6
	expect_status 2 wavetap record -o - -- true
	expect_status 2 wavetap record -o '' -- true
}

test_json_is_valid_whatever_the_path() {
	local odd=$'\xff\xc2\x9b"{,\\\n' shown='\ufffd\u009b\"{,\\\n'
	wavetap record --json -o "t$odd" -- emitting pairs:1 >record.json
	wavetap export --json -f csv -o "c$odd" "t$odd" >export.json
	wavetap report --json "t$odd" >report.json
	expect_json record.json ".path == \"t$shown\""
	expect_json export.json ".output == \"c$shown\""
	expect_json report.json ".input == \"t$shown\""
	! LC_ALL=C grep -a $'[\xff\x9b]' ./*.json || fail "a raw byte was printed"
}

test_a_pipe_that_nobody_empties_holds_up_no_signal() {
	local status=0
	mkfifo fifo
	exec 3<>fifo
	wavetap record -o fifo --ring-size 64K --wait 300ms -- \
		emitting noise:200000 touch:ready await:never 2>err &
	wait_until test -s ready
	kill -TERM $!
	wait_until test ! -e "/proc/$(cat ready)"
	wait_until grep -q 'cannot write to fifo' err
	wait $! || status=$?
	expect_equal $status 143
}

test_a_slow_pipe_gets_the_whole_trace() {
	mkfifo fifo
	for stage in --force --stage=local; do
		{ sleep 0.3 && cat; } <fifo >t &
		wavetap record -o fifo "$stage" --wait 1m -- emitting noise:100000
		wait $!
		has_records t 100000
	done
}

test_runs_a_script_that_names_no_interpreter() {
	echo 'emitting "$@"; exit 5' >job
	chmod +x job
	expect_status 5 wavetap record -o t -- ./job 'mark:two words'
	has_records t 1
}

test_ctrl_c_finishes_the_trace_and_ends_the_script_around_it() {
	echo 'wavetap record -o t -- emitting pairs:4 touch:ready await:never; touch went-on' >job
	{
		wait_until test -e ready
		printf '\003'
		wait_until has_records t 8
	} | env --default-signal=INT script -qec 'exec bash job' /dev/null >screen || true
	expect_status 0 wavetap report t
	[ ! -e went-on ] || fail "the script went on"
}

run_tests "$@"
