#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# report, dump and export on wavetap's own traces, beside the cost of only writing as many bytes.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
set -e -o pipefail

RECORDS=${RECORDS:-10000000}
RUNS=${RUNS:-3}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# measure COMMAND...: the least CPU time of some runs, in ns a record, and the peak memory in MiB.
measure() {
	for ((run = 0; run < RUNS; run++)); do
		rm -rf out
		command time -f '%U %S %M' -o usage "$@" >/dev/null
		awk -v records="$RECORDS" '{ printf "%.0f %.0f\n", ($1 + $2) * 1e9 / records, $3 / 1024 }' usage
	done | sort -n | sed -n 1p
}

# row TRACE ARGUMENT...
row() {
	local time memory bytes=0 floor=-
	read -r time memory < <(measure wavetap "${@:2}" "$1")
	if [ -e out ]; then
		bytes=$(du -sb out | cut -f 1)
		read -r floor _ < <(measure dd if=/dev/zero of=out bs=128K count=$((bytes >> 17)) status=none)
	fi
	printf '%-12s %-28s %6s %6s %6s %6s\n' "$1" "${*:2}" "$time" "$memory" $((bytes / RECORDS)) "$floor"
}

wavetap record -o 1-thread -k app -- emitting pairs:$((RECORDS / 2)) 2>log
wavetap record -o 500-threads -k app -- emitting threads:500 $((RECORDS / 1000)) 2>log

printf '%-12s %-28s %6s %6s %6s %6s\n' trace command ns MiB bytes 'dd ns'
for trace in 1-thread 500-threads; do
	row $trace report
	row $trace dump
	row $trace dump --json
	for format in perfetto paraver csv; do
		row $trace export -f $format -o out
	done
done
