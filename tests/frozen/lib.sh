# shellcheck shell=bash
# SPDX-License-Identifier: MIT
# What making a frozen set and checking one share.

export LIBRARIES="libwavetap libwavetap-emit"
FROZEN=$(realpath "$(dirname "${BASH_SOURCE[0]}")")

# dump_abi LIBRARY
dump_abi() {
	abidw --suppressions "$FROZEN/private.abignore" --exported-interfaces-only \
		--drop-undefined-syms --no-architecture --no-corpus-path --no-comp-dir-path \
		--no-elf-needed --no-show-locs --no-parameter-names --short-locs "$BUILD/lib/$1.so"
}

# read_traces SET FOLDER: leaves in FOLDER what this version makes of each trace in SET.
read_traces() (
	export LC_ALL=C TZ=UTC
	cd "$1/traces" || exit
	for trace in *; do
		"$BUILD/bin/wavetap" dump "$trace" >"$2/${trace%.wavetap}.dump"
		"$BUILD/bin/wavetap" report --json "$trace" >"$2/${trace%.wavetap}.json"
	done
)
