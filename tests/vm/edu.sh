#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The example driver on QEMU's edu device, and the raw reader.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

plug() {
	modprobe wavetap
	[ -e /sys/module/edu ] || insmod "$BUILD/edu/$(uname -r)/edu.ko"
	compgen -G '/sys/bus/pci/drivers/edu/0000:*' >/dev/null || echo 1 >/sys/bus/pci/rescan
	pci=$(realpath /sys/bus/pci/drivers/edu/0000:*)
	node=$(echo /dev/wavetap/edu-*/events)
	test -c "$node"
}

has_readers() {
	[ "$(cat /sys/class/wavetap/edu-*:events/readers)" = "$1" ]
}

test_transfers_reach_perfetto_and_the_raw_reader() {
	plug
	raw-reader "$node" >raw &
	local raw=$!
	wavetap record -o edu.wavetap -k edu &
	wait_until has_readers 2
	echo 100 >"$pci/transfer"
	echo 2048 >"$pci/transfer"
	echo 1 >"$pci/remove"
	wait $!
	wait $raw
	test ! -e "$node"

	expect_equal "$(grep -c 'type 1 size 4$' raw) $(grep -c 'type 2 size 16$' raw) $(wc -l <raw)" "4 4 12"
	wavetap report --json edu.wavetap >totals
	expect_json totals '.records == 12 and .lost == 0'
	expect_equal "$(state totals 'DMA to device' count) $(state totals 'DMA to host' count)" "2 2"
	# The device takes 100 ms for each.
	expect_json totals '.states[] | select(.name == "DMA to host") | .total_ns > 150e6'
	wavetap export edu.wavetap -f perfetto -o edu.pftrace
	expect_text edu.pftrace 'DMA to host'
	expect_text edu.pftrace 'interrupt'
}

# accounts_for COUNT
accounts_for() {
	[ "$(awk '$3 == "lost" { sum += $4 } $3 == "time" { sum++ } END { print sum }' lines)" = "$1" ]
}

test_the_raw_reader_follows_a_ring_around_and_counts_loss() {
	local emit=/sys/kernel/debug/wavetap_mock/mock0/load/emit
	[ ! -e /sys/module/wavetap_mock ] || rmmod wavetap_mock
	modprobe wavetap_mock
	raw-reader /dev/wavetap/mock0/load >lines &
	wait_until grep -qx 1 /sys/class/wavetap/mock0:load/readers
	kill -STOP $!
	taskset 1 sh -c "echo 5000 >$emit"
	kill -CONT $!
	wait_until accounts_for 5000
	taskset 1 sh -c "echo 500 >$emit"
	rmmod wavetap_mock
	wait $!
	accounts_for 5500
	expect_equal "$(grep -c lost lines) $(tail -n 500 lines | grep -c 'size 32$')" "1 500"
}

run_tests "$@"
