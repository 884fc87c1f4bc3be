#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Jobs with a recorder for each rank. Hosts are namespaces of this machine.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/mpi.sh
. "$ROOT/tests/mpi.sh"
# shellcheck source=tests/ascend.sh
. "$ROOT/tests/ascend.sh"

PATH=$BUILD/tests/generators:$PATH

# job CASE [OPTION...]: sets JOB to the command of one rank, which records into run/.
job() {
	JOB=(wavetap record -o run "${@:2}" -- "${RANK_ENV[@]}" "$PROGRAMS/mpi-job" "$1")
}

# report STATUS: of run/, into `out`.
report() {
	expect_status "$1" wavetap report --json run
}

# rows LIST MEMBER...: of the report, as "a b; a b".
rows() {
	local members="${*:2}"
	jq -r ".$1 | map([.${members// /, .}] | map(tostring) | join(\" \")) | join(\"; \")" out
}

# communications: of run/, as "FROM_ROW SENT TO_ROW RECEIVED BYTES TAG".
communications() {
	wavetap export run --force -f paraver -o paraver
	awk -F: '$1 == 3 { print $5, $6, $11, $12, $14, $15 }' paraver/thread.prv
}

# hang RANKS COMMAND...: runs the launcher's command until the ranks hang, and ends their recorders
# as a time limit does. A launcher would follow that with SIGKILL.
hang() {
	"${@:2}" >log 2>&1 &
	local launcher=$! rank
	for ((rank = 0; rank < $1; rank++)); do
		wait_until test -e "ready-$rank"
	done
	xargs kill -TERM <recorders
	wait_until all_have_ended
	touch over
	wait $launcher || true
}

all_have_ended() {
	[ -e ended ] && [ "$(wc -l <ended)" = "$(wc -l <recorders)" ]
}

# shellcheck disable=SC2016
NOTING=(sh -c '"$@" & echo $! >>recorders; wait; echo >>ended; until [ -e over ]; do sleep 0.05; done' -)

hang_in() {
	job "$2"
	hang "$1" "mpirun.$MPI" -n "$1" "${NOTING[@]}" "${JOB[@]}"
	report 0
}

need_namespaces() {
	NAMESPACES=(unshare --uts --time --fork)
	((EUID == 0)) || NAMESPACES+=(--map-root-user)
	"${NAMESPACES[@]}" true || skip "there are no UTS and time namespaces"
}

# on_host NAME SECONDS [VARIABLE=VALUE...]: sets HOST to what starts a command on a host of that
# name, whose monotonic clock is ahead by SECONDS.
on_host() {
	# shellcheck disable=SC2016
	HOST=("${NAMESPACES[@]}" --monotonic "$2" sh -c 'hostname "$0" && exec env "$@"' "$1" "${@:3}")
}

# as_task RANK COMMAND...: as srun starts it.
as_task() {
	SLURM_PROCID=$1 SLURM_STEP_NUM_TASKS=3 SLURM_STEP_ID=0 "${@:2}"
}

with_mpi_messages_are_matched() {
	job matching
	"mpirun.$MPI" -n 2 "${JOB[@]}"
	expect_equal "$(echo run/*)" "run/rank-0.wavetap run/rank-1.wavetap"
	report 0
	expect_equal "$(rows traffic from to messages bytes)" "0 1 9 45; 1 0 1 10"
	expect_json out '[.messages[]] == [10, 0, 0, 0, 0] and .blocked == [] and (has("verdict") | not)'
	# An arrow has the time of its send, and the size that its receive got.
	expect_equal "$(communications | awk '$1 == 1 && $3 == 2' | sort -k2n | cut -d ' ' -f 5,6 | xargs)" \
		"1 5 2 5 3 6 4 6 5 6 6 6 7 7 8 8 9 9"
}

test_a_send_that_an_interposer_passes_on_counts_once() {
	use_mpi openmpi
	[ -z "${SANITIZE:-}" ] || skip "the interposer would need the sanitizers' runtime"
	job ring
	"mpirun.$MPI" -n 2 -x "LD_PRELOAD=$PROGRAMS/mpi-lib-interposer" "${JOB[@]}"
	report 0
	expect_equal "$(state out MPI_Send count) $(state out MPI_Issend count)" "20 20"
	expect_json out '[.messages[]][:3] == [20, 0, 0]'
}

test_arrows_in_perfetto_join_the_calls() {
	need_perfetto
	make-job run 3 2
	wavetap export run -o t.pftrace
	wavetap export run -o t.csv
	"$ROOT/tests/check-perfetto" t.pftrace t.csv "select a.name || ' ' || b.name || ' ' || count(*)
		from flow join slice a on a.id = slice_out join slice b on b.id = slice_in
		where a.track_id != b.track_id group by a.name, b.name" >flows || exit
	expect_equal "$(<flows)" "MPI_Isend MPI_Waitall 12"
}

# A window makes an export take every record in time order.
expect_the_same_in_time_order() {
	wavetap export run -f paraver -o ahead
	wavetap export run -f paraver -o in-time --to 1000s
	cmp <(sort ahead/thread.prv) <(sort in-time/thread.prv)
	awk -F: 'NR > 1 { print ($1 == 3 && $12 > $6 ? $12 : $6) }' ahead/thread.prv | sort -cn
	cmp <(wavetap export run -f csv -o - | sort) <(wavetap export run -f csv -o - --to 1000s | sort)
}

test_generated_ranks_may_be_exported_out_of_order() {
	make-job run 5 2500 3
	expect_the_same_in_time_order
}

test_shuffled_receives_keep_their_arrows() {
	use_mpi openmpi
	job shuffle
	"mpirun.$MPI" -n 2 "${JOB[@]}"
	expect_the_same_in_time_order
	for row in 1 2; do
		expect_equal "$(communications | awk -v row=$row '$1 == row && !$6' | sort -sk2n | cut -d ' ' -f 5)" "$(seq 450)"
	done
	need_perfetto
	wavetap export run -o t.pftrace
	wavetap export run -o t.csv
	"$ROOT/tests/check-perfetto" t.pftrace t.csv "select a.name || ' ' || b.name || ' ' ||
		extract_arg(a.arg_set_id, 'debug.bytes') || ' ' || (b.ts + b.dur - a.ts)
		from flow join slice a on a.id = slice_out join slice b on b.id = slice_in" >flows || exit
	expect_equal "$(sort flows)" "$(communications | awk '{ print "MPI_Send MPI_Wait", $5, $4 - $2 }' | sort)"
}

test_too_many_receives_of_one_envelope_are_told_of() {
	make-shape run requests 4100
	report 0
	expect_text err '^wavetap: run: 3 receives completed before more than 4096 earlier requests'
	rm -r run
	make-shape run tags 4100
	report 0
	expect_json out '.problems == [] and .messages.matched == 4100'
}

test_the_late_rank_is_named() {
	make-job run 5 100
	report 0
	expect_json out '.messages.matched == 1000 and .waited_for[0].rank == 2'
	# Each time, four ranks wait 20 us in the reduction, and two nearly as long for a message.
	expect_json out '.waited_for[0] | (.in_collectives_ns - 8e6 | fabs) < 4e4 and (.in_messages_ns - 3.9e6 | fabs) < 2e5'
	expect_json out '[.waited_for[1:][].total_ns] | add < 1e5'
}

test_rooted_collectives_wait_one_way() {
	use_mpi openmpi
	job late
	"mpirun.$MPI" -n 3 "${JOB[@]}"
	report 0
	expect_json out '.waited_for | map(select(.in_collectives_ns > 1.5e8).rank) | contains([1, 2])'
}

test_one_core_gives_what_all_do() {
	make-job run 12 2500 3
	printf damage | dd of=run/rank-5.wavetap bs=1 seek=20000 conv=notrunc status=none
	expect_status 3 on_one_cpu wavetap report --json run
	mv out alone
	report 3
	cmp alone out
	expect_status 3 on_one_cpu wavetap export run -o alone.pftrace
	expect_status 3 wavetap export run -o all.pftrace
	cmp alone.pftrace all.pftrace
	expect_status 3 on_one_cpu wavetap export run -f paraver -o one
	expect_status 3 wavetap export run -f paraver -o all
	diff -rq one all
}

test_ranks_longer_than_a_chunk_are_matched() {
	make-job run 3 5000
	report 0
	expect_json out '[.messages[]] == [30000, 0, 0, 0, 0]'
	expect_equal "$(communications | awk '$4 > $2 && $4 - $2 < 50000' | wc -l)" 30000
}

test_matching_recovers_after_a_gap() {
	make-job run 3 10 0
	report 0
	expect_json out '.lost == 16 and [.messages[]] == [56, 2, 2, 0, 0]'
	expect_equal "$(communications | awk '$4 > $2 && $4 - $2 < 50000' | wc -l)" 56
}

test_a_missing_or_damaged_rank_costs_only_itself() {
	make-job run 6 10
	rm run/rank-2.wavetap
	report 3
	expect_text err 'no trace of rank 2 of 6'
	expect_json out '[.ranks[].rank] == [0, 1, 3, 4, 5] and .messages.matched == 80 and .blocked == []'
	expect_json out '[.traffic[].messages] == [range(12) | 10]'
	truncate -s 100 run/rank-3.wavetap
	report 3
	expect_text err 'rank-3.wavetap is cut short'
	expect_json out '[.ranks[].rank] == [0, 1, 4, 5] and .messages.matched == 60'
	expect_status 3 wavetap export run -o t.pftrace
	expect_text err 'no trace of ranks 2-3 of 6'
}

test_two_runs_in_one_folder_stay_apart() {
	make-job run 3 2
	make-job run 3 1
	report 0
	expect_json out '[.messages[]] == [18, 0, 0, 0, 0] and ([.traffic[].job] | unique) == [1, 2]'
}

test_many_ranks_need_few_descriptors() {
	make-job run 200 2
	ulimit -n 32
	report 0
	expect_json out '.messages.matched == 800'
}

with_mpi_deadlock_is_explained() {
	hang_in 3 deadlock
	expect_equal "$(jq -r .verdict out)" "deadlock: rank 0 waits in MPI_Recv for rank 1, \
which waits in MPI_Recv for rank 2, which waits in MPI_Recv for rank 0"
	expect_equal "$(rows blocked ranks call waiting_for)" "0-2 MPI_Recv from rank+1 tag 7 rank+1"
}

test_a_skipped_collective_is_a_deadlock() {
	use_mpi openmpi
	hang_in 2 skipped-collective
	expect_equal "$(jq -r .verdict out)" \
		"deadlock: rank 0 waits in MPI_Finalize for rank 1, which waits in MPI_Barrier for rank 0"
}

test_a_straggler_is_found_through_requests() {
	use_mpi openmpi
	hang_in 4 straggler
	expect_text out '3 of 4 ranks were waiting, in the end for rank 1 \(outside MPI\)'
	expect_equal "$(rows blocked ranks call waiting_for)" \
		"0 MPI_Waitall rank 1; 1 none, after MPI_Init null; 2-3 MPI_Barrier ranks 0-1"
	expect_equal "$(jq -r '.blocked[0].requests' out)" \
		"MPI_Irecv from rank 2 tag 3 (matched); MPI_Irecv from rank 1 tag 4"
}

# expect_no_message_before_its_time ERROR_NS
expect_no_message_before_its_time() {
	communications >messages
	expect_equal "$(wc -l <messages)" 40
	expect_equal "$(awk -v error="$1" '$4 + error < $2' messages)" ""
}

with_mpi_clocks_are_corrected() {
	need_namespaces
	[ -z "${SANITIZE:-}" ] || skip "the sanitizers need the real clocks"
	local command=("mpirun.$MPI") epoch=${EPOCHREALTIME/./}000 error name ranks seconds skew
	RANK_ENV=()
	job ring
	while read -r name ranks seconds skew; do
		on_host "$name" "$seconds" "SKEW=$skew $epoch" "LD_PRELOAD=$BUILD/tests/mocks/skewed-clocks.so"
		command+=(-n "$ranks" "${HOST[@]}" "${JOB[@]}" :)
	done <<-END
		a 1 10 0 0
		b 2 5000 7000000000 50000
		c 1 90000 -3000000000 -80000
	END
	UCX_HANDLE_ERRORS=none "${command[@]::${#command[@]}-1}"
	report 0
	expect_equal "$(rows clocks host aligned_by)" "a start and end; b start and end; c start and end"
	error=$(jq .alignment_error_ns out)
	expect_json out '.messages.matched == 40 and .messages.by_at_most_ns <= .alignment_error_ns'
	expect_json out '.clocks[1] | .offset_ns > 7e9 and (.drift_ppb - 5e7 | fabs) < .error_ns * 8 + 1e5'
	expect_no_message_before_its_time "$error"

	export WAVETAP_CLOCK_SYNC=off
	report 0
	expect_json out '.messages.by_at_most_ns > 9e9 and (.alignment | test("Unix time"))'
	expect_status 1 bash -c "$(declare -f); expect_no_message_before_its_time $error"
	expect_text err "got '[0-9]+ [0-9]+ [0-9]+ "
}

with_mpi_fortran_is_aligned_and_matched() {
	need_namespaces
	[ -e "$PROGRAMS/mpi-fortran-90" ] || skip "gfortran is not installed"
	JOB=(wavetap record -o run -- "${RANK_ENV[@]}" "$PROGRAMS/mpi-fortran-90")
	on_host far 1000
	"mpirun.$MPI" -n 1 "${JOB[@]}" : -n 1 "${HOST[@]}" "${JOB[@]}"
	report 0
	expect_json out '[.clocks[].aligned_by] == ["start and end", "start and end"]'
	expect_json out '.messages | .matched > 0 and .unmatched_sends + .unmatched_receives == 0'
}

test_the_first_measurement_serves_a_job_that_is_killed() {
	use_mpi openmpi
	need_namespaces
	job crash --stage local
	on_host far 1000
	hang 2 "mpirun.$MPI" -n 1 "${NOTING[@]}" "${JOB[@]}" : -n 1 "${HOST[@]}" "${NOTING[@]}" "${JOB[@]}"
	report 0
	expect_json out '[.clocks[].aligned_by] == ["start", "start"] and .messages.matched == 20'
	expect_json out '.clocks[1] | (.offset_ns | fabs) <= .error_ns + 1e6'
	expect_equal "$(ls local)" ""
}

with_mpi_a_rank_without_the_shim_hangs_nothing() {
	job ring
	local bare=(env ASAN_OPTIONS=detect_leaks=0 "$PROGRAMS/mpi-job" ring) other
	mkdir other
	(cd other && timeout 100 "mpirun.$MPI" -n 1 "${bare[@]}" : -n 1 "${JOB[@]}") &
	other=$!
	timeout 100 "mpirun.$MPI" -n 2 "${JOB[@]}" : -n 1 "${bare[@]}"
	wait $other
	report 3
	expect_json out '[.ranks[].rank] == [0, 1] and .messages.matched == 10'
}

# Hydra starts the ranks, but they find what srun would have set, and so use no name service.
test_the_roll_call_under_slurm_uses_the_folder() {
	use_mpi mpich
	need_namespaces
	job ring
	on_host far 1000
	local task=(env -u MPI_LOCALRANKID SLURM_JOB_ID=7 SLURM_STEP_ID=0)
	"mpirun.$MPI" -n 1 "${task[@]}" "${JOB[@]}" : -n 1 "${task[@]}" "${HOST[@]}" "${JOB[@]}"
	report 0
	expect_json out '[.clocks[].aligned_by] == ["start and end", "start and end"]'
	expect_equal "$(ls -A run)" $'rank-0.wavetap\nrank-1.wavetap'

	# The hosts share no folder.
	mkdir far
	rm -r run
	timeout 100 "mpirun.$MPI" -n 1 "${task[@]}" "${JOB[@]}" : \
		-n 1 -wdir far "${task[@]}" "${HOST[@]}" "${JOB[@]}"
	mv far/run/* run
	report 0
	expect_json out '[.clocks[].aligned_by] == ["Unix time", "Unix time"] and .messages.matched == 20'
}

test_ranks_out_of_sight_are_named() {
	use_mpi openmpi
	ln -s "$PROGRAMS/mpi-job" 'my job'
	export ASAN_OPTIONS=detect_leaks=0
	expect_status 0 wavetap record -o run -- "mpirun.$MPI" -n 1 './my job' ring : \
		-n 2 -x WAVETAP_RECORDER= './my job' ring
	expect_text err "ranks 1-2 of 3 ran out of this recorder's sight"
	expect_text err "run: mpirun.$MPI -n 1 wavetap record -o DIR -- './my job' ring : -n 2 -x \
WAVETAP_RECORDER= wavetap record -o DIR -- './my job' ring$"
	expect_status 0 wavetap record -k app -o app -- "mpirun.$MPI" -n 1 './my job' ring
	! grep 'other hosts' err || fail "ranks that were not asked for are said to be unseen"
}

test_a_host_records_its_devices_once() {
	npus 5
	local rank
	for rank in 0 1 2; do
		as_task $rank exec wavetap record -o run -k kernel -- \
			sh -c "touch ready-$rank; until [ -e over ]; do sleep 0.05; done" 2>"said-$rank" &
	done
	wait_until test -e ready-0 -a -e ready-1 -a -e ready-2
	touch over
	wait
	expect_equal "$(echo run/*)" "run/rank-0.wavetap run/rank-1.wavetap run/rank-2.wavetap"
	expect_equal "$(cat said-* | grep -c 'the device channels were started')" 1
}

test_a_batch_script_is_no_job() {
	SLURM_PROCID=0 SLURM_NTASKS=8 wavetap record -o one.wavetap -- true
	[ -f one.wavetap ]
	expect_status 1 as_task 1 wavetap record -o one.wavetap -- true
	expect_text err 'one.wavetap is no folder'
}

has_records() {
	wavetap report --json run >out 2>err || true
	[ "$(jq .records out)" = 2 ]
}

# The command outlasts SIGTERM, so only SIGKILL ends the recorder.
test_sigterm_saves_a_staged_trace_at_once() {
	# shellcheck disable=SC2016
	as_task 1 exec wavetap record -o run --stage local -- sh -c \
		'trap "" TERM; emitting push:a pop:a; touch ready; while kill -0 $PPID; do sleep 0.05; done' &
	local recorder=$!
	wait_until test -e ready
	has_records && fail "the records were not staged"
	expect_text err 'more of it may be left in local/rank-1.wavetap'
	kill -TERM $recorder
	wait_until has_records
	kill -KILL $recorder
	wait $recorder || true
}

define_mpi_tests
run_tests "$@"
