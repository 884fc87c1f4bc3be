#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# NPUs under `wavetap serve`, on the stand-in driver; and msprof folders replayed.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/ascend.sh
. "$ROOT/tests/ascend.sh"

# serve NODE ARGUMENT...
serve() {
	wavetap setup
	wavetap serve "${@:2}" &
	server=$!
	wait_until test -c "/dev/wavetap/$1"
}

stop_serving() {
	kill "$server"
	wait "$server"
}

has_readers() {
	[ "$(</sys/class/wavetap/npu0:stars/readers)" = "$1" ]
}

# Neither reader has the driver's library.
two_readers_get() {
	local name expected readers=()
	for name in one two; do
		ASCEND_HOME_PATH='' wavetap record --force -o $name.wavetap -k kernel &
		readers+=($!)
	done
	wait_until has_readers 2
	cat "$1"/device_0/data/stars_soc.data.0.slice_0 >>npus/npu0.50
	kill "${readers[@]}"
	wait "${readers[@]}"
	expected=$(device_tasks "$1")
	expect_equal "$(device_tasks one.wavetap)" "$expected"
	expect_equal "$(device_tasks two.wavetap)" "$expected"
}

test_two_readers_share_a_channel() {
	npus 5
	echo 'device 0 5 50; load 30 4 1 0' | msprof-folder prof >/dev/null
	first_counter prof >npus/counter
	echo 90 >npus/hold
	serve npu0/stars
	two_readers_get prof
	wait_until grep -q stop npus/calls
	expect_equal "$(paste -sd , npus/calls)" 'start 0 50,stop 0 50'

	# A reader that dies releases it too.
	rm npus/calls
	wavetap record -o killed.wavetap -k kernel &
	wait_until grep -qs start npus/calls
	kill -KILL $!
	wait_until grep -q stop npus/calls
	stop_serving
}

test_two_readers_get_the_real_captures() {
	need_reference data/ascend
	local folder
	npus 7
	serve npu0/stars
	for folder in "$CAPTURES"/*/PROF_*; do
		copy_in_khz "$folder" prof
		first_counter prof >npus/counter
		two_readers_get prof
		wait_until grep -q stop npus/calls
		rm npus/calls
	done
	stop_serving
}

test_a_folder_replayed_keeps_its_names() {
	echo 'device 0 7 47.999001; load 30 4 5 5000 1' | msprof-folder prof >/dev/null
	serve replay-npu0/stars --replay prof
	wavetap record -o t.wavetap -k kernel
	stop_serving
	ascend-kernels prof >expected
	expect_text expected 'Kernel4: [0-9]+ ns'
	ascend-kernels t.wavetap | cmp - expected
}

run_tests "$@"
