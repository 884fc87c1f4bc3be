#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
#
# One push or pop, recorded to disk, beside LTTng-UST, libovni and the bare counter.
# Each figure is the median of ROUNDS runs, which take turns.
set -euo pipefail

bench=$BUILD/tests/bench
events=${EVENTS:-20000000}
scratch=$(mktemp -d)
export LTTNG_HOME=$scratch LTTNG_UST_ALLOW_BLOCKING=1 OVNI_TRACEDIR=$scratch/trace
trap '[ ! -s "$scratch/pid" ] || kill "$(cat "$scratch/pid")"; rm -rf "$scratch"' EXIT

# Each of these takes THREADS EVENTS [GAP_NS], writes $scratch/trace and prints the time of an event.
run_counter() {
	"$bench/emit-counter" "$@"
}

run_wavetap() {
	"$BUILD/bin/wavetap" record --json -o "$scratch/trace" -- "$bench/emit-wavetap" "$@" >"$scratch/out"
	sed 1d "$scratch/out" | jq -e ".lost == 0 and .records == $1 * $2" >/dev/null
	head -n 1 "$scratch/out"
}

run_ovni() {
	"$bench/peer-emit-ovni" "$@"
}

run_lttng() {
	{
		lttng create bench --output="$scratch/trace"
		lttng enable-channel -u all --subbuf-size=1M --num-subbuf=4 --blocking-timeout=inf
		lttng enable-event -u -c all 'peer:*'
		lttng start
	} >/dev/null
	"$bench/peer-emit-lttng" "$@"
	lttng destroy bench >/dev/null
}

tools=(wavetap counter)
if [ -x "$bench/peer-emit-lttng" ] &&
	lttng-sessiond --no-kernel --background --pidfile "$scratch/pid" 2>"$scratch/log"; then
	tools+=(lttng)
else
	echo "SKIP LTTng-UST: it is not installed, or its daemon runs already"
fi
if [ -x "$bench/peer-emit-ovni" ]; then
	tools+=(ovni)
else
	echo "SKIP libovni: set OVNI to the prefix of an installed ovni"
fi

median() {
	sort -n "$1" | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'
}

# compare TITLE THREADS
compare() {
	rm -f "$scratch"/*.ns
	for ((round = 0; round < ${ROUNDS:-5}; round++)); do
		for tool in "${tools[@]}"; do
			rm -rf "$scratch/trace"
			"run_$tool" "$2" "$events" >>"$scratch/$tool.ns"
		done
	done
	echo "$1"
	for tool in "${tools[@]}"; do
		awk -v tool="$tool" -v ns="$(median "$scratch/$tool.ns")" \
			-v ours="$(median "$scratch/wavetap.ns")" \
			'BEGIN { printf "  %-8s %6.1f ns  %5.2f x wavetap\n", tool, ns, ns / ours }'
	done
}

compare "One push or pop, one thread, none lost" 1
compare "One push or pop, $(nproc) threads, none lost" "$(nproc)"

echo "Outside a recording"
echo "  wavetap  $("$bench/emit-wavetap" 1 1000000000) ns"
[[ ${tools[*]} != *lttng* ]] || echo "  lttng    $("$bench/peer-emit-lttng" 1 1000000000) ns"

echo "Bytes on disk per push or pop, 64 labels, gaps of 0.5 to 1.5 us"
for tool in "${tools[@]/counter/}"; do
	[ "$tool" ] || continue
	rm -rf "$scratch/trace"
	"run_$tool" 1 2000000 1000 >/dev/null
	find "$scratch/trace" -type f -printf '%s\n' |
		awk -v tool="$tool" '{ sum += $1 } END { printf "  %-8s %6.2f\n", tool, sum / 2000000 }'
done
