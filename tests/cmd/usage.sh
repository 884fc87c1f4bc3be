#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# What every subcommand does alike.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

subcommands() {
	wavetap --help | awk '/^  [a-z]/ { print $1 }'
}

test_wrong_usage_exits_2() {
	expect_status 2 wavetap
	expect_status 2 wavetap $'no\e[1msuch'
	expect_text err "unknown command 'no\\\\x1b\[1msuch'"
	for command in $(subcommands); do
		expect_status 2 wavetap "$command" --no-such-option
		expect_text err 'unknown option --no-such-option'
	done
}

test_every_command_has_help() {
	for command in $(subcommands); do
		expect_status 0 wavetap "$command" --help
		expect_text out "^Usage: wavetap .*$command"
	done
}

test_failed_output_is_an_error() {
	expect_status 1 sh -c 'wavetap --help >/dev/full'
	expect_text err 'No space left'
}

run_tests "$@"
