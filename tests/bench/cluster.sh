#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Reading a large job: `report` on 10,000 ranks against one stream, and it and `export` on one core
# against all.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
set -e -o pipefail

RANKS=${RANKS:-10000}
RECORDS=${RECORDS:-100000000}
RUNS=${RUNS:-3}
PER_ITERATION=16

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
ulimit -n 1024
ONE_CORE=(taskset -c "$(taskset -cp $$ | grep -oE '[0-9]+$')")

# make_job FOLDER RANKS RECORDS
make_job() {
	"$BUILD/tests/generators/make-job" "$1" "$2" $(($3 / $2 / PER_ITERATION))
}

# best COMMAND...: the seconds and the MiB of its quickest run.
best() {
	for ((run = 0; run < RUNS; run++)); do
		rm -rf exported
		/usr/bin/time -f '%e %M' -o usage "$@" >out
		cat usage
	done | sort -g | awk 'NR == 1 { print $1, int($2 / 1024) }'
}

# compare TITLE RECORDS ARGUMENT...
compare() {
	echo "$(best "${ONE_CORE[@]}" wavetap "${@:3}") $(best wavetap "${@:3}")" |
		awk -v title="$1" -v records="$2" '{
			printf "%-34s %6.1f %6.1f %6.2f %6d\n", title, records / $1 / 1e6,
				records / $3 / 1e6, $1 / $3, $4 }'
}

make_job many "$RANKS" "$RECORDS"
make_job one 1 $((RECORDS / 4))
make_job few 16 $((RECORDS / 10))
make_job some $((RANKS / 5)) $((RECORDS / 5))

printf '%-34s %6s %6s %6s %6s\n' "M records a second" "1 core" "$(nproc)" ratio MiB
compare "report, one stream" $((RECORDS / 4)) report one
compare "report, $RANKS ranks" "$RECORDS" report many
expect_text out 'Unmatched sends: 0'
compare "report --json, $RANKS ranks" "$RECORDS" report --json many
for format in perfetto paraver csv; do
	compare "export -f $format, 16 ranks" $((RECORDS / 10)) export few -f $format -o exported
	compare "export -f $format, $((RANKS / 5)) ranks" $((RECORDS / 5)) export some -f $format -o exported
done

# A real job's records have fields, which Perfetto gets as arguments.
if [ -x "$BUILD/tests/bench/mpi-pingpong" ] && (($(nproc) > 1)); then
	OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_plm_rsh_agent=false \
		wavetap record --json -o pingpong -- "${MPIRUN:-mpirun}" -n 2 \
		"$BUILD/tests/bench/mpi-pingpong" 20000 >out
	records=$(sed 1d out | jq .records)
	for format in perfetto paraver csv; do
		compare "export -f $format, ping-pong" "$records" export pingpong -f $format -o exported
	done
fi
