#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# `record` with the embedded provider and the shim, on the stand-ins for CANN.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/ascend.sh
. "$ROOT/tests/ascend.sh"

# record KINDS COMMAND...: into t.wavetap, with the report in `out` and all messages in `said`.
record() {
	wavetap record --force -o t.wavetap ${1:+-k "$1"} -- "${@:2}" 2>said || fail "$(cat said)"
	expect_status 0 wavetap report --json t.wavetap
}

traced() {
	activities t.wavetap "$@"
}

sorted() {
	traced "$@" | sed 's/; /\n/g' | sort | paste -sd ';'
}

same_as_folder() {
	npus "$2"
	load_npu "$1"
	record kernel true
	device_tasks "$1" >expected
	expect_text expected ended
	device_tasks t.wavetap | cmp - expected
}

test_made_bytes_in_random_pieces_give_the_same_tasks() {
	local chip
	for chip in '5 50' '15 100'; do
		rm -rf prof
		echo "device 0 $chip; load 200 6 1 0" | msprof-folder prof >/dev/null
		rm -r prof/host
		same_as_folder prof "${chip% *}"
	done
}

test_real_bytes_in_random_pieces_give_the_same_tasks() {
	need_reference data/ascend
	local folder
	for folder in "$CAPTURES"/*/PROF_*; do
		copy_in_khz "$folder" prof
		same_as_folder prof 7
	done
}

test_eight_workers_and_children_that_use_no_npu() {
	local npu chips=(5 5 7 15 5 5 15 5) ns=([5]='20000 10000' [7]='20834 10417' [15]='10000 5000')
	npus "${chips[@]}"
	record '' ascend-server 8 kernel=Gemm%d operator=Add%d mark=token range=layer all-reduce
	ascend-activities t.wavetap >all.json
	for npu in "${!chips[@]}"; do
		read -r gemm add <<<"${ns[chips[npu]]}"
		expect_equal "$(jq -r "select(.npu == $npu and .kind != \"task\" and .kind != \"wait\") |
			\"\(.kind) \(.name) \(.stream) \(if .kind == \"kernel\" then .ns else .group end)\"" all.json |
			sort | paste -sd ';')" "communication hcom_AllReduce 1 tp;hccl HcclAllReduce 1 tp;\
kernel Add$((7 - npu)) 2 $add;kernel Gemm$((7 - npu)) 1 $gemm;kernel InRange 1 $gemm;\
marker layer 1 model;marker token 1 null"
		expect_equal "$(grep -c "^command 1 $npu 0x4000821$" npus/calls)" 1
	done
	expect_json out '[.npu_records[].unnamed] == [0, 0, 0, 0, 0, 0, 0, 0] and .lost == 0 and .notes == []'
	expect_json out '.npus | all(.exposed_communication_ns > 0)'
	expect_equal "$(grep -c '^start' npus/calls) $(grep -c '^stop' npus/calls)" '16 16'
}

test_each_kind_starts_only_what_it_needs() {
	local kind calls kinds
	while read -r kind calls kinds; do
		npus 5
		record "$kind" ascend-server 1 kernel=A mark=m all-reduce
		expect_equal "$(awk '/^(start|command)/ { print $NF }' npus/calls | sort | paste -sd ,)" "$calls"
		expect_equal "$(sorted '.kind != "task" and .kind != "wait"' kind)" "$kinds"
	done <<-EOF
		kernel 0x4000800,50 kernel
		marker 44 marker
		hccl 44 hccl
		communication 0x4000821,44,50 communication;kernel
	EOF
}

test_hccl_calls_have_their_bytes_and_their_result() {
	npus 5
	record hccl ascend-server 1 all-reduce collectives
	expect_equal "$(traced true name bytes)" "HcclAllReduce 2048; HcclReduce 4; HcclBroadcast 8; \
HcclSend 12; HcclRecv 16; HcclAllGather 80; HcclReduceScatter 96; HcclScatter 112; HcclAlltoAll 128; \
HcclAlltoAllV 200; HcclBatchSendRecv 34"
	echo 9 >npus/hccl-result
	expect_status 9 wavetap record --force -o t.wavetap -k hccl -- ascend-server 1 all-reduce
}

test_markers_on_the_host() {
	npus 5
	echo 1 >npus/fail-marker
	record marker ascend-server 1 host-range=load range=layer
	expect_equal "$(traced true npu name status)" '-1 load ended; -1 layer ended'
	expect_text said 'a marker could not be sent to the device'
}

test_names_and_graphs_seen_while_paused_are_kept() {
	npus 5
	wavetap record --paused -o t.wavetap -k kernel -- ascend-server 1 kernel=Early capture=InGraph \
		touch=built await=resumed kernel=Early replay replay touch=ran await=again kernel=Early &
	wait_until test -e built
	wavetap resume $!
	touch resumed
	wait_until test -e ran
	wavetap pause $!
	wavetap resume $!
	touch again
	wait $!
	expect_equal "$(traced '.kind == "kernel"' name)" 'Early; InGraph; InGraph; Early'
}

test_a_hung_kernel() {
	npus 5
	record kernel ascend-server 1 hang=Hung kernel=Fine
	expect_json out '.tasks_without_an_end | map([.name, .status]) == [["Hung", "stuck while other streams went on"]]'
	record kernel ascend-server 1 kernel=Fine hang=Hung
	expect_json out '.tasks_without_an_end[0].status == "still running at the stop"'
}

test_ends_lost_in_a_full_ring() {
	npus 5
	echo 'device 0 5 50; load 20000 50 1 0' | msprof-folder prof >/dev/null
	cat prof/device_0/data/*_[01] >npus/npu0.50
	echo 1000000 >npus/piece
	wavetap record -o t.wavetap -k kernel --ring-size 64K -- true
	expect_status 0 wavetap report --json t.wavetap
	expect_json out '.lost > 0 and .records + .lost == 40000 and .npu_records[0].sequence_jumps == 0'
	expect_json out '.tasks_without_an_end | all(.status == "end lost in a gap")'
}

test_nothing_is_said_to_be_nothing_with_its_cause() {
	npus 5 5
	record kernel true
	expect_text out 'NPU 0: the task log was started and gave nothing; no process that uses CANN'
	record kernel ascend-server 1
	expect_text out 'NPU 0: .*no kernel ran: the workload opened this NPU'
	expect_text out 'NPU 1: .*no kernel ran: the workload did not open'
	echo 1 >npus/mute
	record kernel ascend-server 1 kernel=A kernel=B
	expect_text said 'npu0, npu1.* gave nothing'
	expect_text err 'NPU 0: profiling failed: the host launched 2 tasks'
	echo 1 >npus/fail-command
	record kernel ascend-server 1 kernel=A
	expect_text said 'NPU 0: profiling failed: CANN refused to switch the task log on'
	! grep 'NPU 0.*no kernel ran' out || fail 'a failure passes for an idle NPU'
}

test_beside_another_profiler() {
	npus 5
	wavetap record -o first.wavetap -k kernel &
	wait_until grep -qs '^start' npus/calls
	expect_status 1 wavetap record -o second.wavetap -k kernel -- touch ran
	expect_text err 'another profiler has channel 50 of NPU 0'
	[ ! -e ran ]
	kill -TERM $!
	wait $! || true
	record kernel env PROFILER_SAMPLECONFIG='{}' ascend-server 1 kernel=A
	expect_text said 'refusing to profile inside the workload beside another profiler, msprof'
	! grep '^command' npus/calls || fail 'the shim has taken over'
	! grep 'no kernel ran' out || fail 'a refusal passes for an idle NPU'

	cc -shared -o libmspti.so -x c /dev/null
	# shellcheck disable=SC2016 # the inner shell adds to what the recorder has set
	record kernel sh -c 'LD_LIBRARY_PATH=$PWD LD_PRELOAD="$LD_PRELOAD libmspti.so" ascend-server 1 kernel=A'
	expect_text said 'beside another profiler, MSPTI'
	! grep '^command' npus/calls || fail 'the shim has taken over'
}

test_without_an_npu() {
	expect_status 1 wavetap record -k kernel -- touch ran
	expect_text err 'no Ascend NPU was found'
	[ ! -e ran ]
	npus 1
	expect_status 1 wavetap record -k kernel -- true
	expect_text err 'Ascend 910A'
	record '' true
}

test_list_starts_nothing() {
	npus 5 15
	expect_status 0 wavetap list
	expect_text out 'npu1 +tsfw .*marker, hccl, communication'
	[ ! -e npus/calls ]
}

test_the_example_live() {
	npus 5
	echo 'device 0 5 50; begin 1 0 0; end 1 0 5; begin 2 3 9' | msprof-folder prof
	load_npu prof
	expect_status 0 ascend-kernels </dev/null
	expect_equal "$(paste -sd ';' out)" \
		'NPU 0 stream 1 task 0 AI_CORE: 100 ns;NPU 0 stream 2 task 3 AI_CORE: still running at the stop'
}

run_tests "$@"
