#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# msprof folders, real and made, through the decoder and every output.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/ascend.sh
. "$ROOT/tests/ascend.sh"

STARS=prof/device_0/data/stars_soc.data.0

# made SCRIPT...: the folder prof/, with a 910B whose tick is 20 ns.
made() {
	rm -rf prof
	printf '%s\n' 'device 0 5 50' "$@" | msprof-folder prof >made.out
}

all() {
	activities prof true "$@"
}

report() {
	expect_status "${1:-0}" wavetap report --json prof
}

# real NAME EXPECTED: the first task, the kernel and the last task.
real() {
	local got
	got=$(activities "$CAPTURES/310b-$1-kernel" \
		'.kind == "kernel" or (.stream == 0 and (.task == 2 or .task == 5))' \
		stream task name start ns status)
	expect_equal "$got" "$(printf '%s; ' "${@:2:2}")$4"
}

test_real_captures_to_the_nanosecond() {
	need_reference data/ascend
	real long '0 2 PROFILING_ENABLE 1713738308899547546 42 ended' \
		'1 0 Spence 1713738309894814052 8031125 ended' '0 5 MAINTENANCE 1713738309912620902 21 ended'
	real short '0 2 PROFILING_ENABLE 1713390712139680805 21 ended' \
		'1 0 Addcmul 1713390712311993037 18542 ended' '0 5 MAINTENANCE 1713390712317475130 21 ended'
	# LpNormV2 starts at ...540.603 ns, which the captures' own table cuts to ...540.
	real unfinished '0 2 PROFILING_ENABLE 1713689771810641360 21 ended' \
		'0 5 MAINTENANCE 1713689772163141363 42 ended' '1 0 LpNormV2 1713689772149642541 13498864 stuck'
	wavetap export -f csv -o all.csv "$CAPTURES"
	csv_columns all.csv name start_ns duration_ns ending >rows
	expect_equal "$(wc -l <rows)" 16
	expect_text rows '^Spence 1713738309894814052 8031125 ended$'
	expect_text rows '^LpNormV2 [0-9]+  unfinished$'
}

test_real_captures_agree_with_msprof() {
	need_reference data/ascend
	local capture stream task us start ns ours
	for capture in "$CAPTURES"/310b-*; do
		activities "$capture" '.status == "ended"' stream task start ns | sed 's/; /\n/g' >ours
		tr -d '\t\r.' <"$capture/expected/task_time_2026.csv" | tail -n +2 >theirs
		expect_equal "$(wc -l <ours)" "$(wc -l <theirs)"
		while IFS=, read -r _ _ _ stream task us start _; do
			read -r _ _ ours ns < <(grep "^$stream $task " ours)
			((ours - start <= 200 && start - ours <= 200 && (ns - 10#$us) ** 2 <= 1)) ||
				fail "$capture: $stream $task: $ours $ns, not $start $us"
		done <theirs
	done
}

test_names_and_the_example() {
	made 'launch 0 30 aclnnAdd; track 1 0 5 66 Add_kernel; begin 1 0 10; end 1 0 20' \
		'thread 7; launch 31 60 OtherThread; thread 100; track 1 1 40 0; begin 1 1 50; end 1 1 50' \
		'launch 61 90 Old:Style; track 1 2 70 0; begin 1 2 80; end 1 2 85; begin 2 9 86 11; end 2 9 87 11'
	expect_equal "$(all kind name type op at ns)" "kernel Add_kernel KERNEL_AIVEC aclnnAdd 200 200; \
kernel KERNEL_AICORE KERNEL_AICORE null 1000 0; kernel Old:Style KERNEL_AICORE Old:Style 1600 100; \
task SDMA SDMA null 1720 20"
	expect_status 0 ascend-kernels prof
	expect_text out '^NPU 0 stream 1 task 0 Add_kernel: 200 ns$'
	expect_status 0 wavetap dump prof
	expect_text out 'task track.*Add_kernel'
	expect_text out 'task begin.*stream=2 task=9.*SDMA'
}

test_missing_host_data_costs_only_the_names() {
	made 'load 300 5 7 50'
	all stream task start ns >with
	rm -r prof/host
	all stream task start ns | cmp - with
	report
	expect_json out '.kernels[0].name == "AI_CORE" and .kernels[0].count == 300'
	expect_text out 'no host records'
}

test_a_task_may_seem_to_begin_before_its_launch() {
	made 'load 3000 9 7 50 1'
	all name stream task start ns >early
	made 'load 3000 9 7 -20000 1'
	all name stream task start ns | cmp - early
	report
	expect_json out '.npu_records[0] | .tasks == 3000 and .unnamed == 0'
}

test_both_id_packings() {
	made 'begin 0x8001 5 1 3; end 0x8001 5 2 3; begin 0x7003 0xe004 3; end 0x7003 0xe004 4' \
		'begin 0x2123 0x5007 5; end 0x2123 0x5007 6; track 7 0x5123 0 0 Swapped'
	expect_equal "$(all stream task name)" '1 5 PLACE_HOLDER; 3 24580 AI_CORE; 7 20771 Swapped'
	made 'expanded; begin 0x8001 0x9002 1; end 0x8001 0x9002 2; begin 0x8001 9 3 4; end 0x8001 9 4 4' \
		'begin 0x3456 7 5; end 0x3456 7 6'
	expect_equal "$(all stream task)" '4098 32769; 1 9; 13398 7'
}

test_reused_ids_flips_and_graphs() {
	made 'track 1 5 0 0 First; track 1 5 1 98; track 1 5 2 0 Second' \
		'graph; track 2 0 3 0 Replayed; track 2 0 75 0 Rebuilt' \
		'begin 1 5 10; end 1 5 20; firmware 14 25 16 2 1 18 2 1; begin 1 5 30; end 1 5 40' \
		'begin 2 0 50; end 2 0 55; begin 2 0 60; end 2 0 65; begin 2 0 80; end 2 0 85'
	expect_equal "$(all name batch)" 'First 0; Second 1; Replayed 0; Replayed 0; Rebuilt 0'
	# A launch whose task was never seen must not name the next one with its id.
	made 'track 1 0 0 0 Missed; firmware 14 5 16 2 1 18 2 65535; track 1 0 10 0 New' \
		'begin 1 0 20; end 1 0 30; track 2 0 31 0 Skipped; track 2 1 32 0 Next' \
		'begin 2 1 40; end 2 1 41; track 2 0 50 0 Wrapped; begin 2 0 60; end 2 0 61'
	expect_equal "$(all name)" 'New; Next; Wrapped'
}

test_each_device_has_its_own_record_size_and_clock() {
	made 'begin 1 0 50; end 1 0 100' \
		'device 3 15 1000; track 9 0x12345 0 0 OnV6; begin 0 0x12345 70 1; end 0 0x12345 77 1' \
		'begin 0 0x12346 80 1; end 0 0x12346 81 1; device 10 7 47.999001; begin 1 0 -3; end 1 0 -1'
	expect_equal "$(all npu stream task name at ns)" \
		'10 1 0 AI_CORE -63 42; 3 9 74565 OnV6 70 7; 3 -1 74566 AI_VECTOR 80 1; 0 1 0 AI_CORE 1000 1000'
}

test_a_missing_frequency_is_assumed_and_flagged() {
	made 'device 0 5; begin 1 0 0; end 1 0 50000; device 1 7; begin 1 0 0; end 1 0 96000'
	expect_equal "$(all ns)" '1000000; 2000000'
	report
	expect_text out 'NPU 0 did not tell .* 50 MHz is assumed'
	expect_text out 'NPU 1 did not tell .* 48 MHz is assumed'
}

test_records_cut_at_any_byte_between_slices() {
	local size
	made 'load 12 3 4 50 1; firmware 10 9 36 2 2; firmware 10 19 36 2 3'
	all name stream task start ns >whole
	for size in 7 33 63 65 129; do
		made "slice $size" 'load 12 3 4 50 1; firmware 10 9 36 2 2; firmware 10 19 36 2 3'
		all name stream task start ns | cmp - whole
		report
	done
}

test_records_out_of_order() {
	made 'end 1 0 20; begin 1 1 30; begin 1 0 10; end 1 1 35'
	expect_equal "$(all task at ns)" '0 200 200; 1 600 100'
	# Beyond any window.
	made 'load 3000 4 1 50; begin 9 0 7; end 9 0 12'
	expect_equal "$(activities prof '.stream == 9' at ns)" '140 100'
	report
	expect_text out '2 records came too late'
}

test_unknown_records_are_skipped_and_counted() {
	made 'begin 1 1 10; function 24 11; function 63 12; function 36 99999999; end 1 1 20' \
		'function 1 21; firmware 99 22'
	printf xx | dd of=$STARS.slice_0 bs=1 seek=$((5 * 64 + 2)) conv=notrunc status=none
	expect_equal "$(all ns)" 200
	report
	expect_json out '.npu_records[0] | .unknown_records == 5 and .unmatched_ends == 0 and .sequence_jumps == 0'
}

test_the_newer_begin_is_kept_and_strays_are_reported() {
	made 'end 1 7 5; begin 1 0 10; begin 1 0 30; end 1 0 35'
	expect_equal "$(all at status ns)" '200 lost 400; 600 ended 100'
	report
	expect_json out '.npu_records[0].unmatched_ends == 1 and .npus[0].compute_ns == 100'
}

test_tasks_without_an_end_are_told_apart() {
	made 'track 1 0 0 0 Lost; track 2 0 0 0 Stuck; track 4 0 0 0 Running; track 5 0 0 0 Survivor' \
		'begin 5 0 5; begin 1 0 10; skip 1; begin 1 1 20; end 1 1 25; end 5 0 26; begin 2 0 30' \
		'begin 3 0 40; end 3 0 50; begin 4 0 60'
	expect_equal "$(activities prof '.name != "AI_CORE"' name status)" \
		'Lost lost; Survivor ended; Running running; Stuck stuck'
	report
	expect_json out '[.tasks_without_an_end[].status] ==
		["stuck while other streams went on", "still running at the stop", "end lost in a gap"]'
	expect_json out '.npu_records[0].sequence_jumps == 1'
	expect_text err 'stars_soc.data.0.*sequence field jumps by 1'
}

test_firmware_records() {
	made 'firmware 10 10 16 8 5 24 8 16 32 2 0x803 36 2 11; firmware 10 15 16 8 6 24 8 8 32 2 3 36 2 11' \
		'firmware 10 30 16 8 5 24 8 32 32 2 3 36 2 11; firmware 10 40 16 8 1 36 2 60000' \
		'firmware 10 41 36 2 4; firmware 10 50 16 8 1 36 2 60001; firmware 11 60 16 2 4 18 2 8' \
		'firmware 12 61 16 2 4 18 2 9; begin 4 2 70; firmware 15 71 16 2 4 18 2 2 20 4 48; end 4 2 72' \
		'device 1 15 50; firmware 10 80 16 8 5 24 8 8 32 2 11 34 2 6 36 4 70000'
	expect_equal "$(all name stream task ns blocks)" "marker 3 0 0 0; marker 3 0 400 0; \
iteration end 0 0 0 0; step 0 0 200 0; memcpy state 4 8 0 0; task state 4 9 0 0; AI_CORE 4 2 40 48; \
marker 6 70000 0 0"
	expect_status 0 wavetap dump prof
	expect_text out 'block count.*count=48'
}

test_communication_and_the_unions() {
	made 'track 1 0 0 0 MatMul; track 2 0 0 0 Add; track 2 1 0 3' \
		'hccl 2 3; track 3 0 2 5; hccl 4 5; track 4 0 4 14; info 1 3 100 RING tp; launch 1 6 hcom_allReduce' \
		'begin 1 0 100; begin 2 0 150; end 1 0 200; begin 3 0 210 11; end 2 0 250; begin 2 1 250 5' \
		'end 3 0 260 11; begin 4 0 280 7; end 4 0 300 7; end 2 1 400 5'
	expect_equal "$(activities prof '.kind == "communication"' name at ns stream bytes group algorithm data_type)" \
		'hcom_allReduce 4200 1800 3 200 tp RING fp16'
	report
	expect_json out '.npus[0] | [.span_ns, .compute_ns, .communication_ns, .exposed_communication_ns,
		.idle_ns] == [6000, 3000, 1800, 1000, 2000]'
	expect_json out '[.kernels[].name] == ["Add", "MatMul"] and [.waits[].total_ns] == [3000, 400]'
}

test_a_communication_lasts_until_its_last_launched_task() {
	made 'hccl 2 3; track 3 0 2 5; hccl 50 51; track 3 1 50 5; launch 1 60 Slow' \
		'begin 3 0 10 11; end 3 0 20 11; begin 3 1 55 11; end 3 1 57 11'
	expect_equal "$(activities prof '.kind == "communication"' at ns)" '200 940'
}

test_a_communication_in_a_graph_with_a_straggler_and_a_lost_end() {
	made 'graph; hccl 2 3; track 4 0 2 5; hccl 4 5; track 3 0 4 5; launch 1 6 Op' \
		'begin 3 0 10; end 3 0 20; begin 4 0 21; end 4 0 22; begin 4 0 30; end 4 0 31; begin 3 0 32' \
		'begin 4 0 50; end 4 0 51; begin 3 0 52; end 3 0 55'
	expect_equal "$(activities prof '.kind == "communication"' at ns status)" \
		'200 200 ended; 600 400 lost; 1000 100 ended'
	made 'hccl 2 3; track 3 0 2 5; launch 1 6 Op; track 3 1 7 0 K; begin 3 0 10; begin 3 1 20; end 3 1 90'
	report
	expect_json out '.npus[0].communication_ns == 0'
}

test_more_files_than_descriptors() {
	local npu
	made "$(for npu in {0..59}; do echo "device $npu 5 50; load 700 1 1 0"; done)"
	(ulimit -n 48 && report)
	expect_json out '.kernels[0].count == 42000'
}

test_subtasks() {
	made 'hccl 2 3; track 3 0 2 52; launch 1 6 hcom_allGather; track 1 0 7 52 Mixed' \
		'begin 3 0 10; part-begin 3 0 20 0 8; part-begin 3 0 25 1 3; part-end 3 0 30 1 3' \
		'part-end 3 0 40 0 8; end 3 0 50; begin 1 0 60; part-begin 1 0 61 0 6; part-end 1 0 69 0 6; end 1 0 70'
	expect_equal "$(all kind name subtask at ns)" "subtask NOTIFY_WAIT 1 500 100; subtask SDMA 0 400 400; \
communication hcom_allGather 0 400 400; task FFTS_PLUS 0 200 800; subtask MIX_AIC 0 1220 160; \
kernel Mixed 0 1200 200"
	report
	expect_json out '.npus[0] | .compute_ns == 200 and .exposed_communication_ns == 400'
	expect_equal "$(state out hcom_allGather total_ns)" 400
}

test_many_tasks_add_up_across_wrapping_ids() {
	local total covered
	made 'load 140000 2 40 3000'
	read -r total covered <made.out
	report
	expect_json out "([.kernels[].total_ns] | add) == $total * 20 and .npus[0].compute_ns == $covered * 20"
	expect_json out '.npu_records[0] | .tasks == 140000 and .unnamed == 0'
}

test_launches_out_of_their_order_keep_their_names() {
	made 'track 1 1 10 0 A; track 1 2 11 0 Skipped; track 1 3 12 0 C; track 1 4 13 0 D' \
		'begin 1 1 20; end 1 1 21; begin 1 4 22; end 1 4 23; track 1 5 24 0 E' \
		'begin 1 3 25; end 1 3 26; track 1 6 27 0 F; begin 1 5 28; end 1 5 29' \
		'begin 1 6 30; end 1 6 31'
	expect_equal "$(all name)" 'A; D; C; E; F'
}

test_host_records_that_stop_are_noticed() {
	made 'load 300 2 3 50'
	report
	expect_json out '.notes == []'
	truncate -s $((100 * 64)) prof/host/data/aging.compact.task_track.slice_0
	rm prof/host/data/*.done
	report
	expect_json out '.notes[0] | contains("the last 200 tasks have no host records")'
}

test_captures_read_apart_add_up_as_when_merged() {
	local npu
	for npu in 0 1 2; do
		echo "device $npu 5 50; load 3000 4 5 $((1000 + npu % 2 * 500))" | msprof-folder prof/$npu >/dev/null
	done
	report
	wavetap export -f csv -o merged.csv prof
	expect_json out "[.npu_records[] | .tasks, .unnamed] == [3000, 0, 3000, 0, 3000, 0]"
	expect_json out "([.states[].total_ns] | add) == $(csv_columns merged.csv duration_ns | jq -s add)"
	# The second capture has the earliest launch.
	expect_equal "$(grep -m 1 start_ns out)" "$(wavetap report --json prof/1 | grep -m 1 start_ns)"
}

test_one_cpu_gives_what_all_give() {
	made 'load 60000 20 40 3000'
	truncate -s 1000000 $STARS.slice_1
	rm prof/host/data/*track.slice_0*
	report 3
	mv out all.json
	expect_status 3 on_one_cpu wavetap report --json prof
	cmp out all.json
	expect_json out '.gap_count == 1 and .npu_records[0].tasks > 50000'
}

test_a_truncated_slice_exits_3_with_the_rest_saved() {
	local undone
	for undone in false true; do
		made 'slice 1000; load 40 1 1 50'
		truncate -s 700 $STARS.slice_1
		! $undone || rm $STARS.*.done
		report 3
		expect_text err 'stars_soc.data.0.slice_1: truncated at byte 700'
		expect_json out '.kernels[0].count == 37 and .npu_records[0].unknown_records == 0'
	done
	made 'load 40 1 1 50'
	truncate -s -64 $STARS.slice_0
	expect_status 3 wavetap export -f csv -o cut.csv prof
	expect_equal "$(csv_columns cut.csv name ending | sort | uniq -c | xargs)" \
		'1 Gap: damaged ended 39 Kernel0 ended 1 Kernel0 lost'
	made 'slice 1000; load 40 1 1 50'
	rm $STARS.slice_2*
	report 3
	expect_text err 'slice 2 is missing'
	expect_json out '.kernels[0].count == 31'
}

test_garbage_is_survived() {
	local file
	made 'load 400 4 4 50 1; firmware 10 1; hccl 1 2; info 1 1 1 a b'
	for file in prof/*/data/*_0; do
		tr '\0\1\3' '\377\220\42' <"$file" >garbled
		cat garbled >>"$file"
	done
	report
	expect_status 0 wavetap dump prof
	expect_status 0 wavetap export -f perfetto -o out.pftrace prof
}

test_an_older_chip_is_refused_by_name() {
	made 'device 0 1 100'
	report 1
	expect_text err 'info.json.0: chip 1 \(Ascend 910A\) writes the older HWTS log'
}

test_side_files() {
	local file
	made 'load 5 1 2 50'
	all name start ns >clean
	rm prof/host/data/*.done
	for file in prof/*/{*.log*,info*,start*} prof/host/data/*_dic.*; do
		sed -i '1s/^/\xef\xbb\xbf/; s/$/\r\n/' "$file"
	done
	all name start ns | cmp - clean
	rm prof/device_0/dev_start.log.0
	report 3
	expect_text err 'dev_start.log.0: No such file.*durations but no time of day'
	expect_json out '.npu_records[0].tasks == 5'
}

test_any_folder_above() {
	echo 'device 0 5 50; track 1 0 0 0 A; begin 1 0 1; end 1 0 3' | msprof-folder 'top/r 0_ascend_pt/PROF_1'
	echo 'device 0 7 48; track 1 0 0 0 B; begin 1 0 2; end 1 0 50' | msprof-folder top/r1/x/PROF_2
	ln -s .. top/loop
	expect_equal "$(activities top true name ns)" 'A 40; B 1000'
}

test_no_kernel_is_told_from_a_failure() {
	made ''
	report
	expect_text out 'gave nothing; no kernel ran'
	made 'track 1 0 0 0 A'
	report
	expect_text err 'profiling failed: the host launched 1 tasks'
}

test_perfetto_has_an_arrow_from_each_launch() {
	local lead
	for lead in 50 -900; do
		made "device 0 7 47.999001; load 20 3 4 $lead 1"
		wavetap export --force -f paraver -o paraver prof
		expect_equal "$(cat paraver/*.prv | grep -c '^3:')" 20
	done
	need_perfetto
	wavetap export -f perfetto -o out.pftrace prof
	expect_equal "$("$REFERENCE/tools/perfetto-sql" out.pftrace "select count(*) from flow
		join slice a on a.id = slice_out join slice b on b.id = slice_in
		where a.name = 'launch' and extract_arg(a.arg_set_id, 'debug.task') = b.name" | tail -n 1)" 20
}

run_tests "$@"
