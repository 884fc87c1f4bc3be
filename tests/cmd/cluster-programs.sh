#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Programs that others have written, as Debian builds them, with a recorder for each rank.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/mpi.sh
. "$ROOT/tests/mpi.sh"

need_program() {
	use_mpi openmpi
	command -v "$1" >/dev/null || skip "$1 is not installed"
}

expect_all_messages_matched() {
	expect_status 0 wavetap report --json run
	expect_json out '.lost == 0 and .unfinished == [] and .blocked == [] and .problems == []'
	expect_json out ".messages | .matched > $1 and .unmatched_sends + .unmatched_receives == 0"
	expect_json out '.messages.matched == ([.traffic[].messages] | add)'
	expect_json out '.messages.by_at_most_ns < 1000'
}

test_netpipe_finds_its_data_intact() {
	need_program NPopenmpi
	local command=(NPopenmpi -i -n 5 -u 65536)
	mpirun.openmpi -n 2 "${command[@]}" -o plain
	mpirun.openmpi -n 2 wavetap record -o run -- "${command[@]}" -o traced 2>log
	expect_text log 'Integrity check passed'
	diff plain traced
	expect_all_messages_matched 100
}

# All that hpcc computes, without what it times.
hpcc_results() {
	grep -E '^(Success|HPL_.*norm.*|PTRANS_residual|.*RandomAccess.*_Errors|.*FFT_maxErr)=' hpccoutf.txt
	rm hpccoutf.txt
}

test_hpcc_gives_the_same_results() {
	[ -n "${LONG:-}" ] || skip "it is long: make check-hpcc"
	need_program hpcc
	sed -E 's/^[0-9]+( +Ns)/200\1/; s/^[0-9]+( +Ps)/1\1/' /usr/share/doc/hpcc/examples/_hpccinf.txt \
		>hpccinf.txt
	mpirun.openmpi -n 2 hpcc
	hpcc_results >plain
	mpirun.openmpi -n 2 wavetap record -o run -- hpcc
	hpcc_results >traced
	expect_text traced '^Success=1'
	expect_text traced '^HPL_RnormI='
	diff plain traced
	expect_all_messages_matched 1000
}

run_tests "$@"
