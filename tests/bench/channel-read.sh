#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
#
# User-space instructions to read a record, the consumer's included, beside libbpf.
set -euo pipefail

bench=$BUILD/tests/bench
if ! command -v valgrind >/dev/null || [ ! -x "$bench/peer-read-libbpf" ]; then
	echo "SKIP reading a record: it needs valgrind and libbpf"
	exit
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# count PROGRAM RECORDS_A_READ
count() {
	local records
	records=$(valgrind -q --tool=callgrind --toggle-collect=measured \
		--callgrind-out-file="$scratch/counts" "$bench/$1" "$2") || return
	awk -v records="$records" '/^totals:/ { print $2 / records }' "$scratch/counts"
}

echo "Instructions to read a record of 32 bytes"
for batch in 40000 1000 100; do
	ours=$(count channel-read $batch)
	theirs=$(count peer-read-libbpf $batch)
	awk -v batch=$batch -v ours="$ours" -v theirs="$theirs" 'BEGIN {
		printf "  %5d a read:  wavetap %5.1f  libbpf %5.1f  %4.2f x wavetap\n",
			batch, ours, theirs, theirs / ours }'
done
