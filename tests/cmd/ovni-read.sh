#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Reading sound ovni traces.
# shellcheck source=tests/ovni.sh
. "$(dirname "$0")/../ovni.sh"

test_thread_states_and_cpu_view() {
	events "OHx 0" TLi TCi OHc OHp OHw OHr "OAs 1" TCI TLI OHe | thread node 10 11
	to_paraver 0
	expect_row thread 1 4 "0=1 30=4 40=2 50=5 60=1 100=3"
	expect_row thread 1 2 "0=11 40=0 50=11 100=0"
	expect_row thread 1 6 "0=1 70=2 100=0"
	expect_row thread 1 20 "10=3 20=1 40=0 50=1 80=3 90=0"
	expect_row cpu 1 20 "10=3 20=1 30=0 60=1 70=0"
	expect_row cpu 2 20 "70=1 80=3 90=0"
	expect_row cpu 2 1 "70=10 100=0"
	expect_text prv/thread.pcf '^0 +20 +TAMPI subsystem of the ACTIVE thread'
	expect_text prv/thread.pcf '^3 +Library code: Interface function'
}

test_virtual_cpu_and_remote_move() {
	printf '%s\n' "OHx 0 -1" "TLi 5" "OAr 20 2 21" "TLI 30" "OHe 40" | thread node 10 11
	printf '%s\n' "OHx 10 -1" "OHe 50" | thread node 20 21
	to_paraver 0
	expect_row cpu 4 3 "0=1 10=2 20=1 40=0"
	expect_row cpu 4 20 "5=3 10=0 20=3 30=0"
	expect_row cpu 3 2 "20=21 50=0"
}

test_table_models() {
	events "OHx 0" "MS[" "MS]" "DT[" "DT]" 6Hw "6W[" 6Pr "6W]" 6HW PBb PBB VAs VAS KCO KCI \
		"OF[" "OF]" OBx OHe |
		thread node 10 11 '.ovni.require += {nodes: "1.0.0", openmp: "1.2.0"}'
	to_paraver 0
	expect_row thread 1 25 "10=13 20=0"
	expect_row thread 1 30 "30=5 40=0"
	expect_row thread 1 39 "50=3 90=0"
	expect_row thread 1 37 "60=19 80=0"
	expect_row thread 1 40 "0=100 70=101 190=0"
	expect_row thread 1 50 "100=3 110=0"
	expect_row thread 1 13 "120=14 130=0"
	expect_row thread 1 45 "140=3 150=0"
	expect_row thread 1 7 "160=1 170=0"
	expect_status 0 wavetap report --json trace
	expect_json out '.records == 20'
	expect_state MPI_Send 1 10
}

test_nosv_tasks() {
	events "OHx 0" 'VYc 1 "main' 'VYc 2 "halo exchange (north, south)' "VTc 5 1" "VTC 6 2" \
		"VTx 5 0" "VTp 5 0" "VTx 6 3" "VTe 6 3" "VTr 5 0" "VTe 5 0" "VTx 5 0" "VTe 5 0" OHe |
		thread node 10 11 '.ovni += {rank: 3, nranks: 4, app_id: 2}'
	to_paraver 0
	expect_row thread 1 10 "50=5 60=0 70=6 80=0 90=5 100=0 110=5 120=0"
	expect_row thread 1 11 "50=1423278814 60=0 70=1407073198 80=0 90=1423278814 100=0 110=1423278814 120=0"
	expect_row thread 1 15 "50=1 60=0 70=3 80=0 90=1 100=0 110=1 120=0"
	expect_row thread 1 12 "50=2 60=0 70=2 80=0 90=2 100=0 110=2 120=0"
	expect_row cpu 1 14 "50=4 60=0 70=4 80=0 90=4 100=0 110=4 120=0"
	expect_row thread 1 13 "50=11 100=0 110=11 120=0"
	expect_text prv/cpu.pcf '^1423278814 +main'
}

test_nanos6_and_openmp_tasks() {
	events "OHx 0" '6Yc 1 "solve' "6Tc 1 1" "6Tc 2 1" "6Tx 1" "6C[" "6Tx 2" "6Te 2" "6C]" "6Te 1" \
		'POc 1 "main' 'POc 2 "' "PPc 9 1" "PQx 2" "PPx 9" "PPe 9" "PQe 2" OHe |
		thread node 10 11 '.ovni.require += {openmp: "1.2.1"}'
	to_paraver 0
	expect_row thread 1 35 "40=1 60=2 70=1 90=0"
	expect_row thread 1 36 "40=1774308626 90=0"
	expect_row thread 1 52 "140=9 150=0"
	expect_status 0 wavetap report --json trace
	expect_state "(unlabeled task type 2)" 1 30
	expect_state main 1 10
}

test_marks_and_counters() {
	events "OHx 0" "OM[ 1L 7" "OM[ 1L 7" "OM= -5000000000L 8" "OM] 1L 7" "VWC 42L" "VWC 0L" \
		"OM] 1L 7" OHe | thread node 10 11 '.ovni.mark["8"] = {title: "Step", chan_type: "single"}'
	printf '%s\n' "OHx 1000 1" "OHe 2000" | thread node 10 12
	to_paraver 0
	expect_row thread 1 107 "10=1 70=0"
	expect_row cpu 1 108 "30=-5000000000 80=0"
	expect_row cpu 1 200 "50=42 60=0"
	expect_text prv/thread.pcf '^0 +200 +cycles'
	expect_status 0 wavetap report --json trace
	expect_state solve 2 80
	expect_state Step 1 50
}

test_rows_go_by_rank_and_phyid() {
	local cpus='.ovni.loom_cpus = [{index: 0, phyid: 9}, {index: 1, phyid: 4}]'
	events "OHx 0" OHe | thread a 10 12 "$cpus | .ovni += {rank: 2, nranks: 3}"
	events "OHx 1" OHe | thread a 20 21 "$cpus | .ovni += {rank: 1, nranks: 3}"
	events "OHx 0" OHe | thread b 30 31 "$cpus | .ovni += {rank: 0, nranks: 3}"
	to_paraver 0
	expect_equal "$(tail -n 3 prv/thread.row | paste -sd,)" "TH 1.31,TH 1.21,TH 1.12"
	expect_equal "$(tail -n 6 prv/cpu.row | paste -sd,)" \
		" CPU 0.4, CPU 0.9,vCPU 0.*, CPU 1.4, CPU 1.9,vCPU 1.*"
	expect_row thread 3 6 "0=5 10=0"
}

two_hosts() {
	printf '%s\n' "OHx 9000000000000 0" "OHe 9000000000100" | thread far.1 10 11
	printf '%s\n' "OHx 1000 0" "OHe 1100" | thread near 10 11
	printf '%s\n' "rank hostname offset_median offset_mean offset_std" "0 near 0 0.0 0.0" \
		"1 far -8999999998950.9 1.5 2.5" >trace/clock-offsets.txt
}

test_clock_offsets() {
	two_hosts
	to_paraver 0
	expect_row thread 1 4 "50=1 150=3"
	expect_row thread 2 4 "0=1 100=3"
}

test_text_files_as_people_save_them() {
	local file
	two_hosts
	to_paraver 0
	mv prv clean
	for file in trace/clock-offsets.txt trace/*/*/*/stream.json; do
		{ printf '\xef\xbb\xbf\r\n' && sed 's/$/\r\n \r/' "$file"; } >saved
		mv saved "$file"
	done
	to_paraver 0
	diff -r clean prv
}

test_unsorted_regions() {
	printf '%s\n' "OHx 100 0" "TLi 200" "TLI 300" "OU[ 400" "KCO 320" "KCI 330" "OU] 400" "OU[ 500" \
		"KCI 150" "KCO 100" "TCi 200" "TCI 250" "OU] 500" "OHe 600" | thread node 10 11
	to_paraver 0
	expect_row thread 1 45 "0=3 50=0 220=3 230=0"
	expect_row thread 1 20 "100=1 150=3 200=0"
}

# Many regions, which reach back any distance, against a stable sort.
test_unsorted_regions_at_random() {
	awk 'BEGIN {
		srand(1)
		print "OHx 0 0"
		for (i = 1; i < 30000; i++) {
			clock += int(rand() * 3)
			if (rand() < 0.02) print (open = !open) ? "OU[" : "OU]", clock
			print "OB.", open ? clock - int(rand() ^ 8 * clock) : clock, i, rand() < 0.1 ? "1L 2L" : ""
		}
		print "OHe", clock
	}' >script
	thread node 10 11 <script
	wavetap dump trace >unsorted
	sort -s -n -k 2,2 script | thread node 10 11
	wavetap dump trace | cmp - unsorted
	expect_equal "$(wc -l <unsorted)" "$(wc -l <script)"
}

# old_process VERSION_MEMBERS: makes $proc, in the layouts before version 3.
old_process() {
	proc=trace/loom.node/proc.10
	mkdir -p $proc
	echo "{$1 \"app_id\": 4, \"cpus\": [{\"index\": 0, \"phyid\": 3}]}" >$proc/metadata.json
}

test_versions_1_and_2() {
	old_process '"version": 1,'
	events "OHx 0" "MT[" "MT]" 'VYc 1 "main' "VTc 1 1" "VTx 1" "VTe 1" OHe |
		ovni-assemble >$proc/thread.11.obs
	to_paraver 0
	expect_row cpu 1 25 "10=8 20=0"
	expect_row thread 1 10 "50=1 60=0"
	expect_text prv/thread.row '^TH 4.11$'

	old_process '"version": 2,'
	echo '{"version": 2, "ovni": {"finished": 1, "require": {"nosv": "1.0.0"},
		"mark": {"3": {"title": "Old", "chan_type": "single"}}}}' >$proc/thread.11.json
	to_paraver 0
	expect_row cpu 1 25 "10=8 20=0"
	expect_text prv/thread.pcf '^0 +103 +Old'
}

test_traces_of_2021() {
	old_process ""
	events "OHx 0" "TS[" "TS[" "TS]" "TW[" "TW]" "TS]" "TX[" "TX]" "MT[" "MT]" OHe |
		ovni-assemble | tail -c +9 >$proc/thread.11
	printf '%s\n' "OHx 1200 0" "OHe 1210" | ovni-assemble | tail -c +9 >$proc/thread.12
	to_paraver 0
	expect_row thread 1 20 "10=1 40=6 50=1 60=0"
	expect_text prv/thread.pcf '^6 +TAMPI: Waitall'
	expect_status 0 wavetap report --json trace
	expect_json out '.skipped == 2'
	expect_state "OpenMP: Task" 1 10
	expect_state MPI_Test 0
}

test_dump() {
	events "OHx 2 -1 7L" TLi 'VYc 1 "a"b' "ZZz 513" | thread node 10 11
	expect_status 3 wavetap dump trace
	expect_text out 'OHx cpu=2 creator=-1 tag=0x7$'
	expect_text out 'TLi enter="Library code: Interface function"$'
	expect_text out 'VYc type=1 label="a\\"b"$'
	expect_text out 'ZZz payload=.*0102'
}

test_input_is_only_read() {
	events "OHx 0" OHe | thread node 10 11
	command -v strace >/dev/null || skip "no strace"
	ASAN_OPTIONS=detect_leaks=0 strace -f -o calls -e trace=%file \
		wavetap export trace -f paraver -o prv
	expect_text calls 'stream.obs", O_RDONLY'
	! grep '"trace/' calls | grep -E 'O_RDWR|O_WRONLY|O_CREAT|mkdir|rename|unlink' || fail "written to"
}

test_thousands_of_streams() {
	local events
	events=$(ovni-generate trace calls 2100 35)
	ulimit -n 1024
	expect_status 0 wavetap report --json trace
	expect_json out ".records == $events"
	expect_state MPI_Wait 73500
	to_paraver 0
	expect_equal "$(grep -c '^TH' prv/thread.row)" 2100
}

# `report` takes the threads as far apart as it may, and an export in strict order.
test_report_agrees_with_export() {
	ovni-generate trace tasks 5 2000 >/dev/null
	expect_status 0 wavetap export trace -f csv -o all.csv
	expect_status 0 wavetap report --json trace
	for name in typeA "API: Submit" "Context switch: Out of the CPU"; do
		# shellcheck disable=SC2046 # a count and a total
		expect_state "$name" $(awk -F, -v name="$name" \
			'$2 == name { count++; total += $4 } END { print count, total }' all.csv)
	done
	expect_state "Task: In body" 10000
}

test_memory_does_not_grow_with_the_trace() {
	[ ! "${SANITIZE:-}" ] || skip "a sanitizer takes memory of its own"
	for shape in "calls 512 1953" "tasks 8 40000"; do
		rm -rf trace
		# shellcheck disable=SC2086 # three arguments
		ovni-generate trace $shape >/dev/null
		/usr/bin/time -f %M -o peak wavetap report trace >out
		(($(<peak) < 32 * 1024)) || fail "$shape: $(<peak) KiB"
	done
}

run_tests "$@"
