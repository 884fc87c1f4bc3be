#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
#
# `wavetap waves` beside umr on the same test logs, in CPU time; the waiting hang catcher; and
# the system calls of a scan, in the guest.
#
# UMR      umr's executable, with UMR_DATABASE_PATH set if it is not installed
# UMR_LOG  a test log of a real gfx9 GPU. Its DISCOVERY entry makes umr load every block's
#          registers, as it does on a GPU, and not only the graphics block's.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/waves-lib.sh
. "$ROOT/tests/waves-lib.sh"
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# make_log SES CUS: a full gfx9 chip, whose waves are at 40 PCs.
make_log() {
	printf 'GCACONFIG = { 05000000%02x00000000000000%02x00000001000000%0176d8e000000%064d }\n' "$1" "$2" 0 0
	for ((slot = 0; slot < $1 * $2 * 40; slot++)); do
		wave 9 $((slot / 40 / $2)) 0 $((slot / 40 % $2)) $((slot / 10 % 4)) $((slot % 10)) \
			$((0x7f0000001000 + slot % 40 * 8)) IB_STS=$((slot % 3)) M0=$slot
	done
}

# cpu_us RUNS COMMAND...: the least of five rounds.
cpu_us() {
	local TIMEFORMAT='%3U %3S'
	for _ in 1 2 3 4 5; do
		{ time for ((run = 0; run < $1; run++)); do "${@:2}" >/dev/null 2>&1; done; } 2>&1
	done | awk -v runs="$1" '{ print ($1 + $2) * 1e6 / runs }' | sort -g | head -n 1
}

# measure NAME RUNS COMMAND...: the log's name is added to the command.
measure() {
	local waves
	waves=$(grep -c ^WAVESTATUS full.log)
	awk -v name="$1" -v waves="$waves" -v idle="$(cpu_us "$2" "${@:3}" idle.log)" \
		-v full="$(cpu_us "$2" "${@:3}" full.log)" 'BEGIN {
		printf "%-28s %7.2f ms to start, %6.2f us a wave\n", name, idle / 1000, (full - idle) / waves }'
}

umr() {
	"$UMR" -O "$1" --test-harness "$2" -wa none
}

make_log 4 16 >made
wavetap waves --gfx 9 -f umr-log made >full.log
wavetap waves --gfx 9 -f umr-log -w vmid=0 made >idle.log
if [ "${UMR_LOG:-}" ]; then
	for log in full.log idle.log; do
		{ grep -m 1 ^DISCOVERY "$UMR_LOG" && grep -v ^DISCOVERY "$log"; } >whole
		mv whole "$log"
	done
fi
for format in summary umr fields json; do
	measure "wavetap waves -f $format" 50 wavetap waves -f $format
done
if [ "${UMR:-}" ]; then
	expect_equal "$(umr skip_gprs full.log 2>/dev/null | grep -c 'Main Registers')" 2560
	measure "umr" 3 umr skip_gprs
	measure "umr -O bits" 3 umr skip_gprs,bits
fi

echo "hang catcher, 1,000 jobs a second: $("$BUILD/tests/bench/hang-wait" . 1000 10)"

# shellcheck disable=SC2016 # The guest expands it.
VM_CPUS=1 "$ROOT/tests/vm/run" bash -c '
	mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing
	. tests/waves-lib.sh
	calls() {
		perf stat -x, -e raw_syscalls:sys_enter wavetap waves --rate 1 "$@" 2>&1 >/dev/null | cut -d, -f1
	}
	count() {
		gpu $3 </dev/null
		awk -v name="$1" -v slots="$2" -v few="$(calls -n 1 "${@:4}")" -v many="$(calls -n 5 "${@:4}")" \
			"BEGIN { printf \"%-28s %.3f system calls a slot, %.3f with the start\n\",
				name, (many - few) / 4 / slots, many / 5 / slots }"
	}
	count "320 slots" 320 ""
	count "6,144 slots" 6144 "gc=11,0,0 ses=6 shs=2 cus=16"
	count "two XCCs, 3,200 slots" 3200 "gc=9,4,3 xccs=2 ses=4 cus=10"
	count "6,144 idle, --registers" 6144 "gc=11,0,0 ses=6 shs=2 cus=16" --registers
'
