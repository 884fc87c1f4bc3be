# shellcheck shell=bash
# SPDX-License-Identifier: MIT
# What the MPI tests share, after lib.sh.

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_plm_rsh_agent=false
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=1
export UCX_TLS=self,sm LC_ALL=C

# use_mpi NAME: skips the test without it.
use_mpi() {
	MPI=$1
	PROGRAMS=$BUILD/tests/$MPI
	[ -d "$PROGRAMS" ] || skip "mpicc.$MPI is not installed"
}

# Ranks get the shim that has the sanitizers too. MPI itself leaks.
RANK_ENV=(env)
if [ -n "${SANITIZE:-}" ]; then
	RANK_ENV+=(ASAN_OPTIONS=detect_leaks=0 "LD_PRELOAD=$BUILD/lib/sanitized/libwavetap-mpi.so")
fi

# Makes each function named with_mpi_* a test for Open MPI and one for MPICH.
define_mpi_tests() {
	local name mpi
	for name in $(compgen -A function with_mpi_); do
		for mpi in openmpi mpich; do
			eval "test_${mpi}_${name#with_mpi_}() { use_mpi $mpi; $name; }"
		done
	done
}
