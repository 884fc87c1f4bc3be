#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# One wavetap top, while vgem's fences, a mock GPU and a stand-in NPU come and go.
[ -e /run/vm/command ] || exec "$(dirname "$0")/../vm/run" "$(realpath "$0")" "$@"

# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/waves-lib.sh
. "$ROOT/tests/waves-lib.sh"
# shellcheck source=tests/ascend.sh
. "$ROOT/tests/ascend.sh"

start_top() {
	modprobe -a wavetap_host vgem
	wavetap top -p 200ms >periods &
	top=$!
	await '^host +fence +1 '
}

stop() {
	kill "$@"
	for process; do wait "$process"; done
}

# last_period: the last whole one, on one line, with | between its lines and single spaces.
last_period() {
	local text
	text=$(tail -c 8000 periods | tr -s ' ' | tr '\n' '|')
	text=${text%Period:*}
	echo "${text##*Period:}" | tee period
}

shows() {
	[[ $(last_period) =~ $1 ]]
}

lacks() {
	! shows "$1"
}

# await PATTERN: of a line.
await() {
	wait_until grep -qE "$1" periods
}

test_a_fence_is_in_flight_until_it_is_signalled() {
	start_top
	udevadm settle
	vgem-fences 0 0 0 9000 >/dev/null &
	# In flight, for longer than several periods.
	await '^fence vgem/unbound +1 +[0-9.]+ s +host/vgem/unbound$'
	# Closing the device signals it.
	kill $! || true
	wait_until lacks 'Busiest|In flight'
	stop $top
	expect_equal "$(awk '/^[A-Z][a-z]/ { table = $1 } table == "Busiest:" && $1 == "fence" { sum += $3 }
		END { print sum }' periods)" 4
}

test_a_gpu_is_shown_while_it_is_served() {
	local i server
	unload_mocks
	start_top
	# Two waves at one PC, and more other PCs than a screen has room for.
	for i in {0..13}; do wave 9 0 0 $((i / 4)) $((i % 4)) 0 $((0x7000 + i % 13 * 16)); done >log
	gpu cus=8 <log
	wavetap serve &
	server=$!
	wait_until shows "Occupancy:\|[A-Z ]+\|$(gpu_name) [0-9]+ 14.00 14 320 4.4%"
	expect_text period "Hottest pcs:\|[A-Z ]+\|$(gpu_name) 3 0x7000 [0-9]+ 14.3%(\|[^|]+ 7.1%){9}\|\|"
	expect_text period "Verdict: $(gpu_name) has "
	stop $server
	wait_until lacks 'amdgpu'
	expect_gpu_left_alone
	stop $top
}

test_an_npu_is_shown_beside_a_recording() {
	local server
	unload_mocks
	start_top
	npus 5
	wavetap serve &
	server=$!
	await '^npu0 +stars +1 '
	wavetap record -o npu.wavetap -k kernel -- ascend-server 1 hang=Stuck kernel=Gemm kernel=Gemm
	await '^AI_CORE +[12] .* npu0/stream 1$'
	wait_until shows 'Busiest:\|[A-Z ]+\|AI_CORE 0 [^|]+ npu0/stream 2\|\|In flight:\|[A-Z ]+\|AI_CORE 1 '
	stop $server
	wait_until lacks 'npu0'
	stop $top
}

trap unload_mocks EXIT
run_tests "$@"
