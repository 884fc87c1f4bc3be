#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Programs that link libovni, under `wavetap record`.
# shellcheck source=tests/ovni.sh
. "$(dirname "$0")/../ovni.sh"

# record STATUS COMMAND...: into the file `recorded`, whose report is then in `out` and `err`.
record() {
	local status=$1
	shift
	[ ! "${SANITIZE:-}" ] || set -- env "LD_PRELOAD=$BUILD/lib/sanitized/libovni.so.1" "$@"
	expect_status "$status" wavetap record --force -o recorded -- "$@"
	expect_status 0 wavetap report --json recorded
}

expect_no_problem() {
	[ ! -s err ] || fail "$(cat err)"
	expect_json out '.lost == 0 and (.notes | map(select(test("silent"))) == [])'
}

test_exports_the_35_functions() {
	nm -D --defined-only "$BUILD/lib/wavetap/libovni.so.1" >symbols
	expect_equal "$(grep -c ' T ovni_' symbols)" 35
	expect_equal "$(grep -v ' T ovni_' symbols | cut -d' ' -f3)" dlopen
}

test_a_recording_reads_like_a_folder() {
	printf '%s\n' "OHx 100 1" 'VYc 110 1 "main' "VTc 120 4 1" "VTx 130 4 0" "TLi 200" "OM[ 210 1L 7" \
		"OU[ 400" "KCO 320" "KCI 330" "OU] 400" "VWC 410 77L" "OAs 420 2" \
		"OU[ 500" "KCO 140" "KCI 150" "KCO 101" "KCI 103" "OU] 500" \
		"OM] 510 1L 7" "TLI 520" "VTe 530 4 0" "OHe 600" >script
	thread node 100 200 '.ovni += {rank: 0, nranks: 2}' <script
	to_paraver 0
	mv prv folder
	record 0 ovni-calls play <script
	expect_no_problem
	to_paraver 0 recorded
	expect_row thread 1 45 "1=3 3=0 40=3 50=0 220=3 230=0"
	diff <(sort folder/thread.prv) <(sort prv/thread.prv)
	# In a recording, types 1 and 2 of a CPU are the ids that the kernel gave.
	diff <(awk -F: '$7 > 2' folder/cpu.prv | sort) <(awk -F: '$7 > 2' prv/cpu.prv | sort)
	diff folder/thread.row prv/thread.row
	diff folder/cpu.row prv/cpu.row
}

test_late_events_in_any_order() {
	{
		printf '%s\n' "OHx 0 0" "OU[ 1000"
		seq 300 -1 1 | awk '{ print $1 % 2 ? "KCO" : "KCI", $1 }'
		printf '%s\n' "OU] 1000" "OHe 1000"
	} >script
	record 0 ovni-calls play <script
	expect_no_problem
	expect_state "Context switch: Out of the CPU" 150 150
}

test_a_flight_recording_lacks_only_beginnings() {
	expect_status 137 wavetap record --flight-size 128K -o recorded -- ovni-calls killed 500000
	expect_status 0 wavetap report --json recorded
	expect_json out '.records < 3000000 and (.states[] | select(.name == "MPI_Send") | .count > 0)'
	! grep -v "never ends" err || fail "false complaints"
}

# Returns once the reader of this pipe has taken all that came before.
push_through() {
	awk -v clock="$1" 'BEGIN { for (i = 0; i < 30000; i++) print "OB.", clock }'
}

# play_in_two OPTION REQUESTS BEFORE AFTER: each `wavetap REQUEST` comes between two scripts.
play_in_two() {
	local recorder request preload=()
	[ ! "${SANITIZE:-}" ] || preload=(env "LD_PRELOAD=$BUILD/lib/sanitized/libovni.so.1")
	mkfifo script
	wavetap record "$1" -o recorded -- "${preload[@]}" ovni-calls play <script &
	recorder=$!
	{
		tr , '\n' <<<"$3"
		push_through 250
		for request in $2; do wavetap "$request" $recorder; done
		tr , '\n' <<<"$4"
	} >script
	wait $recorder
	expect_status 0 wavetap report --json recorded
}

test_a_window_lacks_only_beginnings() {
	play_in_two --paused resume 'OHx 100 1,TLi 200' 'TLI 300,TLi 400,TLI 500,OHe 600'
	expect_no_problem
}

test_a_pause_leaves_made_up_times_as_they_are() {
	play_in_two --force 'pause resume' 'OHx 100 1' 'TLi 400,TLI 500,OHe 600'
	expect_equal "$(state out 'Library code: Interface function' total_ns)" 100
	expect_json out '.duration_ns == 500'
	rm script recorded
	play_in_two --paused resume 'OHx 100 1' 'TLi 400,TLI 500,OHe 600'
	expect_equal "$(state out 'Library code: Interface function' total_ns)" 100
}

test_a_snapshot_moves_no_record_that_is_written_late() {
	play_in_two --flight snapshot 'OHx 100 1,TLi 200' 'TLI 300,OHe 600'
	expect_equal "$(state out 'Library code: Interface function' total_ns)" 100
}

test_sigkill_loses_nothing() {
	record 137 ovni-calls killed 100000
	expect_json out '.records == 3 * (200000 + 3) and .lost == 0'
	expect_state MPI_Send 300000
	expect_text out MPI_Wait
	expect_text out solve
	expect_text err "thread 201 never ends"
	to_paraver 0 recorded
	expect_equal "$(tail -n 3 prv/thread.row | paste -sd,)" "TH 1.200,TH 1.201,TH 1.202"
}

test_the_whole_interface() {
	record 0 ovni-calls rest
	expect_no_problem
	expect_json out '.records == 6'
	expect_state solve 1
	expect_json out '.attributes[-1] | .key == "app" and (.json | fromjson).a.b[1] == -2000'
	[ ! -e ovni ] || fail "a trace folder was made"
}

test_outside_a_recording() {
	LD_LIBRARY_PATH=$BUILD/lib/wavetap expect_status 0 ovni-calls rest
	LD_LIBRARY_PATH=$BUILD/lib/wavetap expect_status 0 ovni-calls misuse
}

test_forked_ranks() {
	record 0 ovni-calls fork
	expect_no_problem
	expect_state MPI_Barrier 2
	expect_text out "rank 1"
}

test_the_clock_is_the_kernels() {
	record 0 ovni-calls clocks 1000000
}

test_misuse_is_told_and_survived() {
	local cause
	record 0 ovni-calls misuse
	for cause in "ovni_version_check_str.*2.0.0" "ovni_ev_emit.*OB.*not called ovni_thread_init" \
		"ovni_flush.*not called" "ovni_proc_fini.*before ovni_proc_init" "ovni_proc_init.*before" \
		"4 is no rank of 4" "ovni_add_cpu.*negative" 'bad model name "a.b"' 'bad version "one"' \
		"ovni_ev_emit.*event is NULL" "code is NULL" "size of 1 is too small" "no room for 10" \
		"already has a payload" "2097152 bytes are too many" "ovni_payload_add.*is a jumbo" \
		"MS\[: the clock goes backwards" "MS\]: the clock .* out of range" "ovni_mark_push.*is 0" \
		"mark type 9 is not defined" "MW\]: pops from an empty stack" 'no attribute "missing"' \
		"another type" "invalid JSON" "no number nan" 'cannot set "ovni.tid.below"' \
		"type 100 is not" "type 1 has no title" "type 7 is already" "type 2 is not defined" \
		"value 0 is not above" "already has a label" "OB.: .*already called ovni_thread_free" \
		"ovni_thread_free.*already" "ovni_thread_init.*already" "the tid is 0"; do
		expect_text err "$cause"
	done
	expect_json out '.records == 10'
	expect_state MPI_Send 1 0
}

test_wins_over_an_installed_library() {
	ulimit -c 0
	expect_status 127 ovni-calls silent
	record 0 ovni-calls-with-rpath rest
	expect_json out '.records == 6'
}

test_wins_over_dlopen() {
	ulimit -c 0
	expect_status 134 ovni-dlopen "$BUILD/tests/mocks/ovni/libovni.so" emit
	for name in libovni.so.1 libovni.so "$BUILD/tests/mocks/ovni/libovni.so.1"; do
		record 0 ovni-dlopen "$name" emit
		expect_json out '.records == 1'
	done
}

test_a_silent_runtime_is_named() {
	record 0 ovni-calls silent
	expect_text out "ovni-calls links libovni but stayed silent: its own instrumentation switch is off"
	[ ! "${SANITIZE:-}" ] || return 0 # a sanitizer's own dlopen() hides the run path
	record 0 ovni-dlopen libnosv.so
	expect_text out "libnosv.so links libovni .* set NOSV_CONFIG_OVERRIDE"
}

test_other_programs_are_left_alone() {
	expect_status 0 wavetap record -o recorded -- cat /proc/self/maps
	expect_text out libovni.so.1
	! grep libwavetap-emit out || fail "it was loaded"
	expect_status 0 wavetap report recorded
	! grep -i ovni out || fail "ovni is mentioned"
}

run_tests "$@"
