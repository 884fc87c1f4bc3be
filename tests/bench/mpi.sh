#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# What the MPI shim and its recorder add: to a message, to the solver, and to starting a process.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
set -e -o pipefail

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_plm_rsh_agent=false
MPIRUN=${MPIRUN:-mpirun}
PINGPONG=$BUILD/tests/bench/mpi-pingpong
PINGPONG_RUNS=${PINGPONG_RUNS:-5}
SOLVER_RUNS=${SOLVER_RUNS:-21}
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

solver_seconds() {
	"$@" "$MPIRUN" -n 2 mpi-solver | awk '/^solved in/ { print $3 }'
}

# microseconds_to_start PRELOAD
microseconds_to_start() {
	local begin=${EPOCHREALTIME/./}
	for ((i = 0; i < STARTS; i++)); do LD_PRELOAD=$1 /bin/true; done
	echo $(((${EPOCHREALTIME/./} - begin) / STARTS))
}

# Long blocks fill the rings, and so hold the recorder's work. Most short ones miss it.
for ((run = 0; run < PINGPONG_RUNS; run++)); do
	recorded "$MPIRUN" -n 2 "$PINGPONG" 400 >>short
	recorded "$MPIRUN" -n 2 "$PINGPONG" 20000 | awk '{ print $0, $2 - $1 }' >>long
done
wavetap report --json trace >report.json
expect_json report.json '.lost == 0 and .stall_count == 0'
echo "1 KiB ping-pong, ns a message: $(median long 1) untraced, $(median long 2) traced"
echo "  added: $(median long 4) in all (target 60), $(median short 3) while the recorder sleeps"
jq -r --argjson size "$(stat -c %s trace)" \
	'"  bytes on disk a message: \($size * 40 / .records | round / 10)"' report.json

# Other load only ever adds time, and far more than 1%, so the fastest runs are compared.
for ((run = 0; run < SOLVER_RUNS; run++)); do
	echo "$(solver_seconds env) $(solver_seconds recorded)"
done | awk '
	NR == 1 || $1 < plain { plain = $1 }
	NR == 1 || $2 < traced { traced = $2 }
	END { printf "solver: %s s untraced, %s s traced, %+.2f%% (target 1%%)\n",
		plain, traced, (traced / plain - 1) * 100 }'

echo "starting /bin/true, us: $(microseconds_to_start "") plain," \
	"$(microseconds_to_start "$BUILD/lib/wavetap/libwavetap-mpi.so") with the shim"
