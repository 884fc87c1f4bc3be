#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# What each release has frozen in tests/fixtures/frozen/: its traces, and its binary interface.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/frozen/lib.sh
. "$ROOT/tests/frozen/lib.sh"

SETS=("$FIXTURES"/frozen/*)

# A report may gain members. Prints those of the first file that the second lacks or has changed.
changed_members() {
	jq -cn --slurpfile old "$1" --slurpfile new "$2" '
		def shape: if type == "object" then {} elif type == "array" then [length] else . end;
		$old[0] | paths as $path | (getpath($path) | shape) as $was |
		($new[0] | try getpath($path) catch null | shape) as $is |
		select($was != $is) | { $path, $was, $is }'
}

test_old_traces_read_as_they_did() {
	local set expected
	for set in "${SETS[@]}"; do
		read_traces "$set" "$PWD"
		for expected in "$set"/expected/*.dump; do
			diff "$expected" "${expected##*/}"
		done
		for expected in "$set"/expected/*.json; do
			changed_members "$expected" "${expected##*/}" >changes
			[ ! -s changes ] || fail "$expected: $(cat changes)"
		done
	done
}

test_the_headers_keep_their_layouts_and_constants() {
	local set
	for set in "${SETS[@]}"; do
		cc -fsyntax-only -I "$BUILD/include" -include "$FROZEN/layout.h" \
			-x c "$set/abi/layout"
	done
}

test_the_libraries_only_add_to_their_interface() {
	local library set
	[ ! "${SANITIZE:-}" ] || skip "this build has no debug information on types"
	type abidiff >/dev/null 2>&1 || skip "abidiff is not installed"
	for library in $LIBRARIES; do
		dump_abi "$library" >now.abi
		expect_text now.abi '<function-decl '
		for set in "${SETS[@]}"; do
			abidiff --no-added-syms --suppressions "$FROZEN/growth.abignore" \
				"$set/abi/$library.abi" now.abi
		done
	done
}

run_tests "$@"
