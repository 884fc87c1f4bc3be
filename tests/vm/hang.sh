#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The hang catcher, with vgem, and with a mock ring on the kernel's GPU scheduler.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/waves-lib.sh
. "$ROOT/tests/waves-lib.sh"

arm() {
	modprobe wavetap_host
	mkdir -p hangs
	wavetap record --flight --on-hang -o hangs "$@" 2>news &
	catcher=$!
	wait_until grep -q armed news
}

disarm() {
	kill "$catcher"
	wait "$catcher"
}

has_saved() {
	(($(grep -c 'saved as' news) >= $1))
}

# await_file COUNT: reports on the file that the catcher saves as that one.
await_file() {
	wait_until has_saved "$1"
	file=$(sed -n 's/.*saved as //p' news | tail -n 1)
	expect_status 0 wavetap report "$file"
	head -n 1 out >verdict
}

# submit PROCESS WORD...: tells the mock ring from a process of that name.
submit() (
	printf %s "$1" >/proc/self/comm
	for word in "${@:2}"; do echo "$word" >/sys/kernel/debug/mock_sched; done
)

test_a_stuck_job_is_caught_and_an_eviction_fence_is_not() {
	wave 9 0 0 1 2 3 0x7000 IB_STS=1 | gpu lockup_timeout=3600
	modprobe mock_sched
	arm
	submit bystander evict blocked quick
	sleep 1
	expect_equal "$(knob accesses) $(ls -A hangs)" "0 "
	submit culprit stuck
	submit follower quick quick
	wait_until compgen -G 'hangs/*.partial'
	submit driver timeout
	await_file 1
	expect_text verdict '^Verdict: hang: job 2 of culprit \(pid [0-9]+\) on amdgpu/gfx_0.0.0 .*reset the GPU'
	expect_text verdict "$(gpu_name) has 1 wave at PC 0x7000 in VMID 3: waiting on memory"
	expect_text out 'ring gfx_0.0.0 timeout'
	grep -qF "kernel: $(uname -r)" out
	expect_text out 'fence amdgpu_amdkfd_fence'
	expect_equal "$(stat -c %a "$file") hangs/$(ls -A hangs)" "600 $file"
	wavetap dump "$file" >dumped
	expect_text dumped 'devcoredump .*AMDGPU Device Coredump'
	expect_gpu_left_alone

	submit sluggard stuck
	wait_until eval "(( \$(grep -c 'has stalled' news) == 2 ))"
	submit sluggard finish
	await_file 2
	expect_text verdict '^Verdict: slow job: .* of sluggard .*finished by itself'
	disarm
	expect_equal "$(grep -c 'saved as' news)" 2
}

test_a_vgem_fence_left_unsignalled() {
	unload_mocks
	modprobe vgem
	arm --hang-after 200ms
	vgem-fences 9000 >/dev/null &
	wait_until compgen -G 'hangs/*.partial'
	cp hangs/*.partial early
	disarm
	await_file 1
	expect_text verdict "job 1 of vgem-fences \(pid $!\) on vgem/unbound "
	expect_equal "hangs/$(ls -A hangs)" "$file"
	expect_status 0 wavetap report early
	expect_text out '^Verdict: stalled: .*vgem-fences'
}

test_polling_sigusr1_and_the_bound_on_files() {
	wave 9 0 0 1 2 3 0x7000 | gpu moving=1 cus=2
	arm --poll-waves --hang-after 400ms --rate 10 --keep 1
	kill -USR1 "$catcher"
	await_file 1
	expect_text verdict "^Verdict: requested: .*$(gpu_name) has 1 wave .*: moving"
	knob moving 0
	wait_until grep -q 'waves have stopped' news
	disarm
	await_file 2
	expect_text verdict 'an unknown process, seen by its waves, made no progress'
	expect_equal "hangs/$(ls -A hangs)" "$file"
	expect_gpu_left_alone
}

test_arming_checks_that_the_waves_are_readable() {
	gpu </dev/null
	modprobe wavetap_host
	expect_status 1 unshare -m sh -c 'umount /sys/kernel/debug && wavetap record --on-hang'
	expect_text err 'mount -t debugfs.*--no-waves'
	expect_equal "$(ls -A)" $'err\nout'
}

trap unload_mocks EXIT
run_tests "$@"
