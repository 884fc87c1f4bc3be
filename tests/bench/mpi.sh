#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# What the MPI shim and its recorder add: to a message, to the solver, and to starting a process.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
set -e -o pipefail

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_plm_rsh_agent=false
MPIRUN=${MPIRUN:-mpirun}
PINGPONG=$BUILD/tests/bench/mpi-pingpong
RUNS=${RUNS:-5}
STARTS=1000

if [ ! -x "$PINGPONG" ] || (($(nproc) < 2)); then
	echo "mpi: skipped, for it needs MPI and two cores"
	exit
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

recorded() {
	wavetap record --force -o trace -- "$@" 2>log
}

# median FILE COLUMN
median() {
	cut -d ' ' -f "$2" "$1" | sort -g | awk '{ value[NR] = $1 } END { print value[int((NR + 1) / 2)] }'
}

# microseconds_to_start PRELOAD
microseconds_to_start() {
	local begin=${EPOCHREALTIME/./}
	for ((i = 0; i < STARTS; i++)); do LD_PRELOAD=$1 /bin/true; done
	echo $(((${EPOCHREALTIME/./} - begin) / STARTS))
}

# Long blocks fill the rings, and so hold the recorder's work. Most short ones miss it.
for ((run = 0; run < RUNS; run++)); do
	recorded "$MPIRUN" -n 2 "$PINGPONG" 400 >>short
	recorded "$MPIRUN" -n 2 "$PINGPONG" 20000 | awk '{ print $0, $2 - $1 }' >>long
done
wavetap report --json trace >report.json
expect_json report.json '.lost == 0 and .stall_count == 0'
echo "1 KiB ping-pong, ns a message: $(median long 1) untraced, $(median long 2) traced"
echo "  added: $(median long 4) in all (target 60), $(median short 3) while the recorder sleeps"
jq -r --argjson size "$(stat -c %s trace)" \
	'"  bytes on disk a message: \($size * 40 / .records | round / 10)"' report.json

for ((run = 0; run < 4 * RUNS; run++)); do
	recorded "$MPIRUN" -n 2 "$BUILD/tests/bench/mpi-solver-in-turns" |
		awk '/^pair/ { print $2, ($3 / $2 - 1) * 100 >>"pairs"; untraced += $2; traced += $3 }
		     END { print (traced / untraced - 1) * 100 }' >>totals
done
echo "solver, us an iteration: $(median pairs 1) untraced"
printf '  added: %.2f%% in all (target 1%%), %.2f%% in the median pair\n' \
	"$(median totals 1)" "$(median pairs 2)"

echo "starting /bin/true, us: $(microseconds_to_start "") plain," \
	"$(microseconds_to_start "$BUILD/lib/wavetap/libwavetap-mpi.so") with the shim"
