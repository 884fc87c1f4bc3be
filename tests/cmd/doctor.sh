#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# wavetap doctor on this machine, whatever its state. tests/vm/doctor.sh has the states.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

test_text_json_and_status_agree() {
	local status=0
	wavetap doctor >text || status=$?
	expect_status $status wavetap doctor --json
	expect_json out "any(.checks[]; .status == \"problem\") == ($status == 1)"
	expect_equal "$(awk '/^[a-z]/ { print $1, $2 }' text)" \
		"$(jq -r '.checks[] | "\(.status) \(.check)"' out)"
	jq -r '.checks[].remedy // empty' out >remedies
	expect_equal "$(sed -n 's/^ *\$ //p' text)" "$(<remedies)"
	sh -n remedies
}

run_tests "$@"
