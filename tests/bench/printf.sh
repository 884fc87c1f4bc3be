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

# whole NAME COPIES COMMAND...: a process that reads that many copies of the file.
whole() {
	local TIMEFORMAT='%3U %3S'
	{ time "${@:3}" >/dev/null 2>/dev/null; } 2>&1 |
		awk -v copies="$2" '{ printf "%.0f\n", ($1 + $2) * 1e9 / copies }' >>"$scratch/$1.ns"
}

median() {
	[ ! -e "$scratch/$1.ns" ] || sort -n "$scratch/$1.ns" |
		awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'
}

compare() {
	local size copies messages
	size=$(stat -c %s "$1")
	copies=$((300000000 / size))
	messages=$("$BUILD/bin/wavetap" report --json "$1" | jq .printf.messages)
	for ((copy = 0; copy < copies; copy++)); do echo "$1"; done | xargs -d '\n' cat >"$scratch/large"
	rm -f "$scratch"/*.ns
	for ((round = 0; round < ${ROUNDS:-5}; round++)); do
		loop library wavetap "$1"
		whole command $copies "$BUILD/bin/wavetap" printf "$scratch/large"
		loop libc libc "$1"
		loop ours wavetap-reassembly "$1"
		if [ "${CLR_PRINTF:-}" ]; then
			loop clr clr "$1" "$CLR_PRINTF"
			whole clr-file $copies "$bench/printf-loop" clr-once "$scratch/large" "$CLR_PRINTF"
		fi
		[ -z "${CLR_REASSEMBLY:-}" ] || loop theirs clr "$1" "$CLR_REASSEMBLY"
	done
	awk -v name="$(basename "$1" .pkts)" -v messages="$messages" -v slots=$((size / 72)) \
		-v library="$(median library)" -v clr="$(median clr)" -v libc="$(median libc)" \
		-v command="$(median command)" -v clr_file="$(median clr-file)" \
		-v ours="$(median ours)" -v theirs="$(median theirs)" '
		function rate(count, ns) { return ns ? count * 1000 / ns : 0 }
		function pair(count, us, them) {
			return sprintf("%8.2f %6.2f %4.1fx", rate(count, us), rate(count, them), them / us)
		}
		BEGIN { printf "%-10s %s %6.2f  %s  %s\n", name, pair(messages, library, clr),
			rate(messages, libc), pair(messages, command, clr_file), pair(slots, ours, theirs) }'
}

[ "${CLR_PRINTF:-}" ] || echo "SKIP ROCclr: set CLR_PRINTF and CLR_REASSEMBLY"
echo "millions a  messages, from memory        messages, from a file  slots, reassembly"
echo "second      library ROCclr         libc   command ROCclr         library ROCclr"
for name in bench bench-long; do
	[ ! -e "$REFERENCE/data/hostcall/$name.pkts" ] || compare "$REFERENCE/data/hostcall/$name.pkts"
done
for name in ${MIXES-short long solver debug text any wide}; do
	"$bench/printf-mix" "$name" >"$scratch/$name.pkts"
	compare "$scratch/$name.pkts"
done
