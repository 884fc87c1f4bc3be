#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The channels of wavetap_host.ko, on the kernel's real fences and scheduler.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

modprobe -a wavetap_host vgem && udevadm settle

reload_host() {
	rmmod wavetap_host
	modprobe wavetap_host
	udevadm settle
}

test_nodes_are_described_and_are_roots() {
	udevadm info --query=property /dev/wavetap/host/fence >properties
	for line in SUBSYSTEM=wavetap WAVETAP_DEVICE=host WAVETAP_CHANNEL=fence \
		WAVETAP_PROVIDER=kernel; do
		expect_text properties "^$line\$"
	done
	expect_equal "$(stat -c %A:%U /dev/wavetap/{control,host/fence,host/sched} | uniq)" \
		crw-------:root
	expect_equal "$(cd /sys/class/wavetap/host:sched && paste format kinds flags readers)" \
		$'declared\tsched\t0x5\t0'
}

test_a_udev_rule_opens_a_node_to_a_group() {
	mkdir -p /run/udev/rules.d
	echo 'ENV{WAVETAP_CHANNEL}=="fence", GROUP="video", MODE="0660"' >/run/udev/rules.d/host.rules
	udevadm control --reload
	reload_host
	local rights
	rights=$(stat -c %a:%G /dev/wavetap/host/{fence,sched} | xargs)
	rm /run/udev/rules.d/host.rules
	udevadm control --reload
	reload_host
	expect_equal "$rights" "660:video 600:root"
}

test_vgem_fences_are_reported_with_their_durations() {
	wavetap record -o trace -k fence,sched -- vgem-fences 200 10 0 400 50 >bounds
	wavetap report --json trace >report.json
	expect_json report.json '.lost == 0'
	expect_json report.json '[.states[] | select(.name | test("vgem/")) | [.name, .count]] ==
		[["fence vgem/unbound", 5]]'
	wavetap export trace -f csv -o csv
	expect_text csv 'CPU.*vgem-fences'

	# Each lies within what the program measured, give or take the clocks' agreement.
	csv_columns csv start_ns duration_ns name | grep 'fence vgem/unbound$' | sort -n |
		paste -d ' ' bounds - >fences
	awk '$4 > $1 * 0.99 - 1e5 && $4 < $2 * 1.01 + 1e5' fences >right
	[ "$(wc -l <right)" = 5 ] || fail "least, most, start, duration: $(cat fences)"
	expect_equal "$(state report.json 'fence vgem/unbound' total_ns)" \
		"$(awk '{ sum += $4 } END { printf "%.0f", sum }' fences)"
}

test_every_fence_event_is_recorded_without_addresses() {
	wavetap record -o trace -k fence -- modprobe wavetap_fences
	rmmod wavetap_fences
	wavetap dump trace >records
	expect_equal "$(grep -oE 'fence_[a-z_]+' records | sort | xargs)" "$(echo \
		fence_{destroy,destroy,emit,enable_signal,init,init,signaled,wait_end,wait_start})"
	expect_text records 'fence_init.*seqno=41 .*comm="?modprobe.*mockdriver.*ring0'
	if [[ $(uname -v) = *PREEMPT_RT* ]]; then # where the mock's interrupt is a thread
		expect_text records 'fence_signaled.*error=-125 flags=0x7 .*comm="irq_work/'
	else
		expect_text records 'fence_signaled.*error=-125 flags=0x4 pid=0 tid=0'
	fi
	expect_status 1 grep -E 'id=0xffff[89a-f].{11} ' records

	wavetap export trace -f csv -o csv
	csv_columns csv name duration_ns >intervals
	expect_text intervals '^wait for a fence [0-9]+$'
	expect_text intervals '^fence mockdriver/ring0 [0-9]+$'
	expect_equal "$(grep -c mockdriver intervals)" 2
}

test_the_module_can_be_unloaded_under_a_recording() {
	wavetap record -o trace -k fence,sched -- sh -c 'vgem-fences 0 && rmmod wavetap_host'
	[ ! -e /dev/wavetap/host ]
	modprobe wavetap_host
	udevadm settle
	wavetap report --json trace >report.json
	expect_equal "$(state report.json 'fence vgem/unbound' count)" 1
}

test_a_driver_built_without_wavetap_needs_none() {
	expect_equal "$(modinfo -F depends wavetap_stubs)" ""
	modprobe wavetap_stubs
	rmmod wavetap_stubs
}

trap 'rmmod wavetap_host' EXIT
run_tests "$@"
