#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Many events, threads and forks under the recorder's defaults. `make check-load` sets FULL_LOAD.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

exec 3>&1

# size FULL QUICK
size() {
	if [ "${FULL_LOAD:-}" ]; then echo "$1"; else echo "$2"; fi
}

# peaks NAME: in MiB, of private memory in each half of the run, and of the rings.
peaks() {
	awk 'function most(a, b) { return a > b ? a : b }
	     $1 == "RssAnon:" { private[++count] = $2 }
	     $1 == "RssShmem:" { rings = most(rings, $2) }
	     END { for (i = 1; i <= count; i++) half[i > count / 2] = most(half[i > count / 2], private[i])
		   printf "%d %d %d\n", half[0] / 1024, half[1] / 1024, rings / 1024 }' "$1.memory"
}

# watch NAME COMMAND...: notes its memory ten times a second.
watch() {
	local start=$SECONDS pid first second rings
	"${@:2}" &
	pid=$!
	while grep -s ^Rss /proc/$pid/status; do sleep 0.1; done >"$1.memory"
	wait $pid
	read -r first second rings < <(peaks "$1")
	echo "#   $1: $((SECONDS - start)) s; $first MiB in the first half, $second in the second; $rings of rings" >&3
}

# load threads|forks WORKERS AT_ONCE STEPS: each worker's own events must all be in the trace.
load() {
	echo "# $(($2 * $4 * 3)) events from $2 $1, $3 at a time" >&3
	watch record wavetap record --force -o t -- emit-load "$@"
	watch report wavetap report --json t >r.json
	expect_json r.json ".records == $2 * $4 * 3 and .lost == 0 and .gap_count == 0"
	expect_json r.json '.unfinished_count == 0 and .problems == [] and .notes == []'
	expect_json r.json "[.tracks[].states[] | select(.name == \"step\").count] == [range($2) | $4]"
	expect_json r.json "(.counters | map([.min, .mean, .max, .last, .samples]) | sort) ==
		[range($2) * $4 | [., . + ($4 - 1) / 2, . + $4 - 1, . + $4 - 1, $4]]"
}

# expect_flat NAME PRIVATE_MIB RINGS_MIB: it stays within these, and stops growing early.
expect_flat() {
	local first second rings
	read -r first second rings < <(peaks "$1")
	((first && first <= $2 && second <= $2 && second <= first * 5 / 4 + 4 && rings <= $3)) ||
		fail "$1 took $first MiB, then $second, and $rings of rings"
}

test_busy_threads_lose_nothing_in_flat_memory() {
	load threads 256 256 "$(size 1302084 1000)"
	[ "${FULL_LOAD:-}" ] || return 0
	expect_flat record 128 1032
	expect_flat report 32 0
}

test_short_lived_threads_lose_nothing() {
	load threads "$(size 10000 500)" 16 5
	[ ! "${FULL_LOAD:-}" ] || load threads 10000 10000 5
}

test_forks_lose_nothing() {
	load forks "$(size 1000 50)" 16 5
	[ ! "${FULL_LOAD:-}" ] || load forks 1000 1000 5
}

# At the lowest priority, beside a busy loop, it takes seconds for a round of the rings.
test_threads_wait_for_a_recorder_that_lacks_a_cpu() {
	local cpu
	cpu=$(taskset -cp $$ | grep -oE '[0-9]+$')
	taskset -c "$cpu" timeout 10 sh -c 'while :; do :; done' &
	# shellcheck disable=SC2016 # The recorder's child expands it.
	taskset -c "$cpu" wavetap record -o t -- \
		sh -c 'renice -n 19 -p $PPID && exec emit-load threads 64 64 100000'
	wavetap report --json t >r.json
	expect_json r.json '.records == 64 * 300000 and .lost == 0'
	expect_json r.json '.stalled_on_recorder_ns / 64 > 2e9'
}

# More of them than its socket can queue, and than the program has descriptors.
test_new_threads_wait_for_a_recorder_that_is_late() {
	ulimit -n 256
	wavetap record --wait 1m -o t -- sh -c 'touch ready; exec emit-load threads 6000 6000 5' &
	wait_until test -e ready
	kill -STOP $!
	sleep 8
	kill -CONT $!
	wait $!
	wavetap report --json t >r.json
	expect_json r.json '.records == 6000 * 15 and .lost == 0'
}

[ "${FULL_LOAD:-}" ] || unset test_threads_wait_for_a_recorder_that_lacks_a_cpu \
	test_new_threads_wait_for_a_recorder_that_is_late
run_tests "$@"
