#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
#
# Every way of reading, on every shape of tests/shapes.sh: tiny, usual, and ten times that.
#
# SHAPES  a regular expression that picks shapes, such as 'ovni/|names'
# JOBS    the same for the ways of reading
# SCALE   multiplies the usual size
# shellcheck source=tests/shapes.sh
. "$(dirname "$0")/../shapes.sh"
set -e -o pipefail

CPU_SECONDS_MAX=${CPU_SECONDS_MAX:-5}

# NAME, a word in the shapes that it is for or "trace" for all but programs, and its command.
ALL_JOBS='open trace library-read open trace
report trace wavetap report trace
report-all trace wavetap report --all trace
report-json trace wavetap report --json trace
dump trace wavetap dump trace
dump-json trace wavetap dump --json trace
perfetto trace wavetap export -f perfetto -o export trace
paraver trace wavetap export -f paraver -o export trace
csv trace wavetap export -f csv -o export trace
window trace wavetap export -f csv --to 1h -o export trace
replay trace library-read replay trace
ascend msprof library-read ascend trace
waves umr wavetap waves --gfx 11 trace
waves-json umr wavetap waves --gfx 11 --json trace
printf packets wavetap printf --unfinished trace
printf-json packets wavetap printf --json trace
record program wavetap record -o export -- sh trace'

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir results

# run_jobs SHAPE: adds each job's time, memory and status to its line.
run_jobs() {
	local job shapes command
	while read -r job shapes command; do
		[[ $job =~ ${JOBS:-.} ]] || continue
		[[ $1 == *$shapes* || ($shapes == trace && $1 != program/*) ]] || continue
		# shellcheck disable=SC2086 # It is several words.
		printf ' %s' "$(measure "$CPU_SECONDS_MAX" $command </dev/null)" >>"results/$job"
		grep -qE ' [03]$' "results/$job" || tail -n 1 err | cut -c -200 >"results/$job.error"
		rm -rf export
	done <<<"$ALL_JOBS"
}

# Growth is from the usual size to the large one, above the tiny one; 10 is linear. Differences
# under 10 ms and 2 MiB count as that much, since they are mostly noise.
print_row() {
	awk -v shape="$1" -v count="$2" -v job="$3" -v error="$(cat "results/$3.error" 2>/dev/null)" '
		function growth(tiny, usual, large, least) {
			return (large > tiny ? large - tiny : 0) / (usual - tiny > least ? usual - tiny : least)
		}
		{
			time = growth($1, $4, $7, 10)
			memory = growth($2, $5, $8, 2)
			verdict = time > 25 || memory > 15 ? "STEEP" : $9 == 3 ? "(status 3)" : ""
			for (i = 3; i <= 9; i += 3)
				if ($i != 0 && $i != 3) verdict = "FAILED (" $i ") " error
			if (error ~ /at most/) verdict = "past a limit"
			printf "%-26s %8d %-11s %5.1f %7.1f %7.1f %5.1f  %5.1f %6.1f %6.1f %5.1f %s\n",
				shape, count, job, $1, $4, $7, time, $2, $5, $8, memory, verdict
		}' "results/$3"
}

printf '%-47s %-28s %s\n' '' 'CPU time, ms' 'peak memory, MiB'
printf '%-26s %8s %-11s %5s %7s %7s %5s  %5s %6s %6s %5s\n' shape large job \
	tiny usual large grows tiny usual large grows
xargs -n 2 <<<"$SHAPES_AND_COUNTS" | while read -r shape usual; do
	[[ $shape =~ ${SHAPES:-.} ]] || continue
	usual=$((usual * ${SCALE:-1}))
	rm -f results/*
	for count in 1 $usual $((10 * usual)); do
		make_input "$shape" "$count" </dev/null
		run_jobs "$shape"
	done
	while read -r job _; do
		[ ! -e "results/$job" ] || print_row "$shape" "$count" "$job"
	done <<<"$ALL_JOBS"
done | tee table
echo "$(wc -l <table) rows: $(grep -c STEEP table) steep, $(grep -c FAILED table) failed"
