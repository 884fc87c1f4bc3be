#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
#
# Device printf beside ROCclr's handler and libc's printf, in CPU time, with the text to /dev/null.
# Each figure is the median of ROUNDS runs, which take turns.
#
# CLR_PRINTF      ROCclr's devhcmessages.cpp and devhcprintf.cpp as a shared library
# CLR_REASSEMBLY  the same with a handlePrintf() that does nothing
set -euo pipefail

bench=$BUILD/tests/bench
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# loop NAME TOOL FILE [LIBRARY]
loop() {
	"$bench/printf-loop" "${@:2}" 3>>"$scratch/$1.ns" >/dev/null 2>/dev/null
}

# The whole process, on that many copies of the file, which are in the page cache.
run_command() {
	local TIMEFORMAT='%3U %3S'
	{ time "$BUILD/bin/wavetap" printf "$scratch/large" >/dev/null 2>/dev/null; } 2>&1 |
		awk -v copies="$1" '{ printf "%.0f\n", ($1 + $2) * 1e9 / copies }' >>"$scratch/command.ns"
}

median() {
	[ ! -e "$scratch/$1.ns" ] || sort -n "$scratch/$1.ns" |
		awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'
}

compare() {
	local size copies messages
	size=$(stat -c %s "$1")
	copies=$((400000000 / size))
	messages=$("$BUILD/bin/wavetap" report --json "$1" | jq .printf.messages)
	for ((copy = 0; copy < copies; copy++)); do echo "$1"; done | xargs -d '\n' cat >"$scratch/large"
	rm -f "$scratch"/*.ns
	for ((round = 0; round < ${ROUNDS:-5}; round++)); do
		loop library wavetap "$1"
		run_command $copies
		loop libc libc "$1"
		loop ours wavetap-reassembly "$1"
		[ -z "${CLR_PRINTF:-}" ] || loop clr clr "$1" "$CLR_PRINTF"
		[ -z "${CLR_REASSEMBLY:-}" ] || loop theirs clr "$1" "$CLR_REASSEMBLY"
	done
	awk -v name="$(basename "$1" .pkts)" -v messages="$messages" -v slots=$((size / 72)) \
		-v library="$(median library)" -v command="$(median command)" -v libc="$(median libc)" \
		-v clr="$(median clr)" -v ours="$(median ours)" -v theirs="$(median theirs)" '
		function rate(count, ns) { return ns ? count * 1000 / ns : 0 }
		BEGIN { printf "%-11s %7.2f %5.1fx %7.2f %5.1fx %6.2f %6.2f   %7.0f %5.1fx %6.0f\n", name,
			rate(messages, library), clr / library, rate(messages, command), clr / command,
			rate(messages, clr), rate(messages, libc),
			rate(slots, ours), theirs / ours, rate(slots, theirs) }'
}

[ "${CLR_PRINTF:-}" ] || echo "SKIP ROCclr: set CLR_PRINTF and CLR_REASSEMBLY"
echo "            million messages a second (x ROCclr)          million slots, reassembly"
echo "stream             library        command ROCclr   libc          library ROCclr"
for name in bench bench-long; do
	[ ! -e "$REFERENCE/data/hostcall/$name.pkts" ] || compare "$REFERENCE/data/hostcall/$name.pkts"
done
for name in ${MIXES-short long solver debug text any wide}; do
	"$bench/printf-mix" "$name" >"$scratch/$name.pkts"
	compare "$scratch/$name.pkts"
done
