#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
#
# Decoding with pairing and names, beside MSPTI, in millions of device records a second: of elapsed
# time, and in brackets of CPU time. The host's records are read as well, and not counted. Each
# figure is the median of ROUNDS runs.
#
# MSPTI   libmspti.so, built with its symbols visible, beside a libascendalog.so
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cann=$BUILD/tests/cann
mkdir npus
echo 5 >npus/chips

# loop NAME TASKS ARGUMENT...
loop() {
	local elapsed cpu named
	read -r elapsed cpu named < <(STAND_IN=$PWD/npus ASCEND_HOME_PATH=$cann \
		LD_LIBRARY_PATH=$cann/lib64:$(dirname "${MSPTI:-.}") \
		"$BUILD/tests/bench/ascend-loop" "${@:3}" | tail -n 1)
	[ "$named" = "$2" ] || { echo "$1 named $named of $2 kernels" >&2 && exit 1; }
	echo "$elapsed $cpu" >>"$1.s"
}

# whole NAME ARGUMENT...
whole() {
	local TIMEFORMAT='%3R %3U %3S'
	{ time "$BUILD/bin/wavetap" "${@:2}" >/dev/null; } 2>&1 | awk '{ print $1, $2 + $3 }' >>"$1.s"
}

# rate NAME RECORDS COLUMN
rate() {
	sort -n -k "$3" "$1.s" | awk -v records="$2" -v column="$3" '{ all[NR] = $column }
		END { printf "%.1f\n", records / all[int((NR + 1) / 2)] / 1e6 }'
}

# rates NAME RECORDS
rates() {
	[ -e "$1.s" ] || { echo - && return; }
	echo "$(rate "$@" 1) ($(rate "$@" 2))"
}

joined() {
	find prof -name "$1.slice_*[0-9]" | sort -V | xargs cat
}

# compare TITLE RECORDS SCRIPT [PEER]: each line of the script makes one capture.
compare() {
	local line captures=0
	rm -rf prof ./*.s
	while read -r line; do
		"$BUILD/tests/programs/msprof-folder" prof/$((captures++)) <<<"$line" >/dev/null
	done <<<"$3"
	if [ "${4:-}" ]; then
		joined stars_soc.data.0 >stars
		joined aging.compact.task_track >tracks
		joined unaging.additional.hash_dic >names
	fi
	for ((round = 0; round < ${ROUNDS:-5}; round++)); do
		loop library $(($2 / 2)) prof
		whole report report prof
		(($2 > 2000000)) || whole export export -f perfetto --force -o out.pftrace prof
		[ -z "${4:-}" ] || loop mspti $(($2 / 2)) "$4" stars tracks names
	done
	command time -f %M -o peak "$BUILD/bin/wavetap" report prof >/dev/null
	printf '%-44s %12s %10s %12s %11s %8s\n' "$1" "$(rates library "$2")" "$(rates mspti "$2")" \
		"$(rates report "$2")" "$(rates export "$2")" $(($(<peak) / 1024))
}

[ "${MSPTI:-}" ] || echo "SKIP MSPTI: set MSPTI"
printf '%-44s %12s %10s %12s %11s %8s\n' 'M records/s' library MSPTI report Perfetto 'peak MiB'
compare '2 M, 8 streams' 2000000 'device 0 5 50; load 1000000 8 200 10000' "${MSPTI:-}"
compare '2 M, 256 streams' 2000000 'device 0 5 50; load 1000000 256 200 10000' "${MSPTI:-}"
compare '2 M, 64 streams, 310B, named by launches' 2000000 \
	'device 0 7 47.999001; load 1000000 64 200 10000 1'
compare '2 M, 64 streams, V6, launches seem late' 2000000 'device 0 15 50; load 1000000 64 200 -5000'
compare '2 M, 64 streams, 2,000 names' 2000000 'device 0 5 50; load 1000000 64 2000 10000'
compare '2 M, 8 NPUs of 8 streams' 2000000 "$(printf 'device %s 5 50; load 125000 8 200 10000\n' {0..7})"
compare '20 M, 64 streams' 20000000 'device 0 5 50; load 10000000 64 200 10000'
