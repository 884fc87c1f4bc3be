#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# ovni traces that ovniemu gives up on.
# shellcheck source=tests/ovni.sh
. "$(dirname "$0")/../ovni.sh"

STREAM=trace/loom.node/proc.10/thread.11/stream

# rejects CAUSE EVENT...: the cause is named with its place, and the MPI call after it is kept.
rejects() {
	local cause=$1
	shift
	events "OHx 0" "$@" "MS[" "MS]" OHe | thread node 10 11
	expect_status 3 wavetap report --all trace
	expect_text err "$STREAM.obs: offset [0-9]+: ...: .*$cause"
	expect_text out "^MPI_Send +MPI function +1 +10 ns"
}

# rejects_metadata CAUSE JQ_FILTER
rejects_metadata() {
	events "OHx 0" TLi TLI OHe | thread node 10 11 "$2"
	expect_status 3 wavetap report trace
	expect_text err "stream.(json|obs): .*$1"
	expect_text out "^Library code: Interface function +TAMPI subsystem +1 +10 ns"
}

# overwrite OFFSET BYTES
overwrite() {
	printf '%b' "$2" | dd of=$STREAM.obs bs=1 seek="$1" conv=notrunc status=none
}

test_bad_events() {
	local deep
	rejects "unknown event" TZz
	expect_text err "offset 24: TZz"
	rejects "model of 2021" "TS["
	rejects "no stream requires the model nodes" "DT[" "DT]"
	rejects "empty stack" TLI
	rejects "on top of itself" TLi TLi TLI TLI
	rejects "set already" VPr VPr
	rejects "set already" "OF]"
	rejects "state is Paused" OHp TLi TLI OHr
	rejects "resumes, but its state is Running" OHr
	rejects "between KCO and KCI" KCO VAs VAS KCI
	rejects "out of its CPU already" KCO KCO KCI
	rejects "no CPU with index 3" "OAs 3"
	rejects "already has" "OAr 0 11"
	rejects "no thread 99" "OAr 1 99"
	rejects "payload has 0 bytes" OAs
	rejects "mark type 9 is not defined" "OM= 1L 9"
	rejects "mark type -1 is not defined" "OM= 1L -1"
	rejects "is a stack" "OM= 1L 7"
	rejects "is 0" "OM[ 0L 7"
	rejects "1 counters are named" "VWC 1L 2L"
	mapfile -t deep < <(yes VAs | head -n 513)
	rejects "more than 512" "${deep[@]}"
}

test_bad_tasks() {
	local made=('VYc 1 "t' "VTc 1 1" "VTc 2 1" "VTC 3 1")
	rejects "type 4 was never created" "VTc 1 4"
	rejects "task 4 was never created" "VTx 4 0" "VTe 4 0"
	rejects "type 1 exists already" "${made[@]}" 'VYc 1 "u'
	rejects "task 1 exists already" "${made[@]}" "VTc 1 1"
	rejects "already running" "${made[@]}" "VTx 1 0" "VTx 1 0"
	rejects "cannot nest over task 1" "${made[@]}" "VTx 1 0" "VTx 2 0"
	rejects "must be resumed" "${made[@]}" "VTx 1 0" "VTp 1 0" "VTx 1 0"
	rejects "may not pause" "${made[@]}" "VTx 3 1" "VTp 3 1"
	rejects "may not run again" "${made[@]}" "VTx 3 1" "VTe 3 1" "VTx 3 1"
	rejects "may not run again" '6Yc 1 "t' "6Tc 1 1" "6Tx 1" "6Te 1" "6Tx 1"
	rejects "body id is 0" "${made[@]}" "VTx 3 0"
	rejects "not executing" "${made[@]}" "VTe 1 0"
	rejects "not on top" "${made[@]}" "VTx 1 0" "VTp 1 0" "VTx 2 0" "VTr 1 0"
	rejects "is not paused" "${made[@]}" "VTx 1 0" "VTr 1 0"
}

test_a_bad_pop_spares_the_outer_states() {
	rejects "pop mismatch" TLi TQA TCi TTw TCI TLI
	expect_status 3 wavetap report --json trace
	expect_state "Library code: Interface function" 1 50
	expect_state "Communication: Issuing a non-blocking operation" 1 20
}

test_bad_metadata() {
	rejects_metadata "unfinished stream" 'del(.ovni.finished)'
	rejects_metadata "lists no CPU" 'del(.ovni.loom_cpus)'
	rejects_metadata "same index 0" '.ovni.loom_cpus[1].index = 0'
	rejects_metadata "lacks the index 1" 'del(.ovni.loom_cpus[1])'
	rejects_metadata "tampi in version 1.1.0" '.ovni.require.tampi = "1.1.0"'
	rejects_metadata "version is not 3" '.version = 4'
	rejects_metadata "lacks ovni.tid" 'del(.ovni.tid)'
	rejects_metadata "app_id" '.ovni.app_id = "one"'
	rejects_metadata "not below ovni.nranks" '.ovni += {rank: 2, nranks: 2}'
	rejects_metadata "mark type 100" '.ovni.mark["100"] = {}'
	rejects_metadata "not a JSON object" '[.]'

	echo '{"version": 3, "ovni": {' >$STREAM.json
	to_paraver 3
	expect_text err "$STREAM.json: offset 25: invalid JSON"
	expect_row cpu 2 20 "10=3 20=0"
	rm $STREAM.json
	to_paraver 3
	expect_row thread 1 2 "0=11 30=0"
}

test_threads_that_disagree() {
	events "OHx 0" OHe | thread node 10 11
	events "OHx 0" OHe | thread node 10 12 '.ovni.app_id = 2 | .ovni.mark["7"].labels["1"] = "other"'
	events "OHx 1" OHe | thread node 10 13 '.ovni.tid = 11 | .ovni.mark["7"].title = "Other"'
	events "OHx 2" OHe | thread node 10 14 '.ovni.part = "device"'
	to_paraver 3
	expect_text err "thread.12/stream.obs: offset 8: OHx: oversubscribed"
	expect_text err "thread.12/stream.json: ovni.app_id is 2, but 1"
	expect_text err "thread.12/stream.json: .* has two labels"
	expect_text err "thread.13/stream.json: mark type 7 conflicts"
	expect_text err "thread.13/stream.obs: thread 11 also has"
	expect_text err "thread.14/stream.obs: its events are skipped"
	expect_equal "$(grep -c '^TH' prv/thread.row)" 3
}

test_a_cut_thread_is_unknown_and_frees_its_cpu() {
	events "OHx 0" TLi TCi TCI TLI OHe | thread node 10 11
	printf '%s\n' "OHx 2000 0" "OHe 2010" | thread node 10 12
	truncate -s -17 $STREAM.obs
	to_paraver 3
	expect_text err "$STREAM.obs: offset 60: truncated"
	expect_equal "$(wc -l <err)" 1
	expect_row thread 1 20 "10=3 20=1 30=0"
	expect_row thread 1 4 "0=1 30=0"
	expect_row cpu 1 2 "0=11 30=0 1000=12 1010=0"
}

test_reading_resumes_after_corrupt_bytes() {
	events "OHx 0" TLi TCi TCI TTw TTW TLI TQa TQA OHe | thread node 10 11
	overwrite 60 '\xff\xff\xff\xff\0\0\0\0\0\0\0\0\0\0\0\0\0'
	to_paraver 3
	expect_text err "$STREAM.obs: offset 60: skipped 24 corrupt bytes"
	expect_equal "$(wc -l <err)" 1
	expect_row thread 1 20 "10=3 20=1 30=0 60=2147483647 70=5 80=0"
	expect_text prv/thread.pcf '^2147483647 +\(unknown\)'
}

test_a_wrong_clock_moves_one_event() {
	for clock in 3 999999; do
		printf '%s\n' "OHx 100 0" "TLi 110" "TCi $clock" "TCI 130" "TLI 140" "OHe 150" | thread node 10 11
		expect_status 3 wavetap report --json trace
		expect_text err "$STREAM.obs: offset (36|48): the clock goes backwards"
		expect_state "Library code: Interface function" 1 30
	done
}

test_wrong_header() {
	events "OHx 0" TLi TLI OHe | thread node 10 11
	overwrite 4 '\2'
	to_paraver 3
	expect_text err "offset 4: stream version 2"
	overwrite 0 xxxx
	to_paraver 3
	expect_text err "offset 0: wrong magic"
	expect_row thread 1 20 "10=3 20=0"
}

test_nothing_usable() {
	thread node 10 11 </dev/null
	expect_status 1 wavetap report trace
	expect_text err "never ends"
	rm $STREAM.obs
	expect_status 1 wavetap report trace
	expect_text err "$STREAM.obs: .*No such file"
}

test_clocks_of_hosts() {
	printf '%s\n' "OHx 1 0" "OHe 2" | thread a 10 11
	printf '%s\n' "OHx 7200000000000 0" "OHe 7200000000001" | thread a 10 12
	to_paraver 0
	printf '%s\n' "OHx 7200000000000 0" "OHe 7200000000001" | thread b 10 11
	printf '%s\n' header "0 a 0 0 0" "1 a 0 0 0" "2 c 0 0 0" "3 b soon 0 0" >trace/clock-offsets.txt
	to_paraver 3
	expect_text err "loom.b/.*over one hour apart"
	expect_text err "line 3: host a is listed twice"
	expect_text err "line 4: host c matches no loom"
	expect_text err "line 5: expected rank"
}

test_random_damage() {
	local size status
	ovni-generate trace tasks 2 60 >/dev/null
	STREAM=trace/loom.big/proc.1000/thread.1000/stream
	cp $STREAM.obs whole
	size=$(stat -c %s whole)
	RANDOM=1
	for ((round = 0; round < 15; round++)); do
		cp whole $STREAM.obs
		for ((i = 0; i < 4; i++)); do
			overwrite $((RANDOM % size)) "$(printf '\\x%x\\x%x' $((RANDOM % 256)) $((RANDOM % 256)))"
		done
		status=0
		wavetap export trace -f paraver -o "prv$round" 2>err || status=$?
		[[ $status == [03] ]] || fail "round $round: status $status: $(cat err)"
		sed 1d "prv$round/thread.prv" | sort -c -s -t: -n -k 6,6
	done
}

run_tests "$@"
