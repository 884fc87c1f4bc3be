#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
#
# Reading ovni traces beside ovniemu, ovnitop and ovnidump, and the drop-in beside libovni.
# OVNI is the prefix of an installed ovni. Each figure is the median of ROUNDS runs, which take turns.
# PARTS picks some of: read memory emit.
set -euo pipefail

wavetap=$BUILD/bin/wavetap
rounds=${ROUNDS:-3}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
[ "${OVNI:-}" ] || echo "SKIP the peers: set OVNI to the prefix of an installed ovni"

# median FILE COLUMN
median() {
	awk -v column="$2" '{ print $column }' "$1" | sort -n |
		awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'
}

# measure NAME COMMAND...: adds the CPU seconds and the peak MiB to NAME.times.
measure() {
	local name=$1 TIMEFORMAT='%3U %3S'
	shift
	{ time /usr/bin/time -f %M -o peak "$@" >/dev/null 2>log; } 2>cpu || { cat log && false; }
	awk -v peak="$(<peak)" '{ print $1 + $2, peak / 1024 }' cpu >>"$name.times"
	rm -rf output
}

# show TITLE NAME [PEER]
show() {
	awk -v title="$1" -v events="$events" -v seconds="$(median "$2.times" 1)" \
		-v peak="$(median "$2.times" 2)" 'BEGIN {
		printf "  %-9s %6.1f M events/s %4.0f MiB", title, events / seconds / 1e6, peak }'
	[ ! -e "${3:-}.times" ] || awk -v peer="$3" -v events="$events" \
		-v ours="$(median "$2.times" 1)" -v seconds="$(median "$3.times" 1)" \
		-v peak="$(median "$3.times" 2)" 'BEGIN {
		printf "   %-8s %5.1f M events/s %4.0f MiB  %5.1f x", peer, events / seconds / 1e6, peak,
			seconds / ours }'
	echo
}

# generate SHAPE THREADS CYCLES
generate() {
	rm -rf trace sorted ./*.times
	events=$("$BUILD/tests/programs/ovni-generate" trace "$@")
	echo "$1, $2 threads, $events events"
}

# warm_up BYTES: a virtual machine pays several times over for page cache that it has not just used.
warm_up() {
	dd if=/dev/zero of=output bs=128K count=$(($1 >> 17)) status=none
	rm output
}

# The peers get a copy that is sorted already, and the time of that is not counted.
# dd writes as many zeros as the Paraver files have bytes.
compare() {
	local bytes
	generate "$@"
	[ ! "${OVNI:-}" ] || { cp -r trace sorted && "$OVNI/bin/ovnisort" sorted 2>log; }
	"$wavetap" export trace -f paraver -o output 2>log
	bytes=$(du -sb output | cut -f 1)
	rm -rf output
	for ((round = 0; round < rounds; round++)); do
		warm_up "$bytes"
		measure write dd if=/dev/zero of=output bs=128K count=$((bytes >> 17))
		measure paraver "$wavetap" export trace -f paraver -o output
		measure perfetto "$wavetap" export trace -f perfetto -o output
		measure report "$wavetap" report trace
		measure dump "$wavetap" dump trace
		warm_up "$bytes"
		for peer in ${OVNI:+ovniemu ovnitop ovnidump}; do
			measure "$peer" "$OVNI/bin/$peer" sorted
			rm -f sorted/*.prv
		done
	done
	show Paraver paraver ovniemu
	show "(dd)" write ovniemu
	show Perfetto perfetto
	show report report ovnitop
	show dump dump ovnidump
}

part_read() {
	compare calls 4 250000
	compare calls 512 1953
	compare tasks 64 12000
}

part_memory() {
	for shape in "calls 512 19531" "tasks 64 122000"; do
		# shellcheck disable=SC2086 # three arguments
		generate $shape
		measure paraver "$wavetap" export trace -f paraver -o output
		measure report "$wavetap" report trace
		show Paraver paraver
		show report report
	done
}

# compare_emit TITLE
compare_emit() {
	local program=("$BUILD/tests/bench/ovni-emit" 1 10000000) TIMEFORMAT='%3U %3S'
	rm -f ./*.ns
	for ((round = 0; round < 2 * rounds + 1; round++)); do
		rm -rf output ovni
		{ time "$wavetap" record --json -o output -- "${program[@]}" >out 2>log; } 2>cpu
		sed 1,2d out | jq -e '.lost == 0 and .records == 10000000' >/dev/null
		awk -v ns="$(sed -n 2p out)" '{ print ns, ($1 + $2) * 100 - ns }' cpu >>ours.ns
		[ ! "${OVNI:-}" ] || LD_LIBRARY_PATH=$OVNI/lib "${program[@]}" | sed 1d >>peer.ns
	done
	printf '  %-9s %5.1f ns (recorder %4.1f ns)' "$1" "$(median ours.ns 1)" "$(median ours.ns 2)"
	[ ! "${OVNI:-}" ] || awk -v ours="$(median ours.ns 1)" -v ns="$(median peer.ns 1)" \
		'BEGIN { printf "   libovni %5.1f ns  %4.2f x", ns, ns / ours }'
	echo
}

part_emit() {
	echo "The program's CPU time for an event through the drop-in, with its clock read"
	compare_emit plain
	AS_MARKS=1 compare_emit mark
}

for part in ${PARTS:-read memory emit}; do
	"part_$part"
done
