# shellcheck shell=bash
# SPDX-License-Identifier: MIT
#
# Small ovni traces for the command tests. Events are scripts: see tests/programs/ovni-script.h.

# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# thread LOOM PID TID [JQ_FILTER] <EVENTS: adds a stream to the folder `trace`.
thread() {
	local folder=trace/loom.$1/proc.$2/thread.$3
	mkdir -p "$folder"
	ovni-assemble >"$folder/stream.obs"
	echo '{"version": 3, "ovni": {
		"loom": "'"$1"'", "pid": '"$2"', "tid": '"$3"', "app_id": 1,
		"lib": {"version": "1.14.0", "commit": "none"}, "part": "thread", "finished": 1,
		"require": {"ovni": "1.1.0", "tampi": "1.0.0", "mpi": "1.0.0", "nosv": "2.7.0",
			"nanos6": "1.1.0", "kernel": "1.0.0"},
		"loom_cpus": [{"index": 0, "phyid": 0}, {"index": 1, "phyid": 1}, {"index": 2, "phyid": 2}],
		"mark": {"7": {"title": "Phase", "chan_type": "stack", "labels": {"1": "solve"}}}},
		"nosv": {"hwc": {"0": {"name": "cycles"}}}}' |
		if [ "${4:-}" ]; then jq "$4"; else cat; fi >"$folder/stream.json"
}

# events EVENT...: a script of them, ten nanoseconds apart from 1000 on.
events() {
	local clock=1000 event
	for event; do
		echo "${event:0:3} $clock ${event:3}"
		clock=$((clock + 10))
	done
}

# to_paraver STATUS [INPUT]: exports it to the folder `prv`.
to_paraver() {
	rm -rf prv
	expect_status "$1" wavetap export "${2:-trace}" -f paraver -o prv
}

# expect_row thread|cpu ROW TYPE "TIME=VALUE ...": each change of value, from 0.
expect_row() {
	local got
	got=$(awk -F: -v row="$2" -v type="$3" '
		function flush() {
			if (value != shown) printf "%s%s=%s", count++ ? " " : "", time, value
			shown = value
		}
		BEGIN { value = shown = "0" }
		$1 == 2 && $5 == row {
			for (i = 7; i < NF; i += 2) {
				if ($i != type) continue
				if ($6 != time) flush()
				time = $6
				value = $(i + 1) ""
			}
		}
		END { flush() }' "prv/$1.prv")
	[ "$got" = "$4" ] || fail "line ${BASH_LINENO[0]}: $1 $2, type $3: got '$got', expected '$4'"
}

# expect_state NAME COUNT [TOTAL_NS]: in the report in the file `out`.
expect_state() {
	expect_json out "[.states[] | select(.name == \"$1\")] |
		(map(.count) | add // 0) == $2 and (map(.total_ns) | add) == ${3:-(map(.total_ns) | add)}"
}
