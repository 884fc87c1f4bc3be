#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# libwavetap-emit inside programs that do what programs do.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

# trace STEP...: records `emitting STEP...`, and reports on it into r.json.
trace() {
	expect_status 0 wavetap record -o t -- emitting "$@"
	wavetap report --json t >r.json
}

test_every_event_reaches_the_report() {
	trace push:outer pairs:1000 mark:here count:-5 pop:outer
	expect_json r.json '.records == 2004 and .lost == 0'
	expect_equal "$(state r.json work count) $(state r.json outer count)" '1000 1'
	wavetap dump t >dump.txt
	expect_text dump.txt 'mark here'
	expect_text dump.txt 'counter level.*value=-5'
}

test_times_are_unix_time_on_both_clocks() {
	local before after start duration
	for clock in --force --monotonic; do
		rm -f t t.csv
		wavetap record "$clock" -o t -- emitting time push:nap sleep:50 pop:nap time >printed
		{ read -r before && read -r after; } <printed
		wavetap export t -f csv -o t.csv
		read -r start duration < <(csv_columns t.csv name start_ns duration_ns | awk '$1 == "nap" { print $2, $3 }')
		((start > before - 100000 && duration >= 50000000 && start + duration < after + 100000)) ||
			fail "$clock: $before, $start + $duration, $after"
	done
}

test_nothing_happens_outside_a_recording() {
	expect_equal "$(emitting labels:1000 pairs:1000 message:10 fork pairs:1 end state)" untraced
	expect_equal "$(WAVETAP_RECORDER=nonsense emitting pairs:1 state)" untraced
	expect_equal "$(ls)" ''
}

test_many_threads_lose_nothing() {
	trace threads:8 200000 threads:1000 3
	expect_json r.json '.records == 3206000 and .lost == 0'
}

test_a_small_ring_waits_and_shows_it() {
	wavetap record --ring-size 16K --wait 1m -o t -- emitting pairs:100000
	wavetap report --json t >r.json
	expect_json r.json '.records == 200000 and .lost == 0 and .stalled_on_recorder_ns > 0'
}

test_a_full_ring_drops_and_counts() {
	wavetap record --ring-size 16K --wait 10ms -o t -- emitting pairs:10 touch:ready await:go \
		push:outer pairs:10000 touch:full await:on sleep:300 pairs:5 pop:outer 2>err &
	wait_until test -e ready
	kill -STOP $!
	touch go
	wait_until test -e full
	kill -CONT $!
	touch on
	wait $!
	expect_text err 'records were lost'
	expect_status 0 wavetap report --json t
	expect_json out '.lost > 18000 and .records + .lost == 20032 and .problems == []'
}

test_a_forked_child_has_its_own_rings_and_labels() {
	trace push:parent fork mark:child pairs:10 fork pairs:1 end mark:parent2 pop:parent
	expect_equal "$(state r.json child count) $(state r.json work count)" '1 11'
	rm t
	trace mark:first clone mark:first mark:child end mark:parent
	expect_equal "$(state r.json first count) $(state r.json child count) $(state r.json parent count)" '2 1 1'
}

test_exec_keeps_what_came_before() {
	trace push:left pairs:100 exec mark:after pairs:100
	expect_json r.json '.records == 402 and .problems == []'
	expect_equal "$(state r.json left unfinished) $(state r.json after count)" '1 1'
}

test_a_thread_may_emit_from_its_destructors() {
	trace destructor:late
	expect_json r.json '.problems == []'
	expect_equal "$(state r.json late count) $(state r.json late unfinished)" '1 0'
}

test_dlclose_is_safe() {
	wavetap record -o t -- emit-dlclose "$BUILD/lib/libwavetap-emit.so"
	wavetap report --json t >r.json
	expect_equal "$(state r.json loaded count)" 3
}

test_a_program_may_close_all_its_descriptors() {
	trace pairs:10 close-all:decoy mark:new pairs:400000 threads:2 10
	expect_json r.json '.records == 800061 and .lost == 0'
	[ ! -s decoy ] || fail "something was written to the program's own file"
}

test_events_that_can_have_no_ring_are_counted() {
	trace pairs:1 descriptors:3 threads:1 50 descriptors:64
	expect_json r.json '.records == 2 and .lost == 100'
}

test_a_signal_handler_may_emit() {
	wavetap record -o t -- emitting interrupted:200 >offered
	wavetap report --json t >r.json
	expect_json r.json ".records + .lost == $(cat offered) and .lost <= 250 and .problems == []"
}

test_a_wrong_pop_is_reported_with_its_place() {
	trace touch:pid push:a push:b pop:a push:c pop:typo pop:c pop:c
	jq -r '.problems[]' r.json >problems
	expect_text problems "$(cat pid).*the pop of \"a\" does not match the push of \"b\""
	expect_text problems 'the pop of "typo" does not match the push of "c"'
	expect_text problems 'the pop of "c" matches no push'
	expect_equal "$(state r.json a unfinished) $(state r.json b unfinished) $(state r.json c unfinished)" '0 1 0'
}

test_labels_stay_text() {
	trace mark:$'a\e[31m\n"\xff'
	expect_json r.json '.states[0].name == "a\u001b[31m\n\"\ufffd"'
	for command in report dump; do
		wavetap $command t >text
		! grep -q $'\e' text || fail "$command printed an escape"
	done
}

test_tables_print_any_character_in_any_locale() {
	trace mark:$'gr\xc3\xbc\xc3\x9f \xe6\xb3\xa2 \xcd\xb8\xef\xbf\xbf'
	for locale in C C.UTF-8 no_SUCH.locale; do
		LC_ALL=$locale timeout 60 wavetap report t >text
		expect_text text $'^gr\xc3\xbc\xc3\x9f \xe6\xb3\xa2 '
	done
}

test_labels_past_the_limit_keep_their_events() {
	wavetap record -o t -- emitting labels:262150
	wavetap dump t >text
	expect_equal "$(grep -c 'mark label' text) $(grep -c '(no label)' text)" '262143 7'
}

test_a_large_message_arrives_whole() {
	wavetap record --ring-size 64K --wait 1m -o t -- emitting message:1000000 message:5
	wavetap dump t >text
	expect_equal "$(grep -oE 'x{5,}' text | awk '{ print length }' | xargs)" '1000000 5'
}

test_a_scribbled_ring_costs_only_itself() {
	trace pairs:10 scribble threads:1 20
	expect_json r.json '.records == 60 and .lost > 0 and any(.notes[]; test("no longer recorded"))'
}

test_a_vfork_child_leaves_its_parent_traced() {
	trace vfork:first pairs:5 vfork:second
	expect_json r.json '.records == 11 and .lost == 1 and .notes == []'
	rm t
	trace fork pairs:0 vfork:first pairs:5 end
	expect_json r.json '.records == 10 and .lost == 1 and .notes == []'
}

test_a_process_that_can_share_no_memory_is_named() {
	expect_status 0 wavetap record -o t -- prlimit --fsize=0 emitting pairs:5
	expect_text err 'process [0-9]+ could not share memory.*File too large'
	! grep 'made no event' err || fail "the program is blamed"
}

test_fork_handlers_may_make_labels_and_events() {
	expect_status 0 wavetap record -o t -- timeout -s KILL 60 emitting atfork:forking fork end
	wavetap report --json t >r.json
	expect_json r.json '.records == 3 and .lost == 0'
}

run_tests "$@"
